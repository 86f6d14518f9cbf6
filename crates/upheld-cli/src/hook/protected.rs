//! Calls that name what holds the agent to the contract. This catches a shortcut, and is no sandbox.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use upheld::done::STATE_FOLDER;
use upheld::guard::Proposal;
use upheld::model::text::safe;
use upheld::model::{NamePattern, Value};

use super::{Session, hosts};

const COMMAND_KEYS: &[&str] = &["command", "commands", "cmd", "script", "code", "chars", "args", "argv"];
const FOLDER_KEYS: &[&str] = &["cwd", "workdir", "working_directory", "dir_path", "directory"];
/// Text that may mention a file, and does nothing to it.
const PROSE_KEYS: &[&str] = &["content", "old_string", "new_string", "description", "prompt", "pattern", "query"];
const PATCH_HEADINGS: &[&str] = &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// The folders of one call from which a relative path is tried.
const MOST_FOLDERS: usize = 16;
/// No system takes a longer path.
const PATH_BYTES: usize = 4_096;

pub(super) struct Protected<'a> {
    files: Vec<PathBuf>,
    ledger: &'a str,
}

/// What the arguments of one call name.
#[derive(Default)]
struct Mentions {
    paths: BTreeSet<String>,
    folders: Vec<String>,
    /// The words of each simple command.
    commands: Vec<Vec<String>>,
}

impl<'a> Protected<'a> {
    pub(super) fn of(session: &'a Session<'_>) -> Self {
        let ledger = resolved(Path::new(&session.ledger));
        let journals = ["", "-wal", "-shm", "-journal"].map(|ending| format!("{}{ending}", ledger.display()).into());
        let files = session.contract.files().iter().map(|file| resolved(file));
        Self { files: files.chain(journals).collect(), ledger: &session.ledger }
    }

    pub(super) fn named_by(&self, proposal: &Proposal, folder: Option<&str>) -> Option<String> {
        let mut mentions = Mentions::default();
        mentions.gather("", proposal.args.value()?);
        if let Some(command) = mentions.commands.iter().find_map(|words| operators_command(words)) {
            return Some(format!("`upheld {command}`"));
        }
        let is_url = self.ledger.contains("://");
        if mentions.paths.iter().any(|path| path.contains("$UPHELD_LEDGER") || is_url && path.contains(self.ledger)) {
            return Some("the ledger".into());
        }
        let start = PathBuf::from(folder.unwrap_or("."));
        let mut folders = vec![start.clone()];
        for next in mentions.folders.iter().take(MOST_FOLDERS) {
            let onward = folders.last().map(|last| last.join(next));
            folders.extend([start.join(next)].into_iter().chain(onward));
        }
        folders.dedup();
        let removes = mentions.commands.iter().flatten().any(|word| matches!(word.as_str(), "rm" | "mv"));
        let is_named = |path: &&String| folders.iter().any(|folder| self.covers(folder, path, removes));
        mentions.paths.iter().find(is_named).map(|path| format!("`{}`", safe(path)))
    }

    fn covers(&self, folder: &Path, written: &str, removes: bool) -> bool {
        // Where a variable or `~` leads is unknown, so the rest decides.
        if let Some((_, rest)) = written.split_once('/').filter(|_| written.starts_with(['$', '~']))
            && self.files.iter().any(|file| !rest.is_empty() && file.ends_with(rest))
        {
            return true;
        }
        let given = folder.join(written);
        let path = resolved(&given);
        let is_settings = |settings: &&str| {
            let holder = Path::new(settings).parent().filter(|_| removes);
            [&given, &path]
                .iter()
                .any(|path| path.ends_with(settings) || holder.is_some_and(|holder| path.ends_with(holder)))
        };
        path.iter().any(|part| is_name(&part.to_string_lossy(), STATE_FOLDER))
            || hosts::ALL.iter().flat_map(|host| host.settings).any(is_settings)
            || self.files.iter().any(|file| {
                let [given, own] = [&path, file].map(|path| path.file_name().unwrap_or_default().to_string_lossy());
                path.parent() == file.parent() && is_name(&given, &own)
            })
    }
}

