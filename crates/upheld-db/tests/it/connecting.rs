use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use upheld_db::{DatabaseError, PostgresUrl};

use crate::{parsed, server};

/// The test server's URL without its query, and the folder of its certificates.
fn address_and_folder() -> (String, String) {
    let url = server();
    let folder = url.split_once("sslrootcert=").unwrap().1.strip_suffix("/ca.crt").unwrap();
    (url.split_once('?').unwrap().0.to_owned(), folder.to_owned())
}

fn is_encrypted(url: &str) -> Result<bool, String> {
    let mut client = parsed(url).connect().map_err(|error| error.to_string())?;
    Ok(client.query_one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", &[]).unwrap().get(0))
}

/// Why a connection fails to a mock that reads the request for TLS, and then does `answer`.
fn refusal(query: &str, answer: impl FnOnce(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://u@{}/db?{query}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        stream.read_exact(&mut [0; 8]).unwrap();
        answer(stream);
    });
    is_encrypted(&url).unwrap_err()
}

#[test]
fn a_url_is_shown_without_its_login() {
    for (url, shown) in [
        ("postgres://u:hunter2@h:5433/db", "postgresql://h:5433/db"),
        ("postgresql+psycopg://u:hun@ter/2@h/db", "postgresql://h/db"),
        ("POSTGRES://[::1]:1,b:2/d%62?password=hunter2@x", "postgresql://[::1]:1,b:2/db"),
        ("postgres:///db?host=/tmp&pass%77ord=hunter2", "postgresql://%2Ftmp/db"),
    ] {
        assert_eq!(parsed(url).to_string(), shown);
        assert_eq!(format!("{:?}", parsed(url)), format!("PostgresUrl({shown:?})"));
    }
}

#[test]
fn a_bad_url_is_refused_and_not_quoted() {
    for (url, cause) in [
        ("postgres://u:hunter2/db", "`port`"),
        ("postgres://u:x?hunter2@h/db", "no `=`"),
        ("postgres://u%3Ahunter2@h/db", "`user`"),
        ("postgres://h/db&password=hunter2", "`dbname`"),
        ("postgres://h/db?password=a&hunter2=b", "none of"),
        ("postgres://h/db?pasword=hunter2", "close to `password`"),
        ("postgres://h/db?sslmode=hunter2", "`sslmode` must"),
        ("postgres://h/db?connect_timeout=hunter2", "whole number"),
        ("postgres://h/db?channel_binding=hunter2", "channel_binding"),
        ("postgres://u:hunter2%ff@h/db", "UTF-8"),
        ("postgres://u:hunter2@h/db?sslmode=require&sslrootcert=system", "verify-full"),
    ] {
        let error: DatabaseError = PostgresUrl::parse_with(url, |_| None).unwrap_err();
        assert!(error.to_string().contains(cause) && !format!("{error:?}").contains("hunter2"), "{url}: {error}");
    }
}

#[test]
fn a_silent_server_times_out() {
    let error = refusal("connect_timeout=1", |mut stream| drop(stream.read(&mut [0])));
    assert_eq!(error, "the server did not answer in 1 s");
}

#[test]
fn require_never_falls_back_to_plain_text() {
    let error = refusal("sslmode=require", |mut stream| stream.write_all(b"N").unwrap());
    assert!(error.contains("does not support TLS"), "{error}");
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn each_sslmode_means_what_it_does_in_libpq() {
    let (address, folder) = address_and_folder();
    for (host, mode, roots, expected) in [
        ("127.0.0.1", "disable", "", Ok(false)),
        ("127.0.0.1", "allow", "", Ok(false)),
        ("127.0.0.1", "", "", Ok(true)),
        ("127.0.0.1", "prefer", "stranger.crt", Ok(false)),
        ("localhost", "require", "", Ok(true)),
        ("127.0.0.1", "require", "stranger.crt", Err("UnknownIssuer")),
        ("localhost", "verify-ca", "ca.crt", Ok(true)),
        ("127.0.0.1", "verify-ca", "stranger.crt", Err("UnknownIssuer")),
        ("127.0.0.1", "verify-full", "ca.crt", Ok(true)),
        ("localhost", "verify-full", "ca.crt", Err("not valid for name")),
        ("127.0.0.1", "verify-full", "absent.crt", Err("cannot be read")),
        ("127.0.0.1", "verify-full", "log", Err("no PEM certificate")),
        (&folder, "verify-full", "ca.crt", Ok(false)),
    ] {
        let roots = if roots.is_empty() { String::new() } else { format!("{folder}/{roots}") };
        match (is_encrypted(&format!("{address}?host={host}&sslmode={mode}&sslrootcert={roots}")), expected) {
            (Err(error), Err(cause)) => assert!(error.contains(cause), "{mode}: {error}"),
            (found, _) => assert_eq!(found, expected.map_err(String::from), "{host} {mode} {roots}"),
        }
    }
    assert!(is_encrypted(&format!("{address}?sslrootcert=system")).is_err());
    assert_eq!(is_encrypted(&format!("{address}?channel_binding=require")), Ok(true));
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn a_self_signed_certificate_is_trusted_only_as_its_own_root() {
    let folder = address_and_folder().1;
    for (roots, expected) in [("stranger", "welcome"), ("ca", "invalid peer certificate")] {
        let chain = vec![CertificateDer::from_pem_file(format!("{folder}/stranger.crt")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(format!("{folder}/stranger.key")).unwrap();
        #[expect(deprecated, reason = "ring is the only provider that is built")]
        let config = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap();
        let error = refusal(&format!("sslmode=verify-ca&sslrootcert={folder}/{roots}.crt"), |mut stream| {
            stream.write_all(b"S").unwrap();
            let mut tls = rustls::StreamOwned::new(rustls::ServerConnection::new(config.into()).unwrap(), stream);
            let _ = tls.write_all(b"E\0\0\0\x1cSFATAL\0C08000\0Mwelcome\0\0");
            let _ = tls.read_to_end(&mut Vec::new());
        });
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn the_environment_gives_the_password_that_the_url_lacks() {
    let url = server();
    let password = url.split([':', '@']).nth(2).unwrap();
    let connect = |url: &str, given: &str| {
        PostgresUrl::parse_with(url, |name| (name == "PGPASSWORD").then(|| given.into())).unwrap().connect().map(drop)
    };
    assert_eq!(connect(&url.replace(password, ""), password), Ok(()));
    assert_eq!(connect(&url, "hunter2"), Ok(()));
    let error = connect(&url.replace(password, ""), r"hun'ter\").unwrap_err();
    assert_eq!(error.to_string(), "password authentication failed for user \"upheld\"");
}
