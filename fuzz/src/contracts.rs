//! Statements, conditions and contracts. What compiles is held to a run.

use upheld::model::Value;
use upheld::{Check, Contract, ContractBuilder, Language, Palette, Statement, Verdict};

use crate::support::{assert_json, assert_printable, report, source, written};

const RUN: &str = include_str!("../../examples/guide/bad.json");
const ONE_CALL: &str = r#"[{"tool": "a", "result": {"ok": true}, "args": {"n": 7, "amount": 49.50, "text": "é \u001b",
    "list": [1, "a", null, [2.5]], "map": {"key": {}}, "none": null, "huge": 1e400, "time": "2026-03-02T09:00:00Z"}}]"#;

pub(crate) fn statement(text: &str) {
    if let Ok(statement) = Statement::parse(text) {
        let (wire, spelled) = (statement.wire(), statement.to_string());
        assert_eq!(Statement::parse(&spelled).map(|again| again.wire()), Ok(wire.clone()), "{spelled}");
        assert_eq!(Statement::parse(&wire.to_string()).map(|again| again.wire()), Ok(wire));
        assert_printable(&statement.chain_line(Language::TypeScript));
    }
    judge(Contract::builder().statement(text), RUN);
}

pub(crate) fn condition(text: &str) {
    let verdict = |condition: &str| {
        let statement = format!(r#"tool_call_satisfies("a", {})"#, Value::from(condition));
        judge(Contract::builder().statement(&statement), ONE_CALL)
    };
    if let Some(plain @ (Verdict::Passed | Verdict::Failed)) = verdict(text) {
        assert_ne!(verdict(&format!("!({text}\n)")), Some(plain), "it agrees with its negation");
    }
}

pub(crate) fn contract(text: &str) {
    judge(Contract::builder().admitting(|_| Err("a fuzzed contract opens no file".into())).text("c", text), RUN);
}

fn judge(builder: ContractBuilder, run: &str) -> Option<Verdict> {
    match builder.build() {
        Ok(contract) => {
            assert_printable(&written(|out| contract.write_text(Palette::PLAIN, out)));
            assert_json(&written(|out| contract.write_json(out)));
            report(Check::new(&contract), &source(run))
        }
        Err(error) => {
            assert_printable(&error.render(Palette::PLAIN));
            assert_json(&written(|out| error.write_json(out)));
            None
        }
    }
}
