//! Drafts a document from a list of tools or an API's description. One file for each source.

mod dialect;
mod draft;
mod openapi;
mod references;
mod tools;

use std::time::SystemTime;

use upheld_model::{Map, Text, Value};

pub use self::openapi::from_openapi;
pub use self::tools::{Definition, from_tools};
use crate::export::CARRIED_WHOLE;
use crate::{EffectClass, Gate};

/// What the source cannot tell.
#[derive(Clone, Debug)]
pub struct Settings {
    pub app_id: Option<String>,
    pub author: Option<String>,
    /// The time for `generated_at`.
    pub now: SystemTime,
}

#[derive(Clone, Debug)]
pub struct Import {
    /// A commented YAML document with no errors.
    pub text: String,
    pub actions: usize,
    /// Lines that are marked `# REVIEW`.
    pub to_review: usize,
}

/// What a source says of the app.
struct App<'a> {
    id: Option<&'a str>,
    purpose: Option<&'a str>,
    contexts: Vec<Value>,
}

/// What a source says of one tool or operation.
struct Found {
    /// The tool's name, which is the action's id, so that the two bind.
    name: Text,
    label: Option<Text>,
    effect: Effect,
    /// Members of the action, from an export that carried them.
    terms: Map,
    inputs: Option<Map>,
    /// Why `inputs` needs a look.
    inputs_doubt: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// The class, and where the source says so.
    Stated(EffectClass, &'static str),
    /// The class, and why it may be wrong.
    Guessed(EffectClass, &'static str),
}

impl Effect {
    const UNKNOWN: Self = Self::Guessed(EffectClass::Irreversible, "the source does not state the effect");
}

impl Found {
    fn effect(&self) -> Effect {
        let Some(stated) = self.terms.get("effect_class") else { return self.effect };
        let class = stated.as_str().and_then(EffectClass::named);
        let unknown = Effect::Guessed(EffectClass::Irreversible, "the source names an unknown class");
        class.map_or(unknown, |class| Effect::Stated(class, "as exported"))
    }

    /// The gate, and whether it is a guess.
    fn gate(&self) -> (Gate, bool) {
        let stated = self.terms.get("gate");
        let known = stated.and_then(Value::as_str).and_then(Gate::named);
        let (Effect::Stated(class, _) | Effect::Guessed(class, _)) = self.effect();
        match (known, class) {
            (Some(gate), _) => (gate, false),
            (None, EffectClass::ReadOnly) if stated.is_none() => (Gate::None, false),
            (None, EffectClass::ReversibleInternal | EffectClass::External) if stated.is_none() => {
                (Gate::ReviewRequired, true)
            }
            (None, _) => (Gate::AuthorizationRequired, true),
        }
    }
}

/// The members of an action that an export carried, by way of `find`.
fn terms<'a>(find: impl Fn(&str) -> Option<&'a Value>) -> Map {
    CARRIED_WHOLE.into_iter().filter_map(|key| Some((key, find(key)?.clone()))).collect()
}

/// The first of `keys` that holds some text.
fn text_at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| Some(value.get(key)?.as_str()?.trim()).filter(|text| !text.is_empty()))
}

/// A title, or else the first line of the description.
fn label(value: &Value, titles: &[&str]) -> Option<Text> {
    text_at(value, titles).or_else(|| text_at(value, &["description"])?.lines().next()).map(Text::from)
}

/// A context from an MCP resource or an OpenAPI tag.
fn context(value: &Value, titles: &[&str]) -> Option<Value> {
    let id = text_at(value, &["name"])?;
    let always = [("id", id.into()), ("label", text_at(value, titles).unwrap_or(id).into())];
    let description = text_at(value, &["description"]).map(|text| ("description", text.into()));
    Some(crate::schemas::object(always.into_iter().chain(description)))
}
