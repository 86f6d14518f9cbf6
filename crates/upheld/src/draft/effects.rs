//! Candidates on records, from the runs or from a world.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::{Value, World};

use super::candidate::{Candidate, Kind, quoted};
use super::names::{Field, is_key_of, things};
use super::propose::{business_keys, is_usual};
use super::sections::Sections;
use super::survey::{Fact, Survey, fields};

/// Fewer records than this are unique by chance.
const FEWEST_RECORDS: usize = 10;
/// A resource's fields are taken from this many of its records.
const SAMPLE: usize = 100;

pub(super) fn on_runs(survey: &Survey<'_>, sections: &mut Sections) -> Vec<Candidate> {
    let changers = business_keys(survey);
    let mut candidates = Vec::new();
    for (fact, _) in survey.facts() {
        if let Fact::Related { argument: (tool, name), key, reader, field } = fact
            && changers.contains_key(tool)
            && is_usual(survey, fact, tool)
        {
            let (own, parent) = (sections.records(tool, ("take", "args")), sections.records(reader, ("key", key)));
            let mut candidate = relation(Kind::Relation, (&own, name), (&parent, field), key);
            candidate.uses.extend([tool, reader].map(|tool| sections.word(tool)));
            candidates.push(candidate);
        }
    }
    candidates
}

pub(super) fn on_world(world: &World, survey: &Survey<'_>) -> Vec<Candidate> {
    let resources = world.names().filter_map(|name| Some((name, world.records(name).ok()?)));
    let resources: BTreeMap<_, _> =
        resources.map(|(name, records)| (name, (records.len(), columns(records)))).collect();
    let made_once: BTreeSet<(String, &str)> =
        business_keys(survey).into_iter().filter_map(|(tool, keys)| Some((things(tool), *keys.first()?))).collect();
    let mut candidates = Vec::new();
    for (&name, (records, own)) in &resources {
        if let Some(key) = own.iter().find(|field| field.to_lowercase().starts_with("idempotency")) {
            let statement = format!("idempotent({}, key={})", quoted(name), quoted(key));
            candidates.push(Candidate::new(Kind::Effect, &[name, "idempotent"], &[], statement));
        }
        for &key in own.iter().filter(|key| Field::of(key) == Field::Key && !is_key_of(key, name)) {
            let is_made_once = made_once.contains(&(name.to_owned(), key));
            if is_made_once || *records >= FEWEST_RECORDS {
                let kind = if is_made_once { Kind::Effect } else { Kind::Regularity };
                let statement = format!("unique({}, by={})", quoted(name), quoted(key));
                candidates.push(Candidate::new(kind, &[name, "unique by", key], &[], statement));
            }
            let parents = resources.iter().filter(|(other, (_, theirs))| is_key_of(key, other) && theirs.contains(key));
            for (parent, (_, theirs)) in parents {
                let is_shared = |field: &&&str| match Field::of(field) {
                    Field::Key => **field != key && !is_key_of(field, name),
                    kind => kind == Field::Money || **field == "currency",
                };
                let shared = own.intersection(theirs).filter(is_shared);
                candidates.extend(shared.map(|field| relation(Kind::Effect, (name, field), (parent, field), key)));
            }
        }
    }
    candidates
}

/// The fields that all of the first records have.
fn columns(records: &[Value]) -> BTreeSet<&str> {
    let each = records.iter().take(SAMPLE).map(|record| fields(Some(record)).map(|(name, _)| name).collect());
    each.reduce(|shared: BTreeSet<&str>, more| &shared & &more).unwrap_or_default()
}

/// Money stays within the related record's, and anything else equals it.
fn relation(kind: Kind, (own, field): (&str, &str), (parent, theirs): (&str, &str), key: &str) -> Candidate {
    let related = format!("related({}, {}, on={})", quoted(parent), quoted(theirs), quoted(key));
    let (rule, verb, keyword) =
        if Field::of(field) == Field::Money { ("sum", "within", "at_most=") } else { ("matches", "matches", "") };
    let statement = format!("{rule}({}, {}, {keyword}{related})", quoted(own), quoted(field));
    Candidate::new(kind, &[own, field, verb, parent], &[own, parent], statement)
}
