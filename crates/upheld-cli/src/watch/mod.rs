//! An OTLP receiver that judges each run once it has gone quiet.
//!
//! ```text
//! otlp ─► intake ─► │ ─► store ─► results
//!  on every core    │      └► archive       on one thread
//! ```
//!
//! All that waits anywhere holds a share of one [`budget`]. If results cannot be written fast enough, the budget
//! fills, and requests are refused until it has room.

mod archive;
mod budget;
mod intake;
mod metrics;
mod otlp;
mod results;
mod store;

use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use upheld::model::limits::{CONNECTIONS, EXPORT_BYTES, EXPORT_SPANS};
use upheld::pieces::Judge;
use upheld::{CheckError, Contract, GroupBy};

use self::budget::Budget;
use self::intake::{Event, Intake};
use self::metrics::Metrics;
use self::otlp::Receiver;
use self::results::Results;
use self::store::Store;
use crate::serving::{say, stop_signal};

const TICK: Duration = Duration::from_millis(20);
/// A drain gives up if no result can be written for this long.
const STALL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) group_by: GroupBy,
    pub(crate) quiet: Duration,
    pub(crate) wait: Duration,
    pub(crate) horizon: Duration,
    pub(crate) memory: usize,
    pub(crate) disk: usize,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WatchError {
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error("cannot start: {0}")]
    Start(io::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot write the results: {0}")]
    Write(#[from] io::Error),
    #[error("cannot keep runs in a temporary file, whose folder TMPDIR may name: {0}")]
    Archive(#[from] rusqlite::Error),
    #[error("cannot keep runs in a temporary file: {0}")]
    Encoding(#[from] postcard::Error),
    #[error("the thread that judges runs has ended")]
    Lost(#[from] oneshot::error::RecvError),
}

impl Settings {
    /// A run that never goes quiet is judged this often.
    fn longest(&self) -> Duration {
        self.horizon.max(2 * self.wait)
    }

    /// A request is held compressed, plain and parsed, and must fit beside the half that open traces may take.
    fn request_bytes(&self) -> usize {
        EXPORT_BYTES.min(self.memory / 8)
    }

    /// While it is read, a span that is a trace of its own takes about a kilobyte, however little it says.
    fn request_spans(&self) -> usize {
        EXPORT_SPANS.min(self.memory / 4 / 1_024)
    }

    /// A run takes several times the size of its pieces while it is judged.
    fn run_bytes(&self) -> usize {
        self.memory / 16
    }
}

/// Serves until a signal has drained it.
pub(crate) fn run(
    contract: Contract,
    settings: Settings,
    addresses: &[SocketAddr],
    token: Option<String>,
    out: Box<dyn Write + Send>,
) -> Result<(), WatchError> {
    // A thread that is stuck on the output cannot be joined, so what it borrows has to outlive this function.
    let contract: &'static Contract = Box::leak(Box::new(contract));
    let judge: &'static Judge<'static> = Box::leak(Box::new(Judge::new(contract, settings.group_by)?));
    let (budget, metrics) = (Budget::new(settings.memory), Arc::new(Metrics::new(contract.rules())));
    let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
    let out = BufWriter::with_capacity(64 << 10, out);
    let store = Store::new(settings, Results { judge, out, metrics: Arc::clone(&metrics), started }, budget.share())?;
    let ((events, inbox), (ending, ended)) = (mpsc::channel(), oneshot::channel());
    std::thread::spawn(move || ending.send(keep(&mut { store }, &inbox)));

    let intake = Intake::new(judge, settings.request_spans(), Arc::clone(&metrics), events);
    let receiver = Arc::new(Receiver { token, request_bytes: settings.request_bytes(), budget, metrics, intake });
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_multi_thread().max_blocking_threads(cores).enable_all().build();
    runtime.map_err(WatchError::Start)?.block_on(serve(receiver, addresses, ended))
}

async fn serve(
    receiver: Arc<Receiver>,
    addresses: &[SocketAddr],
    mut ended: oneshot::Receiver<Result<(), WatchError>>,
) -> Result<(), WatchError> {
    let signal = stop_signal().map_err(WatchError::Start)?;
    let mut listeners = Vec::new();
    for address in addresses {
        listeners.push(TcpListener::bind(address).await.map_err(|error| WatchError::Listen(*address, error))?);
    }
    let slots = Arc::new(Semaphore::new(CONNECTIONS));
    for listener in listeners {
        let address = listener.local_addr().map_err(WatchError::Start)?;
        let is_exposed = receiver.token.is_none() && !address.ip().is_loopback();
        let warning = if is_exposed { " with no token, so anyone who can reach it may send spans" } else { "" };
        say(&format!("listening on http://{address}{warning}"));
        tokio::spawn(otlp::serve(listener, Arc::clone(&receiver), Arc::clone(&slots)));
    }
    tokio::select! {
        ended = &mut ended => return ended?,
        _ = signal => {}
    }
    let Receiver { intake, metrics, .. } = &*receiver;
    loop {
        let signal = stop_signal().map_err(WatchError::Start)?;
        intake.stop();
        metrics.complain("drain", || "draining; another signal cuts the open runs short".to_owned());
        tokio::select! {
            ended = &mut ended => return ended?,
            () = stall(metrics) => return Err(io::Error::other("nothing reads them, so the drain is given up").into()),
            _ = signal => {}
        }
    }
}

async fn stall(metrics: &Metrics) {
    let progress = || metrics.lines.get() + metrics.left_out.get();
    let mut before = None;
    while before.replace(progress()) != Some(progress()) {
        tokio::time::sleep(STALL).await;
    }
}

/// The store's thread.
fn keep(store: &mut Store<'_, impl Write>, inbox: &mpsc::Receiver<(Instant, Event)>) -> Result<(), WatchError> {
    let start = Instant::now();
    loop {
        let tick = Instant::now() + TICK;
        // A trace is quiet only as of the last event that was taken, however far behind this thread has fallen.
        let mut now = tick;
        while let Ok((time, event)) = inbox.recv_timeout(tick.saturating_duration_since(Instant::now())) {
            match event {
                Event::Accepted(pieces, _share) => store.add(pieces, time - start)?,
                Event::Drain => store.drain(time - start),
                Event::Refused(pieces, _share) => store.refused(pieces, time - start)?,
                Event::Close => return store.close(time - start),
            }
            if time >= tick {
                now = time;
                break;
            }
        }
        store.tick(now - start)?;
        if store.is_drained(now - start) {
            return store.close(now - start);
        }
    }
}
