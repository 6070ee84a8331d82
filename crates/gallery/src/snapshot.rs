//! Reading one state of a gallery, whatever its store.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use crosspose_search::{Neighbour, Rows};
use xxhash_rust::xxh3::xxh3_64;

use crate::FORMAT_VERSION;
use crate::backend::{begin_creation, store_at};
use crate::cache::Cache;
use crate::entry::{Entry, Record, digest, key, to_bytes};
use crate::error::{Error, Problem, Result, StoreResult, WithContext, require_total};
use crate::format1::Directory;
use crate::progress::{Progress, Step, report};
use crate::query::Query;
use crate::sample::{Added, Counts, Sample};
use crate::schema::Schema;
use crate::state::{Revision, State};
use crate::store::{Filter, Header, Transaction, sorted_set};

/// What the snapshots of one gallery share.
#[derive(Default)]
pub(crate) struct Caches {
    /// By the model's checksum and the fingerprint.
    schema: Cache<(u64, u64), Schema>,
    /// By its checksum.
    decision: Cache<u64, [u8]>,
    format1: Cache<Revision, (Arc<Schema>, Arc<Directory>)>,
}

/// The gallery as it was at one moment, whatever is written meanwhile.
///
/// A removal cannot be erased while an earlier snapshot is alive, so drop it before committing one.
pub struct Snapshot<'a> {
    pub(crate) location: &'a Path,
    pub(crate) transaction: Box<dyn Transaction + 'a>,
    pub(crate) state: State,
    pub(crate) schema: Arc<Schema>,
    pub(crate) decision: Arc<[u8]>,
    /// Present in a gallery of format 1.
    pub(crate) directory: Option<Arc<Directory>>,
}

/// The model, with its checksum in place of the fingerprint.
fn read_model(transaction: &dyn Transaction) -> StoreResult<Schema> {
    let schema = transaction.model()?;
    if schema.width == 0 || schema.checksum() != schema.fingerprint {
        return Err(Problem::damaged("its model does not match its checksum"));
    }
    Ok(schema)
}

impl<'a> Snapshot<'a> {
    pub(crate) fn new(
        location: &'a Path,
        transaction: Box<dyn Transaction + 'a>,
        caches: &Caches,
    ) -> StoreResult<Self> {
        let state = match transaction.header()? {
            Header::Format1 { stamp } => return Self::of_format1(location, transaction, caches, stamp),
            Header::Format2 { state } => State::decode(&state)?,
        };
        let schema = caches.schema.get_or_read((state.model_checksum, state.fingerprint), || {
            let stored = read_model(transaction.as_ref())?;
            if stored.fingerprint != state.model_checksum {
                return Err(Problem::damaged("its model was replaced"));
            }
            Ok(Arc::new(Schema { fingerprint: state.fingerprint, ..stored }))
        })?;
        let decision = caches.decision.get_or_read(state.decision_checksum, || {
            let decision = transaction.decision()?;
            if xxh3_64(&decision) != state.decision_checksum {
                return Err(Problem::damaged("its decision does not match its checksum"));
            }
            Ok(decision.into())
        })?;
        Ok(Self { location, transaction, state, schema, decision, directory: None })
    }

    fn of_format1(
        location: &'a Path,
        transaction: Box<dyn Transaction + 'a>,
        caches: &Caches,
        stamp: u64,
    ) -> StoreResult<Self> {
        let contents = caches.format1.get_or_read(Revision { origin: transaction.origin(), stamp }, || {
            let schema = Arc::new(read_model(transaction.as_ref())?);
            let directory = Arc::new(Directory::read(transaction.as_ref())?);
            Ok(Arc::new((schema, directory)))
        })?;
        let (schema, directory) = contents.as_ref().clone();
        let state = State {
            stamp,
            counts: directory.counts,
            last_id: directory.counts.samples as u64,
            ..State::empty(schema.fingerprint, schema.fingerprint)
        };
        Ok(Self { location, transaction, state, schema, decision: Arc::default(), directory: Some(directory) })
    }

    /// Names this state, so that a caller can tell whether what it derived from an earlier snapshot still holds.
    pub fn revision(&self) -> Revision {
        Revision { origin: self.transaction.origin(), stamp: self.state.stamp }
    }

    /// The version of the stored layout. The first change brings it up to [`FORMAT_VERSION`].
    pub fn format_version(&self) -> i32 {
        if self.directory.is_some() { 1 } else { FORMAT_VERSION }
    }

