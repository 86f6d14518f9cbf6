//! Rules on records. One piece of code judges a world and the records of a run.
//!
//! Each rule counts a record, and judges it against all that has been counted. In a run, that happens as each record
//! comes. In a world, every record is counted before any is judged, since their order means nothing.

pub(crate) mod count;
pub(crate) mod idempotent;
pub(crate) mod matches;
mod related;
pub(crate) mod sum;
mod tally;
pub(crate) mod unique;

use std::collections::BTreeSet;
use std::fmt::{self, Debug};

use upheld_model::text::{bare, safe};
use upheld_model::{Path, Run, Text, Value, World};

pub(crate) use related::Lookup;
use related::Relation;
pub(crate) use sum::Total;
pub(crate) use tally::Tally;

use crate::act::Act;
use crate::catalogue::{Built, Param, ParamKind};
use crate::cells::{Cells, Mark, NO_KEY, Slot};
use crate::choose::{Answer, Doubt};
use crate::compile::{Compiler, RuleSet};
use crate::findings::Fault;
use crate::key::{self, Flaw};
use crate::monitor::{Monitor, Scene};
use crate::records::{self, Change, ChangeKind, Resource, Sign};

const RESOURCE: Param = Param::positional("resource", ParamKind::Name, "The records to read.");

trait Effect: Debug + Send + Sync + 'static {
    fn count(&self, _record: &Record<'_>, _sign: Sign, _cells: &mut dyn Cells) {}

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>);

    fn end(&self, _subject: &Subject, _scene: &mut Scene<'_>) {}

    /// The fields that a record is counted by.
    fn fields(&self) -> Vec<&Path> {
        Vec::new()
    }

    fn relation(&self) -> Option<&Relation> {
        None
    }
}

/// The records that a rule is about.
#[derive(Debug)]
struct Subject {
    source: Source,
    filters: Vec<(Path, Value)>,
    /// For each filter, whether any record had its field. One more place says whether there was any record.
    seen: Slot<usize>,
    /// The newest record that could not be known. It has the scope of the records, so every run that shares them learns of it.
    lost: Slot<Mark>,
    /// The first result that was no record, and why. Once any is one, this has no doubt.
    misfit: Slot<Mark>,
}

/// A resource's name, and its number among the contract's `records` if it is one of them.
#[derive(Debug)]
struct Source {
    name: Text,
    in_run: Option<usize>,
    holds_calls: bool,
    /// Only a result can be passed over for lacking a field.
    holds_results: bool,
}

struct Record<'a> {
    subject: &'a Subject,
    value: &'a Value,
    /// Why it may be no record, or not one that the filters choose.
    doubt: Option<Doubt>,
    origin: Origin<'a>,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    World(usize),
    Run(&'a Act<'a>),
}

#[derive(Debug)]
struct OnRecords<E> {
    subject: Subject,
    effect: E,
    /// Why the run's records cannot answer this rule.
    unfit: Option<String>,
}

impl RuleSet {
    /// The resources that these rules read of a world, related ones included.
    pub fn world_resources(&self) -> BTreeSet<&str> {
        self.rules.iter().flat_map(|rule| rule.monitor.world_resources()).collect()
    }
}

impl crate::Rule {
    /// Why no run can answer it, if only a world can.
    pub fn why_world_is_needed(&self) -> Option<String> {
        self.monitor.why_world_is_needed()
    }
}

impl Subject {
    fn new(compiler: &mut Compiler<'_>) -> Result<Self, upheld_model::Diagnostic> {
        let name = compiler.text(RESOURCE.name).unwrap_or_default();
        let source = Source::new(name, compiler);
        compiler.share_cells_of(&source.name);
        let filters = compiler.statement.value("where").and_then(Value::as_map).into_iter().flat_map(|map| map.iter());
        let filters = filters.map(|(field, value)| Ok((compiler.parse_path("where", field)?, value.clone())));
        Ok(Self {
            source,
            filters: filters.collect::<Result<_, _>>()?,
            seen: compiler.slot(),
            lost: compiler.slot(),
            misfit: compiler.slot(),
        })
    }

    fn judged_by(self, effect: impl Effect) -> Built {
        Ok(Box::new(OnRecords { subject: self, effect, unfit: None }))
    }

