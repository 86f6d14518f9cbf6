//! An MCP server on standard input and output. Its root is the working folder.

mod draft;
mod input;
mod reference;
mod root;
mod rows;
mod run;
mod show;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::schemars::JsonSchema;
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use upheld::Remarks;
use upheld::model::limits::{MCP_LISTED, MESSAGE_BYTES};
use upheld::model::text::{clipped, safe};

const INSTRUCTIONS: &str = "Write and try contracts on what an AI agent did. Look at a run with show_trace, find a \
    rule with list_rules, and try statements with run_contract. Paths are relative to the server's root.";

/// A tool's structured content, or why it has none.
type Answer = Result<Value, Box<dyn std::error::Error + Send + Sync>>;

/// A tool, as the type of its arguments.
trait Request: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;

    fn answer(self) -> Answer;
}

type Handler = fn(Value) -> Answer;

struct Server {
    tools: Vec<(Tool, Handler)>,
}

/// Serves until the client closes standard input.
pub(crate) fn serve() -> io::Result<()> {
    let tools = vec![
        tool::<run::RunContract>(),
        tool::<draft::DraftContract>(),
        tool::<show::ShowTrace>(),
        tool::<reference::ListRules>(),
        tool::<reference::ValidateAoc>(),
    ];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let was_too_long = Arc::<AtomicBool>::default();
    let transport = AsyncRwTransport::new_server(input::Input::new(Arc::clone(&was_too_long)), tokio::io::stdout());
    let served = runtime.block_on(async {
        match (Server { tools }).serve(transport.with_max_line_length(MESSAGE_BYTES)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(format!("the client did not start MCP: {}", safe(&error.to_string())))),
        }
    });
    // Nobody is left to hear of work that is still running.
    runtime.shutdown_background();
    if was_too_long.load(Ordering::Relaxed) { Err(io::Error::other(crate::proxy::too_long())) } else { served }
}

fn tool<R: Request>() -> (Tool, fn(Value) -> Answer) {
    let annotations = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    let tool = Tool::new(R::NAME, R::DESCRIPTION, serde_json::Map::new());
    (tool.with_input_schema::<R>().with_annotations(annotations), |arguments| {
        let invalid = |error: serde_json::Error| format!("invalid arguments: {}", clipped(&error.to_string(), 300));
        serde_json::from_value::<R>(arguments).map_err(invalid)?.answer()
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("upheld", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|(tool, _)| tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(&(_, answer)) = self.tools.iter().find(|(tool, _)| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("unknown tool `{}`", safe(&request.name)), None));
        };
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let answered = tokio::task::spawn_blocking(move || answer(arguments)).await;
        let result = match answered.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(content) if content.get("verdict").is_some_and(|verdict| verdict == "error") => {
                CallToolResult::structured_error(content)
            }
            Ok(content) => CallToolResult::structured(content),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why.to_string())]),
        };
        Ok(result.into())
    }
}

/// Adds the members of one object to another.
fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// Cuts each list in an object short, and counts under `left_out` what went.
fn bounded(mut object: Value) -> Value {
    let mut left_out = serde_json::Map::new();
    for (key, member) in object.as_object_mut().into_iter().flatten() {
        if let Some(items) = member.as_array_mut().filter(|items| items.len() > MCP_LISTED) {
            left_out.insert(key.clone(), items.drain(MCP_LISTED..).count().into());
        }
    }
    if left_out.is_empty() { object } else { merged(object, json!({ "left_out": left_out })) }
}

fn remarks(remarks: &Remarks) -> Value {
    let errors: Vec<String> = remarks.errors.iter().map(ToString::to_string).collect();
    bounded(json!({ "errors": errors, "notes": remarks.notes }))
}
