//! Lets the tests that read other projects' data report themselves as ignored where that data is absent.

use std::path::Path;

fn main() {
    const MARKER: &str = "../../../shared/data/attest/SOURCES.md";
    println!("cargo::rustc-check-cfg=cfg(shared_data)");
    println!("cargo::rerun-if-changed=build.rs");
    // Watching a path that does not exist would rebuild the crate every time.
    if Path::new(MARKER).exists() {
        println!("cargo::rerun-if-changed={MARKER}");
        println!("cargo::rustc-cfg=shared_data");
    }
}