    /// The record, unless a filter rules it out.
    fn choose<'a>(&'a self, value: &'a Value, doubt: Option<&Doubt>, origin: Origin<'a>) -> Option<Record<'a>> {
        let record = Record { subject: self, value, doubt: None, origin };
        let passes = |(path, wanted): &(Path, Value)| match key::exact(path, value) {
            _ if record.hides(path) => Answer::Unknown(record.unrecorded(path)),
            Ok(found) => (found == wanted).into(),
            Err(Flaw::Missing) => Answer::No,
            Err(flaw) => Answer::Unknown(format!("{record} {}", flaw.describe("field", path)).into()),
        };
        let exists = doubt.cloned().map_or(Answer::Yes, Answer::Unknown);
        let doubt = self.filters.iter().fold(exists, |answer, filter| answer.and(|| passes(filter))).possible()?;
        Some(Record { doubt, ..record })
    }

    fn note_fields(&self, value: &Value, cells: &mut dyn Cells) {
        for (index, (path, _)) in self.filters.iter().enumerate() {
            self.seen.set_at(cells, NO_KEY, self.filters.len(), 1);
            if path.get(value).is_some() {
                self.seen.set_at(cells, NO_KEY, index, 1);
            }
        }
    }

    fn lose(&self, act: &Act<'_>, doubt: &Doubt, scene: &mut Scene<'_>) {
        self.lost.set(scene.cells, NO_KEY, act.mark(Some(doubt.clone())));
        scene.findings.apply();
        scene.findings.blind(act.position(), doubt);
    }

    fn pass_over(&self, act: &Act<'_>, path: &Path, cells: &mut dyn Cells) {
        if self.misfit.get(cells, NO_KEY).is_none() {
            let why = format!("no result has the field {path} that the records {} are read by", self.source);
            self.misfit.set(cells, NO_KEY, act.mark(Some(why.into())));
        }
    }

    /// Many databases keep a boolean as 0 or 1. A filter in the other spelling would match nothing, and so pass.
    fn doubt_flags(&self, values: &[Value], scene: &mut Scene<'_>) {
        let is_bit = |value: &Value| matches!(value.as_u64(), Some(0 | 1));
        let is_boolean = |value: &Value| value.as_bool().is_some();
        for (path, wanted) in &self.filters {
            let is_respelt = |found: &Value| is_boolean(wanted) && is_bit(found) || is_bit(wanted) && is_boolean(found);
            let mut found = values.iter().filter_map(|value| path.get(value)).filter(|found| !found.is_null());
            if let Some(first) = found.next().filter(|first| is_respelt(first))
                && found.all(is_respelt)
            {
                let (source, held, given) = (&self.source, first.kind(), wanted.kind());
                scene.findings.doubt(None, &format!("{source}.{path} is {held}, and the filter on it is {given}"));
            }
        }
    }

    /// A misspelt filter or path matches nothing, and most rules hold of nothing.
    fn doubt_unseen_fields(&self, scene: &mut Scene<'_>) {
        if let Some(misfit @ Mark { doubt: Some(why), .. }) = &self.misfit.get(scene.cells, NO_KEY) {
            scene.findings.doubt(misfit.position(), why);
        }
        let is_seen = |index| self.seen.get_at(scene.cells, NO_KEY, index).is_some();
        for (index, (path, _)) in self.filters.iter().enumerate() {
            if is_seen(self.filters.len()) && !is_seen(index) {
                scene.findings.doubt(None, &format!("no record of {} has the field {path} to filter on", self.source));
            }
        }
    }
}

/// Such as `refunds with status=paid`.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.source)?;
        for (index, (path, value)) in self.filters.iter().enumerate() {
            write!(f, " {} {path}={}", if index == 0 { "with" } else { "and" }, bare(value))?;
        }
        Ok(())
    }
}

impl Source {
    fn new(name: Text, compiler: &mut Compiler<'_>) -> Self {
        let resource = compiler.resource(&name);
        let in_run = resource.map(|resource| resource.shelves.resource());
        Self {
            name,
            in_run,
            holds_calls: resource.is_some_and(Resource::holds_calls),
            holds_results: resource.is_some_and(|resource| resource.take == records::Take::Result),
        }
    }

    fn in_world<'w>(&self, world: &'w World, scene: &mut Scene<'_>) -> Option<&'w [Value]> {
        world.records(&self.name).map_err(|why| scene.findings.blind(None, &why)).ok()
    }

    fn missing_from_run(&self) -> Option<String> {
        self.in_run
            .is_none()
            .then(|| format!("nothing holds {self}: give a world, or add it to the contract's `records`"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe(&self.name))
    }
}

impl Record<'_> {
    fn call(&self) -> Option<usize> {
        if let Origin::Run(act) = self.origin { act.position() } else { None }
    }

    /// Whether the record stands for a call, and `path` leads into a part of it that is not known.
    fn hides(&self, path: &Path) -> bool {
        matches!(self.origin, Origin::Run(_))
            && self.subject.source.holds_calls
            && records::is_unrecorded(self.value, path)
    }

    fn unrecorded(&self, path: &Path) -> Doubt {
        format!("{self} has no recorded {path}").into()
    }

    fn violates(&self, scene: &mut Scene<'_>, line: impl FnOnce() -> String) {
        scene.findings.accuse(Fault::Breach, self.call(), self.doubt.clone(), line);
    }

    /// A violation that is told once however many records have it, as when the fault is in their related record.
    fn shares_fault(&self, scene: &mut Scene<'_>, line: &str) {
        match &self.doubt {
            Some(doubt) => scene.findings.doubt(self.call(), doubt),
            None => scene.findings.tally(Fault::Breach, &line.into(), self.call(), || line.to_owned()),
        }
    }

