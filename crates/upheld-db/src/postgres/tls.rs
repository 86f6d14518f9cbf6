//! libpq's `sslmode` and `sslrootcert`, on rustls.

use std::path::PathBuf;
use std::sync::Arc;

use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::DatabaseError;

/// The `sslrootcert` that stands for the operating system's authorities.
const SYSTEM: &str = "system";

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    roots: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    pub(super) fn new(mode: Option<String>, roots: Option<String>, is_local: bool) -> Result<Self, DatabaseError> {
        let trusts_system = roots.as_deref() == Some(SYSTEM);
        let mode = match mode.as_deref().unwrap_or(if trusts_system { "verify-full" } else { "prefer" }) {
            "disable" => Mode::Disable,
            "allow" => Mode::Allow,
            "prefer" => Mode::Prefer,
            "require" => Mode::Require,
            "verify-ca" => Mode::VerifyCa,
            "verify-full" => Mode::VerifyFull,
            _ => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(DatabaseError::new(format!("`sslmode` must be {modes}")));
            }
        };
        if trusts_system && mode != Mode::VerifyFull {
            return Err(DatabaseError::new("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        if is_local || mode == Mode::Disable {
            return Ok(Self { mode: Mode::Disable, roots: None });
        }
        let usual = || std::env::home_dir().map(|home| home.join(".postgresql/root.crt")).filter(|file| file.exists());
        let roots = roots.map(PathBuf::from).or_else(usual);
        if roots.is_none() && mode >= Mode::VerifyCa {
            return Err(DatabaseError::new("to verify the server, set `sslrootcert` to a PEM file or to `system`"));
        }
        Ok(Self { mode, roots })
    }

    /// How to connect, and how to try again if the server refuses that way.
    pub(super) fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, DatabaseError> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build than aws-lc")]
        let provider = ring::default_provider();
        let verifier = Verifier {
            roots: self.read_roots()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| DatabaseError::new(error.to_string()))?;
        let config = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
        Ok(MakeRustlsConnect::new(config))
    }

    fn read_roots(&self) -> Result<Vec<CertificateDer<'static>>, DatabaseError> {
        let Some(file) = &self.roots else { return Ok(Vec::new()) };
        let roots = if file.as_os_str() == SYSTEM {
            Ok(rustls_native_certs::load_native_certs().certs)
        } else {
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect)
        };
        let failure = |why: &str| DatabaseError::new(format!("`sslrootcert` {} {why}", file.display()));
        let roots: Vec<_> = roots.map_err(|error| failure(&format!("cannot be read: {error}")))?;
        if roots.is_empty() { Err(failure("holds no PEM certificate")) } else { Ok(roots) }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.roots.is_empty() {
            let (parsed, mut store) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
            store.add_parsable_certificates(self.roots.iter().cloned());
            match verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, now, self.algorithms.all) {
                // OpenSSL marks a self-signed certificate as an authority, which rustls refuses in a server's own.
                // Its dates have been checked by then.
                Err(Error::InvalidCertificate(CertificateError::Other(_))) if self.roots.contains(own) => {}
                verdict => verdict?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
