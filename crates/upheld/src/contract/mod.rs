//! Contracts: from files and statements to a checked, immutable set of rules.

mod actions;
mod done;
mod error;
pub(crate) mod file;
mod guarding;
mod listing;
mod quoting;
mod schema;
mod snapshot;
mod spans;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Text, Value, limits, yaml};
use upheld_read::SpanMapping;
use upheld_rules::{Builder, Rule, RuleSet};

use actions::Actions;
pub use actions::BoundAction;
pub(crate) use error::LISTED;
pub use error::{ContractError, Place, Problem};
pub use snapshot::Snapshot;

use crate::done::plan::Plan;

/// The rules that an agent is held to. There is at least one, or else a `done` section.
pub struct Contract {
    name: Option<Text>,
    rule_set: Arc<RuleSet>,
    spans: Vec<SpanMapping>,
    actions: Vec<BoundAction>,
    plan: Option<Plan>,
    files: Vec<PathBuf>,
    snapshot: Snapshot,
    basis: Vec<Value>,
    redacted: Vec<upheld_model::Path>,
    policy: OnceLock<Arc<upheld_guard::Policy>>,
}

/// Gathers rules from files and statements, and every problem in them.
#[must_use]
pub struct ContractBuilder {
    name: Option<Text>,
    rules: Builder,
    spans: Vec<SpanMapping>,
    actions: Vec<BoundAction>,
    done: Option<done::Draft>,
    files: Vec<PathBuf>,
    snapshot: Snapshot,
    /// What each document defines for its rules, which every digest of those must cover.
    basis: Vec<Value>,
    redacted: Vec<upheld_model::Path>,
    statements: usize,
    /// The document to blame if there is no rule.
    document: Option<String>,
    admit: fn(&Path) -> Result<(), String>,
    error: ContractError,
}

impl Contract {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ContractError> {
        Self::builder().file(path).build()
    }

