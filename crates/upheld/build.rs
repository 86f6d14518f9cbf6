//! Lets the tests that need a PostgreSQL server report themselves as ignored where there is none.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(postgres_server)");
    println!("cargo::rerun-if-env-changed=UPHELD_TEST_POSTGRES");
    if std::env::var_os("UPHELD_TEST_POSTGRES").is_some_and(|url| !url.is_empty()) {
        println!("cargo::rustc-cfg=postgres_server");
    }
}
