//! An index of all that an agent has read, which finds a word, a number or a phrase in it.
//!
//! Indexing every phrase would take quadratic space, and searching the texts quadratic time. So each place in a text
//! is filed under its first word alone, and moves on to a longer phrase only when a search passes through. A search
//! then costs the length of its phrase, amortized.

use serde::{Deserialize, Serialize};
use upheld_model::{Number, Value};

use super::fingerprint::digest;
use super::words::{number, words};
use crate::cells::{Cells, NO_KEY, Slot, Slots};

#[derive(Debug)]
pub(super) struct Concordance {
    /// A cell for each term that has occurred. It holds the newest place that is still filed there, or 0.
    terms: Slot<usize>,
    /// The words of every text that has several, from place 1, with an empty place after each text.
    places: Slot<Place>,
    length: Slot<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    word: Value,
    /// The next place that is filed under the same term, or 0.
    next: usize,
}

impl Concordance {
    pub(super) fn new(slots: &mut Slots) -> Self {
        Self { terms: slots.next(false), places: slots.next(false), length: slots.next(false) }
    }

    /// Takes in every leaf of a value, and the keys of its maps, which are often ids.
    pub(super) fn add(&self, cells: &mut dyn Cells, value: &Value) {
        match value {
            Value::String(text) => self.add_text(cells, text),
            Value::Number(number) => {
                self.add_term(cells, value);
                self.add_term(cells, &json_number(number.clone()));
            }
            Value::Bool(flag) => self.add_text(cells, &flag.to_string()),
            Value::List(items) => items.iter().for_each(|item| self.add(cells, item)),
            Value::Map(map) => map.iter().for_each(|(key, value)| {
                self.add_text(cells, key);
                self.add(cells, value);
            }),
            Value::Null | Value::NonFinite | Value::OutOfRange(_) => {}
        }
    }

    pub(super) fn contains(&self, cells: &mut dyn Cells, leaf: &Value) -> bool {
        match leaf {
            Value::String(text) => {
                // A leading zero makes a numeral an id, such as a postcode, that no JSON number could have spelled.
                let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
                let spelled = number(text).filter(|_| !is_padded && !text.contains(','));
                self.has_phrase(cells, text) || spelled.is_some_and(|number| self.has(cells, &json_number(number)))
            }
            Value::Bool(flag) => self.has_phrase(cells, &flag.to_string()),
            _ => self.has(cells, leaf),
        }
    }

    fn add_text(&self, cells: &mut dyn Cells, text: &str) {
        let words = words(text);
        words.iter().filter_map(|word| number(word)).for_each(|number| self.add_term(cells, &number.into()));
        match words.as_slice() {
            [] => self.add_term(cells, &term(text)),
            [word] => self.add_term(cells, &term(word)),
            _ => {
                let taken =
                    self.length.update(cells, NO_KEY, |length| std::mem::replace(length, *length + words.len() + 1));
                for (place, word) in (taken + 1..).zip(words.into_iter().map(term)) {
                    self.file(cells, &word.clone(), place, word);
                }
            }
        }
    }

    fn has_phrase(&self, cells: &mut dyn Cells, text: &str) -> bool {
        let mut words = words(text).into_iter().map(term);
        let mut phrase = words.next().unwrap_or_else(|| term(text));
        for (length, word) in (1..).zip(words) {
            if !self.has(cells, &phrase) {
                return false;
            }
            self.lengthen(cells, &phrase, length);
            phrase = followed_by(&phrase, &word);
        }
        self.has(cells, &phrase)
    }

    /// Files each place where a phrase of `length` words begins under the phrase that is one word longer.
    fn lengthen(&self, cells: &mut dyn Cells, phrase: &Value, length: usize) {
        let mut place = self.terms.update(cells, phrase, std::mem::take);
        while let Some(Place { word, next }) = self.places.get_at(cells, NO_KEY, place) {
            if let Some(following) = self.places.get_at(cells, NO_KEY, place + length) {
                self.file(cells, &followed_by(phrase, &following.word), place, word);
            }
            place = next;
        }
    }

    fn file(&self, cells: &mut dyn Cells, term: &Value, place: usize, word: Value) {
        let next = self.terms.update(cells, term, |newest| std::mem::replace(newest, place));
        self.places.set_at(cells, NO_KEY, place, Place { word, next });
    }

    fn add_term(&self, cells: &mut dyn Cells, term: &Value) {
        if !self.has(cells, term) {
            self.terms.set(cells, term, 0);
        }
    }

    fn has(&self, cells: &dyn Cells, term: &Value) -> bool {
        self.terms.get(cells, term).is_some()
    }
}

/// A text as a key of bounded size.
fn term(text: &str) -> Value {
    const LONGEST: usize = 64;
    if text.len() <= LONGEST {
        text.into()
    } else {
        format!(" {:032x}", u128::from_be_bytes(digest(&text.into()))).into()
    }
}

fn followed_by(phrase: &Value, word: &Value) -> Value {
    term(&[phrase, word].map(|part| part.as_str().unwrap_or_default()).join(" "))
}

/// The term of a number whose spelling was lost in parsing, so that any spelling of it may be the one that was read.
fn json_number(number: Number) -> Value {
    Value::from_iter([number.into()])
}
