use upheld_model::Text;

/// The attributes in which in-house instrumentation records a tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SpanMapping {
    /// Holds the tool's name. A span that has it is a tool call.
    pub tool: Text,
    pub arguments: Option<Text>,
    pub result: Option<Text>,
    /// The call failed if this holds anything but `false`, zero, null or empty text.
    pub error: Option<Text>,
}
