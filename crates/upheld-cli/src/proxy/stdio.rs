//! A server that is our child, and one line for each message. A thread for each direction copies them.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use upheld::model::limits::MESSAGE_BYTES;
use upheld::model::text::safe;

use super::relay::wire::{self, INVALID_REQUEST, PARSE_ERROR};
use super::relay::{Channel, Relay, Routed};
use crate::serving::{locked, say, stop_signal};

/// How long a server has to end once its input is closed.
const TIME_TO_END: Duration = Duration::from_secs(5);
/// How long it has after SIGTERM. It is less than clients give us.
const TIME_TO_TERMINATE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(200);

enum Event {
    ClientClosed,
    ServerClosed,
    Signal(u8),
}

enum Line {
    Whole,
    TooLong,
}

struct Server {
    child: Child,
    input: Arc<Mutex<Option<ChildStdin>>>,
    events: Receiver<Event>,
    has_client_closed: bool,
    has_closed: bool,
    signal: Option<u8>,
}

/// Serves until either side ends, and gives the exit code.
pub(crate) fn run(relay: &Arc<Mutex<Relay>>, program: &OsString, args: &[OsString]) -> io::Result<u8> {
    let (tell, events) = mpsc::channel();
    watch_signals(tell.clone())?;
    let started = Command::new(program).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started
        .map_err(|error| io::Error::other(format!("cannot start `{}`: {error}", safe(&program.to_string_lossy()))))?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let input = Arc::new(Mutex::new(child.stdin.take()));
    let (shared, to_server, done) = (Arc::clone(relay), Arc::clone(&input), tell.clone());
    thread::spawn(move || {
        copy_from_client(&shared, &to_server);
        done.send(Event::ClientClosed)
    });
    let shared = Arc::clone(relay);
    thread::spawn(move || {
        copy_from_server(&shared, output);
        tell.send(Event::ServerClosed)
    });
    let code = Server { child, input, events, has_client_closed: false, has_closed: false, signal: None }.outlive();
    fail_what_waits(relay);
    code
}

fn copy_from_client(relay: &Mutex<Relay>, server: &Mutex<Option<ChildStdin>>) {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while let Some(read) = read_line(&mut input, &mut line) {
        if let Line::TooLong = read {
            // The refusal comes first, since the line may never end.
            to_client(wire::error("null", INVALID_REQUEST, &super::too_long()).into_bytes());
            if input.skip_until(b'\n').is_err() {
                return;
            }
            continue;
        }
        let routed = route(relay, &line);
        if let Some(text) = routed.to_client {
            to_client(text.into_bytes());
        }
        if let Some(text) = routed.to_server
            && locked(server).as_mut().is_none_or(|server| server.write_all((text + "\n").as_bytes()).is_err())
        {
            return;
        }
    }
}

pub(crate) fn route(relay: &Mutex<Relay>, line: &[u8]) -> Routed {
    match line.trim_ascii() {
        [] => Routed::default(),
        // Some servers end a line there, and would read other messages than we do.
        message if message.contains(&b'\r') => {
            Routed::rejection(message, PARSE_ERROR, "a line must hold no carriage return")
        }
        message => locked(relay).client_sent(&Channel::default(), message),
    }
}

fn copy_from_server(relay: &Mutex<Relay>, output: impl Read) {
    let (mut output, mut line) = (BufReader::with_capacity(64 << 10, output), Vec::new());
    while let Some(read) = read_line(&mut output, &mut line) {
        let message = match (read, line.trim_ascii()) {
            // Nothing tells which request it answers, so all of them must fail.
            (Line::TooLong, _) => {
                say(&format!("stopping the server: {}", super::too_long()));
                break;
            }
            (_, []) => continue,
            (_, message) => message,
        };
        let relayed = locked(relay).server_sent(&Channel::default(), message);
        match relayed {
            Some(message) => to_client(message.into_owned()),
            None => {
                say(&format!("the server wrote a line that is no message: {}", safe(&String::from_utf8_lossy(message))))
            }
        }
    }
    fail_what_waits(relay);
}

fn fail_what_waits(relay: &Mutex<Relay>) {
    let errors = locked(relay).server_ended();
    errors.into_iter().for_each(|error| to_client(error.into_bytes()));
}

/// `None` at the end of the input. The rest of a line that is too long is left unread.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> Option<Line> {
    line.clear();
    let length = input.take(MESSAGE_BYTES as u64 + 1).read_until(b'\n', line).ok().filter(|length| *length > 0)?;
    Some(if length <= MESSAGE_BYTES || line.ends_with(b"\n") { Line::Whole } else { Line::TooLong })
}

/// If the client has gone, results are still worth recording, and the end of its input will stop us.
fn to_client(mut message: Vec<u8>) {
    message.push(b'\n');
    let _ = io::stdout().write_all(&message);
}

fn watch_signals(tell: Sender<Event>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signal = runtime.block_on(async { stop_signal() })?;
    thread::spawn(move || tell.send(Event::Signal(runtime.block_on(signal))));
    Ok(())
}

impl Server {
    /// Waits for a reason to stop. Then it closes the server's input, waits, terminates it, waits, and kills it.
    fn outlive(mut self) -> io::Result<u8> {
        while !(self.has_client_closed || self.has_closed || self.signal.is_some() || self.has_exited()) {
            self.listen(POLL);
        }
        // The lock is held only by a write to a server that does not read.
        drop(self.input.try_lock().map(|mut input| input.take()));
        let was_asked = self.has_client_closed && !self.has_closed;
        self.wait(TIME_TO_END, |server| server.signal.is_some() || server.has_exited());
        let is_forced = !self.has_exited();
        if is_forced {
            self.terminate();
            self.wait(TIME_TO_TERMINATE, Self::has_exited);
            self.child.kill()?;
        }
        let status = self.child.wait()?;
        // Its last results may still be on their way, or a child of its own may keep the pipe open.
        self.wait(if is_forced { POLL } else { TIME_TO_END }, |server| server.has_closed);
        Ok(match self.signal {
            Some(signal) => 128 + signal,
            None if is_forced && was_asked => 0,
            None => exit_code(status),
        })
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    fn wait(&mut self, most: Duration, is_over: impl Fn(&mut Self) -> bool) {
        let since = Instant::now();
        while !is_over(self) && since.elapsed() < most {
            self.listen(Duration::from_millis(2));
        }
    }

    fn listen(&mut self, most: Duration) {
        match self.events.recv_timeout(most) {
            Ok(Event::ClientClosed) => self.has_client_closed = true,
            Ok(Event::ServerClosed) => self.has_closed = true,
            Ok(Event::Signal(signal)) => self.signal = Some(signal),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => thread::sleep(most),
        }
    }

    /// The standard library can only kill. If this fails, that comes next.
    fn terminate(&self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process};
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or_else(|| std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
