//! Names for sets of tools: a contract's `groups`, and the words that stand wherever a rule takes a tool.

use foldhash::HashMap;
use upheld_model::text::{listed, safe};
use upheld_model::yaml::{Content, Entry, Node};
use upheld_model::{Diagnostic, NamePattern, Role, Span, Text, limits};

use super::Context;
use super::conditions::Written;
use crate::choose::{Selector, Target};

const MESSAGES: [(&str, Role); 2] = [("user", Role::User), ("assistant", Role::Assistant)];

/// The groups of one contract, and those of them that are half defined.
struct Defining<'a> {
    all: &'a HashMap<&'a str, &'a Entry>,
    source: &'a str,
    open: Vec<Text>,
}

impl Context {
    pub(super) fn define_groups(&mut self, groups: &Node, source: &str) -> Vec<Diagnostic> {
        match groups.entries() {
            Ok(groups) => {
                let all = &groups.iter().map(|group| (group.key.as_str(), group)).collect();
                let define = |group| self.define_group(group, &mut Defining { all, source, open: Vec::new() }).err();
                groups.iter().filter_map(define).collect()
            }
            Err(problem) => vec![problem],
        }
    }

    /// Defines the groups that `group` uses first, so they may be written in any order.
    fn define_group(&mut self, group: &Entry, defining: &mut Defining<'_>) -> Result<(), Diagnostic> {
        let invalid = |why: &str| {
            Diagnostic::new("invalid-group", group.key_span.clone(), format!("the group `{}` {why}", safe(&group.key)))
        };
        if defining.open.contains(&group.key) {
            return Err(invalid("contains itself"));
        }
        if defining.open.len() >= limits::NESTING {
            return Err(invalid(&format!("lies deeper in other groups than {} levels, the limit", limits::NESTING)));
        }
        if MESSAGES.iter().any(|(name, _)| *name == group.key) {
            return Err(invalid("is built in, and chooses messages"));
        }
        // Defined from here on, so that a fault in it is reported once and not at each use.
        if self.groups.contains_key(&group.key) {
            return Ok(());
        }
        self.groups.insert(group.key.clone(), Vec::new());
        defining.open.push(group.key.clone());
        let targets = self.members(&group.value, defining)?;
        defining.open.pop();
        if group.value.one_or_many().is_empty() {
            return Err(invalid("is empty"));
        }
        self.groups.insert(group.key.clone(), targets);
        Ok(())
    }

    /// A member is a word, or a map that narrows some words with a condition.
    fn members(&mut self, members: &Node, defining: &mut Defining<'_>) -> Result<Vec<Target>, Diagnostic> {
        let mut targets = Vec::new();
        for member in members.one_or_many() {
            let found = if let Content::Map(_) = member.content {
                member.only_keys(&["tool", "when"])?;
                let tools = member.require("tool")?;
                if tools.one_or_many().is_empty() {
                    return Err(tools.expected("at least one tool"));
                }
                let tools = self.members(tools, defining)?;
                self.tested(tools, &Written::at(member.require("when")?, defining.source)?)?
            } else {
                let word = member.string()?;
                if let Some(used) = word.strip_prefix('@').and_then(|name| defining.all.get(name).copied()) {
                    self.define_group(used, defining)?;
                }
                self.targets(word, &member.span)?
            };
            for target in found {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
            if targets.len() > limits::GROUP_MEMBERS {
                let message = format!("a group has more than {} members, the limit", limits::GROUP_MEMBERS);
                return Err(Diagnostic::new("limit", member.span.clone(), message));
            }
        }
        Ok(targets)
    }

    /// A tool's name or a pattern, which the contract's `tools` must know.
    pub(super) fn mention(&mut self, word: &str, span: &Span) -> Result<NamePattern, Diagnostic> {
        let pattern = NamePattern::new(word);
        self.toolbox.iter().try_for_each(|toolbox| toolbox.check_name(&pattern, span))?;
        self.mentioned.extend(pattern.is_literal().then(|| pattern.clone()));
        self.named_lately.push(pattern.clone());
        Ok(pattern)
    }

    /// A choice of whatever any of `words` stands for.
    pub(super) fn selector<'w>(
        &mut self,
        words: impl IntoIterator<Item = (&'w str, &'w Span)>,
    ) -> Result<Selector, Diagnostic> {
        let (mut names, mut targets) = (Vec::new(), Vec::new());
        for (word, span) in words {
            targets.extend(self.targets(word, span)?);
            names.push(safe(word));
        }
        Ok(Selector { label: listed(names, " or "), targets, ..Selector::default() })
    }

    fn targets(&mut self, word: &str, span: &Span) -> Result<Vec<Target>, Diagnostic> {
        let Some(name) = word.strip_prefix('@') else { return Ok(vec![Target::Tool(self.mention(word, span)?)]) };
        let messages = MESSAGES.iter().find(|(known, _)| *known == name).map(|(_, role)| vec![Target::Message(*role)]);
        messages.or_else(|| self.groups.get(name).cloned()).ok_or_else(|| {
            let known = self.groups.keys().map(Text::as_str).chain(MESSAGES.map(|(name, _)| name));
            Diagnostic::new("unknown-group", span.clone(), format!("unknown group `{}`", safe(word)))
                .suggesting(name, known)
        })
    }
}