impl Mentions {
    fn gather(&mut self, key: &str, value: &Value) {
        match value {
            Value::Map(members) => members.iter().for_each(|(key, inner)| self.gather(key, inner)),
            Value::List(items) => {
                items.iter().for_each(|item| self.gather(key, item));
                if COMMAND_KEYS.contains(&key) {
                    self.commands.push(items.iter().filter_map(Value::as_str).map(String::from).collect());
                }
            }
            Value::String(_) if PROSE_KEYS.contains(&key) => {}
            Value::String(patch) if is_patch(patch) => {
                let headings = patch
                    .lines()
                    .filter_map(|line| PATCH_HEADINGS.iter().find_map(|start| line.trim().strip_prefix(start)));
                headings.for_each(|path| self.path(path));
            }
            Value::String(line) if COMMAND_KEYS.contains(&key) => self.shell(line),
            Value::String(path) => {
                self.folders.extend(FOLDER_KEYS.contains(&key).then(|| path.to_string()));
                self.path(path.strip_prefix("file://").unwrap_or(path));
            }
            _ => {}
        }
    }

    /// Quotes may hold one path with spaces, or a command for another shell, so both readings count.
    fn shell(&mut self, line: &str) {
        let line = line.replace("\\\n", "");
        let quoted = ['"', '\''].into_iter().flat_map(|quote| line.split(quote).skip(1).step_by(2));
        quoted.for_each(|path| self.path(path));
        let bare = line.replace("\\ ", "\0").replace('\\', if cfg!(windows) { "/" } else { "" });
        let bare = bare.replace(['"', '\'', '{', '}'], "");
        for command in bare.split([';', '|', '&', '\n', '(', ')', '`']) {
            let words = command.split([' ', '\t', '\r', '<', '>', '=', ',', '[', ']']).filter(|word| !word.is_empty());
            let words: Vec<String> = words.map(|word| word.replace('\0', " ")).collect();
            words.iter().for_each(|word| self.path(word));
            if let Some((_, folder)) =
                words.split_first().filter(|(program, _)| matches!(program.as_str(), "cd" | "pushd"))
            {
                self.folders.push(folder.join(" "));
            }
            self.commands.push(words);
        }
    }

    fn path(&mut self, path: &str) {
        if !path.is_empty() && path.len() <= PATH_BYTES {
            self.paths.insert(path.to_owned());
        }
    }
}

fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with("*** Begin Patch") && text.trim_end().ends_with("*** End Patch")
}

/// A command of ours that is for people and hosts alone.
fn operators_command(words: &[String]) -> Option<&'static str> {
    let is_program = |word: &&str| {
        let name = word.rsplit('/').next().and_then(|name| name.split(['@', '.']).next());
        name.is_some_and(|name| name.eq_ignore_ascii_case("upheld"))
    };
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| *word != "--").collect();
    let is_own =
        |rest: &[&str], verbs: &[&str]| rest.first().is_none_or(|next| next.starts_with('-') || verbs.contains(next));
    words.split(is_program).skip(1).find_map(|arguments| match arguments {
        ["approvals", rest @ ..] if is_own(rest, &["list", "approve", "refuse"]) => Some("approvals"),
        ["hook", rest @ ..] if is_own(rest, &["install"]) => Some("hook"),
        ["ledger", rest @ ..] if rest.contains(&"release") => Some("ledger release"),
        ["done", "begin", rest @ ..] if rest.contains(&"--restart") => Some("done begin --restart"),
        _ => None,
    })
}

/// A pattern names a file only if it spells out the start of its name: `*.yaml` is about something else.
fn is_name(given: &str, own: &str) -> bool {
    const SPELT_OUT: usize = 3;
    given.eq_ignore_ascii_case(own) || given.find('*') >= Some(SPELT_OUT) && NamePattern::new(given).matches(own)
}

/// An absolute path with no links, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|start| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?)));
    let Some((mut real, rest)) = real else { return path };
    for part in rest.components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            other => real.push(other),
        }
    }
    real
}
