//! The method's parameters, and its steps in order.

use crosspose_core::{
    Error, Fit, Fitted, PoseRegions, PoseRouter, PoseViews, Progress, Result, TrainingSet, require_non_negative,
};
use crosspose_linalg::Mat;

use crate::objective::{Objective, Pose, Weights};
use crate::recognition::{AamModel, Routing};
use crate::solver::Solver;

/// AAM's parameters.
#[derive(Debug, Clone, PartialEq)]
pub struct Aam {
    /// The paper's d': at most this many mapped values. Features are reduced to as many principal components.
    pub dimension: usize,
    /// The paper's α in eq. 4: the weight of the compactness term in training.
    pub alpha: f64,
    /// The same weight in recognition, eq. 7. The paper uses one α for both.
    pub score_alpha: f64,
    /// The weight of the manifold term in both: 1 in the paper, and 0 for an ablation.
    pub manifold: f64,
    /// Scale mapped vectors to length 1 before eq. 7. The paper does not.
    pub unit_length: bool,
    /// How eq. 6 is minimised.
    pub solver: Solver,
}

impl Default for Aam {
    fn default() -> Self {
        Self {
            dimension: 400,
            alpha: 0.1,
            score_alpha: 2.0,
            manifold: 1.0,
            unit_length: true,
            solver: Solver::ANCHORED,
        }
    }
}

impl Aam {
    /// Does all the work that depends on one pose alone.
    pub fn prepare(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Prepared> {
        self.check()?;
        let PoseViews { regions, views, router } = PoseViews::new(data, self.dimension, usize::MAX)?;
        let total = views.len();
        let associate = |(done, view)| progress.step("associating", done, total).map(|()| Pose::new(view)); // section 2.1
        let poses = views.into_iter().enumerate().map(associate).collect::<Result<_>>()?;
        Ok(Prepared { params: self.clone(), regions, router, poses })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let manifold = require_non_negative("the manifold weight", self.manifold)?;
        for (name, alpha) in [("alpha", self.alpha), ("the score's alpha", self.score_alpha)] {
            if require_non_negative(name, alpha)? + manifold == 0.0 {
                return Err(Error::Parameter {
                    name,
                    value: alpha,
                    bound: "above 0 when there is no manifold term".into(),
                });
            }
        }
        Ok(())
    }

    /// `links` are the (probe, gallery) pairs among `poses` that the objective sums over.
    pub(crate) fn learn(
        &self,
        poses: &[&Pose],
        links: &[(usize, usize)],
        starts: &[Mat<f64>],
        routing: Routing,
        progress: Progress<'_>,
    ) -> Result<Fitted<AamModel>> {
        if links.iter().all(|&(a, b)| poses[a].view.pairs_with(&poses[b].view) == 0.0) {
            return Err(Error::NoCrossPosePairs);
        }
        let mut objective = Objective::new(poses);
        for (done, &(a, b)) in links.iter().enumerate() {
            progress.step("pairing poses", done, links.len())?;
            objective.add_pair(poses, a, b, Weights { manifold: self.manifold, compactness: self.alpha }); // eq. 2-4
        }
        let (maps, report) = self.solver.solve(&objective, poses, starts, progress)?; // eq. 6
        let model = AamModel::new(self, routing, poses, &maps)?; // eq. 7
        let report =
            report.with("dimension", maps[0].ncols()).with("alpha", self.alpha).with("score alpha", self.score_alpha);
        Ok(Fitted {
            model,
            report: report.with("manifold weight", self.manifold).with("unit length", self.unit_length),
        })
    }
}

/// Training data with its associations made, from which any number of models can be fitted.
#[derive(Debug, Clone)]
pub struct Prepared {
    params: Aam,
    regions: PoseRegions,
    router: PoseRouter,
    pub(crate) poses: Vec<Pose>,
}

impl Prepared {
    /// The paper's model, for probes in one pose and a gallery in another. Each angle picks the nearest training pose.
    pub fn fit_pair(&self, probe_pose: f64, gallery_pose: f64) -> Result<Fitted<AamModel>> {
        let poses = [probe_pose, gallery_pose].map(|pose| &self.poses[self.router.region_of(pose)]);
        let routing = Routing::OnePair(self.router.reduction().clone());
        self.params.learn(&poses, &[(0, 1)], &self.starts(2), routing, Progress::SILENT)
    }

    /// One map for each pose, minimising the sum of the paper's objective over every ordered pair of poses.
    pub fn fit_all(&self, progress: Progress<'_>) -> Result<Fitted<AamModel>> {
        let count = self.poses.len();
        let links: Vec<_> = (0..count).flat_map(|a| (0..count).map(move |b| (a, b))).filter(|(a, b)| a != b).collect();
        let (poses, routing) = (self.poses.iter().collect::<Vec<_>>(), Routing::ByPose(self.router.clone()));
        let Fitted { model, report } = self.params.learn(&poses, &links, &self.starts(count), routing, progress)?;
        Ok(Fitted { model, report: report.with("poses", &self.regions) })
    }

    /// In principal coordinates, the shared PCA map is the identity.
    fn starts(&self, count: usize) -> Vec<Mat<f64>> {
        let width = self.router.reduction().output_width();
        vec![Mat::identity(width, width); count]
    }
}

impl Fit for Aam {
    type Model = AamModel;

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<AamModel>> {
        self.prepare(data, progress)?.fit_all(progress)
    }
}