    /// The model and the templates' shape. Snapshots share one allocation for as long as it is unchanged.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The decision's state, which the gallery never interprets. It is shared as the schema is, and empty in format 1.
    pub fn decision(&self) -> &Arc<[u8]> {
        &self.decision
    }

    /// How many identities, samples and strangers there are. Nothing more is read.
    pub fn counts(&self) -> Counts {
        self.state.counts
    }

    /// Each probe's nearest identities with their distances, nearest first. There is never a partial answer.
    pub fn search(&self, query: &Query<'_>) -> Result<Vec<Vec<(String, f32)>>> {
        let search = || {
            let width = self.schema.width;
            if query.distance.is_euclidean() && query.probes.width() != width {
                return Err(Problem::BadTemplate(width));
            }
            let found = self.transaction.search(query, width, self.state.counts.samples)?;
            let names = self.names(found.iter().flatten().map(|neighbour| neighbour.identity.cast_signed()))?;
            let named = |neighbour: &Neighbour| {
                let name = names.get(&neighbour.identity.cast_signed()).ok_or_else(Problem::lost_name)?;
                Ok((name.clone(), neighbour.distance))
            };
            found.iter().map(|neighbours| neighbours.iter().map(named).collect()).collect()
        };
        search().with_context(self.location)
    }

    /// Every identity with its number of samples, in order of name.
    pub fn identities(&self) -> Result<Vec<(String, usize)>> {
        let mut identities = BTreeMap::new();
        self.for_each_batch(|entries| {
            for entry in entries.iter().filter(|entry| !entry.stranger) {
                let name = entry.verified_identity().with_context(self.location)?;
                *identities.entry(name.to_owned()).or_default() += 1;
            }
            Result::Ok(())
        })?;
        Ok(identities.into_iter().collect())
    }

