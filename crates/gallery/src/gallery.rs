//! Opening and creating a gallery, whatever its store.

use std::path::{Path, PathBuf};

use crate::backend::{begin_creation, check_creatable, store_at};
use crate::error::{Problem, Result, WithContext};
use crate::location::redacted;
use crate::progress::{Progress, SILENT};
use crate::schema::Schema;
use crate::snapshot::{Caches, Snapshot};
use crate::store::Store;
use crate::writer::Writer;

/// An open gallery. Its location is a file's path, or a `postgres://` URL.
///
/// Any number of threads may use it at once, and so may a forked child. Between calls it holds no file open and no
/// lock, so each snapshot and each change finds whichever gallery is then at the location.
///
/// Every call blocks. For a database it must not be made, nor the gallery dropped, within an asynchronous task.
pub struct Gallery {
    location: PathBuf,
    store: Box<dyn Store>,
    caches: Caches,
}

impl std::fmt::Debug for Gallery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Gallery({})", redacted(&self.location))
    }
}

impl Gallery {
    fn at(location: &Path) -> Result<Self> {
        let store = store_at(location).with_context(location)?;
        Ok(Self { location: location.into(), store, caches: Caches::default() })
    }

    /// Opens a gallery that exists. Nothing is written.
    pub fn open(location: &Path) -> Result<Self> {
        let gallery = Self::at(location)?;
        gallery.snapshot()?;
        Ok(gallery)
    }

    /// Opens a gallery, if there is one.
    pub fn open_if_present(location: &Path) -> Result<Option<Self>> {
        match Self::open(location) {
            Err(error) if matches!(error.problem, Problem::Missing) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Fails if a gallery of this schema could not be created here.
    pub fn check_creatable(location: &Path, schema: &Schema) -> Result<()> {
        check_creatable(Self::at(location)?.store.as_ref(), schema).with_context(location)
    }

    /// Creates a gallery with no samples. A file can be read by its owner alone. In PostgreSQL, the templates are
    /// spread over the databases `shards`, if there are any.
    pub fn create(location: &Path, schema: &Schema, decision: &[u8], shards: &[&Path]) -> Result<Self> {
        let gallery = Self::at(location)?;
        begin_creation(gallery.store.as_ref(), schema, decision, shards)
            .and_then(|(transaction, state)| transaction.commit(&state.encode()))
            .with_context(location)?;
        Ok(gallery)
    }

    /// Opens the gallery that is here, whatever its schema, or else creates one.
    pub fn open_or_create(location: &Path, schema: &Schema, decision: &[u8]) -> Result<Self> {
        if let Some(gallery) = Self::open_if_present(location)? {
            return Ok(gallery);
        }
        match Self::create(location, schema, decision, &[]) {
            // Another process was first.
            Err(error) if matches!(error.problem, Problem::Exists) => Self::open(location),
            created => created,
        }
    }

    /// Keeps a file's templates in memory from the first search on. After any change, by any process, only the part
    /// that changed is read again. Without this, every search streams the file. It does nothing for a database.
    #[must_use]
    pub fn with_index(mut self) -> Self {
        self.store.keep_index();
        self
    }

    /// The path or URL that the gallery was opened with. A URL may hold a password; see [`redacted`].
    pub fn location(&self) -> &Path {
        &self.location
    }

    /// Begins reading the gallery as it is now. It never waits for a writer.
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let transaction = self.store.read().with_context(&self.location)?;
        Snapshot::new(&self.location, transaction, &self.caches).with_context(&self.location)
    }

    /// Begins a change, once any other has ended. `progress` is told of the waits and the work, and can cancel.
    pub fn write<'a>(&'a self, progress: Progress<'a>) -> Result<Writer<'a>> {
        Writer::begin(&self.location, self.store.as_ref(), &self.caches, progress).with_context(&self.location)
    }

    /// Erases all of these identities or, if one is not enrolled, none. Returns the number of samples removed.
    pub fn remove(&self, identities: &[impl AsRef<str>]) -> Result<usize> {
        let mut writer = self.write(SILENT)?;
        let removed = writer.remove_identities(identities)?;
        writer.commit()?;
        Ok(removed)
    }

    /// Builds the HNSW index that approximate searches use. Only a PostgreSQL gallery without shards can have one.
    pub fn build_index(&self) -> Result<()> {
        let mut writer = self.write(SILENT)?;
        writer.build_index()?;
        writer.commit()
    }
}
