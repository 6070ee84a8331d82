//! Reading and writing the file's tables.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use crosspose_search::{Neighbour, Search};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use tempfile::TempPath;

use super::PAGE_SIZE;
use super::block::{Block, scan};
use super::header::APPLICATION_ID;
use super::index::{MemoryIndex, Segment, segment_of};
use super::pages::Pages;
use super::vfs::{SharedPages, connect};
use crate::FORMAT_VERSION;
use crate::entry::{Entry, Record, digest, from_bytes, to_bytes};
use crate::error::{Problem, StoreResult, require_total};
use crate::process::Threads;
use crate::progress::{Step, report};
use crate::query::Query;
use crate::schema::Schema;
use crate::state::random_stamp;
use crate::store::{Address, Filter, Header, Transaction, sorted_set};

/// A streamed search takes this many values at a time for each probe, up to [`LARGEST_BATCH`]. One probe is quickest
/// on batches that stay in cache; many lose less to the start of each batch.
const BATCH_VALUES: usize = 1 << 16;
const LARGEST_BATCH: usize = 1 << 23;
/// A search in memory reports its progress after about this many scans of a segment by a probe.
const SCANS_PER_REPORT: usize = 256;

/// The file's contents are not trusted, and SQLite may open no file of its own.
const SETTINGS: &str = "PRAGMA cell_size_check = ON; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY";
/// [`Pages`] does the work of a journal. A cache of 128 MiB holds the indexes of a few million samples.
const WRITER_SETTINGS: &str = "PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; PRAGMA cache_size = -131072";

/// The tables that format 2 has kept from format 1.
const FORMAT1_TABLES: &str = "
    CREATE TABLE model (width INTEGER NOT NULL, euclidean INTEGER NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, keys BLOB NOT NULL, templates BLOB NOT NULL, checksum INTEGER NOT NULL);";

