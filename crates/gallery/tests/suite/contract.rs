//! Random changes, made to a gallery and to a plain list of samples, must leave the two alike.

use std::collections::BTreeSet;
use std::path::Path;

use crosspose_gallery::*;
use crosspose_search::{Euclidean, Rows, squared_distance};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::*;

const NAMES: [&str; 7] = ["ada", "bo", "Bo", "=1+1');--%I\"한", "two\nlines", "-1", ""];
/// Few enough that distances tie, and with those that a conversion to text could change.
const VALUES: [f32; 6] = [0.0, 1.0, -0.0, 0.1, 1e-42, -1.0];

#[derive(Debug, Clone)]
enum Action {
    Add { samples: Vec<(usize, usize)>, stranger: bool },
    RemoveIdentity(usize),
    RemoveSample(u64),
    Relabel(u64, usize),
    Rename(usize, usize),
    SetDecision(Vec<u8>),
    Reencode { narrow: bool },
}

#[derive(Debug, Clone)]
struct Change {
    actions: Vec<Action>,
    commits: bool,
    /// Whether a snapshot from before this change is kept through the next few.
    is_watched: bool,
}

fn changes() -> impl Strategy<Value = Vec<Change>> {
    let name = || 0..NAMES.len();
    let action = prop_oneof![
        8 => (vec((name(), 0..40usize), 0..25), prop::bool::weighted(0.2))
            .prop_map(|(samples, stranger)| Action::Add { samples, stranger }),
        2 => name().prop_map(Action::RemoveIdentity),
        2 => (0..30u64).prop_map(Action::RemoveSample),
        2 => (0..30u64, name()).prop_map(|(id, name)| Action::Relabel(id, name)),
        1 => (name(), name()).prop_map(|(old, new)| Action::Rename(old, new)),
        1 => vec(any::<u8>(), 0..4).prop_map(Action::SetDecision),
        1 => any::<bool>().prop_map(|narrow| Action::Reencode { narrow }),
    ];
    let change = (vec(action, 1..4), prop::bool::weighted(0.85), prop::bool::weighted(0.15));
    vec(change.prop_map(|(actions, commits, is_watched)| Change { actions, commits, is_watched }), 4..14)
}

fn template(seed: usize, width: usize) -> Vec<f32> {
    (0..width).map(|index| VALUES[seed / [1, 6, 36][index % 3] % 6]).collect()
}

fn sample(name: usize, seed: usize, width: usize) -> Sample<'static> {
    Sample {
        id: 0,
        identity: NAMES[name].into(),
        source: format!("{seed}.png").into(),
        bounds: seed.is_multiple_of(2).then_some([1.0, 2.5, 3.0, seed as f64]),
        pose: seed.is_multiple_of(3).then_some(-30.0),
        quality: vec![0.5; seed % 2].into(),
        features: vec![seed as f32; seed % 4 * width].into(),
        template: template(seed, width).into(),
    }
}

