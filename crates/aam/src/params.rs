//! The method's parameters, and its steps in order.

use crosspose_core::{
    Error, Fit, Fitted, PoseRegions, PoseRouter, PoseViews, Progress, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::Mat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::objective::{Objective, Pose, Weights};
use crate::recognition::{AamModel, Routing};
use crate::solver::{Minimiser, Solver};

/// AAM's parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Aam {
    /// The most values that a sample is mapped to, which is the paper's d'. Features are reduced to as many principal
    /// components.
    pub dimension: usize,
    /// The weight of the compactness term in training. It is α in eq. 4.
    pub alpha: f64,
    /// The weight of the compactness term in recognition. It is α in eq. 7; the paper uses one α for both.
    pub score_alpha: f64,
    /// Use the manifold term, in training and in recognition. Turning this off is an ablation.
    pub manifold: bool,
    /// Scale mapped vectors to length 1. The paper does not.
    pub unit_length: bool,
    /// How the objective is minimised.
    pub solver: Solver,
    /// How strongly the anchored solver holds to its start. It is relative to the objective's mean eigenvalue, and 2 by
    /// default.
    pub anchor: Option<f64>,
    /// Regularisation of the whitened solver. It is relative to the objective's mean eigenvalue, and 0.3 by default.
    pub ridge: Option<f64>,
    /// The most steps that the descent solver takes. By default 200.
    pub iterations: Option<usize>,
}

impl Default for Aam {
    fn default() -> Self {
        Self {
            dimension: 400,
            alpha: 0.1,
            score_alpha: 2.0,
            manifold: true,
            unit_length: true,
            solver: Solver::Anchored,
            anchor: None,
            ridge: None,
            iterations: None,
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

    /// The weight of the manifold term in eq. 4 and 7.
    pub(crate) fn manifold_weight(&self) -> f64 {
        if self.manifold { 1.0 } else { 0.0 }
    }

    fn minimiser(&self) -> Minimiser {
        match self.solver {
            Solver::Anchored => Minimiser::Anchored { anchor: self.anchor.unwrap_or(2.0) },
            Solver::Whitened => Minimiser::Whitened { ridge: self.ridge.unwrap_or(0.3) },
            Solver::Descent => Minimiser::Descent { target: 0.1, iterations: self.iterations.unwrap_or(200) },
        }
    }

    /// Fails unless the chosen solver is `reader`, the one that reads the option `name`.
    fn require_solver(&self, name: &'static str, reader: Solver) -> Result<()> {
        if self.solver == reader {
            return Ok(());
        }
        let reason = format!("only the {} solver reads it and `solver` is {}", reader.name(), self.solver.name());
        Err(Error::UnusedParameter { name, reason })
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
            objective.add_pair(poses, a, b, Weights { manifold: self.manifold_weight(), compactness: self.alpha }); // eq. 2-4
        }
        let (maps, report) = self.minimiser().solve(&objective, poses, starts, progress)?; // eq. 6
        let model = AamModel::new(self, routing, poses, &maps)?; // eq. 7
        let report =
            report.with("dimension", maps[0].ncols()).with("alpha", self.alpha).with("score alpha", self.score_alpha);
        Ok(Fitted {
            model,
            report: report.with("manifold weight", self.manifold_weight()).with("unit length", self.unit_length),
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
        Ok(Fitted { model, report: report.with("poses", self.regions.to_string()) })
    }

    /// In principal coordinates, the shared PCA map is the identity.
    fn starts(&self, count: usize) -> Vec<Mat<f64>> {
        let width = self.router.reduction().output_width();
        vec![Mat::identity(width, width); count]
    }
}

impl Fit for Aam {
    type Model = AamModel;

    fn check(&self) -> Result<()> {
        require_at_least("dimension", self.dimension, 1)?;
        for (name, alpha) in [("alpha", self.alpha), ("score_alpha", self.score_alpha)] {
            require_non_negative(name, alpha)?;
            if alpha == 0.0 && !self.manifold {
                let bound = "above 0 when there is no manifold term".into();
                return Err(Error::Parameter { name, value: alpha, bound });
            }
        }
        if let Some(anchor) = self.anchor {
            require_non_negative("anchor", anchor)?;
            self.require_solver("anchor", Solver::Anchored)?;
        }
        if let Some(ridge) = self.ridge {
            require_non_negative("ridge", ridge)?;
            self.require_solver("ridge", Solver::Whitened)?;
        }
        if let Some(iterations) = self.iterations {
            require_at_least("iterations", iterations, 1)?;
            self.require_solver("iterations", Solver::Descent)?;
        }
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<AamModel>> {
        self.prepare(data, progress)?.fit_all(progress)
    }
}
