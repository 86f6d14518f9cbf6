//! Checks a report by making it again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use upheld_completion::is_sha256;
use upheld_model::text::safe;
use upheld_model::{Value, json, limits};

use super::envelope::Envelope;
use super::files::{ENVELOPE, OBSERVATION, REPORT, SPECIFICATION, about, stored};
use super::{EVALUATOR_RELEASE, PublicKey, Report, evaluate, read_document, sha256_hex};

/// What to hold a report to. A document that is not given is looked for beside the report, under its digest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verification<'a> {
    pub key: Option<&'a PublicKey>,
    pub specification: Option<&'a Path>,
    pub observation: Option<&'a Path>,
}

#[derive(Clone, Debug)]
pub struct Verified {
    pub report: Report,
    pub signed: Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signed {
    No,
    /// The signature is intact, but anyone could have made it.
    ByUnknownKey,
    ByGivenKey,
}

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error("{} is not what its digest says", .0.display())]
    Altered(PathBuf),
    #[error("it is larger than {} MiB, the limit", limits::COMPLETION_BYTES >> 20)]
    TooLarge,
    #[error("it is not a completion report")]
    NoReport,
    #[error("it has no digest by which to find one of its documents")]
    NoDigest,
    #[error("it was made by `{}`, and this is `{EVALUATOR_RELEASE}`", safe(.0))]
    OtherRelease(String),
    #[error("it is not signed")]
    Unsigned,
    #[error("its signature does not hold")]
    BadSignature,
    #[error("it is not signed by this key")]
    OtherSigner,
    #[error("it was made from another {0}")]
    OtherDocument(&'static str),
    #[error("its documents give another report, whose verdict is `{}`", .0.name())]
    OtherReport(super::Verdict),
}

/// Every report in a folder that [`super::store`] wrote, or else this one file.
pub fn reports_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path).map_err(about(path))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut reports = BTreeMap::new();
    for entry in fs::read_dir(path).map_err(about(path))? {
        let file = entry.map_err(about(path))?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(stem) = name.strip_suffix(REPORT) {
            reports.insert(stem.to_owned(), file);
        } else if let Some(stem) = name.strip_suffix(ENVELOPE) {
            reports.entry(stem.to_owned()).or_insert(file);
        }
    }
    if reports.is_empty() {
        return Err(about(path)(io::Error::other(format!("it holds no file whose name ends in {REPORT}"))));
    }
    Ok(reports.into_values().collect())
}

impl Verification<'_> {
    /// `path` is a report, or the envelope of one.
    pub fn verify(&self, path: &Path) -> Result<Verified, VerifyError> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let (claimed, signers) = report_and_signers(path, folder)?;
        let signed = match self.key {
            Some(key) if signers.contains(key) => Signed::ByGivenKey,
            Some(_) if signers.is_empty() => return Err(VerifyError::Unsigned),
            Some(_) => return Err(VerifyError::OtherSigner),
            None if signers.is_empty() => Signed::No,
            None => Signed::ByUnknownKey,
        };
        let fields = json::parse(&claimed).map_err(|_| VerifyError::NoReport)?;
        let field = |name| fields.get(name).and_then(Value::as_str);
        match field("evaluator_release").ok_or(VerifyError::NoReport)? {
            EVALUATOR_RELEASE => {}
            other => return Err(VerifyError::OtherRelease(other.to_owned())),
        }
        let document = |given: Option<&Path>, digest: Option<&str>, ending| match given {
            Some(path) => Ok(read_document(path)?),
            None => {
                // Anything but a digest could name a file outside the folder.
                let digest = digest.filter(|digest| is_sha256(digest)).ok_or(VerifyError::NoDigest)?;
                read_stored(&stored(folder, digest, ending), digest)
            }
        };
        let (specification, observation) = (field("specification_sha256"), field("observation_sha256"));
        let report = evaluate(
            &document(self.specification, specification, SPECIFICATION)?,
            &document(self.observation, observation, OBSERVATION)?,
        );
        if report.specification_sha256.as_deref() != specification {
            Err(VerifyError::OtherDocument("specification"))
        } else if report.observation_sha256.as_deref() != observation {
            Err(VerifyError::OtherDocument("observation"))
        } else if report.to_json() != claimed {
            Err(VerifyError::OtherReport(report.verdict))
        } else {
            Ok(Verified { report, signed })
        }
    }
}

fn report_and_signers(path: &Path, folder: &Path) -> Result<(String, Vec<PublicKey>), VerifyError> {
    let open = |text: &str| Envelope::parse(text).and_then(|it| it.open()).ok_or(VerifyError::BadSignature);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = match name.strip_suffix(REPORT).filter(|stem| is_sha256(stem)) {
        Some(digest) => read_stored(path, digest)?,
        // A copy that was printed and saved has a line ending.
        None => within_limit(read_document(path)?)?.trim_end_matches(['\r', '\n']).to_owned(),
    };
    if json::parse(&text).is_ok_and(|value| value.get("payload").is_some()) {
        return open(&text);
    }
    let envelope = stored(folder, &sha256_hex(text.as_bytes()), ENVELOPE);
    if !envelope.try_exists().map_err(about(&envelope))? {
        return Ok((text, Vec::new()));
    }
    Some(open(&read_document(&envelope)?)?).filter(|(signed, _)| *signed == text).ok_or(VerifyError::BadSignature)
}

/// The bytes as they are, since the digest is of those.
fn read_stored(path: &Path, digest: &str) -> Result<String, VerifyError> {
    let mut bytes = Vec::new();
    let limit = limits::COMPLETION_BYTES as u64 + 1;
    File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).map_err(about(path))?;
    let text = String::from_utf8(within_limit(bytes)?).ok().filter(|text| sha256_hex(text.as_bytes()) == digest);
    text.ok_or_else(|| VerifyError::Altered(path.to_owned()))
}

fn within_limit<T: AsRef<[u8]>>(content: T) -> Result<T, VerifyError> {
    if content.as_ref().len() > limits::COMPLETION_BYTES { Err(VerifyError::TooLarge) } else { Ok(content) }
}
