//! Sorting unlabelled subjects into identities.

use std::cmp::Reverse;
use std::collections::HashMap;

use crosspose_core::{Progress, Rows, Side};
use crosspose_dataset::{Record, write_manifest};
use crosspose_decision::{Evidence, Score};
use crosspose_search::squared_distance;
use serde::Serialize;

use crate::answer::whole_pixels;
use crate::error::{Error, Result};
use crate::examples::evenly_spaced;
use crate::extraction::Purpose;
use crate::input::Input;
use crate::job::Job;
use crate::linkage::{Cluster, agglomerate, median, nearest_clusters};
use crate::model::Model;
use crate::output::Output;

/// Two clusters of faces merge if a stranger's face would match as well at this rate. It is lenient, since a mean over
/// several faces varies less than one face does.
const FACE_RATE: f64 = 0.1;
/// The threshold for faces is set again this often, as the number of people becomes clearer.
const FACE_ROUNDS: usize = 6;
/// The number of subjects from which typical distances are taken.
const SUBJECTS_SAMPLED: usize = 256;

/// The cluster of one subject.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Membership {
    /// Its image's path as it was written, or its row.
    pub probe: String,
    /// Its index in the input.
    #[serde(skip)]
    pub row: usize,
    /// Its box as `[x, y, width, height]` in pixels: the input's own, or else the detector's.
    #[serde(rename = "box")]
    pub bounds: Option<[i64; 4]>,
    /// Clusters count from 1, the largest first. None for a subject that is left alone.
    pub cluster: Option<usize>,
}

impl Model {
    /// Sorts every subject of every row into identities, by average linkage, and lists them in input order.
    ///
    /// `threshold` is the greatest mean distance at which two clusters merge. By default it follows from how strangers'
    /// faces score, or for other features from the subjects' own distances.
    pub fn cluster(&self, input: &Input, threshold: Option<f32>, job: &Job<'_>) -> Result<Vec<Membership>> {
        if !self.encoder.plain_distance().is_euclidean() {
            return Err(Error::NoEmbedding(self.method.name()));
        }
        threshold.map(|threshold| crosspose_core::require_non_negative("threshold", threshold.into())).transpose()?;
        let batch = self.read(input, &input.all(), Purpose::Identification, job)?;
        let templates = self.encoder.templates(
            Side::Gallery,
            batch.features.rows(),
            &self.poses_of(input, &batch),
            job.progress,
        )?;
        let plain = self.encoder.plain(templates.rows());
        let plain = plain.rows();

        // Poor faces are alike whoever they show, so they may join a cluster but not form one.
        let (poor, clear): (Vec<usize>, Vec<usize>) =
            (0..plain.len()).partition(|&subject| batch.observation(input, subject).is_poor);
        let clusters = copies(plain, &clear);
        let (mut clusters, threshold) = match (threshold, self.encoder.score()) {
            (None, Score::FaceCosine) => cluster_faces(plain, clusters, job.progress)?,
            (given, _) => {
                let threshold = given.map_or_else(|| natural_threshold(plain, &clusters, job.progress), Ok)?;
                (agglomerate(clusters, threshold, job.progress)?, threshold)
            }
        };
        let formed = clusters.len();
        clusters.extend(copies(plain, &poor));
        let [hosts, guests] = [0..formed, formed..clusters.len()].map(Vec::from_iter);
        for (&guest, host) in guests.iter().zip(nearest_clusters(&clusters, &guests, &hosts, job.progress)?) {
            if let Some((host, _)) = host.filter(|&(_, distance)| distance <= threshold) {
                let members = std::mem::take(&mut clusters[guest].members);
                clusters[host].members.extend(members);
            }
        }

        let membership = |(subject, cluster): (usize, Option<usize>)| Membership {
            probe: input.listing.name(batch.rows[subject]),
            row: batch.rows[subject],
            bounds: batch.observation(input, subject).bounds.map(whole_pixels),
            cluster,
        };
        Ok(numbers(clusters, plain.len()).into_iter().enumerate().map(membership).collect())
    }
}

