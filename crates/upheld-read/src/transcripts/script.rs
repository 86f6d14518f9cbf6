//! What a transcript says happened, in its own order and in no format's terms.

use std::borrow::Cow;

use upheld_model::json::{Cursor, Raw};
use upheld_model::text::safe;
use upheld_model::{Call, Gap, Nanos, Needs, Outcome, Payload, Role, Text, Usage};

use super::tree::Node;
use crate::InputFormat;
use crate::field::Field;

pub(crate) enum Event<'a> {
    /// Who acts in the events that follow, and when.
    Scene {
        sub_agent: Option<Text>,
        time: Option<Nanos>,
    },
    /// The line that holds the events that follow.
    Line(usize),
    /// A message that no model wrote.
    Message(Role, Option<Text>),
    /// A model's reply starts, or goes on if it has the id of an earlier one.
    Reply(Option<Text>),
    /// The input and output tokens of the reply.
    Tokens([u64; 2]),
    /// The reply ended by asking for tools.
    AsksForTools,
    Text(Text),
    Request(Request),
    /// A call that a simulated user made.
    UserRequest(Text),
    Answer(Answer<'a>),
    /// A call with its outcome, and its turn if that is known.
    Whole(Box<Call>, Option<Text>),
    /// A call as it stands, which replaces the open one with its id.
    Stage {
        id: Text,
        call: Box<Call>,
        has_ended: bool,
    },
    /// The latest answer, where replies are not told apart.
    Output(Text),
    /// A second record of a call, which stands in for the first if there is none.
    Echo(Box<(Request, Answer<'a>)>),
    /// A sub-agent made calls, which should be somewhere in the log.
    Delegated(Option<Text>),
    /// Figures for the whole run.
    Totals(Box<Usage>),
    Folder(Text),
    Gap(Gap),
}

/// How many calls some events start.
pub(super) fn calls_in(events: &[Event<'_>]) -> usize {
    let starts = |event: &&Event<'_>| {
        matches!(event, Event::Request(_) | Event::Whole(..) | Event::Stage { has_ended: false, .. })
    };
    events.iter().filter(starts).count()
}

pub(crate) struct Request {
    pub(super) id: Option<Text>,
    pub(super) tool: Text,
    pub(super) args: Payload,
    pub(super) has_args: bool,
    /// It is an item of its own, so a reply's text may come after it.
    pub(super) stands_alone: bool,
}

#[derive(Default)]
pub(crate) struct Answer<'a> {
    pub(super) id: Option<Text>,
    pub(super) tool: Option<Text>,
    /// As JSON. Whether a rule reads it is known only once it is paired with its call.
    pub(super) result: Option<Cow<'a, str>>,
    /// `None` where the source cannot flag a failure.
    pub(super) failed: Option<bool>,
    /// The provider ran the tool, within one model call.
    pub(super) is_hosted: bool,
}

pub(crate) struct Script<'n, 'a> {
    pub(super) needs: &'n Needs,
    pub(super) events: Vec<Event<'a>>,
    /// The first format that left its mark. Messages of plain text leave none.
    pub(super) format: Option<&'static InputFormat>,
}

impl<'n, 'a> Script<'n, 'a> {
    pub(crate) fn new(needs: &'n Needs) -> Self {
        Self { needs, events: Vec::new(), format: None }
    }

    pub(super) fn push(&mut self, event: Event<'a>) {
        self.events.push(event);
    }

    pub(super) fn mark(&mut self, format: &'static InputFormat) {
        self.format.get_or_insert(format);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub(crate) fn gap(&mut self, reason: impl Into<String>) {
        self.push(Event::Gap(Gap { tool: None, reason: reason.into() }));
    }

    /// The output of a command line leaves out what it was asked.
    pub(super) fn lacks_prompt(&mut self) {
        if self.needs.messages {
            let reason = "this output does not hold the user's prompt: give the session's log instead".to_owned();
            self.push(Event::Gap(Gap { tool: Some(Gap::USER.into()), reason }));
        }
    }

    pub(super) fn unread(&mut self, what: &str) {
        self.gap(format!("`{}` may hold tool calls, in a shape that upheld does not read", safe(what)));
    }

    pub(super) fn args(&self, tool: &str, args: Option<Node<'_, 'a>>) -> Payload {
        match args.filter(|_| self.needs.args.contains(tool)) {
            // Some providers write this for a tool with no parameters.
            Some(args) if args.raw.text() == "\"\"" => Payload::from_text("{}"),
            Some(args) => Field::Json(args.raw).payload(),
            None => Payload::Unrecorded,
        }
    }

    pub(super) fn request_of(&self, id: Option<Text>, tool: Text, args: Option<Node<'_, 'a>>) -> Request {
        Request { id, args: self.args(&tool, args), tool, has_args: args.is_some(), stands_alone: false }
    }

    pub(super) fn request(&mut self, id: Option<Text>, tool: Option<Text>, args: Option<Node<'_, 'a>>) {
        match tool {
            Some(tool) => self.push(Event::Request(self.request_of(id, tool, args))),
            None => self.gap("a tool call names no tool"),
        }
    }

    pub(super) fn answer_of(&self, id: Option<Text>, result: Option<Node<'_, 'a>>, failed: Option<bool>) -> Answer<'a> {
        let result = result.filter(|_| !self.needs.results.is_empty()).map(|result| result.raw.text().into());
        Answer { id, result, failed, ..Answer::default() }
    }

    pub(super) fn tokens(&mut self, usage: Option<Node<'_, 'a>>) {
        let Some(usage) = usage else { return };
        // Anthropic counts cached input apart from the rest.
        let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].map(|key| usage.count(&[key]));
        let with_cached = |fresh| cached.into_iter().flatten().fold(fresh, u64::saturating_add);
        let input = usage.count(&["prompt_tokens"]).or_else(|| usage.count(&["input_tokens"]).map(with_cached));
        let tokens = input.zip(usage.count(&["completion_tokens", "output_tokens"]));
        self.events.extend(tokens.map(|tokens| Event::Tokens(tokens.into())));
    }

    pub(super) fn finish_reason(&mut self, holder: Node<'_, 'a>) {
        if holder.any(&["finish_reason", "stop_reason"]).is_some_and(|reason| super::asks_for_tools(reason.raw.text()))
        {
            self.push(Event::AsksForTools);
        }
    }
}

