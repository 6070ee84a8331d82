//! A URL and the environment, read as libpq reads them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::error::{Problem, StoreResult};

/// Each key of a URL, with the environment variable that fills it in.
const KEYS: [(&str, Option<&str>); 22] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gallery", None),
];

/// The keys that take one of a few words, with those words.
const CHOICES: [(&str, &[&str]); 4] = [
    ("sslmode", &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]),
    ("channel_binding", &["disable", "prefer", "require"]),
    ("target_session_attrs", &["any", "read-write", "read-only"]),
    ("gssencmode", &["disable", "prefer"]),
];

/// To ignore one of these could lead to another server than libpq's, or to a weaker check of it.
const UNSUPPORTED_VARIABLES: [&str; 6] =
    ["PGSERVICE", "PGREQUIREAUTH", "PGREQUIREPEER", "PGREQUIRESSL", "PGSSLCRLDIR", "PGSSLMINPROTOCOLVERSION"];

/// Where the usual builds of PostgreSQL put their sockets.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

/// PostgreSQL cuts names at 63 bytes, and a shard's schema is named after its gallery.
const MAX_GALLERY_NAME: usize = 40;

/// One of the servers that a URL lists.
pub(super) struct Endpoint {
    /// A host's name or address, or the folder of a socket.
    pub host: String,
    /// The address to connect to, in place of looking `host` up.
    pub address: Option<std::net::IpAddr>,
    pub port: u16,
}

impl Endpoint {
    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    /// The name by which a password file knows this host.
    pub fn passfile_host(&self) -> &str {
        if SOCKET_FOLDERS.contains(&self.host.as_str()) { "localhost" } else { &self.host }
    }
}

/// The value of each key that is set. No message quotes one, since a malformed URL can leave a password in any.
pub(super) struct Settings(BTreeMap<&'static str, String>);

impl Settings {
    pub fn new(url: &Path) -> StoreResult<Self> {
        if let Some(variable) = UNSUPPORTED_VARIABLES.iter().find(|variable| std::env::var_os(variable).is_some()) {
            return Err(Problem::BadUrl(format!("{variable} is set, but crosspose does not support it")));
        }
        let mut values = parse(url.to_str().ok_or_else(malformed)?)?;
        let mut variables = BTreeMap::new();
        for (key, variable) in KEYS {
            let Some(variable) = variable.filter(|_| !values.contains_key(key)) else { continue };
            if let Ok(value) = std::env::var(variable) {
                values.insert(key, value);
                variables.insert(key, variable);
            }
        }
        for (key, words) in CHOICES {
            if values.get(key).is_some_and(|value| !words.contains(&value.as_str())) {
                let name = variables.get(key).unwrap_or(&key);
                return Err(Problem::BadUrl(format!("{name} must be one of {}", words.join(", "))));
            }
        }
        let settings = Self(values);
        if settings.get("sslrootcert") == Some("system") && settings.sslmode() != "verify-full" {
            return Err(Problem::BadUrl("sslrootcert=system needs sslmode=verify-full".into()));
        }
        Ok(settings)
    }

    /// A key's value, unless it is unset or empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn number(&self, key: &str) -> StoreResult<Option<u64>> {
        self.get(key).map(|value| parse_value(value, key)).transpose()
    }

    /// The file that a key names or else, if there is a home folder, the file at `default` within it.
    pub fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(default)))
    }

    pub fn sslmode(&self) -> &str {
        let default = if self.get("sslrootcert") == Some("system") { "verify-full" } else { "prefer" };
        self.get("sslmode").unwrap_or(default)
    }

    pub fn user(&self) -> StoreResult<String> {
        let user = self.get("user").map(String::from).or_else(|| whoami::username().ok());
        user.ok_or_else(|| Problem::BadUrl("the URL must name a user".into()))
    }

    pub fn dbname(&self) -> StoreResult<String> {
        self.get("dbname").map_or_else(|| self.user(), |name| Ok(name.into()))
    }

    /// The gallery's schema. Its name needs no quoting in SQL.
    pub fn schema(&self) -> StoreResult<String> {
        let Some(name) = self.0.get("gallery") else { return Ok("crosspose".into()) };
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_plain || !(1..=MAX_GALLERY_NAME).contains(&name.len()) {
            return Err(Problem::BadUrl(format!("a gallery's name is 1 to {MAX_GALLERY_NAME} of a-z, 0-9 and _")));
        }
        Ok(format!("crosspose_{name}"))
    }

    /// The servers to try, in order. There is at least one.
    pub fn endpoints(&self) -> StoreResult<Vec<Endpoint>> {
        let [hosts, addresses, mut ports] = ["host", "hostaddr", "port"]
            .map(|key| self.get(key).map_or_else(Vec::new, |list| list.split(',').collect::<Vec<_>>()));
        let count = hosts.len().max(addresses.len()).max(1);
        if let [port] = ports[..] {
            ports = vec![port; count];
        }
        if [&hosts, &addresses, &ports].iter().any(|list| !list.is_empty() && list.len() != count) {
            return Err(Problem::BadUrl("the lists of host, hostaddr and port differ in length".into()));
        }
        let endpoint = |index: usize| {
            let [host, address, port] =
                [&hosts, &addresses, &ports].map(|list| list.get(index).copied().filter(|item| !item.is_empty()));
            let port = port.map_or(Ok(DEFAULT_PORT), |port| parse_value(port, "port"))?;
            Ok(Endpoint {
                host: host.or(address).unwrap_or_else(|| default_host(port)).into(),
                address: address.map(|address| parse_value(address, "hostaddr")).transpose()?,
                port,
            })
        };
        (0..count).map(endpoint).collect()
    }
}

