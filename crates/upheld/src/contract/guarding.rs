//! What a contract says to a guard, and its `redact:` section.

use std::sync::Arc;

use upheld_guard::{Budget, Guard, GuardError, Ledger, Options, Policy};
use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Nanos, Path, Value};

use crate::Contract;
use crate::done::plan::pin;

pub(super) const KEY: &str = "redact";

pub(super) fn read(root: &Node) -> Result<Vec<Path>, Diagnostic> {
    let path = |node: &Node| {
        node.string()?.parse().map_err(|_| node.expected("the path of an argument, such as `card.number`"))
    };
    root.get(KEY).map_or(&[][..], Node::one_or_many).iter().map(path).collect()
}

impl Contract {
    /// A guard for one run. With a ledger it is durable, and shares what it knows with other processes.
    pub fn guard(&self, options: Options, ledger: Option<Ledger>) -> Result<Guard, GuardError> {
        Guard::new(Arc::clone(self.policy.get_or_init(|| Arc::new(self.make_policy()))), options, ledger)
    }

    fn make_policy(&self) -> Policy {
        let rules = self
            .rules()
            .iter()
            .map(|rule| vec![rule.id.clone().into(), rule.statement.wire(), rule.asks.into()].into());
        let actions = self.actions.iter().map(|bound| bound.action.tree.clone());
        let redacted = self.redacted.iter().map(|path| Value::from(path.as_str()));
        let most = |key| self.plan().and_then(|plan| *plan.budget.get(key)?);
        let budget = Budget {
            tool_calls: most("max_tool_calls"),
            model_calls: most("max_model_calls"),
            elapsed: most("max_elapsed_ms").and_then(|millis| Nanos::try_from(millis).ok()?.checked_mul(1_000_000)),
            cost_microunits: most("max_cost_microunits"),
        };
        let digest = pin(self.basis.iter().cloned().chain(rules).chain(actions).chain(redacted));
        Policy { rules: Arc::clone(&self.rule_set), digest, redacted: self.redacted.clone(), budget }
    }
}
