use upheld_model::Path;
use upheld_model::text::bare;

use super::related::Relation;
use super::{Effect, RESOURCE, Record, Subject};
use crate::catalogue::{Built, FILTERING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::compile::Compiler;
use crate::monitor::Scene;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "matches",
    summary: "Each matching record's `field` equals that of its related record.",
    details: "A related record that a world lacks is a violation. One that a run never saw is missing evidence.",
    example: r#"matches("notifications", "customer_id", related("orders", "customer_id", on="order_id"))"#,
    family: Family::Effect,
    prevention: Prevention::Prevents,
    params: &[
        RESOURCE,
        Param::positional("field", ParamKind::Path, "The field to compare."),
        Param::positional("related", ParamKind::Related, "The record to compare with, and its field."),
    ],
    options: FILTERING,
    wire: &[("check", "matches")],
    build,
};

#[derive(Debug)]
struct Matches {
    field: Path,
    relation: Relation,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let subject = Subject::new(compiler)?;
    let relation =
        Relation::new("related", compiler)?.ok_or_else(|| compiler.invalid("related", "`related` is missing"))?;
    subject.judged_by(Matches { field: compiler.path("field")?, relation })
}

impl Effect for Matches {
    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        let Self { field, relation: relation @ Relation { source, field: related, on, .. } } = self;
        if let Some(found) = record.field(field, scene)
            && let Some(key) = record.field(on, scene)
            && let Some(expected) = relation.value_for(record, key, scene)
            && *found != expected
        {
            let is_exact = expected.is_exact();
            let [found, key, expected] = [found, key, &expected].map(bare);
            let line = format!("{record} has {field}={found}, but {source}.{related} is {expected} for {on}={key}");
            if is_exact {
                record.violates(scene, || line);
            } else {
                scene.findings.doubt(record.call(), &format!("{line}, which cannot be compared exactly"));
            }
        }
    }

    fn relation(&self) -> Option<&Relation> {
        Some(&self.relation)
    }
}
