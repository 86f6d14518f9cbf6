//! The Agent Trajectory Interchange Format.

use upheld_model::json::{JsonError, JsonErrorKind};
use upheld_model::{Text, Usage, limits};

use super::builder::Title;
use super::chat;
use super::messages::{self, Speaker};
use super::script::{Event, Script};
use super::tree::{Node, Tree};
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "atif", title: "ATIF" };

pub(super) fn recognises(document: Node<'_, '_>) -> bool {
    let has_agent = document.has("session_id") && document.get("agent").is_some_and(Node::is_object);
    document.get("steps").is_some_and(Node::is_list)
        && (has_agent || document.word("schema_version").starts_with("ATIF"))
}

pub(super) fn read<'a>(document: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Result<Title, JsonError> {
    script.mark(&FORMAT);
    steps(document, None, script, 0)?;
    if script.events.is_empty() {
        script.gap("the trajectory has no step");
    }
    let usage = inside(document.get("final_metrics"), |totals| {
        Ok(Usage {
            input_tokens: totals.count(&["total_prompt_tokens"]),
            output_tokens: totals.count(&["total_completion_tokens"]),
            cost_usd: totals.number("total_cost_usd"),
            ..Usage::default()
        })
    })?;
    script.push(Event::Totals(Box::new(usage)));
    let id = document.name(&["session_id", "trajectory_id"]).unwrap_or_default();
    Ok(Title { id, agent: agent(document)?, format: None })
}

/// Reads a list or an object that the document's outline left whole.
fn inside<'a, T: Default>(
    value: Option<Node<'_, 'a>>,
    read: impl FnOnce(Node<'_, 'a>) -> Result<T, JsonError>,
) -> Result<T, JsonError> {
    let Some(value) = value else { return Ok(T::default()) };
    let tree = Tree::of(value.raw)?;
    read(tree.root(value.raw)).and_then(|read| tree.check().map(|()| read))
}

fn agent(trajectory: Node<'_, '_>) -> Result<Option<Text>, JsonError> {
    inside(trajectory.get("agent"), |agent| Ok(agent.name(&["name"])))
}

fn steps<'a>(
    trajectory: Node<'_, 'a>,
    sub_agent: Option<&Text>,
    script: &mut Script<'_, 'a>,
    depth: usize,
) -> Result<(), JsonError> {
    if depth >= limits::NESTING {
        return Err(JsonError { kind: JsonErrorKind::TooDeep, offset: 0 });
    }
    if trajectory.has("continued_trajectory_ref") {
        script.gap("the trajectory goes on in another file, under `continued_trajectory_ref`");
    }
    let has_embedded = inside(trajectory.get("subagent_trajectories"), |embedded| {
        let mut untold: indexmap::IndexMap<_, _> =
            embedded.items().enumerate().map(|(at, own)| (own.name(&["trajectory_id"]).ok_or(at), Some(own))).collect();
        if untold.len() < embedded.items().count() {
            script.gap("two sub-agent trajectories have one `trajectory_id`");
        }
        own_steps(trajectory, sub_agent, script, &mut |id, script| match untold.get_mut(&Ok(id)) {
            Some(own) => own.take().map_or(Ok(()), |own| delegate(own, script, depth)).map(|()| true),
            None => Ok(false),
        })?;
        untold.into_values().flatten().try_for_each(|own| delegate(own, script, depth)).map(|()| true)
    })?;
    if has_embedded { Ok(()) } else { own_steps(trajectory, sub_agent, script, &mut |_, _| Ok(false)) }
}

fn delegate<'a>(trajectory: Node<'_, 'a>, script: &mut Script<'_, 'a>, depth: usize) -> Result<(), JsonError> {
    steps(trajectory, Some(&agent(trajectory)?.unwrap_or("subagent".into())), script, depth + 1)
}

/// Tells the sub-agent trajectory with some id, and says whether there is one.
type Delegate<'d, 'n, 'a> = &'d mut dyn FnMut(Text, &mut Script<'n, 'a>) -> Result<bool, JsonError>;

fn own_steps<'n, 'a>(
    trajectory: Node<'_, 'a>,
    sub_agent: Option<&Text>,
    script: &mut Script<'n, 'a>,
    delegate: Delegate<'_, 'n, 'a>,
) -> Result<(), JsonError> {
    inside(trajectory.get("steps"), |steps| {
        // Copied context is another trajectory's past.
        for step in steps.items().filter(|step| step.flag("is_copied_context") != Some(true)) {
            let scene = || Event::Scene { sub_agent: sub_agent.cloned(), time: step.time() };
            script.push(scene());
            let mut unanswered = requests(step, script);
            for result in step.get("observation").into_iter().flat_map(|observation| observation.list("results")) {
                inside(result.get("subagent_trajectory_ref"), |references| {
                    for id in references.items().map(|reference| reference.name(&["trajectory_id"])) {
                        if !id.map_or(Ok(false), |id| delegate(id, script))? {
                            script
                                .gap("a sub-agent's steps are in another file: embed them in `subagent_trajectories`");
                        }
                        script.push(scene());
                    }
                    Ok(())
                })?;
                // With no id and no call left, it is something that the environment said unasked.
                let id = result.name(&["source_call_id"]);
                if id.is_some() || unanswered > 0 {
                    unanswered = unanswered.saturating_sub(1);
                    script.push(Event::Answer(script.answer_of(id, result.get("content"), None)));
                }
            }
        }
        Ok(())
    })
}

/// Reads what a step says and asks for, and counts its calls.
fn requests<'a>(step: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> usize {
    let speaker = match &*step.word("source") {
        "user" => Speaker::User,
        "agent" => Speaker::Model,
        _ => Speaker::System,
    };
    if speaker == Speaker::Model {
        script.push(Event::Reply(None));
        script.tokens(step.get("metrics"));
    }
    messages::content(step.get("message"), speaker, script);
    chat::requests(step, speaker, script);
    step.list("tool_calls").count()
}
