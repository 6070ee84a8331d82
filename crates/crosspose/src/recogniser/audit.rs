//! Looking for wrong labels in a gallery.

use std::collections::{BTreeMap, HashSet};

use crosspose_core::{Progress, Rows, Vectors};
use crosspose_search::{Euclidean, Index, Search, squared_distance};
use rayon::prelude::*;
use serde::Serialize;

use super::{Recogniser, SampleInfo};
use crate::error::{Error, Result};
use crate::identification::gather_evidence;
use crate::linkage::{Cluster, median, nearest_clusters};

/// A sample's distance to an identity is the mean over this many of its nearest samples, so that one wrong label there
/// does not decide it.
const NEIGHBOURS: usize = 3;
/// The number of nearest other identities that a sample is compared with in that way.
const RIVALS: usize = 3;
/// A sample is listed if another identity is at less than this share of the distance to its own.
const MISLABEL_RATIO: f32 = 0.85;
/// Two identities are listed only if they are at less than this share of the usual distance to the nearest identity.
const DUPLICATE_RATIO: f32 = 0.8;
/// They must also be within this many times the usual distance between one identity's samples.
const SPREAD_RATIO: f32 = 2.0;
/// Two people are listed if one's faces would match the other's at this rate.
const FACE_RATE: f64 = 0.01;
/// Samples that are searched for between two reports of progress.
const SAMPLES_PER_STEP: usize = 4096;

/// Something in a gallery that is likely to be wrong.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Suspicion {
    /// A sample is nearer to another identity than to its own.
    Mislabel {
        /// The sample.
        #[serde(flatten)]
        sample: SampleInfo,
        /// The identity that it looks like.
        likely: String,
        /// Its distance to that identity over its distance to its own. Smaller is more suspect.
        ratio: f32,
    },
    /// Two names seem to be of one identity.
    Duplicate {
        /// One name.
        identity: String,
        /// The other.
        likely: String,
        /// The mean distance between their samples.
        distance: f32,
    },
}

/// A gallery's samples, in memory.
struct Contents {
    templates: Vectors,
    samples: Vec<SampleInfo>,
    names: Vec<String>,
    /// For each name.
    identities: Vec<Cluster>,
}

impl Recogniser {
    /// Lists likely mislabels, the most suspect first, and then identities that seem to have two names. It holds all the
    /// templates in memory, and compares every pair.
    pub fn audit(&self, progress: Progress<'_>) -> Result<Vec<Suspicion>> {
        let snapshot = self.gallery.snapshot()?;
        let model = self.model_of(&snapshot)?;
        if !model.encoder.plain_distance().is_euclidean() {
            return Err(Error::NoEmbedding(model.method().name()));
        }
        let mut templates = Vectors::zeros(0, snapshot.schema().width);
        let mut samples = Vec::new();
        snapshot.for_each(|sample| {
            templates.extend(Rows::new(&sample.template, sample.template.len()));
            samples.push(SampleInfo::of(sample));
            progress.step("reading templates", samples.len(), snapshot.counts().samples).map_err(Error::from)
        })?;
        let contents = Contents::new(model.encoder.plain(templates.rows()).into_owned(), samples);
        let evidence = gather_evidence(&model, &snapshot, contents.templates.rows().slice(0..0))?;
        drop(snapshot);

        let duplicates = contents.duplicates(evidence.face_threshold(FACE_RATE, contents.names.len()), progress)?;
        let same: HashSet<(usize, usize)> = duplicates.iter().flat_map(|&(a, b, _)| [(a, b), (b, a)]).collect();
        let name = |identity: usize| contents.names[identity].clone();
        let mislabel = |(row, likely, ratio): (usize, usize, f32)| Suspicion::Mislabel {
            sample: contents.samples[row].clone(),
            likely: name(likely),
            ratio,
        };
        let duplicate = |(a, b, distance)| Suspicion::Duplicate { identity: name(a), likely: name(b), distance };
        Ok(contents
            .mislabels(&same, progress)?
            .into_iter()
            .map(mislabel)
            .chain(duplicates.into_iter().map(duplicate))
            .collect())
    }
}

