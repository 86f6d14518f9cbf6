//! Stands for a value of any size in a small cell.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};
use upheld_model::Value;

use crate::act::Act;
use crate::choose::{Answer, Doubt};

/// What is known of a value, for telling whether another equals it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    /// None for a value that was not recorded.
    pub(super) digest: Option<[u8; 16]>,
    /// Why a value with the same digest may yet differ.
    pub(super) doubt: Option<Doubt>,
}

impl Fingerprint {
    /// Of a part of `act`, such as its arguments.
    pub(super) fn of(part: Result<&Value, Doubt>, act: &Act<'_>) -> Self {
        let inexact = || format!("{act} holds a value that cannot be compared exactly").into();
        match part {
            Ok(value) => Self { digest: Some(digest(value)), doubt: (!value.is_exact()).then(inexact) },
            Err(why) => Self { digest: None, doubt: Some(why) },
        }
    }

    pub(super) fn equals(&self, other: &Self) -> Answer {
        match self.digest.zip(other.digest) {
            Some((own, other)) if own != other => Answer::No,
            _ => self.doubt.clone().or_else(|| other.doubt.clone()).map_or(Answer::Yes, Answer::Unknown),
        }
    }
}

/// The same for equal values, on every machine and in every release, since a cell may outlive the process.
pub(super) fn digest(value: &Value) -> [u8; 16] {
    let mut hasher = SipHasher13::new();
    feed(&mut hasher, value);
    hasher.finish128().as_bytes()
}

fn feed(hasher: &mut SipHasher13, value: &Value) {
    // No UTF-8 holds this byte.
    const END: &[u8] = &[0xff];
    let mut write = |tag: &[u8], text: &str| [tag, text.as_bytes()].into_iter().for_each(|bytes| hasher.write(bytes));
    match value {
        Value::String(text) => write(b"\"", text),
        Value::Number(number) => write(b"#", &number.to_string()),
        Value::List(items) => {
            write(b"[", "");
            items.iter().for_each(|item| feed(hasher, item));
        }
        Value::Map(map) => {
            write(b"{", "");
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by_key(|(key, _)| key);
            for (key, value) in entries {
                feed(hasher, &key.clone().into());
                feed(hasher, value);
            }
        }
        other => write(b"=", &other.to_string()),
    }
    hasher.write(END);
}
