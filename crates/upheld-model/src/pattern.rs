//! Tool names, and patterns for them.

use std::fmt;

use foldhash::HashSet;

use crate::Text;
use crate::text::safe;

const HOST_PREFIX: &str = "mcp__";

/// A name in which `*` stands for any text. It also matches that name behind a host's `mcp__<server>__` prefix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamePattern {
    text: Text,
    /// That of the text, which rules out most names without a comparison.
    length: usize,
    /// Where the first and the last `*` are.
    stars: Option<(usize, usize)>,
}

/// The names that any of several patterns match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameSet {
    patterns: Vec<NamePattern>,
    texts: HashSet<Text>,
    starred: Vec<NamePattern>,
    /// The [`length_bit`] of every name that a pattern could match whole.
    lengths: u64,
}

fn length_bit(name: &str) -> u64 {
    1 << (name.len() % 64)
}

impl NamePattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), length: text.len(), stars: text.find('*').zip(text.rfind('*')) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_literal(&self) -> bool {
        self.stars.is_none()
    }

    #[inline(always)]
    pub fn matches(&self, name: &str) -> bool {
        self.matches_whole(name) || (name.starts_with(HOST_PREFIX) && self.matches_behind_prefix(name))
    }

    /// Like [`NamePattern::matches`]. Two short texts compare with no call.
    #[inline(always)]
    pub fn matches_text(&self, name: &Text) -> bool {
        self.text == *name || self.matches(name)
    }

    fn matches_behind_prefix(&self, name: &str) -> bool {
        Self::without_host_prefix(name).any(|bare| self.matches_whole(bare))
    }

    /// Each literal pattern that matches `name`.
    pub fn spellings(name: &str) -> impl Iterator<Item = &str> {
        std::iter::once(name).chain(Self::without_host_prefix(name))
    }

    /// The name without a host's prefix, taking as much for the prefix as can be.
    pub fn own_name(name: &str) -> &str {
        Self::without_host_prefix(name).last().unwrap_or(name)
    }

    /// What may be the tool's own name in `mcp__<server>__<tool>`. There can be several, as a server's name may
    /// hold `__` too.
    #[inline]
    pub fn without_host_prefix(name: &str) -> impl Iterator<Item = &str> {
        const MOST_SEPARATORS: usize = 4;
        let after_separator = |rest: &'_ str| rest.find("__").map(|at| at + 2);
        let rests =
            std::iter::successors(name.strip_prefix(HOST_PREFIX), move |rest| rest.get(after_separator(rest)?..));
        rests.skip(1).take(MOST_SEPARATORS)
    }

    #[inline(always)]
    fn matches_whole(&self, name: &str) -> bool {
        match self.stars {
            None => self.length == name.len() && self.text == name,
            Some((first, last)) => self.length == "*".len() || self.matches_with_stars(name, first, last).is_some(),
        }
    }

    fn matches_with_stars(&self, name: &str, first: usize, last: usize) -> Option<&Self> {
        let text = self.as_str();
        let middle = name.strip_prefix(text.get(..first)?)?.strip_suffix(text.get(last + 1..)?)?;
        let Some(between) = text.get(first + 1..last) else { return Some(self) };
        between.split('*').try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)).map(|_| self)
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe(&self.text))
    }
}

impl NameSet {
    pub fn everything() -> Self {
        let mut all = Self::default();
        all.extend([NamePattern::new("*")]);
        all
    }

    #[inline]
    pub fn contains(&self, name: &str) -> bool {
        (self.lengths & length_bit(name) != 0 || name.starts_with(HOST_PREFIX)) && self.any_matches(name)
    }

    fn any_matches(&self, name: &str) -> bool {
        /// Up to this many, comparing is faster than hashing.
        const FEW: usize = 8;
        let is_many = self.patterns.len() > FEW;
        let scanned = if is_many { &self.starred } else { &self.patterns };
        scanned.iter().any(|pattern| pattern.matches(name))
            || is_many && NamePattern::spellings(name).any(|spelling| self.texts.contains(spelling))
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn patterns(&self) -> &[NamePattern] {
        &self.patterns
    }
}

impl Extend<NamePattern> for NameSet {
    fn extend<I: IntoIterator<Item = NamePattern>>(&mut self, patterns: I) {
        for pattern in patterns {
            if self.texts.insert(pattern.text.clone()) {
                self.lengths |= if pattern.is_literal() { length_bit(&pattern.text) } else { u64::MAX };
                self.starred.extend((!pattern.is_literal()).then(|| pattern.clone()));
                self.patterns.push(pattern);
            }
        }
    }
}
