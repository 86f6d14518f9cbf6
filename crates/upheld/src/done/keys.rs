//! Ed25519 keys, in the PEM files of RFC 8410, which OpenSSL also reads and writes.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, Signer, VerifyingKey};

use super::files::{about, read_document};

/// For this algorithm, DER is a fixed prefix and then the key.
struct KeyFile {
    label: &'static str,
    prefix: &'static [u8],
}

const PRIVATE: KeyFile =
    KeyFile { label: "PRIVATE KEY", prefix: b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20" };
const PUBLIC: KeyFile = KeyFile { label: "PUBLIC KEY", prefix: b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00" };

pub struct SigningKey(ed25519_dalek::SigningKey);

/// Displays as its 32 bytes in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl SigningKey {
    pub fn generate() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(seed.into()))
    }

    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        PRIVATE.read(path.as_ref()).map(|seed| Self(seed.into()))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// Writes both files or neither, and replaces none. On Unix, only its owner can read the private one.
    pub fn create(&self, private: &Path, public: &Path) -> io::Result<()> {
        let create = |options: &mut OpenOptions, path: &Path, text: String| {
            let file = options.write(true).create_new(true).open(path);
            file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(about(path))
        };
        let mut secret = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut secret, 0o600);
        create(&mut secret, private, PRIVATE.text(self.0.as_bytes()))?;
        create(&mut OpenOptions::new(), public, PUBLIC.text(self.public().0.as_bytes()))
            .inspect_err(|_| _ = fs::remove_file(private))
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl PublicKey {
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let key = VerifyingKey::from_bytes(&PUBLIC.read(path)?);
        key.map(Self).map_err(|_| PUBLIC.absent(path))
    }

    /// The reverse of its display.
    pub(super) fn from_id(id: &str) -> Option<Self> {
        let bytes = hex::decode(id).ok()?.try_into().ok()?;
        VerifyingKey::from_bytes(&bytes).ok().map(Self).filter(|key| key.to_string() == id)
    }

    pub(super) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl KeyFile {
    fn text(&self, key: &[u8; 32]) -> String {
        let (label, body) = (self.label, BASE64_STANDARD.encode([self.prefix, key].concat()));
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
    }

    fn read(&self, path: &Path) -> io::Result<[u8; 32]> {
        self.key_in(&read_document(path)?).ok_or_else(|| self.absent(path))
    }

    fn key_in(&self, text: &str) -> Option<[u8; 32]> {
        let (_, rest) = text.split_once(&format!("-----BEGIN {}-----", self.label))?;
        let (body, _) = rest.split_once(&format!("-----END {}-----", self.label))?;
        let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?;
        der.strip_prefix(self.prefix)?.try_into().ok()
    }

    fn absent(&self, path: &Path) -> io::Error {
        let kind = self.label.to_lowercase();
        about(path)(io::Error::other(format!("it holds no unencrypted Ed25519 {kind} in PEM form")))
    }
}
