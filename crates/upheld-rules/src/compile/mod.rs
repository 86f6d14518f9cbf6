//! From a contract's sections and statements to an immutable set of monitors.

mod compiler;
mod conditions;
mod context;
mod dependencies;
mod entries;
mod groups;
mod locate;
mod resources;

use std::collections::BTreeSet;

use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, NamePattern, NameSet, Needs, Run, Text};

pub(crate) use compiler::Compiler;
use context::Context;
pub(crate) use dependencies::Listening;
pub use dependencies::Reads;
use dependencies::{Dependencies, needs_of};
pub use entries::RULE_KEYS;

use crate::audience::Audiences;
use crate::catalogue::Prevention;
use crate::cells::Log;
use crate::choose::{Target, patterns_of};
use crate::definitions::Definitions;
use crate::engine;
use crate::findings::Findings;
use crate::kept::ResultReads;
use crate::monitor::Monitor;
use crate::near_names::NearNames;
use crate::statement::Statement;
use crate::toolbox::Toolbox;

/// The top-level keys of a contract that [`Builder::sections`] reads.
pub const SECTIONS: &[&str] = &["constants", "failed_when", "refused_when", "groups", "records", "rules"];

/// Compiled rules. One set serves any number of runs, on any thread.
#[derive(Debug)]
pub struct RuleSet {
    pub(crate) rules: Vec<Rule>,
    pub(crate) audiences: Audiences,
    pub(crate) definitions: Definitions,
    pub(crate) near_names: NearNames,
    pub(crate) result_reads: ResultReads,
    /// Whether a monitor reads how a call ends at its start.
    pub(crate) foresees_results: bool,
    /// What a session has found, with the position of each rule.
    pub(crate) found: Log<(usize, Findings)>,
    needs: Needs,
    named: NameSet,
}

#[derive(Debug)]
pub struct Rule {
    /// The `id` that the contract gives it, or else its statement.
    pub id: Text,
    pub why: Option<Text>,
    pub soft: bool,
    /// Whether a guard asks a person about a call that breaks it, where it would otherwise deny the call.
    pub asks: bool,
    pub statement: Statement,
    pub reads: Reads,
    pub(crate) monitor: Box<dyn Monitor>,
    /// The tools whose calls can change the verdict.
    pub(crate) watched: NameSet,
    /// Those of them whose calls cannot break the rule.
    pub(crate) harmless: NameSet,
    pub(crate) chooses_steps: bool,
    pub(crate) listening: Listening,
    /// Whether a violation can be seen before the call that commits it runs.
    pub is_preventable: bool,
    /// Whether it reads across runs, with `scope="all"`.
    pub spans_runs: bool,
}

/// What a contract says of a rule besides its statement.
struct Heading {
    id: Text,
    why: Option<Text>,
    asks: bool,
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

    /// Whether a result can show that its call failed, by `failed_when` or `refused_when`.
    pub fn looks_for_failures(&self) -> bool {
        self.definitions.outcomes.conditions().next().is_some()
    }

    /// The tools that the contract spells out, other than in its `tools` section.
    pub fn named_tools(&self) -> &NameSet {
        &self.named
    }

