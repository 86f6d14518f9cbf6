//! A run for people: each call, and under it what came back.

use std::io::{self, Write};

use upheld_model::text::{counted, escaped, safe};
use upheld_model::{Gap, Outcome, Usage};
use upheld_read::Recording;

use crate::Palette;
use crate::render::calls::{Columns, payload};
use crate::render::run_heading;

pub(super) fn write(recording: &Recording, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let Palette { bad, doubtful, quiet, strong, .. } = palette;
    let (run, calls) = (&recording.run, recording.run.calls());
    writeln!(out, "{}", run_heading(recording, palette))?;
    writeln!(out, "{quiet}{}{}{quiet:#}\n", safe(&recording.format), usage(&run.usage))?;

    let columns = Columns::fitting(calls.iter().enumerate());
    let has_several_agents = calls.windows(2).any(|pair| matches!(pair, [one, next] if one.agent != next.agent));
    for (position, call) in calls.iter().enumerate() {
        let agent = call.agent.as_ref().filter(|_| has_several_agents);
        let agent = agent.map(|agent| format!("  {quiet}by {}{quiet:#}", safe(agent))).unwrap_or_default();
        writeln!(out, "  {}{agent}", columns.line(position, call))?;
        let style = match call.outcome {
            Outcome::Succeeded | Outcome::Returned => quiet,
            Outcome::Failed | Outcome::Refused => bad,
            Outcome::Pending => doubtful,
        };
        let result = payload(&call.result).map(|result| format!(" {quiet}{result}{quiet:#}")).unwrap_or_default();
        writeln!(out, "  {:1$}    {style}{2}{style:#}{result}", "", columns.position, call.outcome.name())?;
    }

    let output = payload(&run.output).map(|output| ("output", output));
    // Most traces leave out the model's input, and a rule that needs it says so itself.
    let gaps =
        run.gaps.iter().filter(|gap| gap.tool.as_deref() != Some(Gap::USER)).map(|gap| ("gap", gap.reason.clone()));
    let missing = recording.missing.iter().map(|missing| ("missing", missing.clone()));
    let remarks: Vec<_> = output.into_iter().chain(gaps).chain(missing).collect();
    if !calls.is_empty() && !remarks.is_empty() {
        writeln!(out)?;
    }
    remarks.iter().try_for_each(|(label, text)| writeln!(out, "{strong}{label}{strong:#}: {}", escaped(text)))
}

fn usage(usage: &Usage) -> String {
    let total = usage.total_tokens.filter(|_| usage.input_tokens.is_none() || usage.output_tokens.is_none());
    let figures = [
        (usage.model_calls, "model call"),
        (usage.input_tokens, "input token"),
        (usage.output_tokens, "output token"),
        (total, "token"),
    ];
    let counts = figures
        .into_iter()
        .filter_map(|(figure, noun)| Some(format!(", {}", counted(usize::try_from(figure?).ok()?, noun))));
    counts.chain(usage.cost_usd.iter().map(|cost| format!(", ${}", safe(&cost.to_string())))).collect()
}
