//! Gives each argument of a call to its parameter, and checks its type.

use upheld_model::text::{safe, shown};
use upheld_model::{Diagnostic, Map, Span, Text, Value, json};

use super::syntax::{self, Call, Form, Term};
use super::{Argument, Given, Related, Statement};
use crate::catalogue::{Family, Param, ParamKind, RULES, RuleKind, is_spelling_of};

pub(super) fn bind(call: Call) -> Result<Statement, Diagnostic> {
    let kind = RuleKind::named(&call.name).ok_or_else(|| {
        Diagnostic::new("unknown-rule", call.name_span, format!("unknown rule `{}`", safe(&call.name)))
            .suggesting(&call.name, RULES.iter().map(|kind| kind.name))
    })?;
    let mut statement = Statement { kind, arguments: Vec::new(), span: call.span };
    let mut positions = kind.params.iter().filter(|param| param.is_required());
    let takes_a_map = |position: usize| {
        kind.params.get(position).is_some_and(|param| matches!(param.kind, ParamKind::Any | ParamKind::Schema))
    };
    let mut filters = Vec::new();
    for syntax::Argument { keyword, term } in with_options_spread(call.arguments, takes_a_map)? {
        let Some((name, name_span)) = keyword else {
            let param = positions.next().ok_or_else(|| {
                invalid(term.span.clone(), format!("too many positional arguments for `{}`", kind.name))
                    .with_help(format!("it is `{}`", kind.signature()))
            })?;
            statement.take(param, term)?;
            continue;
        };
        match kind.all_params().find(|param| is_spelling_of(&name, param.name)) {
            Some(param) => statement.take(param, term)?,
            None if kind.family == Family::Effect => filters.push(filter(name, name_span, term)?),
            None => {
                let message = format!("`{}` has no argument `{}`", kind.name, safe(&name));
                let known = kind.all_params().map(|param| param.name);
                return Err(Diagnostic::new("unknown-argument", name_span, message).suggesting(&name, known));
            }
        }
    }
    statement.add_filters(filters)?;
    statement.complete()
}

/// Turns TypeScript's closing object of options into keywords.
fn with_options_spread(
    mut arguments: Vec<syntax::Argument>,
    takes_a_map: impl Fn(usize) -> bool,
) -> Result<Vec<syntax::Argument>, Diagnostic> {
    if let Some(late) =
        arguments.iter().skip_while(|given| given.keyword.is_none()).find(|given| given.keyword.is_none())
    {
        return Err(invalid(late.term.span.clone(), "a positional argument cannot follow a keyword"));
    }
    match arguments.pop() {
        Some(syntax::Argument { keyword: None, term: Term { form: Form::Map(options), .. } })
            if !takes_a_map(arguments.len()) =>
        {
            arguments.extend(options);
        }
        last => arguments.extend(last),
    }
    Ok(arguments)
}

fn filter(field: Text, span: Span, term: Term) -> Result<(Text, Value), Diagnostic> {
    let value = term.into_value()?;
    if matches!(field.as_str(), "per" | "when" | "within" | "scope") {
        return Err(Diagnostic::new("unknown-argument", span, format!("a rule on records takes no `{field}`"))
            .with_help(format!(
                "choose calls under `records`; to filter on a field, write `where={{\"{field}\": ...}}`"
            )));
    }
    Ok((field, value))
}

fn related(call: Call) -> Result<Related, Diagnostic> {
    let misuse =
        |span: Span| invalid(span, "`related` takes two names and a keyword: `related(resource, field, on=key)`");
    let mut names: [Option<Text>; 3] = Default::default();
    for (position, argument) in with_options_spread(call.arguments, |_| false)?.into_iter().enumerate() {
        let span = argument.term.span.clone();
        let [resource, field, on] = &mut names;
        let name = match (argument.keyword.as_ref().map(|(keyword, _)| keyword.as_str()), position) {
            (None, 0) | (Some("resource"), _) => resource,
            (None, 1) | (Some("field"), _) => field,
            (Some("on"), _) => on,
            _ => return Err(misuse(span)),
        };
        match argument.term.into_value()? {
            Value::String(text) if name.is_none() && !text.is_empty() => *name = Some(text),
            _ => return Err(misuse(span)),
        }
    }
    match names {
        [Some(resource), Some(field), Some(on)] => Ok(Related { resource, field, on }),
        _ => Err(misuse(call.span)),
    }
}

