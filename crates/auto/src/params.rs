//! The method's parameters, and its steps in order.

use crosspose_core::{Error, Fit, Fitted, Progress, Report, Result, TrainingSet, require_at_least};
use crosspose_search::{Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::block::Block;
use crate::candidate::{Candidate, Metric};
use crate::canonical::CanonicalSet;
use crate::channel::Descriptor;
use crate::cohort::{COHORT_WIDTH, Members};
use crate::folds::{Fold, rank1};
use crate::model::{AutoModel, WeightedChannel};
use crate::validation::{Choice, Chosen, Validation};

/// A part of `auto` that can be left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ablation {
    /// Local histograms of the features that are images.
    Histograms,
    /// The channel through an RBF kernel.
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
    /// What the features are, run by run. If empty, they are all of one kind. The first should be the one that is best
    /// compared by its cosine, since that is the yardstick which `auto` falls back on.
    #[serde(skip)]
    pub blocks: Vec<Block>,
    /// The most directions that a channel is learned in. A template has at most twice as many values.
    pub dimension: usize,
    /// The parts not to try, for an ablation.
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
        let data = CanonicalSet::new(data);
        let candidates = self.candidates(&data)?;
        let folds = Fold::all(&data);
        let validation = Validation {
            data: &data,
            folds: &folds,
            dimension: self.dimension,
            with_cohort: self.tries(Ablation::Cohort),
            with_fusion: self.tries(Ablation::Fusion),
        };
        let mut choice = validation.choose(&candidates, progress)?;
        let channels = self.refit(&data, &mut choice.channels, progress)?;
        let cohort = Members::balanced(&data, &data.all_rows());
        let model = AutoModel::new(channels, data.features.rows(), cohort, choice.strengths);
        Ok(Fitted { model, report: report(&data, &folds, &choice) })
    }
}

impl Auto {
    fn tries(&self, part: Ablation) -> bool {
        !self.without.contains(&part)
    }

    /// Every descriptor whitened, and the first block by its plain cosine. A lone block also goes through a kernel.
    fn candidates(&self, data: &CanonicalSet) -> Result<Vec<Candidate>> {
        let sample = data.features.rows().select(&Members::evenly_spaced(data).rows);
        let mut candidates = Vec::new();
        for (name, descriptor) in Descriptor::all(&self.blocks, sample.rows())? {
            if descriptor.histograms.is_none() || self.tries(Ablation::Histograms) {
                candidates.push(Candidate { name, descriptor, metric: Metric::Whitened });
            }
        }
        let Candidate { name, descriptor, .. } = candidates[0].clone();
        if self.blocks.len() <= 1 && self.tries(Ablation::Kernel) {
            let name = format!("{name}, kernel");
            candidates.push(Candidate { name, descriptor: descriptor.clone(), metric: Metric::Kernel });
        }
        if let Some(metric) = Metric::cosine(descriptor.apply(sample.rows())) {
            candidates.push(Candidate { name: format!("{name}, cosine"), descriptor, metric });
        }
        Ok(candidates)
    }

    /// Fits the `chosen` channels to all the rows, and drops from that list any whose descriptors do not vary.
    fn refit(
        &self,
        data: &CanonicalSet,
        chosen: &mut Vec<Chosen<'_>>,
        progress: Progress<'_>,
    ) -> Result<Vec<WeightedChannel>> {
        let count = chosen.len();
        let mut learned = Vec::new();
        for (done, choice) in std::mem::take(chosen).into_iter().enumerate() {
            let descriptors = |rows: &[usize]| {
                progress.step("fitting channels", done, count)?;
                Ok(choice.candidate.describe(data.features.rows(), rows))
            };
            if let Some(statistics) = choice.candidate.learn(&data.identities, self.dimension, descriptors)? {
                chosen.push(choice);
                learned.push(statistics);
            }
        }
        if learned.is_empty() {
            return Err(Error::NoVariation { pose: None });
        }

        let claims: Vec<Claim> = chosen
            .iter()
            .zip(&learned)
            .map(|(choice, statistics)| Claim { share: choice.share.into(), capacity: statistics.capacity() })
            .collect();
        let widths = apportion(self.dimension.saturating_mul(2) - COHORT_WIDTH, &claims);
        let mut channels = Vec::new();
        for ((choice, statistics), width) in chosen.iter().zip(learned).zip(widths) {
            let channel = statistics.into_channel(choice.candidate.descriptor.clone(), choice.regularisation, width)?;
            channels.push(WeightedChannel { channel, weight: choice.share * choice.candidate.metric.scale() });
        }
        Ok(channels)
    }
}

/// A channel's claim to room in a template.
struct Claim {
    share: f64,
    /// The most values that the channel can use.
    capacity: usize,
}

/// Divides `room` in proportion to the shares. What a channel cannot use goes to the others, and each gets at least 1.
fn apportion(mut room: usize, claims: &[Claim]) -> Vec<usize> {
    let need = |index: usize| claims[index].capacity as f64 / claims[index].share;
    let mut order: Vec<usize> = (0..claims.len()).collect();
    order.sort_by(|&a, &b| need(a).total_cmp(&need(b)));
    let mut widths = vec![0; claims.len()];
    for (served, &index) in order.iter().enumerate() {
        let waiting: f64 = order[served..].iter().map(|&other| claims[other].share).sum();
        let due = (room as f64 * (claims[index].share / waiting)) as usize;
        widths[index] = due.clamp(1, claims[index].capacity);
        room = room.saturating_sub(widths[index]);
    }
    widths
}

fn report(data: &CanonicalSet, folds: &[Fold], choice: &Choice<'_>) -> Report {
    let rounded = |value: f64| (1000.0 * value).round() / 1000.0;
    let mut report = Report::default().with("validation folds", choice.distances.as_ref().map_or(0, Vec::len));
    if let Some(validated) = &choice.distances {
        let euclidean = |fold: &Fold| {
            let [probes, gallery] = [&fold.probes, &fold.gallery].map(|rows| data.features.rows().select(rows));
            distances(&Euclidean, probes.rows(), gallery.rows()).into_values()
        };
        report = report
            .with("validation probes", folds.iter().map(|fold| fold.probes.len()).sum::<usize>())
            .with("validation gallery size", folds[0].gallery.len())
            .with("validated rank1", rounded(rank1(folds, validated)))
            .with("validated rank1 of nearest", rounded(rank1(folds, &folds.iter().map(euclidean).collect())));
    }
    for Chosen { candidate, regularisation, share } in &choice.channels {
        report = report.with(&format!("channel {} weight", candidate.name), rounded(f64::from(*share)));
        if !candidate.metric.is_cosine() {
            report = report
                .with(&format!("channel {} ridge", candidate.name), regularisation.ridge)
                .with(&format!("channel {} emphasis", candidate.name), regularisation.emphasis);
        }
    }
    report
        .with("cohort gallery strength", rounded(choice.strengths.gallery.into()))
        .with("cohort probe strength", rounded(choice.strengths.probe.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_goes_by_share_and_none_is_wasted() {
        let claims = [(0.2, 512), (0.5, 128), (0.3, 512)].map(|(share, capacity)| Claim { share, capacity });
        assert_eq!(apportion(100, &claims), [20, 50, 30]);
        assert_eq!(apportion(629, &claims), [201, 128, 300]);
        assert_eq!(apportion(5000, &claims), [512, 128, 512]);
        assert_eq!(apportion(0, &claims), [1, 1, 1]);
    }
}
