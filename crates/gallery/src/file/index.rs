//! A file's templates in memory, ready to be searched.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crosspose_search::{Index, Vectors};
use rusqlite::Connection;

use super::block::scan;
use super::handle::hash_of;
use crate::cache::Cache;
use crate::error::{StoreResult, require_total};
use crate::process::{PerProcess, Threads};
use crate::state::Revision;

/// A segment holds the blocks of this many consecutive ids, about 16 MiB. A change reloads the segments it touched.
const SEGMENT_BLOCKS: i64 = 256;

/// The templates of a run of blocks.
pub(super) struct Segment {
    /// A hash of the blocks' checksums. Segments with the same hash hold the same, whichever file they came from.
    contents: u64,
    pub index: Index<'static>,
}

/// The segments of the state that was searched last.
#[derive(Default)]
pub(super) struct MemoryIndex {
    segments: Cache<Revision, [Arc<Segment>]>,
    /// Held while loading, so that many threads do not each load a copy.
    loading: PerProcess<Mutex<()>>,
}

impl MemoryIndex {
    /// The segments of the state that `connection` reads, which has this revision and this many samples.
    pub fn segments(
        &self,
        connection: &Connection,
        revision: Revision,
        width: usize,
        samples: usize,
    ) -> StoreResult<Arc<[Arc<Segment>]>> {
        if let Some(segments) = self.segments.get(&revision) {
            return Ok(segments);
        }
        let loading = self.loading.get();
        // A thread of rayon's that waits for parallel work runs other tasks meanwhile, and one of those may come here.
        let _guard = match rayon::current_thread_index() {
            Some(_) => loading.try_lock().ok(),
            None => Some(loading.lock().unwrap_or_else(PoisonError::into_inner)),
        };
        self.segments.get_or_read(revision, || {
            let segments = load(connection, width, &self.segments.latest().unwrap_or_default())?;
            require_total(samples, segments.iter().map(|segment| segment.index.rows().len()).sum())?;
            Ok(segments.into())
        })
    }
}

/// Reads every segment that is not among `loaded`.
fn load(connection: &Connection, width: usize, loaded: &[Arc<Segment>]) -> StoreResult<Vec<Arc<Segment>>> {
    let loaded: HashMap<u64, &Arc<Segment>> = loaded.iter().map(|segment| (segment.contents, segment)).collect();
    // Format 2 answers this from an index, without reading the blocks.
    let mut select = connection.prepare("SELECT id, checksum FROM blocks")?;
    let mut blocks: Vec<(i64, i64)> = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    blocks.sort_unstable();

    let mut segments = Vec::new();
    for run in blocks.chunk_by(|a, b| a.0 / SEGMENT_BLOCKS == b.0 / SEGMENT_BLOCKS) {
        let contents = hash_of((width, run));
        if let Some(&segment) = loaded.get(&contents) {
            segments.push(Arc::clone(segment));
            continue;
        }
        scan(connection, run[0].0..=run[run.len() - 1].0, width, usize::MAX, |templates| {
            let mut templates = std::mem::take(templates);
            templates.values.shrink_to_fit();
            let index = Threads::shared().run(|| Index::new(Vectors::new(templates.values, width), templates.keys));
            segments.push(Arc::new(Segment { contents, index }));
            Ok(())
        })?;
    }
    Ok(segments)
}
