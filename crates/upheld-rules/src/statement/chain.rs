//! A statement as a link of a Python or TypeScript chain, to paste into a test.

use upheld_model::{Map, Number, Text, Value};

use super::{Argument, Given, Related, Statement, literal};
use crate::catalogue::{PER, ParamKind, Place, camel_case, is_spelling_of};

/// Names that Python refuses as a keyword argument, or that a rule on records refuses as a filter.
const RESERVED: &str = "and as assert async await break class continue def del elif else except finally for from \
    global if import in is lambda nonlocal not or pass raise return try while with yield per when within scope";

/// Keys that JavaScript or a binding gives a meaning of its own.
const SPECIAL_KEYS: [&str; 3] = ["__proto__", "$related", "_bsontype"];

/// A language that has a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    TypeScript,
}

impl Statement {
    /// Such as `.no_tool_loops("search", 3)`. It needs no import but `related`.
    ///
    /// If the language has no literal for one of the values, the line is `.rule("…")`, which loses nothing.
    pub fn chain_line(&self, language: Language) -> String {
        let is_plain = |argument: &Argument| match &argument.given {
            Given::Value(value) => has_literal(value),
            Given::Related(_) => true,
        };
        if !self.arguments.iter().all(is_plain) {
            return format!(".rule({})", language.literal(&self.to_string().into()));
        }
        let (mut arguments, mut keywords) = (Vec::new(), Vec::new());
        let mut written: Vec<&Argument> = self.written().collect();
        // A key reads best before the bounds on it.
        written.sort_by_key(|argument| (!argument.param.is_required(), argument.param.name != PER.name));
        for Argument { param, given, .. } in written {
            match given {
                _ if param.place == Place::Positional => arguments.push(language.given(given)),
                Given::Value(Value::Map(filters))
                    if language == Language::Python
                        && param.kind == ParamKind::Filters
                        && self.are_keywords(filters) =>
                {
                    keywords.extend(filters.iter().map(|(field, value)| (field.as_str(), language.literal(value))));
                }
                _ => keywords.push((param.name, language.given(given))),
            }
        }
        arguments.extend((!keywords.is_empty()).then(|| language.keywords(keywords)));
        format!(".{}({})", language.name(self.kind.name), arguments.join(", "))
    }

    fn are_keywords(&self, filters: &Map) -> bool {
        filters.iter().all(|(field, value)| {
            field.starts_with(|first: char| first.is_ascii_lowercase())
                && literal::is_identifier(field)
                && RESERVED.split(' ').all(|word| word != field)
                && !self.kind.all_params().any(|param| is_spelling_of(field, param.name))
                // As a keyword, `None` means that it was not given.
                && !value.is_null()
        })
    }
}

impl Language {
    /// The sections of a contract, as what follows the run in `expect(run, …)` or `upheldExpect(run, …)`.
    pub fn options(self, sections: &Map) -> String {
        self.keywords(sections.iter().map(|(name, value)| (name.as_str(), self.literal(value))))
    }

    fn keywords<'a>(self, keywords: impl IntoIterator<Item = (&'a str, String)>) -> String {
        let keywords = keywords.into_iter();
        match self {
            Self::Python => keywords.map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(", "),
            Self::TypeScript => literal::object(keywords.map(|(name, text)| (camel_case(name), text))),
        }
    }

    fn name(self, name: &str) -> String {
        match self {
            Self::Python => name.to_owned(),
            Self::TypeScript => camel_case(name),
        }
    }

    pub(super) fn given(self, given: &Given) -> String {
        match given {
            Given::Value(value) => self.literal(value),
            Given::Related(Related { resource, field, on }) => {
                let [resource, field, on] = [resource, field, on].map(|name| self.literal(&Text::clone(name).into()));
                format!("related({resource}, {field}, {})", self.keywords([("on", on)]))
            }
        }
    }

    fn literal(self, value: &Value) -> String {
        match self {
            Self::Python => literal::python(value),
            Self::TypeScript => literal::typescript(value),
        }
    }
}

fn has_literal(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            let text = number.to_string();
            literal::is_integer(&text) || text.parse().ok().and_then(Number::from_f64).as_ref() == Some(number)
        }
        Value::List(items) => items.iter().all(has_literal),
        Value::Map(map) => map.iter().all(|(key, value)| !SPECIAL_KEYS.contains(&key.as_str()) && has_literal(value)),
        _ => true,
    }
}
