//! Small traces in the GenAI conventions, and ways to look at what was read.

use serde_json::{Value, json};
use upheld_model::{Event, Needs, Run};
use upheld_read::{GroupBy, Options, ReadError, Recording, Source};

#[derive(Clone, Debug)]
pub(crate) struct Span(Value);

/// A span of trace 1. Times are in seconds.
pub(crate) fn span(id: usize, (start, end): (u64, u64), operation: &str) -> Span {
    let nanos = |seconds: u64| (1_790_000_000_000_000_001 + seconds * 1_000_000_000).to_string();
    let span = json!({"spanId": format!("{id:016x}"), "name": operation, "attributes": [],
                      "startTimeUnixNano": nanos(start), "endTimeUnixNano": nanos(end)});
    Span(span).in_trace(1).with("gen_ai.operation.name", operation)
}

pub(crate) fn tool(id: usize, times: (u64, u64), name: &str) -> Span {
    span(id, times, "execute_tool").with("gen_ai.tool.name", name)
}

/// A model call that asks for `tools`, each under its name as the call id.
pub(crate) fn chat(id: usize, times: (u64, u64), tools: &[&str]) -> Span {
    let requests = tools.iter().map(|name| json!({"type": "tool_call", "id": name, "name": name}));
    let parts: Vec<_> = requests.chain([json!({"type": "text", "content": format!("answer {id}")})]).collect();
    span(id, times, "chat")
        .with("gen_ai.input.messages", "[]")
        .with("gen_ai.output.messages", &json!([{"role": "assistant", "parts": parts}]).to_string())
}

impl Span {
    pub(crate) fn set(mut self, key: &str, value: Value) -> Self {
        self.0[key] = value;
        self
    }

    pub(crate) fn with_any(mut self, key: &str, value: Value) -> Self {
        self.0["attributes"].as_array_mut().unwrap().push(json!({"key": key, "value": value}));
        self
    }

    pub(crate) fn with(self, key: &str, text: &str) -> Self {
        self.with_any(key, json!({"stringValue": text}))
    }

    pub(crate) fn args(self, text: &str) -> Self {
        self.with("gen_ai.tool.call.arguments", text)
    }

    pub(crate) fn in_trace(self, trace: usize) -> Self {
        self.set("traceId", format!("{trace:032x}").into())
    }

    pub(crate) fn under(self, parent: usize) -> Self {
        self.set("parentSpanId", format!("{parent:016x}").into())
    }
}

pub(crate) fn export(spans: &[Span]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans.iter().map(|span| &span.0).collect::<Vec<_>>()}]}]})
}

pub(crate) fn line(spans: &[Span]) -> String {
    format!("{}\n", export(spans))
}

pub(crate) fn file(name: &str, bytes: impl Into<Vec<u8>>) -> Source {
    Source::Bytes { name: name.into(), bytes: bytes.into() }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Read {
    pub(crate) runs: Vec<Recording>,
    pub(crate) errors: Vec<ReadError>,
    pub(crate) notes: Vec<String>,
}

pub(crate) fn read_with(sources: &[Source], needs: Needs, group_by: GroupBy) -> Read {
    let options = Options { needs, group_by, ..Options::default() };
    let reading = upheld_read::read(sources, &options, &|_| {});
    let runs = reading.runs.into_iter().map(|parts| parts.assemble(&options)).collect();
    Read { runs, errors: reading.errors, notes: reading.notes }
}

pub(crate) fn read_all(sources: &[Source]) -> Read {
    read_with(sources, Needs::everything(), GroupBy::default())
}

pub(crate) fn read(bytes: impl Into<Vec<u8>>) -> Read {
    read_all(&[file("t", bytes)])
}

impl Read {
    #[track_caller]
    pub(crate) fn only_run(mut self) -> Run {
        assert_eq!((self.runs.len(), self.errors), (1, vec![]));
        self.runs.remove(0).run
    }

    /// The tools of each run, joined by spaces.
    pub(crate) fn tools(&self) -> Vec<String> {
        let tools = |run: &Run| run.calls().iter().map(|call| call.tool.as_str()).collect::<Vec<_>>().join(" ");
        self.runs.iter().map(|recording| tools(&recording.run)).collect()
    }
}

pub(crate) fn run_of(spans: &[Span]) -> Run {
    read(line(spans)).only_run()
}

/// Starts and returns in order, such as `+a +b -a -b`.
pub(crate) fn timeline(run: &Run) -> String {
    let marks = run.events().filter_map(|event| match event {
        Event::Start(_, call) => Some(format!("+{}", call.tool)),
        Event::Return(_, call) => Some(format!("-{}", call.tool)),
        _ => None,
    });
    marks.collect::<Vec<_>>().join(" ")
}
