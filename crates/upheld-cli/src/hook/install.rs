//! Writes the hooks into a host's project settings.

use std::io::ErrorKind;
use std::path::{Path, PathBuf, absolute};
use std::{env, fs};

use upheld::done::{read_document, write_json};
use upheld::model::text::{safe, without_password};
use upheld::model::{Map, Text, Value, json};

use super::hosts::{Handler, is_set};
use super::{Flags, HookError, Host, HostName, Session, about};
use crate::commands::Failure;

/// For all but the contract's commands: waiting for a ledger, and reading the files of a baseline.
const SPARE_SECONDS: u64 = 120;
const PROGRAM: &str = "upheld";

/// Gives what to tell the person.
pub(crate) fn run(flags: &Flags, host: HostName) -> Result<String, Failure> {
    let (contract, command) = (flags.load()?, command(flags, host.host())?);
    let session = Session::open(flags, &contract, "install", None)?;
    let seconds = session.task().map_or(0, |task| task.longest_wait().as_secs()).saturating_add(SPARE_SECONDS);
    let file = host.host().settings_file();
    let unusable = |why| HookError::Refused(format!("{} is left as it was: {why}", file.display()));
    let text = match read_document(file) {
        Err(why) if why.kind() == ErrorKind::NotFound => String::new(),
        read => read.map_err(|why| unusable(why.to_string()))?,
    };
    let old = parse(&text).map_err(unusable)?;
    let new = with_hooks(&old, host.host(), &Handler { command: &command, seconds, may_block: !flags.observe })
        .map_err(unusable)?;
    if is_set(&old.clone().into(), "disableAllHooks") {
        return Err(unusable("it sets `disableAllHooks`, so no hook would run".into()).into());
    }
    if new == old {
        return Ok(format!("{} has these hooks already", file.display()));
    }
    file.parent().map(|folder| fs::create_dir_all(folder).map_err(about(folder))).transpose()?;
    write_json(file, &new.into()).map_err(Failure::File)?;
    let next = if host == HostName::Codex { "; Codex skips them until you trust them in /hooks" } else { "" };
    Ok(format!("wrote the hooks to {}{next}", file.display()))
}

/// A hook that was written by hand counts too, since a call that was heard twice would count twice.
pub(super) fn is_ours(command: &str) -> bool {
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '\\', ',']));
    words.clone().zip(words.skip(1)).any(|(program, verb)| verb == "hook" && is_program(Path::new(program)))
}

fn is_program(path: &Path) -> bool {
    path.file_stem().is_some_and(|name| name == PROGRAM)
}

/// From the Python package, the process is an interpreter, and the program is the script that it was given.
fn program() -> Result<PathBuf, HookError> {
    let started = env::current_exe().into_iter().chain(env::args_os().take(2).map(PathBuf::from));
    let folders = env::var_os("PATH").unwrap_or_default();
    let listed =
        env::split_paths(&folders).map(|folder| folder.join(PROGRAM).with_extension(env::consts::EXE_EXTENSION));
    let found = started.chain(listed).find(|path| is_program(path) && path.is_file());
    found.ok_or_else(|| {
        HookError::Refused("the host would not find `upheld`: run it by that name, or put it on PATH".into())
    })
}

fn parse(text: &str) -> Result<Map, String> {
    match json::parse(if text.trim().is_empty() { "{}" } else { text }) {
        Ok(settings) if !settings.is_exact() => Err("it holds a value that would not survive being written".into()),
        Ok(settings) => settings.as_map().cloned().ok_or_else(|| "it is not a JSON object".into()),
        Err(why) => Err(format!("it is not plain JSON: {why}")),
    }
}

/// Paths are absolute: the agent changes folders, and a host that cannot find the program lets every call run.
fn command(flags: &Flags, host: &Host) -> Result<String, HookError> {
    let whole = |path: &Path| {
        let path = absolute(path).map_err(about(path))?;
        path.to_str().map(quoted).ok_or_else(|| HookError::Refused(format!("{} is not UTF-8 text", path.display())))
    };
    let program = whole(&program()?)?;
    let ledger = match flags.ledger.as_deref() {
        Some(url) if without_password(url) != url => {
            return Err(HookError::Refused(
                "settings are no place for a password; put the URL in UPHELD_LEDGER".into(),
            ));
        }
        Some(url) if url.contains("://") => format!(" --ledger {}", quoted(url)),
        Some(file) => format!(" --ledger {}", whole(Path::new(file))?),
        None => String::new(),
    };
    let observe = if flags.observe { " --observe" } else { "" };
    Ok(format!("{program} hook --host {} -c {}{ledger}{observe}", host.name, whole(&flags.contract)?))
}

fn quoted(word: &str) -> String {
    let word = if cfg!(windows) { word.replace('\\', "/") } else { word.to_owned() };
    match word.chars().all(|character| character.is_ascii_alphanumeric() || "/._-:".contains(character)) {
        true => word,
        false if cfg!(windows) => format!("\"{word}\""),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

fn with_hooks(settings: &Map, host: &Host, handler: &Handler<'_>) -> Result<Map, String> {
    let none = Value::from(Map::from_iter::<[(Text, Value); 0]>([]));
    let mut hooks = settings.get("hooks").unwrap_or(&none).as_map().ok_or("its `hooks` is not an object")?.clone();
    for (event, moment) in host.events {
        let listed = hooks.get(event).map_or(Some(&[][..]), Value::as_list);
        let listed = listed.ok_or_else(|| format!("its `hooks.{}` is not a list", safe(event)))?;
        let mut entries: Vec<Option<Value>> = listed.iter().map(without_ours).collect();
        let entry = Some((host.entry)(*moment, handler));
        match entries.iter_mut().find(|entry| entry.is_none()) {
            Some(place) => *place = entry,
            None => entries.push(entry),
        }
        hooks = with(&hooks, event, entries.into_iter().flatten().collect());
    }
    let missing = (host.preamble)().into_iter().filter(|(key, _)| settings.get(key).is_none());
    Ok(with(&missing.chain(settings.iter().cloned()).collect(), "hooks", hooks.into()))
}

/// What is left of an entry, which is a command or a group of them.
fn without_ours(entry: &Value) -> Option<Value> {
    let is_foreign = |handler: &&Value| !handler.get("command").and_then(Value::as_str).is_some_and(is_ours);
    match entry.as_map().zip(entry.get("hooks").and_then(Value::as_list).filter(|handlers| !handlers.is_empty())) {
        Some((group, handlers)) => {
            let others: Vec<Value> = handlers.iter().filter(is_foreign).cloned().collect();
            (!others.is_empty()).then(|| with(group, "hooks", others.into()).into())
        }
        None => Some(entry).filter(is_foreign).cloned(),
    }
}

/// `map` with `key` set, in its old place or else at the end.
fn with(map: &Map, key: &str, value: Value) -> Map {
    let kept = map.iter().map(|(own, old)| (own.clone(), if own == key { &value } else { old }.clone()));
    kept.chain(map.get(key).is_none().then(|| (key.into(), value.clone()))).collect()
}
