//! Cross-validation over a list of pairs: what each fold may learn from, and which pairs may set its threshold.

use std::collections::{BTreeSet, HashMap, HashSet};

use crosspose_dataset::{Listing, Pair, Split};
use crosspose_eval::Protocol;

use super::leaks;
use super::results::PairCounts;
use crate::error::Result;

/// Each fold takes a fit, so more than this are refused.
const MAX_FOLDS: usize = 1000;
/// From this many folds, one can be kept out of training to set a learned method's threshold.
const FOLDS_FOR_VALIDATION: usize = 3;

/// One fold. Nothing in it but `test` shares an identity or an image with `test`.
pub(super) struct Fold {
    /// The indices of the pairs that are tested.
    pub test: Vec<usize>,
    /// The indices of the other folds' pairs. They set the threshold of a method that learns nothing.
    pub others: Vec<usize>,
    /// Those of `others` that set a learned method's threshold. Its training pairs would make that far too strict.
    pub validation: Vec<usize>,
    /// The samples to learn from.
    pub train: Vec<usize>,
}

/// A list of pairs in folds.
pub(super) struct PairFolds<'a> {
    pub pairs: &'a [Pair],
    pub folds: Vec<Fold>,
    /// For each sample, the first sample of its identity.
    pub identities: Vec<usize>,
    /// Whether the listing's own identities agree with the pairs. If not, they are passed over.
    trusts_names: bool,
}

impl<'a> PairFolds<'a> {
    pub fn new(listing: &Listing, pairs: &'a [Pair]) -> Result<Self> {
        let records = listing.records();
        if let Some(row) = pairs.iter().flat_map(samples).find(|&row| row >= records.len()) {
            return Err(crosspose_core::Error::PairOutOfRange { row, rows: records.len() }.into());
        }
        let numbers: Vec<usize> = pairs.iter().map(|pair| pair.fold).collect::<BTreeSet<_>>().into_iter().collect();
        if !(1..=MAX_FOLDS).contains(&numbers.len()) {
            let problem = format!("the pairs are in {} folds, and there must be 1 to {MAX_FOLDS}", numbers.len());
            return Err(crosspose_eval::Error::Protocol(problem).into());
        }
        let named = link_identities(listing, pairs, true);
        let trusts_names = pairs.iter().all(|pair| pair.same || named[pair.a] != named[pair.b]);
        let identities = if trusts_names { named } else { link_identities(listing, pairs, false) };

        let marked = (0..records.len()).filter(|&row| records[row].split == Some(Split::Train));
        let used: Vec<usize> =
            pairs.iter().flat_map(samples).chain(marked).collect::<BTreeSet<_>>().into_iter().collect();
        let images = leaks::images(listing, &used, false);
        // Whether a sample shares an identity or an image with some of the pairs.
        let overlap_with = |indices: &[usize]| {
            let rows = || indices.iter().flat_map(|&index| samples(&pairs[index]));
            let own_identities: HashSet<usize> = rows().map(|row| identities[row]).collect();
            let own_images: HashSet<_> = rows().filter_map(|row| images.get(&row)).collect();
            let (identities, images) = (&identities, &images);
            move |row: usize| {
                own_identities.contains(&identities[row])
                    || images.get(&row).is_some_and(|image| own_images.contains(image))
            }
        };
        let fold = |position: usize| {
            let test: Vec<usize> = (0..pairs.len()).filter(|&index| pairs[index].fold == numbers[position]).collect();
            let is_tested = overlap_with(&test);
            let others: Vec<usize> =
                (0..pairs.len()).filter(|&index| !samples(&pairs[index]).into_iter().any(&is_tested)).collect();
            let mut train: Vec<usize> = used.iter().copied().filter(|&row| !is_tested(row)).collect();
            let mut validation = others.clone();
            if numbers.len() >= FOLDS_FOR_VALIDATION {
                let next = numbers[(position + 1) % numbers.len()];
                validation.retain(|&index| pairs[index].fold == next);
                let is_validating = overlap_with(&validation);
                train.retain(|&row| !is_validating(row));
            }
            Fold { test, others, validation, train }
        };
        let folds = (0..numbers.len()).map(fold).collect();
        Ok(Self { pairs, folds, identities, trusts_names })
    }

