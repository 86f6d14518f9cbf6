//! A ledger that cannot be written denies, says why, and recovers.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use upheld::guard::ledger::{Settings, in_flight, verify};
use upheld::guard::{Action, Guard, Ledger};

use super::database::Database;
use super::support::{Desk, before, contract, make, on_each_database};
use super::trials::{ONCE_EVER, refund};

on_each_database!(a_lock_that_is_kept_denies_until_it_is_let_go);

fn desk(database: Database) -> Desk {
    Desk::on(database, contract(r#"rules: ['tool_cardinality("refund", per="id", at_most=1, scope="all")']"#))
}

#[track_caller]
fn denies(guard: &mut Guard, id: usize, cause: &str) {
    let decision = before(guard, &refund(id));
    assert!(decision.action == Action::Deny && decision.reason.contains(cause), "{decision:?}");
}

#[track_caller]
fn allows(guard: &mut Guard, id: usize) {
    let decision = make(guard, &refund(id), "1");
    assert!(decision.is_allowed(), "{decision:?}");
}

fn a_lock_that_is_kept_denies_until_it_is_let_go(database: Database) {
    let desk = desk(database);
    drop(desk.guard("run"));
    let settings = Settings { patience: Duration::from_millis(300), ..Settings::default() };
    let ledger = Ledger::open_with(&desk.location, settings).unwrap();
    let (mut guard, mut console) =
        (desk.contract.guard(desk.options("run"), Some(ledger)).unwrap(), desk.database.console());
    let is_sqlite = matches!(desk.database, Database::Sqlite(_));
    console(if is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN; LOCK TABLE upheld_receipts" });
    denies(&mut guard, 1, "another process has kept it locked for 300ms");
    console("ROLLBACK");
    allows(&mut guard, 1);
}

/// A limit on the size of files stands for the disk, since it takes no privilege.
#[cfg(target_os = "linux")]
#[test]
fn a_file_that_cannot_grow_denies_until_it_can() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    let (database, mut shell) = (Database::sqlite(), std::process::Command::new("sh"));
    shell.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    let mut worker = super::worker::Worker::start_by(shell, &database.location(), ONCE_EVER, "run");
    let (pid, usual) = (Some(Pid::from_child(&worker.child)), getrlimit(Resource::Fsize));
    assert_eq!(worker.ask(&refund(1)), "Allow");
    let size = fs::metadata(database.location() + "-wal").unwrap().len();
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(size + 5000), ..usual }).unwrap();
    let answer = worker.ask(&refund(2));
    assert!(answer.starts_with("Deny") && answer.contains("disk"), "{answer}");
    prlimit(pid, Resource::Fsize, usual).unwrap();
    assert_eq!(worker.ask(&refund(2)), "Allow");
    assert!(worker.ask(&refund(1)).contains("(max 1)"));
    assert_eq!(verify(&database.location(), None).unwrap().faults, []);
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn a_server_with_a_full_disk_denies_until_it_has_room() {
    let desk = desk(Database::postgres());
    let mut guard = desk.guard("run");
    desk.database.execute(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON upheld_receipts EXECUTE FUNCTION no_room()",
    );
    denies(&mut guard, 1, "No space left on device");
    desk.database.execute("DROP FUNCTION no_room CASCADE");
    allows(&mut guard, 1);
}

/// Passes connections on to the test's server.
#[derive(Default)]
struct Relay {
    is_down: AtomicBool,
    /// Whether the next commit arrives, and its answer does not.
    loses_commit: AtomicBool,
}

impl Relay {
    /// Gives `url` as it is through the relay.
    fn start(self: &Arc<Self>, url: &str) -> String {
        let server = url.rsplit_once('@').unwrap().1.split_once('/').unwrap().0.to_owned();
        let (listener, relay) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::clone(self));
        let relayed = url.replace(&server, &listener.local_addr().unwrap().to_string()) + "&sslmode=disable";
        std::thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let far = TcpStream::connect(&server).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (relay, from, to) = (Arc::clone(&relay), from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || relay.pass(from, to));
                }
            }
        });
        relayed
    }

    fn pass(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut buffer = [0; 1 << 16];
        let _ = to.set_nodelay(true);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let is_lost = buffer.starts_with(b"C\0\0\0\x0bCOMMIT") && self.loses_commit.swap(false, Ordering::SeqCst);
            if is_lost || self.is_down.load(Ordering::SeqCst) || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = [from, to].map(|stream| stream.shutdown(Shutdown::Both));
    }
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn a_lost_connection_is_replaced_and_a_commit_in_doubt_stays_reserved() {
    let (mut desk, relay) = (desk(Database::postgres()), Arc::new(Relay::default()));
    desk.location = relay.start(&desk.location);
    let mut guard = desk.guard("run");
    allows(&mut guard, 1);
    desk.database.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
        WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
    );
    allows(&mut guard, 2);

    relay.is_down.store(true, Ordering::SeqCst);
    denies(&mut guard, 3, "the ledger cannot be used");
    relay.is_down.store(false, Ordering::SeqCst);
    allows(&mut guard, 3);

    relay.loses_commit.store(true, Ordering::SeqCst);
    denies(&mut guard, 4, "stays reserved");
    denies(&mut guard, 4, "(max 1)");
    let stuck = in_flight(&desk.location).unwrap().remove(0);
    Ledger::open(&desk.location).unwrap().release(&stuck.id, "operator").unwrap();
    allows(&mut guard, 4);
}

