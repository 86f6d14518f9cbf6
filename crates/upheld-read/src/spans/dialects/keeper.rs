//! What dialects share: a dialect finds the attributes, and this keeps what the contract needs of them.

use std::hash::BuildHasher;

use upheld_model::StepKind;

use crate::Options;
use crate::field::Field;
use crate::spans::batch::{Activity, Batch, Kept, ModelCall, Stored, Tokens, ToolCall};
use crate::spans::messages::{self, Document, Item};
use crate::spans::{Span, results};

pub(super) struct Keeper<'k> {
    pub(super) batch: &'k mut Batch,
    pub(super) options: &'k Options,
    pub(super) follows_tool: bool,
    pub(super) dialect: u8,
    /// Set by a dialect that names the agent in a way of its own.
    pub(super) agent: Option<Kept>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ToolSpan<'a> {
    pub(super) tool: &'a str,
    pub(super) call_id: Option<Field<'a>>,
    pub(super) args: Option<Field<'a>>,
    pub(super) result: Option<Field<'a>>,
    /// Whether the framework may have put an envelope around the result.
    pub(super) is_wrapped: bool,
    pub(super) has_failed: bool,
}

impl Keeper<'_> {
    pub(super) fn tool(&mut self, span: &Span<'_>, found: ToolSpan<'_>) -> Activity {
        let ToolSpan { tool, call_id, is_wrapped, has_failed, .. } = found;
        let (batch, needs) = (&mut *self.batch, &self.options.needs);
        let (args, is_needed) = (found.args.and_then(Field::recorded), needs.results.contains(tool));
        let (result, is_flagged) = match found.result.and_then(Field::recorded) {
            Some(result) if is_wrapped => results::keep_unwrapped(result, is_needed, batch),
            Some(result) => (batch.store(Some(result), is_needed), results::is_flagged(result)),
            None => (Stored::Unrecorded, false),
        };
        let print = |args: Field<'_>| foldhash::fast::FixedState::default().hash_one(args.written()) as u32;
        Activity::Tool(ToolCall {
            tool: batch.keep(tool),
            call_id: batch.keep_some(call_id.and_then(Field::text)),
            args: batch.store(args, needs.args.contains(tool)),
            args_print: args.filter(|_| call_id.is_none()).map_or(0, print),
            result,
            has_failed: has_failed || is_flagged || span.has_failed || span.attributes.text("error.type").is_some(),
            dialect: self.dialect,
        })
    }

    /// Control flow that the model asked for under the name `tool`.
    pub(super) fn handoff(&mut self, tool: &str) -> Activity {
        Activity::Handoff(self.batch.keep(tool))
    }

    pub(super) fn step(&mut self, span: &Span<'_>, kind: StepKind, name: Option<&str>) -> Activity {
        let name = self.batch.keep_some(self.options.needs.steps.then(|| name.unwrap_or(&span.name)));
        Activity::Step { kind, name, tokens: tokens(span) }
    }

    /// A model call with no messages yet.
    pub(super) fn model(&mut self, span: &Span<'_>) -> ModelCall {
        let (mut cost, mut is_signalled) = (None, false);
        for (key, value) in span.attributes.iter() {
            match key {
                "gen_ai.usage.cost" => cost = value.number().or(cost),
                "operation.cost" | "llm.cost.total" => cost = cost.or_else(|| value.number()),
                _ if ["finish_reasons", "finish_reason", "finishReason"].iter().any(|end| key.ends_with(end)) => {
                    is_signalled |= signals_tools(value);
                }
                _ => {}
            }
        }
        ModelCall {
            name: self.batch.keep_some(self.options.needs.steps.then_some(&span.name)),
            tokens: tokens(span),
            cost: self.batch.keep_some(cost.map(|cost| cost.to_string())),
            asked: is_signalled.then_some(true),
            dialect: self.dialect,
            ..ModelCall::default()
        }
    }

    /// Histories are most of a trace's bytes. Beside tool spans, only rules on messages read them.
    pub(super) fn wants_input(&self) -> bool {
        self.options.needs.messages || !self.follows_tool
    }

    pub(super) fn input(&mut self, span: &Span<'_>, call: &mut ModelCall, items: &[Item<'_>]) {
        call.input = Some(messages::keep_input(items, may_be_lone(span), &self.options.needs, self.batch));
    }

    pub(super) fn output(&mut self, span: &Span<'_>, call: &mut ModelCall, items: &[Item<'_>]) {
        let (parts, requests) = messages::keep_output(items, may_be_lone(span), &self.options.needs, self.batch);
        call.output = Some(parts);
        // Gemini finishes with `stop` even when it asks for tools, so only the messages can say that it did not.
        call.asked = call.asked.or(Some(requests > 0));
    }

    pub(super) fn input_field(&mut self, span: &Span<'_>, call: &mut ModelCall, field: Option<Field<'_>>) {
        let Some(field) = field.filter(|_| self.wants_input()) else { return };
        if self.options.needs.messages || may_be_lone(span) || messages::may_hold_calls(&field.written()) {
            self.input_documents(span, call, &mut [Document::messages(field, messages::Speaker::Other)]);
        }
    }

    pub(super) fn output_field(&mut self, span: &Span<'_>, call: &mut ModelCall, field: Option<Field<'_>>) {
        if let Some(field) = field {
            self.output_documents(span, call, &mut [Document::messages(field, messages::Speaker::Assistant)]);
        }
    }

    pub(super) fn input_documents(&mut self, span: &Span<'_>, call: &mut ModelCall, documents: &mut [Document<'_>]) {
        if !documents.is_empty() {
            call.is_history_cut |= Document::read(documents, |items| self.input(span, call, items)) == Err(true);
        }
    }

    pub(super) fn output_documents(&mut self, span: &Span<'_>, call: &mut ModelCall, documents: &mut [Document<'_>]) {
        if !documents.is_empty() && Document::read(documents, |items| self.output(span, call, items)) == Err(true) {
            call.asked = Some(true);
        }
    }
}

pub(super) fn signals_tools(finish_reasons: Field<'_>) -> bool {
    crate::transcripts::asks_for_tools(&finish_reasons.written())
}

/// Whether the span may be a trace by itself, which only its history can tie to others.
fn may_be_lone(span: &Span<'_>) -> bool {
    span.is_log || !span.parent.is_given()
}

/// Each spelling counts the same tokens, so the largest stands for all.
pub(super) fn tokens(span: &Span<'_>) -> Tokens {
    let mut tokens = Tokens::default();
    for (key, value) in span.attributes.iter() {
        let prefixes = ["gen_ai.usage.", "llm.token_count.", "ai.usage.", "llm.usage.", "gen_ai.response."];
        let slot = match prefixes.iter().find_map(|prefix| key.strip_prefix(prefix)) {
            Some("input_tokens" | "prompt_tokens" | "prompt" | "inputTokens" | "promptTokens") => &mut tokens.input,
            Some("output_tokens" | "completion_tokens" | "completion" | "outputTokens" | "completionTokens") => {
                &mut tokens.output
            }
            _ => continue,
        };
        *slot = value.count().and_then(|count| u32::try_from(count).ok()).max(*slot);
    }
    tokens
}
