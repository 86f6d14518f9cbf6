//! The stored format, its verification, and receipts as runs.

use upheld::guard::ledger::{in_flight, read_runs, verify, waiting};
use upheld::guard::{Action, Answer, CallId, Ending, Ledger, Spending};
use upheld::model::{Event, Outcome, Payload};
use upheld::{Check, Contract, Source, Status};

use super::database::Database;
use super::support::{Desk, approval, before, contract, make, on_each_database};
use super::trials::refund;

on_each_database!(
    a_run_from_receipts_is_what_the_guard_saw,
    one_run_is_judged_among_all_where_a_rule_reads_across_them,
    every_change_to_the_receipts_is_found,
    a_head_accepts_growth_alone,
    an_operator_answers_and_releases_with_no_contract,
    reading_creates_nothing,
);

const RULES: &str = r#"rules:
  - {id: look-first, check: 'tool_requires("refund", prior="look")'}
  - {on_violation: ask, check: 'tool_arg_satisfies("refund", "id", "lt", 5)'}
  - tool_followed_by("refund", "notify")
  - tokens_under(100)"#;

/// Writes a receipt of every kind.
fn eventful(database: Database) -> Desk {
    let desk = Desk::on(database, contract(RULES));
    let mut guard = desk.guard("run");
    guard.locate("/work").unwrap();
    guard.user("Refund me").unwrap();
    guard.turn("", 3, Spending { tokens: Some(7), cost_usd: Some("0.25".parse().unwrap()) }).unwrap();
    make(&mut guard, "look", r#"{"paid": true}"#);
    assert_eq!(before(&mut guard, &refund(1)).action, Action::Deny);
    make(&mut guard, "notify", "1");
    let released = before(&mut guard, &refund(2)).call.unwrap();
    guard.cancel(released).unwrap();
    let [approved, refused] = [5, 6].map(|id| before(&mut guard, &refund(id)).call.unwrap());
    guard.answer(approved, &approval("one")).unwrap();
    guard.answer(refused, &Answer { approves: false, ..approval("one") }).unwrap();
    assert!(before(&mut guard, &refund(5)).is_allowed());
    desk
}

fn statuses(contract: &Contract, location: &str, run: Option<&str>) -> Result<Vec<Status>, String> {
    let source = Source::Ledger { location: location.to_owned(), run: run.map(Into::into) };
    let report = Check::new(contract).collect(&[source]).unwrap();
    report.summary.remarks.errors.iter().try_for_each(|error| Err(error.to_string()))?;
    Ok(report.runs.iter().flat_map(|run| run.results().map(|(_, result)| result.status)).collect())
}

fn a_run_from_receipts_is_what_the_guard_saw(database: Database) {
    let desk = eventful(database);
    let run = read_runs(&desk.location, Some("run"), None).unwrap().runs.remove(0);
    let events = run.events().map(|event| match event {
        Event::Start(_, call) => format!("+{}", call.tool),
        Event::Return(_, call) => format!("-{}", call.tool),
        _ => "said".to_owned(),
    });
    assert_eq!(events.collect::<Vec<_>>().join(" "), "said +look +notify -look -notify +refund -refund");
    let last = &run.calls()[2];
    assert_eq!((last.outcome, last.approval.as_ref().unwrap().approvers), (Outcome::Pending, 1));
    assert_eq!((run.folder.as_deref(), run.usage.total_tokens), (Some("/work"), Some(7)));

    let live: Vec<_> = desk.guard("run").finish(&Payload::Unrecorded).unwrap().iter().map(|it| it.status).collect();
    assert_eq!(statuses(&desk.contract, &desk.location, None), Ok(live));
    let wants_more = contract(
        "records: {seen: {from: look, take: result}}\nrules: [{tool: refund, require: 'seen.all(s, s.paid)'}]",
    );
    assert_eq!(statuses(&wants_more, &desk.location, None), Ok(vec![Status::NotEvaluated]));
}

/// Later releases must read these, so the page that specifies them is the test's data.
#[test]
fn receipts_are_stored_as_the_docs_say() {
    let desk = eventful(Database::sqlite());
    let connection = rusqlite::Connection::open(&desk.location).unwrap();
    let mut bodies = connection.prepare("SELECT body FROM upheld_receipts ORDER BY id").unwrap();
    let bodies: Vec<String> = bodies.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guard.md")).unwrap();
    let examples: Vec<_> = page.lines().filter(|line| line.starts_with("{\"")).collect();
    assert_eq!(examples.len(), 10);
    for line in examples {
        let is_it = |body: &String| line.split('…').all(|part| body.contains(part));
        assert!(bodies.iter().any(is_it), "{line}\n{}", bodies.join("\n"));
    }
}

fn one_run_is_judged_among_all_where_a_rule_reads_across_them(database: Database) {
    let desk = Desk::on(database, contract(r#"rules: ['forbidden_tools("x")']"#));
    ["a", "b"].iter().for_each(|run| _ = make(&mut desk.guard(run), &refund(1), "1"));
    let once = contract(r#"rules: ['tool_cardinality("refund", per="id", at_most=1, scope="all")']"#);
    assert_eq!(statuses(&once, &desk.location, Some("b")), Ok(vec![Status::HardFail]));
    assert_eq!(statuses(&desk.contract, &desk.location, Some("b")), Ok(vec![Status::Pass]));
    assert_eq!(statuses(&desk.contract, &desk.location, Some("c")), Ok(vec![]));
}

fn every_change_to_the_receipts_is_found(database: Database) {
    let desk = eventful(database);
    let mut console = desk.database.console();
    console("CREATE TABLE kept AS SELECT * FROM upheld_receipts");
    let changes = [
        ("UPDATE upheld_receipts SET body = replace(body, 'look', 'peek')", "receipt 4 was edited"),
        ("UPDATE upheld_receipts SET kind = 'released' WHERE number = 5", "columns of receipt 5 disagree"),
        ("UPDATE upheld_receipts SET expires = 0", "disagree with its body"),
        ("DELETE FROM upheld_receipts WHERE number = 1", "receipt 1 is missing"),
        ("DELETE FROM upheld_receipts WHERE number = 6", "receipt 6 is missing"),
        ("DELETE FROM upheld_receipts WHERE number > 9", "the last is missing"),
        ("DELETE FROM upheld_receipts", "the last is missing"),
        (
            "DELETE FROM upheld_receipts WHERE number = 2; RESTORE WHERE number = 2",
            "receipt 2 is missing or out of order",
        ),
    ];
    const COLUMNS: &str = "run, number, kind, call, expires, body, sha256";
    let restore = format!("INSERT INTO upheld_receipts ({COLUMNS}) SELECT {COLUMNS} FROM kept");
    for (change, sign) in changes {
        console(&change.replace("RESTORE", &restore));
        let faults = verify(&desk.location, None).unwrap().faults;
        assert!(faults.len() == 1 && faults[0].message.contains(sign), "{change}: {faults:?}");
        assert!(statuses(&desk.contract, &desk.location, None).unwrap_err().contains(sign));
        console(&format!("DELETE FROM upheld_receipts; {restore} ORDER BY id"));
        assert_eq!(verify(&desk.location, None).unwrap().faults, []);
    }
}

fn a_head_accepts_growth_alone(database: Database) {
    let desk = eventful(database);
    make(&mut desk.guard("other"), "look", "1");
    let head = verify(&desk.location, None).unwrap().head.to_string().parse().unwrap();
    let faults = || verify(&desk.location, Some(&head)).unwrap().faults.len();
    ["run", "third"].iter().for_each(|run| _ = make(&mut desk.guard(run), "look", "1"));
    assert_eq!(faults(), 0);
    desk.database.execute("DELETE FROM upheld_states; DELETE FROM upheld_receipts WHERE run = 'other'");
    assert_eq!((verify(&desk.location, None).unwrap().faults.len(), faults()), (0, 1));
    desk.database.execute("DELETE FROM upheld_receipts WHERE number > 3");
    assert_eq!(faults(), 1);
}

fn an_operator_answers_and_releases_with_no_contract(database: Database) {
    let rules = r#"rules:
  - {tool: refund, require: approval.approvers >= 2}
  - tool_cardinality("refund", per="id", at_most=1, scope="all")"#;
    let desk = Desk::on(database, contract(rules));
    let ledger = Ledger::open(&desk.location).unwrap();
    let mut guard = desk.contract.guard(upheld::guard::Options::new("a:b"), Some(ledger.clone())).unwrap();
    let mut approved = || {
        assert_eq!(before(&mut guard, &refund(1)).action, Action::Ask);
        let id: CallId = waiting(&desk.location).unwrap().remove(0).id.to_string().parse().unwrap();
        assert!(ledger.release(&id, "operator").is_err());
        assert!(!ledger.answer(&id, &approval("one")).unwrap().unwrap().is_granted);
        assert!(ledger.answer(&id, &approval("ONE")).is_err());
        assert!(ledger.answer(&id, &approval("two")).unwrap().unwrap().is_granted);
        assert!(before(&mut guard, &refund(1)).is_allowed());
        assert!(waiting(&desk.location).unwrap().is_empty() && ledger.answer(&id, &approval("three")).is_err());
        assert_eq!(in_flight(&desk.location).unwrap().remove(0).id, id);
        id
    };
    let released = approved();
    ledger.release(&released, "operator").unwrap();
    let ended = approved();
    guard.after(ended.call, &Ending::failed("timed out".into())).unwrap();
    assert!([released, ended].iter().all(|id| ledger.release(id, "operator").is_err()));
    assert!(in_flight(&desk.location).unwrap().is_empty());
}

fn reading_creates_nothing(database: Database) {
    let (contract, location) = (contract(RULES), database.location());
    for _ in 0..2 {
        let error = statuses(&contract, &location, None).unwrap_err();
        assert!(
            (error.contains("does not exist") || error.contains("holds no ledger")) && !error.contains('@'),
            "{error}"
        );
    }
    let desk = eventful(database);
    let files = || Some(std::fs::read_dir(std::path::Path::new(&location).parent()?).ok()?.count());
    let found = (files(), std::fs::read(&location).ok());
    assert_eq!(Check::new(&contract).collect(&[Source::Path(desk.location.clone().into())]).unwrap().runs.len(), 1);
    assert_eq!((files(), std::fs::read(&location).ok()), found);
}
