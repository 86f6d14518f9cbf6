//! Arize's OpenInference.

use upheld_model::StepKind;

use super::{Dialect, Keeper, Reading, ToolSpan, adk, genai, keeper, python, vercel};
use crate::field::Field;
use crate::spans::batch::Activity;
use crate::spans::messages::{Speaker, flat};
use crate::spans::{Attributes, Span};

pub(super) const DIALECT: Dialect = Dialect {
    name: "OpenInference",
    content_setting: "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS; in the OpenAI Agents SDK, use \
                      `RunConfig(trace_include_sensitive_data=True)`",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    let Some(kind) = attributes.only("openinference.span.kind")?.and_then(Field::text) else { return Ok(None) };
    // Its processors also decorate the spans of other instrumentation, whose own keys say more.
    if attributes.has("ai.operationId") {
        return vercel::read(span, keeper);
    }
    if genai::tool_name(span)?.is_some()
        && let found @ Some(Activity::Other | Activity::Handoff(_)) = (adk::DIALECT.read)(span, keeper)?
    {
        return Ok(found);
    }
    let named = attributes.first_of(&["tool.name", "gen_ai.tool.name"])?.and_then(Field::text);
    Ok(Some(match (kind.to_ascii_uppercase().as_str(), named) {
        // smolagents hands in its answer through a tool of its own.
        ("TOOL", Some(tool)) if span.name == "FinalAnswerTool" => keeper.handoff(&tool),
        // LangChain's instrumentation calls any span an agent whose name holds that word.
        ("TOOL" | "AGENT", Some(tool)) => tool_call(span, &tool, keeper)?,
        ("TOOL", None) => match span.name.strip_prefix("handoff to ") {
            Some(agent) => keeper.handoff(&format!("transfer_to_{agent}")),
            // Where the tool is described, the span may be named after its class.
            None if attributes.has("tool.parameters") => tool_call(span, "", keeper)?,
            None => tool_call(span, &span.name, keeper)?,
        },
        ("AGENT", None) => agent(span, keeper),
        ("LLM", _) => model_call(span, keeper),
        ("RETRIEVER", _) => keeper.step(span, StepKind::Retrieval, None),
        ("EMBEDDING", _) => Activity::Embedding(keeper::tokens(span)),
        ("CHAIN", _) if span.name.starts_with("Step ") => match span.error_text() {
            None if !span.has_failed => return Ok(None),
            error => Activity::Halted(keeper.batch.keep_some(error)),
        },
        _ => return Ok(None),
    }))
}

fn agent(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Activity {
    let metadata = span.attributes.text("metadata").unwrap_or_default();
    let metadata = Attributes::of_object(&metadata).unwrap_or_default();
    if metadata.text("langgraph_node").is_some_and(|node| node == "agent" && span.name == "agent") {
        // The node of LangGraph's prebuilt agent that calls the model. Its tools run beside it.
        return Activity::Other;
    }
    let named = ["agent.name", "gen_ai.agent.name", "graph.node.id"].iter().find_map(|key| span.attributes.text(key));
    let name = named.as_deref().unwrap_or(&span.name);
    keeper.agent = Some(keeper.batch.keep(name));
    keeper.step(span, StepKind::Agent, Some(name))
}

fn tool_call(span: &Span<'_>, tool: &str, keeper: &mut Keeper<'_>) -> Result<Activity, String> {
    let (attributes, own) = (&span.attributes, genai::tool_span(span, tool)?);
    let (args, result) = (attributes.only("input.value")?.or(own.args), attributes.only("output.value")?);
    let (input, mut named) = (args.and_then(Field::document).unwrap_or_default(), String::new());
    let metadata = attributes.text("metadata").unwrap_or_default();
    let call_id = own.call_id.or_else(|| attributes.get("tool.id")).or_else(|| attributes.get("tool_call.id"));
    let found = ToolSpan {
        call_id: call_id.or_else(|| Attributes::of_object(&metadata)?.get("lc_tool_call_id")),
        args: python::arguments(&input, attributes.get("tool.parameters"), &mut named).or(args),
        result: result.or(own.result),
        is_wrapped: true,
        ..own
    };
    Ok(keeper.tool(span, found))
}

fn model_call(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Activity {
    let output = flat(&span.attributes, "llm.output_messages.", Speaker::Assistant);
    let mut call = if output.is_some() { keeper.model(span) } else { genai::model_call(span, keeper) };
    // LlamaIndex also traces the private methods that prepare a request.
    if span.name.contains("._") && output.is_none() && !call.tokens.is_given() {
        return Activity::Other;
    }
    if let Some(items) =
        keeper.wants_input.then(|| flat(&span.attributes, "llm.input_messages.", Speaker::Other)).flatten()
    {
        keeper.input(span, &mut call, &items);
    }
    match output {
        Some(items) => keeper.output(span, &mut call, &items),
        // An SDK that limits the number of attributes may have left only the provider's own response.
        None if call.output.is_none() => {
            let response = span.attributes.get("output.value").filter(|value| value.written().contains("choices"));
            keeper.output_field(span, &mut call, response);
        }
        None => {}
    }
    Activity::Model(call)
}
