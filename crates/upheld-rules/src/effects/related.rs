//! The join behind `related(resource, field, on=key)`.

use upheld_model::text::bare;
use upheld_model::{Diagnostic, Path, Value};

use super::{Origin, Record, Source, Tally};
use crate::cells::{Cells, Mark, NO_KEY, Slot};
use crate::choose::Doubt;
use crate::compile::Compiler;
use crate::key;
use crate::monitor::Scene;
use crate::records::{Change, ChangeKind, Sign};
use crate::statement::{Argument, Given};

#[derive(Debug)]
pub(super) struct Relation {
    pub(super) source: Source,
    pub(super) field: Path,
    pub(super) on: Path,
    index: Slot<Lookup>,
    /// The newest record that could not be known, and so may have replaced any other.
    lost: Slot<Mark>,
}

/// The related records of one key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lookup {
    tally: Tally,
    /// The newest of them and when it came, until any is removed.
    newest: Option<(Value, u64)>,
}

impl Relation {
    /// The relation that the argument `param` names, if it is a `related(...)`.
    pub(super) fn new(param: &str, compiler: &mut Compiler<'_>) -> Result<Option<Self>, Diagnostic> {
        let Some(Argument { given: Given::Related(related), .. }) = compiler.statement.argument(param) else {
            return Ok(None);
        };
        let shared = compiler.resource(&related.resource).is_some_and(|resource| resource.shelves.is_shared());
        Ok(Some(Self {
            source: Source::new(related.resource.clone(), compiler),
            field: compiler.parse_path(param, &related.field)?,
            on: compiler.parse_path(param, &related.on)?,
            index: compiler.slots().next(shared),
            lost: compiler.slots().next(shared),
        }))
    }

    pub(super) fn changed(&self, change: &Change<'_>, cells: &mut dyn Cells) {
        match change.kind {
            _ if self.source.in_run != Some(change.resource) => {}
            ChangeKind::Counted { value, doubt, sign } => self.count(value, doubt, sign, change.act.order, cells),
            ChangeKind::Lost { doubt, is_placed: false } => {
                self.lost.set(cells, NO_KEY, change.act.mark(Some(doubt.clone())));
            }
            ChangeKind::Lost { .. } | ChangeKind::Arrived { .. } => {}
        }
    }

    pub(super) fn count(&self, value: &Value, doubt: Option<&Doubt>, sign: Sign, order: u64, cells: &mut dyn Cells) {
        if let Ok(key) = key::usable(&self.on, value) {
            self.index.update(cells, key, |lookup| {
                lookup.tally.count(doubt, sign);
                lookup.newest = (sign == Sign::Added).then(|| (value.clone(), order));
            });
        }
    }

    /// The field of the one record that `record` is related to by `key`. Where there is none, that is reported.
    pub(super) fn value_for(&self, record: &Record<'_>, key: &Value, scene: &mut Scene<'_>) -> Option<Value> {
        let Self { source, field, on, .. } = self;
        let Lookup { tally, newest } = self.index.get(scene.cells, key).unwrap_or_default();
        let known_since = newest.as_ref().map_or(0, |(_, order)| *order);
        let lost = self.lost.get(scene.cells, NO_KEY).filter(|lost| lost.order > known_since);
        let keyed = || format!("{on}={}", bare(key));
        if tally.sure > 1 {
            record.violates(scene, || {
                format!("{} {source} have {}, so the related record is not unique", tally.sure, keyed())
            });
        } else if let Some(doubt) = tally.doubt.or(lost.and_then(|lost| lost.doubt)) {
            scene.findings.doubt(record.call(), &doubt);
        } else if let Some((related, _)) = newest {
            match key::usable(field, &related) {
                Ok(value) => return Some(value.clone()),
                Err(flaw) => record
                    .lacks(scene, format!("the record of {source} with {} {}", keyed(), flaw.describe("field", field))),
            }
        } else {
            let absence = if let Origin::World(_) = record.origin { "there is no" } else { "the run had seen no" };
            record.lacks(scene, format!("{record} has {}, and {absence} such record of {source}", keyed()));
        }
        None
    }
}
