//! What a rule builds its monitor with. It reads the statement's arguments, and keeps track of what the rule needs.

use upheld_model::text::{listed, safe};
use upheld_model::{Diagnostic, NamePattern, NameSet, Needs, Number, Path, PathError, Text, Value};

use super::Context;
use super::conditions::Written;
use super::dependencies::{Dependencies, Listening};
use crate::catalogue::Family;
use crate::cells::{Slot, Slots};
use crate::choose::{Ending, Selector, Target};
use crate::condition::Condition;
use crate::key::{KeyPath, KeyPaths};
use crate::records::{Reading, Resource};
use crate::sightings::Sightings;
use crate::statement::Statement;
use crate::toolbox::Toolbox;
use crate::window::Window;

pub(crate) struct Compiler<'a> {
    pub(crate) statement: &'a Statement,
    context: &'a mut Context,
    /// The text in which the statement's spans lie.
    source: &'a str,
    dependencies: Dependencies,
    /// Whether the rule's own cells belong to every run.
    shares_cells: bool,
    allows_messages: bool,
    allows_fan_out: bool,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(statement: &'a Statement, source: &'a str, context: &'a mut Context) -> Self {
        let shares_cells = statement.value("scope").and_then(Value::as_str) == Some("all");
        let mut dependencies = Dependencies::default();
        dependencies.spans_runs = shares_cells;
        Self { statement, context, source, dependencies, shares_cells, allows_messages: false, allows_fan_out: false }
    }

    pub(super) fn finish(self) -> Dependencies {
        self.dependencies.settled()
    }

    /// Says that no call to what `tools` always chooses can break the rule, so none is missed if it went unrecorded.
    pub(crate) fn harmless(&mut self, tools: &Selector) {
        let always = tools.targets.iter().filter_map(|target| match target {
            Target::Tool(pattern) => Some(pattern.clone()),
            _ => None,
        });
        self.dependencies.harmless.extend(always);
    }

    pub(crate) fn toolbox(&self) -> Option<&Toolbox> {
        self.context.toolbox.as_ref()
    }

    pub(crate) fn invalid(&self, param: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new("invalid-argument", self.statement.span_of(param), message)
    }

    pub(crate) fn needs(&mut self) -> &mut Needs {
        &mut self.context.needs
    }

    pub(crate) fn read_whole_results(&mut self, tools: &[NamePattern]) {
        self.context.needs.results.extend(tools.iter().cloned());
        self.context.result_reads.whole.extend(tools.iter().cloned());
    }

    /// Says that the monitor reads a call's result at that call's start.
    pub(crate) fn foresee_results(&mut self) {
        self.context.foresees_results = true;
    }

    pub(crate) fn slots(&mut self) -> &mut Slots {
        &mut self.context.slots
    }

    pub(crate) fn slot<T>(&mut self) -> Slot<T> {
        self.context.slots.next(self.shares_cells)
    }

    /// A history of calls, under the rule's `scope` and `within`.
    pub(crate) fn sightings(&mut self) -> Result<Sightings, Diagnostic> {
        let window =
            self.text("within").map(|text| Window::parse(&text, self.statement.span_of("within"))).transpose()?;
        Ok(Sightings::new(&mut self.context.slots, self.shares_cells, window))
    }

    /// A history of calls under the rule's `scope`, which its `within` does not limit.
    pub(crate) fn lasting_sightings(&mut self) -> Sightings {
        Sightings::new(&mut self.context.slots, self.shares_cells, None)
    }

    /// The contract's records of this name, which the rule then depends on.
    pub(crate) fn resource(&mut self, name: &str) -> Option<&Resource> {
        let number = self.context.definitions.resources.iter().position(|resource| resource.name == name)?;
        self.context.depend_on_resource(number, Reading::Never, &mut self.dependencies);
        self.context.definitions.resources.get(number)
    }

    /// The condition in the argument `param`, on what `tool` chooses.
    pub(crate) fn condition(&mut self, param: &str, tool: &Selector) -> Result<Condition, Diagnostic> {
        let (text, span) = (self.text(param).unwrap_or_default(), self.statement.span_of(param));
        let condition =
            self.context.condition(&Written { text: &text, span: &span, source: self.source }, &tool.targets)?;
        let appetite = self.context.appetite(&condition, &tool.targets);
        self.context.depend_on_condition(appetite, &mut self.dependencies);
        Ok(condition)
    }

    /// Whether a condition reads what earlier calls or messages left.
    pub(crate) fn reads_history(&self, condition: &Condition) -> bool {
        condition.reads("user")
            || self.context.definitions.resources.iter().any(|resource| condition.reads(&resource.name))
    }

    /// Gives the rule's cells the scope of a resource.
    pub(crate) fn share_cells_of(&mut self, resource: &str) {
        self.shares_cells = self.resource(resource).is_some_and(|resource| resource.shelves.is_shared());
    }
}

