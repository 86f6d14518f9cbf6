//! The shape of a document, as a table. Every map also accepts keys that are not listed.

use crate::{EffectClass, Gate};

pub(crate) enum Shape {
    Text,
    NonEmptyText,
    Version,
    Timestamp,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static [Field]),
    /// A map with any keys, whose values are alike.
    MapOf(&'static Shape),
    /// A map that the standard leaves open. These are the keys that we read in it.
    Open(&'static [&'static str]),
}

pub(crate) struct Field {
    pub(crate) key: &'static str,
    pub(crate) is_required: bool,
    pub(crate) shape: Shape,
}

const fn required(key: &'static str, shape: Shape) -> Field {
    Field { key, is_required: true, shape }
}

const fn optional(key: &'static str, shape: Shape) -> Field {
    Field { key, is_required: false, shape }
}

pub(crate) const WINDOW: &str = "window_minutes";
pub(crate) const SECOND_APPROVER: &str = "requires_second_approver";
pub(crate) const THRESHOLD: &str = "threshold_amount_minor_units";

const TEXTS: Shape = Shape::List(&Shape::Text);

pub(crate) const ROOT: &[Field] = &[
    required("contract_version", Shape::Version),
    required("app", Shape::Map(APP)),
    required("contexts", Shape::List(&Shape::Map(CONTEXT))),
    required("actions", Shape::List(&Shape::Map(ACTION))),
    required("human_ask", Shape::Map(HUMAN_ASK)),
    required("receipts", Shape::List(&Shape::NonEmptyText)),
    optional("anti_claims", TEXTS),
    required("provenance", Shape::Map(PROVENANCE)),
    optional("user_values", TEXTS),
    optional("hard_boundaries", TEXTS),
    optional("export_targets", TEXTS),
    optional("stability", Shape::MapOf(&Shape::OneOf(&["stable", "experimental", "deprecated"]))),
];

const APP: &[Field] = &[required("id", Shape::NonEmptyText), required("purpose", Shape::NonEmptyText)];

const CONTEXT: &[Field] = &[
    required("id", Shape::NonEmptyText),
    required("label", Shape::NonEmptyText),
    optional("description", Shape::Text),
];

const ACTION: &[Field] = &[
    required("id", Shape::NonEmptyText),
    required("label", Shape::NonEmptyText),
    required("effect_class", Shape::OneOf(EffectClass::NAMES)),
    required("gate", Shape::OneOf(Gate::NAMES)),
    optional("inputs", Shape::Open(&[])),
    optional("cooldown", Shape::Open(&[WINDOW])),
    optional("two_key", Shape::Open(&[SECOND_APPROVER, THRESHOLD])),
    optional("binding_status", Shape::OneOf(&["advisory", "binding"])),
    optional("rollback", Shape::Text),
    optional("export_targets", TEXTS),
];

const HUMAN_ASK: &[Field] = &[
    optional("channel", Shape::OneOf(&["in_app", "email_link", "push", "cli", "out_of_band"])),
    optional("note", Shape::Text),
];

const PROVENANCE: &[Field] = &[
    required("author", Shape::NonEmptyText),
    required("generated_at", Shape::Timestamp),
    optional("generator", Shape::Text),
];

/// The root keys that are refused, in groups, each with the reason.
pub(crate) const FORBIDDEN: [(&[&str], &str); 3] = [
    (&["readiness_score", "agent_ready", "agent_readiness", "readiness_grade"], "the standard has no readiness score"),
    (
        &["signature", "signatures", "attestation", "attestations", "signed_by", "signing_key"],
        "keep signatures and attestations outside the document",
    ),
    (&["$id", "schema_id", "public_schema_id", "published_id"], "a document may not claim a public schema id"),
];

pub(crate) const EXPERIMENTAL_AT_ROOT: [&str; 3] = ["user_values", "hard_boundaries", "export_targets"];
pub(crate) const EXPERIMENTAL_IN_ACTION: [&str; 4] = ["inputs", "cooldown", "two_key", "binding_status"];
pub(crate) const ENFORCED_IN_ACTION: [&str; 3] = ["inputs", "cooldown", "two_key"];
pub(crate) const EXPORT_TARGETS: [&str; 7] = ["mcp", "openapi", "a2a", "llms-txt", "webmcp", "actionspec", "skill-md"];
