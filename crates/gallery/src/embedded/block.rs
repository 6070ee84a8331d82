//! A run of templates stored as one value.

use rusqlite::{Connection, Row, params};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Outcome, Problem};
use crate::store::to_bytes;

/// Large enough to scan quickly, and small enough to rewrite for one more row.
const BLOCK_VALUES: usize = 64 * 1024;

pub(super) const SELECT: &str = "SELECT id, keys, templates, checksum FROM blocks";

fn checksum(id: i64, keys: &[u8], templates: &[u8]) -> i64 {
    xxh3_64_with_seed(templates, xxh3_64_with_seed(keys, id.cast_unsigned())).cast_signed()
}

#[derive(Debug, Default)]
pub(super) struct Block {
    pub id: i64,
    pub keys: Vec<u64>,
    pub templates: Vec<f32>,
}

impl Block {
    /// Appends a row of [`SELECT`], and takes its id.
    pub fn append(&mut self, row: &Row<'_>, width: usize) -> Outcome<()> {
        let (id, keys, templates) = (row.get(0)?, row.get_ref(1)?.as_blob()?, row.get_ref(2)?.as_blob()?);
        if checksum(id, keys, templates) != row.get::<_, i64>(3)? || keys.len() * width != 2 * templates.len() {
            return Err(Problem::Damaged(format!("block {id} does not match its checksum")));
        }
        self.id = id;
        self.keys.extend(keys.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
        self.templates.extend(templates.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        Ok(())
    }

    /// The first block that `clause` selects, or an empty one.
    pub fn find(
        connection: &Connection,
        clause: &str,
        parameters: impl rusqlite::Params,
        width: usize,
    ) -> Outcome<Self> {
        let (mut statement, mut block) = (connection.prepare_cached(&format!("{SELECT} {clause}"))?, Self::default());
        if let Some(row) = statement.query(parameters)?.next()? {
            block.append(row, width)?;
        }
        Ok(block)
    }

    pub fn is_full(&self) -> bool {
        self.templates.len() >= BLOCK_VALUES
    }

    /// Replaces the stored block; an empty one is deleted.
    pub fn store(&self, connection: &Connection) -> Outcome<()> {
        let keys: Vec<u8> = self.keys.iter().flat_map(|key| key.to_le_bytes()).collect();
        let templates = to_bytes(&self.templates);
        if keys.is_empty() {
            connection.execute("DELETE FROM blocks WHERE id = ?", [self.id])?;
        } else {
            let values = params![self.id, keys, templates, checksum(self.id, &keys, &templates)];
            connection.prepare_cached("REPLACE INTO blocks VALUES (?, ?, ?, ?)")?.execute(values)?;
        }
        Ok(())
    }
}
