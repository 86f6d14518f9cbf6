use std::path::PathBuf;
use std::time::SystemTime;

use upheld::Verdict;
use upheld::aoc::import::Settings;
use upheld::model::text::counted;

use super::print;
use crate::commands::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An MCP tools/list, a model provider's tool definitions or OpenAPI 3, in JSON or YAML. `-` is standard input
    file: PathBuf,
    /// The app's id, in place of the one in the source
    #[arg(long, value_name = "ID")]
    app_id: Option<String>,
    /// Who answers for the document
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let settings = Settings { app_id: args.app_id.clone(), author: args.author.clone(), now: SystemTime::now() };
    let draft = upheld::aoc::draft(&crate::flags::source(&args.file), &settings).map_err(Failure::Import)?;
    let (actions, lines) = (counted(draft.actions, "action"), counted(draft.to_review, "line"));
    print(&draft.text, &[format!("{actions}, and {lines} marked REVIEW")])
}
