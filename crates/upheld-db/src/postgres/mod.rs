//! From a URL to a connection.

mod settings;
mod tls;

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, io, thread};

use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::DatabaseError;
use settings::Settings;
use tls::Tls;

const DEFAULT_TIMEOUT_SECONDS: i32 = 10;

/// A server, and how to log in to it. `Display` and `Debug` show only the host, the port and the database.
#[derive(Clone)]
pub struct PostgresUrl {
    name: String,
    config: Config,
    tls: Tls,
}

impl PostgresUrl {
    /// Whether `text` is meant as a PostgreSQL URL. It may still be malformed.
    pub fn is_url(text: &str) -> bool {
        settings::after_scheme(text).is_some()
    }

    /// Reads a URL as libpq does, with `PGPASSWORD` and its like for what the URL leaves out.
    pub fn parse(url: &str) -> Result<Self, DatabaseError> {
        Self::parse_with(url, |variable| std::env::var(variable).ok())
    }

    /// Like [`PostgresUrl::parse`], in an environment of the caller's own.
    pub fn parse_with(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self, DatabaseError> {
        let mut settings = Settings::read(url, environment)?;
        let tls = Tls::new(settings.take("sslmode"), settings.take("sslrootcert"), settings.is_local())?;
        let seconds = settings.take("connect_timeout").map_or(Ok(DEFAULT_TIMEOUT_SECONDS), |text| text.parse());
        let seconds = seconds.map_err(|_| DatabaseError::new("`connect_timeout` must be a whole number of seconds"))?;
        let mut config = settings.config()?;
        if let Ok(seconds @ 1..) = u64::try_from(seconds) {
            config.connect_timeout(Duration::from_secs(seconds));
        }
        Ok(Self { name: settings.name(), config, tls })
    }

    /// Has its connections notice a dead network in about half a minute, where the system would take hours.
    #[must_use]
    pub fn watchful(mut self) -> Self {
        let (idle, interval) = (self.config.get_keepalives_idle().min(Duration::from_secs(15)), Duration::from_secs(5));
        self.config.keepalives_idle(idle).keepalives_interval(interval).tcp_user_timeout(Duration::from_secs(30));
        self
    }

    pub fn connect(&self) -> Result<Client, DatabaseError> {
        let (config, attempts, connector) = (self.config.clone(), self.tls.attempts(), self.tls.connector()?);
        // The client's own timeout ends once the socket is open, so a server that then says nothing would hang it.
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || drop(sender.send(log_in(config, attempts, connector))))?;
        let hosts = u32::try_from(self.config.get_hosts().len()).unwrap_or(u32::MAX);
        let wait = self.config.get_connect_timeout().map_or(Duration::MAX, |each| each.saturating_mul(hosts));
        let silence = |_| DatabaseError::new(format!("the server did not answer in {} s", wait.as_secs()));
        Ok(receiver.recv_timeout(wait).map_err(silence)??)
    }
}

fn log_in(
    mut config: Config,
    (first, second): (SslMode, Option<SslMode>),
    connector: MakeRustlsConnect,
) -> Result<Client, postgres::Error> {
    config.ssl_mode(first).connect(connector.clone()).or_else(|error| match second {
        Some(second) if refuses_transport(&error) => config.ssl_mode(second).connect(connector).map_err(|_| error),
        _ => Err(error),
    })
}

/// Whether the handshake failed, or `pg_hba.conf` has no line for this kind of connection.
fn refuses_transport(error: &postgres::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).and_then(io::Error::get_ref);
    cause.is_some_and(|cause| cause.is::<rustls::Error>())
        || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresUrl").field(&self.name).finish()
    }
}
