//! Changing a gallery, whatever its store.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::backend::check_width;
use crate::entry::{Entry, Record, key};
use crate::error::{Error, Problem, Result, StoreResult, WithContext, require_total};
use crate::progress::{Progress, Step, report, wait_for};
use crate::sample::{Added, Sample};
use crate::schema::Schema;
use crate::snapshot::{Caches, Snapshot};
use crate::state::random_stamp;
use crate::store::{Filter, Store, sorted_set};

/// How long a writer waits for another.
const WRITER_TIMEOUT: Duration = Duration::from_secs(3600);
/// How long an erasure waits for earlier readers.
const READERS_TIMEOUT: Duration = Duration::from_secs(600);

/// One change to a gallery, which nobody else sees until [`commit`](Self::commit). If it is dropped, or if any of its
/// steps fails, none of it is made.
pub struct Writer<'a> {
    /// The gallery with the steps so far.
    view: Snapshot<'a>,
    store: &'a dyn Store,
    caches: &'a Caches,
    progress: Progress<'a>,
    /// Whether a step has begun and not succeeded.
    aborted: bool,
    /// Whether the change leaves something to erase.
    erases: bool,
}

impl<'a> Writer<'a> {
    pub(crate) fn begin(
        location: &'a Path,
        store: &'a dyn Store,
        caches: &'a Caches,
        progress: Progress<'a>,
    ) -> StoreResult<Self> {
        let transaction = wait_for(progress, Step::WaitingForWriter, WRITER_TIMEOUT, || store.try_write())?
            .ok_or_else(|| Problem::Store("another writer has held it for an hour".into()))?;
        let mut view = Snapshot::new(location, transaction, caches)?;
        if view.directory.take().is_some() {
            view.transaction.migrate()?;
        }
        Ok(Self { view, store, caches, progress, aborted: false, erases: false })
    }