/// The tables that format 2 has added. A stranger is a sample with no block.
const FORMAT2_TABLES: &str = "
    CREATE TABLE state (bytes BLOB NOT NULL);
    CREATE TABLE decision (bytes BLOB NOT NULL);
    CREATE TABLE samples (
        id INTEGER PRIMARY KEY, key INTEGER NOT NULL, digest INTEGER NOT NULL, seal INTEGER NOT NULL,
        identity TEXT NOT NULL, source TEXT NOT NULL, details BLOB NOT NULL, block INTEGER
    );
    CREATE TABLE features (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE strangers (id INTEGER PRIMARY KEY, template BLOB NOT NULL);
    CREATE INDEX samples_by_key ON samples (key) WHERE block IS NOT NULL;
    CREATE INDEX samples_by_digest ON samples (digest);
    CREATE INDEX block_checksums ON blocks (checksum);
    INSERT INTO state VALUES (x'');
    INSERT INTO decision VALUES (x'');";

const MIGRATION: &str = "
    INSERT INTO samples SELECT NULL, key, digest, seal, identity, source, x'', block FROM entries ORDER BY key, digest;
    DROP TABLE entries;
    DROP TABLE totals;";

const SELECT_ENTRIES: &str = "SELECT id, key, digest, seal, identity, source, details, block FROM samples";

pub(super) struct FileTransaction<'a> {
    /// Opened when it is first needed, which takes longer than a search of a small gallery in memory.
    connection: OnceCell<Connection>,
    pages: SharedPages,
    is_writer: bool,
    version: i32,
    file_id: u64,
    /// That of the pages when the transaction began.
    contents_id: u64,
    index: Option<&'a MemoryIndex>,
    /// While a gallery is being created: the file that it is built in, and the name that it gets when it is whole.
    creating: Option<(TempPath, &'a Path)>,
}

impl<'a> FileTransaction<'a> {
    pub fn read(pages: Pages, index: Option<&'a MemoryIndex>) -> StoreResult<Self> {
        Ok(Self {
            connection: OnceCell::new(),
            is_writer: false,
            version: pages.version,
            file_id: pages.file_id,
            contents_id: pages.contents_id()?,
            pages: SharedPages::new(pages),
            index,
            creating: None,
        })
    }

    pub fn write(pages: Pages, index: Option<&'a MemoryIndex>) -> StoreResult<Self> {
        Ok(Self { is_writer: true, ..Self::read(pages, index)? })
    }

    /// Makes the tables in the empty file `partial`, which is renamed to `path` by the commit.
    pub fn create(partial: TempPath, path: &'a Path) -> StoreResult<Self> {
        let mut transaction = Self::write(Pages::for_creating(&partial)?, None)?;
        transaction.creating = Some((partial, path));
        transaction
            .connection()?
            .execute_batch(&format!("PRAGMA application_id = {APPLICATION_ID}; {FORMAT1_TABLES}"))?;
        transaction.add_format2_tables()?;
        Ok(transaction)
    }

    fn connection(&self) -> StoreResult<&Connection> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let connection = connect(&self.pages)?;
        let settings = if self.is_writer { WRITER_SETTINGS } else { "PRAGMA query_only = ON" };
        connection.execute_batch(&format!("PRAGMA page_size = {PAGE_SIZE}; {SETTINGS}; {settings}; BEGIN"))?;
        Ok(self.connection.get_or_init(|| connection))
    }

    /// The index, unless this transaction may have changed what it holds.
    fn reader_index(&self) -> Option<&MemoryIndex> {
        self.index.filter(|_| !self.is_writer)
    }

    /// The segments, if they are in memory already.
    fn loaded_segments(&self) -> Option<Arc<[Arc<Segment>]>> {
        self.reader_index()?.segments.get(&self.contents_id)
    }

    /// The entries that a clause selects for each key.
    fn select_by_key(&self, clause: &'static str, keys: &[i64]) -> StoreResult<Vec<Entry>> {
        match self.reader_index() {
            Some(index) => index.entries(self.contents_id, clause, keys, |key| self.select(clause, [[key]])),
            None => self.select(clause, keys.iter().map(|&key| [key])),
        }
    }

    /// The templates of all of these entries that are not strangers, and perhaps others, by address.
    fn enrolled_templates(&self, entries: &[Entry]) -> StoreResult<HashMap<Address, Vec<f32>>> {
        let keys_of = |entries: Vec<&Entry>| sorted_set(entries.iter().map(|entry| entry.key));
        let mut templates = HashMap::new();
        let mut keep = |key, template: &[f32]| drop(templates.insert((key, digest(template)), template.to_vec()));
        if let Some(segments) = self.loaded_segments() {
            for (number, entries) in group_by(entries, segment_of) {
                let position = segments.binary_search_by_key(&number, |segment| segment.number);
                let segment = &segments[position.map_err(|_| Problem::lost_template())?];
                for key in keys_of(entries) {
                    segment.templates_of(key).for_each(|template| keep(key, template));
                }
            }
        } else {
            for (id, entries) in group_by(entries, |block| block) {
                let keys = keys_of(entries);
                for (key, template) in Block::read(self.connection()?, id)?.templates.iter() {
                    if keys.binary_search(&key).is_ok() {
                        keep(key, template);
                    }
                }
            }
        }
        Ok(templates)
    }

    /// Fails unless SQLite finds its own structures whole.
    fn check_structure(&self) -> StoreResult<()> {
        let verdict: String = self.connection()?.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Problem::Damaged(verdict.replace('\n', " ")));
        }
        Ok(())
    }

    fn add_format2_tables(&mut self) -> StoreResult<()> {
        self.version = FORMAT_VERSION;
        Ok(self.connection()?.execute_batch(&format!("PRAGMA user_version = {FORMAT_VERSION}; {FORMAT2_TABLES}"))?)
    }

    /// The entries that a clause selects, for each set of parameters in turn.
    fn select(&self, clause: &str, parameters: impl IntoIterator<Item = impl Params>) -> StoreResult<Vec<Entry>> {
        self.query_entries(&format!("{SELECT_ENTRIES} {clause}"), parameters)
    }

    fn query_entries(&self, sql: &str, parameters: impl IntoIterator<Item = impl Params>) -> StoreResult<Vec<Entry>> {
        let mut select = self.connection()?.prepare_cached(sql)?;
        let mut entries = Vec::new();
        for parameters in parameters {
            for entry in select.query_map(parameters, read_entry)? {
                entries.push(entry?);
            }
        }
        Ok(entries)
    }

    /// The values in the one blob that `sql` selects by an id, or none if there is no such row.
    fn values(&self, sql: &str, id: i64) -> StoreResult<Vec<f32>> {
        let bytes: Option<Vec<u8>> =
            self.connection()?.prepare_cached(sql)?.query_row([id], |row| row.get(0)).optional()?;
        Ok(from_bytes(&bytes.unwrap_or_default()).collect())
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> StoreResult<()> {
        self.connection()?.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }
}

fn read_entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let (id, key, digest, seal, identity, source, details, block): (_, _, _, _, _, _, _, Option<i64>) =
        row.try_into()?;
    Ok(Entry { id, key, digest, seal, stranger: block.is_none(), identity, source, details, block })
}

/// The entries that have a block, grouped by a function of its id.
fn group_by(entries: &[Entry], group_of: fn(i64) -> i64) -> BTreeMap<i64, Vec<&Entry>> {
    let mut groups: BTreeMap<i64, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        if let Some(block) = entry.block {
            groups.entry(group_of(block)).or_default().push(entry);
        }
    }
    groups
}

fn no_index() -> Problem {
    Problem::Unsupported("a gallery file is always searched exactly; an HNSW index needs PostgreSQL".into())
}

