//! Makes names that another format accepts.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::Text;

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
