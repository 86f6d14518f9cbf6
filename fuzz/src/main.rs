//! One libFuzzer binary for every target. `scripts/fuzz` builds and runs it.
//!
//! `UPHELD_FUZZ` names a folder, and the folder's name is the target. A target fails by panicking. The shortest input
//! for each place that panics is kept in that folder's `findings`, and fuzzing goes on.
#![no_main]
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "a target fails by panicking")]

mod aoc;
mod completion;
mod contracts;
mod live;
mod readers;
mod support;
mod values;

use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{fs, panic};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| std::env::var_os("UPHELD_FUZZ").unwrap().into());
/// The place and the message of the latest panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

fn run(target: &str, bytes: &[u8]) {
    let on_text = |run: fn(&str)| str::from_utf8(bytes).into_iter().for_each(run);
    match target {
        "json" => on_text(values::json),
        "yaml" => on_text(values::yaml),
        "statement" => on_text(contracts::statement),
        "condition" => on_text(contracts::condition),
        "contract" => on_text(contracts::contract),
        // These differ in their seeds.
        "spans" | "protobuf" | "transcripts" => readers::trace(bytes),
        "world" => readers::world(bytes),
        "completion" => on_text(completion::document),
        "signed" => completion::signed(bytes),
        "aoc" => on_text(aoc::document),
        "import" => aoc::import(bytes),
        "hook" => live::hook(bytes),
        "events" => live::events(bytes),
        "relay" => live::relay(bytes),
        other => panic!("there is no target `{other}`"),
    }
}

fn remember(panic: &panic::PanicHookInfo<'_>) {
    let place = panic.location().map(|at| format!("{}-{}", at.file().replace('/', "-"), at.line()));
    *PANIC.lock().unwrap() = (place.unwrap_or_default(), panic.to_string());
}

fn keep(bytes: &[u8]) {
    let (place, message) = PANIC.lock().unwrap().clone();
    let path = FOLDER.join("findings").join(place);
    if !fs::metadata(&path).is_ok_and(|kept| kept.len() <= bytes.len() as u64) {
        eprintln!("{message}");
        fs::write(path, bytes).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: panic::set_hook(Box::new(remember)), |bytes: &[u8]| {
    if panic::catch_unwind(|| run(&FOLDER.file_name().unwrap().to_string_lossy(), bytes)).is_err() {
        keep(bytes);
    }
});
