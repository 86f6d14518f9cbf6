use super::{Effect, RESOURCE, Record, Subject, Tally};
use crate::catalogue::{Built, FILTERING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, NO_KEY, Slot};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::Scene;
use crate::records::Sign;
use crate::rules::bounds::Bounds;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "count",
    summary: "The matching records number between the bounds.",
    details: "Give `equals`, or one or both of `at_most` and `at_least`.",
    example: r#"count("refunds", equals=1, order_id="O-1042")"#,
    family: Family::Effect,
    prevention: Prevention::UpperBounds,
    params: &[
        RESOURCE,
        Param::keyword("equals", ParamKind::Count, "The exact number."),
        Param::keyword("at_most", ParamKind::Count, "The most records allowed."),
        Param::keyword("at_least", ParamKind::Count, "The fewest records allowed."),
    ],
    options: FILTERING,
    wire: &[("check", "count")],
    build,
};

#[derive(Debug)]
struct Count {
    bounds: Bounds,
    tally: Slot<Tally>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let subject = Subject::new(compiler)?;
    subject.judged_by(Count { bounds: Bounds::new(compiler)?, tally: compiler.slot() })
}

impl Count {
    fn line(&self, subject: &Subject, count: usize) -> String {
        format!("found {count} {subject} ({})", self.bounds)
    }
}

impl Effect for Count {
    fn count(&self, record: &Record<'_>, sign: Sign, cells: &mut dyn Cells) {
        self.tally.update(cells, NO_KEY, |tally| tally.count(record.doubt.as_ref(), sign));
    }

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        if let Some((limit, tally)) = self.bounds.most.zip(self.tally.get(scene.cells, NO_KEY)) {
            tally.keep_to(limit, NO_KEY, record, scene, || self.line(record.subject, tally.sure));
        }
    }

    fn end(&self, subject: &Subject, scene: &mut Scene<'_>) {
        let Some(least) = self.bounds.least else { return };
        let tally = self.tally.get(scene.cells, NO_KEY).unwrap_or_default();
        scene.findings.apply();
        if tally.sure < least {
            let doubt = tally.doubt.clone().filter(|_| tally.most() >= least);
            scene.findings.accuse(Fault::Shortfall, None, doubt, || self.line(subject, tally.sure));
        }
    }
}
