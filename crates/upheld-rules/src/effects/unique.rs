use upheld_model::Path;

use super::{Effect, RESOURCE, Record, Subject, Tally};
use crate::catalogue::{Built, FILTERING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, Slot};
use crate::compile::Compiler;
use crate::key::KeyPaths;
use crate::monitor::Scene;
use crate::records::Sign;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "unique",
    summary: "No two matching records share the values of `by`.",
    details: "A record that lacks one of the fields, or has `null` there, cannot be judged.",
    example: r#"unique("refunds", by=["order_id"])"#,
    family: Family::Effect,
    prevention: Prevention::Prevents,
    params: &[RESOURCE, Param::labelled("by", ParamKind::Fields, "The fields that make a key.").wired_as("fields")],
    options: FILTERING,
    wire: &[("check", "unique")],
    build,
};

#[derive(Debug)]
pub(super) struct Unique {
    by: KeyPaths,
    tallies: Slot<Tally>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let subject = Subject::new(compiler)?;
    subject.judged_by(Unique::new(compiler.paths("by")?.into_iter().collect(), compiler))
}

impl Unique {
    pub(super) fn new(by: KeyPaths, compiler: &mut Compiler<'_>) -> Self {
        Self { by, tallies: compiler.slot() }
    }
}

impl Effect for Unique {
    fn fields(&self) -> Vec<&Path> {
        self.by.0.iter().map(|part| &part.path).collect()
    }

    fn count(&self, record: &Record<'_>, sign: Sign, cells: &mut dyn Cells) {
        if let Ok(key) = self.by.of_record(record.value) {
            self.tallies.update(cells, &key, |tally| tally.count(record.doubt.as_ref(), sign));
        }
    }

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        match self.by.of_record(record.value) {
            Err((path, flaw)) => {
                scene.findings.doubt(record.call(), &format!("{record} {}", flaw.describe("field", path)))
            }
            Ok(key) => {
                let tally = self.tallies.get(scene.cells, &key).unwrap_or_default();
                let line = || format!("found {} {}{} (max 1)", tally.sure, record.subject, self.by.label(&key));
                tally.keep_to(1, &key, record, scene, line);
            }
        }
    }
}
