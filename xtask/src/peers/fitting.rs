//! Fitting, against the NumPy reference and scikit-learn.

use anyhow::Result;
use crosspose::aam::Aam;
use crosspose::core::{Matcher, Progress, Rows, Samples, Side, Vectors};
use crosspose::eval::TextTable;
use crosspose::options::{Declared, Options};
use crosspose::{Method, Training};
use crosspose_benches::{Posed, gaussian};

use super::scratch::{BUDGET_SECONDS, Scratch};
use super::{race, race_table};
use crate::machine::best_time;

pub fn save(scratch: &Scratch, set: &Posed) -> Result<()> {
    let labels: Vec<f32> =
        set.identities.iter().zip(&set.poses).flat_map(|(&identity, &pose)| [identity as f32, pose as f32]).collect();
    scratch.save("labels.npy", Rows::new(&labels, 2))?;
    scratch.save("samples.npy", set.features.rows())
}

pub fn distances(matcher: &dyn Matcher, probes: Rows<'_>, gallery: Rows<'_>) -> Result<Vectors> {
    Ok(matcher.distances(
        &matcher.encode(Side::Probe, Samples::new(probes))?,
        &matcher.encode(Side::Gallery, Samples::new(gallery))?,
    )?)
}

/// The best time of `run`, and its last result.
pub fn timed<T>(mut run: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let mut last = None;
    let time = best_time(BUDGET_SECONDS, || last = Some(run()));
    Ok((time, last.expect("it runs at least once")?))
}

/// As in peers.py: each other pose to the frontal one, or all pairs with their scores.
fn aam(scratch: &Scratch, set: &Posed, tests_per_pose: usize, all: bool) -> Result<(f64, f64)> {
    let poses = set.data()?.regions()?.centres().to_vec();
    let unseen = gaussian(poses.len() * tests_per_pose, set.features.width(), 9);
    scratch.save("unseen.npy", unseen.rows())?;
    let asked: Vec<Vectors> = (0..poses.len())
        .map(|pose| unseen.rows().select(&(pose..unseen.len()).step_by(poses.len()).collect::<Vec<_>>()))
        .collect();
    let pairs = (0..poses.len().pow(2)).map(|pair| (pair / poses.len(), pair % poses.len()));
    let pairs: Vec<_> = pairs.filter(|&(a, b)| all || (poses[a] != 0.0 && poses[b] == 0.0)).collect();
    let theirs = scratch.peer(if all { "aam all" } else { "aam frontal" })?;
    let (ours, mut models) = timed(|| {
        let prepared = Aam::default().prepare(&set.data()?, Progress::SILENT)?;
        let fit = |&(a, b): &(usize, usize)| {
            let model = prepared.fit_pair(poses[a], poses[b])?.model;
            all.then(|| distances(&model, asked[a].rows(), asked[b].rows())).transpose()?;
            Ok((model, a, b))
        };
        pairs.iter().map(fit).collect::<Result<Vec<_>>>()
    })?;
    let (model, a, b) = models.remove(pairs.len() - 1);
    // A few probes lie so nearly between two training images that f32 and f64 pick different associates.
    scratch.require_aligned(distances(&model, asked[a].rows(), asked[b].rows())?.rows(), 0.99)?;
    Ok((theirs, ours))
}

pub fn against_peers(scratch: &Scratch) -> Result<TextTable> {
    let mut table = race_table("Fitting");
    for set in [Posed::new(20, 3, 5, 1024), Posed::new(2000, 3, 5, 1920)] {
        save(scratch, &set)?;
        let (size, first) =
            (format!("{} x {}", set.features.len(), set.features.width()), set.features.rows().slice(0..10));
        // scikit-learn's shrinkage of 0.1 is this ridge, up to scale.
        for (method, ridge, peer) in
            [(Method::Adpr, 0.03, "NumPy"), (Method::Kissme, 0.03, "NumPy"), (Method::Flda, 1.0 / 9.0, "scikit-learn")]
        {
            // scikit-learn forms a covariance for each identity, which takes minutes at the larger size.
            if method == Method::Flda && set.features.len() > 1000 {
                continue;
            }
            let theirs = scratch.peer(&format!("fit {method}"))?;
            let options = Options::parse([("ridge".into(), ridge.into())], &Training::declarations())?;
            let training = Training::configure(&[method], &options)?;
            let (ours, model) = timed(|| Ok(training.fit_vectors(&set.data()?, Progress::SILENT)?))?;
            scratch.require_close(
                distances(model.matcher(), first, first)?.rows(),
                if method == Method::Flda { 0.05 } else { 1e-4 },
            )?;
            table.rows.push(race(&format!("{method}, {size}"), peer, theirs, ours));
        }
        let (theirs, ours) = aam(scratch, &set, 20, false)?;
        table.rows.push(race(&format!("aam, two pairs of poses, {size}"), "NumPy", theirs, ours));
    }
    let set = Posed::new(231, 7, 6, 1024);
    save(scratch, &set)?;
    let (theirs, ours) = aam(scratch, &set, 106 * 6, true)?;
    table.rows.push(race("aam, 49 pairs fitted and scored at the paper's size", "NumPy", theirs, ours));
    Ok(table)
}
