//! Reads the source of an import.

use std::fs::File;
use std::io;

use upheld_aoc::import::{Definition, Import, Settings, from_openapi, from_tools};
use upheld_model::limits;
use upheld_model::text::{safe, without_password};
use upheld_read::Source;
use upheld_rules::Tool;

use crate::contract::file;

/// Drafts a document from an MCP `tools/list`, a model provider's tool definitions, or OpenAPI 3.
///
/// The error starts with the name of the source.
pub fn draft(source: &Source, settings: &Settings) -> Result<Import, String> {
    const LIMIT: usize = limits::DOCUMENT_BYTES;
    let (name, bytes) = match source {
        Source::Path(path) => {
            (path.to_string_lossy(), File::open(path).and_then(|opened| file::decoded(opened, LIMIT)))
        }
        Source::Stdin => ("standard input".into(), file::decoded(io::stdin().lock(), LIMIT)),
        Source::Bytes { name, bytes } => (name.as_str().into(), file::decoded(bytes.as_slice(), LIMIT)),
        Source::Ledger { location, .. } => (location.into(), Err(io::Error::other("a ledger describes no tools"))),
    };
    let name = safe(&without_password(&name)).into_owned();
    let named = |why: String| format!("{name}: {why}");
    let bytes = bytes.map_err(|error| named(error.to_string()))?;
    if bytes.len() > LIMIT {
        return Err(named(format!("it is larger than {} MiB, the limit", LIMIT >> 20)));
    }
    let text = String::from_utf8(bytes).map_err(|error| named(file::not_utf8(&error).to_string()))?;
    let root = file::parse(&name, &text)?;
    let drafted = from_openapi(&root, settings).unwrap_or_else(|| {
        // A contract may name a lone tool by a string, but any prose would pass for one here.
        if root.as_map().is_none() && root.as_list().is_none() {
            return Err("expected a list of tools or an OpenAPI description, in JSON or YAML".into());
        }
        let tools = Tool::all_in(&root)?;
        let tools = tools.iter().map(|tool| Definition {
            name: &tool.name,
            schema: tool.schema.as_ref(),
            whole: &tool.definition,
        });
        from_tools(&root, tools, settings)
    });
    drafted.map_err(named)
}
