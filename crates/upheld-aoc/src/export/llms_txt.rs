//! An llms.txt file: a heading, a summary, and lists of links.

use super::losses::Carried;
use super::prose::{self, markdown};
use super::{Job, Tool};
use crate::naming::Namer;

pub(super) const CARRIED: Carried = Carried { root: &["contexts"], of_action: &[], input_schemas: false };

const INTRODUCTION: &str = "Each action says what it changes, and what must come first. Use no others.";

pub(super) fn write(job: &mut Job<'_>) -> String {
    let (document, url) = (job.document, job.url());
    let base = url.trim_end_matches('/');
    let mut text = format!("# {}\n\n> {}\n\n{INTRODUCTION}\n", markdown(&document.app_id), markdown(&document.purpose));
    if !document.contexts.is_empty() {
        text += "\n## Contexts\n\n";
    }
    let mut pages = Namer::default();
    for context in &document.contexts {
        let about = context.description.as_ref().map(|about| format!(": {}", markdown(about))).unwrap_or_default();
        let page = pages.name(&context.id, "context");
        text += &format!("- [{}]({base}/contexts/{page}){about}\n", markdown(&context.label));
    }
    if !job.tools.is_empty() {
        text += "\n## Actions\n\n";
    }
    for Tool { name, action, .. } in job.tools {
        text +=
            &format!("- [{}]({base}/actions/{name}): `{name}`. {}\n", markdown(&action.label), prose::terms(action));
    }
    job.notes.push("the links' paths are invented; make them match your site".into());
    text
}