/// Arguments.
impl Compiler<'_> {
    pub(crate) fn text(&self, param: &str) -> Option<Text> {
        self.statement.value(param)?.as_text().cloned()
    }

    pub(crate) fn number(&self, param: &str) -> Option<Number> {
        self.statement.value(param)?.as_number().cloned()
    }

    pub(crate) fn count(&self, param: &str) -> Option<usize> {
        Some(usize::try_from(self.statement.value(param)?.as_u64()?).unwrap_or(usize::MAX))
    }

    /// Lets the rule's paths hold `[*]`.
    pub(crate) fn with_fan_out(&mut self) -> &mut Self {
        self.allows_fan_out = true;
        self
    }

    pub(crate) fn parse_path(&mut self, param: &str, text: &str) -> Result<Path, Diagnostic> {
        let path: Path = text.parse().map_err(|error: PathError| self.invalid(param, error.to_string()))?;
        if path.fans_out() && !self.allows_fan_out {
            return Err(self.invalid(param, format!("`{param}` must lead to one value, so it cannot hold `[*]`")));
        }
        if self.statement.kind().family == Family::Effect {
            self.context.result_reads.add_path(&path);
        }
        Ok(path)
    }

    pub(crate) fn path(&mut self, param: &str) -> Result<Path, Diagnostic> {
        self.parse_path(param, &self.text(param).unwrap_or_default())
    }

    pub(crate) fn paths(&mut self, param: &str) -> Result<Vec<Path>, Diagnostic> {
        words(self.statement.value(param)).map(|text| self.parse_path(param, text)).collect()
    }

    /// A path into the arguments of the calls that `tool` chooses.
    pub(crate) fn argument_path(&mut self, param: &str, tool: &Selector) -> Result<Path, Diagnostic> {
        let path = self.path(param)?;
        self.read_argument(param, &path, tool).map(|()| path)
    }

    /// Asks for the arguments of the calls that `tool` chooses, which must be able to have `path`.
    pub(crate) fn read_argument(&mut self, param: &str, path: &Path, tool: &Selector) -> Result<(), Diagnostic> {
        self.context.needs.args.extend(tool.patterns().cloned());
        self.context.check_argument(&tool.targets, path.segments(), &self.statement.span_of(param))
    }

    /// The key of the rule's first tool.
    pub(crate) fn per(&mut self, tool: &Selector) -> Result<KeyPaths, Diagnostic> {
        self.key("per", tool)
    }

    /// The key of the rule's second tool.
    pub(crate) fn other_per(&mut self, tool: &Selector) -> Result<KeyPaths, Diagnostic> {
        let [parts, other_parts] = ["per", "other_per"].map(|param| words(self.statement.value(param)).count());
        match other_parts {
            0 => self.key("per", tool),
            _ if parts == other_parts => self.key("other_per", tool),
            _ => Err(self.invalid("other_per", "`other_per` needs a `per` with as many paths")),
        }
    }

    fn key(&mut self, param: &str, tool: &Selector) -> Result<KeyPaths, Diagnostic> {
        let parts = words(self.statement.value(param)).map(|text| {
            let in_result = text.strip_prefix("result.").filter(|_| param == "other_per");
            let path = self.parse_path(param, in_result.unwrap_or(text))?;
            self.context.foresees_results |= in_result.is_some();
            match in_result {
                Some(_) => {
                    self.context.needs.results.extend(tool.patterns().cloned());
                    self.context.result_reads.add_path(&path);
                }
                None => self.read_argument(param, &path, tool)?,
            }
            Ok(KeyPath { path, in_result: in_result.is_some() })
        });
        parts.collect::<Result<_, _>>().map(KeyPaths)
    }

    /// The entries of a list that holds one name or pattern each.
    pub(crate) fn patterns(&mut self, param: &str, list: &Value) -> Result<Vec<NamePattern>, Diagnostic> {
        let pattern = |word: &str| match word.starts_with('@') {
            true => Err(self.invalid(
                param,
                format!("each entry of `{param}` is one name or pattern, not a group like `{}`", safe(word)),
            )),
            false => self.context.mention(word, &self.statement.span_of(param)),
        };
        words(Some(list)).map(pattern).collect()
    }

    pub(crate) fn sequence(&mut self, param: &str) -> Result<Vec<NamePattern>, Diagnostic> {
        self.statement.value(param).map_or(Ok(Vec::new()), |list| self.patterns(param, list))
    }

    /// A sequence that would hold of every run if it were empty.
    pub(crate) fn checklist(&mut self, param: &str) -> Result<Vec<NamePattern>, Diagnostic> {
        let entries = Some(self.sequence(param)?).filter(|entries| !entries.is_empty());
        entries.ok_or_else(|| self.invalid(param, format!("`{param}` is empty, so the rule would hold of every run")))
    }
}

