//! Reading one state of a gallery, whatever its store.

use std::collections::BTreeSet;

use crate::error::{Error, Outcome, Problem, Result, blame};
use crate::gallery::Gallery;
use crate::store::{Entry, Query, Transaction, key};

/// How much a gallery holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    /// Distinct identities.
    pub identities: usize,
    /// Templates of all of them.
    pub templates: usize,
}

/// The gallery as it was at one moment, whatever is written meanwhile.
pub struct Snapshot<'a> {
    pub(crate) gallery: &'a Gallery,
    transaction: Box<dyn Transaction + 'a>,
    templates: usize,
}

impl Gallery {
    /// Starts reading. A gallery has one snapshot at a time.
    pub fn snapshot(&self) -> Result<Snapshot<'_>> {
        let transaction = blame(&self.place, self.store.begin(false))?;
        Ok(Snapshot { gallery: self, templates: blame(&self.place, transaction.len())?, transaction })
    }
}

impl Snapshot<'_> {
    fn blame<T>(&self, outcome: Outcome<T>) -> Result<T> {
        blame(&self.gallery.place, outcome)
    }

    /// The number of templates.
    pub fn len(&self) -> usize {
        self.templates
    }

    /// Whether nobody is enrolled.
    pub fn is_empty(&self) -> bool {
        self.templates == 0
    }

    /// Each probe's nearest identities with their distances, nearest first. There is never a partial answer.
    pub fn search(&self, query: &Query<'_>) -> Result<Vec<Vec<(String, f32)>>> {
        let search = || {
            let found = self.transaction.search(query)?;
            let keys: BTreeSet<i64> =
                found.iter().flatten().map(|neighbour| neighbour.identity.cast_signed()).collect();
            let names = self.transaction.names(&Vec::from_iter(keys))?;
            let name = |wanted: i64| {
                names.get(&wanted).filter(|name| key(name) == wanted).cloned().ok_or_else(Problem::lost_name)
            };
            found
                .iter()
                .map(|list| list.iter().map(|one| Ok((name(one.identity.cast_signed())?, one.distance))).collect())
                .collect()
        };
        self.blame(search())
    }

    /// Every identity with its number of templates, in order of name.
    pub fn identities(&self) -> Result<Vec<(String, usize)>> {
        let mut identities = Vec::new();
        self.for_each_identity(&mut |name, count| identities.push((name, count)))?;
        identities.sort_unstable();
        Ok(identities)
    }

    /// Counts the identities and templates.
    pub fn counts(&self) -> Result<Counts> {
        let mut identities = 0;
        self.for_each_identity(&mut |_, _| identities += 1).map(|()| Counts { identities, templates: self.templates })
    }

    fn for_each_identity(&self, visit: &mut dyn FnMut(String, usize)) -> Result<()> {
        let mut seen = 0;
        self.blame(self.transaction.identities(&mut |stored, name, count| {
            seen += count;
            if key(&name) != stored {
                return Err(Problem::lost_name());
            }
            visit(name, count);
            Ok(())
        }))?;
        self.blame(require_total(self.templates, seen))
    }

    /// Visits every entry, in an order that is the same each time within a snapshot.
    pub fn for_each<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&Entry<'_>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (mut seen, mut failure) = (0, None);
        let read = self.transaction.rows(&mut |row| {
            seen += 1;
            row.verify()?;
            failure = visit(row.entry).err();
            if failure.is_some() { Err(Problem::Cancelled) } else { Ok(()) }
        });
        failure.map_or_else(|| Ok(self.blame(read.and_then(|()| require_total(self.templates, seen)))?), Err)
    }

    /// Reads everything, and checks the store's structure and every checksum.
    pub fn check(&self) -> Result<Counts> {
        self.blame(self.transaction.check())?;
        self.for_each(|_| Result::Ok(()))?;
        self.counts()
    }
}

pub(crate) fn require_total(expected: usize, found: usize) -> Outcome<()> {
    if found == expected {
        Ok(())
    } else {
        Err(Problem::Damaged(format!("it should hold {expected} templates, but {found} were found")))
    }
}
