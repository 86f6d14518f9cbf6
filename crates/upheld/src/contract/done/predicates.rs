//! The items of `preconditions`, `invariants`, `conditions` and `artifacts`, and the `output`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use upheld_completion::EVIDENCE_KINDS;
use upheld_model::text::{clipped, counted, is_unprintable, listed, safe};
use upheld_model::yaml::{Content, Node};
use upheld_model::{Diagnostic, Text, Value};
use upheld_rules::{Schema, Window};

use super::{Context, invalid, one_of, prose};
use crate::contract::file;
use crate::done::oracles::tree::Globs;
use crate::done::plan::{CommandLine, OUTPUT, Oracle, Phase, Predicate, TRACE, pin};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DESCRIBED_CHARS: usize = 120;
/// Each oracle's key, and the options that may stand beside it.
const ORACLES: [(&str, &[&str]); 5] = [
    ("file", &[]),
    ("unchanged", &[]),
    ("rules", &[]),
    ("command", &["folder", "timeout"]),
    ("external", &["evidence"]),
];

pub(super) struct Reader<'a> {
    folder: &'a Path,
    context: &'a Context<'a>,
    ids: BTreeSet<Text>,
    pub(super) predicates: Vec<Predicate>,
}

/// An oracle, what it establishes, and all that decides its answer.
type Parsed = (Oracle, String, Vec<Value>);

impl<'a> Reader<'a> {
    pub(super) fn new(folder: &'a Path, context: &'a Context<'a>) -> Self {
        Self { folder, context, ids: BTreeSet::new(), predicates: Vec::new() }
    }

    pub(super) fn predicate(&mut self, item: &Node, phase: Phase) -> Result<(), Diagnostic> {
        let common = ["id", "description"];
        let Some(((key, options), node)) = ORACLES.into_iter().find_map(|oracle| Some((oracle, item.get(oracle.0)?)))
        else {
            item.only_keys(&[&common[..], &ORACLES.map(|(key, _)| key), &["folder", "timeout", "evidence"]].concat())?;
            let help = "give it one of `file`, `unchanged`, `rules`, `command` and `external`";
            return Err(invalid(&item.span, "nothing says how to judge this").with_help(help));
        };
        if let Some((other, second)) = ORACLES.iter().filter_map(|(key, _)| Some((key, item.get(key)?))).nth(1) {
            let both = invalid(&second.span, format!("`{other}` cannot stand beside `{key}`"));
            return Err(both.with_help("give each an item of its own"));
        }
        item.only_keys(&[&common[..], &[key], options].concat())?;
        let id = self.claim(item.require("id")?)?;
        let (oracle, described, parts) = match key {
            "unchanged" | "rules" if phase == Phase::Precondition => {
                let early = invalid(&node.span, format!("`{key}` judges the work, so it cannot be a precondition"));
                return Err(early.with_help("move it to `invariants`"));
            }
            "file" => relative(node).map(|file| (Oracle::File(file.clone()), exists(&file), vec![file.into()]))?,
            "unchanged" => unchanged(node)?,
            "rules" => self.rules(node)?,
            "command" => command(node, item)?,
            _ => external(node, item)?,
        };
        let description = item.get("description").map_or(Ok(described), prose)?;
        self.add(id, phase, key, (oracle, description, parts));
        Ok(())
    }

    pub(super) fn output(&mut self, node: &Node, snapshot: &mut crate::Snapshot) -> Result<(), Diagnostic> {
        node.only_keys(&["file", "schema"])?;
        let (file, named) = (relative(node.require("file")?)?, node.require("schema")?);
        let unusable = |why| invalid(&named.span, format!("cannot use the schema: {why}"));
        let content = match named.to_value() {
            Value::String(name) => file::document(&self.folder.join(name.as_str()), snapshot).map_err(unusable)?,
            inline => inline,
        };
        let schema = Box::new(Schema::new(&content).map_err(unusable)?);
        let description = format!("`{}` is JSON that satisfies its schema.", safe(&file));
        let parsed = (Oracle::Output { file: file.clone(), schema }, description, vec![file.into(), content]);
        self.add(OUTPUT.into(), Phase::Condition, OUTPUT, parsed);
        Ok(())
    }

    pub(super) fn artifact(&mut self, node: &Node) -> Result<(), Diagnostic> {
        node.only_keys(&["id", "file", "media_type"])?;
        let (id, file) = (self.claim(node.require("id")?)?, relative(node.require("file")?)?);
        let media_type = node.require("media_type")?.string()?.clone();
        let description = format!("`{}` exists and is not empty.", safe(&file));
        let parsed = (Oracle::Artifact { file: file.clone(), media_type }, description, vec![file.into()]);
        self.add(id, Phase::Condition, "artifact", parsed);
        Ok(())
    }

    fn add(&mut self, id: Text, phase: Phase, kind: &str, (oracle, description, parts): Parsed) {
        let pin = pin([kind.into()].into_iter().chain(parts));
        self.predicates.push(Predicate { id, phase, description, oracle, pin });
    }

