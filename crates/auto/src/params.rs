//! The method's parameters, and its steps in order.

use crosspose_core::{Error, Fit, Fitted, Progress, Report, Result, TrainingSet, require_at_least};
use crosspose_search::{Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::channel::{Block, Candidate, Channel, Frame};
use crate::cohort::Strengths;
use crate::folds::{Fold, Ordered};
use crate::model::AutoModel;
use crate::validation::Choice;
use crate::whitening::{Scatters, Shape};

/// A part of `auto` that can be left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ablation {
    /// Local histograms of the features that are images.
    Histograms,
    /// Channels through an RBF kernel.
    Kernel,
    /// Cohort normalisation.
    Cohort,
    /// Weighing the channels together, instead of keeping the best one.
    Fusion,
}

/// The parameters of `auto`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Auto {
    /// What the features are, run by run. If empty, they are all of one kind.
    #[serde(skip)]
    pub blocks: Vec<Block>,
    /// The most values that a channel has.
    pub dimension: usize,
    /// The parts not to try, for an ablation or for shorter templates.
    pub without: Vec<Ablation>,
}

impl Default for Auto {
    fn default() -> Self {
        Self { blocks: Vec::new(), dimension: 512, without: Vec::new() }
    }
}

impl Fit for Auto {
    type Model = AutoModel;

    fn check(&self) -> Result<()> {
        require_at_least("dimension", self.dimension, 1).map(drop)
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<AutoModel>> {
        self.check()?;
        data.require_matched_pairs()?;
        let data = Ordered::new(data);
        let (cohort, folds) = (data.cohort(), data.folds());
        let mut candidates = Candidate::all(&self.blocks, cohort.0.rows())?;
        candidates.retain(|candidate| {
            (self.tries(Ablation::Kernel) || !candidate.kernel)
                && (self.tries(Ablation::Histograms) || !candidate.has_histograms())
        });
        let choice = self.choose(&data, &candidates, &folds, progress)?;

        let (mut channels, mut report) = (Vec::new(), validation_report(&data, &folds, &choice));
        for (done, &(index, shape, share)) in choice.channels.iter().enumerate() {
            let step = || progress.step("fitting channels", done, choice.channels.len());
            if let Some(channel) = self.refit(&data, &candidates[index], shape, &step)? {
                report =
                    report.with(&format!("channel {}", candidates[index].name), format!("weight {share:.2}, {shape}"));
                channels.push((channel, share));
            }
        }
        if channels.is_empty() {
            return Err(Error::NoVariation { pose: None });
        }
        let model = AutoModel::new(channels, cohort, choice.cohort);
        let Strengths { gallery, probe } = choice.cohort;
        Ok(Fitted { model, report: report.with("cohort strength", format!("gallery {gallery}, probe {probe}")) })
    }
}

impl Auto {
    pub(crate) fn tries(&self, part: Ablation) -> bool {
        !self.without.contains(&part)
    }

    /// On all the rows, a chunk at a time. None if the channel's values do not vary.
    fn refit(
        &self,
        data: &Ordered,
        candidate: &Candidate,
        shape: Shape,
        step: &dyn Fn() -> Result<()>,
    ) -> Result<Option<Channel>> {
        let (rows, source) = (data.features.rows(), &candidate.source);
        let sample = source.apply(rows.select(&Frame::sample(rows.len(), self.dimension)).rows());
        let Some(frame) = Frame::fit(sample.rows(), candidate.kernel, self.dimension)? else { return Ok(None) };
        let coordinates = |range| step().map(|()| frame.coordinates(source.apply(rows.slice(range)).rows()));
        let scatters = Scatters::new(&data.identities, frame.dimension(), coordinates)?;
        frame.into_channel(source.clone(), &scatters.reshape(shape, scatters.axes.as_ref())?).map(Some)
    }
}

fn validation_report(data: &Ordered, folds: &[Fold], choice: &Choice) -> Report {
    if choice.distances.is_empty() {
        return Report::default()
            .with("validation", "none: too few identities to hold some out, so channels weigh the same");
    }
    let probes: usize = folds.iter().map(|fold| fold.probes.len()).sum();
    let rank1 = |hits: usize| (1000.0 * hits as f64 / probes as f64).round() / 1000.0;
    let nearest = |fold: &Fold| {
        let [probes, gallery] = [&fold.probes, &fold.gallery].map(|rows| data.features.rows().select(rows));
        fold.hits(distances(&Euclidean, probes.rows(), gallery.rows()).rows().values())
    };
    Report::default()
        .with("validation", format!("{} folds, {probes} probes, galleries of {}", folds.len(), folds[0].gallery.len()))
        .with("validated rank1", rank1(folds.iter().zip(&choice.distances).map(|(fold, all)| fold.hits(all)).sum()))
        .with("validated rank1 of nearest", rank1(folds.iter().map(nearest).sum()))
}
