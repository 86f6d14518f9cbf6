//! Which tool is which action, and names that another format accepts.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::Text;

use crate::{Action, Gate};

/// The id, and its last dotted part with `-` as `_`. Model providers refuse dots, so a dotted id comes second.
pub(crate) fn claims(action: &Action) -> Vec<Text> {
    let (id, short) = (action.id.clone(), action.id.rsplit('.').next().unwrap_or_default().replace('-', "_").into());
    let mut names: Vec<Text> = if id.contains('.') { vec![short, id] } else { vec![id, short] };
    names.dedup();
    names.retain(|name| !name.is_empty());
    names
}

/// A name that several actions claim goes to those that are forbidden, or else to the one whose id it is.
pub(crate) fn name_tools(actions: &mut [Action]) {
    let (mut counts, mut forbidden) = (BTreeMap::<Text, usize>::new(), BTreeSet::new());
    for action in actions.iter() {
        claims(action).into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
        if action.gate == Gate::Forbidden {
            forbidden.extend(claims(action));
        }
    }
    for action in actions {
        let is_own = |name: &Text| !forbidden.contains(name) && (*name == action.id || counts.get(name) == Some(&1));
        action.tool_names =
            claims(action).into_iter().filter(|name| action.gate == Gate::Forbidden || is_own(name)).collect();
    }
}

/// The ASCII words of `text`, joined by `separator`, in at most `width` characters.
pub(crate) fn slug(text: &str, separator: &str, width: usize) -> Option<String> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let joined: String = words.collect::<Vec<_>>().join(separator).chars().take(width).collect();
    (!joined.is_empty()).then(|| joined.trim_end_matches(separator).to_owned())
}

/// Gives out names that differ from one another, and from those that it starts with.
#[derive(Default)]
pub(crate) struct Namer {
    taken: BTreeSet<Text>,
    /// The last number tried after each stem, so that many equal stems take linear time.
    numbers: BTreeMap<Text, usize>,
}

impl Namer {
    pub(crate) fn avoiding(names: impl IntoIterator<Item = Text>) -> Self {
        Self { taken: names.into_iter().collect(), numbers: BTreeMap::new() }
    }

    /// A name made of the words of `text`, or else of `fallback`.
    pub(crate) fn name(&mut self, text: &str, fallback: &str) -> Text {
        // Model providers stop at 64 characters, and a number may follow.
        const STEM_CHARS: usize = 56;
        let stem = slug(text, "_", STEM_CHARS).map_or_else(|| fallback.into(), Text::from);
        let number = self.numbers.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}").into();
        }
        name
    }
}
