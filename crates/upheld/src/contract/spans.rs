//! The `spans:` section, which names the attributes of in-house instrumentation.

use upheld_model::Diagnostic;
use upheld_model::yaml::Node;
use upheld_read::SpanMapping;

pub(super) const KEY: &str = "spans";

/// The section holds one mapping, or a list of them.
pub(super) fn read(root: &Node) -> Result<Vec<SpanMapping>, Diagnostic> {
    root.get(KEY).map_or(&[][..], Node::one_or_many).iter().map(mapping).collect()
}

fn mapping(node: &Node) -> Result<SpanMapping, Diagnostic> {
    node.only_keys(&["tool", "arguments", "result", "error"])?;
    let optional = |key| node.get(key).map(|name| name.string().cloned()).transpose();
    let tool =
        node.require("tool").map_err(|missing| missing.with_help("name the attribute that holds the tool's name"));
    Ok(SpanMapping {
        tool: tool?.string()?.clone(),
        arguments: optional("arguments")?,
        result: optional("result")?,
        error: optional("error")?,
    })
}
