//! Whether an agent may stop.

use std::fs;
use std::io::{self, Write};

use upheld::done::{Supplied, Task, Verdict, can_be_mended};
use upheld::model::Payload;
use upheld::model::text::safe;
use upheld::{Input, Palette, Source, Status};

use super::{HookError, Reply, Session};

/// In a row. Not every host ends a loop itself.
pub(super) const MOST_HOLDS: u64 = 8;
pub(super) const HOLDING: &str = "upheld: the task is not done yet.";
/// The note that says why the task could not begin.
pub(super) const UNBEGUN: &str = "unbegun";

/// What keeps the task from being complete.
struct Shortfall {
    checklist: String,
    can_be_mended: bool,
}

pub(super) fn judge(session: &mut Session<'_>, was_held: bool, output: &Payload) -> Result<Reply, HookError> {
    if let Ok(why) = fs::read_to_string(session.note(UNBEGUN, "")) {
        return Ok(Reply::Tell(why));
    }
    let shortfall = match session.task() {
        Some(task) => of_task(session, &task)?,
        None => of_rules(session, output)?,
    };
    let Some(Shortfall { checklist, can_be_mended }) = shortfall else { return Ok(Reply::NoObjection) };
    let counted = fs::read_to_string(session.note("holds", "")).ok().filter(|_| was_held);
    let holds: u64 = counted.and_then(|count| count.parse().ok()).unwrap_or(0);
    if can_be_mended && holds < MOST_HOLDS && !session.flags.observe {
        session.write_note("holds", "", &(holds + 1).to_string())?;
        return Ok(Reply::Hold(format!("{HOLDING}{checklist}")));
    }
    Ok(Reply::Tell(format!("upheld: the agent has stopped, and the task is not complete.{checklist}")))
}

fn of_task(session: &Session<'_>, task: &Task<'_>) -> Result<Option<Shortfall>, HookError> {
    let trace = Source::Ledger { location: session.ledger.clone(), run: Some(session.guard.run().into()) };
    let completion = task.check(&[trace], Input::default(), &Supplied::new())?;
    Ok((completion.report.verdict != Verdict::Complete).then(|| Shortfall {
        checklist: written("", |out| completion.write_text(Palette::PLAIN, out)),
        can_be_mended: completion.can_be_mended(),
    }))
}

/// An obligation is still worth meeting when another rule is broken for good.
fn of_rules(session: &mut Session<'_>, output: &Payload) -> Result<Option<Shortfall>, HookError> {
    let results = session.guard.finish(output)?;
    let judged = session.contract.rules().iter().zip(&results);
    let unmet =
        judged.filter(|(rule, result)| !rule.soft && matches!(result.status, Status::HardFail | Status::NotEvaluated));
    let (open, lost): (Vec<_>, Vec<_>) = unmet.partition(|(rule, result)| can_be_mended(rule, result));
    let lines = if open.is_empty() { &lost } else { &open }.iter().map(|(rule, result)| {
        let why = rule.why.as_ref().map(|why| format!(" ({})", safe(why))).unwrap_or_default();
        format!("\n- rule `{}`: {}{why}", safe(&rule.id), result.explanation)
    });
    let checklist: String = lines.collect();
    Ok((!checklist.is_empty()).then_some(Shortfall { checklist, can_be_mended: !open.is_empty() }))
}

/// `heading`, and below it what `write` writes.
pub(super) fn written(heading: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = write(&mut bytes);
    format!("{heading}\n{}", String::from_utf8_lossy(&bytes).trim_end())
}
