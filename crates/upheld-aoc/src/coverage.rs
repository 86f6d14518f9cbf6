//! The standard's rules across fields, and its findings. A part of the wrong shape has its error already, and is
//! passed over.

use upheld_model::Diagnostic;
use upheld_model::text::{listed, safe};
use upheld_model::yaml::{self, Node};

use crate::grammar::{EXPERIMENTAL_AT_ROOT, EXPERIMENTAL_IN_ACTION, EXPORT_TARGETS};
use crate::read::{items_of, list, map, member, text_of};
use crate::{EffectClass, Entry, Gate, Report};

/// An action, as far as it could be read.
struct Declared<'a> {
    node: &'a Node,
    effect: Option<EffectClass>,
    gate: Option<Gate>,
}

impl Declared<'_> {
    fn writes(&self) -> bool {
        self.effect > Some(EffectClass::ReadOnly)
    }

    fn needs_decision(&self) -> bool {
        self.gate.is_some_and(Gate::needs_decision)
    }

    fn needs_out_of_band(&self) -> bool {
        self.effect >= Some(EffectClass::External) && self.gate == Some(Gate::AuthorizationRequired)
    }

    /// The standard's prose counts reads too, but four of its own valid examples would then be invalid.
    fn executes(&self) -> bool {
        self.writes() && self.gate.is_some_and(|gate| gate != Gate::Forbidden)
    }

    fn name(&self) -> String {
        text_of(self.node, "id").map_or_else(|| "an action without an id".into(), |id| format!("`{}`", safe(id)))
    }
}

pub(crate) fn check(root: &Node, report: &mut Report) {
    let declared = |node| Declared {
        node,
        effect: text_of(node, "effect_class").and_then(|name| EffectClass::named(name)),
        gate: text_of(node, "gate").and_then(|name| Gate::named(name)),
    };
    let actions: Vec<Declared<'_>> = items_of(root, "actions").iter().map(declared).collect();
    check_human_ask(root, &actions, &mut report.errors);
    check_receipts(root, &actions, &mut report.errors);
    find_gaps(root, &actions, &mut report.findings);
    find_experiments(root, &mut report.findings);
}

/// Names the actions that call for something, if there are any.
fn needed_by<'a>(actions: &[Declared<'a>], needs: fn(&Declared<'a>) -> bool) -> Option<String> {
    let names = listed(actions.iter().filter(|action| needs(action)).map(Declared::name), ", ");
    (!names.is_empty()).then(|| format!("needed by {names}"))
}

fn check_human_ask(root: &Node, actions: &[Declared<'_>], errors: &mut Vec<Entry>) {
    let Some(ask) = member(root, "human_ask") else { return };
    let Some(entries) = map(&ask.value) else { return };
    if entries.is_empty()
        && let Some(help) = needed_by(actions, Declared::writes)
    {
        let message = "`human_ask` may be empty only if every action is `read_only`";
        errors.push(Entry::new("E_HUMAN_ASK_REQUIRED", "/human_ask", &ask.key_span, message).with_help(help));
    }
    if text_of(&ask.value, "channel").is_none_or(|channel| channel != "out_of_band")
        && let Some(help) = needed_by(actions, Declared::needs_out_of_band)
    {
        let span = ask.value.get("channel").map_or(&ask.key_span, |channel| &channel.span);
        let message = "authorizing an `external` or `irreversible` action takes `channel: out_of_band`";
        errors.push(Entry::new("E_OUT_OF_BAND_REQUIRED", "/human_ask/channel", span, message).with_help(help));
    }
}

fn check_receipts<'a>(root: &Node, actions: &[Declared<'a>], errors: &mut Vec<Entry>) {
    let Some(receipts) = member(root, "receipts") else { return };
    let Some(events) = list(&receipts.value) else { return };
    let mut require = |code, any_of: &[&str], needs: fn(&Declared<'a>) -> bool| {
        if !events.iter().any(|event| event.string().is_ok_and(|name| any_of.contains(&name.as_str())))
            && let Some(help) = needed_by(actions, needs)
        {
            let message = format!("`receipts` must list `{}`", any_of.join("` or `"));
            errors.push(Entry::new(code, "/receipts", &receipts.key_span, message).with_help(help));
        }
    };
    require("E_RECEIPTS_R1", &["proposed"], Declared::writes);
    require("E_RECEIPTS_R2", &["approved", "refused"], Declared::needs_decision);
    require("E_RECEIPTS_R3", &["executed"], Declared::executes);
}

fn find_gaps(root: &Node, actions: &[Declared<'_>], findings: &mut Vec<Entry>) {
    let lists =
        [("contexts", "F_EMPTY_CONTEXTS"), ("actions", "F_EMPTY_ACTIONS"), ("anti_claims", "F_EMPTY_ANTI_CLAIMS")];
    for (key, code) in lists {
        if let Some(node) = root.get(key).filter(|node| list(node).is_some_and(<[_]>::is_empty)) {
            findings.push(Entry::new(code, format!("/{key}"), &node.span, format!("`{key}` is empty")));
        }
    }
    for (index, action) in actions.iter().enumerate() {
        if let Some(gate) = action.node.get("gate").filter(|_| action.writes() && action.gate == Some(Gate::None)) {
            let message = format!("{} is not `read_only`, and has no gate", action.name());
            findings.push(Entry::new(
                "F_NON_READONLY_GATE_NONE",
                format!("/actions/{index}/gate"),
                &gate.span,
                message,
            ));
        }
    }
    if let Some(yaml::Entry { key_span, value, .. }) = member(root, "provenance")
        && map(value).is_some()
        && value.get("generator").is_none()
    {
        let missing = Entry::new("F_GENERATOR_MISSING", "/provenance/generator", key_span, "`generator` is missing");
        findings
            .push(missing.with_help("name the program that wrote the document, or write `generator: hand-authored`"));
    }
    for (index, node) in items_of(root, "export_targets").iter().enumerate() {
        if let Some(target) = node.string().ok().filter(|target| !EXPORT_TARGETS.contains(&target.as_str())) {
            let message = format!("unknown export target `{}`", safe(target));
            let unknown = Diagnostic::new("F_UNUSED_EXPORT_TARGET", node.span.clone(), message);
            findings.push(Entry::at(format!("/export_targets/{index}"), unknown.suggesting(target, EXPORT_TARGETS)));
        }
    }
}

fn find_experiments(root: &Node, findings: &mut Vec<Entry>) {
    let is_relabelled = |name: &str| {
        let label = root.get("stability").and_then(|labels| text_of(labels, name));
        label.is_some_and(|label| label == "stable" || label == "deprecated")
    };
    let mut find = |node: &Node, key: &str, parent: std::fmt::Arguments<'_>| {
        findings.extend(member(node, key).map(|entry| {
            let message = format!("`{key}` is experimental in v0");
            Entry::new("F_EXPERIMENTAL_FIELD", format!("{parent}/{key}"), &entry.key_span, message)
        }));
    };
    for key in EXPERIMENTAL_AT_ROOT.into_iter().filter(|key| !is_relabelled(key)) {
        find(root, key, format_args!(""));
    }
    for key in EXPERIMENTAL_IN_ACTION {
        if !is_relabelled(key) && !is_relabelled(&format!("actions[].{key}")) {
            for (index, action) in items_of(root, "actions").iter().enumerate() {
                find(action, key, format_args!("/actions/{index}"));
            }
        }
    }
}
