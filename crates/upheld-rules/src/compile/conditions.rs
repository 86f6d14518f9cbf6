//! A contract's conditions, and the constants that they read.

use upheld_model::text::safe;
use upheld_model::yaml::{Content, Node};
use upheld_model::{Diagnostic, Map, NamePattern, Outcome, Segment, Span, Text, Value};

use super::{Context, locate};
use crate::choose::{Target, patterns_of};
use crate::condition::Condition;
use crate::definitions::Test;
use crate::outcomes::Sign;
use crate::scope::{OF_A_RESULT, OF_A_RUN, reads_ending};

/// A condition's text, and where it stands.
pub(super) struct Written<'a> {
    pub(super) text: &'a str,
    pub(super) span: &'a Span,
    pub(super) source: &'a str,
}

impl<'a> Written<'a> {
    pub(super) fn at(node: &'a Node, source: &'a str) -> Result<Self, Diagnostic> {
        let text = match &node.content {
            Content::Scalar(Value::Bool(true)) => "true",
            Content::Scalar(Value::Bool(false)) => "false",
            _ => node.string().map_err(|_| node.expected("a condition"))?,
        };
        let written = Self { text, span: &node.span, source };
        written.check_comments().map(|()| written)
    }

    /// Fails where YAML has joined the next line to a comment, which would drop that part of the condition.
    fn check_comments(&self) -> Result<(), Diagnostic> {
        let swallows = |comment: Span| {
            let error =
                self.locate(Diagnostic::new("condition-syntax", comment, "this comment swallows the next line"));
            self.source.get(error.span.clone())?.trim_end().contains('\n').then_some(error)
        };
        let help = "YAML joins these lines: start the condition with `|` on a line of its own, which keeps them apart";
        Condition::comments_in(self.text)
            .into_iter()
            .find_map(swallows)
            .map_or(Ok(()), |error| Err(error.with_help(help)))
    }

    fn locate(&self, error: Diagnostic) -> Diagnostic {
        locate::in_scalar(error, self.text, self.span, self.source)
    }
}

impl Context {
    /// Names the variables first, since a group's condition may read records that are taken from a group.
    pub(super) fn define_variables(&mut self, contract: &Node) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        let constants = contract.get("constants").map_or(Ok([].as_slice()), Node::entries);
        let constants = constants.map_err(|problem| problems.push(problem)).unwrap_or_default();
        let resources = contract.get("records").and_then(|records| records.entries().ok()).unwrap_or_default();
        for entry in constants.iter().chain(resources) {
            let name = entry.key.as_str();
            if OF_A_RESULT.contains(&name) || OF_A_RUN.contains(&name) || self.variables.contains(&entry.key) {
                let message = format!("`{}` already names something else in conditions", safe(name));
                problems.push(Diagnostic::new("duplicate-name", entry.key_span.clone(), message));
            }
            self.variables.push(entry.key.clone());
        }
        let added = constants.iter().map(|entry| (entry.key.clone(), entry.value.to_value()));
        self.definitions.constants = self.definitions.constants.iter().cloned().chain(added).collect::<Map>();
        problems
    }

    pub(super) fn define_outcomes(&mut self, contract: &Node, source: &str) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        let mut sign = |key| self.sign(contract.get(key)?, source).map_err(|problem| problems.push(problem)).ok();
        let (failed, refused) = (sign("failed_when"), sign("refused_when"));
        let outcomes = &mut self.definitions.outcomes;
        outcomes.failed = outcomes.failed.take().or(failed);
        outcomes.refused = outcomes.refused.take().or(refused);
        problems
    }

    fn sign(&self, node: &Node, source: &str) -> Result<Sign, Diagnostic> {
        match node.content {
            Content::Scalar(Value::Bool(false)) => return Ok(Sign::Never),
            Content::Scalar(Value::Bool(true)) => return Err(node.expected("a condition or `false`")),
            _ => {}
        }
        let written = Written::at(node, source)?;
        let constants = self.definitions.constants.iter().map(|(name, _)| name.as_str());
        let names: Vec<&str> = OF_A_RESULT.into_iter().chain(constants).collect();
        self.checked(&written, &names).map(Sign::When)
    }

    /// A condition on what `targets` choose.
    pub(super) fn condition(&self, written: &Written<'_>, targets: &[Target]) -> Result<Condition, Diagnostic> {
        let names: Vec<&str> =
            OF_A_RESULT.into_iter().chain(OF_A_RUN).chain(self.variables.iter().map(Text::as_str)).collect();
        let condition = self.checked(written, &names)?;
        for (keys, span) in condition.paths_under("args") {
            let path: Vec<Segment> = keys.into_iter().map(Segment::Key).collect();
            self.check_argument(targets, &path, &span).map_err(|error| written.locate(error))?;
        }
        Ok(condition)
    }

    fn checked(&self, written: &Written<'_>, names: &[&str]) -> Result<Condition, Diagnostic> {
        let condition = Condition::compile(written.text, names);
        condition.and_then(|own| self.check_words(&own).map(|()| own)).map_err(|error| written.locate(error))
    }

    /// Fails for a comparison with a string that the other side can never be, which would always have one answer.
    fn check_words(&self, condition: &Condition) -> Result<(), Diagnostic> {
        let words_for = |name: &str| {
            let calls = self.definitions.resources.iter().filter(|resource| resource.holds_calls());
            let in_records = calls.flat_map(|calls| condition.words_for_field(&calls.name, calls.shape(), name));
            condition.words_for(name).into_iter().chain(in_records).collect::<Vec<_>>()
        };
        let outcomes = Outcome::ALL.map(Outcome::name);
        if let Some((word, span)) =
            words_for("outcome").into_iter().find(|(word, _)| !outcomes.contains(&word.as_str()))
        {
            let problem = Diagnostic::new("condition-type", span, format!("`{}` is no outcome", safe(&word)));
            return Err(problem.suggesting(&word, outcomes));
        }
        if let Some((_, span)) = condition.words_for_types().into_iter().next() {
            let problem = Diagnostic::new("condition-type", span, "a type is never equal to a string");
            return Err(problem.with_help("write it without quotes, as in `type(x) == string`"));
        }
        let Some(toolbox) = &self.toolbox else { return Ok(()) };
        words_for("tool").iter().try_for_each(|(word, span)| toolbox.check_name(&NamePattern::new(word), span))
    }

    /// Narrows `targets` to what a `when` is true of.
    pub(super) fn tested(&mut self, targets: Vec<Target>, when: &Written<'_>) -> Result<Vec<Target>, Diagnostic> {
        let (number, condition) = (self.definitions.tests.len(), self.condition(when, &targets)?);
        self.definitions.tests.push(Test {
            of: targets.clone(),
            reads_ending: reads_ending(&condition),
            condition,
            is_used: false,
        });
        Ok(targets.into_iter().map(|target| Target::Tested(Box::new(target), number)).collect())
    }

    pub(super) fn check_argument(&self, targets: &[Target], path: &[Segment], span: &Span) -> Result<(), Diagnostic> {
        self.toolbox.as_ref().map_or(Ok(()), |toolbox| toolbox.check_argument(patterns_of(targets), path, span))
    }
}
