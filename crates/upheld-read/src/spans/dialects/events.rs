//! GenAI messages that stand in span events or log records, not in attributes.

use super::{Keeper, keeper};
use crate::field::Field;
use crate::spans::batch::Activity;
use crate::spans::messages::{Document, Speaker};
use crate::spans::{Attributes, Span};

pub(super) fn input<'a>(span: &Span<'a>) -> Vec<Document<'a>> {
    span.events.iter().filter_map(|event| told(&event.name, &event.attributes, None)).collect()
}

pub(super) fn output<'a>(span: &Span<'a>) -> Vec<Document<'a>> {
    span.events.iter().filter_map(|event| answered(&event.name, &event.attributes, None)).collect()
}

pub(super) fn log(record: &Span<'_>, keeper: &mut Keeper<'_>) -> Option<Activity> {
    let name = record.attributes.text("event.name").unwrap_or_else(|| record.name.clone());
    let told = told(&name, &record.attributes, record.body);
    let answered = answered(&name, &record.attributes, record.body);
    if told.is_none() && answered.is_none() {
        return None;
    }
    let mut call = keeper.model(record);
    let body = record.body.filter(|_| answered.is_some()).and_then(Field::document).unwrap_or_default();
    if Attributes::of_object(&body).and_then(|body| body.get("finish_reason")).is_some_and(keeper::signals_tools) {
        call.asked = Some(true);
    }
    keeper.input_documents(record, &mut call, { told }.as_mut_slice());
    keeper.output_documents(record, &mut call, { answered }.as_mut_slice());
    Some(Activity::Log(call))
}

fn told<'a>(name: &str, attributes: &Attributes<'a>, body: Option<Field<'a>>) -> Option<Document<'a>> {
    if let Some(list) = attributes.get("gen_ai.input.messages").or_else(|| attributes.get("gen_ai.prompt")) {
        return Some(Document::messages(list, Speaker::Other));
    }
    message(Speaker::of(name.strip_prefix("gen_ai.")?.strip_suffix(".message")?), "content", attributes, body)
}

fn answered<'a>(name: &str, attributes: &Attributes<'a>, body: Option<Field<'a>>) -> Option<Document<'a>> {
    if let Some(list) = attributes.get("gen_ai.output.messages").or_else(|| attributes.get("gen_ai.completion")) {
        return Some(Document::messages(list, Speaker::Assistant));
    }
    (name == "gen_ai.choice").then(|| message(Speaker::Assistant, "message", attributes, body))?
}

fn message<'a>(
    speaker: Speaker,
    key: &str,
    attributes: &Attributes<'a>,
    body: Option<Field<'a>>,
) -> Option<Document<'a>> {
    match attributes.get("gen_ai.event.content").or(body) {
        Some(whole) => Some(Document::messages(whole, speaker)),
        None => Some(Document::content(attributes.get(key)?, attributes.get("id"), speaker)),
    }
}
