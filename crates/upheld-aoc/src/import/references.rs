//! Follows the references of an OpenAPI description. Nothing is fetched, and nothing is expanded in place, so
//! cycles and shared parts cost one copy.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use upheld_model::{Map, Text, Value, limits};

use super::dialect::modernised;
use crate::naming::Namer;
use crate::schemas::{items, map_inner, members, with, without};

pub(super) struct Description<'a> {
    root: &'a Value,
    /// By section and name, because a map is searched from its start.
    components: BTreeMap<(&'a str, &'a str), &'a Value>,
    /// Whether it is OpenAPI 3.0, where whatever stands beside a `$ref` is ignored.
    is_old: bool,
}

impl<'a> Description<'a> {
    pub(super) fn new(root: &'a Value, is_old: bool) -> Self {
        let components = members(root.get("components")).flat_map(|(section, named)| {
            members(Some(named)).map(move |(name, value)| ((section.as_str(), name.as_str()), value))
        });
        Self { root, components: components.collect(), is_old }
    }

    fn target(&self, reference: &str) -> Option<&'a Value> {
        let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
        let steps = pointer.strip_prefix('/')?.split('/');
        let steps: Vec<_> = steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        let (start, rest) = match steps.as_slice() {
            [first, section, name, rest @ ..] if first == "components" => {
                (*self.components.get(&(section.as_str(), name.as_str()))?, rest)
            }
            all => (self.root, all),
        };
        rest.iter().try_fold(start, |value, step| {
            value.get(step).or_else(|| value.as_list()?.get(step.parse::<usize>().ok()?))
        })
    }

    /// What a chain of references ends in. `None` if it leaves the file, leads nowhere or is a cycle.
    pub(super) fn resolved(&self, mut value: &'a Value) -> Option<&'a Value> {
        for _ in 0..limits::NESTING {
            let Some(reference) = value.get("$ref") else { return Some(value) };
            value = self.target(reference.as_str()?)?;
        }
        None
    }

    /// The schema that `schema` stands for, if it is nothing but a reference.
    pub(super) fn unwrapped<'s>(&'s self, schema: &'s Value) -> &'s Value {
        let is_bare = |schema: &Value| self.is_old || schema.as_map().is_some_and(|map| map.len() == 1);
        let chain = std::iter::successors(Some(schema), |schema| {
            self.target(schema.get("$ref").filter(|_| is_bare(schema))?.as_str()?)
        });
        chain.take(limits::NESTING).last().unwrap_or(schema)
    }

    /// `schema` with all that it refers to under `$defs`, and whether every reference was found.
    /// `None` past [`limits::IMPORTED_SCHEMAS`].
    pub(super) fn bundled(&self, schema: &Map) -> Option<(Map, bool)> {
        let mut bundle = Bundle {
            description: self,
            names: BTreeMap::new(),
            namer: Namer::default(),
            waiting: Vec::new(),
            copied: 0,
            is_whole: true,
        };
        let root = bundle.copy(schema);
        let mut definitions = BTreeMap::new();
        while let Some((name, target)) = bundle.waiting.pop() {
            definitions.insert(name, target.as_map().map_or_else(|| target.clone(), |map| bundle.copy(map).into()));
        }
        let definitions: Map = definitions.into_iter().collect();
        let root = if definitions.is_empty() { root } else { with(&root, "$defs", definitions.into()) };
        (bundle.copied <= limits::IMPORTED_SCHEMAS).then_some((root, bundle.is_whole))
    }

    /// The properties that a request must have. One that is `readOnly` is required only of responses.
    pub(super) fn required(&self, schema: &Map) -> Vec<Value> {
        let is_read_only = |property| self.unwrapped(property).get("readOnly") == Some(&true.into());
        let read_only: BTreeSet<_> = members(schema.get("properties"))
            .filter(|(_, property)| is_read_only(property))
            .map(|(name, _)| name)
            .collect();
        let is_sent = |name: &&Value| name.as_text().is_some_and(|name| !read_only.contains(name));
        items(schema.get("required")).iter().filter(is_sent).cloned().collect()
    }
}

struct Bundle<'d, 'a> {
    description: &'d Description<'a>,
    /// The name under `$defs` of each reference.
    names: BTreeMap<Text, Text>,
    namer: Namer,
    waiting: Vec<(Text, &'a Value)>,
    copied: usize,
    is_whole: bool,
}

impl Bundle<'_, '_> {
    fn copy(&mut self, schema: &Map) -> Map {
        self.copied += 1;
        // One with an `$id` is a document of its own, and its references do not lead into the description.
        if self.copied > limits::IMPORTED_SCHEMAS || schema.get("$id").is_some() {
            return schema.clone();
        }
        let reference = schema.get("$ref").and_then(Value::as_text);
        let mut own = without(&modernised(schema), &["$ref", "$defs", "definitions"]);
        if reference.is_some() && self.description.is_old {
            own = Map::default();
        }
        if own.get("required").is_some() {
            own = with(&own, "required", self.description.required(schema).into());
        }
        let copy = map_inner(&own, &mut |inner| self.copy(inner));
        match reference.and_then(|reference| self.name(reference)) {
            Some(name) => with(&copy, "$ref", format!("#/$defs/{name}").into()),
            None => copy,
        }
    }

    fn name(&mut self, reference: &Text) -> Option<Text> {
        if let Some(name) = self.names.get(reference) {
            return Some(name.clone());
        }
        // A cycle of references alone describes nothing, and a validator would never leave it.
        let target = self.description.target(reference).filter(|target| self.description.resolved(target).is_some());
        self.is_whole &= target.is_some();
        let name = self.namer.name(reference.rsplit('/').next()?, "schema");
        self.waiting.push((name.clone(), target?));
        self.names.insert(reference.clone(), name.clone());
        Some(name)
    }
}
