mod compiling;
mod evaluating;
mod folders;
mod properties;

use upheld_model::{Diagnostic, Value, json};

use super::{Condition, Failure, Records, Scope, Variable};
use crate::choose::Doubt;

const NAMES: [&str; 11] =
    ["args", "tool", "limit", "most", "user", "now", "turn", "orders", "identified", "charges", "hidden"];

const DATA: &str = r##"{
    "args": {
        "order_id": "#W1", "price": 49.5, "amount": 120, "a": 1, "b": 2, "id": 9007199254740993, "none": null,
        "passengers": [{"name": "Ann", "age": 30}, {"name": "Bo", "age": 7}, {"name": "Cy"}],
        "nan": NaN, "huge": 1e999, "lost": "Error: caf\ufffd closed", "escape": "\u001b[2J", "by": {"7": "seven"}
    },
    "tool": "cancel_pending_order", "limit": 100, "most": {"card": 1, "gift": 3}, "user": "Yes, please.",
    "turn.calls": 1, "turn.text": " ",
    "orders": {"#W1": {"status": "processed", "items": [{"cost": 0.1}, {"cost": 0.2}]}, "#W2": {"status": "pending"}},
    "identified": ["u1", "u2"]
}"##;

struct Table<'a>(&'a Value);

impl Records for Table<'_> {
    fn is_map(&self) -> bool {
        self.0.as_map().is_some()
    }

    fn len(&self) -> Result<usize, Doubt> {
        Ok(self.entries()?.len())
    }

    fn contains(&self, key: &Value) -> Result<bool, Doubt> {
        Ok(self.get(key)?.is_some())
    }

    fn get(&self, key: &Value) -> Result<Option<Value>, Doubt> {
        if key.as_str() == Some("#W9") {
            return Err("a result was cut short".into());
        }
        let by_index = || self.0.as_list()?.get(key.as_u64()? as usize);
        Ok(key.as_str().and_then(|key| self.0.get(key)).or_else(by_index).cloned())
    }

    fn entries(&self) -> Result<Vec<(Value, Value)>, Doubt> {
        Ok(match self.0.as_map() {
            Some(map) => map.iter().map(|(key, value)| (key.clone().into(), value.clone())).collect(),
            None => (0u64..).map(Value::from).zip(self.0.one_or_many().iter().cloned()).collect(),
        })
    }
}

struct Example(Value);

impl Example {
    fn new() -> Self {
        Self(json::parse_lenient(DATA).unwrap())
    }
}

impl Scope for Example {
    fn variable(&self, name: &str) -> Result<Variable<'_>, Doubt> {
        let value = || self.0.get(name).ok_or_else(|| Doubt::from(format!("{name} was not recorded")));
        Ok(match name {
            "now" => Variable::Time(1_715_785_200_000_000_000),
            "orders" | "identified" => Variable::Records(Box::new(Table(value()?))),
            _ => Variable::Value(value()?.clone()),
        })
    }

    fn folder(&self) -> Option<&str> {
        Some("/home/app")
    }
}

fn compiled(text: &str) -> Condition {
    Condition::compile(text, &NAMES).unwrap_or_else(|problem| panic!("{text}: {problem:?}"))
}

fn refused(text: &str) -> Diagnostic {
    Condition::compile(text, &NAMES).expect_err(text)
}

fn answer(text: &str) -> Result<bool, Failure> {
    compiled(text).evaluate(&Example::new())
}
