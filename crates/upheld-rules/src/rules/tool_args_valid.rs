use foldhash::HashMap;
use upheld_model::text::safe;
use upheld_model::{Diagnostic, NamePattern, Text};

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::choose::{Doubt, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};
use crate::schema::{Schema, Validity};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_args_valid",
    summary: "The arguments of every call satisfy that tool's JSON Schema in the contract's `tools`.",
    details: "A call to a tool that has no schema there cannot be judged.",
    example: "tool_args_valid()",
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[Param::keyword("tool", ParamKind::Tools, "The calls to judge, if not all.")],
    options: CHOOSING,
    wire: &[("check", "tool_args_valid")],
    build,
};

#[derive(Debug)]
struct ArgsValid {
    calls: Selector,
    schemas: HashMap<Text, Schema>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let mut schemas = HashMap::default();
    for tool in compiler.toolbox().into_iter().flat_map(|toolbox| toolbox.tools()) {
        let Some(schema) = &tool.schema else { continue };
        let invalid = |cause| compiler.invalid("", format!("the tool `{}` has an {cause}", safe(&tool.name)));
        schemas.insert(tool.name.clone(), Schema::new(schema).map_err(invalid)?);
    }
    if schemas.is_empty() {
        let message = "`tool_args_valid` needs the schemas of the agent's tools";
        let lack = Diagnostic::new("no-schemas", compiler.statement.span_of(""), message);
        return Err(lack.with_help("name a file of tool definitions in the contract, as in `tools: tools.json`"));
    }
    let calls = if compiler.statement.value("tool").is_some() { compiler.first("tool") } else { compiler.all() }?;
    compiler.needs().args.extend(calls.patterns().cloned());
    Ok(Box::new(ArgsValid { calls, schemas }))
}

impl ArgsValid {
    fn fault(&self, tool: &str, act: &Act<'_>) -> Result<Option<String>, Doubt> {
        let schema = NamePattern::spellings(tool).find_map(|name| self.schemas.get(name));
        match schema.ok_or_else(|| format!("the contract's `tools` have no schema for {act}"))?.check(act.args()?) {
            Validity::Valid => Ok(None),
            Validity::Invalid(why) => Ok(Some(format!("{act} breaks its schema: {why}"))),
            Validity::TooPrecise => Err(format!("{act} holds a number that cannot be compared exactly").into()),
        }
    }
}

impl Monitor for ArgsValid {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let (Some(call), Some(doubt)) = (act.call(), self.calls.chooses(act).possible()) else { return };
        scene.findings.apply();
        match self.fault(&call.tool, act) {
            Ok(None) => {}
            Ok(Some(line)) => scene.findings.accuse(Fault::Breach, act.position(), doubt, || line),
            Err(why) => scene.findings.doubt(act.position(), &why),
        }
    }
}
