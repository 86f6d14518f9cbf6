use upheld_model::text::shown;
use upheld_model::{Path, Value};

use super::unique::Unique;
use super::{Effect, OnRecords, RESOURCE, Record, Subject};
use crate::catalogue::{Built, FILTERING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::Cells;
use crate::compile::Compiler;
use crate::monitor::Scene;
use crate::records::{Resource, Sign};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "idempotent",
    summary: "Every matching record has a key, and no two share one.",
    details: "The key must be a non-empty string. On a run's attempts the rule would fail a safe retry and pass a \
              dangerous one, so there it is `not_evaluated`: give a world, or give the records a `key`.",
    example: r#"idempotent("refunds", key="idempotency_key")"#,
    family: Family::Effect,
    prevention: Prevention::Prevents,
    params: &[
        RESOURCE,
        Param::keyword("key", ParamKind::Path, "The field that holds the key.")
            .wired_as("field")
            .or(r#""idempotency_key""#),
    ],
    options: FILTERING,
    wire: &[("check", "idempotent")],
    build,
};

#[derive(Debug)]
struct Idempotent {
    key: Path,
    unique: Unique,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let subject = Subject::new(compiler)?;
    let key = compiler.path("key")?;
    let unfit = compiler.resource(&subject.source.name).is_some_and(Resource::holds_attempts).then(|| {
        format!(
            "the run's {} are attempts, and a safe retry repeats its key: give a world, or give the records a `key`",
            subject.source
        )
    });
    let effect = Idempotent { unique: Unique::new([key.clone()].into_iter().collect(), compiler), key };
    Ok(Box::new(OnRecords { subject, effect, unfit }))
}

impl Effect for Idempotent {
    fn fields(&self) -> Vec<&Path> {
        vec![&self.key]
    }

    fn count(&self, record: &Record<'_>, sign: Sign, cells: &mut dyn Cells) {
        self.unique.count(record, sign, cells);
    }

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        let key = &self.key;
        match key.get(record.value) {
            Some(Value::String(text)) if !text.is_empty() => self.unique.judge(record, scene),
            None | Some(Value::Null) => record.violates(scene, || format!("{record} has no {key}")),
            Some(odd) => {
                record.violates(scene, || format!("{record} has {key}={}, not a non-empty string", shown(odd)))
            }
        }
    }
}
