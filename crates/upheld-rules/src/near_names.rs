//! Finds the call that a misspelt rule would let pass in silence.

use foldhash::HashMap;
use upheld_model::text::safe;
use upheld_model::{Gap, NamePattern, NameSet, Text};

use crate::compile::Rule;

#[derive(Debug, Default)]
pub(crate) struct NearNames {
    /// The names that the contract spells out, in rules or in its `tools`.
    mentioned: NameSet,
    watched: Vec<Watched>,
    names_servers: bool,
    /// For a name that the contract spells out, the places in `watched` of those that may be slips for it.
    rivals: HashMap<Text, Vec<usize>>,
}

/// What shows that two names which look alike are two tools.
#[derive(Debug, Default)]
pub(crate) struct Vouchers {
    /// The tools that a catalogue lists.
    pub(crate) listed: NameSet,
    /// The names of each rule and each group. Nobody spells one tool in two ways there.
    pub(crate) together: Vec<Vec<NamePattern>>,
}

#[derive(Debug)]
struct Watched {
    written: NamePattern,
    /// A name's letters and digits, or a pattern's words in snake case.
    plain: NamePattern,
    rules: Vec<usize>,
}

impl NearNames {
    pub(crate) fn new(mut mentioned: NameSet, vouchers: &Vouchers, rules: &[Rule]) -> Self {
        let mut watched: Vec<Watched> = Vec::new();
        let mut places = HashMap::default();
        for (index, rule) in rules.iter().enumerate() {
            for written in rule.watched.patterns().iter().filter(|name| !matches!(name.as_str(), "*" | Gap::USER)) {
                let place = *places.entry(written).or_insert(watched.len());
                match watched.get_mut(place) {
                    Some(known) => known.rules.push(index),
                    None => {
                        let own = NamePattern::own_name(written.as_str());
                        let plain =
                            NamePattern::new(&if written.is_literal() { letters(own) } else { snake_case(own) });
                        watched.push(Watched { written: written.clone(), plain, rules: vec![index] });
                    }
                }
            }
        }
        let names_servers = watched.iter().any(|known| !server(known.written.as_str()).is_empty());
        let rivals = rivals(&mentioned, &watched, vouchers);
        mentioned.extend(vouchers.listed.patterns().iter().cloned());
        Self { mentioned, watched, names_servers, rivals }
    }

    /// Tells of each rule that names something very like `tool`, and what it names.
    pub(crate) fn find(&self, tool: &str, mut tell: impl FnMut(usize, String)) {
        let is_known = self.watched.is_empty() || self.mentioned.contains(tool);
        let rivals = if self.rivals.is_empty() { None } else { self.rivals.get(NamePattern::own_name(tool)) };
        if is_known && !self.names_servers && rivals.is_none() {
            return;
        }
        let own = NamePattern::own_name(tool);
        let (plain, mut snake) = (letters(own), None);
        for (place, Watched { written, plain: known, rules }) in self.watched.iter().enumerate() {
            let is_near = match written.is_literal() {
                _ if is_known && rivals.is_none_or(|rivals| !rivals.contains(&place)) => {
                    self.misses_by_server(written, tool)
                }
                // The same tool of another server is another tool.
                true => {
                    is_slip(plain.as_bytes(), known.as_str().as_bytes()) && !differ_in_server(written.as_str(), tool)
                }
                false => {
                    known.matches(snake.get_or_insert_with(|| snake_case(own)))
                        && !written.matches(tool)
                        && !differ_in_server(written.as_str(), tool)
                }
            };
            for rule in rules.iter().filter(|_| is_near) {
                let cure = "correct the name, or list the agent's tools under `tools`";
                tell(*rule, format!("the run calls {}, but the rule names {written}: {cure}", safe(tool)));
            }
        }
    }

    /// To know a tool by its own name is not to know how its server is spelt.
    fn misses_by_server(&self, written: &NamePattern, tool: &str) -> bool {
        let name = written.as_str();
        [name, tool].iter().all(|name| !server(name).is_empty())
            && !written.matches(tool)
            && NamePattern::new(NamePattern::own_name(name)).matches(tool)
            && !differ_in_server(name, tool)
            && self.mentioned.patterns().iter().all(|known| known.as_str() != tool)
    }
}

