//! Templates are stored in blocks, so that a scan runs at the speed of the disk and adding one rewrites little.

use std::ops::RangeInclusive;

use crosspose_search::Rows;
use rusqlite::{Connection, Row, params};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::entry::{from_bytes, to_bytes};
use crate::error::{Problem, StoreResult};

/// Large enough to scan quickly, and small enough to read for one template.
const BLOCK_VALUES: usize = 16 * 1024;

const SELECT: &str = "SELECT id, keys, templates, checksum FROM blocks";

fn checksum(id: i64, keys: &[u8], templates: &[u8]) -> i64 {
    xxh3_64_with_seed(templates, xxh3_64_with_seed(keys, id.cast_unsigned())).cast_signed()
}

/// Templates of one width, each with its identity's key.
#[derive(Debug, Default)]
pub(super) struct Templates {
    pub keys: Vec<u64>,
    pub values: Vec<f32>,
}

impl Templates {
    /// The templates' width, or 1 if there are none.
    pub fn width(&self) -> usize {
        self.values.len().checked_div(self.keys.len()).unwrap_or(1)
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows::new(&self.values, self.width())
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &[f32])> {
        self.keys.iter().map(|key| key.cast_signed()).zip(self.rows().iter())
    }

    pub fn push(&mut self, key: i64, template: &[f32]) {
        self.keys.push(key.cast_unsigned());
        self.values.extend_from_slice(template);
    }

    /// Appends the block in a row of [`SELECT`], and returns its id. Its templates must have `width`, if that is given.
    fn append(&mut self, row: &Row<'_>, width: Option<usize>) -> StoreResult<i64> {
        let id = row.get(0)?;
        let keys = row.get_ref(1)?.as_blob()?;
        let values = row.get_ref(2)?.as_blob()?;
        let count = keys.len() / size_of::<u64>();
        let value_count = values.len() / size_of::<f32>();
        let width = width.or(value_count.checked_div(count)).unwrap_or(0);
        if checksum(id, keys, values) != row.get::<_, i64>(3)? || width == 0 || count * width != value_count {
            return Err(Problem::Damaged(format!("block {id} does not match its checksum")));
        }
        self.keys.extend(keys.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
        self.values.extend(from_bytes(values));
        Ok(id)
    }
}

/// A row of the table `blocks`.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub id: i64,
    pub templates: Templates,
}

impl Block {
    pub fn empty(id: i64) -> Self {
        Self { id, templates: Templates::default() }
    }

    /// The block with this id, or an empty one.
    pub fn read(connection: &Connection, id: i64) -> StoreResult<Self> {
        let mut block = Self::empty(id);
        let mut select = connection.prepare_cached(&format!("{SELECT} WHERE id = ?"))?;
        if let Some(row) = select.query([id])?.next()? {
            block.templates.append(row, None)?;
        }
        Ok(block)
    }

    /// The last block, or an empty one.
    pub fn read_last(connection: &Connection) -> StoreResult<Self> {
        let id = connection.query_row("SELECT coalesce(max(id), 0) FROM blocks", [], |row| row.get(0))?;
        Self::read(connection, id)
    }

    /// Whether a template of this width may be added.
    pub fn has_room_for(&self, width: usize) -> bool {
        let templates = &self.templates;
        templates.keys.is_empty() || (templates.width() == width && templates.values.len() < BLOCK_VALUES)
    }

    /// Replaces the stored block. An empty one is deleted.
    pub fn write(&self, connection: &Connection) -> StoreResult<()> {
        if self.templates.keys.is_empty() {
            connection.prepare_cached("DELETE FROM blocks WHERE id = ?")?.execute([self.id])?;
            return Ok(());
        }
        let keys: Vec<u8> = self.templates.keys.iter().flat_map(|key| key.to_le_bytes()).collect();
        let values = to_bytes(&self.templates.values);
        let row = params![self.id, keys, &*values, checksum(self.id, &keys, &values)];
        connection.prepare_cached("REPLACE INTO blocks VALUES (?, ?, ?, ?)")?.execute(row)?;
        Ok(())
    }
}

/// Visits the blocks with these ids, joined into batches of at least `batch_values` values but for the last. `visit`
/// may take a batch's contents. Returns the number of templates.
pub(super) fn scan(
    connection: &Connection,
    ids: RangeInclusive<i64>,
    width: usize,
    batch_values: usize,
    mut visit: impl FnMut(&mut Templates) -> StoreResult<()>,
) -> StoreResult<usize> {
    let mut select = connection.prepare_cached(&format!("{SELECT} WHERE id BETWEEN ? AND ?"))?;
    let mut rows = select.query([ids.start(), ids.end()])?;
    let mut batch = Templates::default();
    let mut last_id = None;
    let mut count = 0;
    loop {
        let row = rows.next()?;
        if let Some(row) = row {
            let id = Some(batch.append(row, Some(width))?);
            if id <= last_id {
                return Err(Problem::damaged("its blocks are out of order"));
            }
            last_id = id;
        }
        if !batch.keys.is_empty() && (row.is_none() || batch.values.len() >= batch_values) {
            count += batch.keys.len();
            visit(&mut batch)?;
            batch.keys.clear();
            batch.values.clear();
        }
        if row.is_none() {
            return Ok(count);
        }
    }
}