/// Choosing calls.
impl Compiler<'_> {
    /// Makes the rule's names match model calls, retrievals and agent calls too.
    pub(crate) fn on_every_step(&mut self) -> &mut Self {
        self.dependencies.chooses_steps = true;
        self
    }

    pub(crate) fn not_refused(&self) -> Ending {
        self.context.not_refused()
    }

    /// Lets the rule choose messages.
    pub(crate) fn with_messages(&mut self) -> &mut Self {
        self.allows_messages = true;
        self
    }

    /// The calls that the argument `param` names, narrowed by all the common options.
    pub(crate) fn first(&mut self, param: &str) -> Result<Selector, Diagnostic> {
        let selector = self.second(param)?;
        self.narrowed(selector)
    }

    /// The calls that the argument `param` names. Of the common options, only `agent` narrows them.
    pub(crate) fn second(&mut self, param: &str) -> Result<Selector, Diagnostic> {
        let span = self.statement.span_of(param);
        let selector = self.context.selector(words(self.statement.value(param)).map(|word| (word, &span)))?;
        if selector.chooses_messages() && !self.allows_messages {
            return Err(self
                .invalid(param, format!("`{}` judges calls, and cannot choose messages", self.statement.kind().name)));
        }
        let listening = match param {
            _ if !selector.chooses_messages() => Listening::Never,
            // A value may be grounded without any message, so that rule minds their absence itself.
            "source" => Listening::Never,
            "tool" | "after" => Listening::Always,
            _ => Listening::IfApplied,
        };
        self.dependencies.listening = self.dependencies.listening.max(listening);
        Ok(self.watch(selector))
    }

    /// The calls that any of `patterns` matches, narrowed by all the common options.
    pub(crate) fn among(&mut self, patterns: &[NamePattern]) -> Result<Selector, Diagnostic> {
        let mut distinct = NameSet::default();
        distinct.extend(patterns.iter().cloned());
        let targets = distinct.patterns().iter().cloned().map(Target::Tool).collect();
        let selector =
            self.watch(Selector { label: listed(distinct.patterns(), " or "), targets, ..Selector::default() });
        self.narrowed(selector)
    }

    /// Every call, narrowed by all the common options.
    pub(crate) fn all(&mut self) -> Result<Selector, Diagnostic> {
        self.among(&[NamePattern::new("*")])
    }

    fn watch(&mut self, selector: Selector) -> Selector {
        self.context.depend_on_targets(&selector.targets, &mut self.dependencies);
        let every_step = self.dependencies.chooses_steps;
        self.context.needs.steps.extend(selector.patterns().filter(|_| every_step).cloned());
        Selector { every_step, agent: self.text("agent"), ..selector }
    }

    fn narrowed(&mut self, mut selector: Selector) -> Result<Selector, Diagnostic> {
        if let Some(text) = self.text("when") {
            let when = Written { text: &text, span: &self.statement.span_of("when"), source: self.source };
            selector.targets = self.context.tested(selector.targets, &when)?;
            self.context.depend_on_targets(&selector.targets, &mut self.dependencies);
        }
        selector.endings.extend(match self.text("outcome").as_deref() {
            Some("not_refused") => Some(self.context.not_refused()),
            Some("succeeded") => Some(Ending::Succeeded),
            Some("failed") => Some(Ending::Failed),
            _ => None,
        });
        Ok(selector)
    }
}

fn words(value: Option<&Value>) -> impl Iterator<Item = &str> {
    value.into_iter().flat_map(Value::one_or_many).filter_map(Value::as_str)
}
