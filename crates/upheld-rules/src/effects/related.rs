//! The join behind `related(resource, field, on=key)`.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use upheld_model::text::bare;
use upheld_model::{Diagnostic, Path, Value};

use super::{Origin, Record, Source, Tally};
use crate::cells::{Cells, Mark, NO_KEY, Slot};
use crate::choose::Doubt;
use crate::compile::Compiler;
use crate::key::{self, Flaw};
use crate::monitor::Scene;
use crate::records::{self, Change, ChangeKind, Sign};
use crate::statement::{Argument, Given};
use crate::window::UNTIMED;

#[derive(Debug)]
pub(super) struct Relation {
    pub(super) source: Source,
    pub(super) field: Path,
    pub(super) on: Path,
    has_window: bool,
    /// Whether the newest record for a value of `on` replaces the others, and so makes up for any that was lost.
    is_keyed: bool,
    index: Slot<Lookup>,
    /// The newest record that could not be known, and so may have replaced any other.
    lost: Slot<Mark>,
}

/// The related records of one key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lookup {
    tally: Tally,
    /// Each of them and when it came, oldest first.
    records: VecDeque<(Value, u64)>,
}

impl Relation {
    /// The relation that the argument `param` names, if it is a `related(...)`.
    pub(super) fn new(param: &str, compiler: &mut Compiler<'_>) -> Result<Option<Self>, Diagnostic> {
        let Some(Argument { given: Given::Related(related), .. }) = compiler.statement.argument(param) else {
            return Ok(None);
        };
        let on = compiler.parse_path(param, &related.on)?;
        let resource = compiler.resource(&related.resource);
        let shared = resource.is_some_and(|resource| resource.shelves.is_shared());
        let has_window = resource.is_some_and(|resource| resource.shelves.has_window());
        let is_keyed =
            resource.is_some_and(|resource| resource.shelves.keeps_newest() && resource.by.as_ref() == Some(&on));
        Ok(Some(Self {
            source: Source::new(related.resource.clone(), compiler),
            field: compiler.parse_path(param, &related.field)?,
            on,
            has_window,
            is_keyed,
            index: compiler.slots().next(shared),
            lost: compiler.slots().next(shared),
        }))
    }

    pub(super) fn changed(&self, change: &Change<'_>, cells: &mut dyn Cells) {
        let Change { act, .. } = change;
        match change.kind {
            _ if self.source.in_run != Some(change.resource) => {}
            ChangeKind::Counted { value, doubt, sign } => self.count(value, doubt, sign, act.order, cells),
            ChangeKind::Arrived { value, .. } if self.source.holds_calls && records::is_unrecorded(value, &self.on) => {
                self.lost.set(cells, NO_KEY, act.mark(Some(format!("{act} has no recorded {}", self.on).into())));
            }
            ChangeKind::Lost { doubt, is_placed } if !(is_placed && self.is_keyed) => {
                self.lost.set(cells, NO_KEY, act.mark(Some(doubt.clone())));
            }
            ChangeKind::Lost { .. } | ChangeKind::Arrived { .. } | ChangeKind::PassedOver(_) => {}
        }
    }

    pub(super) fn count(&self, value: &Value, doubt: Option<&Doubt>, sign: Sign, order: u64, cells: &mut dyn Cells) {
        if let Ok(key) = key::usable(&self.on, value) {
            self.index.update(cells, key, |lookup| {
                lookup.tally.count(doubt, sign);
                if sign == Sign::Added {
                    // Nearly every key has one record, and a list would begin with room for four.
                    if lookup.records.is_empty() {
                        lookup.records.reserve_exact(1);
                    }
                    lookup.records.push_back((value.clone(), order));
                } else if let Some(position) = lookup.records.iter().position(|(kept, _)| kept == value) {
                    lookup.records.remove(position);
                }
            });
        }
    }

    /// The field of the one record that `record` is related to by `key`. Where there is none, that is reported.
    pub(super) fn value_for(&self, record: &Record<'_>, key: &Value, scene: &mut Scene<'_>) -> Option<Value> {
        let Self { source, field, on, .. } = self;
        let (tally, newest) =
            self.index.update(scene.cells, key, |lookup| (lookup.tally.clone(), lookup.records.back().cloned()));
        let known_since = newest.as_ref().filter(|_| self.is_keyed).map_or(0, |(_, order)| *order);
        let lost = self.lost.get(scene.cells, NO_KEY).filter(|lost| lost.order > known_since);
        let keyed = || format!("{on}={}", bare(key));
        if self.has_window && matches!(record.origin, Origin::Run(act) if act.time.is_none()) {
            scene.findings.doubt(record.call(), UNTIMED);
        } else if tally.sure > 1 {
            let line = format!("{} {source} have {}, so the related record is not unique", tally.sure, keyed());
            record.shares_fault(scene, &line);
        } else if let Some(doubt) = tally.doubt.or(lost.and_then(|lost| lost.doubt)) {
            scene.findings.doubt(record.call(), &doubt);
        } else if let Some((related, _)) = newest {
            match field.get(&related) {
                None | Some(Value::Null) => {
                    let flaw = Flaw::Missing.describe("field", field);
                    record.lacks(scene, format!("the record of {source} with {} {flaw}", keyed()));
                }
                value => return value.cloned(),
            }
        } else {
            let absence = if let Origin::World(_) = record.origin { "there is no" } else { "the run had seen no" };
            record.lacks(scene, format!("{record} has {}, and {absence} such record of {source}", keyed()));
        }
        None
    }
}
