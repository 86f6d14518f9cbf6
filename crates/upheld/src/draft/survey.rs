//! One pass over the runs, which counts the patterns that suggest a rule.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use upheld_model::{Call, Run, Value};
use upheld_read::Recording;

use super::arguments::{ceiling, is_a_choice};
use super::names::{Field, Verb};
use super::outcomes::{self, Sign};
use crate::batches::in_order;

/// Fixed, so that what the limits leave out does not depend on the number of cores.
const RUNS_A_TASK: usize = 32;
const MOST_FACTS: usize = 100_000;
/// Values stop being noted first, as free text would crowd out all else.
const MOST_FACTS_FOR_VALUES: usize = 20_000;
const MOST_TOOLS_A_KEY: usize = 16;
const MOST_FIELDS: usize = 64;

/// A tool, and one of its arguments.
pub(super) type Argument<'a> = (&'a str, &'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fact<'a> {
    Called(&'a str),
    WithArguments(&'a str),
    Given(Argument<'a>),
    Key(Argument<'a>),
    Choice(Argument<'a>, &'a str),
    /// A number, rounded up.
    UpTo(Argument<'a>, u64),
    /// The first tool was called after the second, with the same key.
    After(Argument<'a>, Argument<'a>),
    /// An argument has its like in the record that `reader` gave for the same key.
    Related {
        argument: Argument<'a>,
        key: &'a str,
        reader: &'a str,
        field: &'a str,
    },
    Shows(Sign),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub(super) runs: usize,
    pub(super) calls: usize,
    latest_run: usize,
}

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub(super) runs: usize,
    facts: BTreeMap<Fact<'a>, Count>,
}

/// Surveys a few runs, and reads each name once.
#[derive(Default)]
struct Surveyor<'a> {
    survey: Survey<'a>,
    verbs: HashMap<&'a str, Verb>,
    fields: HashMap<&'a str, Field>,
}

impl<'a> Survey<'a> {
    pub(super) fn of(runs: &'a [Recording]) -> Self {
        let work = |_: &Self, runs: &'a [Recording]| {
            let mut surveyor = Surveyor::default();
            runs.iter().for_each(|recording| surveyor.run(&recording.run));
            surveyor.survey
        };
        let mut whole = Self::default();
        let Ok(()) = in_order(runs.chunks(RUNS_A_TASK).collect(), &mut whole, work, |whole, part| {
            whole.absorb(part);
            Ok::<(), Infallible>(())
        });
        whole
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = (Fact<'a>, Count)> {
        self.facts.iter().map(|(fact, count)| (*fact, *count))
    }

    pub(super) fn count(&self, fact: Fact<'a>) -> Count {
        self.facts.get(&fact).copied().unwrap_or_default()
    }

    /// The calls that came before one to `tool` with the same key, and in how many runs.
    pub(super) fn before(&self, tool: Argument<'a>) -> impl Iterator<Item = (Argument<'a>, usize)> {
        self.facts.range(Fact::After(tool, ("", ""))..).map_while(move |(fact, count)| match *fact {
            Fact::After(later, earlier) if later == tool => Some((earlier, count.runs)),
            _ => None,
        })
    }

    /// The `when` that a rule needs if some calls go without the argument.
    pub(super) fn when_given(&self, argument: Argument<'a>) -> String {
        if self.count(Fact::Given(argument)).calls >= self.count(Fact::WithArguments(argument.0)).calls {
            return String::new();
        }
        let field = format!("args[{}]", Value::from(argument.1));
        format!(", when={}", Value::from(format!("has({field}) && {field} != null")))
    }

    pub(super) fn lacks_arguments(&self) -> bool {
        self.facts().any(|(fact, count)| {
            matches!(fact, Fact::Called(tool) if self.count(Fact::WithArguments(tool)).calls < count.calls)
        })
    }

    fn absorb(&mut self, part: Self) {
        self.runs += part.runs;
        for (fact, more) in part.facts {
            if let Some(count) = self.entry(fact) {
                count.runs += more.runs;
                count.calls += more.calls;
            }
        }
    }

    fn note(&mut self, fact: Fact<'a>) {
        let run = self.runs;
        if let Some(count) = self.entry(fact) {
            count.runs += usize::from(count.latest_run != run);
            count.calls += 1;
            count.latest_run = run;
        }
    }

    fn entry(&mut self, fact: Fact<'a>) -> Option<&mut Count> {
        let most = if matches!(fact, Fact::Choice(..)) { MOST_FACTS_FOR_VALUES } else { MOST_FACTS };
        if self.facts.len() < most { Some(self.facts.entry(fact).or_default()) } else { self.facts.get_mut(&fact) }
    }
}

impl<'a> Surveyor<'a> {
    fn run(&mut self, run: &'a Run) {
        self.survey.runs += 1;
        // For each value of a key, the newest call of each tool that was given it.
        let mut earlier: HashMap<&Value, Vec<(&str, &Call)>> = HashMap::new();
        for call in run.calls() {
            let tool = call.tool.as_str();
            self.survey.note(Fact::Called(tool));
            outcomes::signs(call).for_each(|sign| self.survey.note(Fact::Shows(sign)));
            if call.args.value().is_some() {
                self.survey.note(Fact::WithArguments(tool));
            }
            let only_reads = self.verb(tool) == Verb::Reads;
            for (name, value) in fields(call.args.value()) {
                let field = self.field(name);
                if !only_reads {
                    self.argument((tool, name), field, value);
                }
                if field != Field::Key || !matches!(value, Value::String(_) | Value::Number(_)) {
                    continue;
                }
                let calls = earlier.entry(value).or_default();
                calls.retain(|(key, other)| (other.tool.as_str(), *key) != (tool, name));
                if !only_reads {
                    self.survey.note(Fact::Key((tool, name)));
                    calls.iter().for_each(|(key, other)| self.pair((call, name), (other, key)));
                }
                if calls.len() < MOST_TOOLS_A_KEY {
                    calls.push((name, call));
                }
            }
        }
    }

    fn argument(&mut self, argument: Argument<'a>, field: Field, value: &'a Value) {
        let fact = match (field, value) {
            (Field::Other, _) => return,
            (Field::Choice, Value::String(text)) => is_a_choice(text).then(|| Fact::Choice(argument, text)),
            (Field::Money | Field::Quantity, Value::Number(number)) => {
                ceiling(number).map(|top| Fact::UpTo(argument, top))
            }
            _ => None,
        };
        fact.into_iter().chain([Fact::Given(argument)]).for_each(|fact| self.survey.note(fact));
    }

    fn pair(&mut self, (call, key): (&'a Call, &'a str), (earlier, its_key): (&'a Call, &'a str)) {
        // Keys of two kinds may share a value by chance.
        if call.tool == earlier.tool || key != its_key && key != "id" && its_key != "id" {
            return;
        }
        let (tool, reader) = (call.tool.as_str(), earlier.tool.as_str());
        self.survey.note(Fact::After((tool, key), (reader, its_key)));
        let record = earlier.result.value().filter(|record| record.get(key).is_some());
        if record.is_none() || self.verb(reader).changes_things() {
            return;
        }
        for (name, value) in fields(call.args.value()).filter(|(name, _)| *name != key) {
            let kind = self.field(name);
            for (field, known) in fields(record) {
                let is_related = match (value, known) {
                    (Value::Number(_), Value::Number(_)) if kind == Field::Money => self.field(field) == Field::Money,
                    _ => name == field && value == known && (kind == Field::Key || name == "currency"),
                };
                if is_related {
                    self.survey.note(Fact::Related { argument: (tool, name), key, reader, field });
                }
            }
        }
    }

    fn verb(&mut self, tool: &'a str) -> Verb {
        *self.verbs.entry(tool).or_insert_with(|| Verb::of(tool))
    }

    fn field(&mut self, name: &'a str) -> Field {
        *self.fields.entry(name).or_insert_with(|| Field::of(name))
    }
}

/// The first fields of a map that are not null.
pub(super) fn fields(map: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    let entries = map.and_then(Value::as_map).into_iter().flat_map(|map| map.iter()).take(MOST_FIELDS);
    entries.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.as_str(), value))
}
