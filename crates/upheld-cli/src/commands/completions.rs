use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;
use upheld::Verdict;

use super::Failure;
use crate::terminal::Output;

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  eval "$(upheld completions bash)"
  upheld completions zsh > "${fpath[1]}/_upheld"
  upheld completions fish > ~/.config/fish/completions/upheld.fish"#)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "upheld", &mut script);
    let mut out = Output::open();
    out.write_all(&script)?;
    Ok(out.flush().map(|()| Verdict::Passed)?)
}
