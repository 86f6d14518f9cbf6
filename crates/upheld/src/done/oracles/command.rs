//! Runs a command, and leaves none of its processes behind.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use upheld_completion::sha256_hex;
use upheld_model::limits;
use upheld_model::text::{clipped, safe};

use super::{Digester, Finding};
use crate::done::plan::CommandLine;

const POLL: Duration = Duration::from_millis(5);
/// How long to wait for the end of the output, which a process that left the group may hold open for ever.
const DRAIN: Duration = Duration::from_secs(1);
const LINE_CHARS: usize = 240;

pub(crate) fn judge(line: &CommandLine, folder: &Path) -> Finding {
    let (status, output) = match run(line, &folder.join(line.folder.as_str())) {
        Ok(ended) => ended,
        Err(why) => return Finding::unknown(format!("cannot run `{}`: {why}", safe(&line.program))),
    };
    let ending = match status.map(|status| (status, status.code())) {
        Some((_, Some(code))) => format!("it exited with {code}"),
        Some((status, None)) => format!("it was ended by {status}"),
        None => format!("it was stopped at its timeout of {:?}", line.timeout),
    };
    let receipt = json!({"ending": ending, "output_sha256": output.digest.sha256()});
    let finding = if status.is_some_and(|status| status.success()) {
        Finding::passed()
    } else {
        Finding::failed([ending.clone()].into_iter().chain(output.last_lines()))
    };
    let locator = format!("{ending}; its output is {}", output.digest.sha256());
    finding.on("test_receipt", sha256_hex(receipt.to_string().as_bytes()), &locator)
}

/// The status is `None` after a timeout.
fn run(line: &CommandLine, folder: &Path) -> io::Result<(Option<ExitStatus>, Output)> {
    if !folder.is_dir() {
        return Err(io::Error::other(format!("there is no folder `{}`", safe(&line.folder))));
    }
    let group = Group::new()?;
    let (mut reader, writer) = io::pipe()?;
    // Platforms differ on whether a relative program starts from the old folder or the new.
    let program = Path::new(line.program.as_str());
    let mut command =
        Command::new(if program.components().count() > 1 { folder.join(program) } else { program.into() });
    command.args(line.arguments.iter().map(|word| word.as_str())).current_dir(folder);
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = group.spawn(command)?;

    let (output, (drained, has_drained)) = (Shared::default(), mpsc::channel());
    let mut sink = output.clone();
    thread::Builder::new().spawn(move || drained.send(io::copy(&mut reader, &mut sink)))?;
    let status = wait(&mut child, line.timeout);
    #[cfg(target_os = "linux")]
    if matches!(status, Ok(None)) {
        end_descendants(&child);
    }
    drop(group);
    // It may have left the group.
    child.kill().and_then(|()| child.wait())?;
    has_drained.recv_timeout(DRAIN).ok().transpose()?;
    let output = std::mem::take(&mut *output.0.lock().unwrap_or_else(PoisonError::into_inner));
    Ok((status?, output))
}

fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if start.elapsed() < timeout => thread::sleep(POLL),
            status => return Ok(status),
        }
    }
}

/// Wrappers such as `timeout`, and some test runners, put their children in groups of their own.
#[cfg(target_os = "linux")]
fn end_descendants(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    let parent_and_process = |entry: io::Result<std::fs::DirEntry>| {
        let entry = entry.ok()?;
        let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // The line is `id (name) state parent ...`, and the name may hold anything.
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent: i32 = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((Pid::from_raw(parent)?, process))
    };
    let mut living: Vec<_> = std::fs::read_dir("/proc").into_iter().flatten().filter_map(parent_and_process).collect();
    let mut pending = vec![Pid::from_child(child)];
    while let Some(process) = pending.pop() {
        pending.extend(living.extract_if(.., |(parent, _)| *parent == process).map(|(_, child)| child));
        let _ = (kill_process_group(process, Signal::KILL), kill_process(process, Signal::KILL));
    }
}

/// A process group that ends when this is dropped, or when our own process dies.
///
/// Its leader waits on a pipe from us, and kills the group when that closes. A signal handler would miss `SIGKILL`,
/// and would take the signals of a Python or Node host.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    fn new() -> io::Result<Self> {
        use std::io::Read;
        use std::os::unix::process::CommandExt;

        const WATCH: &str = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; echo; read line; kill -s KILL 0";
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", WATCH]).env_clear().process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut group = Self(leader.map_err(|why| io::Error::other(format!("`/bin/sh` must watch over it: {why}")))?);
        // Its first line says that it is proof against the signals that a command may send to its own group.
        group.0.stdout.take().iter_mut().try_for_each(|ready| ready.read_exact(&mut [0]))?;
        Ok(group)
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        use std::os::unix::process::CommandExt;

        command.process_group(self.0.id().cast_signed()).spawn()
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // The leader is not reaped yet, so its id cannot have passed to another group.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// Without process groups, only the command itself is ended.
#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn new() -> io::Result<Self> {
        Ok(Self)
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }
}

/// Standard output and standard error, as one stream.
#[derive(Default)]
struct Output {
    digest: Digester,
    tail: VecDeque<u8>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Output>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Output { digest, tail } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        digest.add(bytes);
        tail.extend(bytes);
        tail.drain(..tail.len().saturating_sub(limits::COMMAND_TAIL_BYTES));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    fn last_lines(&self) -> Vec<String> {
        let bytes: Vec<u8> = self.tail.iter().copied().collect();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        let last = lines.iter().skip(lines.len().saturating_sub(limits::CHECKLIST_LINES));
        last.map(|line| format!("| {}", clipped(&line.replace('\t', "    "), LINE_CHARS)).trim_end().into()).collect()
    }
}