    /// Visits every sample of every identity in order of id, with its features. Strangers are left out.
    pub fn for_each<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&Sample<'_>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.for_each_batch(|mut entries| {
            entries.retain(|entry| !entry.stranger);
            self.whole_samples(&entries).with_context(self.location)?.iter().try_for_each(&mut visit)
        })
    }

    /// The samples of each of these identities in order of id, without features. A name that is not enrolled has none.
    pub fn samples_of(&self, identities: &[&str]) -> Result<Vec<Vec<Sample<'static>>>> {
        let keys = sorted_set(identities.iter().map(|name| key(name)));
        let samples = self.entries(Filter::Keys(&keys)).and_then(|entries| self.samples(&entries));
        let mut by_name: HashMap<String, Vec<Sample<'static>>> = HashMap::new();
        for sample in samples.with_context(self.location)? {
            by_name.entry(sample.identity.to_string()).or_default().push(sample);
        }
        Ok(identities.iter().map(|&name| by_name.get(name).cloned().unwrap_or_default()).collect())
    }

    /// The first sample of each of `limit` identities, without features. They are those whose names have the least
    /// hashes, in that order: a fair draw that is the same in every store, and that few enrolments change.
    pub fn first_samples(&self, limit: usize) -> Result<Vec<Sample<'static>>> {
        let limit = limit.min(self.state.counts.identities);
        let mut entries = self.entries(Filter::FirstOfLeastKeys(limit)).with_context(self.location)?;
        entries.sort_by_key(|entry| entry.key);
        self.samples(&entries).with_context(self.location)
    }

    /// For each row, the id and identity of every sample whose template equals it bit for bit. Strangers are left out.
    pub fn copies_of(&self, templates: Rows<'_>) -> Result<Vec<Vec<(u64, String)>>> {
        let digests = sorted_set(templates.iter().map(digest));
        let mut entries = self.entries(Filter::Digests(&digests)).with_context(self.location)?;
        entries.retain(|entry| !entry.stranger);
        let samples = self.samples(&entries).with_context(self.location)?;
        let mut by_template: HashMap<_, Vec<(u64, String)>> = HashMap::new();
        for sample in &samples {
            by_template.entry(to_bytes(&sample.template)).or_default().push((sample.id, sample.identity.to_string()));
        }
        Ok(templates.iter().map(|row| by_template.get(&to_bytes(row)).cloned().unwrap_or_default()).collect())
    }

    /// The samples of known strangers in order of id, with their features. Their `identity` only groups them.
    pub fn strangers(&self) -> Result<Vec<Sample<'static>>> {
        if self.state.counts.strangers == 0 {
            return Ok(Vec::new());
        }
        let read = || {
            let entries = self.entries(Filter::Strangers)?;
            require_total(self.state.counts.strangers, entries.len())?;
            self.whole_samples(&entries)
        };
        read().with_context(self.location)
    }

    /// Reads everything, and checks the store's structure and every checksum.
    pub fn check(&self) -> Result<Counts> {
        let counts = self.state.counts;
        self.transaction.check(self.schema.width, counts.samples).with_context(self.location)?;
        self.strangers()?;
        let mut keys = HashSet::new();
        self.for_each(|sample| {
            keys.insert(key(&sample.identity));
            Result::Ok(())
        })?;
        if keys.len() != counts.identities {
            return Err(Problem::lost_name()).with_context(self.location);
        }
        Ok(counts)
    }

    /// Creates a gallery that holds all of this one, with the same ids, or creates nothing. Strangers are copied, but
    /// not counted in the result. Fails with [`Problem::Exists`] if the location has a gallery.
    pub fn copy_to(&self, location: &Path, progress: Progress<'_>) -> Result<Added> {
        let store = store_at(location).with_context(location)?;
        let (mut target, empty) =
            begin_creation(store.as_ref(), &self.schema, &self.decision, &[]).with_context(location)?;
        let mut done = 0;
        self.for_each_batch(|entries| {
            let samples = self.whole_samples(&entries).with_context(self.location)?;
            let records: Vec<_> =
                samples.iter().zip(&entries).map(|(sample, entry)| Record::new(sample, entry.stranger)).collect();
            target.insert(&records).with_context(location)?;
            done += records.len();
            report(progress, Step::Working { done, total: self.total() }).with_context(location)
        })?;
        let state = State { counts: self.state.counts, last_id: self.state.last_id, ..empty };
        target.commit(&state.encode()).with_context(location)?;
        Ok(Added { samples: state.counts.samples, duplicates: 0 })
    }

    /// The number of samples, with those of strangers.
    pub(crate) fn total(&self) -> usize {
        self.state.counts.samples + self.state.counts.strangers
    }

    /// The entries that a filter selects, in order of id.
    pub(crate) fn entries(&self, filter: Filter<'_>) -> StoreResult<Vec<Entry>> {
        let mut entries = match &self.directory {
            Some(directory) => directory.entries(self.transaction.as_ref(), filter)?,
            None => self.transaction.entries(filter)?,
        };
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }

    /// The next `limit` entries after the one with this id, strangers too.
    pub(crate) fn entries_after(&self, id: i64, limit: usize) -> StoreResult<Vec<Entry>> {
        let entries = self.entries(Filter::After { id, limit })?;
        if entries.first().is_some_and(|first| first.id <= id) || !entries.is_sorted_by(|a, b| a.id < b.id) {
            return Err(Problem::damaged("its samples are out of order"));
        }
        Ok(entries)
    }

    /// Visits every entry in order of id, strangers too, and fails if any is lost.
    pub(crate) fn for_each_batch<E: From<Error>>(
        &self,
        mut visit: impl FnMut(Vec<Entry>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut last_id = 0;
        let mut seen = 0;
        loop {
            let entries = self.entries_after(last_id, self.schema.batch_size()).with_context(self.location)?;
            let Some(last) = entries.last() else { break };
            last_id = last.id;
            seen += entries.len();
            visit(entries)?;
        }
        Ok(require_total(self.total(), seen).with_context(self.location)?)
    }

    /// The name for each of these keys that is enrolled.
    pub(crate) fn names(&self, keys: impl IntoIterator<Item = i64>) -> StoreResult<HashMap<i64, String>> {
        let entries = self.entries(Filter::FirstOfKeys(&sorted_set(keys)))?;
        entries.iter().map(|entry| Ok((entry.key, entry.verified_identity()?.to_owned()))).collect()
    }

    /// The entries' samples, without features.
    fn samples(&self, entries: &[Entry]) -> StoreResult<Vec<Sample<'static>>> {
        let templates = self.transaction.templates(entries)?;
        entries.iter().zip(templates).map(|(entry, template)| entry.to_sample(template, None)).collect()
    }

    /// The entries' samples, with features.
    pub(crate) fn whole_samples(&self, entries: &[Entry]) -> StoreResult<Vec<Sample<'static>>> {
        if self.directory.is_some() {
            return self.samples(entries);
        }
        let values = self.transaction.templates(entries)?.into_iter().zip(self.transaction.features(entries)?);
        entries
            .iter()
            .zip(values)
            .map(|(entry, (template, features))| entry.to_sample(template, Some(features)))
            .collect()
    }
}