    /// Something that the rule needs is absent. A world is the whole truth, so there that is a violation. A run may
    /// only have missed it.
    fn lacks(&self, scene: &mut Scene<'_>, line: String) {
        match self.origin {
            Origin::World(_) => self.shares_fault(scene, &line),
            Origin::Run(_) => scene.findings.doubt(self.call(), &line),
        }
    }

    /// The value at `path`. Where there is none to judge, that is reported.
    fn field(&self, path: &Path, scene: &mut Scene<'_>) -> Option<&Value> {
        key::usable(path, self.value).map_err(|flaw| self.flawed(path, &flaw, scene)).ok()
    }

    fn flawed(&self, path: &Path, flaw: &Flaw, scene: &mut Scene<'_>) {
        let line = format!("{self} {}", flaw.describe("field", path));
        match flaw {
            Flaw::Missing => self.lacks(scene, line),
            Flaw::Inexact(_) => scene.findings.doubt(self.call(), &line),
        }
    }
}

impl fmt::Display for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::World(index) => write!(f, "{}[{index}]", self.subject.source),
            Origin::Run(act) => write!(f, "{act}"),
        }
    }
}

impl<E: Effect> OnRecords<E> {
    fn why_not_on_run(&self) -> Option<String> {
        let related = || self.effect.relation()?.source.missing_from_run();
        self.subject.source.missing_from_run().or_else(related).or_else(|| self.unfit.clone())
    }

    fn judge(&self, record: &Record<'_>, scene: &mut Scene<'_>) {
        scene.findings.apply();
        match (record.origin, self.hidden_field(record)) {
            (Origin::Run(act), Some(path)) => self.subject.lose(act, &record.unrecorded(path), scene),
            _ => self.effect.judge(record, scene),
        }
    }

    fn hidden_field(&self, record: &Record<'_>) -> Option<&Path> {
        self.subject.source.holds_calls.then(|| self.effect.fields())?.into_iter().find(|path| record.hides(path))
    }

    fn finish(&self, scene: &mut Scene<'_>) {
        self.effect.end(&self.subject, scene);
        self.subject.doubt_unseen_fields(scene);
        if let Some(why) = self.subject.lost.get(scene.cells, NO_KEY).and_then(|lost| lost.doubt) {
            scene.findings.blind(None, &why);
        }
    }
}

impl<E: Effect> Monitor for OnRecords<E> {
    fn changed(&self, change: &Change<'_>, scene: &mut Scene<'_>) {
        if let Some(relation) = self.effect.relation() {
            relation.changed(change, scene.cells);
        }
        if self.subject.source.in_run != Some(change.resource) {
            return;
        }
        if let Some(why) = self.why_not_on_run() {
            return scene.findings.blind(None, &why);
        }
        let origin = Origin::Run(change.act);
        match change.kind {
            ChangeKind::Counted { value, doubt, sign } => {
                self.subject.note_fields(value, scene.cells);
                if let Some(record) = self.subject.choose(value, doubt, origin) {
                    self.effect.count(&record, sign, scene.cells);
                }
            }
            ChangeKind::PassedOver(path) => self.subject.pass_over(change.act, path, scene.cells),
            ChangeKind::Arrived { value, doubt } => {
                if self.subject.source.holds_results {
                    self.subject.misfit.set(scene.cells, NO_KEY, Mark::default());
                }
                if let Some(record) = self.subject.choose(value, doubt, origin) {
                    self.judge(&record, scene);
                }
            }
            ChangeKind::Lost { doubt, .. } => self.subject.lose(change.act, doubt, scene),
        }
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        match self.why_not_on_run() {
            Some(why) => scene.findings.blind(None, &why),
            None => self.finish(scene),
        }
    }

    fn world_resources(&self) -> Vec<&str> {
        let related = self.effect.relation().map(|relation| &relation.source);
        std::iter::once(&self.subject.source).chain(related).map(|source| source.name.as_str()).collect()
    }

    fn why_world_is_needed(&self) -> Option<String> {
        self.why_not_on_run()
    }

    fn judge_world(&self, world: &World, scene: &mut Scene<'_>) {
        let Some(values) = self.subject.source.in_world(world, scene) else { return };
        if let Some(relation) = self.effect.relation() {
            let Some(related) = relation.source.in_world(world, scene) else { return };
            related.iter().for_each(|value| relation.count(value, None, Sign::Added, 0, scene.cells));
        }
        values.iter().for_each(|value| self.subject.note_fields(value, scene.cells));
        let records = || {
            values
                .iter()
                .enumerate()
                .filter_map(|(index, value)| self.subject.choose(value, None, Origin::World(index)))
        };
        records().for_each(|record| self.effect.count(&record, Sign::Added, scene.cells));
        records().for_each(|record| self.judge(&record, scene));
        self.subject.doubt_flags(values, scene);
        self.finish(scene);
    }
}
