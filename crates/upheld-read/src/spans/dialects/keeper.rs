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
    pub(super) wants_input: bool,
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
    #[inline]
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
            error: batch.keep_some((is_needed && needs.result_text).then(|| span.error_text()).flatten()),
            call_id: batch.keep_some(call_id.and_then(Field::text)),
            args: batch.store(args, needs.args.contains(tool)),
            args_print: args.filter(|_| call_id.is_none()).map_or(0, print),
            result,
            has_failed: has_failed
                || is_flagged
                || span.has_failed
                || span.attributes.get("error.type").is_some_and(is_set),
            dialect: self.dialect,
        })
    }

    /// Control flow that the model asked for under the name `tool`.
    pub(super) fn handoff(&mut self, tool: &str) -> Activity {
        Activity::Handoff(self.batch.keep(tool))
    }

    pub(super) fn step(&mut self, span: &Span<'_>, kind: StepKind, name: Option<&str>) -> Activity {
        let name = self.step_name(name.unwrap_or(&span.name));
        let tools = self.batch.keep_some(span.attributes.get("smolagents.tools_names").map(Field::written));
        Activity::Step { kind, name, tokens: tokens(span), tools }
    }

    fn step_name(&mut self, name: &str) -> Kept {
        self.batch.keep_some(self.options.needs.steps.contains(name).then_some(name))
    }

    /// A model call with no messages yet.
    pub(super) fn model(&mut self, span: &Span<'_>) -> ModelCall {
        let (mut cost, mut is_signalled) = (None, false);
        for (key, value) in span.attributes.iter() {
            match key {
                "gen_ai.usage.cost" => cost = value.number().or(cost),
                "operation.cost" | "llm.cost.total" => cost = cost.or_else(|| value.number()),
                _ if is_finish_reason(key) => is_signalled |= signals_tools(value),
                _ => {}
            }
        }
        ModelCall {
            name: self.step_name(&span.name),
            tokens: tokens(span),
            cost: self.batch.keep_some(cost.map(|cost| cost.to_string())),
            asked: is_signalled.then_some(true),
            dialect: self.dialect,
            ..ModelCall::default()
        }
    }

    pub(super) fn input(&mut self, span: &Span<'_>, call: &mut ModelCall, items: &[Item<'_>]) {
        call.input = Some(messages::keep_input(items, may_be_lone(span), &self.options.needs, self.batch));
    }

    pub(super) fn output(&mut self, span: &Span<'_>, call: &mut ModelCall, items: &[Item<'_>]) {
        let needs = &self.options.needs;
        // The code that a smolagents model writes is the only sign of the calls that it asks for.
        let is_program =
            [".generate", ".generate_stream", ".__call__"].iter().any(|method| span.name.ends_with(method));
        let keeps_text = needs.messages || needs.output || is_program;
        let (parts, requests) = messages::keep_output(items, may_be_lone(span), keeps_text, needs, self.batch);
        call.output = Some(parts);
        // Gemini finishes with `stop` even when it asks for tools, so only the messages can say that it did not.
        call.asked = call.asked.or(Some(requests > 0));
    }

    pub(super) fn input_field(&mut self, span: &Span<'_>, call: &mut ModelCall, field: Option<Field<'_>>) {
        let Some(field) = field.filter(|_| self.wants_input) else { return };
        if self.options.needs.messages || may_be_lone(span) || messages::may_hold_calls(&field.written()) {
            self.input_documents(span, call, &mut [Document::messages(field, messages::Speaker::Other)]);
        } else {
            call.input = Some(Kept::default());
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
        if documents.is_empty() {
            return;
        }
        match Document::read(documents, |items| self.output(span, call, items)) {
            Ok(()) => {}
            Err(true) => call.asked = Some(true),
            Err(false) => {
                let is_gemini = span.attributes.is("gen_ai.operation.name", "generate_content");
                call.is_answer_cut = is_gemini || !span.attributes.iter().any(|(key, _)| is_finish_reason(key));
            }
        }
    }
}

fn is_finish_reason(key: &str) -> bool {
    key.ends_with("finish_reasons") || key.ends_with("finish_reason") || key.ends_with("finishReason")
}

/// Whether an attribute for an error holds one. It may be a name, a code or a flag.
pub(super) fn is_set(error: Field<'_>) -> bool {
    let text = error.document().unwrap_or_default();
    !["", "false", "0", "null", "none"].iter().any(|unset| text.trim().eq_ignore_ascii_case(unset))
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
    let mut count = |(name, value): (&str, Field<'_>)| {
        let slot = match name {
            "input_tokens" | "prompt_tokens" | "prompt" | "inputTokens" | "promptTokens" => &mut tokens.input,
            "output_tokens" | "completion_tokens" | "completion" | "outputTokens" | "completionTokens" => {
                &mut tokens.output
            }
            _ => return,
        };
        *slot = value.count().and_then(|count| u32::try_from(count).ok()).max(*slot);
    };
    let attributes = &span.attributes;
    attributes.under("gen_ai.usage.").for_each(&mut count);
    attributes.under("gen_ai.response.").for_each(&mut count);
    attributes.under("llm.token_count.").for_each(&mut count);
    attributes.under("llm.usage.").for_each(&mut count);
    attributes.under("ai.usage.").for_each(count);
    tokens
}