/// One rule may spell a tool rightly and another wrongly. Both may also be right, so the likeness must be closer than
/// for a tool that the contract does not know: `lock` and `block` are words of their own.
fn rivals(mentioned: &NameSet, watched: &[Watched], vouchers: &Vouchers) -> HashMap<Text, Vec<usize>> {
    const LETTERS: std::ops::RangeInclusive<usize> = 6..=128;
    let suspects = watched.iter().enumerate().filter(|(_, known)| !vouchers.listed.contains(known.written.as_str()));
    let (literals, patterns): (Vec<_>, Vec<_>) = suspects.partition(|(_, known)| known.written.is_literal());
    // Names that are one slip apart are the same once each has lost at most one letter.
    let shortened = |plain: &str| -> Vec<Vec<u8>> {
        let without =
            |dropped| plain.bytes().enumerate().filter(|(at, _)| *at != dropped).map(|(_, own)| own).collect();
        if LETTERS.contains(&plain.len()) { (0..=plain.len()).map(without).collect() } else { Vec::new() }
    };
    let mut index: HashMap<Vec<u8>, Vec<(usize, &Watched)>> = HashMap::default();
    for suspect in literals {
        shortened(suspect.1.plain.as_str()).into_iter().for_each(|key| index.entry(key).or_default().push(suspect));
    }
    let mut lists: HashMap<&str, Vec<usize>> = HashMap::default();
    for (number, list) in vouchers.together.iter().enumerate() {
        list.iter().for_each(|name| lists.entry(NamePattern::own_name(name.as_str())).or_default().push(number));
    }
    let are_together = |one: &str, other: &str| {
        let both = lists.get(one).zip(lists.get(other));
        both.is_some_and(|(one, other)| one.iter().any(|list| other.binary_search(list).is_ok()))
    };
    let mut rivals: HashMap<Text, Vec<usize>> = HashMap::default();
    for name in mentioned.patterns().iter().map(|name| NamePattern::own_name(name.as_str())) {
        let (plain, snake) = (letters(name), snake_case(name));
        let alike = shortened(&plain).into_iter().filter_map(|key| index.get(&key)).flatten().filter(|(_, known)| {
            let (own, own_plain) = (NamePattern::own_name(known.written.as_str()), known.plain.as_str());
            let is_slipped = || is_slip(own_plain.as_bytes(), plain.as_bytes()) && initials(own) == initials(name);
            own != name && (own_plain == plain || is_slipped())
        });
        let missed = patterns.iter().filter(|(_, known)| {
            known.plain.matches(&snake)
                && !NamePattern::new(NamePattern::own_name(known.written.as_str())).matches(name)
        });
        let found =
            alike.chain(missed).filter(|(_, known)| !are_together(name, NamePattern::own_name(known.written.as_str())));
        found.for_each(|(place, _)| rivals.entry(name.into()).or_default().push(*place));
    }
    rivals
}

fn initials(name: &str) -> Text {
    snake_case(name).split('_').filter_map(|word| word.chars().next()).collect()
}

/// The host's prefix, if there is one.
fn server(name: &str) -> &str {
    name.strip_suffix(NamePattern::own_name(name)).unwrap_or_default()
}

fn differ_in_server(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| letters(server(name)));
    !one.is_empty() && !other.is_empty() && !is_slip(one.as_bytes(), other.as_bytes())
}

fn letters(name: &str) -> Text {
    name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Whether `found` is the field `wanted` in another case, with other separators, or with one letter amiss.
pub(crate) fn is_respelt(wanted: &str, found: &str) -> bool {
    const SHORTEST: usize = 5;
    // This runs on each field of each result that is no record, and one slip cannot change both ends.
    let (own, other) = (wanted.as_bytes(), found.as_bytes());
    let agree = |ends: Option<(&u8, &u8)>| ends.is_some_and(|(one, other)| one.eq_ignore_ascii_case(other));
    if own.len().abs_diff(other.len()) > 3
        || !(agree(own.first().zip(other.first())) || agree(own.last().zip(other.last())))
    {
        return false;
    }
    let [wanted, found] = [wanted, found].map(letters);
    let mut changed = wanted.bytes().zip(found.bytes()).filter(|(one, other)| one != other);
    let is_mistyped = wanted.len() == found.len()
        && changed.next().is_some_and(|(one, other)| one.is_ascii_alphabetic() && other.is_ascii_alphabetic())
        && changed.next().is_none();
    wanted == found || wanted.len() >= SHORTEST && (is_mistyped || is_slip(wanted.as_bytes(), found.as_bytes()))
}

fn snake_case(name: &str) -> Text {
    let mut follows_lower = false;
    let pieces = name.chars().flat_map(|letter| {
        let starts_word = std::mem::replace(&mut follows_lower, letter.is_lowercase()) && letter.is_uppercase();
        let letter = if letter.is_alphanumeric() || letter == '*' { letter.to_ascii_lowercase() } else { '_' };
        starts_word.then_some('_').into_iter().chain([letter])
    });
    pieces.collect()
}

/// Whether two names are the same but for one letter added, dropped or swapped with its neighbour. A final `s` makes
/// another name, as does a digit.
fn is_slip(one: &[u8], other: &[u8]) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    if long.len() - short.len() > 1 {
        return false;
    }
    let same = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    match (short.split_at(same).1, long.split_at(same).1) {
        ([], []) => true,
        ([], [b's']) => short.last() == Some(&b's'),
        (rest, [added, tail @ ..]) if rest == tail => added.is_ascii_alphabetic(),
        ([a, b, rest @ ..], [c, d, tail @ ..]) => {
            (a, b, rest) == (d, c, tail) && a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
        }
        _ => false,
    }
}
