use upheld_model::{Payload, Run};

use crate::catalogue::{Built, Family, Param, ParamKind, Prevention, RuleKind, SOFT};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};
use crate::schema::{Schema, Validity};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "output_matches_schema",
    summary: "The run's final output satisfies a JSON Schema.",
    details: "The dialect is 2020-12 unless `$schema` names another. References to other documents are not followed.",
    example: r#"output_matches_schema({"type": "object", "required": ["refund_id"]})"#,
    family: Family::Schema,
    prevention: Prevention::Reports,
    params: &[Param::positional("schema", ParamKind::Schema, "What the output must be.")],
    options: &[SOFT],
    wire: &[("target", "output.structured")],
    build,
};

#[derive(Debug)]
struct OutputMatches(Schema);

fn build(compiler: &mut Compiler<'_>) -> Built {
    compiler.needs().output = true;
    let schema = Schema::new(&compiler.statement.value("schema").cloned().unwrap_or_default());
    Ok(Box::new(OutputMatches(schema.map_err(|cause| compiler.invalid("schema", cause))?)))
}

impl Monitor for OutputMatches {
    fn end(&self, run: &Run, scene: &mut Scene<'_>) {
        let output = match &run.output {
            Payload::Value(output) => output,
            Payload::Unrecorded => return scene.findings.doubt(None, "the run has no recorded output"),
            Payload::Unreadable(why) => {
                return scene.findings.doubt(None, &format!("the output cannot be read: {}", why.cause));
            }
        };
        scene.findings.apply();
        match self.0.check(output) {
            Validity::Valid => {}
            Validity::TooPrecise => {
                scene.findings.doubt(None, "the output or its schema holds a number that cannot be compared exactly")
            }
            Validity::Invalid(why) => {
                scene.findings.violation(Fault::Breach, None, || format!("the output breaks its schema: {why}"))
            }
        }
    }
}
