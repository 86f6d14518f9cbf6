//! The pages of `tools/list`.

use std::collections::BTreeSet;

use upheld::aoc::Gate;
use upheld::model::text::nearest;
use upheld::model::{NamePattern, NameSet, Text};
use upheld::{BoundAction, Contract};

use super::wire::{self, Object};

pub(super) struct Listing {
    actions: Vec<BoundAction>,
    hides: bool,
    /// The server's tools, from a first page on.
    seen: Option<BTreeSet<Text>>,
    has_compared: bool,
}

impl Listing {
    pub(super) fn new(contract: &Contract, is_enforced: bool) -> Self {
        let hides = is_enforced && contract.rules().iter().any(|rule| rule.id == "aoc:declared");
        Self { actions: contract.actions().to_vec(), hides, seen: None, has_compared: false }
    }

    /// The page without the tools that can never be called, if it has any.
    pub(super) fn page(
        &mut self,
        result: &Object<'_>,
        is_first: bool,
        named: &NameSet,
        warn: &dyn Fn(&str),
    ) -> Option<String> {
        let tools = wire::items(result.get("tools")?.text())?;
        let name_of = |tool: &str| Object::parse(tool).and_then(|tool| tool.string("name")).map(Text::from);
        if is_first && !self.has_compared {
            self.seen = Some(BTreeSet::new());
        }
        self.seen.iter_mut().for_each(|seen| seen.extend(tools.iter().copied().filter_map(name_of)));
        if let Some(seen) = self.seen.take_if(|_| result.get("nextCursor").is_none()) {
            self.has_compared = true;
            self.compare(&seen, named, warn);
        }
        let is_shown = |tool: &&str| !self.hides || name_of(tool).is_some_and(|name| self.is_callable(&name));
        let shown: Vec<&str> = tools.iter().copied().filter(is_shown).collect();
        (shown.len() < tools.len()).then(|| result.with(&[("tools", Some(&wire::array(&shown)))]))
    }

    fn performed_by(&self, tool: &str) -> impl Iterator<Item = &BoundAction> {
        self.actions.iter().filter(move |bound| bound.tools.contains(tool))
    }

    fn is_callable(&self, tool: &str) -> bool {
        self.performed_by(tool).next().is_some()
            && self.performed_by(tool).all(|bound| bound.action.gate != Gate::Forbidden)
    }

    /// A rule on a misspelt tool guards nothing.
    fn compare(&self, listed: &BTreeSet<Text>, named: &NameSet, warn: &dyn Fn(&str)) {
        let is_listed = |name: &NamePattern| listed.iter().any(|tool| name.matches(tool));
        for name in named.patterns().iter().filter(|name| !is_listed(name)) {
            // An action has several names, of which one is enough.
            let names: Vec<_> = self.performed_by(name.as_str()).flat_map(|bound| bound.tools.patterns()).collect();
            let is_last = names.last().is_none_or(|last| last.as_str() == name.as_str());
            if is_last && !names.into_iter().any(is_listed) {
                let near = nearest(name.as_str(), listed.iter().map(Text::as_str));
                let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                warn(&format!("the contract names the tool `{name}`, which the server does not list{hint}"));
            }
        }
    }
}
