//! Opening and changing a gallery, whatever its store.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Outcome, Problem, Result, blame};
use crate::place::is_database;
use crate::postgres;
use crate::snapshot::Snapshot;
use crate::store::{Design, Entry, Progress, SILENT, Sealed, Store, Transaction, key, step};

/// Rows go to the store about this many values at a time.
const BATCH_VALUES: usize = 1 << 21;

/// What an enrolment did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Added {
    /// Templates that are new.
    pub templates: usize,
    /// Templates that their identity already had.
    pub duplicates: usize,
}

/// An open gallery. Its place is a file's path, or a `postgres://` URL.
pub struct Gallery {
    pub(crate) place: PathBuf,
    pub(crate) store: Box<dyn Store>,
    design: Design,
}

impl std::fmt::Debug for Gallery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Gallery({})", crate::shown(&self.place))
    }
}

impl Gallery {
    /// Opens a gallery that exists.
    pub fn open(place: &Path) -> Result<Self> {
        let opened = if is_database(place) { postgres::open(place) } else { crate::embedded::open(place) };
        blame(place, opened).map(|(store, design)| Self { place: place.into(), store, design })
    }

    /// Opens a gallery, if there is one.
    pub fn open_if_present(place: &Path) -> Result<Option<Self>> {
        match Self::open(place) {
            Err(error) if matches!(error.problem, Problem::Missing) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Fails if a gallery of this design could not be created here.
    pub fn admit(place: &Path, design: &Design) -> Result<()> {
        blame(place, if is_database(place) { postgres::admit(design) } else { crate::embedded::admit(place) })
    }

    /// Creates an empty gallery. A file can be read by its owner alone. In PostgreSQL, the templates are spread over
    /// the databases `shards`, if there are any.
    pub fn create(place: &Path, design: &Design, shards: &[&Path]) -> Result<Self> {
        Self::admit(place, design)?;
        let created = match shards {
            _ if is_database(place) => postgres::create(place, design, shards),
            [] => crate::embedded::create(place, design),
            _ => Err(Problem::Unsupported("only a PostgreSQL gallery can have shards".into())),
        };
        blame(place, created).and_then(|()| Self::open(place))
    }

    /// Opens a gallery of this very design, or creates one.
    pub fn open_or_create(place: &Path, design: &Design) -> Result<Self> {
        let gallery = match Self::open_if_present(place)?.map_or_else(|| Self::create(place, design, &[]), Ok) {
            // Another process was first.
            Err(error) if matches!(error.problem, Problem::Exists) => Self::open(place),
            other => other,
        }?;
        gallery.require_design(design).map(|()| gallery)
    }

    /// What the gallery was made for.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// Fails unless the gallery was made for this.
    pub fn require_design(&self, design: &Design) -> Result<()> {
        blame(&self.place, if self.design == *design { Ok(()) } else { Err(Problem::OtherModel) })
    }

    /// Runs `work` in a transaction, which is committed if that succeeds.
    fn change<T>(&self, erase: bool, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        let transaction = blame(&self.place, self.store.begin(true))?;
        let result = work(transaction.as_ref())?;
        blame(&self.place, transaction.commit(erase)).map(|()| result)
    }

    /// Adds all of `entries` or none. A template that its identity already has is not added again.
    pub fn add(&mut self, entries: &[Entry<'_>]) -> Result<Added> {
        self.add_with(entries, SILENT)
    }

    /// The same, telling `progress` how many are done of how many. If that cancels, none is added.
    pub fn add_with(&mut self, entries: &[Entry<'_>], progress: Progress<'_>) -> Result<Added> {
        let templates = self.change(false, |transaction| {
            blame(&self.place, insert(transaction, entries, self.design.width, progress))
        })?;
        Ok(Added { templates, duplicates: entries.len() - templates })
    }

    /// Adds all that another gallery of the same design holds, or none of it.
    pub fn add_all(&mut self, other: &Snapshot<'_>) -> Result<Added> {
        self.require_design(other.gallery.design())?;
        let (width, mut added) = (self.design.width, Added { templates: 0, duplicates: 0 });
        self.change(false, |transaction| {
            let mut waiting: Vec<(String, String, Vec<f32>)> = Vec::new();
            let mut flush = |waiting: &mut Vec<(String, String, Vec<f32>)>| {
                let entries: Vec<_> = waiting
                    .iter()
                    .map(|(identity, source, template)| Entry { identity, source: source.into(), template })
                    .collect();
                let new = blame(&self.place, insert(transaction, &entries, width, SILENT))?;
                added = Added { templates: added.templates + new, duplicates: added.duplicates + entries.len() - new };
                waiting.clear();
                Ok(())
            };
            other.for_each(|entry| {
                waiting.push((entry.identity.into(), entry.source.to_string(), entry.template.into()));
                if waiting.len() * width >= BATCH_VALUES { flush(&mut waiting) } else { Ok(()) }
            })?;
            flush(&mut waiting)
        })?;
        Ok(added)
    }

    /// Erases all of these identities or, if one is not enrolled, none. Returns the number of templates removed.
    pub fn remove(&mut self, identities: &[impl AsRef<str>]) -> Result<usize> {
        let keys: Vec<i64> = identities.iter().map(|name| key(name.as_ref())).collect();
        let remove = |transaction: &dyn Transaction| {
            let stored = transaction.names(&keys)?;
            match identities
                .iter()
                .map(AsRef::as_ref)
                .find(|name| stored.get(&key(name)).is_none_or(|stored| stored != name))
            {
                Some(unknown) => Err(Problem::UnknownIdentity(unknown.into())),
                None => transaction.delete(&keys),
            }
        };
        self.change(true, |transaction| blame(&self.place, remove(transaction)))
    }

    /// Builds the HNSW index that approximate searches use. Only a PostgreSQL gallery without shards can have one.
    pub fn build_index(&mut self) -> Result<()> {
        self.change(false, |transaction| blame(&self.place, transaction.build_index()))
    }
}

fn insert(
    transaction: &dyn Transaction,
    entries: &[Entry<'_>],
    width: usize,
    progress: Progress<'_>,
) -> Outcome<usize> {
    if !entries
        .par_iter()
        .all(|entry| entry.template.len() == width && entry.template.iter().all(|value| value.is_finite()))
    {
        return Err(Problem::BadTemplate(width));
    }
    // In the index's order, inserts touch each page once, and an identity's templates end up together.
    let mut rows: Vec<Sealed<'_>> = entries.par_iter().map(Sealed::new).collect();
    rows.par_sort_by_key(|row| (row.key, row.digest));
    let (mut added, mut done) = (0, 0);
    for rows in rows.chunks(BATCH_VALUES.div_ceil(width)) {
        let mut keys: Vec<i64> = rows.iter().map(|row| row.key).collect();
        keys.dedup();
        let stored = transaction.names(&keys)?;
        for group in rows.chunk_by(|a, b| a.key == b.key) {
            let owner = stored.get(&group[0].key).map_or(group[0].entry.identity, String::as_str);
            if let Some(other) = group.iter().find(|row| row.entry.identity != owner) {
                return Err(if key(owner) == other.key {
                    Problem::KeyCollision(owner.into(), other.entry.identity.into())
                } else {
                    Problem::lost_name()
                });
            }
        }
        (added, done) = (added + transaction.insert(rows)?, done + rows.len());
        step(progress, done, entries.len())?;
    }
    Ok(added)
}