    /// The gallery as this change has left it so far.
    pub fn snapshot(&self) -> &Snapshot<'a> {
        &self.view
    }

    /// The schema as of this change. No other writer can replace it before the commit.
    pub fn schema(&self) -> &Arc<Schema> {
        self.view.schema()
    }

    /// Enrols samples, and numbers them in the order given. One whose identity already has its template is left out.
    /// Memory does not grow with the number of calls.
    pub fn add(&mut self, samples: &[Sample<'_>]) -> Result<Added> {
        self.step(|writer| writer.add_reporting(samples, false))
    }

    /// Adds samples of known strangers, which are never searched, listed or counted as identities.
    pub fn add_strangers(&mut self, samples: &[Sample<'_>]) -> Result<Added> {
        self.step(|writer| writer.add_reporting(samples, true))
    }

    /// Removes identities, all of which must be enrolled, and returns the number of their samples. A name whose
    /// removal ended in [`Problem::NotErased`] or was killed may be given again.
    pub fn remove_identities(&mut self, identities: &[impl AsRef<str>]) -> Result<usize> {
        self.step(|writer| {
            let names: Vec<&str> = identities.iter().map(AsRef::as_ref).collect();
            let keys = sorted_set(names.iter().map(|name| key(name)));
            let entries = writer.view.entries(Filter::Keys(&keys))?;
            let enrolled: HashSet<&str> = entries.iter().map(|entry| entry.identity.as_str()).collect();
            let is_known = |name: &str| enrolled.contains(name) || writer.view.state.unerased.contains(&key(name));
            if let Some(&unknown) = names.iter().find(|name| !is_known(name)) {
                return Err(Problem::UnknownIdentity(unknown.into()));
            }
            writer.view.state.unerased.extend(keys);
            writer.delete(&entries)?;
            Ok(entries.len())
        })
    }

    /// Removes samples of identities or of strangers, all of which must exist, and returns their number.
    pub fn remove_samples(&mut self, ids: &[u64]) -> Result<usize> {
        self.step(|writer| {
            let ids = sorted_set(ids.iter().map(|id| id.cast_signed()));
            let entries = writer.view.entries(Filter::Ids(&ids))?;
            let is_known = |id: &i64| {
                entries.binary_search_by_key(id, |entry| entry.id).is_ok() || writer.view.state.unerased.contains(id)
            };
            if let Some(unknown) = ids.iter().find(|id| !is_known(id)) {
                return Err(Problem::UnknownSample(unknown.cast_unsigned()));
            }
            writer.view.state.unerased.extend(ids);
            writer.delete(&entries)?;
            Ok(entries.len())
        })
    }

    /// Gives a sample to another identity, or a stranger's to another group. It keeps its id, unless that identity
    /// already has its template: then it is a duplicate, and is removed.
    pub fn relabel(&mut self, id: u64, identity: &str) -> Result<Added> {
        self.step(|writer| {
            let entries = writer.view.entries(Filter::Ids(&[id.cast_signed()]))?;
            if entries.is_empty() {
                return Err(Problem::UnknownSample(id));
            }
            writer.reassign(&entries, identity)
        })
    }

    /// Gives every sample of `old` to `new`, as [`relabel`](Self::relabel) does. If `new` is enrolled, the two merge.
    pub fn rename(&mut self, old: &str, new: &str) -> Result<Added> {
        self.step(|writer| {
            let entries = writer.view.entries(Filter::Keys(&[key(old)]))?;
            if entries.first().is_none_or(|entry| entry.identity != old) {
                return Err(Problem::UnknownIdentity(old.into()));
            }
            let mut moved = Added::default();
            for batch in entries.chunks(writer.schema().batch_size()) {
                moved += writer.reassign(batch, new)?;
            }
            Ok(moved)
        })
    }

    /// Replaces the decision's state.
    pub fn set_decision(&mut self, decision: &[u8]) -> Result<()> {
        self.step(|writer| {
            writer.view.state.decision_checksum = xxh3_64(decision);
            writer.view.decision = decision.into();
            writer.view.transaction.set_decision(decision)
        })
    }

    /// Replaces the schema and every template, those of strangers too. `encode` is given the samples in batches, in
    /// order of id and with their features. It must set each template to one of the new width, and may set the
    /// features. Whatever else it changes is ignored.
    pub fn reencode<E: From<Error>>(
        &mut self,
        new: &Schema,
        mut encode: impl FnMut(&mut [Sample<'static>]) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let location = self.view.location;
        self.guarded(|writer| {
            check_width(new).with_context(location)?;
            let batch_size = new.batch_size().min(writer.schema().batch_size());
            writer.set_schema(new).with_context(location)?;
            let total = writer.view.total();
            let mut last_id = 0;
            let mut done = 0;
            loop {
                let entries = writer.view.entries_after(last_id, batch_size).with_context(location)?;
                let Some(last) = entries.last() else { break };
                last_id = last.id;
                let stored = writer.view.whole_samples(&entries).with_context(location)?;
                let mut encoded = stored.clone();
                encode(&mut encoded)?;
                writer.replace_values(&entries, stored, encoded).with_context(location)?;
                done += entries.len();
                report(writer.progress, Step::Working { done, total }).with_context(location)?;
            }
            Ok(require_total(total, done).with_context(location)?)
        })
    }

    pub(crate) fn build_index(&mut self) -> Result<()> {
        self.step(|writer| writer.view.transaction.build_index(writer.view.schema.width))
    }

    /// Makes the change, and then erases what it removed or replaced. Erasing waits for snapshots that are older than
    /// the change, and holds up nobody. If it fails or is cancelled, the error is [`Problem::NotErased`], and the
    /// change stands.
    pub fn commit(self) -> Result<()> {
        let Self { view, store, caches, progress, aborted, erases } = self;
        let location = view.location;
        if aborted {
            return Err(Problem::Aborted).with_context(location);
        }
        view.transaction.commit(&view.state.encode()).with_context(location)?;
        if erases {
            erase(store, progress).map_err(|reason| Problem::NotErased(reason.to_string())).with_context(location)?;
            // If this fails, the only effect is that the removal may be repeated.
            let _ = mark_erased(location, store, caches, &view.state.unerased);
        }
        Ok(())
    }

    /// Runs one step of the change. If it fails or panics, the change can no longer be committed.
    fn guarded<T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&mut Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        if self.aborted {
            Err(Problem::Aborted).with_context(self.view.location)?;
        }
        self.aborted = true;
        self.view.state.stamp = random_stamp();
        let result = work(self)?;
        self.aborted = false;
        Ok(result)
    }

    /// As [`guarded`](Self::guarded), for a step whose errors are all about this gallery.
    fn step<T>(&mut self, work: impl FnOnce(&mut Self) -> StoreResult<T>) -> Result<T> {
        self.guarded(|writer| work(writer).with_context(writer.view.location))
    }

    fn add_reporting(&mut self, samples: &[Sample<'_>], stranger: bool) -> StoreResult<Added> {
        let mut added = Added::default();
        for batch in samples.chunks(self.schema().batch_size()) {
            added += self.add_batch(batch, stranger)?;
            report(self.progress, Step::Working { done: added.samples + added.duplicates, total: samples.len() })?;
        }
        Ok(added)
    }

    fn add_batch(&mut self, samples: &[Sample<'_>], stranger: bool) -> StoreResult<Added> {
        let width = self.schema().width;
        let records =
            samples.iter().map(|sample| Record::checked(sample, stranger, width)).collect::<StoreResult<_>>()?;
        let mut records = self.without_duplicates(records)?;
        for record in &mut records {
            self.view.state.last_id += 1;
            record.entry.id = self.view.state.last_id.cast_signed();
        }
        self.insert(&records)?;
        Ok(Added { samples: records.len(), duplicates: samples.len() - records.len() })
    }

    /// The records whose identity has their template neither in the gallery nor in an earlier record.
    fn without_duplicates<'r>(&self, mut records: Vec<Record<'r>>) -> StoreResult<Vec<Record<'r>>> {
        let digests = sorted_set(records.iter().map(|record| record.entry.digest));
        let owner_and_template = |entry: &Entry| (entry.stranger, entry.identity.clone(), entry.digest);
        let mut seen: HashSet<_> =
            self.view.entries(Filter::Digests(&digests))?.iter().map(owner_and_template).collect();
        records.retain(|record| seen.insert(owner_and_template(&record.entry)));
        Ok(records)
    }

    /// Stores records, and counts them.
    fn insert(&mut self, records: &[Record<'_>]) -> StoreResult<()> {
        let enrolled = || records.iter().map(|record| &record.entry).filter(|entry| !entry.stranger);
        let mut names = self.view.names(enrolled().map(|entry| entry.key))?;
        let known_before = names.len();
        for entry in enrolled() {
            let owner = names.entry(entry.key).or_insert_with(|| entry.identity.clone());
            if *owner != entry.identity {
                return Err(Problem::KeyCollision(owner.clone(), entry.identity.clone()));
            }
        }
        let counts = &mut self.view.state.counts;
        counts.identities += names.len() - known_before;
        counts.samples += enrolled().count();
        counts.strangers += records.len() - enrolled().count();
        self.view.transaction.insert(records)
    }

    /// Deletes entries with their templates and features, and counts what remains.
    fn delete(&mut self, entries: &[Entry]) -> StoreResult<()> {
        self.erases = true;
        self.view.transaction.delete(entries)?;
        let enrolled = || entries.iter().filter(|entry| !entry.stranger);
        let keys = sorted_set(enrolled().map(|entry| entry.key));
        let remaining = self.view.entries(Filter::FirstOfKeys(&keys))?.len();
        let less = |count: usize, removed| count.checked_sub(removed).ok_or(Problem::damaged("its counts are wrong"));
        let counts = &mut self.view.state.counts;
        counts.identities = less(counts.identities + remaining, keys.len())?;
        counts.samples = less(counts.samples, enrolled().count())?;
        counts.strangers = less(counts.strangers, entries.len() - enrolled().count())?;
        Ok(())
    }

    /// Moves entries to another identity, under the same ids.
    fn reassign(&mut self, entries: &[Entry], identity: &str) -> StoreResult<Added> {
        let mut samples = self.view.whole_samples(entries)?;
        for sample in &mut samples {
            sample.identity = identity.to_owned().into();
        }
        self.delete(entries)?;
        let records = samples.iter().zip(entries).map(|(sample, entry)| Record::new(sample, entry.stranger)).collect();
        let records = self.without_duplicates(records)?;
        self.insert(&records)?;
        Ok(Added { samples: records.len(), duplicates: entries.len() - records.len() })
    }

    fn set_schema(&mut self, schema: &Schema) -> StoreResult<()> {
        self.erases = true;
        self.view.state.fingerprint = schema.fingerprint;
        self.view.state.model_checksum = schema.checksum();
        self.view.schema = Arc::new(schema.clone());
        self.view.transaction.set_model(schema)
    }

    /// Stores the entries' samples again, with the templates and features of `encoded`.
    fn replace_values(
        &mut self,
        entries: &[Entry],
        mut samples: Vec<Sample<'static>>,
        encoded: Vec<Sample<'static>>,
    ) -> StoreResult<()> {
        for (sample, encoded) in samples.iter_mut().zip(encoded) {
            sample.template = encoded.template;
            sample.features = encoded.features;
        }
        let width = self.schema().width;
        let records = samples.iter().zip(entries).map(|(sample, entry)| Record::checked(sample, entry.stranger, width));
        let records = records.collect::<StoreResult<Vec<_>>>()?;
        self.view.transaction.delete(entries)?;
        self.view.transaction.insert(&records)
    }
}

fn erase(store: &dyn Store, progress: Progress<'_>) -> StoreResult<()> {
    let mut try_erase = store.erasure()?;
    wait_for(progress, Step::WaitingForReaders, READERS_TIMEOUT, || Ok(try_erase()?.then_some(())))?
        .ok_or_else(|| Problem::Store("an earlier reader has not ended in ten minutes".into()))
}

/// Forgets the keys and ids of what has been erased. It does not wait behind a long change.
fn mark_erased(location: &Path, store: &dyn Store, caches: &Caches, erased: &BTreeSet<i64>) -> StoreResult<()> {
    if erased.is_empty() {
        return Ok(());
    }
    let timeout = Duration::from_secs(1);
    let Some(transaction) = wait_for(crate::progress::SILENT, Step::WaitingForWriter, timeout, || store.try_write())?
    else {
        return Ok(());
    };
    let Snapshot { transaction, mut state, .. } = Snapshot::new(location, transaction, caches)?;
    if state.unerased.is_disjoint(erased) {
        return Ok(());
    }
    state.unerased.retain(|removed| !erased.contains(removed));
    transaction.commit(&state.encode())
}
