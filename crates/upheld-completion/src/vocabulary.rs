//! The words, and the checks on single fields, that both documents share.

use std::hash::Hash;

use foldhash::HashSet;
use upheld_model::limits;
use upheld_model::text::{is_unprintable, safe};

use crate::is_sha256;
use crate::shape::words;

words!(EvidenceKind {
    Text = "text",
    TestReceipt = "test_receipt",
    Trace = "trace",
    File = "file",
    Image = "image",
    Audio = "audio",
    Video = "video",
    HumanApproval = "human_approval",
});

words!(Layer {
    Syntactic = "syntactic",
    Structural = "structural",
    Semantic = "semantic",
    Evidence = "evidence",
    Policy = "policy",
});

words!(EffectClass {
    ReadOnly = "read_only",
    LocalWrite = "local_write",
    ExternalCommunication = "external_communication",
    PrivilegedOperation = "privileged_operation",
    FinancialTransaction = "financial_transaction",
    IrreversibleChange = "irreversible_change",
});

words!(TerminalStatus {
    Completed = "completed",
    Failed = "failed",
    Cancelled = "cancelled",
    BudgetExhausted = "budget_exhausted",
    NeedsReview = "needs_review",
});

pub const EVIDENCE_KINDS: &[&str] = EvidenceKind::WORDS;
pub const EFFECT_CLASSES: &[&str] = EffectClass::WORDS;

/// Passes, or says what is wrong.
pub(crate) type Checked = Result<(), String>;

pub(crate) fn identifier(what: &str, text: &str) -> Checked {
    bounded_text(what, text, limits::IDENTIFIER_BYTES)?;
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_plain && (text.contains(is_unprintable) || text.trim() != text) {
        return Err(format!("{what}, `{}`, has an invisible character or a space at one end", safe(text)));
    }
    Ok(())
}

/// Free text. No report repeats it, so it may hold any character, as long as one can be seen.
pub(crate) fn prose(what: &str, text: &str) -> Checked {
    bounded_text(what, text, limits::DESCRIPTION_BYTES)
}

pub(crate) fn sha256(what: &str, text: &str) -> Checked {
    if is_sha256(text) { Ok(()) } else { Err(format!("{what} is not 64 lower-case hexadecimal digits")) }
}

pub(crate) fn at_most(what: &str, count: usize, limit: usize) -> Checked {
    if count <= limit { Ok(()) } else { Err(format!("it has {count} {what}, and the limit is {limit}")) }
}

pub(crate) fn distinct<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Checked {
    repeated(names).next().map_or(Ok(()), |name| Err(format!("{what} `{}` is listed twice", safe(name))))
}

/// Each item that has come before.
pub(crate) fn repeated<T: Copy + Eq + Hash>(items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let items = items.into_iter();
    // Most lists have one item, and need no set.
    let is_single = items.size_hint() == (1, Some(1));
    let mut seen = HashSet::default();
    items.filter(move |item| !is_single && !seen.insert(*item))
}

/// Says whose field is wrong.
pub(crate) fn within(what: &str, id: &str, check: impl FnOnce() -> Checked) -> Checked {
    identifier("the id", id).and_then(|()| check()).map_err(|problem| format!("{what} `{}`: {problem}", safe(id)))
}

fn bounded_text(what: &str, text: &str, limit: usize) -> Checked {
    if text.len() > limit {
        Err(format!("{what} is longer than {limit} bytes, the limit"))
    } else if text.chars().all(|character| character.is_whitespace() || is_unprintable(character)) {
        Err(format!("{what} is blank"))
    } else {
        Ok(())
    }
}
