//! Opening and creating the file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, params};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, Outcome, Problem, Result};

/// The version of the file's layout.
pub const FORMAT_VERSION: i32 = 1;

/// "XPOS", in SQLite's header.
const APPLICATION_ID: i32 = 0x5850_4f53;

/// A writer waits this long for another to finish.
const PATIENCE: Duration = Duration::from_secs(3600);

const SCHEMA: &str = "
    CREATE TABLE model (width INTEGER NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE totals (templates INTEGER NOT NULL);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, keys BLOB NOT NULL, templates BLOB NOT NULL, checksum INTEGER NOT NULL);
    CREATE TABLE entries (
        key INTEGER NOT NULL, digest INTEGER NOT NULL, identity TEXT NOT NULL, source TEXT NOT NULL,
        block INTEGER NOT NULL, PRIMARY KEY (key, digest)
    ) WITHOUT ROWID;
    INSERT INTO totals VALUES (0);";

/// An open gallery.
#[derive(Debug)]
pub struct Gallery {
    pub(crate) connection: Connection,
    pub(crate) width: usize,
    file: PathBuf,
    model: Vec<u8>,
}

impl Gallery {
    /// Opens a gallery that exists.
    pub fn open(file: &Path) -> Result<Self> {
        Self::connect(file).map_err(|problem| Error { file: file.into(), problem })
    }

    /// Opens a gallery of this very model, or creates one for templates of `width` values that only its owner can read.
    pub fn open_or_create(file: &Path, model: &[u8], width: usize) -> Result<Self> {
        if !file.exists() {
            create(file, model, width).map_err(|problem| Error { file: file.into(), problem })?;
        }
        let gallery = Self::open(file)?;
        gallery.require_model(model)?;
        Ok(gallery)
    }

    /// Fails unless the gallery was made with this model.
    pub fn require_model(&self, model: &[u8]) -> Result<()> {
        self.blame(if self.model == model { Ok(()) } else { Err(Problem::OtherModel) })
    }

    /// The model that the gallery was made with.
    pub fn model(&self) -> &[u8] {
        &self.model
    }

    /// The number of values in a template.
    pub fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn blame<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|problem| Error { file: self.file.clone(), problem })
    }

    fn connect(file: &Path) -> Outcome<Self> {
        match file.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Err(Problem::Missing),
            Err(error) => return Err(error.into()),
            Ok(found) if !found.is_file() => return Err(Problem::NotAGallery),
            Ok(_) => {}
        }
        let connection = open_connection(file)?;
        let header = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (header("application_id")?, header("user_version")?) {
            (APPLICATION_ID, FORMAT_VERSION) => {}
            (APPLICATION_ID, version) if version > FORMAT_VERSION => return Err(Problem::NewerVersion(version)),
            _ => return Err(Problem::NotAGallery),
        }
        connection.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL; PRAGMA cell_size_check = ON;
             PRAGMA trusted_schema = OFF",
        )?;
        let (width, checksum, model): (u32, i64, Vec<u8>) =
            connection.query_row("SELECT width, checksum, bytes FROM model", [], |row| row.try_into())?;
        if width == 0 || model_checksum(&model, width as usize) != checksum {
            return Err(Problem::Damaged("its model does not match its checksum".into()));
        }
        Ok(Self { connection, width: width as usize, file: file.into(), model })
    }
}

fn model_checksum(model: &[u8], width: usize) -> i64 {
    xxh3_64_with_seed(model, width as u64).cast_signed()
}

fn open_connection(file: &Path) -> Outcome<Connection> {
    // An absolute path keeps names such as ":memory:" and "file:x" from meaning anything special.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(std::path::absolute(file)?, flags)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// Builds the gallery under another name, so that nobody ever sees half of one.
fn create(file: &Path, model: &[u8], width: usize) -> Outcome<()> {
    let absolute = std::path::absolute(file)?;
    let folder = absolute.parent().unwrap_or(&absolute);
    let partial = tempfile::Builder::new().prefix(".crosspose-").tempfile_in(folder)?.into_temp_path();
    let connection = open_connection(&partial)?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; BEGIN;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA}"
    ))?;
    connection
        .execute("INSERT INTO model VALUES (?, ?, ?)", params![width as i64, model_checksum(model, width), model])?;
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    match partial.persist_noclobber(file) {
        // Another process may have been first, and its gallery is then checked like any other.
        Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failure.error.into()),
        _ => Ok(()),
    }
}
