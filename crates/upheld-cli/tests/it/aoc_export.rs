//! `upheld aoc export`. Each target's own validator runs in `tests/exports`.

use serde_json::{Value, json};

use crate::program::{Finished, Folder, upheld};

const LIBRARY: &str = "examples/aoc/library.aoc.yaml";
const TARGETS: [&str; 5] = ["mcp", "openapi", "a2a", "llms-txt", "skill-md"];

fn action(id: &str, gate: &str) -> Value {
    json!({"id": id, "label": "Read", "effect_class": "read_only", "gate": gate})
}

fn export(actions: &[Value], target: &str) -> Finished {
    let document = json!({
        "contract_version": "0.1.0", "app": {"id": "a", "purpose": "b"}, "contexts": [], "actions": actions,
        "human_ask": {}, "receipts": [], "provenance": {"author": "c", "generated_at": "2027-01-01T00:00:00Z"},
    });
    Folder::new().with("a.json", document.to_string()).run(&["aoc", "export", "a.json", "--to", target])
}

fn names(finished: &Finished) -> Vec<String> {
    let tools = finished.exits(0).json()["tools"].take();
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn no_target_offers_a_forbidden_action() {
    for target in TARGETS {
        let finished = upheld(&["aoc", "export", LIBRARY, "--to", target]);
        finished.exits(0).prints("charge_fine").complains("not callable: `action.erase-member`");
        assert!(!finished.stdout.contains("erase"), "{target}");
    }
}

#[test]
fn losses_are_those_of_this_document_and_target() {
    for target in TARGETS {
        let notes = upheld(&["aoc", "export", LIBRARY, "--to", target]).stderr;
        let lost = ["`provenance`", "`receipts`", "`cooldown` of `action.renew-loan`", "`inputs` of", "two_key"];
        let expected = match target {
            "mcp" => [true, true, false, false, false],
            "openapi" => [true, false, false, false, false],
            "skill-md" => [true, true, true, false, false],
            _ => [true, true, true, true, false],
        };
        assert_eq!(lost.map(|field| notes.contains(field)), expected, "{notes}");
    }
    let mut sketched = action("a", "none");
    sketched["inputs"] = json!({"amount": "number"});
    sketched["colour"] = json!("red");
    export(&[sketched], "mcp").complains("cannot carry `inputs` of `a`").complains("cannot carry `colour` of `a`");
}

#[test]
fn a_name_binds_to_its_own_action_or_to_none() {
    let ids = ["x.find-it", "get-user", "a.list", "b.list", "safe.wipe", "c d", "c_d", "返金", "wipe"];
    let mut actions = ids.map(|id| action(id, "none")).to_vec();
    actions.extend([action("all.wipe", "forbidden"), action("x.action", "forbidden")]);
    let finished = export(&actions, "mcp");
    assert_eq!(
        names(&finished),
        ["find_it", "get-user", "a.list", "b.list", "safe.wipe", "c_d_2", "c_d", "action_2", "wipe_2"]
    );
    finished.complains("`c d` is `c_d_2`, `返金` is `action_2`");
}

#[test]
fn many_ids_with_one_stem_get_distinct_names() {
    let actions: Vec<_> = ('一'..).take(5_000).map(|letter| action(&format!("go {letter}"), "none")).collect();
    let finished = export(&actions, "mcp");
    assert_eq!(names(&finished).into_iter().collect::<std::collections::BTreeSet<_>>().len(), 5_000);
    finished.complains("and 4990 more");
}

#[test]
fn flags_replace_every_placeholder() {
    let plain = ["aoc", "export", LIBRARY, "--to", "openapi"];
    upheld(&plain)
        .prints("https://app.example/token")
        .complains("https://app.example is a placeholder; set it with --url");
    let flags =
        "--url https://l.test/v1/ --authorization-url https://l.test/a --token-url https://l.test/t --app-version 2";
    let finished = upheld(&[&plain[..], &flags.split(' ').collect::<Vec<_>>()].concat());
    assert_eq!(finished.exits(0).json()["servers"][0]["url"], "https://l.test/v1");
    assert!(!finished.stdout.contains("app.example") && !finished.stderr.contains("placeholder"));
}

#[test]
fn a_url_that_is_unfit_to_publish_is_refused() {
    for url in ["l.test", "https://", "https://me:secret@l.test", "https://l.test/a b", "https://l.test/?key=secret"] {
        let finished = upheld(&["aoc", "export", LIBRARY, "--to", "llms-txt", "--url", url]);
        assert!(finished.exits(2).stdout.is_empty() && !finished.stderr.contains("secret"), "{url}");
    }
}

#[test]
fn nothing_is_written_where_no_valid_export_exists() {
    let refusals = [
        (export(&[action("a", "forbidden")], "a2a"), "at least one skill"),
        (export(&[action("a", "none"), action("a", "forbidden")], "mcp"), "`a`"),
        (export(&[action("a", "sometimes")], "mcp"), "sometimes"),
    ];
    for (finished, reason) in refusals {
        assert!(finished.exits(1).complains(reason).stdout.is_empty());
    }
}

#[test]
fn a_schema_with_anchors_stays_a_document_of_its_own() {
    let mut anchored = action("a", "none");
    let schema = json!({"type": "object", "properties": {"n": {"$ref": "#n"}}, "$defs": {"n": {"$anchor": "n"}}});
    anchored["inputs"] = schema.clone();
    let mut component = export(&[anchored], "openapi").json()["components"]["schemas"]["a"].take();
    assert!(component.as_object_mut().unwrap().remove("$id").is_some());
    assert_eq!(component, schema);
}
