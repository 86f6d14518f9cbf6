//! The regular expressions of `matches`.

use std::sync::{Arc, Mutex, PoisonError};

use regex::{Regex, RegexBuilder};
use upheld_model::text::safe;
use upheld_model::{Diagnostic, Text, limits};

use super::meter::{Fault, Meter, Outcome};
use super::term::Term;
use super::tree::Node;

const COMPILE_STEPS: usize = 20_000;
const KEPT_PATTERNS: usize = 32;

#[derive(Debug)]
pub(super) enum Pattern {
    Written(Regex),
    /// The latest few are kept, since most come from a contract's constants.
    Computed(Mutex<Vec<Arc<Regex>>>),
}

fn compile(pattern: &str, limit: usize) -> Result<Regex, String> {
    RegexBuilder::new(pattern).size_limit(limit).build().map_err(|error| {
        let reason = match &error {
            regex::Error::Syntax(picture) => picture.rsplit("error: ").next().unwrap_or_default().to_owned(),
            _ => format!("it compiles to more than {limit} bytes, the limit"),
        };
        format!("`{}` is not a usable regular expression: {}", safe(pattern), safe(&reason))
    })
}

impl Pattern {
    pub(super) fn new(node: Option<&Node>) -> Result<Self, Diagnostic> {
        match node.and_then(|node| Some((node.constant()?.as_text()?, &node.span))) {
            Some((pattern, span)) => compile(pattern, limits::WRITTEN_REGEX_BYTES)
                .map(Self::Written)
                .map_err(|message| Diagnostic::new("bad-regex", span.clone(), message)),
            None => Ok(Self::Computed(Mutex::default())),
        }
    }

    pub(super) fn matches(&self, meter: &mut Meter, subject: &Term, pattern: &Term) -> Outcome<bool> {
        let text = subject.as_text().ok_or(Fault::Types)?;
        let computed;
        let regex = match self {
            Self::Written(regex) => regex,
            Self::Computed(kept) => {
                let pattern = pattern.exact_text(meter)?;
                computed = Self::computed(kept, meter, pattern)?;
                // At worst a search takes the product of the two lengths, and data chose both.
                meter.spend_bytes(text.len().saturating_mul(pattern.len() / 16))?;
                &computed
            }
        };
        let Err(lost) = subject.expect_exact(meter) else { return Ok(regex.is_match(text)) };
        meter.spend(0)?;
        let is_certain = regex.find(text).is_some_and(|found| !found.as_str().contains(char::REPLACEMENT_CHARACTER));
        if is_certain { Ok(true) } else { Err(lost) }
    }

    fn computed(kept: &Mutex<Vec<Arc<Regex>>>, meter: &mut Meter, pattern: &Text) -> Outcome<Arc<Regex>> {
        // Paid for whether or not it is kept, so that a verdict does not depend on earlier evaluations.
        if !meter.patterns.iter().any(|paid| paid.as_str() == pattern) {
            meter.spend(COMPILE_STEPS + pattern.len())?;
            if meter.patterns.len() < KEPT_PATTERNS {
                meter.patterns.push(pattern.clone());
            }
        }
        let lock = || kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(regex) = lock().iter().find(|regex| regex.as_str() == pattern) {
            return Ok(Arc::clone(regex));
        }
        let regex = Arc::new(compile(pattern, limits::COMPUTED_REGEX_BYTES).map_err(Fault::Reason)?);
        let mut kept = lock();
        if kept.len() == KEPT_PATTERNS {
            kept.remove(0);
        }
        kept.push(Arc::clone(&regex));
        Ok(regex)
    }
}
