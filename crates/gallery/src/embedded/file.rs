//! Opening and creating the file.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior, params};
use tempfile::TempPath;

use super::transaction::FileTransaction;
use crate::error::{Outcome, Problem};
use crate::store::{Design, FORMAT_VERSION, Store, Transaction};

/// "XPOS", in SQLite's header.
const APPLICATION_ID: i32 = 0x5850_4f53;

/// A writer waits this long for another to finish.
const PATIENCE: Duration = Duration::from_secs(3600);

const SCHEMA: &str = "
    CREATE TABLE model (width INTEGER NOT NULL, euclidean INTEGER NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE totals (templates INTEGER NOT NULL);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, keys BLOB NOT NULL, templates BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE entries (
        key INTEGER NOT NULL, digest INTEGER NOT NULL, seal INTEGER NOT NULL, identity TEXT NOT NULL,
        source TEXT NOT NULL, block INTEGER NOT NULL, PRIMARY KEY (key, digest)
    ) WITHOUT ROWID;
    INSERT INTO totals VALUES (0);";

struct File {
    connection: Connection,
    width: usize,
}

impl Store for File {
    fn begin(&self, write: bool) -> Outcome<Box<dyn Transaction + '_>> {
        let behaviour = if write { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let sql = rusqlite::Transaction::new_unchecked(&self.connection, behaviour)?;
        Ok(Box::new(FileTransaction { connection: &self.connection, sql, width: self.width }))
    }
}

pub(crate) fn open(file: &Path) -> Outcome<(Box<dyn Store>, Design)> {
    match file.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Problem::Missing),
        Err(error) => return Err(error.into()),
        Ok(found) if !found.is_file() => return Err(Problem::NotAGallery),
        Ok(_) => {}
    }
    let connection = connect(file)?;
    let header = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let version = match (header("application_id")?, header("user_version")?) {
        (APPLICATION_ID, version) if version > FORMAT_VERSION => return Err(Problem::NewerVersion(version)),
        (APPLICATION_ID, version) => version,
        _ => return Err(Problem::NotAGallery),
    };
    connection.execute_batch(
        "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA cell_size_check = ON; PRAGMA trusted_schema = OFF",
    )?;
    let (width, euclidean, checksum, model): (u32, bool, i64, Vec<u8>) =
        connection.query_row("SELECT width, euclidean, checksum, bytes FROM model", [], |row| row.try_into())?;
    let design = Design { model, width: width as usize, euclidean }.verified(version, checksum)?;
    Ok((Box::new(File { connection, width: design.width }), design))
}

fn connect(file: &Path) -> Outcome<Connection> {
    // An absolute path keeps names such as ":memory:" and "file:x" from meaning anything special.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(std::path::absolute(file)?, flags)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// An empty file beside `file`, that only its owner can read.
fn partial(file: &Path) -> Outcome<TempPath> {
    let made =
        tempfile::Builder::new().prefix(".crosspose-").tempfile_in(std::path::absolute(file)?.with_file_name(""));
    Ok(made
        .map_err(|error| Problem::Store(format!("its folder cannot be written to ({})", error.kind())))?
        .into_temp_path())
}

pub(crate) fn admit(file: &Path) -> Outcome<()> {
    partial(file).map(drop)
}

/// Builds the gallery under another name, so that nobody ever sees half of one.
pub(crate) fn create(file: &Path, design: &Design) -> Outcome<()> {
    let partial = partial(file)?;
    let connection = connect(&partial)?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; BEGIN;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA}"
    ))?;
    connection.execute(
        "INSERT INTO model VALUES (?, ?, ?, ?)",
        params![design.width as i64, design.euclidean, design.checksum(), design.model],
    )?;
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    partial.persist_noclobber(file).map_err(|failure| match failure.error.kind() {
        ErrorKind::AlreadyExists => Problem::Exists,
        _ => failure.error.into(),
    })
}
