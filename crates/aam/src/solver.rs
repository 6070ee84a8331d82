//! Section 2.3: minimising eq. 6. It has no constraint, so its true minimum is the useless `F = 0`; each solver keeps
//! away from that in its own way.

use crosspose_core::{BlockMatrix, Error, Progress, Report, Result};
use crosspose_linalg::{Cholesky, Mat, add_ridge, add_scaled, dot, product, scale_columns, scaled, stack_rows, trace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::objective::Objective;
use crate::training_pose::TrainingPose;

/// Maps that keep less than this share of the start's variance have collapsed.
const MIN_KEPT_VARIANCE: f64 = 1e-6;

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
    /// The solver's name, as the `solver` parameter spells it.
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
        /// The weight of staying near `F0`, relative to the objective's mean eigenvalue.
        anchor: f64,
    },
    /// The closed form of eq. 6 with the mapped variance held at 1 in every direction.
    Whitened {
        /// Regularisation, relative to the objective's mean eigenvalue.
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
    /// Finds a map for each pose. `starts` and the result act on the coordinates that the poses' views were made from.
    pub(crate) fn solve(
        self,
        objective: &Objective,
        poses: &[&TrainingPose],
        starts: &[Mat<f64>],
        progress: Progress<'_>,
    ) -> Result<(Vec<Mat<f64>>, Report)> {
        let narrowed: Vec<_> = poses.iter().zip(starts).map(|(pose, start)| pose.view.narrow(start.as_ref())).collect();
        let start = stack_rows(&narrowed);
        let covariance = pose_covariances(poses);
        // If the poses already agree exactly the objective is 0, and the data's own variance gives the scale.
        let eigenvalue_sum = trace(objective.quadratic_form.matrix()).max(1e-9 * trace(covariance.matrix()));
        let mean_eigenvalue = eigenvalue_sum / starts.iter().map(Mat::nrows).sum::<usize>() as f64;

        let (solution, report) = match self {
            Self::Anchored { anchor } => {
                let solution = solve_anchored(objective, &start, anchor * mean_eigenvalue)?;
                (solution, Report::default().with("solver", "anchored").with("anchor", anchor))
            }
            Self::Descent { target, iterations } => descend(objective, &start, target, iterations, progress)?,
            Self::Whitened { ridge } => {
                let maps = solve_whitened(objective, poses, &covariance, start.ncols(), ridge * mean_eigenvalue)?;
                return Ok((maps, Report::default().with("solver", "whitened").with("ridge", ridge)));
            }
        };
        let scatter_under = |stacked: &Mat<f64>| mapped_scatter(poses, &covariance.split(stacked.as_ref()));
        let kept = scatter_under(&solution) / scatter_under(&start);
        if kept.is_nan() || kept < MIN_KEPT_VARIANCE {
            return Err(Error::Collapsed { kept });
        }
        // The objective does not depend on directions outside the span of a pose's samples, so there the start stands.
        let mut change = solution;
        add_scaled(change.as_mut(), -1.0, start.as_ref());
        let mut maps = starts.to_vec();
        for ((map, pose), change) in maps.iter_mut().zip(poses).zip(covariance.split(change.as_ref())) {
            add_scaled(map.as_mut(), 1.0, pose.view.widen(change.as_ref()).as_ref());
        }
        Ok((maps, report))
    }
}

/// The block-diagonal matrix of each pose's covariance.
fn pose_covariances(poses: &[&TrainingPose]) -> BlockMatrix {
    let mut covariance = BlockMatrix::zeros(poses.iter().map(|pose| &pose.view));
    for (index, pose) in poses.iter().enumerate() {
        covariance.add(index, index, 1.0 / pose.image_count() as f64, pose.scatter.as_ref());
    }
    covariance
}

/// `Σ |x F|²` over the images of all poses, each under its pose's map.
fn mapped_scatter(poses: &[&TrainingPose], maps: &[Mat<f64>]) -> f64 {
    let of_pose = |(pose, map): (&&TrainingPose, &Mat<f64>)| {
        dot(map.as_ref(), product(pose.scatter.as_ref(), map.as_ref()).as_ref())
    };
    poses.iter().zip(maps).map(of_pose).sum()
}

/// Minimises `J(F) + weight |F - F0|²`, by solving `(Q + weight I) F = weight F0`.
fn solve_anchored(objective: &Objective, start: &Mat<f64>, weight: f64) -> Result<Mat<f64>> {
    if weight == 0.0 {
        return Err(Error::Collapsed { kept: 0.0 });
    }
    let mut system = objective.quadratic_form.matrix().to_owned();
    add_ridge(&mut system, weight);
    Ok(Cholesky::new(system)?.solve(scaled(start.as_ref(), weight).as_ref()))
}

/// Minimises `J(F) + shift |F|²` subject to `F' covariance F = I`, which is a generalised eigenproblem. Returns each
/// pose's map, with at most `dimension` columns.
fn solve_whitened(
    objective: &Objective,
    poses: &[&TrainingPose],
    covariance: &BlockMatrix,
    dimension: usize,
    shift: f64,
) -> Result<Vec<Mat<f64>>> {
    // Past the number of identities, directions only fit noise, and whitening would give them full weight.
    let count = dimension.min(poses[0].auxiliary.identity_count() - 1);
    let eigen = covariance.maximise(&objective.quadratic_form, shift, count)?;
    let stacked = scale_columns(eigen.vectors.as_ref(), |j| eigen.values[j].sqrt().recip());
    let maps = covariance.split(stacked.as_ref());
    Ok(poses.iter().zip(maps).map(|(pose, map)| pose.view.widen(map.as_ref())).collect())
}

/// Steepest descent with exact line search, until the loss is `target` times its start or for `iterations` steps.
fn descend(
    objective: &Objective,
    start: &Mat<f64>,
    target: f64,
    iterations: usize,
    progress: Progress<'_>,
) -> Result<(Mat<f64>, Report)> {
    let mut maps = start.clone();
    let mut gradient = objective.gradient(start.as_ref());
    let mut losses = vec![objective.value(start.as_ref())];
    let stopped = loop {
        let steps = losses.len() - 1;
        if losses[steps] <= target * losses[0] {
            break "the objective reached its target";
        } else if steps == iterations {
            break "the iteration limit was reached";
        }
        progress.step("descending", steps, iterations)?;
        // The objective is quadratic, so one product gives both the best step and the next gradient.
        let hessian_times_gradient = objective.gradient(gradient.as_ref());
        let second_derivative = dot(gradient.as_ref(), hessian_times_gradient.as_ref());
        if second_derivative <= 0.0 {
            break "the gradient vanished";
        }
        let step_size = gradient.squared_norm_l2() / second_derivative;
        add_scaled(maps.as_mut(), -step_size, gradient.as_ref());
        add_scaled(gradient.as_mut(), -step_size, hessian_times_gradient.as_ref());
        losses.push(dot(maps.as_ref(), gradient.as_ref()) / 2.0);
    };
    let steps = losses.len() - 1;
    let report = Report { objective: losses, ..Report::default() }
        .with("solver", "descent")
        .with("steps", steps)
        .with("stopped because", stopped);
    Ok((maps, report))
}
