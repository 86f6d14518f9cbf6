//! A contract's `records`.

use upheld_model::text::safe;
use upheld_model::yaml::{Entry, Node};
use upheld_model::{Diagnostic, Path};

use super::Context;
use crate::choose::Ending;
use crate::records::{Resource, Shelves, Take};
use crate::window::Window;

impl Context {
    pub(super) fn define_resources(&mut self, records: &Node) -> Vec<Diagnostic> {
        match records.entries() {
            Ok(all) => all.iter().filter_map(|resource| self.define_resource(resource).err()).collect(),
            Err(problem) => vec![problem],
        }
    }

    fn define_resource(&mut self, Entry { key: name, value: node, .. }: &Entry) -> Result<(), Diagnostic> {
        node.only_keys(&["from", "take", "key", "group_by", "path", "scope", "within"])?;
        let sources = node.require("from")?;
        let words = sources.one_or_many().iter().map(|word| Ok((word.string()?.as_str(), &word.span)));
        let mut from = self.selector(words.collect::<Result<Vec<_>, Diagnostic>>()?)?;
        if sources.one_or_many().is_empty() {
            return Err(sources.expected("at least one tool"));
        }
        let take = one_of(node.get("take"), &[("result", Take::Result), ("args", Take::Args), ("call", Take::Call)])?;
        from.endings.push(match take {
            Take::Result => Ending::Succeeded,
            Take::Args => self.not_refused(),
            Take::Call => Ending::Any,
        });
        if let (Some(_), Some(group_by)) = (node.get("key"), node.get("group_by")) {
            return Err(invalid(group_by, "`group_by` cannot stand beside `key`"));
        }
        let by = node.get("key").or(node.get("group_by")).map(single_path).transpose()?;
        let shared = one_of(node.get("scope"), &[("run", false), ("all", true)])?;
        let window =
            node.get("within").map(|within| Window::parse(within.string()?, within.span.clone())).transpose()?;
        let shelves =
            Shelves::new(self.definitions.resources.len(), node.get("key").is_some(), shared, window, &mut self.slots);
        let part = node.get("path").map(path).transpose()?;
        // A key lies inside the part that is taken.
        if let Some((path, node)) =
            part.as_ref().zip(node.get("path")).or(by.as_ref().zip(node.get("key").or(node.get("group_by"))))
            && take == Take::Args
        {
            self.check_argument(&from.targets, path.segments(), &node.span)?;
        }
        self.definitions.resources.push(Resource { name: name.clone(), from, take, part, by, shelves });
        Ok(())
    }
}

/// The choice that `node` names, or else the first.
fn one_of<T: Copy, const N: usize>(node: Option<&Node>, choices: &[(&str, T); N]) -> Result<T, Diagnostic> {
    let word = node.map(Node::string).transpose()?;
    let chosen = choices.iter().find(|(name, _)| word.is_none_or(|word| word == name));
    chosen.map(|(_, choice)| *choice).ok_or_else(|| {
        let (word, span) = (word.cloned().unwrap_or_default(), node.map(|node| node.span.clone()).unwrap_or_default());
        Diagnostic::new("invalid-records", span, format!("unknown value `{}`", safe(&word)))
            .suggesting(&word, choices.iter().map(|(name, _)| *name))
    })
}

fn path(node: &Node) -> Result<Path, Diagnostic> {
    node.string()?.parse().map_err(|error: upheld_model::PathError| invalid(node, error.to_string()))
}

fn single_path(node: &Node) -> Result<Path, Diagnostic> {
    Some(path(node)?)
        .filter(|path| !path.fans_out())
        .ok_or_else(|| invalid(node, "a key is one value, so it cannot hold `[*]`"))
}

fn invalid(node: &Node, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("invalid-records", node.span.clone(), message)
}
