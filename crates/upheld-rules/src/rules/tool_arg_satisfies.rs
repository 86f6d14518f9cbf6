use std::cmp::Ordering;

use upheld_model::text::shown;
use upheld_model::{Number, Path, Value};

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::choose::{Doubt, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_arg_satisfies",
    summary: "Every call to `tool` has an argument `arg` that satisfies `op` and `value`.",
    details: "It holds when `tool` is never called. Equality compares JSON values: `7` equals `7.0`, but not `\"7\"`. \
              A numeric operator fails on an argument that is no number. A call without the argument cannot be judged.",
    example: r#"tool_arg_satisfies("issue_refund", "amount_cents", "lte", 15000)"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::positional("arg", ParamKind::Path, "The argument."),
        Param::positional(
            "op",
            ParamKind::OneOf(&["eq", "ne", "lt", "lte", "gt", "gte", "in", "not_in"]),
            "The comparison.",
        ),
        Param::positional("value", ParamKind::Any, "What to compare with: a number for an ordering, a list for `in`."),
    ],
    options: CHOOSING,
    wire: &[("check", "arg_predicate")],
    build,
};

#[derive(Debug)]
struct ArgSatisfies {
    tool: Selector,
    arg: Path,
    test: Test,
    /// Such as `at most 15000`.
    expectation: String,
}

#[derive(Debug)]
enum Test {
    Among { values: foldhash::HashSet<Value>, wanted: bool },
    Ordered(Number, fn(Ordering) -> bool),
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let op = compiler.text("op").unwrap_or_default();
    let value = compiler.statement.value("value").cloned().unwrap_or_default();
    let needs = |kind: &str| compiler.invalid("value", format!("`{op}` needs {kind}, not `{}`", shown(&value)));
    let among = |values: &[Value], wanted| Test::Among { values: values.iter().cloned().collect(), wanted };
    let listed = |wanted| value.as_list().map(|values| among(values, wanted)).ok_or_else(|| needs("a list"));
    let ordered =
        |holds| value.as_number().map(|limit| Test::Ordered(limit.clone(), holds)).ok_or_else(|| needs("a number"));
    let (words, test) = match op.as_str() {
        "eq" => ("", among(std::slice::from_ref(&value), true)),
        "ne" => ("anything but ", among(std::slice::from_ref(&value), false)),
        "in" => ("one of ", listed(true)?),
        "not_in" => ("none of ", listed(false)?),
        "lt" => ("below ", ordered(Ordering::is_lt)?),
        "lte" => ("at most ", ordered(Ordering::is_le)?),
        "gt" => ("above ", ordered(Ordering::is_gt)?),
        _ => ("at least ", ordered(Ordering::is_ge)?),
    };
    let tool = compiler.first("tool")?;
    let arg = compiler.argument_path("arg", &tool)?;
    Ok(Box::new(ArgSatisfies { tool, arg, test, expectation: format!("{words}{}", shown(&value)) }))
}

impl ArgSatisfies {
    /// What is wrong with the call's argument, if anything is.
    fn fault(&self, act: &Act<'_>) -> Result<Option<String>, Doubt> {
        let arg = &self.arg;
        let found = key::exact(arg, act.args()?).map_err(|flaw| format!("{act} {}", flaw.describe("argument", arg)))?;
        let note = match (&self.test, found) {
            (Test::Among { values, wanted }, _) if values.contains(found) == *wanted => return Ok(None),
            (Test::Ordered(limit, holds), Value::Number(number)) if holds(number.cmp(limit)) => return Ok(None),
            (Test::Among { .. }, _) | (_, Value::Number(_)) => "",
            _ => ", which is not a number",
        };
        Ok(Some(format!("{act} has {arg}={}{note} (expected {})", shown(found), self.expectation)))
    }
}

impl Monitor for ArgSatisfies {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        match self.fault(act) {
            Ok(None) => {}
            Ok(Some(line)) => scene.findings.accuse(Fault::Breach, act.position(), doubt, || line),
            Err(why) => scene.findings.doubt(act.position(), &why),
        }
    }
}
