//! Running statements in one transaction, on a connection that is used again afterwards.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};

use super::connection::Connection;
use super::settings::Settings;
use crate::FORMAT_VERSION;
use crate::error::{Problem, StoreResult};
use crate::process::{Owned, PerProcess};

const MAX_IDLE_CONNECTIONS: usize = 8;

/// A statement's parameters, each with its type, so that nothing needs to be prepared.
pub(super) type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// A schema in a database, which may hold no gallery yet.
pub(super) struct Database {
    pub settings: Settings,
    /// It needs no quoting in SQL.
    pub schema: String,
    idle: PerProcess<Mutex<Vec<Connection>>>,
}

impl Database {
    pub fn new(settings: Settings, schema: String) -> Self {
        Self { settings, schema, idle: PerProcess::default() }
    }

    /// Begins a transaction that reads one state of the gallery.
    pub fn begin_reading(&self) -> StoreResult<Session<'_>> {
        self.begin_in_gallery("ISOLATION LEVEL REPEATABLE READ READ ONLY")
    }

    /// Begins a transaction that holds the writer's lock, if that is free.
    pub fn try_begin_writing(&self) -> StoreResult<Option<Session<'_>>> {
        let session = self.begin_in_gallery("ISOLATION LEVEL READ COMMITTED")?;
        let is_locked: bool = session.value("SELECT pg_try_advisory_xact_lock(hashtext(current_schema()))", &[])?;
        Ok(is_locked.then_some(session))
    }

    /// The lock on `model` holds up nobody. It shows who is reading, and comes before the transaction's snapshot.
    fn begin_in_gallery(&self, mode: &str) -> StoreResult<Session<'_>> {
        let Self { schema, .. } = self;
        self.session(&format!("BEGIN {mode}; LOCK {schema}.model IN ACCESS SHARE MODE; {}", self.local_settings()))
    }

    /// The statements by which a transaction finds the gallery's tables, and then pgvector wherever it is installed.
    pub fn local_settings(&self) -> String {
        format!(
            "SET LOCAL jit = off; SET LOCAL crosspose.format = {FORMAT_VERSION};
             SELECT set_config('search_path', concat_ws(', ', '{}',
                 (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'), 'pg_temp'), true)",
            self.schema
        )
    }

    /// Runs `opening`, which must begin a transaction. An idle connection that has died meanwhile is replaced.
    pub fn session(&self, opening: &str) -> StoreResult<Session<'_>> {
        loop {
            let idle = self.idle.get().lock().unwrap_or_else(PoisonError::into_inner).pop();
            let was_idle = idle.is_some();
            let connection = idle.map_or_else(|| Connection::open(&self.settings), Ok)?;
            let opened = connection.runtime.block_on(connection.client.batch_execute(opening));
            let session = Session { database: self, connection: Owned::new(connection), is_open: Cell::new(true) };
            let Err(error) = opened else { return Ok(session) };
            if matches!(error.code(), Some(&SqlState::UNDEFINED_TABLE | &SqlState::INVALID_SCHEMA_NAME)) {
                return Err(Problem::Missing);
            }
            if !was_idle || session.run("ROLLBACK").is_ok() {
                return Err(error.into());
            }
        }
    }
}

/// A transaction, which is rolled back unless it commits.
pub(super) struct Session<'a> {
    pub database: &'a Database,
    connection: Owned<Connection>,
    is_open: Cell<bool>,
}

impl Session<'_> {
    fn connection(&self) -> StoreResult<&Connection> {
        self.connection.get().ok_or(Problem::Forked)
    }

    /// Runs statements that take no parameters.
    pub fn run(&self, sql: &str) -> StoreResult<()> {
        let Connection { client, runtime, .. } = self.connection()?;
        Ok(runtime.block_on(client.batch_execute(sql))?)
    }

    /// Runs statements that take no parameters, and returns the server's first warning about them.
    pub fn run_for_warning(&self, sql: &str) -> StoreResult<Option<String>> {
        let warnings = &self.connection()?.warnings;
        warnings.try_iter().for_each(drop);
        self.run(sql)?;
        Ok(warnings.try_recv().ok())
    }

    /// Runs a definition, which cannot take parameters. The server quotes `values` into it, as a literal at each `%L`.
    pub fn define(&self, template: &str, values: &[&str]) -> StoreResult<()> {
        let parameters: Parameters<'_> = &[(&template, Type::TEXT), (&values, Type::TEXT_ARRAY)];
        self.run(&self.value::<String>("SELECT format($1, VARIADIC $2)", parameters)?)
    }

    pub fn execute(&self, sql: &str, parameters: Parameters<'_>) -> StoreResult<()> {
        self.query(sql, parameters).map(drop)
    }

    pub fn query(&self, sql: &str, parameters: Parameters<'_>) -> StoreResult<Vec<Row>> {
        let Connection { client, runtime, .. } = self.connection()?;
        Ok(runtime.block_on(client.query_typed(sql, parameters))?)
    }

    /// The first row, which must exist.
    pub fn row(&self, sql: &str, parameters: Parameters<'_>) -> StoreResult<Row> {
        self.query(sql, parameters)?.into_iter().next().ok_or_else(|| Problem::damaged("a row is lost"))
    }

    /// The first column of the first row, which must exist.
    pub fn value<T: FromSqlOwned>(&self, sql: &str, parameters: Parameters<'_>) -> StoreResult<T> {
        Ok(self.row(sql, parameters)?.try_get(0)?)
    }

    /// Whether the gallery's schema has a table or an index of this name.
    pub fn has(&self, relation: &str) -> StoreResult<bool> {
        let name = format!("{}.{relation}", self.database.schema);
        self.value("SELECT to_regclass($1) IS NOT NULL", &[(&name, Type::TEXT)])
    }

    /// Ends the transaction. Any later statement stands alone.
    pub fn commit(&self) -> StoreResult<()> {
        // After a statement has failed, COMMIT alone would roll back and report success.
        self.run("SELECT; COMMIT")?;
        self.is_open.set(false);
        Ok(())
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let is_reusable = !self.is_open.get() || self.run("ROLLBACK").is_ok();
        if let Some(connection) = self.connection.take().filter(|_| is_reusable) {
            let idle = self.database.idle.get();
            let mut idle = idle.lock().unwrap_or_else(PoisonError::into_inner);
            if idle.len() < MAX_IDLE_CONNECTIONS {
                idle.push(connection);
            }
        }
    }
}
