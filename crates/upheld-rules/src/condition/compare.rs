//! Equality, order and look-up. Where a value was not kept exactly, the answer is a failure and never a guess.

use std::cmp::Ordering;

use upheld_model::{Text, Value};

use super::arithmetic::ratio;
use super::meter::{Fault, Meter, Outcome, refuse};
use super::term::{Entries, Term};

/// Whether any test gives `wanted`. A failure counts only if none does.
pub(super) fn any_is<T>(
    wanted: bool,
    meter: &mut Meter,
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(&mut Meter, T) -> Outcome<bool>,
) -> Outcome<bool> {
    let mut otherwise = Ok(false);
    for item in items {
        meter.spend(1)?;
        match test(meter, item) {
            Ok(answer) if answer == wanted => return Ok(true),
            Ok(_) => {}
            Err(fault) => otherwise = otherwise.and(Err(fault)),
        }
    }
    otherwise
}

pub(super) fn equal(meter: &mut Meter, left: &Term, right: &Term) -> Outcome<bool> {
    if left.type_name() != right.type_name() {
        // A lost character leaves a string a string, but `NaN` may have stood for anything.
        for term in [left, right].into_iter().filter(|term| term.as_text().is_none()) {
            term.expect_exact(meter)?;
        }
        return Ok(false);
    }
    if left.is_list() || left.is_map() {
        let (ours, theirs) = (left.entries(meter)?, right.entries(meter)?);
        // Keys are otherwise found by a scan, which is quadratic.
        if left.is_map()
            && ours.len() == theirs.len()
            && let (Ok(Some(left)), Ok(Some(right))) = (left.to_key(meter), right.to_key(meter))
        {
            return Ok(left == right);
        }
        let differs = ours.len() != theirs.len()
            || any_is(false, meter, ours.iter().zip(theirs.values()), |meter, ((key, ours), theirs)| {
                let theirs = match right {
                    _ if right.is_list() => Some(theirs),
                    Term::Data(_) if key.as_text().is_none() => None,
                    _ => look_up(meter, right, &key)?,
                };
                theirs.map_or(Ok(false), |theirs| equal(meter, &ours, &theirs))
            })?;
        return Ok(!differs);
    }
    left.expect_exact(meter)?;
    right.expect_exact(meter)?;
    Ok(match (left, right) {
        (Term::Data(left), Term::Data(right)) => left == right,
        (Term::Type(left), Term::Type(right)) => left == right,
        _ => order(meter, left, right)?.is_eq(),
    })
}

pub(super) fn order(meter: &mut Meter, left: &Term, right: &Term) -> Outcome<Ordering> {
    Ok(match (left, right) {
        (Term::Data(Value::Number(left)), Term::Data(Value::Number(right))) => left.cmp(right),
        (Term::Data(Value::String(_)), Term::Data(Value::String(_))) => {
            left.exact_text(meter)?.cmp(right.exact_text(meter)?)
        }
        (Term::Data(Value::Bool(left)), Term::Data(Value::Bool(right))) => left.cmp(right),
        (Term::Time(left), Term::Time(right)) => left.cmp(right),
        (Term::Duration(left), Term::Duration(right)) => left.cmp(right),
        _ => ratio(meter, left)?.cmp(&ratio(meter, right)?),
    })
}

/// The value under a key of a map or an index of a list.
pub(super) fn look_up<'a>(meter: &mut Meter, container: &Term<'a>, key: &Term) -> Outcome<Option<Term<'a>>> {
    match container {
        Term::Data(Value::Map(map)) => {
            key.expect_exact(meter)?;
            meter.spend(map.len() / 4)?;
            let found = match key.as_data() {
                Some(Value::String(name)) => map.get(name),
                // JSON and YAML can hold such a key only as text.
                Some(scalar @ (Value::Number(_) | Value::Bool(_))) => map.get(&scalar.to_string()),
                _ => return Err(Fault::Types),
            };
            Ok(found.cloned().map(Term::Data))
        }
        Term::Map(entries) => find(meter, entries, key),
        Term::Records(records) if records.is_map() => match key.to_key(meter)? {
            Some(key) => Ok(records.get(&key)?.map(Term::Data)),
            None => Ok(None),
        },
        _ if key.as_text().is_some() || !(container.is_list() || key.as_number().is_some()) => Ok(None),
        Term::Records(records) => Ok(records.get(&(key.count()? as u64).into())?.map(Term::Data)),
        _ => Ok(Entries::Of(container.clone()).at(key.count()?).map(|(_, item)| item)),
    }
}

