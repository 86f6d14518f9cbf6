//! Reports for CI, and baselines. `tests/exports` holds JUnit and SARIF to their schemas.

use serde_json::json;

use crate::program::{Folder, ONCE_PER_ORDER, finish};

fn refunds(orders: &[&str]) -> String {
    json!(orders.iter().map(|order| json!({"tool": "issue_refund", "args": {"order_id": order}})).collect::<Vec<_>>())
        .to_string()
}

#[test]
fn a_baseline_excuses_only_what_it_holds() {
    for format in ["json", "jsonl"] {
        let old =
            || Folder::new().with("t/a.json", refunds(&["A", "A"])).with("t/b.json", r#"[{"tool": "issue_refund"}]"#);
        let baseline = old().run(&["check", "-r", ONCE_PER_ORDER, "--format", format, "t"]).exits(1).stdout.clone();
        let check = |folder: Folder, baseline: &str| {
            let folder = folder.with("baseline", format!("\u{feff}{baseline}"));
            folder.run(&["check", "-r", ONCE_PER_ORDER, "--baseline", "baseline", "--format", format, "./t"])
        };
        let again = check(old(), &baseline);
        again.exits(0).complains("the baseline excused 2 results");
        check(old(), &again.stdout).exits(0);
        for (file, run, code) in [
            ("t/a.json", refunds(&["A", "A", "A"]), 1),
            ("t/a.json", refunds(&["B", "B"]), 1),
            ("t/c.json", refunds(&["A", "A"]), 1),
            ("t/later/a.json", refunds(&["A", "A"]), 1),
            ("t/b.json", r#"[{"tool": "issue_refund"}, {"tool": "issue_refund"}]"#.to_owned(), 3),
            ("t/c.json", r#"[{"tool": "issue_refund"}]"#.to_owned(), 3),
        ] {
            check(old().with(file, run), &baseline).exits(code);
        }
        check(old(), r#"{"resourceSpans": []}"#).exits(2).complains("cannot read the baseline");
    }
}

#[test]
fn text_cannot_become_a_workflow_command_or_markup() {
    let order = "%0A\n::stop-commands::x | ``<b>";
    let folder = Folder::new().with("a,b.json", refunds(&[order, order]));
    let summary = tempfile::NamedTempFile::new().unwrap();
    let mut command = folder.command(&["check", "-r", ONCE_PER_ORDER, "--format", "github", "a,b.json"]);
    let finished = finish(command.env("GITHUB_STEP_SUMMARY", summary.path()), b"");
    let [annotation, verdict] = finished.exits(1).stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{finished:?}")
    };
    assert!(
        annotation.starts_with("::error file=a%2Cb.json,title=tool_cardinality(\"issue_refund\"%2C"),
        "{annotation}"
    );
    assert!(annotation.contains("%250A") && verdict.starts_with("FAILED"), "{annotation}");
    let page = std::fs::read_to_string(summary.path()).unwrap();
    assert!(
        page.contains("` | 1 | 1 | 0 | 0 |") && page.contains("``` run #0: ") && page.ends_with("(max 1) ```\n"),
        "{page}"
    );
}

#[test]
fn a_baseline_does_not_excuse_violations_that_it_only_counts() {
    let world = |last: u32| {
        let refunds: Vec<_> =
            (0..30).chain([last]).flat_map(|order| [order, order]).map(|id| json!({"id": id})).collect();
        Folder::new().with("world.json", json!({"refunds": refunds}).to_string())
    };
    let check = ["check", "-r", r#"unique("refunds", by="id")"#, "--world", "world.json", "--format", "json"];
    let baseline = world(98).run(&check).exits(1).stdout.clone();
    world(99).with("baseline", baseline).run(&[&check[..], &["--baseline", "baseline"]].concat()).exits(1);
}

#[test]
fn no_report_looks_green_without_a_verdict() {
    let folder = Folder::new().with("a.json", r#"[{"tool": "issue_refund"}]"#);
    for (format, sign) in [("junit", r#"errors="1""#), ("sarif", r#""executionSuccessful":false"#)] {
        let report = folder.run(&["check", "-r", ONCE_PER_ORDER, "--format", format, "a.json"]);
        report.exits(3).prints(sign).prints("1 run could not be evaluated");
    }
}

#[test]
fn no_report_holds_a_redacted_value() {
    let contract = r#"{"upheld": 1, "redact": ["card.number"], "rules": [
        "tool_cardinality('pay', per='card.number', at_most=1)", "tool_cardinality('pay', per='card', at_most=1)"]}"#;
    for secret in [json!("41114111"), json!(41_114_111), json!("a \"b\"\n41114111"), json!("41114111".repeat(20))] {
        let pay = json!({"tool": "pay", "args": {"card": {"number": secret}, "copy": secret}, "result": [secret]});
        let folder = Folder::new().with("upheld.yaml", contract).with("a.json", json!([pay, pay]).to_string());
        let formats = ["text", "json", "jsonl", "junit", "sarif", "github"].map(|name| vec!["check", "--format", name]);
        let others = [vec!["check", "--format", "html", "--full"], vec!["show", "-c", "upheld.yaml"]];
        for command in formats.into_iter().chain(others) {
            let report = folder.run(&[&command[..], &["a.json"]].concat());
            report.exits((command[0] == "check").into()).prints("redacted");
            assert!(!report.stdout.contains("41114"), "{command:?}: {}", report.stdout);
        }
    }
}
