use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Failure;
use crate::flags::ContractFlags;
use crate::watch::{self, Settings};

const TOKEN_VARIABLE: &str = "UPHELD_WATCH_TOKEN";
const LEAST_MEMORY: usize = 8 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    contract: ContractFlags,
    /// Where to serve OTLP over HTTP and gRPC, and /metrics. May be repeated
    #[arg(long, value_name = "ADDRESS:PORT", default_values = ["127.0.0.1:4318", "127.0.0.1:4317"])]
    listen: Vec<SocketAddr>,
    /// A file with the bearer token that every request must have [default: the variable UPHELD_WATCH_TOKEN, if set]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Append the results to this file, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What makes one run: the traces that share a conversation id, or one trace
    #[arg(long, value_enum, value_name = "UNIT", default_value = "conversation")]
    group_by: GroupBy,
    /// Judge a run once no span of it has come for this long
    #[arg(long, value_name = "DURATION", default_value = "6s", value_parser = duration)]
    quiet: Duration,
    /// The same, for a run that lacks its root or a parent [default: 10 times --quiet]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
    /// For this long after a run's result, late spans give one that supersedes it
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    horizon: Duration,
    /// The memory for requests and open runs. Past it, exporters are told to retry
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = memory)]
    memory: usize,
    /// The temporary disk space for runs within the horizon. Past it, the oldest are forgotten early
    #[arg(long, value_name = "SIZE", default_value = "10G", value_parser = size)]
    disk: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GroupBy {
    Conversation,
    Trace,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let contract = args.contract.load(None)?;
    let token = token(args.token_file.as_deref()).map_err(Failure::File)?;
    let out: Box<dyn Write + Send> = match &args.output {
        Some(path) => {
            let file = File::options().create(true).append(true).open(path);
            Box::new(file.map_err(|error| Failure::File(about(path, &error)))?)
        }
        None => Box::new(io::stdout()),
    };
    let group_by = match args.group_by {
        GroupBy::Conversation => upheld::GroupBy::Conversation,
        GroupBy::Trace => upheld::GroupBy::Trace,
    };
    let Args { quiet, horizon, memory, disk, .. } = *args;
    let wait = args.wait.unwrap_or(10 * quiet).max(quiet);
    Ok(watch::run(contract, Settings { group_by, quiet, wait, horizon, memory, disk }, &args.listen, token, out)?)
}

/// An empty token is an error, since a secret that failed to load must not leave the receiver open.
fn token(file: Option<&Path>) -> io::Result<Option<String>> {
    let (place, text) = match (file, std::env::var_os(TOKEN_VARIABLE)) {
        (Some(path), _) => (path, fs::read_to_string(path).map_err(|error| about(path, &error))?),
        (None, Some(text)) => (Path::new(TOKEN_VARIABLE), text.to_string_lossy().into_owned()),
        (None, None) => return Ok(None),
    };
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(about(place, &"a token must be one word of printable ASCII"));
    }
    Ok(Some(token.to_owned()))
}

fn about(path: &Path, error: &dyn std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let millis = amount(text, &[("ms", 1), ("s", 1_000), ("", 1_000), ("m", 60_000), ("h", 3_600_000)]);
    millis.map(Duration::from_millis).ok_or("write a time above zero, such as 500ms, 6s, 10m or 1h")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = amount(text.trim_end_matches(['i', 'B']), &[("M", 1 << 20), ("G", 1 << 30)]);
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("write a size above zero, such as 512M or 2G")
}

fn memory(text: &str) -> Result<usize, &'static str> {
    Some(size(text)?).filter(|bytes| *bytes >= LEAST_MEMORY).ok_or("the least is 8M")
}

fn amount(text: &str, units: &[(&str, u32)]) -> Option<u64> {
    let in_unit =
        |(unit, factor): &(&str, u32)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * f64::from(*factor));
    units.iter().find_map(in_unit).filter(|amount| (1.0..1e15).contains(amount)).map(|amount| amount.round() as u64)
}
