use upheld_model::Value;

use super::names::slug;

/// The kinds of rule, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Once,
    ReadFirst,
    /// On the records of a run.
    Relation,
    /// On a world, and offered even if the world breaks it.
    Effect,
    /// On a world, and offered only if it holds.
    Regularity,
    Tools,
    /// A follow-up that tells someone.
    Notice,
    FollowUp,
    Bound,
    Choice,
    /// Offered only if it catches an incident.
    Symptom,
}

/// A rule that the engine has yet to judge.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) kind: Kind,
    /// Of the candidates that share a name, only the best is kept.
    pub(super) name: Vec<String>,
    pub(super) statement: String,
    /// The groups and records that it names.
    pub(super) uses: Vec<String>,
}

impl Candidate {
    /// `words` are the statement's tools or resources, as it spells them.
    pub(super) fn new(kind: Kind, name: &[&str], words: &[&str], statement: String) -> Self {
        let owned = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect();
        Self { kind, name: owned(name), statement, uses: owned(words) }
    }

    pub(super) fn id(&self) -> String {
        slug(&self.name.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

/// As a literal in a statement or a condition.
pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
