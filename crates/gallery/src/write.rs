//! Adding and removing templates.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};

use crate::block::{Block, digest, identity_key};
use crate::error::{Outcome, Problem, Result};
use crate::file::Gallery;

/// A template to enrol.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    /// Whose it is.
    pub identity: &'a str,
    /// Where it came from, for people to read. The file is never needed again.
    pub source: Cow<'a, str>,
    /// As wide as the gallery's templates.
    pub template: &'a [f32],
}

/// What an enrolment did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Added {
    /// Templates that are new.
    pub templates: usize,
    /// Templates that their identity already had.
    pub duplicates: usize,
}

impl Gallery {
    /// Adds all of `entries` or none. A template that its identity already has is not added again.
    pub fn add(&mut self, entries: &[Entry<'_>]) -> Result<Added> {
        self.blame(self.add_entries(entries))
    }

    /// Removes all of these identities or, if one is not enrolled, none. Their templates and names are overwritten
    /// in the file. Returns the number of templates removed.
    pub fn remove(&mut self, identities: &[impl AsRef<str>]) -> Result<usize> {
        self.blame(self.remove_identities(&identities.iter().map(AsRef::as_ref).collect()))
    }

    fn begin(&self) -> Outcome<Transaction<'_>> {
        Ok(Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?)
    }

    fn add_entries(&self, entries: &[Entry<'_>]) -> Outcome<Added> {
        let width = self.width;
        let usable = |entry: &Entry<'_>| entry.template.len() == width && entry.template.iter().all(|v| v.is_finite());
        if !entries.par_iter().all(usable) {
            return Err(Problem::BadTemplate(self.width));
        }
        // In the index's order, inserts touch each page once, and an identity's templates end up together.
        let locate = |(index, entry): (usize, &Entry<'_>)| {
            (identity_key(entry.identity).cast_signed(), digest(entry.template), index)
        };
        let mut order: Vec<_> = entries.par_iter().enumerate().map(locate).collect();
        order.par_sort_unstable();

        let transaction = self.begin()?;
        let mut block = Block::find(&transaction, "ORDER BY id DESC LIMIT 1", [], self.width)?;
        let (mut added, mut changed) = (0, false);
        let mut insert = transaction.prepare("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)")?;
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            let owner = stored_name(&transaction, group[0].0)?.unwrap_or_else(|| entries[group[0].2].identity.into());
            for &(key, digest, index) in group {
                let Entry { identity, source, template } = &entries[index];
                if *identity != owner {
                    return Err(Problem::KeyCollision(owner, (*identity).into()));
                }
                if block.is_full() {
                    if std::mem::take(&mut changed) {
                        block.store(&transaction)?;
                    }
                    block = Block { id: block.id + 1, ..Block::default() };
                }
                if insert.execute(params![key, digest, identity, source, block.id])? == 1 {
                    block.keys.push(key.cast_unsigned());
                    block.templates.extend_from_slice(template);
                    (added, changed) = (added + 1, true);
                }
            }
        }
        drop(insert);
        if changed {
            block.store(&transaction)?;
        }
        transaction.execute("UPDATE totals SET templates = templates + ?", [added as i64])?;
        transaction.commit()?;
        Ok(Added { templates: added, duplicates: entries.len() - added })
    }

    fn remove_identities(&self, identities: &BTreeSet<&str>) -> Outcome<usize> {
        let transaction = self.begin()?;
        let mut blocks = BTreeSet::new();
        for &identity in identities {
            let mut delete =
                transaction.prepare_cached("DELETE FROM entries WHERE key = ? AND identity = ? RETURNING block")?;
            let held = delete.query_map(params![identity_key(identity).cast_signed(), identity], |row| row.get(0))?;
            match held.collect::<rusqlite::Result<Vec<i64>>>()? {
                held if held.is_empty() => return Err(Problem::UnknownIdentity(identity.into())),
                held => blocks.extend(held),
            }
        }
        let (keys, mut removed) = (identities.iter().map(|name| identity_key(name)).collect::<HashSet<_>>(), 0);
        for id in blocks {
            let old = Block::find(&transaction, "WHERE id = ?", [id], self.width)?;
            let mut new = Block { id, ..Block::default() };
            for (key, template) in
                old.keys.iter().zip(old.templates.chunks_exact(self.width)).filter(|(key, _)| !keys.contains(key))
            {
                new.keys.push(*key);
                new.templates.extend_from_slice(template);
            }
            removed += old.keys.len() - new.keys.len();
            new.store(&transaction)?;
        }
        transaction.execute("UPDATE totals SET templates = templates - ?", [removed as i64])?;
        transaction.commit()?;
        // Until the log is written back and emptied, the old pages are still on disk.
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(removed)
    }
}

pub(crate) fn stored_name(transaction: &Transaction<'_>, key: i64) -> Outcome<Option<String>> {
    let mut select = transaction.prepare_cached("SELECT identity FROM entries WHERE key = ? LIMIT 1")?;
    Ok(select.query_row([key], |row| row.get(0)).optional()?)
}
