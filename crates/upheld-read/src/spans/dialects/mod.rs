//! The conventions that give spans a meaning. Each is one file, and one entry of [`DIALECTS`].

mod genai;

use upheld_model::Needs;

use super::Span;
use super::batch::{Activity, Batch, Fact};

pub(super) struct Dialect {
    pub(super) name: &'static str,
    /// How to have arguments and results recorded.
    pub(super) content_setting: &'static str,
    /// Gives `None` for a span that is not its own, and fails with the reason for one that contradicts itself.
    read: fn(&Span<'_>, &mut Keeper<'_>) -> Result<Option<Activity>, String>,
}

/// Where a dialect puts what it keeps.
struct Keeper<'k> {
    batch: &'k mut Batch,
    needs: &'k Needs,
    dialect: u8,
}

/// The first that knows a span reads it.
pub(super) const DIALECTS: [Dialect; 1] = [genai::DIALECT];

const CONVERSATION_KEYS: [&str; 2] = ["gen_ai.conversation.id", "session.id"];
const AGENT_KEYS: [&str; 1] = ["gen_ai.agent.name"];

/// Adds the fact of a span, and gives its position.
pub(crate) fn keep(span: &Span<'_>, batch: &mut Batch, needs: &Needs) -> Result<usize, String> {
    let mut readings =
        DIALECTS.iter().zip(0..).map(|(own, dialect)| (own.read)(span, &mut Keeper { batch, needs, dialect }));
    let activity = readings.find_map(Result::transpose).transpose()?.unwrap_or(Activity::Other);
    let mut first_of = |keys: &[&str]| batch.keep_some(keys.iter().find_map(|key| span.attributes.text(key)));
    let (conversation, agent) = (first_of(&CONVERSATION_KEYS), first_of(&AGENT_KEYS));
    let Span { id, parent, start, end, .. } = *span;
    batch.facts.push(Fact { id, parent, start, end, conversation, agent, activity });
    Ok(batch.facts.len() - 1)
}
