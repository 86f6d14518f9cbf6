//! The `tools:` section: a catalogue of the agent's tools, or the file that holds one.

use std::path::Path;

use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Value};
use upheld_rules::Toolbox;

use super::{Snapshot, file};

pub(super) const KEY: &str = "tools";

pub(super) fn read(root: &Node, folder: &Path, snapshot: &mut Snapshot) -> Result<Option<Toolbox>, Diagnostic> {
    let Some(node) = root.get(KEY) else { return Ok(None) };
    let catalogue = match node.to_value() {
        Value::String(name) => file::document(&folder.join(name.as_str()), snapshot),
        inline => Ok(inline),
    };
    let unusable = |why| Diagnostic::new("invalid-tools", node.span.clone(), format!("cannot read the tools: {why}"));
    catalogue.and_then(|catalogue| Toolbox::from_value(&catalogue)).map(Some).map_err(unusable)
}
