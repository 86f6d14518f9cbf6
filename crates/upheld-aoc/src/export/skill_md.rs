//! The SKILL.md of an Agent Skill: front matter, then instructions.

use upheld_model::Value;

use super::losses::Carried;
use super::prose::{self, markdown};
use super::{Job, Tool};
use crate::naming::slug;
use crate::schemas::items;
use crate::{Context, Gate, write};

pub(super) const CARRIED: Carried =
    Carried { root: &["contexts", "hard_boundaries", "user_values"], of_action: &[], input_schemas: true };

const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;

pub(super) fn write(job: &mut Job<'_>) -> String {
    let document = job.document;
    let name = slug(&document.app_id.to_ascii_lowercase(), "-", NAME_CHARS).unwrap_or_else(|| "app".to_owned());
    let mut description = prose::one_line(&document.purpose);
    if description.is_empty() {
        description.clone_from(&name);
    } else if description.chars().count() > DESCRIPTION_CHARS {
        description = description.chars().take(DESCRIPTION_CHARS - 1).chain(['…']).collect();
        job.notes.push(format!("the description is cut at {DESCRIPTION_CHARS} characters; the body has all of it"));
    }
    job.notes.push(format!("save it as {name}/SKILL.md, since a skill's folder must have its name"));

    let texts = |key| items(document.tree.get(key)).iter().filter_map(Value::as_str).map(bullet).collect::<String>();
    let forbidden = document.actions.iter().filter(|action| action.gate == Gate::Forbidden);
    let sections = [
        ("Never do or propose", forbidden.map(|action| bullet(&action.label)).collect()),
        ("Boundaries", texts("hard_boundaries")),
        ("Preferences", texts("user_values")),
        ("Contexts", document.contexts.iter().map(context).collect()),
        ("Actions", job.tools.iter().map(action).collect::<Vec<_>>().join("\n")),
    ];
    let mut text = format!("---\nname: {}\ndescription: {}\n---\n\n", scalar(&name), scalar(&description));
    text += &format!("# {}\n\n{}\n", markdown(&document.app_id), markdown(&document.purpose));
    for (heading, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("\n## {heading}\n\n{body}");
    }
    text
}

/// The reference parser ends the front matter at any `---`, even inside a string.
fn scalar(text: &str) -> String {
    let written = write::yaml_string(text);
    let needs_quotes = written.contains("---") && !written.starts_with('"');
    if needs_quotes { Value::from(text).to_string() } else { written }.replace("---", "--\\u002d")
}

fn bullet(text: &str) -> String {
    format!("- {}\n", markdown(text))
}

fn context(context: &Context) -> String {
    bullet(
        &context.description.as_ref().map_or(context.label.to_string(), |about| format!("{}: {about}", context.label)),
    )
}

fn action(Tool { name, action, schema }: &Tool<'_>) -> String {
    let mut text = format!("### `{name}`\n\n{}\n", markdown(&prose::description(action)));
    if let Some(schema) = schema {
        // Some hosts run a backticked command that follows `!` anywhere in a skill.
        let schema = write::json(&schema.clone().into()).replace('`', "\\u0060");
        text += &format!("\nIts arguments:\n\n```json\n{schema}```\n");
    }
    text
}
