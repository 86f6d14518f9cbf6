//! A signed report, as a DSSE 1.0 envelope.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{PublicKey, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.upheld.completion-report+json";

/// The fields are in the order of RFC 8785.
#[derive(Serialize, Deserialize)]
pub(super) struct Envelope {
    payload: String,
    #[serde(rename = "payloadType")]
    payload_type: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    /// The whole public key, so that damage shows even to a reader who has no key.
    keyid: String,
    sig: String,
}

impl Envelope {
    pub(super) fn new(report: &str) -> Self {
        Self { payload: BASE64_STANDARD.encode(report), payload_type: PAYLOAD_TYPE.to_owned(), signatures: Vec::new() }
    }

    /// Takes only the very text that [`Self::to_json`] writes, so that no byte of it can change unnoticed.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let envelope: Self = serde_json::from_str(text).ok()?;
        (envelope.payload_type == PAYLOAD_TYPE && envelope.to_json() == text).then_some(envelope)
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Other signers' signatures stay.
    pub(super) fn sign(&mut self, report: &str, key: &SigningKey) {
        let keyid = key.public().to_string();
        self.signatures.retain(|signature| signature.keyid != keyid);
        self.signatures.push(Signature { keyid, sig: BASE64_STANDARD.encode(key.sign(&signed_bytes(report))) });
        self.signatures.sort_by(|left, right| left.keyid.cmp(&right.keyid));
    }

    /// The report and its signers, if there are signatures and each one holds.
    pub(super) fn open(&self) -> Option<(String, Vec<PublicKey>)> {
        let report = String::from_utf8(BASE64_STANDARD.decode(&self.payload).ok()?).ok()?;
        let message = signed_bytes(&report);
        let signers = self.signatures.iter().map(|Signature { keyid, sig }| {
            let signature = BASE64_STANDARD.decode(sig).ok()?;
            PublicKey::from_id(keyid).filter(|key| key.signed(&message, &signature))
        });
        Some((report, signers.collect::<Option<Vec<_>>>().filter(|signers| !signers.is_empty())?))
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(report: &str) -> Vec<u8> {
    format!("DSSEv1 {} {PAYLOAD_TYPE} {} {report}", PAYLOAD_TYPE.len(), report.len()).into_bytes()
}
