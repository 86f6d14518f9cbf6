//! One execution of an agent, and the stream of events that monitors see of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Number, Text, Value, json};

/// Nanoseconds since the Unix epoch.
pub type Nanos = i64;

/// The steps of one agent execution, its usage and its final output.
///
/// Build one by telling it what happened, in order: [`Run::start`], [`Run::finish`], [`Run::say`], [`Run::step`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub id: Text,
    pub usage: Usage,
    /// What it is known to have spent, even where `usage` is not known in full.
    pub spent_at_least: Spent,
    /// The structured output if there is one, or else the last answer.
    pub output: Payload,
    /// The folder that the agent worked in.
    pub folder: Option<Text>,
    pub gaps: Vec<Gap>,
    /// Gaps that matter only to a rule that asks for their tool by name, such as a handoff, which is no call.
    pub named_gaps: Vec<Gap>,
    calls: Vec<Call>,
    messages: Vec<Message>,
    steps: Vec<Step>,
    timeline: Vec<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    Start(usize),
    Return(usize),
    Message(usize),
    Step(usize),
}

/// One thing that happened. A call is named by its position among the run's calls, since real runs reuse call ids.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Message(&'a Message),
    Step(&'a Step),
    Start(usize, &'a Call),
    /// For a `pending` call, the place where it would have returned.
    Return(usize, &'a Call),
}

/// A tool call. All but the tool may be unrecorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: Text,
    pub args: Payload,
    pub result: Payload,
    /// The text that `result` was parsed from, where that differs from its compact JSON.
    pub result_text: Option<Text>,
    /// As the source gives it. A contract's `failed_when` and `refused_when` refine it.
    pub outcome: Outcome,
    pub agent: Option<Text>,
    pub turn: Option<Turn>,
    pub started: Option<Nanos>,
    pub ended: Option<Nanos>,
    /// `None` where the source cannot say, as only a guard's ledger can.
    pub approval: Option<Arc<Approval>>,
}

/// What people were shown of a call, and what they allowed, before it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub is_previewed: bool,
    /// How many different people approved it.
    pub approvers: u64,
    /// Whether they all did so outside the agent's own channel.
    pub is_out_of_band: bool,
    /// The ids of the rules that they let it break.
    pub waived: Vec<Text>,
}

/// Arguments, a result or an output. Unrecorded is not the same as JSON `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// The source did not record it, or no rule asked for it.
    #[default]
    Unrecorded,
    Unreadable(Arc<Unreadable>),
    Value(Value),
}

/// JSON that was recorded but cannot be trusted, as when it repeats a key or passes a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    pub cause: String,
    /// The file and 1-based line that hold it, where a reader knows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<(Text, usize)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It returned, and something could have told a failure.
    Succeeded,
    /// It may still have had its effect, as a timeout may.
    Failed,
    /// A failure that certainly had no effect.
    Refused,
    /// It returned, but nothing could tell a failure from a success.
    Returned,
    /// No result is recorded, or it is in flight.
    #[default]
    Pending,
}

/// The calls that a model asked for together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// Tells this turn from the run's others.
    pub id: usize,
    pub calls: usize,
    /// What the model said beside the calls: empty if nothing, `None` if not recorded.
    pub text: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    /// `None` where the source shows that there was a message but not what it said.
    pub text: Option<Text>,
    pub agent: Option<Text>,
    pub time: Option<Nanos>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
}

/// A step that is no tool call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: StepKind,
    pub name: Text,
    pub agent: Option<Text>,
    pub time: Option<Nanos>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Model,
    Retrieval,
    Agent,
}

/// A figure is `None` unless it is known for the whole run: an unrecorded one is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub model_calls: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
    pub cost_usd: Option<Number>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    pub tokens: u64,
    pub cost_usd: Number,
}

impl Spent {
    pub fn add(&mut self, tokens: impl IntoIterator<Item = u64>, cost_usd: Option<&Number>) {
        self.tokens = tokens.into_iter().fold(self.tokens, u64::saturating_add);
        cost_usd.into_iter().for_each(|cost| self.cost_usd = &self.cost_usd + cost);
    }
}

