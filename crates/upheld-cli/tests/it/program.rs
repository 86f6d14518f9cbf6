//! Runs the program.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const ONCE_PER_ORDER: &str = r#"tool_cardinality("issue_refund", per="order_id", at_most=1)"#;
pub(crate) const NO_DELETION: &str = r#"forbidden_tools(["delete_account"])"#;

#[derive(Debug, PartialEq)]
pub(crate) struct Finished {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// An empty folder to run the program in.
pub(crate) struct Folder(TempDir);

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A path in the data that is kept beside the repository.
pub(crate) fn shared(path: &str) -> String {
    repository().join("../shared").join(path).to_str().unwrap().to_owned()
}

/// Runs the program at the root of the repository.
pub(crate) fn upheld(args: &[&str]) -> Finished {
    finish(&mut command(&repository(), args), b"")
}

/// Runs `upheld check --format json` with one rule on standard input.
pub(crate) fn check_stdin(rule: &str, input: impl AsRef<[u8]>) -> Finished {
    piped(&["check", "-r", rule, "--format", "json", "-"], input)
}

pub(crate) fn piped(args: &[&str], input: impl AsRef<[u8]>) -> Finished {
    finish(&mut command(&repository(), args), input.as_ref())
}

fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_upheld"));
    command.args(args).current_dir(folder).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn finish(command: &mut Command, input: &[u8]) -> Finished {
    let mut child = command.spawn().unwrap();
    // The program may rightly exit before it has read its input.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        command(self.0.path(), args)
    }

    pub(crate) fn run(&self, args: &[&str]) -> Finished {
        finish(&mut self.command(args), b"")
    }
}

impl Finished {
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(&self, part: &str) -> &Self {
        assert!(self.stdout.contains(part), "no {part:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn complains(&self, part: &str) -> &Self {
        assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The first rule's result on the first run.
    pub(crate) fn first_result(&self) -> Value {
        self.json()["runs"][0]["results"][0].clone()
    }

    /// One member of every run.
    pub(crate) fn of_runs(&self, key: &str) -> Vec<Value> {
        self.json()["runs"].as_array().unwrap().iter().map(|run| run[key].clone()).collect()
    }
}
