//! What a page tells of a call's arguments and result. Reports get passed around, so by default that is little.

use std::borrow::Cow;

use upheld_model::text::{bare, escaped, safe};
use upheld_model::{NameSet, Path, Payload, Value};
use upheld_rules::Rule;
use upheld_rules::catalogue::ParamKind;

use crate::Contract;
use crate::render::calls::payload;

const ARGUMENTS: usize = 100;
const FULL_CHARS: usize = 20_000;

pub(super) struct Values<'a> {
    is_full: bool,
    /// The tools whose arguments the rules read.
    tools: &'a NameSet,
    named: Vec<Path>,
}

impl<'a> Values<'a> {
    pub(super) fn new(contract: &'a Contract, is_full: bool) -> Self {
        let mut names: Vec<&str> = contract.rules().iter().flat_map(names_in).collect();
        names.sort_unstable();
        names.dedup();
        let named = names.into_iter().filter_map(|name| name.parse().ok()).collect();
        Self { is_full, tools: &contract.rule_set().needs().args, named }
    }

    /// Those of a call's arguments that the rules name, each with its path.
    pub(super) fn named(&self, tool: &str, args: &Payload) -> Vec<(String, String)> {
        let Some(args) = args.value().filter(|_| self.tools.contains(tool)) else { return Vec::new() };
        let pair = |path: &Path| {
            let text = if path.fans_out() {
                bare(&path.all(args).filter(|all| !all.is_empty())?.into_iter().cloned().collect())
            } else {
                bare(path.get(args)?)
            };
            Some((safe(path.as_str()).into_owned(), text))
        };
        self.named.iter().filter_map(pair).take(ARGUMENTS).collect()
    }

    /// A payload in full, if that was asked for.
    pub(super) fn whole(&self, whole: &Payload) -> Option<String> {
        if !self.is_full {
            return None;
        }
        let Some(value) = whole.value() else { return payload(whole) };
        let text = value.as_str().map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed);
        let end = text.char_indices().nth(FULL_CHARS).map_or(text.len(), |(end, _)| end);
        let (kept, rest) = text.split_at(end);
        let mut lines: Vec<_> = kept.lines().map(escaped).collect();
        lines.extend((!rest.is_empty()).then(|| format!("… and {} more bytes, left out", rest.len()).into()));
        Some(lines.join("\n"))
    }
}

/// The paths by which a rule tells one business key from another.
pub(super) fn keys_of(rule: &Rule) -> Vec<&str> {
    rule.statement.value("per").map(texts).unwrap_or_default()
}

fn names_in(rule: &Rule) -> Vec<&str> {
    let given = rule.statement.kind().all_params().filter_map(|param| Some((param, rule.statement.value(param.name)?)));
    given
        .flat_map(|(param, value)| match (&param.kind, value) {
            (ParamKind::Path | ParamKind::Paths | ParamKind::Fields, _) => texts(value),
            (ParamKind::Filters, Value::Map(filters)) => filters.iter().map(|(path, _)| path.as_str()).collect(),
            (ParamKind::Condition, Value::String(condition)) => selections(condition),
            _ => Vec::new(),
        })
        .collect()
}

fn texts(value: &Value) -> Vec<&str> {
    value.one_or_many().iter().filter_map(Value::as_str).collect()
}

/// The paths that a condition writes as `args.a.b`. One that reads `args` whole names none.
fn selections(condition: &str) -> Vec<&str> {
    let is_outside_name = |character: char| !(character.is_alphanumeric() || "_.".contains(character));
    let selection = |piece| {
        let chain = str::trim_end_matches(piece, is_outside_name).strip_prefix("args.")?;
        if str::ends_with(piece, '(') { chain.rsplit_once('.').map(|(path, _method)| path) } else { Some(chain) }
    };
    condition.split_inclusive(is_outside_name).filter_map(selection).collect()
}

#[test]
fn a_condition_names_what_it_selects_from_the_arguments() {
    let condition = r#"orders[args.id].ok && args.to.host.endsWith("x") && args.size() > my_args.secret + args.n"#;
    assert_eq!(selections(condition), ["id", "to.host", "n"]);
}
