//! What searches read of a file, kept in memory for as long as the file holds the same.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crosspose_search::{Index, Vectors};
use rusqlite::Connection;

use super::block::scan;
use super::handle::hash_of;
use crate::cache::Cache;
use crate::entry::Entry;
use crate::error::{StoreResult, require_total};
use crate::process::{PerProcess, Threads};

/// A segment holds the blocks of this many consecutive ids, about 16 MiB. A change reloads the segments it touched.
const SEGMENT_BLOCKS: i64 = 256;

/// The number of the segment that holds a block.
pub(super) fn segment_of(block: i64) -> i64 {
    block / SEGMENT_BLOCKS
}

/// The templates of a run of blocks.
pub(super) struct Segment {
    pub number: i64,
    /// A hash of the blocks' checksums. Segments with the same hash hold the same, whichever file they came from.
    checksum: u64,
    pub index: Index<'static>,
    /// Each row's key with its position, in order of key.
    rows_by_key: Vec<(i64, usize)>,
}

impl Segment {
    /// The templates of the identity with this key.
    pub fn templates_of(&self, key: i64) -> impl Iterator<Item = &[f32]> {
        let start = self.rows_by_key.partition_point(|&(other, _)| other < key);
        let rows = self.rows_by_key[start..].iter().take_while(move |&&(other, _)| other == key);
        rows.map(|&(_, row)| self.index.rows().row(row))
    }
}

/// The entries that a query has selected for a key.
type Selections = HashMap<(&'static str, i64), Vec<Entry>>;

/// Each part is kept under the id of the contents that it was read from.
#[derive(Default)]
pub(super) struct MemoryIndex {
    pub state: Cache<u64, [u8]>,
    selections: Cache<u64, PerProcess<Mutex<Selections>>>,
    pub segments: Cache<u64, [Arc<Segment>]>,
    /// Held while loading, so that many threads do not each load a copy.
    loading: PerProcess<Mutex<()>>,
}

impl MemoryIndex {
    /// The entries that a query selects for each of these keys. `select` runs it for a key that is new.
    pub fn entries(
        &self,
        contents_id: u64,
        query: &'static str,
        keys: &[i64],
        select: impl Fn(i64) -> StoreResult<Vec<Entry>>,
    ) -> StoreResult<Vec<Entry>> {
        let selections = self.selections.get_or_read(contents_id, || Ok(Arc::default()))?.get();
        let lock = || selections.lock().unwrap_or_else(PoisonError::into_inner);
        let mut entries = Vec::new();
        for &key in keys {
            if let Some(known) = lock().get(&(query, key)) {
                entries.extend_from_slice(known);
                continue;
            }
            let selected = select(key)?;
            // Names that are not enrolled must not fill the memory.
            if !selected.is_empty() {
                entries.extend_from_slice(&selected);
                lock().insert((query, key), selected);
            }
        }
        Ok(entries)
    }

    /// Reads the segments of the contents that `connection` sees, which have this many samples.
    pub fn load_segments(
        &self,
        connection: &Connection,
        contents_id: u64,
        width: usize,
        samples: usize,
    ) -> StoreResult<Arc<[Arc<Segment>]>> {
        let loading = self.loading.get();
        // A thread of rayon's that waits for parallel work runs other tasks meanwhile, and one of those may come here.
        let _guard = match rayon::current_thread_index() {
            Some(_) => loading.try_lock().ok(),
            None => Some(loading.lock().unwrap_or_else(PoisonError::into_inner)),
        };
        self.segments.get_or_read(contents_id, || {
            let segments = load(connection, width, &self.segments.latest().unwrap_or_default())?;
            require_total(samples, segments.iter().map(|segment| segment.index.rows().len()).sum())?;
            Ok(segments.into())
        })
    }
}

/// Reads every segment that is not among `loaded`.
fn load(connection: &Connection, width: usize, loaded: &[Arc<Segment>]) -> StoreResult<Vec<Arc<Segment>>> {
    let loaded: HashMap<u64, &Arc<Segment>> = loaded.iter().map(|segment| (segment.checksum, segment)).collect();
    // Format 2 answers this from an index, without reading the blocks.
    let mut select = connection.prepare("SELECT id, checksum FROM blocks")?;
    let mut blocks: Vec<(i64, i64)> = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    blocks.sort_unstable();

    let mut segments = Vec::new();
    for run in blocks.chunk_by(|a, b| segment_of(a.0) == segment_of(b.0)) {
        let checksum = hash_of((width, run));
        if let Some(&segment) = loaded.get(&checksum) {
            segments.push(Arc::clone(segment));
            continue;
        }
        let ids = run[0].0..=run[run.len() - 1].0;
        let number = segment_of(*ids.start());
        scan(connection, ids, width, usize::MAX, |templates| {
            let mut templates = std::mem::take(templates);
            templates.values.shrink_to_fit();
            let mut rows_by_key: Vec<_> = templates.keys.iter().map(|key| key.cast_signed()).zip(0..).collect();
            rows_by_key.sort_unstable();
            let index = Threads::shared().run(|| Index::new(Vectors::new(templates.values, width), templates.keys));
            segments.push(Arc::new(Segment { number, checksum, index, rows_by_key }));
            Ok(())
        })?;
    }
    Ok(segments)
}
