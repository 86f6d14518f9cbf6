//! The `aoc:` section, which binds the actions of an Open Agent Contracts document to tools.

mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use upheld_aoc::{Action, EffectClass, Gate};
use upheld_model::text::safe;
use upheld_model::yaml::{Content, Node};
use upheld_model::{self as model, Diagnostic, NamePattern, NameSet, Span, Text};
use upheld_rules::Builder;

use super::ContractError;
use crate::aoc::DocumentFile;

pub(super) const KEY: &str = "aoc";

/// An action, and the calls that perform it.
#[derive(Clone, Debug)]
pub struct BoundAction {
    pub action: Action,
    pub tools: NameSet,
    /// The argument that a `two_key` threshold is compared with.
    pub amount: Option<model::Path>,
    /// The argument that keys a `cooldown`.
    subject: Option<model::Path>,
    /// Whether a `cooldown` holds across runs.
    spans_runs: bool,
    /// Where the contract binds it, or else names its document.
    span: Span,
}

/// The actions of a contract's document. With no `aoc:` section there is none of this.
pub(super) struct Actions {
    pub(super) bound: Vec<BoundAction>,
    span: Span,
}

impl Actions {
    /// Reads the section and defines a group for each effect class. Problems in the document go to `error`.
    pub(super) fn read(
        root: &Node,
        folder: &Path,
        snapshot: &mut super::Snapshot,
        builder: &mut Builder,
        error: &mut ContractError,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(section) = root.get(KEY) else { return Ok(None) };
        // Even if the rest fails, so that no rule is blamed for naming one.
        EffectClass::ALL.iter().for_each(|class| builder.group(class.name(), []));
        let named = match section.content {
            Content::Map(_) => section.only_keys(&["file", "bind"]).and_then(|()| section.require("file"))?,
            _ => section,
        };
        let path = folder.join(named.string()?.as_str());
        let file = DocumentFile::of(&path, snapshot.read_start(&path))
            .map_err(|why| invalid(&named.span, format!("cannot read {why}")))?;
        let Ok(document) = file.parse().map_err(|problems| error.append(problems)) else { return Ok(None) };
        let actions = Self::bind(document.actions, section.get("bind"), &named.span, builder)?;
        actions.define_groups(root, builder).map(|()| Some(actions))
    }

    pub(super) fn add_rules(&self, builder: &mut Builder) -> Vec<Diagnostic> {
        builder.derived(&rules::entries(&self.bound, &self.span), rules::toolbox(&self.bound))
    }

    fn bind(
        actions: Vec<Action>,
        bindings: Option<&Node>,
        span: &Span,
        builder: &mut Builder,
    ) -> Result<Self, Diagnostic> {
        let ids: BTreeSet<&Text> = actions.iter().map(|action| &action.id).collect();
        let mut by_id = BTreeMap::new();
        for entry in bindings.map_or(Ok([].as_slice()), Node::entries)? {
            by_id.insert(&entry.key, &entry.value);
            if !ids.contains(&entry.key) {
                let unknown = invalid(&entry.key_span, format!("the document has no action `{}`", safe(&entry.key)));
                return Err(unknown.suggesting(&entry.key, actions.iter().map(|action| action.id.as_str())));
            }
        }
        let bind = |action: Action| {
            let binding = by_id.get(&action.id).copied();
            BoundAction::new(action, binding, span, builder)
        };
        let actions = Self { bound: actions.into_iter().map(bind).collect::<Result<_, _>>()?, span: span.clone() };
        actions.check_distinct().map(|()| actions)
    }

    /// A tool that performed two actions would have two gates, unless both are forbidden.
    fn check_distinct(&self) -> Result<(), Diagnostic> {
        let mut owners = BTreeMap::new();
        for bound in &self.bound {
            for tool in bound.tools.patterns() {
                if let Some(other) = owners.insert(tool.as_str(), &bound.action)
                    && [other.gate, bound.action.gate] != [Gate::Forbidden; 2]
                {
                    let message = format!(
                        "the tool `{tool}` would perform both `{}` and `{}`",
                        safe(&other.id),
                        safe(&bound.action.id)
                    );
                    return Err(invalid(&bound.span, message).with_help("give each its own `tool` under `bind`"));
                }
            }
        }
        Ok(())
    }

    fn define_groups(&self, root: &Node, builder: &mut Builder) -> Result<(), Diagnostic> {
        for class in EffectClass::ALL {
            if let Some(own) = root.get("groups").and_then(|groups| groups.get(class.name())) {
                return Err(invalid(
                    &own.span,
                    format!("the group `{}` is defined by the `aoc` document", class.name()),
                ));
            }
            let members = self.bound.iter().filter(|bound| bound.action.effect_class == class);
            builder.group(class.name(), members.flat_map(|bound| bound.tools.patterns()).cloned());
        }
        Ok(())
    }
}

impl BoundAction {
    fn new(action: Action, binding: Option<&Node>, document: &Span, builder: &mut Builder) -> Result<Self, Diagnostic> {
        let span = binding.map_or(document, |binding| &binding.span).clone();
        binding.iter().try_for_each(|binding| binding.only_keys(&["tool", "subject", "amount", "scope"]))?;
        let given = |key| binding.and_then(|binding| binding.get(key));
        let mut tools = NameSet::default();
        match given("tool") {
            Some(named) => tools
                .extend(named.one_or_many().iter().map(|tool| builder.mention(tool)).collect::<Result<Vec<_>, _>>()?),
            None if action.tool_names.is_empty() => {
                let message = format!("`{}` is also the short name of a forbidden action", safe(&action.id));
                return Err(invalid(&span, message).with_help("give each its own `tool` under `bind`"));
            }
            None => tools.extend(action.tool_names.iter().map(|name| NamePattern::new(name))),
        }
        // An action's id is text, and must not come to mean a pattern or a group.
        if tools.is_empty() || tools.patterns().iter().any(|tool| !tool.is_literal() || tool.as_str().starts_with('@'))
        {
            let message = format!("the action `{}` needs a tool's plain name, with no `*` or `@`", safe(&action.id));
            return Err(invalid(&span, message).with_help("give it a `tool` under `bind`"));
        }
        let spans_runs = match given("scope").map(|node| node.string().map(|word| (word.as_str(), node))).transpose()? {
            None | Some(("run", _)) => false,
            Some(("all", _)) => true,
            Some((_, node)) => return Err(node.expected("`run` or `all`")),
        };
        let [subject, amount] = ["subject", "amount"].map(|key| given(key).map(argument).transpose());
        Ok(Self { action, tools, amount: amount?, subject: subject?, spans_runs, span })
    }

    /// All that decides how its calls are judged.
    pub(super) fn pinned(&self) -> model::Value {
        let path = |path: &Option<model::Path>| path.as_ref().map(|path| path.as_str().into()).unwrap_or_default();
        let tools = self.names().map(model::Value::from).collect();
        vec![self.action.tree.clone(), tools, path(&self.amount), path(&self.subject), self.spans_runs.into()].into()
    }

    fn names(&self) -> impl Iterator<Item = Text> {
        self.tools.patterns().iter().map(|tool| tool.as_str().into())
    }
}

fn argument(node: &Node) -> Result<model::Path, Diagnostic> {
    let path = node.string()?.parse().ok().filter(|path: &model::Path| !path.fans_out());
    path.ok_or_else(|| node.expected("the path of one argument, such as `order.id`"))
}

fn invalid(span: &Span, message: String) -> Diagnostic {
    Diagnostic::new("invalid-aoc", span.clone(), message)
}
