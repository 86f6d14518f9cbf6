//! What the standard allows, but an author is unlikely to mean.

use std::collections::BTreeSet;

use upheld_model::text::safe;
use upheld_model::yaml::Node;

use crate::document::{cooldown, two_key};
use crate::read::{items_of, map, member, text_of};
use crate::{Entry, Gate, Report};

pub(crate) const DUPLICATE_ACTION: &str = "L_DUPLICATE_ACTION_ID";
pub(crate) const UNENFORCEABLE: &str = "L_UNENFORCEABLE_FIELD";

pub(crate) fn check(root: &Node, report: &mut Report) {
    let lints = &mut report.lints;
    lints.extend(duplicates(root, "actions", Some("id"), DUPLICATE_ACTION));
    lints.extend(duplicates(root, "contexts", Some("id"), "L_DUPLICATE_CONTEXT_ID"));
    lints.extend(duplicates(root, "receipts", None, "L_DUPLICATE_RECEIPT"));
    lints.extend(nobody_to_ask(root));
    for (index, action) in items_of(root, "actions").iter().enumerate() {
        let open = |key| member(action, key).filter(|entry| map(&entry.value).is_some());
        let unclear = [
            open("cooldown").and_then(|entry| Some((entry, cooldown(&entry.value.to_value()).err()?))),
            open("two_key").and_then(|entry| Some((entry, two_key(&entry.value.to_value()).err()?))),
        ];
        for (entry, help) in unclear.into_iter().flatten() {
            let (path, message) =
                (format!("/actions/{index}/{}", entry.key), format!("this `{}` cannot be enforced", entry.key));
            lints.push(Entry::new(UNENFORCEABLE, path, &entry.key_span, message).with_help(help));
        }
    }
}

/// The items of a list that repeat an earlier one, or its member `by`.
fn duplicates(root: &Node, key: &str, by: Option<&str>, code: &'static str) -> impl Iterator<Item = Entry> {
    let mut seen = BTreeSet::new();
    items_of(root, key).iter().enumerate().filter_map(move |(index, item)| {
        let node = by.map_or(Some(item), |by| item.get(by))?;
        let name = node.string().ok().filter(|name| !name.is_empty() && !seen.insert(*name))?;
        let path = format!("/{key}/{index}{}", by.map(|by| format!("/{by}")).unwrap_or_default());
        Some(Entry::new(code, path, &node.span, format!("`{}` is in `{key}` already", safe(name))))
    })
}

fn nobody_to_ask(root: &Node) -> Option<Entry> {
    let ask =
        member(root, "human_ask").filter(|ask| map(&ask.value).is_some() && ask.value.get("channel").is_none())?;
    let mut gates = items_of(root, "actions").iter().filter_map(|action| Gate::named(text_of(action, "gate")?));
    let gate = gates.find(|gate| gate.needs_decision())?;
    let message = format!("an action is `{}`, but `human_ask` has no `channel` to ask on", gate.name());
    Some(Entry::new("L_NO_CHANNEL", "/human_ask/channel", &ask.key_span, message))
}
