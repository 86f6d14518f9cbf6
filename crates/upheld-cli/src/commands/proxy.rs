use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::http::Uri;
use upheld::guard::{Ledger, Mode, Options};

use super::Failure;
use crate::flags::ContractFlags;
use crate::proxy::relay::Relay;
use crate::proxy::{http, stdio};
use crate::serving::{locked, say};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    rules: ContractFlags,
    /// A SQLite file or a PostgreSQL URL that keeps the run across restarts, and shares it with other processes
    #[arg(long, value_name = "LEDGER", value_hint = clap::ValueHint::FilePath)]
    ledger: Option<String>,
    /// The run that the calls belong to
    #[arg(long, value_name = "ID", default_value = "proxy")]
    run: String,
    /// Allow every call, and report those that would have been denied
    #[arg(long)]
    observe: bool,
    /// A streamable HTTP server, in place of a command
    #[arg(long, value_name = "URL", conflicts_with = "server")]
    url: Option<String>,
    /// Where to listen, with --url
    #[arg(long, value_name = "ADDRESS:PORT", conflicts_with = "server", default_value = "127.0.0.1:8377")]
    listen: SocketAddr,
    /// A name that a request's Host or Origin may have, besides localhost. May be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "server")]
    allow_host: Vec<String>,
    /// The command that starts a stdio server
    #[arg(last = true, value_name = "SERVER", value_hint = clap::ValueHint::CommandWithArguments, required_unless_present = "url")]
    server: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let contract = args.rules.load(None)?;
    let url = args.url.as_deref().map(server_url).transpose().map_err(Failure::Proxy)?;
    let mode = if args.observe { Mode::Observe } else { Mode::Enforce };
    let ledger = args.ledger.as_deref().map(Ledger::open).transpose()?;
    let relay = Relay::new(&contract, Options { mode, ..Options::new(args.run.as_str()) }, ledger, say)?;
    let relay = Arc::new(Mutex::new(relay));
    let served = match (url, args.server.split_first()) {
        (Some(url), _) => http::run(&relay, &url, args.listen, &args.allow_host),
        (None, Some((program, rest))) => stdio::run(&relay, program, rest),
        (None, None) => Err(io::Error::other("name a server after `--`, or give its --url")),
    };
    let code = served.map_err(Failure::Proxy)?;
    locked(&relay).finish();
    Ok(code)
}

/// The error does not quote it, since it may hold a secret.
fn server_url(text: &str) -> io::Result<Uri> {
    let url = text.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let url = url.filter(|url| url.authority().is_some_and(|authority| !authority.as_str().contains('@')));
    url.ok_or_else(|| io::Error::other("--url must be an http or https URL, with no user name or password"))
}
