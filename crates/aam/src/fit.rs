//! The steps of the paper's sections 2 and 3, in order.

use crosspose_core::{Error, Fit, Fitted, PoseRegions, PoseRouter, PoseViews, Progress, Report, Result, TrainingSet};
use crosspose_linalg::Mat;

use crate::model::{AamModel, Routing};
use crate::objective::{Objective, TermWeights};
use crate::params::Aam;
use crate::training_pose::TrainingPose;

impl Fit for Aam {
    type Model = AamModel;

    fn check(&self) -> Result<()> {
        self.validate()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<AamModel>> {
        let prepared = self.prepare(data, progress)?;
        if self.pairwise { prepared.fit_each_pair(progress) } else { prepared.fit_all(progress) }
    }
}

impl Aam {
    /// Reduces the features and finds every image's associate (section 2.1), which all pairs of poses can share.
    pub fn prepare(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Prepared> {
        self.check()?;
        let PoseViews { regions, views, router } = PoseViews::new(data, self.dimension, usize::MAX)?;
        let pose_count = views.len();
        let mut poses = Vec::new();
        for view in views {
            progress.step("associating", poses.len(), pose_count)?;
            poses.push(TrainingPose::new(view));
        }
        Ok(Prepared { params: self.clone(), regions, router, poses })
    }

    /// Learns a model with a map for each of `poses`, beginning at `starts`. The objective sums over `pose_pairs`,
    /// each of which indexes a probe's pose and a gallery's.
    pub(crate) fn learn(
        &self,
        poses: &[&TrainingPose],
        pose_pairs: &[(usize, usize)],
        starts: &[Mat<f64>],
        routing: Routing,
        progress: Progress<'_>,
    ) -> Result<Fitted<AamModel>> {
        if pose_pairs.iter().all(|&(a, b)| poses[a].view.pairs_with(&poses[b].view) == 0.0) {
            return Err(Error::NoCrossPosePairs);
        }
        let (maps, report) = self.learn_maps(poses, pose_pairs, starts, progress)?;
        let mut model = AamModel::new(self, routing);
        model.add_maps(poses, &maps)?;
        Ok(Fitted { model, report: self.with_settings(report, maps[0].ncols()) })
    }

    /// Minimises the objective over `pose_pairs`. Returns each pose's map, and the solver's report.
    fn learn_maps(
        &self,
        poses: &[&TrainingPose],
        pose_pairs: &[(usize, usize)],
        starts: &[Mat<f64>],
        progress: Progress<'_>,
    ) -> Result<(Vec<Mat<f64>>, Report)> {
        let weights = TermWeights { manifold: self.manifold_weight(), compactness: self.alpha };
        let mut objective = Objective::new(poses);
        for (done, &(a, b)) in pose_pairs.iter().enumerate() {
            progress.step("pairing poses", done, pose_pairs.len())?;
            objective.add_pair(poses, a, b, weights); // eq. 2-4
        }
        self.minimiser().solve(&objective, poses, starts, progress) // eq. 6
    }

    /// Adds the mapped dimension and the terms' weights to a report.
    fn with_settings(&self, report: Report, dimension: usize) -> Report {
        report
            .with("dimension", dimension)
            .with("alpha", self.alpha)
            .with("score alpha", self.score_alpha)
            .with("manifold weight", self.manifold_weight())
            .with("unit length", self.unit_length)
    }
}

/// Training data with its associations made, from which any number of models can be fitted.
#[derive(Debug, Clone)]
pub struct Prepared {
    params: Aam,
    regions: PoseRegions,
    router: PoseRouter,
    poses: Vec<TrainingPose>,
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
        let poses: Vec<&TrainingPose> = self.poses.iter().collect();
        let pose_pairs: Vec<_> = self.ordered_pairs().filter(|(a, b)| a != b).collect();
        let starts = self.starts(poses.len());
        let routing = Routing::ByPose(self.router.clone());
        let Fitted { model, report } = self.params.learn(&poses, &pose_pairs, &starts, routing, progress)?;
        Ok(Fitted { model, report: report.with("poses", self.regions.to_string()) })
    }

    /// The paper's model for every ordered pair of poses, as one model that picks among them by the samples' poses.
    fn fit_each_pair(&self, progress: Progress<'_>) -> Result<Fitted<AamModel>> {
        let pair_count = self.poses.len().pow(2);
        let starts = self.starts(2);
        let mut model = AamModel::new(&self.params, Routing::ByPair(self.router.clone()));
        let mut dimension = 0;
        for (done, (probe, gallery)) in self.ordered_pairs().enumerate() {
            progress.step("learning each pair of poses", done, pair_count)?;
            let poses = [&self.poses[probe], &self.poses[gallery]];
            let (maps, _) = self.params.learn_maps(&poses, &[(0, 1)], &starts, Progress::SILENT)?;
            model.add_maps(&poses, &maps)?;
            dimension = dimension.max(maps[0].ncols());
        }
        let report = Report::default().with("solver", self.params.solver.name()).with("pose pairs", pair_count);
        let report = self.params.with_settings(report, dimension).with("poses", self.regions.to_string());
        Ok(Fitted { model, report })
    }

    /// Every probe pose with every gallery pose, its own included.
    fn ordered_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = self.poses.len();
        (0..count).flat_map(move |probe| (0..count).map(move |gallery| (probe, gallery)))
    }

    /// The solver's start for `count` poses. It is the shared PCA map, which in principal coordinates is the identity.
    fn starts(&self, count: usize) -> Vec<Mat<f64>> {
        let width = self.router.reduction().output_width();
        vec![Mat::identity(width, width); count]
    }
}
