//! Each rule's name, parameters and documentation, declared once beside its monitor. The statement parser, the
//! wire form and the reference page all follow from these declarations.

use upheld_model::{Diagnostic, Value};

use crate::compile::Compiler;
use crate::monitor::Monitor;
use crate::{effects, rules};

/// Every rule, in the order of the reference page.
pub const RULES: &[&RuleKind] = &[
    &rules::tool_cardinality::RULE,
    &rules::forbidden_tools::RULE,
    &rules::allowed_tools::RULE,
    &rules::required_tools::RULE,
    &rules::tool_requires::RULE,
    &rules::tool_followed_by::RULE,
    &rules::tool_never_after::RULE,
    &rules::tool_called_before::RULE,
    &rules::trajectory::RULE,
    &rules::trajectory_partial_order::RULE,
    &rules::tool_arg_satisfies::RULE,
    &rules::tool_arg_grounded::RULE,
    &rules::no_repeated_calls::RULE,
    &rules::tool_call_satisfies::RULE,
    &rules::tool_args_valid::RULE,
    &rules::no_tool_cycles::RULE,
    &rules::max_tool_failure_streak::RULE,
    &rules::tools_called_in_order::RULE,
    &rules::tools_called_exactly::RULE,
    &rules::no_tool_loops::RULE,
    &rules::no_duplicate_tools::RULE,
    &effects::count::RULE,
    &effects::unique::RULE,
    &effects::idempotent::RULE,
    &effects::sum::RULE,
    &effects::matches::RULE,
    &rules::output_matches_schema::RULE,
    &rules::budgets::COST,
    &rules::budgets::TOKENS,
];

pub(crate) type Built = Result<Box<dyn Monitor>, Diagnostic>;

/// A kind of rule, such as `tool_cardinality`.
#[derive(Debug)]
pub struct RuleKind {
    pub name: &'static str,
    /// When the rule holds, in one sentence of Markdown.
    pub summary: &'static str,
    pub details: &'static str,
    pub example: &'static str,
    pub family: Family,
    pub prevention: Prevention,
    /// The rule's own parameters, the positional ones first.
    pub params: &'static [Param],
    /// The common options that it takes too.
    pub options: &'static [Param],
    /// The members that tell its wire form from every other.
    pub wire: &'static [(&'static str, &'static str)],
    pub(crate) build: fn(&mut Compiler<'_>) -> Built,
}

/// What a rule reads. Its name is the `type` of the rule's assertion on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Trace,
    Effect,
    Schema,
    Constraint,
}

/// Whether a violation can be seen before the call that commits it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prevention {
    Prevents,
    /// It prevents too much of something, and reports too little.
    UpperBounds,
    Reports,
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: ParamKind,
    pub place: Place,
    /// As JSON. The wire form always spells a default out.
    pub default: Option<&'static str>,
    pub doc: &'static str,
    /// Its name in the wire form.
    pub wire: &'static str,
}

/// How an argument is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Required, and usually given by position.
    Positional,
    /// Required, and usually given by keyword.
    Labelled,
    /// Optional, and given by keyword alone.
    Keyword,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Tools,
    /// Like `Tools`, but always a list on the wire.
    ToolList,
    Sequence,
    Pairs,
    Name,
    Path,
    Paths,
    /// Like `Paths`, but always a list on the wire.
    Fields,
    Count,
    Number,
    Bound,
    Related,
    OneOf(&'static [&'static str]),
    Flag,
    Duration,
    Condition,
    Filters,
    Schema,
    Any,
}

pub(crate) const SOFT: Param = Param::keyword("soft", ParamKind::Flag, "Report a violation as `soft_fail`.");
pub(crate) const PER: Param =
    Param::keyword("per", ParamKind::Paths, "Judge each value of this argument apart. A list is a compound key.");
const OTHER_PER: Param = Param::keyword(
    "other_per",
    ParamKind::Paths,
    "The second tool's key, where it differs from `per`. It may start with `result.`.",
);
pub(crate) const WHEN: Param =
    Param::keyword("when", ParamKind::Condition, "Only calls of the first tool of which this is true.");
const OUTCOME: Param = Param::keyword(
    "outcome",
    ParamKind::OneOf(&["any", "not_refused", "succeeded", "failed"]),
    "Only calls of the first tool that ended this way. `failed` includes refused.",
);
const AGENT: Param = Param::keyword("agent", ParamKind::Name, "Only calls made by this agent.");
const WITHIN: Param = Param::keyword("within", ParamKind::Duration, "Only calls this close in time.");
const SCOPE: Param = Param::keyword(
    "scope",
    ParamKind::OneOf(&["run", "all"]),
    "`all` judges across every run that is checked together, in time order.",
);
const WHERE: Param = Param::keyword(
    "where",
    ParamKind::Filters,
    "Only records whose fields have these values. Any other keyword is such a filter too.",
);

