//! From a false accept rate to a threshold, by the impostor distances of held-out identities.

use std::collections::HashSet;

use crosspose_core::{Error, Matcher, Result, Samples, Side, TrainingSet};
use serde::{Deserialize, Serialize};

use crate::folds::{Fold, Ordered};

/// With fewer held-out identities, the few pairs that look alike decide everything.
const LEAST_IDENTITIES: usize = 12;
/// The rarest rate that is read off has this many impostors below it. Rarer ones are extrapolated.
const LEAST_IMPOSTORS: f64 = 10.0;
/// The tail's slope is taken over this many halvings of the rate.
const SLOPE_HALVINGS: usize = 5;

/// The low end of the impostor distances.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The distances that 1/2, 1/4, 1/8 and so on of impostors are below.
    quantiles: Vec<f32>,
}

/// A scale on which a Gaussian tail is about straight.
fn depth(rate: f64) -> f64 {
    (-2.0 * rate.ln()).sqrt()
}

impl Calibration {
    /// Calibrates a method by fitting it on each fold; none if there are too few identities. Its distances must keep
    /// their scale as the training set grows, as those of unit vectors do.
    pub fn by_validation<M: Matcher>(
        data: &TrainingSet<'_>,
        fit: impl Fn(&TrainingSet<'_>) -> Result<M>,
    ) -> Result<Option<Self>> {
        let (data, mut folds, mut distances) = (Ordered::new(data), Vec::new(), Vec::new());
        for fold in data.folds().into_iter().filter(|fold| !fold.hides_poses) {
            let poses = |rows: &[usize]| {
                data.poses.as_ref().map(|poses| rows.iter().map(|&row| poses[row]).collect::<Vec<_>>())
            };
            let samples = data.features.rows().select(&fold.train).rows().to_f64();
            let set = TrainingSet::new(samples.as_ref(), fold.train.iter().map(|&row| data.identities[row]));
            let model = match set
                .and_then(|set| poses(&fold.train).map_or(Ok(set.clone()), |poses| set.with_poses(&poses)))
                .and_then(|set| fit(&set))
            {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                // A fold may lack what the method needs, such as a frontal pose.
                Err(_) => continue,
                Ok(model) => model,
            };
            let encode = |side, rows| model.encode(side, Samples::new(data.features.rows().select(rows).rows()));
            distances.push(
                model
                    .distances(&encode(Side::Probe, &fold.probes)?, &encode(Side::Gallery, &fold.gallery)?)?
                    .into_values(),
            );
            folds.push(fold);
        }
        Ok(Self::from_folds(&folds, &distances))
    }

    pub(crate) fn from_folds(folds: &[Fold], distances: &[Vec<f32>]) -> Option<Self> {
        let held: HashSet<&usize> = folds.iter().flat_map(|fold| &fold.gallery).collect();
        let impostors = folds
            .iter()
            .zip(distances)
            .filter(|(fold, _)| !fold.hides_poses)
            .flat_map(|(fold, all)| fold.impostors(all))
            .collect();
        Self::from_impostors(impostors).filter(|_| held.len() >= LEAST_IDENTITIES)
    }

    /// From distances between different identities that the model did not train on. None if they are too few.
    pub fn from_impostors(mut impostors: Vec<f32>) -> Option<Self> {
        impostors.sort_unstable_by(f32::total_cmp);
        let counts = (1..)
            .map(|halvings| impostors.len() as f64 * 0.5f64.powi(halvings))
            .take_while(|&count| count >= LEAST_IMPOSTORS);
        Some(Self { quantiles: counts.map(|count| impostors[count as usize]).collect() })
            .filter(|found| found.quantiles.len() > 1)
    }

    /// The distance within which a stranger is accepted at `rate`, between 0 and 1, when compared with this many
    /// templates. Comparisons are taken to be independent, which errs towards refusing.
    pub fn threshold(&self, rate: f64, comparisons: usize) -> f32 {
        let each = -((-rate).ln_1p() / comparisons.max(1) as f64).exp_m1();
        let (halvings, last) = (-each.log2(), self.quantiles.len() - 1);
        let upper = (halvings as usize).clamp(1, last);
        let lower = if halvings > (last + 1) as f64 { last.saturating_sub(SLOPE_HALVINGS) } else { upper - 1 };
        let [(x0, y0), (x1, y1)] =
            [lower, upper].map(|index| (depth(0.5f64.powi(index as i32 + 1)), f64::from(self.quantiles[index])));
        let change = (y1 - y0) * (depth(each) - x1) / (x1 - x0);
        // A distance cannot fall below 0, so far out the straight tail gives way to one that only nears it.
        let floor = if change < 0.0 && y1 > 0.0 { y1 * (2.0 * change / y1).exp() } else { 0.0 };
        (y1 + change).max(floor) as f32
    }
}