/// Whether this is a file that only its owner can use, as libpq asks of one that holds a secret. A file of root's may
/// also have the permission bits `allowed_for_root`.
#[cfg(unix)]
pub(super) fn is_private(file: &Path, allowed_for_root: u32) -> bool {
    use std::os::unix::fs::MetadataExt;
    let Ok(metadata) = file.metadata() else { return false };
    let allowed = if metadata.uid() == 0 { allowed_for_root } else { 0 };
    metadata.is_file() && metadata.mode() & 0o077 & !allowed == 0
}

#[cfg(not(unix))]
pub(super) fn is_private(file: &Path, _: u32) -> bool {
    file.is_file()
}

fn default_host(port: u16) -> &'static str {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or("localhost")
}

fn malformed() -> Problem {
    Problem::BadUrl("this URL is malformed; percent-encode any special characters in it".into())
}

fn parse_value<T: FromStr>(value: &str, key: &str) -> StoreResult<T> {
    let invalid =
        |_| Problem::BadUrl(format!("its {key} is not valid; percent-encode any special characters in a URL"));
    value.trim().parse().map_err(invalid)
}

fn decode(text: &str) -> StoreResult<String> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_decode_str(text).decode_utf8().map_err(|_| malformed())?;
    if !text.split('%').skip(1).all(is_escape) || decoded.contains('\0') {
        return Err(malformed());
    }
    Ok(decoded.into())
}

/// Splits at the first `separator`. Without one, the second part is empty.
fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

/// Splits `host:port` or `[address]:port`.
fn split_port(endpoint: &str) -> StoreResult<(&str, &str)> {
    let Some(bracketed) = endpoint.strip_prefix('[') else { return Ok(split(endpoint, ':')) };
    let (address, rest) = bracketed.split_once(']').ok_or_else(malformed)?;
    match split(rest, ':') {
        ("", port) => Ok((address, port)),
        _ => Err(malformed()),
    }
}

/// Reads `postgres://user:password@host:port,host:port/dbname?key=value&key=value`, of which every part is optional.
fn parse(url: &str) -> StoreResult<BTreeMap<&'static str, String>> {
    let (_, rest) = url.split_once("://").ok_or_else(malformed)?;
    let (credentials, rest) = rest.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", rest));
    let (user, password) = split(credentials, ':');
    let (rest, parameters) = split(rest, '?');
    let (endpoints, dbname) = split(rest, '/');
    if endpoints.contains('@') {
        return Err(malformed());
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = endpoints.split(',').map(split_port).collect::<StoreResult<_>>()?;
    let (host, port) = (hosts.join(","), ports.join(","));

    let mut values = BTreeMap::new();
    for (key, value) in [("user", user), ("password", password), ("host", &host), ("port", &port), ("dbname", dbname)] {
        if !value.is_empty() {
            values.insert(key, decode(value)?);
        }
    }
    for parameter in parameters.split_terminator('&') {
        let (key, value) = parameter.split_once('=').filter(|(_, value)| !value.contains('=')).ok_or_else(malformed)?;
        let (key, value) = match (decode(key)?, decode(value)?) {
            // JDBC's spelling.
            (key, value) if key == "ssl" && value == "true" => ("sslmode".into(), "require".into()),
            pair => pair,
        };
        let (key, _) = KEYS.into_iter().find(|(known, _)| *known == key).ok_or(Problem::UnknownKey(key))?;
        values.insert(key, value);
    }
    Ok(values)
}
