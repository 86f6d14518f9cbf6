use std::process::ExitCode;

// Reading allocates on every core, and the system allocators are slower at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    upheld_cli::run(std::env::args_os()).into()
}
