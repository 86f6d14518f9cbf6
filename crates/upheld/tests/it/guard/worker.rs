//! A guard in a process of its own, which answers each line that it is sent.

use std::io::{BufRead, BufReader, Lines, Write, stdin};
use std::process::{Child, ChildStdout, Command, Stdio};

use upheld::Contract;
use upheld::guard::ledger::Settings;
use upheld::guard::{Ending, Ledger, Options, Proposal};
use upheld::model::json;

pub(crate) struct Worker {
    pub(crate) child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    /// Starts this program again. It opens the ledger when it is sent its first call.
    pub(crate) fn start(location: &str, contract: &str, run: &str) -> Self {
        Self::start_by(Command::new(std::env::current_exe().unwrap()), location, contract, run)
    }

    pub(crate) fn start_by(mut command: Command, location: &str, contract: &str, run: &str) -> Self {
        command.args(["--exact", "guard::worker::serves", "--ignored", "--nocapture"]);
        command.envs([("WORKER_LEDGER", location), ("WORKER_CONTRACT", contract), ("WORKER_RUN", run)]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// A call such as `refund {"id": 1}`, perhaps followed by ` -> RESULT`. With no result it stays in flight.
    pub(crate) fn send(&mut self, call: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{call}\n").as_bytes()).unwrap();
    }

    /// The action, and then the reason. `None` once the process has ended.
    pub(crate) fn answer(&mut self) -> Option<String> {
        self.lines.find_map(|line| Some(line.unwrap().split_once("answer: ")?.1.trim().to_owned()))
    }

    pub(crate) fn ask(&mut self, call: &str) -> String {
        self.send(call);
        self.answer().unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

/// Says whether this process is a worker.
pub(crate) fn serve() -> bool {
    let variables = ["WORKER_LEDGER", "WORKER_CONTRACT", "WORKER_RUN"].map(std::env::var);
    let [Ok(location), Ok(contract), Ok(run)] = variables else { return false };
    let (contract, mut guard) = (Contract::builder().text("test", &contract).build().unwrap(), None);
    for line in stdin().lines().map(Result::unwrap) {
        let guard = guard.get_or_insert_with(|| {
            let settings = Settings { is_brief: run.starts_with("brief"), ..Settings::default() };
            contract.guard(Options::new(&run), Some(Ledger::open_with(&location, settings).unwrap())).unwrap()
        });
        let (call, result) = line.split_once(" -> ").map_or((&*line, None), |(call, result)| (call, Some(result)));
        let (tool, args) = call.split_once(' ').unwrap();
        let decision = guard.before(&Proposal::new(tool, json::parse(args).unwrap()));
        if let Some(result) = result.filter(|_| decision.is_allowed()) {
            guard.after(decision.call.unwrap(), &Ending::succeeded(json::parse(result).unwrap())).unwrap();
        }
        println!("answer: {:?} {}", decision.action, decision.reason);
    }
    true
}

#[test]
#[ignore = "other tests run it, as a process"]
fn serves() {
    serve();
}
