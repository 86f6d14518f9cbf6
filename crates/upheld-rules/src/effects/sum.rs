use serde::{Deserialize, Serialize};
use upheld_model::text::{bare, shown};
use upheld_model::{Number, Path, Value};

use super::related::Relation;
use super::{Effect, RESOURCE, Record, Subject};
use crate::catalogue::{Built, FILTERING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, NO_KEY, Slot};
use crate::choose::Doubt;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key;
use crate::monitor::Scene;
use crate::records::Sign;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "sum",
    summary: "The total of `field` over the matching records is at most the bound.",
    details: "A bound given as `related(resource, field, on=key)` holds for each value of `key` apart. Totals are \
              exact. A value that is no number is a violation, as is a related key that is not unique.",
    example: r#"sum("refunds", "amount_cents", at_most=related("orders", "amount_cents", on="order_id"))"#,
    family: Family::Effect,
    prevention: Prevention::Prevents,
    params: &[
        RESOURCE,
        Param::positional("field", ParamKind::Path, "The field to add up."),
        Param::labelled("at_most", ParamKind::Bound, "The greatest total allowed."),
    ],
    options: FILTERING,
    wire: &[("check", "sum")],
    build,
};

#[derive(Debug)]
struct Sum {
    field: Path,
    bound: Bound,
    totals: Slot<Total>,
}

#[derive(Debug)]
enum Bound {
    Fixed(Number),
    Related(Relation),
}

/// The least and the most that the total of one key may be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Total {
    least: Number,
    most: Number,
    doubt: Option<Doubt>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let subject = Subject::new(compiler)?;
    let fixed = Bound::Fixed(compiler.number("at_most").unwrap_or_default());
    let bound = Relation::new("at_most", compiler)?.map_or(fixed, Bound::Related);
    subject.judged_by(Sum { field: compiler.path("field")?, bound, totals: compiler.slot() })
}

fn why_no_number(value: &Value) -> String {
    match value {
        Value::OutOfRange(digits) if let Err(past_limit) = digits.parse::<Number>() => past_limit.to_string(),
        _ => format!("it is {}", value.kind()),
    }
}

impl Sum {
    /// The key that a record is added up under, and its limit. Where there is none, that is reported.
    fn limit_for(&self, record: &Record<'_>, scene: &mut Scene<'_>) -> Option<(Value, Number)> {
        let relation = match &self.bound {
            Bound::Fixed(limit) => return Some((Value::Null, limit.clone())),
            Bound::Related(relation) => relation,
        };
        let key = record.field(&relation.on, scene)?;
        match relation.value_for(record, key, scene)? {
            Value::Number(limit) => Some((key.clone(), limit)),
            odd => {
                let Relation { source, field, on, .. } = relation;
                let (key, why, odd) = (bare(key), why_no_number(&odd), shown(&odd));
                let line = format!("{source}.{field} for {on}={key} is {odd}, which cannot be a bound: {why}");
                record.shares_fault(scene, &line);
                None
            }
        }
    }

    fn line(&self, subject: &Subject, key: &Value, total: &Number, limit: &Number) -> String {
        let [total, limit] = [total, limit].map(|number| shown(&number.clone().into()));
        let field = &self.field;
        match &self.bound {
            Bound::Fixed(_) => format!("{field} of {subject} totals {total} (max {limit})"),
            Bound::Related(Relation { source, field: related, on, .. }) => {
                format!(
                    "{field} of {subject} totals {total} for {on}={} (max {limit}, from {source}.{related})",
                    bare(key)
                )
            }
        }
    }
}

impl Effect for Sum {
    fn fields(&self) -> Vec<&Path> {
        std::iter::once(&self.field).chain(self.relation().map(|relation| &relation.on)).collect()
    }

    fn count(&self, record: &Record<'_>, sign: Sign, cells: &mut dyn Cells) {
        let key = self.relation().map_or(Some(NO_KEY), |relation| key::usable(&relation.on, record.value).ok());
        let Some((key, amount)) = key.zip(self.field.get(record.value).and_then(Value::as_number)) else { return };
        let moved = |total: &Number| if sign == Sign::Added { total + amount } else { total - amount };
        self.totals.update(cells, key, |total| {
            if record.doubt.is_none() || amount.is_negative() {
                total.least = moved(&total.least);
            }
            if record.doubt.is_none() || !amount.is_negative() {
                total.most = moved(&total.most);
            }
            total.doubt = record.doubt.clone().or(total.doubt.take());
        });
    }

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        let field = &self.field;
        match field.get(record.value) {
            Some(Value::Number(_)) => {}
            None | Some(Value::Null) => return record.flawed(field, &key::Flaw::Missing, scene),
            Some(odd) => {
                return record.violates(scene, || {
                    format!("{record} has {field}={}, which cannot be summed: {}", shown(odd), why_no_number(odd))
                });
            }
        }
        let Some((key, limit)) = self.limit_for(record, scene) else { return };
        let total = self.totals.get(scene.cells, &key).unwrap_or_default();
        if total.least > limit && record.doubt.is_none() {
            scene
                .findings
                .tally(Fault::Breach, &key, record.call(), || self.line(record.subject, &key, &total.least, &limit));
        } else if let Some(doubt) = total.doubt.filter(|_| total.most > limit) {
            scene.findings.doubt(record.call(), &doubt);
        }
    }

    /// A total of nothing is 0, which a negative bound does not allow.
    fn end(&self, subject: &Subject, scene: &mut Scene<'_>) {
        if let (Bound::Fixed(limit), None) = (&self.bound, self.totals.get(scene.cells, NO_KEY))
            && limit.is_negative()
        {
            scene.findings.total(Fault::Shortfall, None, || self.line(subject, NO_KEY, &Number::ZERO, limit));
        }
    }

    fn relation(&self) -> Option<&Relation> {
        if let Bound::Related(relation) = &self.bound { Some(relation) } else { None }
    }
}
