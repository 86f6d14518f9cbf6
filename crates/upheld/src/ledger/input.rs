//! Ledgers among the sources of `check`, `show` and `done`.

use upheld_guard::ledger::{Runs, is_database, name_of, read_runs};
use upheld_model::text::safe;
use upheld_model::{Payload, Run};
use upheld_read::{ReadError, Recording, Source};
use upheld_rules::RuleSet;

use crate::input::Loaded;

/// A ledger's location, and the one run that is wanted of it.
pub(crate) fn recognised(source: &Source) -> Option<(&str, Option<&str>)> {
    match source {
        Source::Ledger { location, run } => Some((location, run.as_deref())),
        Source::Path(path) => path.to_str().filter(|location| is_database(location)).map(|location| (location, None)),
        Source::Stdin | Source::Bytes { .. } => None,
    }
}

pub(crate) fn add(loaded: &mut Loaded, location: &str, wanted: Option<&str>, rules: Option<&RuleSet>) {
    let name = name_of(location);
    let error = |message: String| ReadError { source: name.as_str().into(), ..ReadError::new("", message) };
    // A rule that reads across runs would pass a run wrongly if it did not see the others.
    let only = wanted.filter(|_| !rules.is_some_and(RuleSet::spans_runs));
    let Runs { runs, faults } = match read_runs(location, only, rules) {
        Ok(read) => read,
        Err(failure) => return loaded.remarks.errors.push(error(failure.to_string())),
    };
    loaded.remarks.errors.extend(faults.iter().map(|fault| error(format!("{fault}; see `upheld ledger verify`"))));
    if let Some(wanted) = wanted.filter(|wanted| faults.is_empty() && runs.iter().all(|run| run.id != *wanted)) {
        loaded.remarks.notes.push(format!("{name}: the ledger has no run `{}`", safe(wanted)));
    }
    let recording = |index, run: Run| {
        let (source, missing) = (name.as_str().into(), missing(&run, rules));
        Recording { run, source, index, format: "ledger".into(), traces: 1, missing }
    };
    let (chosen, others): (Vec<Run>, Vec<Run>) = runs.into_iter().partition(|run| wanted.is_none_or(|id| run.id == id));
    loaded.runs.extend(chosen.into_iter().enumerate().map(|(index, run)| recording(index, run).into()));
    loaded.background.extend(others);
}

fn missing(run: &Run, rules: Option<&RuleSet>) -> Vec<String> {
    let mut ended = run.calls().iter().filter(|call| call.ended.is_some());
    let is_read = |tool: &str| rules.is_none_or(|rules| rules.needs().results.contains(tool));
    let lacks_results = ended.any(|call| call.result == Payload::Unrecorded && is_read(&call.tool));
    let lacks_text = run.messages().iter().any(|message| message.text.is_none());
    let cure = "a ledger keeps only the results and messages that its guard's contract reads";
    (lacks_results || lacks_text).then(|| cure.to_owned()).into_iter().collect()
}
