//! The `done:` and `effect_classes:` sections.

mod limits;
mod predicates;

use std::path::{Path, PathBuf};

use upheld_completion::Specification;
use upheld_model::text::safe;
use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Map, Span, Value};
use upheld_rules::{Builder, Rule, SECTIONS, Toolbox};

use super::BoundAction;
use crate::done::plan::{self, Effects, Oracle, Phase, Plan, Predicate, TRACE, Terms, pin};
use predicates::Reader;

pub(super) const KEY: &str = "done";
pub(super) const CLASSES_KEY: &str = "effect_classes";

const PHASES: [(&str, Phase); 3] =
    [("preconditions", Phase::Precondition), ("invariants", Phase::Invariant), ("conditions", Phase::Condition)];
const KEYS: &[&str] = &[
    "objective",
    "non_goals",
    "preconditions",
    "invariants",
    "conditions",
    "output",
    "artifacts",
    "effects",
    "budget",
];

/// A document with a `done` section. It is compiled last, since its pins cover rules that may be added after it.
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) text: String,
    section: Node,
    folder: PathBuf,
    effects: Effects,
}

/// What the rest of the contract gives a `done` section.
pub(super) struct Context<'a> {
    pub(super) rules: &'a [Rule],
    pub(super) actions: &'a [BoundAction],
    /// The [`basis`] of each document.
    pub(super) basis: &'a [Value],
}

/// All in a document, besides its rules, that decides how a run is read and judged.
pub(super) fn basis(root: &Node, toolbox: Option<&Toolbox>) -> Option<Value> {
    let keys = SECTIONS.iter().copied().filter(|key| *key != "rules").chain([super::spans::KEY]);
    let written = keys.filter_map(|key| Some((key, root.get(key)?.to_value())));
    let tools = toolbox.map(|toolbox| {
        let schemas = toolbox.tools().iter().map(|tool| {
            (tool.name.clone(), Value::from(vec![tool.schema.clone().unwrap_or_default(), tool.definition.clone()]))
        });
        ("tools", Map::from_iter(schemas).into())
    });
    let basis: Map = written.chain(tools).collect();
    (!basis.is_empty()).then(|| basis.into())
}

impl Draft {
    pub(super) fn read(
        root: &Node,
        (name, text): (&str, &str),
        folder: &Path,
        builder: &mut Builder,
        is_second: bool,
    ) -> Result<Option<Self>, Diagnostic> {
        let effects = Effects { classes: limits::classes(root.get(CLASSES_KEY), builder)?, ..Effects::default() };
        let Some(section) = root.get(KEY) else { return Ok(None) };
        if is_second {
            return Err(invalid(&section.span, "another document of this contract has a `done` section"));
        }
        section.only_keys(KEYS)?;
        let folder = std::path::absolute(folder.join("."))
            .map_err(|why| invalid(&section.span, format!("cannot find the contract's folder: {why}")))?;
        Ok(Some(Self { name: name.into(), text: text.into(), section: section.clone(), folder, effects }))
    }

    pub(super) fn compile(
        &mut self,
        context: &Context<'_>,
        snapshot: &mut super::Snapshot,
    ) -> Result<Plan, Vec<Diagnostic>> {
        let Self { section, folder, .. } = self;
        let mut effects = std::mem::take(&mut self.effects);
        let mut problems = Vec::new();
        let mut reader = Reader::new(folder, context);
        for (key, phase) in PHASES {
            let items = items(section, key).map_err(|problem| problems.push(problem)).unwrap_or_default();
            problems.extend(items.iter().filter_map(|item| reader.predicate(item, phase).err()));
        }
        problems.extend(section.get("output").and_then(|output| reader.output(output, snapshot).err()));
        let artifacts = items(section, "artifacts").map_err(|problem| problems.push(problem)).unwrap_or_default();
        problems.extend(artifacts.iter().filter_map(|artifact| reader.artifact(artifact).err()));
        problems.extend(limits::effects(section.get("effects"), context.actions, &mut effects).err());
        let terms = terms(section).map_err(|problem| problems.push(problem));
        let (Ok(terms), true) = (terms, problems.is_empty()) else { return Err(problems) };

        let mut predicates = reader.predicates;
        if predicates.iter().all(|predicate| predicate.phase != Phase::Condition) {
            let idle = invalid(&section.span, "`done` has no condition, so doing nothing would complete it");
            return Err(vec![idle.with_help("add `conditions`, an `output` or `artifacts`")]);
        }
        if effects.are_judged || limits::reads_trace(&terms.budget) {
            predicates.push(trace_predicate(&effects, context));
        }
        let specification = plan::specification(&predicates, &effects, &terms);
        let checked =
            Specification::parse(&specification).map_err(|why| vec![invalid(&section.span, why.to_string())])?;
        let specification_sha256 = checked.sha256().to_owned();
        Ok(Plan {
            folder: folder.clone(),
            predicates,
            effects,
            budget: terms.budget,
            specification,
            specification_sha256,
        })
    }
}

impl Context<'_> {
    fn pinned(&self) -> Value {
        self.basis.iter().cloned().chain(self.actions.iter().map(BoundAction::pinned)).collect()
    }
}

/// Effects and usage are only as good as the trace, and this also pins how tools are classed.
fn trace_predicate(effects: &Effects, context: &Context<'_>) -> Predicate {
    let classes = effects.classes.iter().map(|(class, tools)| {
        (*class, tools.patterns().iter().map(|tool| Value::from(tool.as_str())).collect::<Value>())
    });
    Predicate {
        id: TRACE.into(),
        phase: Phase::Invariant,
        description: "The trace records every call.".into(),
        oracle: Oracle::Trace,
        pin: pin([TRACE.into(), effects.are_judged.into(), Map::from_iter(classes).into(), context.pinned()]),
    }
}

fn terms(section: &Node) -> Result<Terms, Diagnostic> {
    let objective = section.require("objective").map_err(|missing| missing.with_help("say what the task is for"))?;
    Ok(Terms {
        objective: prose(objective)?,
        non_goals: items(section, "non_goals")?.iter().map(prose).collect::<Result<_, _>>()?,
        budget: limits::budget(section)?,
    })
}

fn items<'a>(node: &'a Node, key: &str) -> Result<&'a [Node], Diagnostic> {
    node.get(key).map_or(Ok(&[]), Node::items)
}

/// A sentence on one line, so that wrapping it anew changes no digest.
fn prose(node: &Node) -> Result<String, Diagnostic> {
    let words: Vec<&str> = node.string()?.split_whitespace().collect();
    if words.is_empty() { Err(invalid(&node.span, "this cannot be empty")) } else { Ok(words.join(" ")) }
}

fn one_of(what: &str, word: &str, span: &Span, known: &[&'static str]) -> Result<&'static str, Diagnostic> {
    let unknown = || invalid(span, format!("unknown {what} `{}`", safe(word))).suggesting(word, known.iter().copied());
    known.iter().copied().find(|name| *name == word).ok_or_else(unknown)
}

fn invalid(span: &Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("invalid-done", span.clone(), message)
}
