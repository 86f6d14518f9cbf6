use serde::{Deserialize, Serialize};
use upheld_model::text::{counted, listed, safe};
use upheld_model::{Call, NamePattern, Run, Text};

use super::seating::{Seating, Seats};
use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{NO_KEY, Slot};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::{Fault, Findings};
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "trajectory",
    summary: "The tool calls match `tools` in the given mode, counting repeats.",
    details: "In `strict`, the calls are exactly `tools`, in order, though the calls of one model turn may match in \
              any order. In `unordered`, they are `tools` in any order. In `subset`, every call appears in `tools`, \
              as often or less. In `superset`, every entry of `tools` is called, at least as often.",
    example: r#"trajectory(["lookup_order", "issue_refund", "notify_customer"], mode="superset")"#,
    family: Family::Trace,
    prevention: Prevention::UpperBounds,
    params: &[
        Param::positional("tools", ParamKind::Sequence, "The expected calls."),
        Param::keyword(
            "mode",
            ParamKind::OneOf(&["strict", "unordered", "subset", "superset"]),
            "How they must match.",
        )
        .or(r#""strict""#),
    ],
    options: CHOOSING,
    wire: &[("check", "trajectory")],
    build,
};

const EAGERLY_MATCHED: usize = 64;

fn build(compiler: &mut Compiler<'_>) -> Built {
    let expected = compiler.sequence("tools")?;
    let (allows_extra, allows_absent) = match compiler.text("mode").as_deref() {
        Some("unordered") => (false, false),
        Some("subset") => (false, true),
        Some("superset") => (true, false),
        _ => return Ok(Box::new(Strict { expected, calls: compiler.all()?, progress: compiler.slot() })),
    };
    let calls = if allows_extra { compiler.among(&expected)? } else { compiler.all()? };
    Ok(Box::new(AnyOrder {
        seats: Seats::new(&expected),
        calls,
        allows_extra,
        allows_absent,
        seating: compiler.slot(),
    }))
}

#[derive(Debug)]
struct AnyOrder {
    seats: Seats,
    calls: Selector,
    allows_extra: bool,
    allows_absent: bool,
    seating: Slot<Seating>,
}

impl Monitor for AnyOrder {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(tool) = self.calls.in_sequence(act, scene) else { return };
        if !self.seating.update(scene.cells, NO_KEY, |seating| self.seats.seat(tool, seating)) && !self.allows_extra {
            let fault = if self.seats.has_any_for(tool) {
                "is one more than the trajectory expects"
            } else {
                "is not in the trajectory"
            };
            scene.findings.violation(Fault::Breach, act.position(), || format!("{act} {fault}"));
        }
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        if self.allows_absent {
            return;
        }
        scene.findings.apply();
        let seating = self.seating.get(scene.cells, NO_KEY).unwrap_or_default();
        for (tool, called, expected) in self.seats.unfilled(&seating) {
            let line = || format!("{tool} called {called}×, where the trajectory expects {expected}");
            scene.findings.violation(Fault::Shortfall, None, line);
        }
    }

    fn can_prevent(&self) -> bool {
        !self.allows_extra
    }
}

#[derive(Debug)]
struct Strict {
    expected: Vec<NamePattern>,
    calls: Selector,
    progress: Slot<Progress>,
}

/// How far a run has come along a strict trajectory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// How many entries the earlier turns have matched.
    matched: usize,
    turn: Option<usize>,
    /// The calls of the open turn, which are matched together.
    open: Vec<(Option<usize>, Text)>,
    /// After one difference, every later call would be another.
    has_strayed: bool,
}

impl Strict {
    fn next(&self, progress: &Progress, count: usize) -> &[NamePattern] {
        let rest = self.expected.get(progress.matched..).unwrap_or_default();
        rest.get(..count).unwrap_or(rest)
    }

    /// Matches the calls of the open turn, in any order, to the next `room` entries.
    fn match_turn(&self, progress: &mut Progress, room: usize, findings: &mut Findings) {
        let expected = self.next(progress, room);
        let (seats, mut seating) = (Seats::new(expected), Seating::default());
        let stray = progress.open.iter().find(|(_, tool)| !progress.has_strayed && !seats.seat(tool, &mut seating));
        let Some((position, tool)) = stray else { return };
        let call = format!("call {} is {}", position.unwrap_or_default(), safe(tool));
        findings.violation(Fault::Shortfall, *position, || match expected {
            [] => format!("{call}, after the trajectory's {}", counted(self.expected.len(), "call")),
            _ => format!("{call}, where the trajectory expects {}", listed(expected, " and ")),
        });
        progress.has_strayed = true;
    }

    fn close_turn(&self, progress: &mut Progress, findings: &mut Findings) {
        self.match_turn(progress, progress.open.len(), findings);
        progress.matched += std::mem::take(&mut progress.open).len();
    }

    fn follow(&self, progress: &mut Progress, position: Option<usize>, call: &Call, findings: &mut Findings) {
        let turn = call.turn.as_ref();
        if turn.is_none_or(|turn| progress.turn != Some(turn.id)) {
            self.close_turn(progress, findings);
        }
        progress.turn = turn.map(|turn| turn.id);
        progress.open.push((position, call.tool.clone()));
        // Matching at each call tells a guard at once, but is quadratic, so a huge turn waits for its end.
        if let room @ ..=EAGERLY_MATCHED = turn.map_or(1, |turn| turn.calls).max(progress.open.len()) {
            self.match_turn(progress, room, findings);
        }
    }
}

impl Monitor for Strict {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(call) = self.calls.in_sequence(act, scene).and(act.call()) else { return };
        self.progress.update(scene.cells, NO_KEY, |progress| {
            if !progress.has_strayed {
                self.follow(progress, act.position(), call, scene.findings);
            }
        });
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        scene.findings.apply();
        let mut progress = self.progress.get(scene.cells, NO_KEY).unwrap_or_default();
        self.close_turn(&mut progress, scene.findings);
        if let (rest @ [_, ..], false) = (self.next(&progress, usize::MAX), progress.has_strayed) {
            let calls = counted(progress.matched, "call");
            let line =
                || format!("the run ends after {calls}, where the trajectory goes on with {}", listed(rest, ", "));
            scene.findings.violation(Fault::Shortfall, None, line);
        }
    }
}
