//! `upheld approvals`, `upheld ledger`, and ledgers as input.

use serde_json::json;
use upheld::Contract;
use upheld::guard::{Action, Guard, Ledger, Options, Proposal};

use crate::program::{Folder, ONCE_PER_ORDER, finish};

const CONTRACT: &str = "upheld: 1\nrules: [{tool: issue_refund, require: approval.approvers >= 1}]";

/// A folder with a contract, and a guard on the ledger beside it.
fn desk() -> (Folder, Guard) {
    let folder = Folder::new().with("upheld.yaml", CONTRACT);
    let path = folder.command(&[]).get_current_dir().unwrap().join(".upheld/ledger.db");
    let ledger = Ledger::open(path.to_str().unwrap()).unwrap();
    let contract = Contract::builder().text("test", CONTRACT).build().unwrap();
    (folder, contract.guard(Options::new("t-1"), Some(ledger)).unwrap())
}

fn refund(guard: &mut Guard) -> Action {
    let args = format!(r#"{{"order_id": "\u001b[2J{}", "cents": 12345678901234567890.5}}"#, "x".repeat(500));
    guard.before(&Proposal::new("issue_refund", upheld::model::json::parse(&args).unwrap())).action
}

#[test]
fn an_operator_sees_the_whole_call_approves_it_and_releases_it() {
    let (folder, mut guard) = desk();
    assert_eq!(refund(&mut guard), Action::Ask);
    let list = folder.run(&["approvals", "list"]);
    list.exits(0).prints("t-1:1  issue_refund").prints(&"x".repeat(500)).prints("approved by 0 of 1; expires 20");
    assert!(!list.stdout.contains('\x1b'));
    folder.run(&["approvals", "approve", "t-1:1"]).exits(0).prints("approved by 1 of 1 (");
    let list = folder.run(&["approvals", "list", "--format", "json"]);
    assert_eq!(list.prints("12345678901234567890.5").json()["requests"][0]["granted"], true);
    assert_eq!(refund(&mut guard), Action::Allow);

    folder.run(&["approvals", "approve", "t-1:1", "--by", "late"]).exits(2).complains("no such request is open");
    folder.run(&["ledger", "release"]).exits(0).prints("t-1:1").prints("in flight since");
    folder.run(&["ledger", "release", "t-1:1"]).exits(0).prints("Released t-1:1");
    folder.run(&["ledger", "release", "t-1:1"]).exits(2).complains("no such call is in flight");
    assert_eq!(refund(&mut guard), Action::Ask);
    folder.run(&["approvals", "refuse", "t-1:5"]).exits(0).prints("Refused t-1:5");
    assert_eq!(refund(&mut guard), Action::Deny);
}

#[test]
fn a_ledger_is_verified_and_checked() {
    let (folder, mut guard) = desk();
    guard.before(&Proposal::new("look", "x".into()));
    let found = folder.run(&["ledger", "verify", "--format", "json"]).exits(0).json();
    let head = found["head"].as_str().unwrap();
    folder.run(&["ledger", "verify", "--head", head]).exits(0).prints("intact: 2 receipts in 1 run");
    folder.run(&["ledger", "verify", "--head", &head.replace("2:", "3:")]).exits(1).prints("2 are left");
    folder.run(&["show", ".upheld/ledger.db"]).exits(0).prints("run t-1, 1 call");
    let check =
        |run| folder.run(&["check", "-r", ONCE_PER_ORDER, ".upheld/ledger.db", "--format", "json", "--run", run]);
    assert_eq!(check("t-1").exits(0).of_runs("status"), [json!("pass")]);
    check("t-2").exits(3).complains("no run `t-2`");
}

#[test]
fn no_command_creates_a_ledger_or_shows_a_password() {
    let folder = Folder::new();
    folder.run(&["approvals", "approve", "a:1", "--ledger", "new.db"]).exits(2).complains("does not exist");
    finish(folder.command(&["ledger", "verify"]).env("UPHELD_LEDGER", "new.db"), b"").exits(2).complains("new.db: ");
    assert_eq!(std::fs::read_dir(folder.command(&[]).get_current_dir().unwrap()).unwrap().count(), 0);
    for url in ["postgresql://me:secret@host/db?sslmode=none", "mysql://me:secret@host/db"] {
        for command in [&["show"][..], &["show", "--run", "a"], &["approvals", "list", "--ledger"]] {
            let finished = folder.run(&[command, &[url]].concat());
            assert!(finished.code == 2 && !format!("{finished:?}").contains("secret"), "{finished:?}");
        }
    }
}
