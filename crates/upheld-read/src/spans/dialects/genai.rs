//! The OpenTelemetry semantic conventions for generative AI.

use upheld_model::StepKind;

use super::{Dialect, Keeper};
use crate::field::Field;
use crate::spans::batch::{Activity, ModelCall, ToolCall};
use crate::spans::{Span, messages};

pub(super) const DIALECT: Dialect = Dialect {
    name: "OpenTelemetry GenAI",
    content_setting: "have the instrumentation record `gen_ai.tool.call.arguments` and `gen_ai.tool.call.result`",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Result<Option<Activity>, String> {
    let attributes = &span.attributes;
    let operation = attributes.only("gen_ai.operation.name")?.and_then(Field::text);
    let mut step = |kind, name: Option<&str>| {
        let name = keeper.batch.keep_some(keeper.needs.steps.then(|| name.unwrap_or(&span.name)));
        Activity::Step { kind, name }
    };
    // The conventions name a span after its operation, which serves where the attribute was left out.
    let from_name = || span.name.split(' ').next().filter(|word| *word == "execute_tool");
    Ok(Some(match operation.as_deref().or_else(from_name) {
        Some("execute_tool") => Activity::Tool(tool_call(span, keeper)?),
        Some("chat" | "generate_content" | "text_completion") => Activity::Model(model_call(span, keeper)),
        Some("invoke_agent") => step(StepKind::Agent, attributes.text("gen_ai.agent.name").as_deref()),
        Some("retrieval") => step(StepKind::Retrieval, None),
        _ if attributes.get("gen_ai.tool.name").is_some() => Activity::Tool(tool_call(span, keeper)?),
        _ => return Ok(None),
    }))
}

fn tool_call(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Result<ToolCall, String> {
    let (attributes, Keeper { batch, needs, dialect }) = (&span.attributes, keeper);
    let named = attributes.only("gen_ai.tool.name")?.and_then(Field::text);
    let tool = named.as_deref().or_else(|| span.name.strip_prefix("execute_tool ")).unwrap_or_default();
    Ok(ToolCall {
        tool: batch.keep(tool),
        call_id: batch.keep_some(attributes.text("gen_ai.tool.call.id")),
        args: batch.store(attributes.only("gen_ai.tool.call.arguments")?, needs.args.contains(tool)),
        result: batch.store(attributes.only("gen_ai.tool.call.result")?, needs.results.contains(tool)),
        has_failed: span.has_failed || attributes.text("error.type").is_some(),
        dialect: *dialect,
        line: span.line as u32,
    })
}

fn model_call(span: &Span<'_>, keeper: &mut Keeper<'_>) -> ModelCall {
    let (attributes, Keeper { batch, needs, dialect }) = (&span.attributes, keeper);
    let (mut input, mut requests) = (None, None);
    let parts = batch.keep_parts(|batch| {
        let list = |key| attributes.get(key).and_then(Field::document);
        if needs.messages {
            input = list("gen_ai.input.messages").and_then(|list| messages::keep_input(&list, batch));
        }
        let keeps_text = needs.messages || needs.output;
        requests = list("gen_ai.output.messages").and_then(|list| messages::keep_output(&list, keeps_text, batch));
    });
    let finish_reasons = attributes.get("gen_ai.response.finish_reasons");
    let signalled = finish_reasons.map(|reasons| crate::transcripts::asks_for_tools(&reasons.written()));
    let tokens = |key| u32::try_from(attributes.get(key)?.count()?).ok();
    let cost = ["gen_ai.usage.cost", "operation.cost"].iter().find_map(|key| attributes.get(key)?.number());
    ModelCall {
        name: batch.keep_some(needs.steps.then_some(&span.name)),
        parts,
        input_tokens: tokens("gen_ai.usage.input_tokens"),
        output_tokens: tokens("gen_ai.usage.output_tokens"),
        cost: batch.keep_some(cost.map(|cost| cost.to_string())),
        // Gemini finishes with `stop` even when it asks for tools, so only the messages can say that it did not.
        asked: if signalled == Some(true) { signalled } else { requests.map(|count| count > 0) },
        has_input: input.is_some(),
        has_output: requests.is_some(),
        dialect: *dialect,
    }
}
