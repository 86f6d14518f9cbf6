use std::net::TcpListener;

use crate::program::{Folder, upheld};

const WITHIN_ORDER: &str = r#"sum("refunds", "amount", at_most=related("orders", "amount", on="id"))"#;

#[test]
fn a_sqlite_file_is_joined_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop");
    let sql = "CREATE TABLE orders (id, amount); INSERT INTO orders VALUES ('A', 0.3), ('B', 1);
               CREATE TABLE refunds (id, amount); INSERT INTO refunds VALUES ('A', 0.1), ('A', 0.2), ('B', 1.01)";
    rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    let check = |rule| upheld(&["check", "-r", rule, "--world", path.to_str().unwrap(), "--format", "json"]);
    let explanation = "amount of refunds totals 1.01 for id=B (max 1, from orders.amount)";
    assert_eq!(check(WITHIN_ORDER).exits(1).first_result()["explanation"], explanation);
    check("count('refund', at_most=0)").exits(3).prints("but it has refunds");
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn a_report_names_a_server_without_its_password() {
    let url = std::env::var("UPHELD_TEST_POSTGRES").unwrap();
    for format in ["text", "json", "jsonl"] {
        let finished = upheld(&["check", "-r", "count('absent', at_most=0)", "--world", &url, "--format", format]);
        finished.exits(3).prints("postgresql://127.0.0.1:").prints("the world has no resource absent");
        assert!(!format!("{finished:?}").contains(url.split([':', '@']).nth(2).unwrap()));
    }
}

#[test]
fn a_password_is_not_echoed_wherever_it_is_given() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let folder = Folder::new().with("upheld.yaml", format!("upheld: 1\nrules:\n  - {WITHIN_ORDER}\n"));
    for secret in [
        format!("postgres://u:hunter2@{address}/db"),
        format!("postgres://{address}/db?password=hunter2"),
        format!("postgres:/u:hunter2@{address}/db"),
        format!("DATABASE_URL=postgres://u:hunter2@{address}"),
        format!("jdbc:postgresql://{address}/db?pass%77ord=hunter2"),
        "postgres://u:hunter2/db".to_owned(),
        "dbname=shop password = hunter2".to_owned(),
    ] {
        let joined = format!("--wrold={secret}");
        for args in [
            &["check", "--world", &secret][..],
            &["check", &secret],
            &["check", "--format", "json", &secret],
            &["check", "--format", &secret],
            &["check", "-c", &secret, "t.json"],
            &["check", "-r", &secret, "t.json"],
            &["check", &joined],
            &["show", &secret],
            &["lint", &secret],
            &[&secret],
        ] {
            let finished = folder.run(args);
            assert!(!format!("{:?}", finished.exits(2)).contains("hunter2"), "{args:?}: {finished:?}");
        }
    }
}