/// The clusters, and the threshold that they ended at. The more people there are, the closer some two of them come, so
/// the threshold starts as for a gallery of every face, and loosens as clusters merge.
fn cluster_faces(faces: Rows<'_>, mut clusters: Vec<Cluster>, progress: Progress<'_>) -> Result<(Vec<Cluster>, f32)> {
    let mut threshold = 0.0f32;
    for round in 0..FACE_ROUNDS {
        let firsts: Vec<usize> = clusters.iter().map(|cluster| cluster.members[0]).collect();
        // At first one person's faces are still apart, so they say nothing of strangers.
        let measured = if round == 0 { 0 } else { SUBJECTS_SAMPLED };
        for count in [0, measured] {
            let evidence = Evidence::of_unsorted_faces(faces.select(&evenly_spaced(&firsts, count)).rows());
            threshold = threshold.max(evidence.face_threshold(FACE_RATE, clusters.len()).unwrap_or_default());
        }
        clusters = agglomerate(clusters, threshold, progress)?;
    }
    Ok((clusters, threshold))
}

/// A cluster for each distinct template among `subjects`.
fn copies(templates: Rows<'_>, subjects: &[usize]) -> Vec<Cluster> {
    let mut groups: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for &subject in subjects {
        groups.entry(bytemuck::cast_slice(templates.row(subject))).or_default().push(subject);
    }
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.sort_unstable();
    groups.iter().map(|members| Cluster::of(templates, members)).collect()
}

/// The geometric mean of two typical distances: to the nearest neighbour, which is mostly of the same identity, and
/// between any two subjects, which mostly are not.
fn natural_threshold(templates: Rows<'_>, clusters: &[Cluster], progress: Progress<'_>) -> Result<f32> {
    let all: Vec<usize> = (0..clusters.len()).collect();
    let sampled = evenly_spaced(&all, SUBJECTS_SAMPLED);
    let nearest = nearest_clusters(clusters, &sampled, &all, progress)?;
    let near = median(nearest.into_iter().flatten().map(|(_, distance)| distance));
    let template = |place: usize| templates.row(clusters[sampled[place]].members[0]);
    let pairs = (0..sampled.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    let far = median(pairs.map(|(a, b)| squared_distance(template(a), template(b))));
    Ok(near.zip(far).map_or(0.0, |(near, far)| near.sqrt() * far.sqrt()))
}

/// Each of `count` subjects' cluster number.
fn numbers(mut clusters: Vec<Cluster>, count: usize) -> Vec<Option<usize>> {
    clusters.retain(|cluster| cluster.members.len() > 1);
    clusters.sort_by_cached_key(|cluster| (Reverse(cluster.members.len()), cluster.members.iter().min().copied()));
    let mut numbers = vec![None; count];
    for (number, cluster) in (1..).zip(clusters) {
        cluster.members.into_iter().for_each(|subject| numbers[subject] = Some(number));
    }
    numbers
}

/// Writes a manifest that enrols each cluster as `cluster-N`, and each subject that is alone as `single-N`.
pub fn write_clusters(input: &Input, memberships: &[Membership], output: Output) -> Result<()> {
    let mut singles = 0;
    let mut records = Vec::new();
    for &Membership { row, bounds, cluster, .. } in memberships {
        singles += usize::from(cluster.is_none());
        let identity = cluster.map_or(format!("single-{singles}"), |number| format!("cluster-{number}"));
        let mut record = Record { identity: Some(identity), split: None, ..input.listing.records()[row].clone() };
        record.path = input.listing.image_path(row).map(|path| output.relative(&path));
        if let Some(bounds) = bounds.filter(|_| record.crop().is_none()) {
            record.region.get_or_insert_default().crop = Some(bounds.map(|value| value as f64));
        }
        if let Some(region) = &mut record.region {
            region.landmarks = input.listing.landmarks_path(row).map(|path| output.relative(&path));
        }
        records.push(record);
    }
    output.write(|out| write_manifest(&records, out))
}
