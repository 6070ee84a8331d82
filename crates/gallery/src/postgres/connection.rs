//! Connecting to a server, in the ways and in the order that libpq tries.

use std::error::Error;
use std::future::poll_fn;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};
use tokio_postgres::error::{DbError, Severity, SqlState};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, NoTls, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::passfile::password;
use super::settings::{Endpoint, Settings};
use super::tls::client_config;
use crate::error::{Problem, StoreResult};

const DEFAULT_CONNECT_SECONDS: u64 = 20;

/// A connection, which works only while its runtime is blocked on.
pub(super) struct Connection {
    pub client: Client,
    /// The warnings that the server has sent.
    pub warnings: Receiver<String>,
    pub runtime: Runtime,
}

impl Connection {
    /// Connects to the first server that accepts.
    pub fn open(settings: &Settings) -> StoreResult<Self> {
        let seconds = settings.number("connect_timeout")?.filter(|&seconds| seconds > 0);
        let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_CONNECT_SECONDS));
        let mut reasons = Vec::new();
        for endpoint in settings.endpoints()? {
            let mut config = config(settings, &endpoint)?;
            let modes: &[SslMode] = match settings.sslmode() {
                _ if endpoint.is_socket() => &[SslMode::Disable],
                "disable" => &[SslMode::Disable],
                "allow" => &[SslMode::Disable, SslMode::Require],
                "prefer" => &[SslMode::Prefer, SslMode::Disable],
                _ => &[SslMode::Require],
            };
            for &mode in modes {
                config.ssl_mode(mode);
                let attempt = match mode {
                    SslMode::Disable => Self::try_open(&config, NoTls, timeout)?,
                    _ => Self::try_open(&config, MakeRustlsConnect::new(client_config(settings)?), timeout)?,
                };
                match attempt {
                    Some(Ok(connection)) => return Ok(connection),
                    Some(Err(error)) => {
                        reasons.push(describe(&error));
                        // Only a refusal by the server, or a failed handshake, is a reason to try the other way.
                        if error.as_db_error().is_none() && !is_io(&error) {
                            break;
                        }
                    }
                    None => {
                        reasons.push("there was no answer in time".into());
                        break;
                    }
                }
            }
        }
        reasons.dedup();
        Err(Problem::Connection(reasons.join("; ")))
    }

    /// Gives none if `timeout` passes first.
    fn try_open(
        config: &Config,
        tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
        timeout: Duration,
    ) -> StoreResult<Option<Result<Self, tokio_postgres::Error>>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let attempt = runtime.block_on(async { tokio::time::timeout(timeout, config.connect(tls)).await }).ok();
        let (client, mut stream) = match attempt {
            Some(Ok(connected)) => connected,
            Some(Err(error)) => return Ok(Some(Err(error))),
            None => return Ok(None),
        };
        let (sender, warnings) = channel();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| stream.poll_message(context)).await {
                if let AsyncMessage::Notice(notice) = message
                    && notice.parsed_severity() == Some(Severity::Warning)
                {
                    let _ = sender.send(describe_report(&notice));
                }
            }
        });
        Ok(Some(Ok(Self { client, warnings, runtime })))
    }
}

fn config(settings: &Settings, endpoint: &Endpoint) -> StoreResult<Config> {
    let mut config = Config::new();
    config.host(&endpoint.host).port(endpoint.port).user(settings.user()?).dbname(settings.dbname()?);
    config.application_name(settings.get("application_name").unwrap_or("crosspose"));
    config.keepalives(settings.number("keepalives")? != Some(0));
    config.channel_binding(match settings.get("channel_binding") {
        Some("disable") => ChannelBinding::Disable,
        Some("require") => ChannelBinding::Require,
        _ => ChannelBinding::Prefer,
    });
    config.target_session_attrs(match settings.get("target_session_attrs") {
        Some("read-write") => TargetSessionAttrs::ReadWrite,
        Some("read-only") => TargetSessionAttrs::ReadOnly,
        _ => TargetSessionAttrs::Any,
    });
    if let Some(address) = endpoint.address {
        config.hostaddr(address);
    }
    if let Some(password) = password(settings, endpoint)? {
        config.password(password);
    }
    if let Some(options) = settings.get("options") {
        config.options(options);
    }
    if let Some(seconds @ 1..) = settings.number("keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds));
    }
    if let Some(seconds @ 1..) = settings.number("keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds));
    }
    Ok(config)
}

/// What the server said, with its detail and its hint.
fn describe_report(report: &DbError) -> String {
    let parts: Vec<&str> = [Some(report.message()), report.detail(), report.hint()].into_iter().flatten().collect();
    parts.join("; ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(report), _) => describe_report(report),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn is_io(error: &tokio_postgres::Error) -> bool {
    error.source().is_some_and(|source| source.is::<std::io::Error>())
}

/// Whether this is a fault of the connection to the server or to a shard, or a server that is shutting down.
fn is_connection_fault(code: &SqlState) -> bool {
    ["08", "57P"].iter().any(|class| code.code().starts_with(class))
}

impl From<tokio_postgres::Error> for Problem {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(code) if is_connection_fault(code) => Self::Connection(describe(&error)),
            Some(_) => Self::Store(format!("the database says: {}", describe(&error))),
            None if error.is_closed() || is_io(&error) => Self::Connection(describe(&error)),
            // The statements are fixed, so a missing row or another type of column can only come from the tables.
            None => Self::Damaged(describe(&error)),
        }
    }
}