/// A sign that the agent made calls which the run does not contain. No rule that they could change passes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// The tool, if the sign names it.
    pub tool: Option<Text>,
    /// What the sign was, and the cure. Fit for a terminal.
    pub reason: String,
}

impl Gap {
    /// Stands for the tool where it is the user's messages that are missing. No wildcard matches it.
    pub const USER: &'static str = "@user";
}

impl Run {
    pub fn new(id: impl Into<Text>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Makes room for calls. A file's transcripts are all held at once, so spare capacity is costly.
    pub fn reserve(&mut self, calls: usize) {
        self.calls.reserve_exact(calls);
        self.timeline.reserve_exact(2 * calls);
    }

    /// Adds the start of a call, and gives its position.
    pub fn start(&mut self, call: Call) -> usize {
        let position = self.calls.len();
        self.calls.push(call);
        self.timeline.push(Moment::Start(position));
        position
    }

    /// Adds the return of the call at `position`.
    pub fn finish(&mut self, position: usize) {
        self.timeline.push(Moment::Return(position));
    }

    pub fn say(&mut self, message: Message) {
        self.timeline.push(Moment::Message(self.messages.len()));
        self.messages.push(message);
    }

    pub fn step(&mut self, step: Step) {
        self.timeline.push(Moment::Step(self.steps.len()));
        self.steps.push(step);
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// For readers, which learn of a result after its call.
    pub fn calls_mut(&mut self) -> &mut [Call] {
        &mut self.calls
    }

    /// For readers, which learn late how many lines come before a document.
    pub fn move_places_down(&mut self, lines: usize) {
        for payload in self.calls.iter_mut().flat_map(|call| [&mut call.args, &mut call.result]) {
            if let Payload::Unreadable(unreadable) = payload {
                Arc::make_mut(unreadable).place.iter_mut().for_each(|(_, line)| *line += lines);
            }
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.timeline.iter().filter_map(|moment| match *moment {
            Moment::Start(position) => Some(Event::Start(position, self.calls.get(position)?)),
            Moment::Return(position) => Some(Event::Return(position, self.calls.get(position)?)),
            Moment::Message(index) => self.messages.get(index).map(Event::Message),
            Moment::Step(index) => self.steps.get(index).map(Event::Step),
        })
    }
}

impl Event<'_> {
    pub fn time(&self) -> Option<Nanos> {
        match self {
            Self::Message(message) => message.time,
            Self::Step(step) => step.time,
            Self::Start(_, call) => call.started,
            Self::Return(_, call) => call.ended.or(call.started),
        }
    }
}

impl Call {
    pub fn new(tool: impl Into<Text>) -> Self {
        Self { tool: tool.into(), ..Self::default() }
    }

    /// The result as the tool wrote it.
    pub fn result_as_text(&self) -> Option<Text> {
        self.result_text.clone().or_else(|| match self.result.value()? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string().into()),
        })
    }
}

impl Payload {
    /// Parses a JSON object or array inside `text`. Any other text stays a string.
    pub fn from_text(text: &str) -> Self {
        json::parse_embedded(text).map(|parsed| parsed.unwrap_or_else(|| text.into())).into()
    }

    /// Like [`Payload::from_text`] for a string. Any other value stays as it is.
    pub fn from_value(value: Value) -> Self {
        match &value {
            Value::String(text) => json::parse_embedded(text).map(|parsed| parsed.unwrap_or(value)).into(),
            _ => Self::Value(value),
        }
    }

    pub fn value(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// Notes where an unreadable payload was found.
    #[must_use]
    pub fn found_at(mut self, source: &Text, line: usize) -> Self {
        if let Self::Unreadable(unreadable) = &mut self {
            Arc::make_mut(unreadable).place = Some((source.clone(), line));
        }
        self
    }
}

impl From<Result<Value, json::JsonError>> for Payload {
    fn from(parsed: Result<Value, json::JsonError>) -> Self {
        match parsed {
            Ok(value) => Self::Value(value),
            Err(error) => Self::Unreadable(Arc::new(Unreadable { cause: error.to_string(), place: None })),
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Succeeded, Self::Failed, Self::Refused, Self::Returned, Self::Pending];

    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Returned => "returned",
            Self::Pending => "pending",
        }
    }
}
