//! What the gallery's logic needs of a file or a database.

use crosspose_search::Neighbour;

use crate::entry::{Entry, Record};
use crate::error::StoreResult;
use crate::query::Query;
use crate::schema::Schema;

/// A location at which a gallery is kept.
pub(crate) trait Store: Send + Sync {
    /// Begins reading the gallery's present state.
    fn read(&self) -> StoreResult<Box<dyn Transaction + '_>>;

    /// Begins a change, unless another is under way. It is rolled back unless it commits.
    fn try_write(&self) -> StoreResult<Option<Box<dyn Transaction + '_>>>;

    /// Fails if a gallery of this schema could not be created here.
    fn check_creatable(&self, schema: &Schema) -> StoreResult<()>;

    /// Begins a change that makes the tables. Nobody sees the gallery until that commits.
    fn create(&self, shards: &[&std::path::Path]) -> StoreResult<Box<dyn Transaction + '_>>;

    /// Begins to erase what the changes so far have removed.
    fn erasure(&self) -> StoreResult<Erasure<'_>>;

    /// Keeps the templates in memory from now on, if this store can.
    fn keep_index(&mut self) {}
}

/// Each call tries to finish erasing, and says whether it has. It cannot while earlier readers remain.
pub(crate) type Erasure<'a> = Box<dyn FnMut() -> StoreResult<bool> + 'a>;

/// What a transaction finds first.
pub(crate) enum Header {
    /// Format 1 keeps no summary. The stamp is worked out, and changes with the gallery.
    Format1 { stamp: u64 },
    /// The encoded [`State`](crate::state::State).
    Format2 { state: Vec<u8> },
}

/// Which entries to read. The lists are sorted, and hold no value twice.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Filter<'a> {
    /// The samples with these ids, strangers too.
    Ids(&'a [i64]),
    /// The first `limit` samples whose id is greater than `id`, strangers too.
    After { id: i64, limit: usize },
    /// The samples whose templates have these digests, strangers too.
    Digests(&'a [i64]),
    /// Every sample of the identities with these keys.
    Keys(&'a [i64]),
    /// The first sample of each of the identities with these keys.
    FirstOfKeys(&'a [i64]),
    /// The first sample of each of this many identities, whose keys are the least.
    FirstOfLeastKeys(usize),
    /// Every sample of a known stranger.
    Strangers,
}

/// The key and digest of a sample, which are its address in format 1.
pub(crate) type Address = (i64, i64);

/// One state of a gallery, and perhaps a change to it. Rows are returned as they are stored, unchecked.
pub(crate) trait Transaction {
    fn header(&self) -> StoreResult<Header>;

    /// Tells this file from any other that takes its place.
    fn origin(&self) -> u64 {
        0
    }

    /// The model's row, with its stored checksum in place of the fingerprint.
    fn model(&self) -> StoreResult<Schema>;

    fn decision(&self) -> StoreResult<Vec<u8>>;

    /// The entries that a filter selects, in any order.
    fn entries(&self, filter: Filter<'_>) -> StoreResult<Vec<Entry>>;

    /// The template of each entry.
    fn templates(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>>;

    /// The features of each entry.
    fn features(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>>;

    /// Each probe's nearest keys, among this many samples whose templates have this width.
    fn search(&self, query: &Query<'_>, width: usize, samples: usize) -> StoreResult<Vec<Vec<Neighbour>>>;

    /// Checks the store's own structures, and that it holds no more templates than these samples have.
    fn check(&self, width: usize, samples: usize) -> StoreResult<()>;

    /// The address of every sample in a gallery of format 1, in rising order.
    fn format1_addresses(&self) -> StoreResult<Vec<Address>>;

    /// The entry at each of these addresses in a gallery of format 1, with no id.
    fn format1_entries(&self, addresses: &[Address]) -> StoreResult<Vec<Entry>>;

    /// Changes the tables from format 1 to format 2. The samples are numbered from 1 in order of address.
    fn migrate(&mut self) -> StoreResult<()>;

    fn insert(&mut self, records: &[Record<'_>]) -> StoreResult<()>;

    fn delete(&mut self, entries: &[Entry]) -> StoreResult<()>;

    /// Replaces the model. Templates of its width may be inserted from then on.
    fn set_model(&mut self, schema: &Schema) -> StoreResult<()>;

    fn set_decision(&mut self, decision: &[u8]) -> StoreResult<()>;

    /// Builds an index for approximate search.
    fn build_index(&mut self, width: usize) -> StoreResult<()>;

    /// Stores the encoded state, and makes the change lasting and visible.
    fn commit(self: Box<Self>, state: &[u8]) -> StoreResult<()>;
}

/// The values in rising order, each once.
pub(crate) fn sorted_set(values: impl IntoIterator<Item = i64>) -> Vec<i64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.dedup();
    values
}
