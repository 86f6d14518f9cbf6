//! Tool calls as aligned lines.

use std::collections::BTreeSet;
use std::io::{self, Write};

use upheld_model::text::{bare, clipped, counted, safe, shown};
use upheld_model::{Call, Outcome, Payload, Value};
use upheld_rules::{RuleResult, Status};

use crate::Palette;

/// Offenders that are shown in their surroundings, and related calls that are shown.
const MARKED: usize = 5;
/// Calls on each side of an offender.
const AROUND: usize = 2;
const TOOL_CHARS: usize = 48;
const ARGUMENT_CHARS: usize = 100;

/// The widths that line up some calls.
pub(crate) struct Columns {
    pub(crate) position: usize,
    tool: usize,
}

impl Columns {
    pub(crate) fn fitting<'a>(calls: impl Iterator<Item = (usize, &'a Call)>) -> Self {
        calls.fold(Self { position: 1, tool: 0 }, |columns, (position, call)| Self {
            position: columns.position.max(position.to_string().len()),
            tool: columns.tool.max(clipped(&call.tool, TOOL_CHARS).chars().count()),
        })
    }

    /// The position, tool and arguments of a call.
    pub(crate) fn line(&self, position: usize, call: &Call) -> String {
        let (tool, arguments) = (clipped(&call.tool, TOOL_CHARS), arguments(&call.args));
        let line = format!("{position:>0$}  {tool:1$}  {arguments}", self.position, self.tool);
        line.trim_end().to_owned()
    }
}

/// Shows a result's offenders with their neighbours, and the calls that they conflict with.
pub(crate) fn write_excerpt(
    calls: &[Call],
    result: &RuleResult,
    palette: Palette,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Palette { strong, quiet, .. } = palette;
    // Where there is no verdict, the calls to point at are those that could not be judged.
    let marked = if result.status == Status::NotEvaluated { &result.related } else { &result.calls };
    let around = |offender: &usize| offender.saturating_sub(AROUND)..=offender + AROUND;
    let mut positions: BTreeSet<usize> = marked.iter().take(MARKED).flat_map(around).collect();
    positions.extend(result.related.iter().take(MARKED));
    // A line that says "1 call" takes the room of that call.
    let neighbours = positions.iter().flat_map(|position| [position.saturating_sub(1), position + 1]);
    let is_edge = |position: usize| positions.contains(&position) || position >= calls.len();
    let lone: Vec<usize> = neighbours.filter(|&at| is_edge(at + 1) && at.checked_sub(1).is_none_or(is_edge)).collect();
    positions.extend(lone);

    let chosen = || positions.iter().filter_map(|&position| Some((position, calls.get(position)?)));
    let columns = Columns::fitting(chosen());
    let write_gap = |from: usize, to: usize, out: &mut dyn Write| {
        let offenders = match marked.iter().filter(|position| (from..to).contains(position)).count() {
            0 => String::new(),
            offenders => format!(", with {offenders} more {}", Palette::PLAIN.mark(result.status)),
        };
        let (width, skipped) = (columns.position, counted(to - from, "call"));
        if from == to { Ok(()) } else { writeln!(out, "      {quiet}{:>width$}  {skipped}{offenders}{quiet:#}", '⋮') }
    };
    let mut next = 0;
    for (position, call) in chosen() {
        write_gap(next, position, out)?;
        next = position + 1;
        let (line, outcome) = (columns.line(position, call), notable_outcome(call));
        if marked.contains(&position) {
            writeln!(out, "    {} {strong}{line}{strong:#}{outcome}", palette.mark(result.status))?;
        } else if result.related.contains(&position) {
            writeln!(out, "    · {line}{outcome}")?;
        } else {
            writeln!(out, "      {quiet}{line}{outcome}{quiet:#}")?;
        }
    }
    write_gap(next, calls.len(), out)
}

fn notable_outcome(call: &Call) -> String {
    match call.outcome {
        Outcome::Succeeded | Outcome::Returned => String::new(),
        Outcome::Failed | Outcome::Refused | Outcome::Pending => format!("  ({})", call.outcome.name()),
    }
}

/// `order_id=A-1 amount=5`, for as many arguments as fit.
fn arguments(args: &Payload) -> String {
    let Some(Value::Map(map)) = args.value() else { return payload(args).unwrap_or_default() };
    let mut pairs = Vec::new();
    let mut width = 0;
    for (key, value) in map.iter() {
        if width > ARGUMENT_CHARS {
            break;
        }
        let pair = format!("{}={}", safe(key), bare(value));
        width += pair.chars().count() + 1;
        pairs.push(pair);
    }
    if pairs.len() < map.len() {
        pairs.push("…".to_owned());
    }
    pairs.join(" ")
}

/// `None` if it was not recorded.
pub(crate) fn payload(payload: &Payload) -> Option<String> {
    match payload {
        Payload::Unrecorded => None,
        Payload::Unreadable(unreadable) => Some(format!("<unreadable: {}>", unreadable.cause)),
        Payload::Value(value) => Some(shown(value)),
    }
}