    fn claim(&mut self, node: &Node) -> Result<Text, Diagnostic> {
        let id = node.string()?;
        let (code, problem) = if id.is_empty() || id.contains(|c: char| c.is_whitespace() || is_unprintable(c)) {
            ("invalid-id", "must be one word")
        } else if [OUTPUT, TRACE].contains(&id.as_str()) {
            ("invalid-id", "is reserved")
        } else if !self.ids.insert(id.clone()) {
            ("duplicate-id", "is used twice")
        } else {
            return Ok(id.clone());
        };
        Err(Diagnostic::new(code, node.span.clone(), format!("the id `{}` {problem}", safe(id))))
    }

    fn rules(&self, node: &Node) -> Result<Parsed, Diagnostic> {
        let all = self.context.rules;
        let position = |named: &Node| {
            let id = named.string()?;
            all.iter().position(|rule| rule.id == *id).ok_or_else(|| {
                invalid(&named.span, format!("no rule has the id `{}`", safe(id)))
                    .suggesting(id, all.iter().map(|rule| rule.id.as_str()))
            })
        };
        let chosen: BTreeSet<usize> = match node.string() {
            Ok(word) if word == "all" => (0..all.len()).collect(),
            _ => node.one_or_many().iter().map(position).collect::<Result<_, _>>()?,
        };
        if chosen.is_empty() {
            let idle = invalid(&node.span, "this names no rule, so it would pass anything");
            return Err(idle.with_help("list rules under the contract's own `rules:`, or remove this item"));
        }
        // Not their ids: a rule without one is named by its statement, spaces and all.
        let rules = chosen.iter().filter_map(|position| all.get(*position));
        let pins: BTreeSet<String> = rules.map(|rule| pin([rule.statement.wire(), rule.soft.into()])).collect();
        let parts = vec![pins.into_iter().map(Value::from).collect(), self.context.pinned()];
        let description = format!("The run keeps {}.", counted(chosen.len(), "rule"));
        Ok((Oracle::Rules(chosen.into_iter().collect()), description, parts))
    }
}

fn exists(file: &str) -> String {
    format!("`{}` exists.", safe(file))
}

fn unchanged(node: &Node) -> Result<Parsed, Diagnostic> {
    let nodes = node.one_or_many();
    let patterns: Vec<Text> = nodes.iter().map(relative).collect::<Result<_, _>>()?;
    let globs =
        Globs::new(&patterns).map_err(|(position, why)| invalid(&nodes.get(position).unwrap_or(node).span, why))?;
    let patterns = BTreeSet::from_iter(patterns);
    let description = format!("No file changes in `{}`.", clipped(&listed(&patterns, "`, `"), DESCRIBED_CHARS));
    Ok((Oracle::Unchanged(globs), description, patterns.into_iter().map(Value::from).collect()))
}

fn command(node: &Node, item: &Node) -> Result<Parsed, Diagnostic> {
    let help = "no shell reads a command, so write its words as a list, such as `[cargo, test]`";
    let word = |word: &Node| word.string().cloned().map_err(|wrong| wrong.with_help("put quotes around it"));
    let words = node.items().map_err(|wrong| wrong.with_help(help))?;
    let words: Vec<Text> = words.iter().map(word).collect::<Result<_, _>>()?;
    let (program, arguments) = words.split_first().ok_or_else(|| invalid(&node.span, "the command is empty"))?;
    let folder = item.get("folder").map_or(Ok(".".into()), relative)?;
    let timeout = item.get("timeout").map(|timeout| Window::parse(timeout.string()?, timeout.span.clone()));
    let timeout = timeout.transpose()?.map_or(DEFAULT_TIMEOUT, |window| window.duration());
    let description = format!("`{}` exits with 0.", clipped(&words.join(" "), DESCRIBED_CHARS));
    let parts = vec![node.to_value(), folder.clone().into(), timeout.as_nanos().to_string().into()];
    let line = CommandLine { program: program.clone(), arguments: arguments.to_vec(), folder, timeout };
    Ok((Oracle::Command(line), description, parts))
}

fn external(node: &Node, item: &Node) -> Result<Parsed, Diagnostic> {
    if node.content != Content::Scalar(true.into()) {
        return Err(invalid(&node.span, "`external` can only be `true`"));
    }
    let kind = |node: &Node| one_of("kind of evidence", node.string()?, &node.span, EVIDENCE_KINDS);
    let named = item.get("evidence").map_or(&[][..], Node::one_or_many);
    let mut kinds: BTreeSet<&str> = named.iter().map(kind).collect::<Result<_, _>>()?;
    if kinds.is_empty() {
        kinds.insert("test_receipt");
    }
    Ok((Oracle::External(kinds.into_iter().collect()), "The caller's own oracle passes.".into(), Vec::new()))
}

fn relative(node: &Node) -> Result<Text, Diagnostic> {
    let path = node.string()?;
    if path.is_empty() || Path::new(path.trim_start_matches('!')).has_root() {
        return Err(invalid(&node.span, "expected a path that starts from the contract's folder"));
    }
    Ok(path.clone())
}