/// For a rule that judges calls one by one, or as one sequence.
pub(crate) const CHOOSING: &[Param] = &[WHEN, OUTCOME, AGENT, SOFT];
/// For a rule that counts calls.
pub(crate) const COUNTING: &[Param] = &[PER, WHEN, OUTCOME, AGENT, WITHIN, SCOPE, SOFT];
/// For a rule that orders the calls of two tools.
pub(crate) const ORDERING: &[Param] = &[PER, OTHER_PER, WHEN, OUTCOME, AGENT, WITHIN, SCOPE, SOFT];
/// For a rule on records.
pub(crate) const FILTERING: &[Param] = &[WHERE, SOFT];

impl RuleKind {
    /// Finds a rule by its Python or TypeScript name.
    pub fn named(name: &str) -> Option<&'static Self> {
        RULES.iter().copied().find(|kind| is_spelling_of(name, kind.name))
    }

    pub fn all_params(&self) -> impl Iterator<Item = &'static Param> + use<> {
        self.params.iter().chain(self.options)
    }

    /// Such as `no_tool_cycles(period, min_repeats=2)`, without the common options.
    pub fn signature(&self) -> String {
        let params = self.params.iter().map(|param| match param.place {
            Place::Positional | Place::Labelled => param.name.to_owned(),
            Place::Keyword => format!("{}={}", param.name, param.default.unwrap_or_default()),
        });
        format!("{}({})", self.name, params.collect::<Vec<_>>().join(", "))
    }
}

/// `at_most` as TypeScript spells it: `atMost`.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut camel, word| {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|initial| initial.to_ascii_uppercase()));
        camel + letters.as_str()
    })
}

pub(crate) fn is_spelling_of(given: &str, name: &str) -> bool {
    given == name || (given.contains(char::is_uppercase) && given == camel_case(name))
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trace => "trace",
            Self::Effect => "effect",
            Self::Schema => "schema",
            Self::Constraint => "constraint",
        }
    }
}

impl Prevention {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Prevents => "A violation is known before the call runs.",
            Self::UpperBounds => "Too much is known before the call runs, and too little only at the end.",
            Self::Reports => "A violation is known only afterwards.",
        }
    }
}

impl Param {
    pub(crate) const fn positional(name: &'static str, kind: ParamKind, doc: &'static str) -> Self {
        Self { name, kind, place: Place::Positional, default: None, doc, wire: name }
    }

    pub(crate) const fn labelled(name: &'static str, kind: ParamKind, doc: &'static str) -> Self {
        Self { place: Place::Labelled, ..Self::positional(name, kind, doc) }
    }

    pub(crate) const fn keyword(name: &'static str, kind: ParamKind, doc: &'static str) -> Self {
        Self { place: Place::Keyword, ..Self::positional(name, kind, doc) }
    }

    pub(crate) const fn wired_as(self, wire: &'static str) -> Self {
        Self { wire, ..self }
    }

    pub(crate) const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub fn is_required(&self) -> bool {
        self.place != Place::Keyword
    }
}

impl ParamKind {
    /// What an argument of this kind must be, to follow "must be".
    pub fn describe(self) -> String {
        match self {
            Self::Tools | Self::ToolList => "a tool name, a pattern, a `@group`, or a list of those",
            Self::Sequence => "a list of names or patterns",
            Self::Pairs => "a list of `[before, after]` pairs",
            Self::Name => "a name",
            Self::Path => "a dot path",
            Self::Paths | Self::Fields => "a dot path or a list of them",
            Self::Count => "a whole number, 0 or more",
            Self::Number => "a number",
            Self::Bound => "a number or `related(...)`",
            Self::Related => "`related(resource, field, on=key)`",
            Self::OneOf(words) => return format!("one of `\"{}\"`", words.join("\"`, `\"")),
            Self::Flag => "true or false",
            Self::Duration => "a duration such as `\"15m\"`",
            Self::Condition => "a condition, as a string",
            Self::Filters => "a map of field to value",
            Self::Schema => "a JSON Schema",
            Self::Any => "a JSON value",
        }
        .to_owned()
    }

    pub(crate) fn accepts(self, value: &Value) -> bool {
        let is_word = |value: &Value| value.as_str().is_some_and(|text| !text.trim().is_empty());
        let are_words = |values: &[Value]| values.iter().all(is_word);
        let is_pair = |pair: &Value| matches!(pair.as_list(), Some(pair @ [_, _]) if are_words(pair));
        match self {
            Self::Tools | Self::ToolList | Self::Paths | Self::Fields => {
                !value.one_or_many().is_empty() && are_words(value.one_or_many())
            }
            Self::Sequence => value.as_list().is_some_and(are_words),
            Self::Pairs => value.as_list().is_some_and(|pairs| pairs.iter().all(is_pair)),
            Self::Name | Self::Path | Self::Duration | Self::Condition => is_word(value),
            Self::Count => value.as_u64().is_some(),
            Self::Number | Self::Bound => value.as_number().is_some(),
            Self::Related => false,
            Self::OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word)),
            Self::Flag => value.as_bool().is_some(),
            Self::Filters => value.as_map().is_some() && value.is_exact(),
            Self::Schema => matches!(value, Value::Map(_) | Value::Bool(_)),
            Self::Any => value.is_exact(),
        }
    }
}
