//! One trial: every probe against one gallery.

use std::collections::HashSet;
use std::ops::Range;

use rayon::prelude::*;

use crate::cameras::Cameras;
use crate::error::Error;
use crate::label::{Label, MAX_POSE_GROUPS};
use crate::outcome::{Identities, Outcome, RankBy};
use crate::roc::{FirstPass, Roc, SecondPass};

/// The number of distances that are asked for at a time.
const BLOCK_DISTANCES: usize = 1 << 22;
/// Up to this many distances are kept for the second pass; more are asked for again.
const KEPT_DISTANCES: usize = 1 << 24;

/// The results of one trial.
#[derive(Debug, Clone)]
pub struct Assessment {
    /// One for each probe, in order. At least one has a mate.
    pub outcomes: Vec<Outcome>,
    /// The number of things that are ranked: identities, or under the camera rule gallery rows.
    pub ranks: usize,
    /// The ROC of each probe's distance to each identity. None if there are no impostors.
    pub roc: Option<Roc>,
}

/// Scores a trial. `distances` gives, for a range of probes, each one's distance to every gallery row. In a large
/// trial it is asked for each range twice, and must answer alike.
pub fn assess<E: From<Error>>(
    gallery: &[Label],
    probes: &[Label],
    distances: impl FnMut(Range<usize>) -> Result<Vec<f32>, E>,
) -> Result<Assessment, E> {
    assess_with_cameras(gallery, probes, None, distances)
}

/// Scores a trial as [`assess`] does, under the camera rule if there are `cameras`.
pub fn assess_with_cameras<E: From<Error>>(
    gallery: &[Label],
    probes: &[Label],
    cameras: Option<&Cameras>,
    mut distances: impl FnMut(Range<usize>) -> Result<Vec<f32>, E>,
) -> Result<Assessment, E> {
    check_labels(gallery, probes, cameras)?;
    let identities = Identities::new(gallery);
    let width = gallery.len();
    let (rank_by, ranks) = match cameras {
        Some(_) => (RankBy::Row, width),
        None => (RankBy::Identity, identities.distinct().len()),
    };
    let block_size = (BLOCK_DISTANCES / width).max(rayon::current_num_threads());
    let blocks = || (0..probes.len()).step_by(block_size).map(|start| start..probes.len().min(start + block_size));
    let mut fetch = |rows: Range<usize>| Ok::<_, E>(checked_block(distances(rows.clone())?, rows, width)?);

    let mut outcomes: Vec<Outcome> = Vec::new();
    let mut first = FirstPass::new();
    let mut kept = Vec::new();
    for rows in blocks() {
        let block = fetch(rows.clone())?;
        let shares = on_each_thread(rows, &block, |share, distances| {
            let mut pass = FirstPass::new();
            let outcome = |(probe, row): (usize, &[f32])| {
                let eligible = |enrolled| cameras.is_none_or(|cameras| !cameras.are_same(probe, enrolled));
                identities.outcome(probes[probe], row, rank_by, eligible, |distance| pass.add_impostor(distance))
            };
            let outcomes: Vec<Outcome> = share.zip(distances.chunks_exact(width)).map(outcome).collect();
            (outcomes, pass)
        });
        for (share, pass) in shares {
            outcomes.extend(share);
            first.merge(&pass);
        }
        if probes.len() * width <= KEPT_DISTANCES {
            kept.push(block);
        }
    }

    let genuine: Vec<f32> = outcomes.iter().filter_map(|outcome| Some(outcome.mate?.distance)).collect();
    if genuine.is_empty() {
        return Err(Error::NoMatesAcrossCameras.into());
    }
    let Some(thresholds) = first.finish(&genuine) else {
        return Ok(Assessment { outcomes, ranks, roc: None });
    };
    let mut second = SecondPass::new(&thresholds);
    let mut kept = kept.into_iter();
    for rows in blocks() {
        let block = kept.next().map_or_else(|| fetch(rows.clone()), Ok)?;
        let passes = on_each_thread(rows, &block, |share, distances| {
            let mut pass = SecondPass::new(&thresholds);
            for (&probe, row) in probes[share].iter().zip(distances.chunks_exact(width)) {
                identities.impostors(probe, row).for_each(|distance| pass.add_impostor(distance));
            }
            pass
        });
        passes.iter().for_each(|pass| second.merge(pass));
    }
    Ok(Assessment { outcomes, ranks, roc: Some(second.finish()) })
}

fn check_labels(gallery: &[Label], probes: &[Label], cameras: Option<&Cameras>) -> Result<(), Error> {
    let enrolled: HashSet<usize> = gallery.iter().map(|label| label.identity).collect();
    if !probes.iter().any(|probe| enrolled.contains(&probe.identity)) {
        return Err(Error::NoMates);
    }
    if gallery.iter().chain(probes).any(|label| label.pose >= Some(MAX_POSE_GROUPS)) {
        return Err(Error::TooManyPoses);
    }
    for (labels, cameras) in cameras.into_iter().flat_map(|all| [(gallery, &all.gallery), (probes, &all.probes)]) {
        if cameras.len() != labels.len() {
            return Err(Error::CameraCount { expected: labels.len(), found: cameras.len() });
        }
    }
    Ok(())
}

/// The block, if it has `width` finite distances for each of `probes`.
fn checked_block(block: Vec<f32>, probes: Range<usize>, width: usize) -> Result<Vec<f32>, Error> {
    if block.len() != probes.len() * width {
        return Err(Error::Shape { expected: probes.len() * width, found: block.len() });
    }
    match block.iter().position(|distance| !distance.is_finite()) {
        Some(index) => Err(Error::NotANumber { probe: probes.start + index / width, row: index % width }),
        None => Ok(block),
    }
}

/// Gives each thread one share of a block's probes, with their distances.
fn on_each_thread<T: Send>(
    probes: Range<usize>,
    block: &[f32],
    work: impl Fn(Range<usize>, &[f32]) -> T + Sync,
) -> Vec<T> {
    let width = block.len() / probes.len();
    let share = probes.len().div_ceil(rayon::current_num_threads());
    let work_on = |(index, distances): (usize, &[f32])| {
        let start = probes.start + index * share;
        work(start..start + distances.len() / width, distances)
    };
    block.par_chunks(share * width).enumerate().map(work_on).collect()
}
