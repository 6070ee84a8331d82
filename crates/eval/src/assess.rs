//! One trial: every probe against one gallery.

use std::ops::Range;

use rayon::prelude::*;

use crate::outcome::{Identities, MAX_POSE_GROUPS, Outcome};
use crate::roc::{FirstPass, Roc, SecondPass};

/// Distances asked for at a time.
const BLOCK_DISTANCES: usize = 1 << 22;
/// Up to this many distances are kept for the second pass; more are asked for again.
const KEPT_DISTANCES: usize = 1 << 24;

/// Why distances cannot be assessed. Rows count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("the distance from probe {probe} to gallery row {row} is not a finite number")]
    NotANumber { probe: usize, row: usize },
    #[error("{found} distances were given where {expected} are needed")]
    Shape { expected: usize, found: usize },
    #[error("no probe's identity is in the gallery, so there is nothing to rank; check how identities are spelled")]
    NoMates,
    #[error("there are more than {MAX_POSE_GROUPS} pose groups")]
    TooManyPoses,
    #[error("{0}")]
    Protocol(String),
}

/// What is known of a probe or a gallery row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    /// The caller's number for the identity.
    pub identity: usize,
    /// The caller's number for the pose group, below [`MAX_POSE_GROUPS`].
    pub pose: Option<usize>,
}

/// The results of one trial.
#[derive(Debug, Clone)]
pub struct Assessment {
    /// One for each probe, in order. At least one has a mate.
    pub outcomes: Vec<Outcome>,
    /// The number of identities enrolled.
    pub identities: usize,
    /// Over each probe's distance to each identity; none if there are no impostors.
    pub roc: Option<Roc>,
}

/// Scores a trial. `distances` gives, for a range of probes, each one's distance to every gallery row. In a large
/// trial it is asked for each range twice, and must answer alike.
pub fn assess<E: From<Error>>(
    gallery: &[Label],
    probes: &[Label],
    mut distances: impl FnMut(Range<usize>) -> Result<Vec<f32>, E>,
) -> Result<Assessment, E> {
    let identities = Identities::new(gallery);
    let enrolled: std::collections::HashSet<_> = identities.distinct().iter().collect();
    if !probes.iter().any(|probe| enrolled.contains(&probe.identity)) {
        return Err(Error::NoMates.into());
    }
    if gallery.iter().chain(probes).any(|label| label.pose >= Some(MAX_POSE_GROUPS)) {
        return Err(Error::TooManyPoses.into());
    }
    let (width, step) = (gallery.len(), (BLOCK_DISTANCES / gallery.len()).max(rayon::current_num_threads()));
    let blocks = || (0..probes.len()).step_by(step).map(|start| start..probes.len().min(start + step));
    let mut fetch = |rows: Range<usize>| -> Result<Vec<f32>, E> {
        let block = distances(rows.clone())?;
        if block.len() != rows.len() * width {
            return Err(Error::Shape { expected: rows.len() * width, found: block.len() }.into());
        }
        match block.iter().position(|distance| !distance.is_finite()) {
            Some(at) => Err(Error::NotANumber { probe: rows.start + at / width, row: at % width }.into()),
            None => Ok(block),
        }
    };

    let (mut outcomes, mut first, mut kept) = (Vec::new(), FirstPass::new(), Vec::new());
    for rows in blocks() {
        let block = fetch(rows.clone())?;
        let judge = |labels: &[Label], block: &[f32]| {
            let mut pass = FirstPass::new();
            let judge = |(&label, row)| identities.judge(label, row, |distance| pass.add_impostor(distance));
            (labels.iter().zip(block.chunks_exact(width)).map(judge).collect::<Vec<_>>(), pass)
        };
        for (judged, pass) in share_out(&probes[rows], &block, judge) {
            outcomes.extend(judged);
            first.merge(&pass);
        }
        if probes.len() * width <= KEPT_DISTANCES {
            kept.push(block);
        }
    }

    let genuine = outcomes.iter().filter_map(|outcome: &Outcome| outcome.mate.map(|mate| mate.distance)).collect();
    let Some(plan) = first.finish(genuine) else {
        return Ok(Assessment { outcomes, identities: enrolled.len(), roc: None });
    };
    let (mut second, mut kept) = (SecondPass::new(&plan), kept.into_iter());
    for rows in blocks() {
        let block = kept.next().map_or_else(|| fetch(rows.clone()), Ok)?;
        let count = |labels: &[Label], block: &[f32]| {
            let mut pass = SecondPass::new(&plan);
            for (label, row) in labels.iter().zip(block.chunks_exact(width)) {
                identities
                    .nearest(row)
                    .filter(|(identity, _)| *identity != label.identity)
                    .for_each(|(_, d)| pass.add_impostor(d));
            }
            pass
        };
        share_out(&probes[rows], &block, count).iter().for_each(|pass| second.merge(pass));
    }
    Ok(Assessment { outcomes, identities: enrolled.len(), roc: Some(second.finish()) })
}

/// Gives each thread one share of a block's probes.
fn share_out<T: Send>(labels: &[Label], block: &[f32], work: impl Fn(&[Label], &[f32]) -> T + Sync) -> Vec<T> {
    let share = labels.len().div_ceil(rayon::current_num_threads());
    let shares = labels.par_chunks(share).zip(block.par_chunks(share * (block.len() / labels.len())));
    shares.map(|(labels, block)| work(labels, block)).collect()
}