    /// A copy of the listing in which every sample has its identity, or a made-up name for that.
    pub fn labelled(&self, listing: &Listing) -> Listing {
        let mut labelled = listing.clone();
        for (record, &first) in labelled.records_mut().iter_mut().zip(&self.identities) {
            let name = listing.records()[first].identity.clone().filter(|_| self.trusts_names);
            record.identity = Some(name.unwrap_or_else(|| format!("#{first}")));
        }
        labelled
    }

    /// The distinct samples of some pairs, in order: their first ones as the gallery, and their second ones as probes.
    pub fn sides(&self, indices: &[usize]) -> Protocol {
        let side = |sample: fn(&Pair) -> usize| {
            indices.iter().map(|&index| sample(&self.pairs[index])).collect::<BTreeSet<_>>().into_iter().collect()
        };
        Protocol { train: Vec::new(), gallery: side(|pair| pair.a), probes: side(|pair| pair.b) }
    }

    /// The samples that each fold trains on and tests.
    pub fn protocols(&self) -> Vec<Protocol> {
        self.folds.iter().map(|fold| Protocol { train: fold.train.clone(), ..self.sides(&fold.test) }).collect()
    }

    pub fn counts(&self) -> PairCounts {
        let genuine = self.pairs.iter().filter(|pair| pair.same).count();
        PairCounts { folds: self.folds.len(), genuine, impostor: self.pairs.len() - genuine }
    }

    /// What a reader should know of the folds, given whether any method `learns`.
    pub fn notes(&self, learns: bool) -> Vec<String> {
        let PairCounts { folds, genuine, impostor } = self.counts();
        let counts = format!("{genuine} genuine and {impostor} impostor pairs");
        let mut notes = vec![match folds {
            1 => format!("{counts} in one fold. There is no accuracy, since no other fold can set the threshold."),
            _ => format!(
                "{counts} in {folds} folds. Each fold's threshold comes from the others, and rates are means over folds."
            ),
        }];
        if learns && folds >= FOLDS_FOR_VALIDATION {
            notes.push("A method that learns takes its threshold from the next fold, and trains on the rest.".into());
        } else if learns && folds > 1 {
            notes.push("With two folds, a method that learns takes its threshold from its own training pairs.".into());
        }
        if self.folds.iter().any(|fold| fold.test.len() + fold.others.len() < self.pairs.len()) {
            notes.push(
                "The folds share identities or images. Those of a fold do not train for it or set its threshold, and \
                 there is no accuracy if that leaves too few pairs."
                    .into(),
            );
        }
        if !self.trusts_names {
            notes.push(
                "The input's identities contradict the pairs, so identities are taken from the genuine pairs.".into(),
            );
        }
        notes
    }
}

fn samples(pair: &Pair) -> [usize; 2] {
    [pair.a, pair.b]
}

/// For each sample, the first one that genuine pairs link it to, and with `by_name` equal identities too. These are
/// the connected components, by union-find.
fn link_identities(listing: &Listing, pairs: &[Pair], by_name: bool) -> Vec<usize> {
    let mut first_of_name = HashMap::new();
    let mut parents: Vec<usize> = Vec::new();
    for (row, record) in listing.records().iter().enumerate() {
        let name = record.identity.as_deref().filter(|_| by_name);
        parents.push(name.map_or(row, |name| *first_of_name.entry(name).or_insert(row)));
    }
    for pair in pairs.iter().filter(|pair| pair.same) {
        let [a, b] = samples(pair).map(|row| find_root(&mut parents, row));
        parents[a.max(b)] = a.min(b);
    }
    (0..parents.len()).map(|row| find_root(&mut parents, row)).collect()
}

/// The root of a row's tree. It halves the path on its way.
fn find_root(parents: &mut [usize], mut row: usize) -> usize {
    while parents[row] != row {
        parents[row] = parents[parents[row]];
        row = parents[row];
    }
    row
}
