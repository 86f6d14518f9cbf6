use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use upheld::Verdict;
use upheld::aoc::DocumentFile;
use upheld::aoc::export::{Settings, Target, Url, export};

use super::print;
use crate::commands::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A document in YAML or JSON
    file: PathBuf,
    /// The format to write
    #[arg(long, value_parser = target())]
    to: Target,
    /// Where the app is served, for openapi, a2a and llms-txt
    #[arg(long)]
    url: Option<Url>,
    /// The OAuth 2 authorization endpoint, for openapi
    #[arg(long, value_name = "URL")]
    authorization_url: Option<Url>,
    /// The OAuth 2 token endpoint, for openapi
    #[arg(long, value_name = "URL")]
    token_url: Option<Url>,
    /// The app's own version, for mcp, openapi and a2a
    #[arg(long, value_name = "VERSION")]
    app_version: Option<String>,
}

fn target() -> impl TypedValueParser<Value = Target> {
    let named = |name: String| Target::ALL.into_iter().find(|target| target.name() == name).ok_or("unknown format");
    PossibleValuesParser::new(Target::ALL.map(Target::name)).try_map(named)
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let settings = Settings {
        url: args.url.clone(),
        authorization_url: args.authorization_url.clone(),
        token_url: args.token_url.clone(),
        app_version: args.app_version.clone(),
    };
    let document = DocumentFile::read(&args.file)?.parse()?;
    let export = export(&document, args.to, &settings).map_err(Failure::Export)?;
    print(&export.text, &export.notes)
}