fn find<'a>(meter: &mut Meter, entries: &[(Term<'a>, Term<'a>)], key: &Term) -> Outcome<Option<Term<'a>>> {
    for (known, value) in entries {
        meter.spend(1)?;
        if equal(meter, known, key)? {
            return Ok(Some(value.clone()));
        }
    }
    Ok(None)
}

/// Whether a list has the item, or a map has it as a key.
pub(super) fn contains(meter: &mut Meter, container: &Term, item: &Term) -> Outcome<bool> {
    match container {
        Term::Records(records) if records.is_map() => {
            item.to_key(meter)?.map_or(Ok(false), |key| Ok(records.contains(&key)?))
        }
        Term::List(items) => any_is(true, meter, items.iter(), |meter, known| equal(meter, known, item)),
        _ if container.is_map() => Ok(look_up(meter, container, item)?.is_some()),
        _ => {
            let items = container.entries(meter)?;
            any_is(true, meter, items.values(), |meter, known| equal(meter, &known, item))
        }
    }
}

pub(super) fn new_map<'a>(meter: &mut Meter, entries: Vec<(Term<'a>, Term<'a>)>) -> Outcome<Term<'a>> {
    let mut keys = Set::default();
    for (key, _) in &entries {
        key.expect_exact(meter)?;
        if !keys.insert(meter, key.clone())? {
            return refuse(format!("the key {key} is repeated"));
        }
    }
    Ok(Term::Map(entries.into()))
}

/// Plain data is hashed, so that sets of it cost no more than their size.
#[derive(Default)]
pub(super) struct Set<'a> {
    hashed: foldhash::HashSet<Value>,
    unhashed: Vec<Term<'a>>,
    all: Vec<Term<'a>>,
}

impl<'a> Set<'a> {
    pub(super) fn of(meter: &mut Meter, list: &Term<'a>) -> Outcome<Self> {
        let mut set = Self::default();
        list.items(meter)?.values().for_each(|item| set.add(meter, item));
        Ok(set)
    }

    fn add(&mut self, meter: &mut Meter, item: Term<'a>) {
        match item.to_key(meter) {
            Ok(Some(key)) => drop(self.hashed.insert(key)),
            _ => self.unhashed.push(item.clone()),
        }
        self.all.push(item);
    }

    pub(super) fn contains(&self, meter: &mut Meter, item: &Term) -> Outcome<bool> {
        let others = match item.to_key(meter) {
            Ok(Some(key)) if self.hashed.contains(&key) => return Ok(true),
            Ok(Some(_)) => &self.unhashed,
            _ => &self.all,
        };
        meter.spend(1)?;
        any_is(true, meter, others, |meter, known| equal(meter, known, item))
    }

    /// Whether the item is new.
    pub(super) fn insert(&mut self, meter: &mut Meter, item: Term<'a>) -> Outcome<bool> {
        let is_new = !self.contains(meter, &item)?;
        if is_new {
            self.add(meter, item);
        }
        Ok(is_new)
    }

    pub(super) fn into_list(self) -> Term<'a> {
        self.all.into()
    }
}

/// The items in the order of their keys. Those with equal keys keep their own.
pub(super) fn sorted<'a>(meter: &mut Meter, mut keyed: Vec<(Term<'a>, Term<'a>)>) -> Outcome<Term<'a>> {
    // The comparisons are checked and paid for first, because a sort cannot stop halfway.
    let rounds = keyed.len().checked_ilog2().unwrap_or(0) as usize + 1;
    let has_fraction = keyed.iter().any(|(key, _)| matches!(key, Term::Fraction(_)));
    for (key, _) in &keyed {
        let first = keyed.first().map_or(key, |(first, _)| first);
        if let Err(fault) = order(meter, first, key) {
            return if matches!(fault, Fault::Types) {
                refuse(format!("{first} and {key} have no order"))
            } else {
                Err(fault)
            };
        }
        meter.spend(rounds)?;
        meter.spend_bytes(key.as_text().map_or(0, Text::len) * rounds)?;
        for _ in (0..rounds).filter(|_| has_fraction) {
            ratio(meter, key)?;
        }
    }
    keyed.sort_by(|(left, _), (right, _)| order(&mut Meter::new(None), left, right).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, item)| item).collect::<Vec<_>>().into())
}
