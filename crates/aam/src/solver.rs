//! Section 2.3: minimising eq. 6. It has no constraint, so its true minimum is the useless `F = 0`; each solver keeps
//! away from that in its own way.

use crosspose_core::{BlockMatrix, Error, Progress, Report, Result};
use crosspose_linalg::{Cholesky, Mat, add_ridge, add_scaled, dot, product, scale_columns, scaled, stack_rows, trace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::objective::{Objective, Pose};

/// Maps that keep less than this share of the start's variance have collapsed.
const COLLAPSED: f64 = 1e-6;

/// A way to minimise AAM's objective.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Solver {
    /// A closed form, held near a PCA map.
    Anchored,
    /// A closed form, with the mapped variance fixed.
    Whitened,
    /// The paper's gradient descent, stopped early.
    Descent,
}

impl Solver {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Anchored => "anchored",
            Self::Whitened => "whitened",
            Self::Descent => "descent",
        }
    }
}

/// How eq. 6 is minimised. The start `F0` is a PCA map that the poses share, or the CCA maps of two sides that have
/// different features.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Minimiser {
    /// The closed form of eq. 6 plus `anchor |F - F0|²`.
    Anchored {
        /// Relative to the cost's mean eigenvalue.
        anchor: f64,
    },
    /// The closed form of eq. 6 with the mapped variance held at 1 in every direction.
    Whitened {
        /// Relative to the cost's mean eigenvalue.
        ridge: f64,
    },
    /// The paper's solver: steepest descent from `F0`, here with exact line search. Stopping early is all that keeps
    /// the maps from 0.
    Descent {
        /// Stop when the objective has fallen to this share of its start.
        target: f64,
        /// Stop after this many steps in any case.
        iterations: usize,
    },
}

impl Minimiser {
    /// A map for each pose. `starts` and the result act on the coordinates that the poses' views were made from.
    pub(crate) fn solve(
        self,
        objective: &Objective,
        poses: &[&Pose],
        starts: &[Mat<f64>],
        progress: Progress<'_>,
    ) -> Result<(Vec<Mat<f64>>, Report)> {
        let narrow = |(pose, start): (&&Pose, &Mat<f64>)| pose.view.narrow(start.as_ref());
        let start = stack_rows(&poses.iter().zip(starts).map(narrow).collect::<Vec<_>>());
        let mut variance = BlockMatrix::zeros(poses.iter().map(|pose| &pose.view));
        for (index, pose) in poses.iter().enumerate() {
            variance.add(index, index, 1.0 / pose.view.identities.len() as f64, pose.sample_gram.as_ref());
        }
        // If the poses already agree exactly the cost is 0, and the data's own variance gives the scale.
        let total_cost = trace(objective.cost.matrix()).max(1e-9 * trace(variance.matrix()));
        let mean_cost = total_cost / starts.iter().map(Mat::nrows).sum::<usize>() as f64;

        let (mut solution, report) = match self {
            Self::Anchored { anchor } => {
                let maps = anchored(objective, &start, anchor * mean_cost)?;
                (maps, Report::default().with("solver", "anchored").with("anchor", anchor))
            }
            Self::Descent { target, iterations } => descend(objective, &start, target, iterations, progress)?,
            Self::Whitened { ridge } => {
                // Past the number of identities, directions only fit noise, and whitening would give them full weight.
                let count = start.ncols().min(poses[0].auxiliary.identity_count() - 1);
                let best = variance.maximise(&objective.cost, ridge * mean_cost, count)?;
                let maps =
                    variance.split(scale_columns(best.vectors.as_ref(), |j| best.values[j].sqrt().recip()).as_ref());
                let maps = poses.iter().zip(maps).map(|(pose, map)| pose.view.widen(map.as_ref())).collect();
                return Ok((maps, Report::default().with("solver", "whitened").with("ridge", ridge)));
            }
        };
        let kept = mapped_variance(&variance, poses, &solution) / mapped_variance(&variance, poses, &start);
        if kept.is_nan() || kept < COLLAPSED {
            return Err(Error::Collapsed { kept });
        }
        // Outside the span of a pose's samples there is no cost, so the start stands.
        add_scaled(solution.as_mut(), -1.0, start.as_ref());
        let mut maps = starts.to_vec();
        for ((map, pose), change) in maps.iter_mut().zip(poses).zip(variance.split(solution.as_ref())) {
            add_scaled(map.as_mut(), 1.0, pose.view.widen(change.as_ref()).as_ref());
        }
        Ok((maps, report))
    }
}

fn mapped_variance(layout: &BlockMatrix, poses: &[&Pose], stacked: &Mat<f64>) -> f64 {
    let variance =
        |(pose, map): (&&Pose, Mat<f64>)| dot(map.as_ref(), product(pose.sample_gram.as_ref(), map.as_ref()).as_ref());
    poses.iter().zip(layout.split(stacked.as_ref())).map(variance).sum()
}

fn anchored(objective: &Objective, start: &Mat<f64>, pull: f64) -> Result<Mat<f64>> {
    if pull == 0.0 {
        return Err(Error::Collapsed { kept: 0.0 });
    }
    let mut system = objective.cost.matrix().to_owned();
    add_ridge(&mut system, pull);
    Ok(Cholesky::new(system)?.solve(scaled(start.as_ref(), pull).as_ref()))
}

fn descend(
    objective: &Objective,
    start: &Mat<f64>,
    target: f64,
    iterations: usize,
    progress: Progress<'_>,
) -> Result<(Mat<f64>, Report)> {
    let (mut maps, mut gradient) = (start.clone(), objective.gradient(start.as_ref()));
    let mut values = vec![objective.value(start.as_ref())];
    let stopped = loop {
        let steps = values.len() - 1;
        if values[steps] <= target * values[0] {
            break "the objective reached its target";
        } else if steps == iterations {
            break "the iteration limit was reached";
        }
        progress.step("descending", steps, iterations)?;
        // The objective is quadratic, so one product gives both the best step and the next gradient.
        let change = objective.gradient(gradient.as_ref());
        let curvature = dot(gradient.as_ref(), change.as_ref());
        if curvature <= 0.0 {
            break "the gradient vanished";
        }
        let step = gradient.squared_norm_l2() / curvature;
        add_scaled(maps.as_mut(), -step, gradient.as_ref());
        add_scaled(gradient.as_mut(), -step, change.as_ref());
        values.push(dot(maps.as_ref(), gradient.as_ref()) / 2.0);
    };
    let report =
        Report::default().with("solver", "descent").with("steps", values.len() - 1).with("stopped because", stopped);
    Ok((maps, Report { objective: values, ..report }))
}
