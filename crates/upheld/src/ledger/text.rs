use std::io::{self, Write};

use upheld_guard::CallId;
use upheld_guard::ledger::{InFlight, Verification, Waiting};
use upheld_model::text::{counted, escaped};
use upheld_model::{Call, Payload};
use upheld_rules::Status;

use super::{Listing, timestamp};
use crate::Palette;

pub(super) fn write(listing: Listing<'_>, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    match listing {
        Listing::Waiting([]) => writeln!(out, "No call is waiting for approval."),
        Listing::Waiting(all) => all.iter().try_for_each(|one| waiting(one, palette, out)),
        Listing::InFlight([]) => writeln!(out, "No call is in flight."),
        Listing::InFlight(all) => all.iter().try_for_each(|InFlight { id, call }| {
            heading(id, call, palette, out)?;
            call.started.iter().try_for_each(|time| writeln!(out, "  in flight since {}", timestamp(*time)))
        }),
        Listing::Verification(found) => verification(found, palette, out),
    }
}

/// The whole call, since a person must not approve what was cut short.
fn heading(id: &CallId, call: &Call, Palette { strong, .. }: Palette, out: &mut dyn Write) -> io::Result<()> {
    let args = match &call.args {
        Payload::Value(args) => args.to_string(),
        Payload::Unreadable(unreadable) => format!("(unreadable arguments: {})", unreadable.cause),
        Payload::Unrecorded => "(unrecorded arguments)".to_owned(),
    };
    writeln!(out, "{strong}{}{strong:#}  {} {}", escaped(&id.to_string()), escaped(&call.tool), escaped(&args))?;
    call.agent.iter().try_for_each(|agent| writeln!(out, "  by the agent {}", escaped(agent)))
}

fn waiting(waiting: &Waiting, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let Waiting { id, call, request, approved_by, is_granted } = waiting;
    heading(id, call, palette, out)?;
    writeln!(out, "  {}", escaped(&request.reason))?;
    let names = if approved_by.is_empty() { String::new() } else { format!(" ({})", escaped(&approved_by.join(", "))) };
    let next = if *is_granted { "; the agent may now make the call" } else { "" };
    let (given, needed, expires) = (approved_by.len(), request.needs.approvers, timestamp(request.expires));
    writeln!(out, "  approved by {given} of {needed}{names}{next}; expires {expires}")
}

fn verification(found: &Verification, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let Verification { receipts, runs, head, faults } = found;
    let size = format!(
        "{} in {}",
        counted(usize::try_from(*receipts).unwrap_or(usize::MAX), "receipt"),
        counted(*runs, "run")
    );
    if faults.is_empty() {
        return writeln!(out, "{} intact: {size}\nhead {head}", palette.mark(Status::Pass));
    }
    faults.iter().try_for_each(|fault| writeln!(out, "{} {fault}", palette.mark(Status::HardFail)))?;
    writeln!(out, "not intact: {} among {size}", counted(faults.len(), "fault"))
}