/// Gives many samples the same template.
fn reencode(sample: &mut Sample<'_>, width: usize) {
    sample.template = template(sample.id as usize % 9, width).into();
    sample.features.to_mut().push(7.0);
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

#[derive(Clone)]
struct Model {
    /// Each sample with whether it is a stranger's, in order of id.
    rows: Vec<(Sample<'static>, bool)>,
    last_id: u64,
    width: usize,
    decision: Vec<u8>,
}

impl Model {
    fn samples(&self, of_strangers: bool) -> Vec<Sample<'static>> {
        self.rows.iter().filter(|(_, stranger)| *stranger == of_strangers).map(|(sample, _)| sample.clone()).collect()
    }

    /// Inserts the rows that are no duplicates. One with the id 0 gets a new id.
    fn insert(&mut self, rows: Vec<(Sample<'static>, bool)>) -> Added {
        let mut added = Added::default();
        for (mut new, stranger) in rows {
            let is_same = |old: &Sample<'_>| old.identity == new.identity && bits(&old.template) == bits(&new.template);
            if self.rows.iter().any(|(old, kind)| *kind == stranger && is_same(old)) {
                added.duplicates += 1;
                continue;
            }
            if new.id == 0 {
                self.last_id += 1;
                new.id = self.last_id;
            }
            added.samples += 1;
            self.rows.push((new, stranger));
        }
        self.rows.sort_by_key(|(sample, _)| sample.id);
        added
    }

    fn take_identity(&mut self, name: usize) -> Vec<(Sample<'static>, bool)> {
        self.rows.extract_if(.., |(sample, stranger)| !*stranger && sample.identity == NAMES[name]).collect()
    }

    fn take_sample(&mut self, id: u64) -> Vec<(Sample<'static>, bool)> {
        self.rows.extract_if(.., |(sample, _)| sample.id == id).collect()
    }

    fn reassign(&mut self, mut rows: Vec<(Sample<'static>, bool)>, name: usize) -> Option<Added> {
        rows.iter_mut().for_each(|(sample, _)| sample.identity = NAMES[name].into());
        (!rows.is_empty()).then(|| self.insert(rows))
    }

    /// Acts on both, and says whether that succeeded. A removal that is repeated may succeed with nothing to remove.
    fn act(&mut self, action: &Action, writer: &mut Writer<'_>, full_width: usize) -> bool {
        let agree_on_count = |result: Result<usize>, expected: usize| {
            assert_eq!(*result.as_ref().unwrap_or(&0), expected, "{result:?}");
            result.is_ok()
        };
        let agree = |result: Result<Added>, expected: Option<Added>| {
            assert_eq!(result.as_ref().ok(), expected.as_ref(), "{result:?}");
            result.is_ok()
        };
        match *action {
            Action::Add { ref samples, stranger } => {
                let samples: Vec<_> = samples.iter().map(|&(name, seed)| sample(name, seed, self.width)).collect();
                let result = if stranger { writer.add_strangers(&samples) } else { writer.add(&samples) };
                agree(result, Some(self.insert(samples.into_iter().map(|sample| (sample, stranger)).collect())))
            }
            Action::RemoveIdentity(name) => {
                agree_on_count(writer.remove_identities(&[NAMES[name]]), self.take_identity(name).len())
            }
            Action::RemoveSample(id) => agree_on_count(writer.remove_samples(&[id]), self.take_sample(id).len()),
            Action::Relabel(id, name) => {
                let rows = self.take_sample(id);
                agree(writer.relabel(id, NAMES[name]), self.reassign(rows, name))
            }
            Action::Rename(old, new) => {
                let rows = self.take_identity(old);
                agree(writer.rename(NAMES[old], NAMES[new]), self.reassign(rows, new))
            }
            Action::SetDecision(ref decision) => {
                self.decision.clone_from(decision);
                writer.set_decision(decision).unwrap();
                true
            }
            Action::Reencode { narrow } => {
                let width = if narrow { full_width / 2 } else { full_width };
                self.width = width;
                self.rows.iter_mut().for_each(|(sample, _)| reencode(sample, width));
                let encode = |batch: &mut [Sample<'static>]| {
                    batch.iter_mut().for_each(|sample| reencode(sample, width));
                    Result::Ok(())
                };
                writer.reencode(&schema(width), encode).unwrap();
                true
            }
        }
    }

    fn nearest(&self, probe: &[f32], k: usize) -> Vec<(String, f32)> {
        let measure = |sample: Sample<'_>| (sample.identity.to_string(), squared_distance(probe, &sample.template));
        let mut found: Vec<_> = self.samples(false).into_iter().map(measure).collect();
        found.sort_by(|a, b| a.1.total_cmp(&b.1).then(xxh3_64(a.0.as_bytes()).cmp(&xxh3_64(b.0.as_bytes()))));
        let mut seen = BTreeSet::new();
        found.into_iter().filter(|(name, _)| seen.insert(name.clone())).take(k).collect()
    }

    fn assert_matches(&self, snapshot: &Snapshot<'_>) {
        assert_eq!(**snapshot.schema(), schema(self.width));
        assert_eq!(**snapshot.decision(), self.decision);
        let (enrolled, strangers) = (self.samples(false), self.samples(true));
        assert!(all_samples(snapshot).unwrap() == enrolled && snapshot.strangers().unwrap() == strangers);

        let probes = [template(8, self.width), template(23, self.width)];
        let values = probes.concat();
        let rows = Rows::new(&values, self.width);
        for k in [1, 3, 100] {
            let found = snapshot.search(&Query::new(&Euclidean, rows, k)).unwrap();
            assert_eq!(found, probes.each_ref().map(|probe| self.nearest(probe, k)));
        }
        let copies_of = |probe: &Vec<f32>| -> Vec<_> {
            let copies = enrolled.iter().filter(|sample| bits(&sample.template) == bits(probe));
            copies.map(|sample| (sample.id, sample.identity.to_string())).collect()
        };
        assert_eq!(snapshot.copies_of(rows).unwrap(), probes.each_ref().map(copies_of));

        let by_name = NAMES.map(|name| -> Vec<_> {
            let named = enrolled.iter().filter(|sample| sample.identity == name);
            named.map(|sample| Sample { features: Vec::new().into(), ..sample.clone() }).collect()
        });
        assert!(snapshot.samples_of(&NAMES).unwrap() == by_name);
        let mut firsts: Vec<_> = by_name.iter().filter_map(|samples| samples.first().cloned()).collect();
        firsts.sort_by_key(|sample| xxh3_64(sample.identity.as_bytes()).cast_signed());
        assert!(snapshot.first_samples(3).unwrap() == firsts[..firsts.len().min(3)]);
        let counts = Counts { identities: firsts.len(), samples: enrolled.len(), strangers: strangers.len() };
        assert_eq!(snapshot.check().unwrap(), counts);
    }
}

/// Runs this many random lives of a gallery. `create` makes an empty one, given the life's number and the schema.
pub fn run(cases: u32, width: usize, create: impl Fn(usize, &Schema) -> Gallery) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() };
    let number = std::cell::Cell::new(0);
    let life = |changes: Vec<Change>| {
        let gallery = create(number.replace(number.get() + 1), &schema(width));
        let indexed = open(gallery.location()).with_index();
        let mut model = Model { rows: Vec::new(), last_id: 0, width, decision: Vec::new() };
        let mut watchers = Vec::new();
        for (round, change) in changes.iter().enumerate() {
            let before = gallery.snapshot().unwrap().revision();
            let handle = [&gallery, &indexed][round % 2];
            if change.is_watched {
                watchers.push((round, handle.snapshot().unwrap(), model.clone()));
            }
            let mut changed = model.clone();
            let mut writer = handle.write(if watchers.is_empty() { SILENT } else { IMPATIENT }).unwrap();
            if !change.actions.iter().all(|action| changed.act(action, &mut writer, width)) {
                assert_problem!(writer.commit(), Problem::Aborted);
            } else if change.commits {
                changed.assert_matches(writer.snapshot());
                if let error @ Err(_) = writer.commit() {
                    assert_problem!(error, Problem::NotErased(_) if !watchers.is_empty());
                }
                assert_ne!(gallery.snapshot().unwrap().revision(), before);
                model = changed;
            } else {
                drop(writer);
                assert_eq!(gallery.snapshot().unwrap().revision(), before);
            }
            model.assert_matches(&indexed.snapshot().unwrap());
            watchers.iter().for_each(|(_, snapshot, then)| then.assert_matches(snapshot));
            watchers.retain(|(since, ..)| round < since + 2);
        }
        let folder = tempfile::tempdir().unwrap();
        gallery.snapshot().unwrap().copy_to(&folder.path().join("copy"), SILENT).unwrap();
        model.assert_matches(&open(folder.path().join("copy")).snapshot().unwrap());
        Ok(())
    };
    TestRunner::new(Config { max_shrink_time: 5000, ..config }).run(&changes(), life).unwrap();
}

pub fn create_at(location: impl AsRef<Path>, schema: &Schema, shards: &[&Path]) -> Gallery {
    Gallery::create(location.as_ref(), schema, &[], shards).unwrap()
}

#[test]
fn a_file_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    run(24, 2400, |number, schema| create_at(folder.path().join(number.to_string()), schema, &[]));
}
