//! Finds the call that a misspelt rule would let pass in silence.

use upheld_model::text::safe;
use upheld_model::{Gap, NamePattern, NameSet, Text};

use crate::compile::Rule;

#[derive(Debug, Default)]
pub(crate) struct NearNames {
    /// The names that the contract spells out, in rules or in its `tools`.
    mentioned: NameSet,
    watched: Vec<Watched>,
    names_servers: bool,
}

#[derive(Debug)]
struct Watched {
    written: NamePattern,
    /// A name's letters and digits, or a pattern's words in snake case.
    plain: NamePattern,
    rules: Vec<usize>,
}

impl NearNames {
    pub(crate) fn new(mentioned: NameSet, rules: &[Rule]) -> Self {
        let mut watched: Vec<Watched> = Vec::new();
        let mut places = foldhash::HashMap::default();
        for (index, rule) in rules.iter().enumerate() {
            for written in rule.watched.patterns().iter().filter(|name| !matches!(name.as_str(), "*" | Gap::USER)) {
                let place = *places.entry(written).or_insert(watched.len());
                match watched.get_mut(place) {
                    Some(known) => known.rules.push(index),
                    None => {
                        let own = own_name(written.as_str());
                        let plain =
                            NamePattern::new(&if written.is_literal() { letters(own) } else { snake_case(own) });
                        watched.push(Watched { written: written.clone(), plain, rules: vec![index] });
                    }
                }
            }
        }
        let names_servers = watched.iter().any(|known| !server(known.written.as_str()).is_empty());
        Self { mentioned, watched, names_servers }
    }

    /// Tells of each rule that names something very like `tool`, and what it names.
    pub(crate) fn find(&self, tool: &str, mut tell: impl FnMut(usize, String)) {
        let is_known = self.watched.is_empty() || self.mentioned.contains(tool);
        if is_known && !self.names_servers {
            return;
        }
        let own = own_name(tool);
        let (plain, mut snake) = (letters(own), None);
        for Watched { written, plain: known, rules } in &self.watched {
            let is_near = match written.is_literal() {
                _ if is_known => self.misses_by_server(written, tool),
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
            && NamePattern::new(own_name(name)).matches(tool)
            && !differ_in_server(name, tool)
            && self.mentioned.patterns().iter().all(|known| known.as_str() != tool)
    }
}

/// The host's prefix, if there is one.
fn server(name: &str) -> &str {
    name.strip_suffix(own_name(name)).unwrap_or_default()
}

fn own_name(name: &str) -> &str {
    NamePattern::without_host_prefix(name).last().unwrap_or(name)
}

fn differ_in_server(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| letters(server(name)));
    !one.is_empty() && !other.is_empty() && !is_slip(one.as_bytes(), other.as_bytes())
}

fn letters(name: &str) -> Text {
    name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase()).collect()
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