    pub fn builder() -> ContractBuilder {
        let error = ContractError::default();
        ContractBuilder {
            name: None,
            rules: Builder::new(),
            spans: Vec::new(),
            actions: Vec::new(),
            done: None,
            files: Vec::new(),
            snapshot: Snapshot::default(),
            basis: Vec::new(),
            redacted: Vec::new(),
            statements: 0,
            document: None,
            admit: |_| Ok(()),
            error,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn rules(&self) -> &[Rule] {
        self.rule_set.rules()
    }

    /// How to read in-house instrumentation.
    pub fn spans(&self) -> &[SpanMapping] {
        &self.spans
    }

    /// The arguments that hold secrets.
    pub(crate) fn redacted(&self) -> &[upheld_model::Path] {
        &self.redacted
    }

    /// The actions of its AOC document.
    pub fn actions(&self) -> &[BoundAction] {
        &self.actions
    }

    /// The files that it was loaded from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What [`ContractBuilder::snapshot`] needs to build it again on another machine.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub(crate) fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// Whether any rule could tell one result of `tool` from another.
    pub fn reads_results_of(&self, tool: &str) -> bool {
        self.rule_set().needs().results.contains(tool)
    }

    pub(crate) fn rule_set(&self) -> &RuleSet {
        &self.rule_set
    }
}

impl ContractBuilder {
    /// Asks `admit` about each file that a later document names, before any of them is opened.
    pub fn admitting(self, admit: fn(&Path) -> Result<(), String>) -> Self {
        Self { admit, ..self }
    }

    /// Takes the files of later documents, and the working folder, as an earlier contract found them.
    pub fn snapshot(self, snapshot: Snapshot) -> Self {
        Self { snapshot, ..self }
    }

    /// Adds the rules of a contract file.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        let name = path.as_ref().to_string_lossy();
        self.files.push(path.as_ref().to_owned());
        match file::read(path.as_ref(), &mut self.snapshot).map(String::from_utf8) {
            Ok(Ok(text)) => return self.text_in(&name, &text, path.as_ref().parent().unwrap_or(Path::new(""))),
            Ok(Err(error)) => {
                self.error.add_at(&name, &String::from_utf8_lossy(error.as_bytes()), file::not_utf8(&error));
            }
            Err(error) => self.error.add(&name, "unreadable", format!("cannot read the contract: {error}"), None),
        }
        self
    }

    /// Adds the rules of a contract that is already in memory. Problems call it `name`.
    /// The files that it names are relative to the working folder.
    pub fn text(self, name: &str, text: &str) -> Self {
        self.text_in(name, text, Path::new(""))
    }

    fn text_in(mut self, name: &str, text: &str, folder: &Path) -> Self {
        if self.is_too_large(name, text) {
            return self;
        }
        let mut diagnostics = match yaml::parse(text).and_then(|root| file::check_version(&root).map(|()| root)) {
            Ok(root) => self.sections(&root, name, text, folder),
            Err(diagnostic) => vec![diagnostic],
        };
        if diagnostics.iter().any(|diagnostic| diagnostic.code == "invalid-tools") {
            diagnostics.retain(|diagnostic| diagnostic.code != "no-schemas");
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        for diagnostic in diagnostics {
            self.error.add_at(name, text, diagnostic);
        }
        self.document = Some(name.to_owned());
        self
    }

    fn sections(&mut self, root: &Node, name: &str, text: &str, folder: &Path) -> Vec<Diagnostic> {
        if let Some(why) = file::named(root).find_map(|name| (self.admit)(&folder.join(name.as_str())).err()) {
            return vec![Diagnostic::new("unreadable", 0..0, why)];
        }
        let (title, mut problems) = file::heading(root);
        self.name = self.name.take().or(title);
        self.files.extend(file::named(root).map(|name| folder.join(name.as_str())));
        problems.extend(guarding::read(root).map(|paths| self.redacted.extend(paths)).err());
        problems.extend(spans::read(root).map(|spans| self.spans.extend(spans)).err());
        let toolbox =
            tools::read(root, folder, &mut self.snapshot).map_err(|problem| problems.push(problem)).unwrap_or_default();
        self.basis.extend(done::basis(root, toolbox.as_ref()));
        toolbox.into_iter().for_each(|tools| self.rules.toolbox(tools));
        let absolute = self.snapshot.absolute(&folder.join("."));
        if let Ok(folder) = &absolute {
            self.rules.folder(folder.to_string_lossy().into());
        }
        let actions = Actions::read(root, folder, &mut self.snapshot, &mut self.rules, &mut self.error);
        let actions = actions.map_err(|problem| problems.push(problem)).unwrap_or_default();
        problems.extend(self.rules.sections(root, text));
        if let Some(actions) = actions {
            problems.extend(actions.add_rules(&mut self.rules));
            self.actions.extend(actions.bound);
        }
        let is_taken = self.done.is_some();
        match done::Draft::read(root, (name, text), absolute.as_deref().unwrap_or(folder), &mut self.rules, is_taken) {
            Ok(draft) => self.done = self.done.take().or(draft),
            Err(problem) => problems.push(problem),
        }
        problems
    }

    /// Adds one rule, as a statement or as the JSON of its wire form.
    pub fn statement(mut self, statement: &str) -> Self {
        self.statements += 1;
        let name = format!("<rule {}>", self.statements);
        if !self.is_too_large(&name, statement)
            && let Err(diagnostic) = self.rules.statement(statement)
        {
            self.error.add_at(&name, statement, diagnostic);
        }
        self
    }

    /// Like [`ContractBuilder::statement`], but an invalid rule is a `hard_fail` in every run, and no error.
    pub fn statement_or_failure(mut self, statement: &str) -> Self {
        self.rules.statement_or_failure(statement);
        self
    }

    pub fn build(mut self) -> Result<Contract, ContractError> {
        let rule_set = self.rules.finish();
        let context = done::Context { rules: rule_set.rules(), actions: &self.actions, basis: &self.basis };
        // A rule that failed to compile would be blamed again for being unknown.
        let draft = self.done.filter(|_| self.error.problems().is_empty());
        let plan = draft.and_then(|mut draft| match draft.compile(&context, &mut self.snapshot) {
            Ok(plan) => Some(plan),
            Err(problems) => {
                problems.into_iter().for_each(|problem| self.error.add_at(&draft.name, &draft.text, problem));
                None
            }
        });
        if self.error.problems().is_empty() && rule_set.rules().is_empty() && plan.is_none() {
            let help = r#"list some under `rules:`, such as `- forbidden_tools(["delete_account"])`"#;
            let name = self.document.as_deref().unwrap_or("<contract>");
            self.error.add(name, "no-rules", "the contract has no rule, so it would pass anything".into(), Some(help));
        }
        if self.error.problems().is_empty() {
            Ok(Contract {
                name: self.name,
                spans: self.spans,
                actions: self.actions,
                rule_set: Arc::new(rule_set),
                plan,
                files: self.files,
                snapshot: self.snapshot,
                basis: self.basis,
                redacted: self.redacted,
                policy: OnceLock::new(),
            })
        } else {
            Err(self.error)
        }
    }

    fn is_too_large(&mut self, name: &str, text: &str) -> bool {
        let is_too_large = text.len() > limits::CONTRACT_BYTES;
        if is_too_large {
            self.error.add(name, "limit", file::too_large().to_string(), None);
        }
        is_too_large
    }
}