#[cfg(unix)]
#[test]
fn a_guard_whose_file_is_deleted_or_replaced_denies_until_it_is_back() {
    let desk = desk(Database::sqlite());
    let (mut guard, copy) = (desk.guard("run"), desk.location.clone() + ".copy");
    allows(&mut guard, 1);
    desk.database.execute(&format!("VACUUM INTO '{copy}'"));
    fs::remove_file(&desk.location).unwrap();
    let mut newcomer = desk.guard("newcomer");
    allows(&mut newcomer, 2);
    denies(&mut guard, 1, "replaced");
    drop(newcomer);
    fs::remove_file(&desk.location).unwrap();
    denies(&mut guard, 1, "does not exist");
    assert!(!fs::exists(&desk.location).unwrap());
    fs::rename(copy, &desk.location).unwrap();
    denies(&mut guard, 1, "(max 1)");
    allows(&mut guard, 2);
}

#[test]
fn a_file_that_is_no_ledger_is_left_as_it_is() {
    let database = Database::sqlite();
    let refused = |cause: &str| {
        let bytes = fs::read(database.location()).unwrap();
        let error = Ledger::open(&database.location()).err().unwrap().to_string();
        assert!(error.contains(cause) && verify(&database.location(), None).is_err(), "{error}");
        assert_eq!(fs::read(database.location()).unwrap(), bytes);
        fs::remove_file(database.location()).unwrap();
    };
    database.execute("CREATE TABLE orders (id)");
    refused("no ledger");
    fs::write(database.location(), "upheld: 1\n").unwrap();
    refused("not a database");
    drop(Ledger::open(&database.location()).unwrap());
    database.execute("UPDATE upheld_format SET version = 2");
    refused("version 2");
    for location in ["", ":memory:", "mysql://me:secret@host/db", "host=h password=secret"] {
        assert!(Ledger::open(location).err().unwrap().to_string().ends_with("`postgresql://` URL"));
    }
}

#[cfg(unix)]
#[test]
fn every_file_of_a_ledger_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let desk = desk(Database::sqlite());
    let _guard = desk.guard("run");
    for suffix in ["", "-wal", "-shm"] {
        assert_eq!(fs::metadata(desk.location.clone() + suffix).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn brief_processes_keep_the_log_short_and_any_other_folds_it_in() {
    let desk = desk(Database::sqlite());
    let log = || fs::metadata(desk.location.clone() + "-wal").map_or(0, |log| log.len());
    for id in 0..40 {
        let ledger = Ledger::open_with(&desk.location, Settings { is_brief: true, ..Settings::default() }).unwrap();
        allows(&mut desk.contract.guard(desk.options("run"), Some(ledger)).unwrap(), id);
        assert!((1..700_000).contains(&log()), "{}", log());
    }
    denies(&mut desk.guard("run"), 39, "(max 1)");
    assert_eq!(log(), 0);
}
