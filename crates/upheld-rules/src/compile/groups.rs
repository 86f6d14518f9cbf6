//! Names for sets of tools: a contract's `groups`, and the words that stand wherever a rule takes a tool.

use upheld_model::text::{listed, safe};
use upheld_model::yaml::{Entry, Node};
use upheld_model::{Diagnostic, NamePattern, Role, Span, Text, limits};

use super::Context;
use crate::choose::{Selector, Target};

const MESSAGES: [(&str, Role); 2] = [("user", Role::User), ("assistant", Role::Assistant)];

impl Context {
    pub(super) fn define_groups(&mut self, groups: &Node) -> Vec<Diagnostic> {
        match groups.entries() {
            Ok(all) => all.iter().filter_map(|group| self.define_group(group, all, &mut Vec::new()).err()).collect(),
            Err(problem) => vec![problem],
        }
    }

    /// Defines the groups that `group` uses first, so they may be written in any order.
    fn define_group(&mut self, group: &Entry, all: &[Entry], open: &mut Vec<Text>) -> Result<(), Diagnostic> {
        let invalid = |why: &str| {
            Diagnostic::new("invalid-group", group.key_span.clone(), format!("the group `{}` {why}", safe(&group.key)))
        };
        if open.contains(&group.key) || open.len() >= limits::NESTING {
            return Err(invalid("contains itself"));
        }
        if MESSAGES.iter().any(|(name, _)| *name == group.key) {
            return Err(invalid("is built in, and chooses messages"));
        }
        // Defined from here on, so that a fault in it is reported once and not at each use.
        if self.groups.contains_key(&group.key) {
            return Ok(());
        }
        self.groups.insert(group.key.clone(), Vec::new());
        open.push(group.key.clone());
        let mut targets = Vec::new();
        for member in group.value.one_or_many() {
            let word = member.string()?;
            if let Some(used) = all.iter().find(|other| word.strip_prefix('@') == Some(&other.key)) {
                self.define_group(used, all, open)?;
            }
            for target in self.targets(word, &member.span)? {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
        open.pop();
        if group.value.one_or_many().is_empty() {
            return Err(invalid("is empty"));
        }
        self.groups.insert(group.key.clone(), targets);
        Ok(())
    }

    /// A choice of whatever any of `words` stands for.
    pub(super) fn selector<'w>(
        &self,
        words: impl IntoIterator<Item = (&'w str, &'w Span)>,
    ) -> Result<Selector, Diagnostic> {
        let (mut names, mut targets) = (Vec::new(), Vec::new());
        for (word, span) in words {
            targets.extend(self.targets(word, span)?);
            names.push(safe(word));
        }
        Ok(Selector { label: listed(names, " or "), targets, ..Selector::default() })
    }

    fn targets(&self, word: &str, span: &Span) -> Result<Vec<Target>, Diagnostic> {
        let Some(name) = word.strip_prefix('@') else { return Ok(vec![Target::Tool(NamePattern::new(word))]) };
        let messages = MESSAGES.iter().find(|(known, _)| *known == name).map(|(_, role)| vec![Target::Message(*role)]);
        messages.or_else(|| self.groups.get(name).cloned()).ok_or_else(|| {
            let known = self.groups.keys().map(Text::as_str).chain(MESSAGES.map(|(name, _)| name));
            Diagnostic::new("unknown-group", span.clone(), format!("unknown group `{}`", safe(word)))
                .suggesting(name, known)
        })
    }
}
