//! A valid contract's rules, as they were understood.

use std::io::{self, Write};

use serde::Serialize;
use upheld_model::Value;
use upheld_model::text::{counted, safe};

use crate::render::{json, rule_name, sentence};
use crate::{Contract, Palette};

#[derive(Serialize)]
struct Listing<'a> {
    name: Option<&'a str>,
    rules: Vec<ListedRule<'a>>,
    errors: [(); 0],
}

#[derive(Serialize)]
struct ListedRule<'a> {
    id: &'a str,
    why: Option<&'a str>,
    soft: bool,
    statement: String,
    wire: Value,
}

impl Contract {
    /// Each rule's id and statement, for people.
    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let Palette { good, quiet, strong, .. } = palette;
        for rule in self.rules() {
            let statement = rule.statement.to_string();
            let soft = if rule.soft { " (soft)" } else { "" };
            writeln!(out, "{strong}{}{strong:#}{soft}", rule_name(rule))?;
            if statement != rule.id {
                writeln!(out, "  {quiet}{}{quiet:#}", sentence(&statement))?;
            }
        }
        let predicates = self.plan().map_or(&[][..], |plan| &plan.predicates);
        for predicate in predicates {
            writeln!(out, "{strong}done: {}{strong:#}", safe(&predicate.id))?;
            writeln!(out, "  {quiet}{}{quiet:#}", sentence(&predicate.description))?;
        }
        let checks = self.plan().map(|_| format!(", and {} for `done`", counted(predicates.len(), "check")));
        let name = self.name().map(|name| format!("{}: ", safe(name))).unwrap_or_default();
        writeln!(
            out,
            "\n{good}VALID{good:#}  {name}{}{}",
            counted(self.rules().len(), "rule"),
            checks.unwrap_or_default()
        )
    }

    /// Each rule's id, statement and wire form.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let rules = self.rules().iter().map(|rule| ListedRule {
            id: &rule.id,
            why: rule.why.as_deref(),
            soft: rule.soft,
            statement: rule.statement.to_string(),
            wire: rule.statement.wire(),
        });
        json::write_line(&Listing { name: self.name(), rules: rules.collect(), errors: [] }, out)
    }
}
