//! Beginning transactions on a file, and creating one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempPath;

use super::index::MemoryIndex;
use super::pages::Pages;
use super::transaction::FileTransaction;
use crate::error::{Problem, StoreResult};
use crate::schema::Schema;
use crate::store::{Erasure, Store, Transaction};

/// Both steps of a checkpoint must pass between two commits. So an erasure keeps other writers out for this long at a
/// time, and then lets them in for as long.
const ERASURE_TURN: Duration = Duration::from_millis(100);

struct FileStore {
    /// Absolute, so that the process may change its working directory.
    path: PathBuf,
    index: Option<MemoryIndex>,
}

pub(crate) fn store_at(path: &Path) -> StoreResult<Box<dyn Store>> {
    Ok(Box::new(FileStore { path: std::path::absolute(path)?, index: None }))
}

impl FileStore {
    /// An empty file beside the gallery, that only its owner can read.
    fn partial_file(&self) -> StoreResult<TempPath> {
        match tempfile::Builder::new().prefix(".crosspose-").tempfile_in(self.path.with_file_name("")) {
            Ok(file) => Ok(file.into_temp_path()),
            Err(error) => Err(Problem::Store(format!("its folder cannot be written to ({})", error.kind()))),
        }
    }
}

impl Store for FileStore {
    fn read(&self) -> StoreResult<Box<dyn Transaction + '_>> {
        Ok(Box::new(FileTransaction::read(Pages::for_reading(&self.path)?, self.index.as_ref())?))
    }

    fn try_write(&self) -> StoreResult<Option<Box<dyn Transaction + '_>>> {
        let Some(mut pages) = Pages::try_lock(&self.path)? else { return Ok(None) };
        pages.begin_change()?;
        Ok(Some(Box::new(FileTransaction::write(pages, self.index.as_ref())?)))
    }

    fn check_creatable(&self, _: &Schema) -> StoreResult<()> {
        self.partial_file().map(drop)
    }

    fn create(&self, shards: &[&Path]) -> StoreResult<Box<dyn Transaction + '_>> {
        if !shards.is_empty() {
            return Err(Problem::Unsupported("only a PostgreSQL gallery can have shards".into()));
        }
        if self.path.symlink_metadata().is_ok() {
            return Err(Problem::Exists);
        }
        Ok(Box::new(FileTransaction::create(self.partial_file()?, &self.path)?))
    }

    fn erasure(&self) -> StoreResult<Erasure<'_>> {
        let mut next_turn = Instant::now();
        Ok(Box::new(move || {
            if Instant::now() < next_turn {
                return Ok(false);
            }
            let Some(mut pages) = Pages::try_lock(&self.path)? else {
                return Ok(false);
            };
            let erased = pages.checkpoint(ERASURE_TURN)?;
            next_turn = Instant::now() + ERASURE_TURN;
            Ok(erased)
        }))
    }

    fn keep_index(&mut self) {
        self.index.get_or_insert_default();
    }
}
