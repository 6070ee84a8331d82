//! One blocking connection, placed in one gallery's schema.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use sqlx::postgres::{PgArguments, PgConnectOptions, PgConnection, PgRow, PgSslMode};
use sqlx::query::{Query, QueryAs};
use sqlx::{AssertSqlSafe, ConnectOptions, FromRow, Postgres, query, query_as};
use tokio::runtime::Runtime;

use crate::error::{Outcome, Problem};

const CONNECT_SECONDS: u64 = 20;
/// PostgreSQL cuts names at 63 bytes, and a shard's server is named after its gallery.
const MAX_NAME: usize = 40;

pub(super) struct Session {
    connection: RefCell<PgConnection>,
    runtime: Runtime,
    pub options: PgConnectOptions,
    pub schema: String,
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        match error {
            // The classes of connection faults, the server's or a shard's, and of a server that is shutting down.
            sqlx::Error::Database(error)
                if error.code().is_some_and(|code| code.starts_with("08") || code.starts_with("57P")) =>
            {
                Self::Connection(error.message().into())
            }
            sqlx::Error::Database(error) => Self::Store(format!("the database says: {}", error.message())),
            sqlx::Error::Io(error) => Self::Connection(error.to_string()),
            sqlx::Error::Tls(error) => Self::Connection(format!("TLS: {error}")),
            sqlx::Error::RowNotFound | sqlx::Error::ColumnDecode { .. } => Self::Damaged(error.to_string()),
            other => Self::Store(other.to_string()),
        }
    }
}

/// `crosspose`, or `crosspose_NAME` for a URL with `gallery=NAME`.
fn schema_of(url: &str) -> Outcome<String> {
    let parameters = url.split_once('?').map_or("", |(_, parameters)| parameters);
    let is_plain = |name: &str| {
        (1..=MAX_NAME).contains(&name.len()) && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    match parameters.split('&').find_map(|parameter| parameter.strip_prefix("gallery=")) {
        None => Ok("crosspose".into()),
        Some(name) if is_plain(name) => Ok(format!("crosspose_{name}")),
        Some(_) => Err(Problem::Unsupported(format!("a gallery's name is 1 to {MAX_NAME} of a-z, 0-9 and _"))),
    }
}

impl Session {
    pub fn connect(url: &Path) -> Outcome<Self> {
        Self::connect_in(url, schema_of(&url.to_string_lossy())?)
    }

    pub fn connect_in(url: &Path, schema: String) -> Outcome<Self> {
        // A misspelt mode would otherwise fall back to one that checks nothing.
        if std::env::var("PGSSLMODE").is_ok_and(|mode| mode.parse::<PgSslMode>().is_err()) {
            return Err(Problem::Unsupported(
                "PGSSLMODE must be disable, allow, prefer, require, verify-ca or verify-full".into(),
            ));
        }
        let malformed =
            |_| Problem::Unsupported("this URL is malformed; percent-encode any special characters in it".into());
        let options: PgConnectOptions = url.to_string_lossy().parse().map_err(malformed)?;
        let seconds =
            std::env::var("PGCONNECT_TIMEOUT").ok().and_then(|text| text.parse().ok()).filter(|&seconds| seconds > 0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let connecting = async {
            tokio::time::timeout(Duration::from_secs(seconds.unwrap_or(CONNECT_SECONDS)), options.connect()).await
        };
        let connection =
            runtime.block_on(connecting).map_err(|_| Problem::Connection("there was no answer in time".into()))??;
        let session = Self { connection: RefCell::new(connection), runtime, options, schema };
        session.find_pgvector().map(|()| session)
    }

    /// Searches the gallery's schema first, and then wherever pgvector is installed.
    pub fn find_pgvector(&self) -> Outcome<()> {
        let set = "SELECT set_config('search_path', concat_ws(', ', quote_ident($1),
                       (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector')), false)";
        self.execute(query(set).bind(&self.schema)).map(drop)
    }

    pub fn has_table(&self, name: &str) -> Outcome<bool> {
        let select = query_as("SELECT to_regclass(format('%I.%I', $1::text, $2::text)) IS NOT NULL");
        self.one(select.bind(&self.schema).bind(name)).map(|(found,)| found)
    }

    /// Returns the number of rows changed.
    pub fn execute(&self, query: Query<'_, Postgres, PgArguments>) -> Outcome<usize> {
        Ok(self.runtime.block_on(query.execute(&mut *self.connection.borrow_mut()))?.rows_affected() as usize)
    }

    /// Runs statements that take no parameters.
    pub fn script(&self, sql: &'static str) -> Outcome<()> {
        Ok(self.runtime.block_on(sqlx::raw_sql(sql).execute(&mut *self.connection.borrow_mut())).map(drop)?)
    }

    /// Runs definitions, which cannot take parameters. The server itself quotes `values` into `template`, at each
    /// `%I` for a name and `%L` for a literal.
    pub fn define(&self, template: &str, values: &[&str]) -> Outcome<()> {
        let (sql,): (String,) =
            self.one(query_as("SELECT format($1, VARIADIC $2::text[])").bind(template).bind(values))?;
        Ok(self
            .runtime
            .block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *self.connection.borrow_mut()))
            .map(drop)?)
    }

    pub fn all<T: for<'r> FromRow<'r, PgRow> + Send + Unpin>(
        &self,
        query: QueryAs<'_, Postgres, T, PgArguments>,
    ) -> Outcome<Vec<T>> {
        Ok(self.runtime.block_on(query.fetch_all(&mut *self.connection.borrow_mut()))?)
    }

    pub fn one<T: for<'r> FromRow<'r, PgRow> + Send + Unpin>(
        &self,
        query: QueryAs<'_, Postgres, T, PgArguments>,
    ) -> Outcome<T> {
        Ok(self.all(query)?.into_iter().next().ok_or(sqlx::Error::RowNotFound)?)
    }
}