pub(super) fn invalid(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("invalid-argument", span, message)
}

impl Statement {
    fn take(&mut self, param: &'static Param, term: Term) -> Result<(), Diagnostic> {
        let span = term.span.clone();
        let given = match term.form {
            Form::Related(call) if matches!(param.kind, ParamKind::Bound | ParamKind::Related) => {
                Given::Related(related(call)?)
            }
            _ => Given::Value(term.into_value()?),
        };
        self.set(param, given, span)
    }

    pub(crate) fn replace(&mut self, param: &'static Param, given: Given) {
        self.arguments.retain(|argument| argument.param.name != param.name);
        self.arguments.push(Argument { param, given, span: self.span.clone() });
    }

    pub(super) fn set(&mut self, param: &'static Param, given: Given, span: Span) -> Result<(), Diagnostic> {
        if self.argument(param.name).is_some() {
            return Err(invalid(span, format!("`{}` is given twice", param.name)));
        }
        let given = match given {
            Given::Value(Value::Null) if !param.is_required() => return Ok(()),
            Given::Value(value) if !param.kind.accepts(&value) => return Err(mistyped(param, &value, span)),
            Given::Value(Value::Map(filters)) if param.kind == ParamKind::Filters && filters.is_empty() => {
                return Ok(());
            }
            Given::Value(value) if matches!(param.kind, ParamKind::ToolList | ParamKind::Fields) => {
                Given::Value(value.one_or_many().to_vec().into())
            }
            given => given,
        };
        self.arguments.push(Argument { param, given, span });
        Ok(())
    }

    /// Joins filters that were written as keywords to those under `where`.
    fn add_filters(&mut self, mut filters: Vec<(Text, Value)>) -> Result<(), Diagnostic> {
        let Some(param) = self.kind.all_params().find(|param| param.kind == ParamKind::Filters) else { return Ok(()) };
        let span = self.span_of(param.name);
        filters.extend(self.value(param.name).and_then(Value::as_map).into_iter().flat_map(Map::iter).cloned());
        self.arguments.retain(|argument| argument.param.name != param.name);
        let filters = Map::new(filters)
            .map_err(|(_, field)| invalid(span.clone(), format!("the filter `{}` is given twice", safe(&field))))?;
        self.set(param, Given::Value(filters.into()), span)
    }

    /// Fills in defaults, and fails if a required argument is absent.
    pub(super) fn complete(mut self) -> Result<Self, Diagnostic> {
        for param in self.kind.params {
            if self.argument(param.name).is_some() {
                continue;
            }
            if param.is_required() {
                let message = format!("`{}` needs `{}`", self.kind.name, param.name);
                let missing = Diagnostic::new("missing-argument", self.span, message);
                return Err(missing.with_help(format!("for example `{}`", self.kind.example)));
            }
            if let Some(default) = param.default.and_then(|default| json::parse(default).ok()) {
                self.set(param, Given::Value(default), self.span.clone())?;
            }
        }
        Ok(self)
    }
}

fn mistyped(param: &Param, value: &Value, span: Span) -> Diagnostic {
    let error = invalid(span, format!("`{}` must be {}, not `{}`", param.name, param.kind.describe(), shown(value)));
    match (param.kind, value.as_str()) {
        (ParamKind::OneOf(words), Some(word)) if upheld_model::text::nearest(word, words.iter().copied()).is_some() => {
            error.suggesting(word, words.iter().copied())
        }
        _ => error,
    }
}
