use upheld_model::text::{listed, shown};
use upheld_model::{Message, Path, Role, Value};

use super::concordance::Concordance;
use crate::act::{Act, Subject};
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, Mark, NO_KEY, Slot};
use crate::choose::{Answer, Doubt, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::Flaw;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_arg_grounded",
    summary: "The argument `arg` of every call to `tool` was not invented: it is in an earlier user message, or in a \
              result that had returned.",
    details: "It must be a whole token or JSON leaf there, or a phrase if it has several words. Punctuation around a \
              word is ignored, and case is not: `#W123,` grounds `#W123`, but not `W12` or `w123`. Numbers are compared \
              exactly: `$1,200.50` grounds `1200.5`. Each value in a list or a map is judged, and `arg` may hold `[*]`. \
              Any result counts, even an error that quotes the value, so name the sources that you trust. A value that \
              is not found cannot be judged if an earlier source went unrecorded, or if `source` has `@user` and the \
              run records no user message before the call.",
    example: r#"tool_arg_grounded("issue_refund", "order_id", source=["@user", "list_orders"])"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::positional("arg", ParamKind::Path, "The argument."),
        Param::keyword("source", ParamKind::Tools, "The messages and results that it may come from.")
            .or(r#"["@user", "*"]"#),
    ],
    options: CHOOSING,
    wire: &[("check", "tool_arg_grounded")],
    build,
};

#[derive(Debug)]
struct Grounded {
    tool: Selector,
    arg: Path,
    source: Selector,
    /// Such as `any earlier user message or result`.
    sought_in: String,
    read: Concordance,
    /// What may or may not be a source, and the newest reason for that.
    maybe_read: Concordance,
    maybe_source: Slot<Mark>,
    unrecorded_source: Slot<Mark>,
    /// The newest user message, if the user is a source.
    user: Option<Slot<Mark>>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let tool = compiler.first("tool")?;
    let arg = compiler.with_fan_out().argument_path("arg", &tool)?;
    let source = compiler.with_messages().second("source")?;
    compiler.read_whole_results(&source.patterns().cloned().collect::<Vec<_>>());
    let sought_in = match source.label.as_str() {
        "@user or *" => "any earlier user message or result".to_owned(),
        _ => format!("anything earlier from {source}"),
    };
    let hears_user = source.chooses_user();
    Ok(Box::new(Grounded {
        read: Concordance::new(compiler.slots()),
        maybe_read: Concordance::new(compiler.slots()),
        maybe_source: compiler.slot(),
        unrecorded_source: compiler.slot(),
        user: hears_user.then(|| compiler.slot()),
        tool,
        arg,
        source,
        sought_in,
    }))
}

impl Grounded {
    /// The values of the argument that were invented. Only if there is none does a doubt about another matter.
    fn invented<'a>(&self, act: &Act<'a>, cells: &mut dyn Cells) -> Result<Vec<&'a Value>, Doubt> {
        let flawed = |flaw: Flaw| Doubt::from(format!("{act} {}", flaw.describe("argument", &self.arg)));
        let values = self.arg.all(act.args()?).ok_or_else(|| flawed(Flaw::Missing))?;
        let mut doubt = values.iter().any(|value| value.is_null()).then(|| flawed(Flaw::Missing));
        let (mut leaves, mut invented) = (Vec::new(), Vec::new());
        values.into_iter().for_each(|value| gather_leaves(value, &mut leaves));
        for leaf in leaves {
            if !leaf.is_exact() {
                doubt.get_or_insert_with(|| flawed(Flaw::Inexact(leaf.clone())));
                continue;
            }
            match self.was_read(cells, leaf) {
                Answer::Yes => {}
                Answer::No => invented.push(leaf),
                Answer::Unknown(why) => {
                    let found =
                        || format!("{act} has {}={}, whose source cannot be told: {why}", self.arg, shown(leaf));
                    doubt.get_or_insert_with(|| found().into());
                }
            }
        }
        doubt.filter(|_| invented.is_empty()).map_or(Ok(invented), Err)
    }

    fn was_read(&self, cells: &mut dyn Cells, leaf: &Value) -> Answer {
        const NO_USER: &str = "no user message is recorded before it (record them, or name only tools in `source`)";
        if self.read.contains(cells, leaf) {
            return Answer::Yes;
        }
        let slot = if self.maybe_read.contains(cells, leaf) { &self.maybe_source } else { &self.unrecorded_source };
        let is_user_unheard = self.user.as_ref().is_some_and(|user| user.get(cells, NO_KEY).is_none());
        let doubt = slot.get(cells, NO_KEY).and_then(|source| source.doubt);
        doubt.or_else(|| is_user_unheard.then(|| NO_USER.into())).map_or(Answer::No, Answer::Unknown)
    }
}

fn gather_leaves<'v>(value: &'v Value, leaves: &mut Vec<&'v Value>) {
    match value {
        Value::List(items) => items.iter().for_each(|item| gather_leaves(item, leaves)),
        Value::Map(map) => map.iter().for_each(|(_, member)| gather_leaves(member, leaves)),
        Value::Null => {}
        leaf => leaves.push(leaf),
    }
}

impl Monitor for Grounded {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        match self.invented(act, scene.cells) {
            Ok(invented) if invented.is_empty() => {}
            Ok(invented) => scene.findings.accuse(Fault::Shortfall, act.position(), doubt, || {
                let verb = if invented.len() == 1 { "is" } else { "are" };
                let values = listed(invented.into_iter().map(shown), ", ");
                format!("{act} has {}={values}, which {verb} not in {}", self.arg, self.sought_in)
            }),
            Err(why) => scene.findings.doubt(act.position(), &why),
        }
    }

    fn returned(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        if let (Some(user), Subject::Message(Message { role: Role::User, .. })) = (&self.user, act.subject) {
            user.set(scene.cells, NO_KEY, act.mark(None));
        }
        let Some(doubt) = self.source.chooses(act).possible() else { return };
        let content = match act.subject {
            Subject::Message(Message { text, .. }) => {
                text.clone().map(Value::from).ok_or_else(|| format!("{act} has no recorded text").into())
            }
            _ => act.result().cloned(),
        };
        match (content, doubt) {
            (Err(why), _) => self.unrecorded_source.set(scene.cells, NO_KEY, act.mark(Some(why))),
            (Ok(content), None) => self.read.add(scene.cells, &content),
            (Ok(content), doubt) => {
                self.maybe_read.add(scene.cells, &content);
                self.maybe_source.set(scene.cells, NO_KEY, act.mark(doubt));
            }
        }
    }
}
