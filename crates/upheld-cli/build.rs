//! Lets the tests that need other projects' data, or a PostgreSQL server, report themselves as ignored without it.

use std::path::Path;

fn main() {
    const MARKER: &str = "../../../shared/data/attest/SOURCES.md";
    println!("cargo::rustc-check-cfg=cfg(shared_data)");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(postgres_server)");
    println!("cargo::rerun-if-env-changed=UPHELD_TEST_POSTGRES");
    if std::env::var_os("UPHELD_TEST_POSTGRES").is_some_and(|url| !url.is_empty()) {
        println!("cargo::rustc-cfg=postgres_server");
    }
    // Watching a path that does not exist would rebuild the program on every `cargo run`.
    if Path::new(MARKER).exists() {
        println!("cargo::rerun-if-changed={MARKER}");
        println!("cargo::rustc-cfg=shared_data");
    }
}
