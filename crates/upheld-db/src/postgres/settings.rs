//! The settings in a URL. The client's own parser knows neither `verify-full` nor the environment.
//!
//! INVARIANT: no error quotes the URL. In a malformed one, any part may be a piece of the password.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::percent_decode_str;
use postgres::Config;
use upheld_model::text::nearest;

use crate::DatabaseError;

/// Each setting, and the variable that stands in for it.
const SETTINGS: [(&str, Option<&str>); 16] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("keepalives", None),
    ("keepalives_idle", None),
];

const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub(super) struct Settings(BTreeMap<&'static str, String>);

/// SQLAlchemy's spelling, as in `postgresql+psycopg://`, counts too.
pub(super) fn after_scheme(url: &str) -> Option<&str> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let scheme = scheme.split('+').next()?.to_ascii_lowercase();
    matches!(scheme.as_str(), "postgres" | "postgresql").then_some(rest)
}

fn malformed(why: &str) -> DatabaseError {
    DatabaseError::new(format!("the URL is malformed: {why}. Percent-encode a password, or give it in PGPASSWORD"))
}

fn decoded(text: &str) -> Result<String, DatabaseError> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| malformed("an escape is not UTF-8"))?.into_owned())
}

fn host_and_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn setting_named(key: &str) -> Result<&'static str, DatabaseError> {
    let names = SETTINGS.map(|(name, _)| name);
    names.into_iter().find(|name| *name == key).ok_or_else(|| match nearest(key, names) {
        Some(near) => malformed(&format!("a parameter is unknown, though close to `{near}`")),
        None => malformed(&format!("a parameter is none of {}", names.join(", "))),
    })
}

impl Settings {
    pub(super) fn read(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self, DatabaseError> {
        let mut settings = Self::in_url(url)?;
        settings.check()?;
        for (name, variable) in SETTINGS {
            settings.or(name, variable.and_then(&environment));
        }
        // A certificate needs a name to be checked against.
        settings.or("host", settings.0.get("hostaddr").cloned());
        settings.or("host", Some(if Path::new(SOCKET_FOLDER).is_dir() { SOCKET_FOLDER } else { "localhost" }.into()));
        settings.or("application_name", Some("upheld".into()));
        Ok(settings)
    }

    fn in_url(url: &str) -> Result<Self, DatabaseError> {
        let rest = after_scheme(url).ok_or_else(|| malformed("it does not start with `postgresql://`"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (addresses, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));

        let mut given = BTreeMap::new();
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
        for (name, value) in parts {
            given.insert(name, decoded(value)?);
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').ok_or_else(|| malformed("a parameter has no `=`"))?;
            given.insert(setting_named(&decoded(key)?)?, decoded(value)?);
        }
        given.retain(|_, value| !value.is_empty());
        Ok(Self(given))
    }

    /// Refuses a password that has slipped into a part that upheld or the server would repeat.
    fn check(&self) -> Result<(), DatabaseError> {
        for (name, value) in self.0.iter().filter(|(name, _)| **name != "password") {
            let is_odd = match *name {
                "port" => value.split(',').any(|port| !port.is_empty() && port.parse::<u16>().is_err()),
                "user" => value.contains(':'),
                "dbname" => value.contains("://"),
                _ => false,
            };
            if is_odd || value.to_ascii_lowercase().replace(' ', "").contains("password=") {
                return Err(malformed(&format!("its `{name}` is not valid")));
            }
        }
        Ok(())
    }

    fn or(&mut self, name: &'static str, fallback: Option<String>) {
        if let Some(value) = fallback.filter(|value| !value.is_empty()) {
            self.0.entry(name).or_insert(value);
        }
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Whether every host is a Unix socket.
    pub(super) fn is_local(&self) -> bool {
        cfg!(unix) && self.get("hostaddr").is_empty() && self.get("host").split(',').all(|host| host.starts_with('/'))
    }

    pub(super) fn name(&self) -> String {
        let ports = self.get("port").split(',').cycle();
        let addresses = self.get("host").split(',').zip(ports).map(|(host, port)| {
            let host = if host.contains(':') { format!("[{host}]") } else { host.replace('/', "%2F") };
            if port.is_empty() { host } else { format!("{host}:{port}") }
        });
        format!("postgresql://{}/{}", addresses.collect::<Vec<_>>().join(","), self.get("dbname"))
    }

    pub(super) fn config(&self) -> Result<Config, DatabaseError> {
        let escaped = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        let pairs = self.0.iter().map(|(name, value)| format!("{name}='{}' ", escaped(value)));
        Ok(pairs.collect::<String>().parse::<Config>()?)
    }
}
