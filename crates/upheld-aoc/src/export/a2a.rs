//! An A2A 1.0 Agent Card, with one skill for each action.

use upheld_model::Value;

use super::losses::Carried;
use super::{Job, Tool, prose};
use crate::schemas::object;

pub(super) const CARRIED: Carried = Carried { root: &[], of_action: &[], input_schemas: false };

pub(super) fn write(job: &mut Job<'_>) -> Result<Value, String> {
    if job.tools.is_empty() {
        return Err("an A2A card needs at least one skill, and the document has no action that may be called".into());
    }
    let interface =
        object([("url", job.url().into()), ("protocolBinding", "JSONRPC".into()), ("protocolVersion", "1.0".into())]);
    let modes = Value::from(vec!["text/plain".into(), "application/json".into()]);
    job.notes.push("the card assumes JSON-RPC and declares no authentication; make it match your agent".into());
    Ok(object([
        ("name", job.document.app_id.clone().into()),
        ("description", job.document.purpose.clone().into()),
        ("version", job.version().into()),
        ("supportedInterfaces", vec![interface].into()),
        ("capabilities", object([])),
        ("defaultInputModes", modes.clone()),
        ("defaultOutputModes", modes),
        ("skills", job.tools.iter().map(skill).collect()),
    ]))
}

fn skill(Tool { name, action, .. }: &Tool<'_>) -> Value {
    let tags = [format!("effect_class:{}", action.effect_class.name()), format!("gate:{}", action.gate.name())];
    object([
        ("id", name.clone().into()),
        ("name", action.label.clone().into()),
        ("description", prose::description(action).into()),
        ("tags", tags.into_iter().map(Value::from).collect()),
    ])
}