impl Contents {
    fn new(templates: Vectors, samples: Vec<SampleInfo>) -> Self {
        let mut rows: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (row, sample) in samples.iter().enumerate() {
            rows.entry(sample.identity.clone().unwrap_or_default()).or_default().push(row);
        }
        let identities = rows.values().map(|members| Cluster::of(templates.rows(), members)).collect();
        Self { templates, samples, names: rows.into_keys().collect(), identities }
    }

    /// Pairs of identities and their mean distance, nearest first. With no `threshold`, a pair must be more like one
    /// identity's own samples than like the usual pair of neighbours.
    fn duplicates(&self, threshold: Option<f32>, progress: Progress<'_>) -> Result<Vec<(usize, usize, f32)>> {
        let all: Vec<usize> = (0..self.identities.len()).collect();
        let nearest = nearest_clusters(&self.identities, &all, &all, progress)?;
        let threshold = threshold.unwrap_or_else(|| {
            let between = median(nearest.iter().flatten().map(|(_, distance)| *distance)).unwrap_or_default();
            let within = median(self.identities.iter().filter_map(Cluster::spread));
            let like_one = within.map_or(between / 2.0, |within| (SPREAD_RATIO * within).min(within.midpoint(between)));
            like_one.min(DUPLICATE_RATIO * between)
        });
        let pairs = nearest
            .into_iter()
            .enumerate()
            .filter_map(|(a, other)| other.map(|(b, distance)| (a.min(b), a.max(b), distance)));
        let mut pairs: Vec<_> = pairs.filter(|pair| pair.2 <= threshold).collect();
        pairs.sort_by(|a, b| a.2.total_cmp(&b.2));
        let mut listed = HashSet::new();
        pairs.retain(|&(a, b, _)| listed.insert((a, b)));
        Ok(pairs)
    }

    /// Samples, the identities that they look like, and their ratios, least first. Pairs that are the `same` are left out.
    fn mislabels(&self, same: &HashSet<(usize, usize)>, progress: Progress<'_>) -> Result<Vec<(usize, usize, f32)>> {
        let mut owners = vec![0; self.samples.len()];
        for (identity, cluster) in self.identities.iter().enumerate() {
            cluster.members.iter().for_each(|&row| owners[row] = identity as u64);
        }
        let index = Index::new(self.templates.rows(), &owners);
        let mut found = Vec::new();
        for first in (0..owners.len()).step_by(SAMPLES_PER_STEP) {
            progress.step("comparing", first, owners.len())?;
            let mut search =
                Search::new(&Euclidean, self.templates.rows().slice(first..first + SAMPLES_PER_STEP), RIVALS + 1);
            search.scan_index(&index);
            found.par_extend(search.finish().into_par_iter().enumerate().filter_map(|(offset, nearest)| {
                let row = first + offset;
                let own = owners[row] as usize;
                let own_distance = self.distance(row, own)?;
                let rivals = nearest
                    .iter()
                    .map(|found| found.identity as usize)
                    .filter(|&other| other != own && !same.contains(&(own, other)));
                let ratios = rivals.filter_map(|other| Some((row, other, self.distance(row, other)? / own_distance)));
                ratios.filter(|rival| rival.2 < MISLABEL_RATIO).min_by(|a, b| a.2.total_cmp(&b.2))
            }));
        }
        found.sort_by(|a, b| a.2.total_cmp(&b.2));
        Ok(found)
    }

    /// A sample's mean distance to an identity's nearest other samples. None if there is no other.
    fn distance(&self, row: usize, identity: usize) -> Option<f32> {
        let others = self.identities[identity].members.iter().filter(|&&other| other != row);
        let mut distances: Vec<f32> =
            others.map(|&other| squared_distance(self.templates.row(row), self.templates.row(other))).collect();
        let count = NEIGHBOURS.min(distances.len());
        distances.select_nth_unstable_by(count.checked_sub(1)?, f32::total_cmp);
        Some(distances[..count].iter().sum::<f32>() / count as f32)
    }
}