impl Transaction for FileTransaction<'_> {
    fn header(&self) -> StoreResult<Header> {
        if self.version == 1 {
            return Ok(Header::Format1 { stamp: self.contents_id });
        }
        let read = || Ok(self.connection()?.query_row("SELECT bytes FROM state", [], |row| row.get(0))?);
        let state = match self.reader_index() {
            Some(index) => index.state.get_or_read(self.contents_id, || read().map(Vec::into))?.to_vec(),
            None => read()?,
        };
        Ok(Header::Format2 { state })
    }

    fn origin(&self) -> u64 {
        self.file_id
    }

    fn model(&self) -> StoreResult<Schema> {
        let (width, euclidean, checksum, model): (u32, bool, i64, Vec<u8>) =
            self.connection()?
                .query_row("SELECT width, euclidean, checksum, bytes FROM model", [], |row| row.try_into())?;
        Ok(Schema { model, fingerprint: checksum.cast_unsigned(), width: width as usize, euclidean })
    }

    fn decision(&self) -> StoreResult<Vec<u8>> {
        Ok(self.connection()?.query_row("SELECT bytes FROM decision", [], |row| row.get(0))?)
    }

    fn entries(&self, filter: Filter<'_>) -> StoreResult<Vec<Entry>> {
        let each = |values: &[i64]| values.iter().map(|&value| [value]).collect::<Vec<_>>();
        match filter {
            Filter::Ids(ids) => self.select("WHERE id = ?", each(ids)),
            Filter::After { id, limit } => self.select("WHERE id > ? ORDER BY id LIMIT ?", [[id, limit as i64]]),
            Filter::Digests(digests) => self.select("WHERE digest = ?", each(digests)),
            Filter::Keys(keys) => self.select_by_key("WHERE key = ? AND block IS NOT NULL", keys),
            Filter::FirstOfKeys(keys) => {
                self.select_by_key("WHERE key = ? AND block IS NOT NULL ORDER BY id LIMIT 1", keys)
            }
            Filter::FirstOfLeastKeys(limit) => {
                let mut entries = Vec::new();
                let mut least_key = Some(i64::MIN);
                while let Some(key) = least_key.filter(|_| entries.len() < limit) {
                    let next = self.select("WHERE key >= ? AND block IS NOT NULL ORDER BY key, id LIMIT 1", [[key]])?;
                    least_key = next.first().and_then(|entry| entry.key.checked_add(1));
                    entries.extend(next);
                }
                Ok(entries)
            }
            Filter::Strangers => self.select("WHERE id IN (SELECT id FROM strangers)", [[]]),
        }
    }

    fn templates(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>> {
        let enrolled = self.enrolled_templates(entries)?;
        let template = |entry: &Entry| match entry.stranger {
            true => self.values("SELECT template FROM strangers WHERE id = ?", entry.id),
            false => enrolled.get(&(entry.key, entry.digest)).cloned().ok_or_else(Problem::lost_template),
        };
        entries.iter().map(template).collect()
    }

    fn features(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>> {
        entries.iter().map(|entry| self.values("SELECT bytes FROM features WHERE id = ?", entry.id)).collect()
    }

    fn search(&self, query: &Query<'_>, width: usize, samples: usize) -> StoreResult<Vec<Vec<Neighbour>>> {
        if query.approximate {
            return Err(no_index());
        }
        let threads = Threads::shared();
        let mut search = Search::new(query.distance, query.probes, query.k);
        let mut done = 0;
        let mut advance = |rows: usize| {
            done += rows;
            report(query.progress, Step::Working { done, total: samples })
        };
        if let Some(index) = self.index {
            let contents_id = if self.is_writer { random_stamp() } else { self.contents_id };
            let segments = match self.loaded_segments() {
                Some(segments) => segments,
                None => index.load_segments(self.connection()?, contents_id, width, samples)?,
            };
            for group in segments.chunks(SCANS_PER_REPORT.div_ceil(query.probes.len().max(1))) {
                let mut scan_group = || group.iter().for_each(|segment| search.scan_index(&segment.index));
                // Within a scope the threads stay awake from one segment to the next.
                threads.run(|| if group.len() > 1 { rayon::scope(|_| scan_group()) } else { scan_group() });
                advance(group.iter().map(|segment| segment.index.rows().len()).sum())?;
            }
        } else {
            let batch_values = (BATCH_VALUES * query.probes.len()).min(LARGEST_BATCH);
            let scanned = scan(self.connection()?, i64::MIN..=i64::MAX, width, batch_values, |batch| {
                threads.run(|| search.scan(batch.rows(), &batch.keys));
                advance(batch.keys.len())
            })?;
            require_total(samples, scanned)?;
        }
        Ok(search.finish())
    }

    fn check(&self, width: usize, samples: usize) -> StoreResult<()> {
        self.check_structure()?;
        require_total(samples, scan(self.connection()?, i64::MIN..=i64::MAX, width, 0, |_| Ok(()))?)
    }

    fn format1_addresses(&self) -> StoreResult<Vec<Address>> {
        let mut select = self.connection()?.prepare("SELECT key, digest FROM entries ORDER BY key, digest")?;
        let addresses: Vec<Address> = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let total: i64 = self.connection()?.query_row("SELECT templates FROM totals", [], |row| row.get(0))?;
        require_total(total as usize, addresses.len())?;
        Ok(addresses)
    }

    fn format1_entries(&self, addresses: &[Address]) -> StoreResult<Vec<Entry>> {
        let sql = "SELECT 0, key, digest, seal, identity, source, x'', block FROM entries WHERE key = ? AND digest = ?";
        self.query_entries(sql, addresses.iter().copied())
    }

    fn migrate(&mut self) -> StoreResult<()> {
        // Format 1 has no checksum of its page count, and the change would overwrite whatever lies beyond that.
        self.check_structure()?;
        self.add_format2_tables()?;
        Ok(self.connection()?.execute_batch(MIGRATION)?)
    }

    fn insert(&mut self, records: &[Record<'_>]) -> StoreResult<()> {
        let mut block = Block::read_last(self.connection()?)?;
        let mut is_changed = false;
        for Record { entry, template, features } in records {
            let block_id = if entry.stranger {
                self.execute("INSERT INTO strangers VALUES (?, ?)", params![entry.id, &*to_bytes(template)])?;
                None
            } else {
                if !block.has_room_for(template.len()) {
                    if is_changed {
                        block.write(self.connection()?)?;
                    }
                    block = Block::empty(block.id + 1);
                }
                block.templates.push(entry.key, template);
                is_changed = true;
                Some(block.id)
            };
            let Entry { id, key, digest, seal, identity, source, details, .. } = entry;
            let row = params![id, key, digest, seal, identity, source, details, block_id];
            self.execute("INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
            if !features.is_empty() {
                self.execute("INSERT INTO features VALUES (?, ?)", params![id, &*to_bytes(features)])?;
            }
        }
        if is_changed {
            block.write(self.connection()?)?;
        }
        Ok(())
    }

    fn delete(&mut self, entries: &[Entry]) -> StoreResult<()> {
        for entry in entries {
            self.execute("DELETE FROM samples WHERE id = ?", [entry.id])?;
            self.execute("DELETE FROM features WHERE id = ?", [entry.id])?;
            self.execute("DELETE FROM strangers WHERE id = ?", [entry.id])?;
        }
        for (id, entries) in group_by(entries, |block| block) {
            // Encoding again can give two samples of an identity the same template, so each entry takes one row.
            let mut to_delete: HashMap<Address, usize> = HashMap::new();
            for entry in entries {
                *to_delete.entry((entry.key, entry.digest)).or_default() += 1;
            }
            let mut kept = Block::empty(id);
            for (key, template) in Block::read(self.connection()?, id)?.templates.iter() {
                match to_delete.get_mut(&(key, digest(template))) {
                    Some(count) if *count > 0 => *count -= 1,
                    _ => kept.templates.push(key, template),
                }
            }
            if to_delete.values().any(|&count| count > 0) {
                return Err(Problem::lost_template());
            }
            kept.write(self.connection()?)?;
        }
        Ok(())
    }

    fn set_model(&mut self, schema: &Schema) -> StoreResult<()> {
        self.execute("DELETE FROM model", [])?;
        let row = params![schema.width as i64, schema.euclidean, schema.checksum().cast_signed(), schema.model];
        self.execute("INSERT INTO model VALUES (?, ?, ?, ?)", row)
    }

    fn set_decision(&mut self, decision: &[u8]) -> StoreResult<()> {
        self.execute("UPDATE decision SET bytes = ?", [decision])
    }

    fn build_index(&mut self, _: usize) -> StoreResult<()> {
        Err(no_index())
    }

    fn commit(self: Box<Self>, state: &[u8]) -> StoreResult<()> {
        self.execute("UPDATE state SET bytes = ?", [state])?;
        self.execute("COMMIT", [])?;
        self.pages.with(Pages::commit)?;
        let Some((partial, path)) = self.creating else { return Ok(()) };
        partial.persist_noclobber(path).map_err(|failure| match failure.error.kind() {
            ErrorKind::AlreadyExists => Problem::Exists,
            _ => failure.error.into(),
        })?;
        // The new name lasts once its folder is on the disk. Not every system can sync a folder.
        let _ = std::fs::File::open(path.with_file_name("")).and_then(|folder| folder.sync_all());
        Ok(())
    }
}
