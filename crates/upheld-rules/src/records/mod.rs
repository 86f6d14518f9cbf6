//! Records that a run yields, so that rules on records need no world.

mod shelves;
mod suppositions;
mod view;

use upheld_model::text::safe;
use upheld_model::{Map, NamePattern, Number, Outcome, Path, Segment, Text, Value};

pub(crate) use shelves::{Census, Reading, Shelf, Shelves};
pub(crate) use suppositions::Suppositions;
pub(crate) use view::View;

use crate::act::{Act, Subject};
use crate::cells::{Cells, Entry};
use crate::choose::{Doubt, Selector};
use crate::condition::Shape;
use crate::key::{self, Flaw};
use crate::near_names::is_respelt;

/// One entry of a contract's `records`.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) name: Text,
    pub(crate) from: Selector,
    pub(crate) take: Take,
    /// The part to take. A list there yields a record each.
    pub(crate) part: Option<Path>,
    /// The path of `key` or `group_by`.
    pub(crate) by: Option<Path>,
    pub(crate) shelves: Shelves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Take {
    Result,
    Args,
    Call,
}

/// What happened to the records of one resource.
pub(crate) struct Change<'a> {
    pub(crate) resource: usize,
    pub(crate) act: &'a Act<'a>,
    pub(crate) kind: ChangeKind<'a>,
}

pub(crate) enum ChangeKind<'a> {
    /// A record comes or goes. With a doubt, it may be no record at all.
    Counted { value: &'a Value, doubt: Option<&'a Doubt>, sign: Sign },
    /// The act's own record has been counted, and is due to be judged.
    Arrived { value: &'a Value, doubt: Option<&'a Doubt> },
    /// The act may have yielded a record that cannot be known. If `is_placed`, its key is known, and the older
    /// record of that key has gone.
    Lost { doubt: &'a Doubt, is_placed: bool },
    /// The result of a tool that the resource names outright lacks this path, and so is no record.
    PassedOver(&'a Path),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Added,
    Removed,
}

pub(crate) type Listener<'l> = dyn FnMut(&Change<'_>, &mut dyn Cells) + 'l;

impl Resource {
    pub(crate) fn expire(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        self.shelves.expire(act, cells, listener);
    }

    pub(crate) fn start(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        if self.take != Take::Result {
            self.collect(act, cells, listener);
        }
    }

    pub(crate) fn returned(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        match self.take {
            Take::Result => self.collect(act, cells, listener),
            Take::Call if self.from.chooses(act).possible().is_some() => self.shelves.note_return(act, cells),
            Take::Call | Take::Args => {}
        }
    }

    /// Whether the records are attempts, with a retry as a record of its own.
    pub(crate) fn holds_attempts(&self) -> bool {
        self.take != Take::Result && !self.shelves.keeps_newest()
    }

    /// Whether the records are those of `take: call`, whole.
    pub(crate) fn holds_calls(&self) -> bool {
        self.take == Take::Call && self.part.is_none()
    }

    /// How a condition sees the records.
    pub(crate) fn shape(&self) -> Shape {
        match &self.by {
            None => Shape::List,
            Some(_) if self.shelves.keeps_newest() => Shape::Map,
            Some(_) => Shape::MapOfLists,
        }
    }

    fn collect(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        let Some(doubt) = self.from.chooses(act).possible() else { return };
        let whole = match self.taken(act) {
            Ok(whole) => whole,
            Err(why) => return self.shelves.lose(self.key_in_args(act), act, &why, cells, listener),
        };
        match self.part.as_ref().map(|path| (path, path.all(&whole))) {
            None => self.put_all([&whole], doubt, act, cells, listener),
            Some((_, Some(parts))) => {
                self.put_all(parts.into_iter().flat_map(Value::one_or_many), doubt, act, cells, listener);
            }
            Some((path, None)) => self.lacks(&whole, path, &Flaw::Missing, act, cells, listener),
        }
    }

