//! Specifications, observations and signed reports.

use std::sync::LazyLock;

use upheld::Palette;
use upheld::done::{PublicKey, SigningKey, Verdict, Verification, canonical, evaluate, store, write_report};
use upheld::model::json;

use crate::support::{assert_json, assert_printable, scratch_file, written};

const SPECIFICATION: &str = include_str!("../../examples/completion/specification.json");
const OBSERVATION: &str = include_str!("../../examples/completion/observation.json");

/// A signer, and the envelope of a report whose documents lie beside the scratch files.
static GENUINE: LazyLock<(PublicKey, Vec<u8>)> = LazyLock::new(|| {
    let (key, report) = (SigningKey::generate().unwrap(), evaluate(SPECIFICATION, OBSERVATION));
    let envelope = crate::FOLDER.join(format!("{}.dsse.json", report.sha256()));
    let _ = std::fs::remove_file(&envelope);
    store(&*crate::FOLDER, SPECIFICATION, OBSERVATION, &report, Some(&key)).unwrap();
    (key.public(), std::fs::read(envelope).unwrap())
});

pub(crate) fn document(text: &str) {
    let (as_specification, as_observation) = (evaluate(text, OBSERVATION), evaluate(SPECIFICATION, text));
    for report in [&as_specification, &as_observation] {
        assert_json(&report.to_json());
        assert_printable(&written(|out| write_report(report, Palette::PLAIN, out)));
    }
    let value = json::parse(text.trim_start_matches('\u{feff}')).ok();
    if as_specification.verdict == Verdict::Complete {
        assert_eq!(value, json::parse(SPECIFICATION).ok(), "the observation is of another specification");
    }
    if as_observation.verdict == Verdict::Complete {
        let again = evaluate(SPECIFICATION, &canonical(&value.unwrap()).unwrap());
        assert_eq!(again.to_json(), as_observation.to_json());
    }
}

/// The input is an edit of a genuine envelope: two bytes for a place, one for how much goes, and then what comes.
pub(crate) fn signed(bytes: &[u8]) {
    let [high, low, length, inserted @ ..] = bytes else { return };
    let (key, genuine) = &*GENUINE;
    let start = usize::from(u16::from_be_bytes([*high, *low])) % genuine.len();
    let edited =
        [&genuine[..start], inserted, genuine.get(start + usize::from(*length)..).unwrap_or_default()].concat();
    let path = scratch_file("envelope.json", &edited);
    match (Verification { key: Some(key), ..Verification::default() }).verify(&path) {
        Ok(_) => assert_eq!(edited.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&edited).trim_ascii_end(), genuine),
        Err(error) => {
            assert_ne!(edited, *genuine, "{error}");
            assert_printable(&error.render(&path, Palette::PLAIN));
        }
    }
}
