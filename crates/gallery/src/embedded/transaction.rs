//! Reading and writing the file's tables.

use std::collections::{BTreeSet, HashMap, HashSet};

use crosspose_search::{Neighbour, Rows, Search};
use rusqlite::{Connection, OptionalExtension, params};

use super::block::{Block, SELECT};
use crate::error::{Outcome, Problem};
use crate::snapshot::require_total;
use crate::store::{Entry, Query, Sealed, Transaction, digest};

/// A search takes this many values at a time for each probe, up to [`LARGEST_BATCH`]. One probe is quickest on
/// batches that stay in cache; many lose less to the start of each batch.
const BATCH_VALUES: usize = 1 << 16;
const LARGEST_BATCH: usize = 1 << 23;

pub(super) struct FileTransaction<'a> {
    pub connection: &'a Connection,
    pub sql: rusqlite::Transaction<'a>,
    pub width: usize,
}

impl FileTransaction<'_> {
    /// Every template, as whole blocks joined until they have `batch_values` values.
    fn scan(&self, batch_values: usize, visit: &mut dyn FnMut(&Block) -> Outcome<()>) -> Outcome<()> {
        let mut select = self.sql.prepare(SELECT)?;
        let (mut rows, mut batch, mut seen, mut last) = (select.query([])?, Block::default(), 0, -1);
        let mut flush = |batch: &mut Block| {
            seen += batch.keys.len();
            visit(batch).map(|()| (batch.keys.clear(), batch.templates.clear()))
        };
        while let Some(row) = rows.next()? {
            batch.append(row, self.width)?;
            if std::mem::replace(&mut last, batch.id) >= batch.id {
                return Err(Problem::Damaged("its blocks are out of order".into()));
            }
            if batch.templates.len() >= batch_values {
                flush(&mut batch)?;
            }
        }
        flush(&mut batch)?;
        require_total(self.len()?, seen)
    }

    fn count(&self, change: i64) -> Outcome<()> {
        Ok(self.sql.execute("UPDATE totals SET templates = templates + ?", [change]).map(drop)?)
    }
}

fn no_index() -> Problem {
    Problem::Unsupported("a gallery file is always searched exactly; an HNSW index needs PostgreSQL".into())
}

impl Transaction for FileTransaction<'_> {
    fn len(&self) -> Outcome<usize> {
        Ok(self.sql.query_row("SELECT templates FROM totals", [], |row| row.get::<_, i64>(0))? as usize)
    }

    fn names(&self, keys: &[i64]) -> Outcome<HashMap<i64, String>> {
        let (mut select, mut names) =
            (self.sql.prepare_cached("SELECT identity FROM entries WHERE key = ? LIMIT 1")?, HashMap::new());
        for &key in keys {
            names.extend(select.query_row([key], |row| Ok((key, row.get(0)?))).optional()?);
        }
        Ok(names)
    }

    fn identities(&self, visit: &mut dyn FnMut(i64, String, usize) -> Outcome<()>) -> Outcome<()> {
        let mut select = self.sql.prepare("SELECT key, identity, count(*) FROM entries GROUP BY key")?;
        let (mut rows, mut last) = (select.query([])?, None);
        while let Some(row) = rows.next()? {
            let (key, name, count): (i64, String, u32) = row.try_into()?;
            if last.replace(key) >= Some(key) {
                return Err(Problem::Damaged("its names are out of order".into()));
            }
            visit(key, name, count as usize)?;
        }
        Ok(())
    }

    fn rows(&self, visit: &mut dyn FnMut(&Sealed<'_>) -> Outcome<()>) -> Outcome<()> {
        let mut select = self
            .sql
            .prepare("SELECT seal, identity, source FROM entries WHERE key = ? AND digest = ? AND block = ?")?;
        self.scan(0, &mut |block| {
            for (key, template) in
                block.keys.iter().map(|key| key.cast_signed()).zip(block.templates.chunks_exact(self.width))
            {
                let digest = digest(template);
                let (seal, identity, source): (i64, String, String) =
                    select.query_row([key, digest, block.id], |row| row.try_into())?;
                visit(&Sealed {
                    key,
                    digest,
                    seal,
                    entry: &Entry { identity: &identity, source: source.into(), template },
                })?;
            }
            Ok(())
        })
    }

    fn search(&self, query: &Query<'_>) -> Outcome<Vec<Vec<Neighbour>>> {
        if query.approximate {
            return Err(no_index());
        }
        let (mut search, mut done, total) = (Search::new(query.distance, query.probes, query.k), 0, self.len()?);
        self.scan((BATCH_VALUES * query.probes.len()).min(LARGEST_BATCH), &mut |batch| {
            search.scan(Rows::new(&batch.templates, self.width), &batch.keys);
            done += batch.keys.len();
            query.step(done, total)
        })?;
        Ok(search.finish())
    }

    fn check(&self) -> Outcome<()> {
        match self.sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(Problem::Damaged(verdict.replace('\n', " "))),
        }
    }

    fn insert(&self, rows: &[Sealed<'_>]) -> Outcome<usize> {
        let mut block = Block::find(&self.sql, "ORDER BY id DESC LIMIT 1", [], self.width)?;
        let mut insert = self.sql.prepare_cached("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?)")?;
        let (mut added, mut changed) = (0, false);
        for Sealed { key, digest, seal, entry } in rows {
            if block.is_full() {
                if std::mem::take(&mut changed) {
                    block.store(&self.sql)?;
                }
                block = Block { id: block.id + 1, ..Block::default() };
            }
            if insert.execute(params![key, digest, seal, entry.identity, entry.source, block.id])? == 1 {
                block.keys.push(key.cast_unsigned());
                block.templates.extend_from_slice(entry.template);
                (added, changed) = (added + 1, true);
            }
        }
        if changed {
            block.store(&self.sql)?;
        }
        self.count(added as i64).map(|()| added)
    }

    fn delete(&self, keys: &[i64]) -> Outcome<usize> {
        let (mut delete, mut held) =
            (self.sql.prepare("DELETE FROM entries WHERE key = ? RETURNING block")?, Vec::new());
        for key in keys {
            held.extend(delete.query_map([key], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>()?);
        }
        let (keys, mut removed) = (keys.iter().map(|key| key.cast_unsigned()).collect::<HashSet<_>>(), 0);
        for &id in held.iter().collect::<BTreeSet<_>>() {
            let (old, mut new) =
                (Block::find(&self.sql, "WHERE id = ?", [id], self.width)?, Block { id, ..Block::default() });
            for (key, template) in
                old.keys.iter().zip(old.templates.chunks_exact(self.width)).filter(|(key, _)| !keys.contains(key))
            {
                new.keys.push(*key);
                new.templates.extend_from_slice(template);
            }
            removed += old.keys.len() - new.keys.len();
            new.store(&self.sql)?;
        }
        require_total(held.len(), removed)?;
        self.count(-(removed as i64)).map(|()| removed)
    }

    fn build_index(&self) -> Outcome<()> {
        Err(no_index())
    }

    fn commit(self: Box<Self>, erase: bool) -> Outcome<()> {
        self.sql.commit()?;
        // Until the log is written back and emptied, the old pages are still on disk.
        let erased = if erase { self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") } else { Ok(()) };
        erased.map_err(|error| Problem::Store(format!("they are removed, but not yet erased from the disk ({error})")))
    }
}