    fn put_all<'v>(
        &self,
        records: impl IntoIterator<Item = &'v Value>,
        doubt: Option<Doubt>,
        act: &Act<'_>,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        for value in records {
            let key = match self.by.as_ref().map(|path| (path, key::usable(path, value))) {
                None => &Value::Null,
                Some((_, Ok(key))) => key,
                Some((path, Err(flaw))) => {
                    self.lacks(value, path, &flaw, act, cells, listener);
                    continue;
                }
            };
            self.shelves.put(key, Entry { value: value.clone(), mark: act.mark(doubt.clone()) }, act, cells, listener);
        }
    }

    fn taken(&self, act: &Act<'_>) -> Result<Value, Doubt> {
        match (self.take, act.subject) {
            (Take::Call, _) => Ok(described(act)),
            (_, Subject::Message(message)) => {
                message.text.clone().map(Value::from).ok_or_else(|| format!("{act} has no recorded text").into())
            }
            (Take::Args, _) => act.args().cloned(),
            (Take::Result, _) => act.result().cloned(),
        }
    }

    /// A result without the path is no record, since many tools return other things. An attempt is one all the same.
    fn lacks(
        &self,
        value: &Value,
        path: &Path,
        flaw: &Flaw,
        act: &Act<'_>,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        if self.take != Take::Result || !matches!(flaw, Flaw::Missing) {
            let why = format!("{act} {}", flaw.describe("field", path));
            self.shelves.lose(None, act, &why.into(), cells, listener);
        } else if let Some((field, found)) = respelt(path, value) {
            let key = Some(found).filter(|_| self.by.as_ref().is_some_and(|by| std::ptr::eq(by, path)));
            // A record of that very key shows that the path is right, and that this tool has a spelling of its own.
            if key.is_none_or(|key| !self.shelves.has_had(cells, key)) {
                let (field, name) = (safe(field), safe(&self.name));
                let why = format!("the result of {act} has `{field}`, but the records `{name}` are read by `{path}`");
                self.shelves.lose(key, act, &why.into(), cells, listener);
            }
        } else if self.from.patterns().all(NamePattern::is_literal) {
            listener(&Change { resource: self.shelves.resource(), act, kind: ChangeKind::PassedOver(path) }, cells);
        }
    }

    /// The key that an unrecorded result would have had, going by the call's arguments.
    fn key_in_args<'a>(&self, act: &Act<'a>) -> Option<&'a Value> {
        key::usable(self.by.as_ref().filter(|_| self.part.is_none())?, act.args().ok()?).ok()
    }
}

/// The field that `path` misspells, and what the path would lead to if it were spelt that way.
fn respelt<'v>(path: &Path, whole: &'v Value) -> Option<(&'v Text, &'v Value)> {
    let mut slip = None;
    let found = path.segments().iter().try_fold(whole, |value, segment| match segment {
        Segment::Key(key) => value.get(key).or_else(|| {
            let (field, inner) = value.as_map()?.iter().find(|(field, _)| is_respelt(key, field))?;
            slip = Some(field);
            Some(inner)
        }),
        Segment::Index(index) => value.as_list()?.get(*index),
        Segment::Each => value.as_list()?.first(),
    })?;
    slip.zip(Some(found).filter(|found| !found.is_null()))
}

/// Whether `path` leads into a part of a `take: call` record that the source did not record or could not tell.
pub(crate) fn is_unrecorded(call: &Value, path: &Path) -> bool {
    let is_open =
        |outcome: &Value| [Outcome::Returned, Outcome::Pending].iter().any(|open| *outcome == open.name().into());
    let is_call = call.get("tool").is_some();
    match path.as_str().split(['.', '[']).next().unwrap_or_default() {
        "outcome" => call.get("outcome").is_some_and(is_open),
        part @ ("args" | "result") => is_call && call.get(part).is_none(),
        "text" => !is_call && call.get("text").is_none(),
        "time" => call.get("time").is_none(),
        _ => false,
    }
}

/// The record of `take: call`. What was not recorded is absent.
fn described(act: &Act<'_>) -> Value {
    let seconds = act.time.and_then(|nanos| format!("{nanos}e-9").parse::<Number>().ok()).map(Value::from);
    let text = if let Subject::Message(message) = act.subject { message.text.clone() } else { None };
    let members = [
        ("tool", act.name().cloned().map(Value::from)),
        ("args", act.args().ok().cloned()),
        ("result", act.result().ok().cloned()),
        ("outcome", act.call().map(|_| act.outcome().name().into())),
        ("index", act.position().and_then(|position| u64::try_from(position).ok()).map(Value::from)),
        ("text", text.map(Value::from)),
        ("time", seconds),
    ];
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect::<Map>().into()
}
