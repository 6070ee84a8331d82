//! Reading one state of the gallery.

use rusqlite::Transaction;

use crate::block::{Block, SELECT, digest, identity_key};
use crate::error::{Outcome, Problem, Result};
use crate::file::Gallery;
use crate::write::stored_name;

/// A scan hands over about this many values at a time.
const BATCH_VALUES: usize = 1 << 20;

/// How much a gallery holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    /// Distinct identities.
    pub identities: usize,
    /// Templates of all of them.
    pub templates: usize,
}

/// The gallery as it was at one moment, whatever is written meanwhile.
#[derive(Debug)]
pub struct Snapshot<'a> {
    gallery: &'a Gallery,
    transaction: Transaction<'a>,
    templates: usize,
}

impl Gallery {
    /// Starts reading.
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let begin = || {
            let transaction = self.connection.unchecked_transaction()?;
            let templates: i64 = transaction.query_row("SELECT templates FROM totals", [], |row| row.get(0))?;
            Ok(Snapshot { gallery: self, transaction, templates: templates as usize })
        };
        self.blame(begin())
    }
}

impl Snapshot<'_> {
    /// The number of templates.
    pub fn len(&self) -> usize {
        self.templates
    }

    /// Whether nobody is enrolled.
    pub fn is_empty(&self) -> bool {
        self.templates == 0
    }

    /// Hands over every template in batches: each row's [`identity_key`], and the rows one after another.
    ///
    /// On an error, the batches seen so far are not the whole gallery.
    pub fn scan(&self, mut visit: impl FnMut(&[u64], &[f32])) -> Result<()> {
        self.gallery.blame(self.scan_blocks(BATCH_VALUES, &mut |batch| visit(&batch.keys, &batch.templates)))
    }

    fn scan_blocks(&self, batch_values: usize, visit: &mut dyn FnMut(&Block)) -> Outcome<()> {
        let mut select = self.transaction.prepare(SELECT)?;
        let (mut rows, mut batch, mut seen, mut last) = (select.query([])?, Block::default(), 0, -1);
        let mut flush = |batch: &mut Block| {
            seen += batch.keys.len();
            visit(batch);
            batch.keys.clear();
            batch.templates.clear();
        };
        while let Some(row) = rows.next()? {
            batch.append(row, self.gallery.width)?;
            if std::mem::replace(&mut last, batch.id) >= batch.id {
                return Err(Problem::Damaged("its blocks are out of order".into()));
            }
            if batch.templates.len() >= batch_values {
                flush(&mut batch);
            }
        }
        if !batch.keys.is_empty() {
            flush(&mut batch);
        }
        self.require_total(seen)
    }

    fn require_total(&self, found: usize) -> Outcome<()> {
        let problem =
            || Problem::Damaged(format!("it should hold {} templates, but {found} were found", self.templates));
        if found == self.templates { Ok(()) } else { Err(problem()) }
    }

    /// The identity that a key from a scan stands for.
    pub fn name(&self, key: u64) -> Result<String> {
        self.gallery.blame(stored_name(&self.transaction, key.cast_signed()).and_then(|name| verified(name, key)))
    }

    /// Every identity with its number of templates, in order of name.
    pub fn identities(&self) -> Result<Vec<(String, usize)>> {
        let mut identities = Vec::new();
        self.gallery.blame(self.for_each_identity(&mut |name, count| identities.push((name, count))))?;
        identities.sort_unstable();
        Ok(identities)
    }

    /// Counts the identities and templates.
    pub fn counts(&self) -> Result<Counts> {
        let mut identities = 0;
        self.gallery.blame(self.for_each_identity(&mut |_, _| identities += 1))?;
        Ok(Counts { identities, templates: self.templates })
    }

    fn for_each_identity(&self, visit: &mut dyn FnMut(String, usize)) -> Outcome<()> {
        let mut select = self.transaction.prepare("SELECT key, identity, count(*) FROM entries GROUP BY key")?;
        let (mut rows, mut seen) = (select.query([])?, 0);
        while let Some(row) = rows.next()? {
            let (key, name, count): (i64, String, u32) = row.try_into()?;
            visit(verified(Some(name), key.cast_unsigned())?, count as usize);
            seen += count as usize;
        }
        self.require_total(seen)
    }

    /// Reads the whole file, and checks its structure, its checksums, and that names and templates belong together.
    pub fn check(&self) -> Result<Counts> {
        self.gallery.blame(self.cross_check())?;
        self.counts()
    }

    fn cross_check(&self) -> Outcome<()> {
        let verdict: String = self.transaction.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Problem::Damaged(verdict.replace('\n', " ")));
        }
        // Sums of hashes compare the two tables without holding either.
        let mark = |key: u64, digest: i64, block: i64| {
            xxhash_rust::xxh3::xxh3_64([key.cast_signed(), digest, block].map(i64::to_le_bytes).as_flattened())
        };
        let mut balance = 0u64;
        self.scan_blocks(0, &mut |block| {
            for (&key, template) in block.keys.iter().zip(block.templates.chunks_exact(self.gallery.width)) {
                balance = balance.wrapping_add(mark(key, digest(template), block.id));
            }
        })?;
        let mut select = self.transaction.prepare("SELECT key, digest, block, identity FROM entries")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (key, digest, block, name): (i64, i64, i64, String) = row.try_into()?;
            verified(Some(name), key.cast_unsigned())?;
            balance = balance.wrapping_sub(mark(key.cast_unsigned(), digest, block));
        }
        if balance == 0 { Ok(()) } else { Err(Problem::Damaged("its index does not match its templates".into())) }
    }
}

/// A key is its name's checksum.
fn verified(name: Option<String>, key: u64) -> Outcome<String> {
    name.filter(|name| identity_key(name) == key).ok_or_else(|| Problem::Damaged("an identity's name is lost".into()))
}