impl Event<'_> {
    pub(super) fn into_owned(self) -> Event<'static> {
        let owned = |Answer { id, tool, result, failed, is_hosted }: Answer<'_>| Answer {
            result: result.map(|result| result.into_owned().into()),
            id,
            tool,
            failed,
            is_hosted,
        };
        match self {
            Self::Answer(answer) => Event::Answer(owned(answer)),
            Self::Echo(echo) => Event::Echo(Box::new((echo.0, owned(echo.1)))),
            Self::Scene { sub_agent, time } => Event::Scene { sub_agent, time },
            Self::Line(line) => Event::Line(line),
            Self::Message(role, text) => Event::Message(role, text),
            Self::Reply(id) => Event::Reply(id),
            Self::Tokens(tokens) => Event::Tokens(tokens),
            Self::AsksForTools => Event::AsksForTools,
            Self::Text(text) => Event::Text(text),
            Self::Request(request) => Event::Request(request),
            Self::UserRequest(id) => Event::UserRequest(id),
            Self::Whole(call, turn) => Event::Whole(call, turn),
            Self::Stage { id, call, has_ended } => Event::Stage { id, call, has_ended },
            Self::Output(text) => Event::Output(text),
            Self::Delegated(agent) => Event::Delegated(agent),
            Self::Totals(usage) => Event::Totals(usage),
            Self::Folder(folder) => Event::Folder(folder),
            Self::Gap(gap) => Event::Gap(gap),
        }
    }
}

pub(super) fn outcome(failed: Option<bool>) -> Outcome {
    match failed {
        Some(true) => Outcome::Failed,
        Some(false) => Outcome::Succeeded,
        None => Outcome::Returned,
    }
}

/// Gives a call the result that is written as `json`, if a rule reads it.
pub(super) fn set_result(call: &mut Call, json: &str, needs: &Needs) {
    let Some(raw) = needs.results.contains(&call.tool).then_some(json) else { return };
    let mut cursor = Cursor::new(raw);
    let text = if raw.starts_with('"') { cursor.string().ok() } else { text_of_parts(raw).map(Cow::Owned) };
    call.result = text.as_deref().map_or_else(|| cursor.value().into(), Payload::from_text);
    if needs.result_text && call.result.value().is_none_or(|value| value.as_str().is_none()) {
        call.result_text = text.map(Text::new);
    }
}

/// A failed call that has no result has its `error` for text.
pub(super) fn set_error(call: &mut Call, error: Option<Raw<'_>>, needs: &Needs) {
    let has_no_result = matches!(call.result, Payload::Unrecorded | Payload::Value(upheld_model::Value::Null));
    if let Some(error) = error.filter(|_| needs.result_text && has_no_result && needs.results.contains(&call.tool)) {
        call.result_text = Some(error.string().as_deref().unwrap_or(error.text()).into());
    }
}

/// The text of a list of content parts, if it holds nothing else.
fn text_of_parts(json: &str) -> Option<String> {
    let mut texts = Vec::new();
    let mut cursor = json.starts_with('[').then(|| Cursor::new(json))?;
    let is_text = |kind: Raw<'_>| matches!(kind.unquoted(), "text" | "input_text" | "output_text");
    let read = cursor.array(|cursor| {
        let (mut text, mut is_typed, mut has_more) = (None, false, false);
        cursor.object(|cursor, key| match &*key {
            "text" => cursor.string().map(|own| text = Some(own)),
            "type" => cursor.raw().map(|kind| (is_typed, has_more) = (is_text(kind), true)),
            _ => cursor.skip().map(|()| has_more = true),
        })?;
        text.filter(|_| is_typed || !has_more).map(|text| texts.push(text)).ok_or_else(|| cursor.unexpected(""))
    });
    (read.is_ok() && !texts.is_empty()).then(|| texts.join("\n"))
}
