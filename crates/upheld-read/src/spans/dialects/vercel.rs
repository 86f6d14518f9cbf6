//! The Vercel AI SDK, versions 4 to 6.

use upheld_model::StepKind;

use super::{Dialect, Keeper, Reading, ToolSpan, keeper};
use crate::field::Field;
use crate::spans::Span;
use crate::spans::batch::Activity;
use crate::spans::messages::Document;

pub(super) const DIALECT: Dialect = Dialect {
    name: "Vercel AI SDK",
    content_setting: "set `recordInputs` and `recordOutputs` to true in `experimental_telemetry`",
    read,
};

pub(super) fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    let (named, given) = (attributes.only("ai.toolCall.name")?, attributes.text("ai.operationId"));
    let operation = given.as_deref().unwrap_or(&span.name);
    if named.is_some() || operation == "ai.toolCall" {
        let tool = named.and_then(Field::text).unwrap_or_default();
        let args = attributes.first_of(&["ai.toolCall.args", "ai.toolCall.input"])?;
        let result = attributes.first_of(&["ai.toolCall.result", "ai.toolCall.output"])?;
        let call_id = attributes.get("ai.toolCall.id");
        return Ok(Some(keeper.tool(span, ToolSpan { tool: &tool, call_id, args, result, ..ToolSpan::default() })));
    }
    let Some(operation) = operation.strip_prefix("ai.") else { return Ok(None) };
    Ok(Some(match operation.rsplit('.').next().unwrap_or_default() {
        "doGenerate" | "doStream" => {
            let mut call = keeper.model(span);
            keeper.input_field(span, &mut call, attributes.get("ai.prompt.messages"));
            let text = attributes.first_of(&["ai.response.text", "ai.response.object", "ai.result.text"])?;
            let requests = attributes.first_of(&["ai.response.toolCalls", "ai.result.toolCalls"])?;
            let mut answer: Vec<_> =
                text.map(Document::answer).into_iter().chain(requests.map(Document::requests)).collect();
            keeper.output_documents(span, &mut call, &mut answer);
            Activity::Model(call)
        }
        "generateText" | "streamText" | "generateObject" | "streamObject" => {
            keeper.step(span, StepKind::Agent, attributes.text("ai.telemetry.functionId").as_deref())
        }
        "doEmbed" => {
            let input = attributes.get("ai.usage.tokens").and_then(|tokens| tokens.count()?.try_into().ok());
            Activity::Embedding(crate::spans::batch::Tokens { input, ..keeper::tokens(span) })
        }
        _ => return Ok(None),
    }))
}
