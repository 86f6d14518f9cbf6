//! Completion: two documents, stored reports, and the steps of a task.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use upheld::done::{self, PublicKey, Report, Signed, SigningKey, Supplied, Task, TaskError, Verification};
use upheld::{Contract, Palette};

use crate::input::Input;
use crate::{Blobs, Error, ErrorKind, written};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Document {
    Path(PathBuf),
    Text(String),
}

/// Where to keep a report, and the private key to sign it with.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keeping {
    out: Option<PathBuf>,
    sign: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Evaluate {
    specification: Document,
    observation: Document,
    #[serde(default)]
    keep: Keeping,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Verify {
    path: PathBuf,
    key: Option<PathBuf>,
    specification: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Begin {
    task: Option<String>,
    restart: bool,
    evidence: Supplied,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Check {
    task: Option<String>,
    input: Input,
    evidence: Supplied,
    keep: Keeping,
}

pub(crate) fn evaluate(request: Evaluate) -> Result<String, Error> {
    let key = request.keep.key()?;
    let (specification, observation) = (request.specification.read()?, request.observation.read()?);
    let report = done::evaluate(&specification, &observation);
    let path = request.keep.store(&specification, &observation, &report, key.as_ref())?;
    Ok(described(&report, path)?.to_string())
}

pub(crate) fn verify(request: &Verify) -> Result<String, Error> {
    let key = request.key.as_ref().map(PublicKey::read).transpose().map_err(unreadable)?;
    let verification =
        Verification { key: key.as_ref(), specification: request.specification.as_deref(), observation: None };
    let verified = |path: PathBuf| {
        let failure = |why| Error::new(ErrorKind::Input, format!("{} is not verified: {why}", path.display()));
        let verified = verification.verify(&path).map_err(failure)?;
        let signed = match verified.signed {
            Signed::No => "no",
            Signed::ByUnknownKey => "by_unknown_key",
            Signed::ByGivenKey => "by_given_key",
        };
        Ok(with(described(&verified.report, Some(path))?, [("signed", signed.into())]))
    };
    let reports = done::reports_in(&request.path).map_err(unreadable)?.into_iter().map(verified);
    Ok(reports.collect::<Result<Value, Error>>()?.to_string())
}

pub(crate) fn begin(contract: &Contract, request: &Begin) -> Result<String, Error> {
    let beginning = Task::new(contract, request.task.as_deref())?.begin(request.restart, &request.evidence)?;
    let text = written(|out| Ok(beginning.write_text(Palette::PLAIN, out)?))?;
    Ok(with(beginning.to_json(), [("text", text.into())]).to_string())
}

pub(crate) fn check(contract: &Contract, request: &Check, mut blobs: Blobs) -> Result<String, Error> {
    let (key, task) = (request.keep.key()?, Task::new(contract, request.task.as_deref())?);
    let found = task.check(&request.input.sources(&mut blobs), request.input.settings()?, &request.evidence)?;
    let path = request.keep.store(&found.specification, &found.observation, &found.report, key.as_ref())?;
    let text = written(|out| Ok(found.write_text(Palette::PLAIN, out)?))?;
    let reply = with(found.to_json(), [("report", described(&found.report, path)?), ("text", text.into())]);
    let documents = [("specification", found.specification.into()), ("observation", found.observation.into())];
    Ok(with(reply, documents).to_string())
}

impl Document {
    fn read(self) -> Result<String, Error> {
        match self {
            Self::Path(path) => done::read_document(&path).map_err(unreadable),
            Self::Text(text) => Ok(text),
        }
    }
}

impl Keeping {
    fn key(&self) -> Result<Option<SigningKey>, Error> {
        if self.sign.is_some() && self.out.is_none() {
            return Err(Error::new(ErrorKind::Usage, "`sign` needs `out`, the folder for the signed report"));
        }
        self.sign.as_ref().map(SigningKey::read).transpose().map_err(unreadable)
    }

    fn store(
        &self,
        specification: &str,
        observation: &str,
        report: &Report,
        key: Option<&SigningKey>,
    ) -> Result<Option<PathBuf>, Error> {
        Ok(self.out.as_ref().map(|folder| done::store(folder, specification, observation, report, key)).transpose()?)
    }
}

fn described(report: &Report, path: Option<PathBuf>) -> Result<Value, Error> {
    let text = written(|out| Ok(done::write_report(report, Palette::PLAIN, out)?))?;
    let path = json!(path.map(|path| path.to_string_lossy().into_owned()));
    let more = [("sha256", report.sha256().into()), ("path", path), ("text", text.into())];
    Ok(with(serde_json::from_str(&report.to_json())?, more))
}

fn with<const N: usize>(mut object: Value, more: [(&str, Value); N]) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.extend(more.map(|(key, value)| (key.to_owned(), value)));
    }
    object
}

fn unreadable(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Input, error)
}

impl From<TaskError> for Error {
    fn from(error: TaskError) -> Self {
        let is_input = matches!(error, TaskError::Trace(_) | TaskError::State(..) | TaskError::Baseline(..));
        Self::new(if is_input { ErrorKind::Input } else { ErrorKind::Usage }, error)
    }
}