    /// Applies `failed_when` and `refused_when` to a run's calls, to show them as the rules saw them.
    pub fn refine(&self, run: &mut Run) {
        for (position, call) in run.calls_mut().iter_mut().enumerate() {
            call.outcome = engine::outcome_of(&self.definitions, position, call);
        }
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

    /// Holds every later tool name and argument path to a catalogue.
    pub fn toolbox(&mut self, toolbox: Toolbox) {
        self.context.toolbox = Some(toolbox);
    }

    /// The folder that `under` starts from, in a run that does not record its own.
    pub fn folder(&mut self, folder: Text) {
        self.context.definitions.folder = Some(folder);
    }

    /// Reads the [`SECTIONS`] of a contract that was parsed from `source`, and gives every problem in them.
    pub fn sections(&mut self, contract: &Node, source: &str) -> Vec<Diagnostic> {
        let mut problems = self.context.define_variables(contract);
        problems.extend(self.context.define_outcomes(contract, source));
        if let Some(groups) = contract.get("groups") {
            problems.extend(self.context.define_groups(groups, source));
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

    /// Defines a group, which may be empty, before the contract's own.
    pub fn group(&mut self, name: &str, tools: impl IntoIterator<Item = NamePattern>) {
        let tools: Vec<_> = tools.into_iter().collect();
        self.context.mentioned.extend(tools.iter().cloned());
        self.context.vouchers.listed.extend(tools.iter().cloned());
        self.context.groups.insert(name.into(), tools.into_iter().map(Target::Tool).collect());
    }

    /// Fails if the contract's `tools` lack a tool that another part of it names.
    pub fn mention(&mut self, tool: &Node) -> Result<NamePattern, Diagnostic> {
        self.context.mention(tool.string()?, &tool.span)
    }

    /// Adds items of `rules` that were derived from another document, and that name the tools of its own `toolbox`.
    pub fn derived(&mut self, entries: &[Node], toolbox: Toolbox) -> Vec<Diagnostic> {
        let own = self.context.toolbox.replace(toolbox);
        let problems = entries.iter().filter_map(|entry| self.entry(entry, "").err()).collect();
        self.context.toolbox = own;
        problems
    }

    /// Adds a statement, or a wire form as JSON. An error's span lies in `text`.
    pub fn statement(&mut self, text: &str) -> Result<(), Diagnostic> {
        let statement = Statement::parse(text)?;
        let id = if text.trim_start().starts_with('{') { statement.to_string().into() } else { text.trim().into() };
        self.compile(Heading { id, why: None, asks: false }, statement, text)
    }

    /// Like [`Builder::statement`], but an invalid rule becomes one that always fails and says why. A rule is named in
    /// its Python spelling, whichever it came in.
    pub fn statement_or_failure(&mut self, text: &str) {
        let parsed = Statement::parse(text);
        let id: Text = parsed.as_ref().map_or_else(|_| text.trim().into(), |statement| statement.to_string().into());
        if let Err(error) = parsed.and_then(|statement| self.add(id.clone(), None, statement)) {
            // The stand-in has nothing that could be invalid.
            let _ = self.add(id, None, Statement::invalid(&error));
        }
    }

    /// Adds a rule that is already parsed.
    pub fn add(&mut self, id: Text, why: Option<Text>, statement: Statement) -> Result<(), Diagnostic> {
        self.compile(Heading { id, why, asks: false }, statement, "")
    }

    pub fn finish(self) -> RuleSet {
        let Context {
            mut slots,
            mut result_reads,
            foresees_results,
            mut needs,
            mut definitions,
            toolbox,
            mentioned,
            mut vouchers,
            groups,
            used_resources,
            ..
        } = self.context;
        definitions.resources.retain(|resource| used_resources.contains(&resource.shelves.resource()));
        for condition in definitions.outcomes.conditions() {
            needs.absorb(needs_of(condition, self.rules.iter().flat_map(|rule| rule.watched.patterns())));
            result_reads.add_condition(condition, self.rules.iter().flat_map(|rule| rule.watched.patterns()));
        }
        let named = mentioned.clone();
        vouchers.together.extend(groups.values().map(|members| patterns_of(members).cloned().collect()));
        vouchers.listed.extend(toolbox.iter().flat_map(Toolbox::tools).map(|tool| NamePattern::new(&tool.name)));
        let near_names = NearNames::new(mentioned, &vouchers, &self.rules);
        RuleSet {
            audiences: Audiences::new(&self.rules),
            rules: self.rules,
            definitions,
            near_names,
            result_reads,
            foresees_results,
            found: Log::new(&mut slots, false),
            named,
            needs,
        }
    }

    /// `source` is the text in which the statement's spans lie.
    fn compile(
        &mut self,
        Heading { id, why, asks }: Heading,
        statement: Statement,
        source: &str,
    ) -> Result<(), Diagnostic> {
        self.context.named_lately.clear();
        let mut compiler = Compiler::new(&statement, source, &mut self.context);
        let monitor = (statement.kind().build)(&mut compiler)?;
        let Dependencies { watched, harmless, chooses_steps, listening, spans_runs, reads, .. } = compiler.finish();
        self.context.vouchers.together.push(std::mem::take(&mut self.context.named_lately));
        let is_preventable = statement.kind().prevention != Prevention::Reports && monitor.can_prevent();
        let soft = statement.is_soft();
        self.rules.push(Rule {
            id,
            why,
            soft,
            asks,
            statement,
            reads,
            monitor,
            watched,
            harmless,
            chooses_steps,
            listening,
            is_preventable,
            spans_runs,
        });
        Ok(())
    }
}
