//! Which rules an event can matter to, so that its cost does not grow with the rules on other tools.

use foldhash::HashMap;
use upheld_model::{NamePattern, Text};

use crate::act::Subject;
use crate::catalogue::Family;
use crate::compile::Rule;

/// Positions of rules. A monitor heeds only the acts that its selectors choose, and a rule watches all that those name.
#[derive(Debug, Default)]
pub(crate) struct Audiences {
    of_tool: HashMap<Text, Vec<usize>>,
    /// The rules with a `*` in some name.
    of_any_tool: Vec<usize>,
    of_steps: Vec<usize>,
    of_any_act: Vec<usize>,
    pub(crate) of_records: Vec<usize>,
}

impl Audiences {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let mut all = Self::default();
        for (index, rule) in rules.iter().enumerate() {
            if rule.statement.kind().family == Family::Effect {
                all.of_records.push(index);
                continue;
            }
            all.of_any_act.push(index);
            all.of_steps.extend(rule.chooses_steps.then_some(index));
            match rule.watched.patterns() {
                names if names.iter().all(NamePattern::is_literal) => {
                    names.iter().for_each(|name| all.of_tool.entry(name.as_str().into()).or_default().push(index));
                }
                _ => all.of_any_tool.push(index),
            }
        }
        all
    }

    #[inline]
    pub(crate) fn of(&self, subject: Subject<'_>) -> [&[usize]; 2] {
        match subject {
            Subject::Call(_, call) if NamePattern::without_host_prefix(&call.tool).next().is_none() => {
                [self.of_tool.get(&call.tool).map_or(&[], Vec::as_slice), &self.of_any_tool]
            }
            Subject::Step(_) => [&self.of_steps, &[]],
            Subject::Call(..) | Subject::Message(_) => [&self.of_any_act, &[]],
        }
    }
}
