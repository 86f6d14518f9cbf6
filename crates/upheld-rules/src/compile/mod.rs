//! From a contract's sections and statements to an immutable set of monitors.

mod compiler;
mod context;
mod groups;
mod locate;
mod resources;

use std::collections::BTreeSet;

use upheld_model::text::safe;
use upheld_model::yaml::{Content, Node};
use upheld_model::{Diagnostic, NameSet, Needs, Text, Value};

pub(crate) use compiler::Compiler;
use context::Context;

use crate::act::Started;
use crate::catalogue::{Prevention, SOFT};
use crate::cells::Slot;
use crate::monitor::Monitor;
use crate::records::Resource;
use crate::statement::{Given, Statement};

/// The top-level keys of a contract that [`Builder::sections`] reads.
pub const SECTIONS: &[&str] = &["groups", "records", "rules"];

/// Compiled rules. One set serves any number of runs, on any thread.
#[derive(Debug)]
pub struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) started: Slot<Started>,
    needs: Needs,
}

#[derive(Debug)]
pub struct Rule {
    /// The `id` that the contract gives it, or else its statement.
    pub id: Text,
    pub why: Option<Text>,
    pub soft: bool,
    pub statement: Statement,
    pub(crate) monitor: Box<dyn Monitor>,
    /// The tools whose calls can change the verdict.
    pub(crate) watched: NameSet,
    pub(crate) is_preventable: bool,
    pub(crate) spans_runs: bool,
}

/// Gathers rules. Give it a contract's sections first, since statements may use what those define.
#[derive(Debug, Default)]
pub struct Builder {
    context: Context,
    rules: Vec<Rule>,
    ids: BTreeSet<Text>,
}

impl RuleSet {
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The parts of a run that these rules read.
    pub fn needs(&self) -> &Needs {
        &self.needs
    }

    /// Whether any rule reads across runs, with `scope="all"`.
    pub fn spans_runs(&self) -> bool {
        self.rules.iter().any(|rule| rule.spans_runs)
    }
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the [`SECTIONS`] of a contract that was parsed from `source`, and gives every problem in them.
    pub fn sections(&mut self, contract: &Node, source: &str) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        if let Some(groups) = contract.get("groups") {
            problems.extend(self.context.define_groups(groups));
        }
        if let Some(records) = contract.get("records") {
            problems.extend(self.context.define_resources(records));
        }
        match contract.get("rules").map_or(Ok([].as_slice()), Node::items) {
            Ok(rules) => problems.extend(rules.iter().filter_map(|rule| self.entry(rule, source).err())),
            Err(problem) => problems.push(problem),
        }
        problems
    }

    /// Adds a statement, or a wire form as JSON. An error's span lies in `text`.
    pub fn statement(&mut self, text: &str) -> Result<(), Diagnostic> {
        let statement = Statement::parse(text)?;
        let id = if text.trim_start().starts_with('{') { statement.to_string().into() } else { text.trim().into() };
        self.add(id, None, statement)
    }

    /// Adds a rule that is already parsed.
    pub fn add(&mut self, id: Text, why: Option<Text>, statement: Statement) -> Result<(), Diagnostic> {
        let mut compiler = Compiler::new(&statement, &mut self.context);
        let monitor = (statement.kind().build)(&mut compiler)?;
        let (watched, spans_runs) = compiler.finish();
        let is_preventable = statement.kind().prevention != Prevention::Reports && monitor.can_prevent();
        self.rules.push(Rule {
            id,
            why,
            soft: statement.is_soft(),
            statement,
            monitor,
            watched,
            is_preventable,
            spans_runs,
        });
        Ok(())
    }

    pub fn finish(mut self) -> RuleSet {
        let resources = self.context.take_used_resources();
        RuleSet { rules: self.rules, resources, started: self.context.slots.next(false), needs: self.context.needs }
    }

    /// Adds one item of `rules`.
    fn entry(&mut self, entry: &Node, source: &str) -> Result<(), Diagnostic> {
        let check = match &entry.content {
            Content::Scalar(Value::String(_)) => entry,
            Content::Map(_) => {
                entry.only_keys(&["id", "why", "soft", "check"]).map_err(|error| explain_colon(entry, error))?;
                entry.require("check")?
            }
            _ => return Err(entry.expected("a statement, or a map with `check`")),
        };
        let text = check.string().ok();
        let located = |error| match text {
            Some(text) => locate::in_scalar(error, text, &check.span, source),
            None => error,
        };
        let mut statement =
            text.map_or_else(|| Statement::from_wire_node(check), |text| Statement::parse(text)).map_err(located)?;
        let id = match entry.get("id") {
            Some(id) => self.claim(id)?,
            None => text.map_or_else(|| statement.to_string().into(), |text| text.trim().into()),
        };
        match entry.get("soft") {
            Some(soft) if soft.flag()? => statement.replace(&SOFT, Given::Value(true.into())),
            Some(soft) if statement.is_soft() => {
                let message = "`soft` is false here, but true in the rule's statement";
                return Err(Diagnostic::new("invalid-argument", soft.span.clone(), message));
            }
            _ => {}
        }
        let why = entry.get("why").map(Node::string).transpose()?.map(|why| why.trim().into());
        self.add(id, why, statement).map_err(located)
    }

    fn claim(&mut self, id: &Node) -> Result<Text, Diagnostic> {
        let text = id.string()?;
        if text.trim().is_empty() {
            return Err(Diagnostic::new("invalid-id", id.span.clone(), "a rule's `id` cannot be empty"));
        }
        if !self.ids.insert(text.clone()) {
            return Err(Diagnostic::new(
                "duplicate-id",
                id.span.clone(),
                format!("two rules have the id `{}`", safe(text)),
            ));
        }
        Ok(text.clone())
    }
}

/// YAML splits an unquoted statement at `: `, and its first half then looks like an unknown key.
fn explain_colon(entry: &Node, error: Diagnostic) -> Diagnostic {
    if entry.entries().is_ok_and(|entries| entries.iter().any(|entry| entry.key.contains('('))) {
        error.with_help("a statement that holds `: ` needs quotes around it, or YAML reads it as a map")
    } else {
        error
    }
}
