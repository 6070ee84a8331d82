//! What the gallery's logic needs of a place to keep things.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;

use crosspose_search::{Distance, Neighbour, Rows};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Outcome, Problem};

/// The version of both stores' layouts.
pub const FORMAT_VERSION: i32 = 1;

/// What a gallery is made for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Design {
    /// The model, which the gallery keeps and never reads.
    pub model: Vec<u8>,
    /// The number of values in a template.
    pub width: usize,
    /// Whether templates are compared by squared Euclidean distance, which a database can do.
    pub euclidean: bool,
}

impl Design {
    pub(crate) fn checksum(&self) -> i64 {
        xxh3_64_with_seed(&self.model, 2 * self.width as u64 + u64::from(self.euclidean)).cast_signed()
    }

    pub(crate) fn verified(self, version: i32, checksum: i64) -> Outcome<Self> {
        match version {
            FORMAT_VERSION if self.width > 0 && self.checksum() == checksum => Ok(self),
            ..=FORMAT_VERSION => Err(Problem::Damaged("its model does not match its checksum".into())),
            newer => Err(Problem::NewerVersion(newer)),
        }
    }
}

/// A template, and whose it is.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry<'a> {
    /// The identity's name.
    pub identity: &'a str,
    /// Where it came from, for people to read. The file is never needed again.
    pub source: Cow<'a, str>,
    /// As wide as the gallery's templates.
    pub template: &'a [f32],
}

/// Stands for an identity, and is its name's checksum. It depends on the name alone, so ties between identities are
/// broken alike in every gallery.
pub(crate) fn key(identity: &str) -> i64 {
    xxh3_64(identity.as_bytes()).cast_signed()
}

pub(crate) fn to_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Tells an identity's templates apart, and is a template's checksum.
pub(crate) fn digest(template: &[f32]) -> i64 {
    xxh3_64(&to_bytes(template)).cast_signed()
}

/// An entry with its checksums.
pub(crate) struct Sealed<'a> {
    pub key: i64,
    pub digest: i64,
    /// Of the source, and of the key and digest together, so that no template can pass to another identity.
    pub seal: i64,
    pub entry: &'a Entry<'a>,
}

impl<'a> Sealed<'a> {
    pub fn new(entry: &'a Entry<'a>) -> Self {
        let (key, digest) = (key(entry.identity), digest(entry.template));
        Self {
            key,
            digest,
            seal: xxh3_64_with_seed(entry.source.as_bytes(), key.wrapping_add(digest).cast_unsigned()).cast_signed(),
            entry,
        }
    }

    /// Fails unless a stored row is as it was written.
    pub fn verify(&self) -> Outcome<()> {
        let fresh = Self::new(self.entry);
        if (fresh.key, fresh.digest, fresh.seal) == (self.key, self.digest, self.seal) {
            return Ok(());
        }
        Err(Problem::Damaged("a template or its names do not match their checksum".into()))
    }
}

/// Told the work done and the work in all. It can cancel the work.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> ControlFlow<()>;

pub(crate) const SILENT: Progress<'static> = &|_, _| ControlFlow::Continue(());

pub(crate) fn step(progress: Progress<'_>, done: usize, total: usize) -> Outcome<()> {
    if progress(done, total).is_break() { Err(Problem::Cancelled) } else { Ok(()) }
}

/// A search.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// How templates are compared.
    pub distance: &'a dyn Distance,
    /// The probes' templates.
    pub probes: Rows<'a>,
    /// How many identities to find for each.
    pub k: usize,
    /// Use the database's HNSW index, which may miss some.
    pub approximate: bool,
    /// Told how far it has come.
    pub progress: Progress<'a>,
}

impl<'a> Query<'a> {
    /// An exact search that reports to nobody.
    pub fn new(distance: &'a dyn Distance, probes: Rows<'a>, k: usize) -> Self {
        Self { distance, probes, k, approximate: false, progress: SILENT }
    }

    pub(crate) fn step(&self, done: usize, total: usize) -> Outcome<()> {
        step(self.progress, done, total)
    }
}

pub(crate) trait Store: Send {
    /// One state of the gallery. A writer waits for any other, and its changes are dropped unless it commits.
    fn begin(&self, write: bool) -> Outcome<Box<dyn Transaction + '_>>;
}

pub(crate) trait Transaction {
    /// The number of templates.
    fn len(&self) -> Outcome<usize>;

    /// The stored name of each of these keys that is enrolled.
    fn names(&self, keys: &[i64]) -> Outcome<HashMap<i64, String>>;

    /// Each key, with its name and its number of templates.
    fn identities(&self, visit: &mut dyn FnMut(i64, String, usize) -> Outcome<()>) -> Outcome<()>;

    /// Every row as it is stored, in an order that is the same each time.
    fn rows(&self, visit: &mut dyn FnMut(&Sealed<'_>) -> Outcome<()>) -> Outcome<()>;

    /// Each probe's nearest keys, by [`crosspose_search::Search`].
    fn search(&self, query: &Query<'_>) -> Outcome<Vec<Vec<Neighbour>>>;

    /// Checks the store's own structures.
    fn check(&self) -> Outcome<()>;

    /// Adds the rows whose key and digest are new, and counts them.
    fn insert(&self, rows: &[Sealed<'_>]) -> Outcome<usize>;

    /// Removes every row of these keys, and counts them.
    fn delete(&self, keys: &[i64]) -> Outcome<usize>;

    /// Builds an index for approximate search.
    fn build_index(&self) -> Outcome<()>;

    /// With `erase`, the space of deleted rows is then cleared.
    fn commit(self: Box<Self>, erase: bool) -> Outcome<()>;
}
