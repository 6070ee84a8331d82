//! What training knows of strangers.

use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::cohort::Cohort;
use crate::quality::Quality;
use crate::references::References;
use crate::tail::mean;

/// Gaps are measured with one template of each identity, and with this many. More change them little further.
pub(crate) const MAX_DEPTH: usize = 4;

/// In each fold, the mean gap of all strangers counts as this many of those who are nearest to a held-out identity.
const POOLED_GAP_WEIGHT: usize = 7;

/// What a model brings to a decision. The default, which knows nothing, is that of a model with no training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Templates of some training identities.
    pub cohort: Option<Cohort>,
    /// The keys of all the identities that the model was fitted to, in rising order.
    pub trained: Vec<u64>,
    /// Gaps of identities that were held out of the fit.
    pub held_out: HeldOutGaps,
    /// The quality of some training pictures of the kind that is enrolled.
    pub quality: Vec<Quality>,
}

/// How strangers' gaps compare with the gaps that a gallery can measure among its own templates.
///
/// The two differ for two reasons. Probes are often another kind of picture, such as profiles. And a fit spreads the
/// identities that it trains on evenly, so their own gaps are small, although a stranger may be very near one of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldOutGaps {
    /// In a gallery of identities that did not train.
    pub(crate) unseen: GapsByDepth,
    /// In a gallery of identities that trained.
    pub(crate) trained: GapsByDepth,
}

/// With one template of each identity, and with [`MAX_DEPTH`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GapsByDepth([Gaps; 2]);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Gaps {
    templates: Mean,
    strangers: Mean,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    sum: f64,
    count: usize,
}

/// The mean gaps of a gallery's own templates and of strangers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MeanGaps {
    pub templates: f64,
    pub strangers: f64,
}

impl Mean {
    fn add(&mut self, values: &[f64]) {
        self.sum += values.iter().sum::<f64>();
        self.count += values.len();
    }

    /// None unless it is above 0.
    fn value(self) -> Option<f64> {
        (self.sum > 0.0).then(|| self.sum / self.count as f64)
    }
}

impl GapsByDepth {
    /// For a gallery with `depth` templates of each identity on average. None if nothing was measured.
    pub fn at(self, depth: f64) -> Option<MeanGaps> {
        let share = (depth - 1.0) / (MAX_DEPTH - 1) as f64;
        let between = |shallow: Mean, deep: Mean| Some((1.0 - share) * shallow.value()? + share * deep.value()?);
        let [shallow, deep] = self.0;
        Some(MeanGaps {
            templates: between(shallow.templates, deep.templates)?,
            strangers: between(shallow.strangers, deep.strangers)?,
        })
    }
}

impl HeldOutGaps {
    /// Adds one fold's searches. All templates are encoded by that fold's model, and the held-out identities' templates
    /// after their first serve as strangers.
    pub fn add(&mut self, distance: &dyn Distance, held_out: &References, trained: &References) {
        let later = held_out.identities().map(|(key, templates)| (key, templates.slice(1..templates.len())));
        let strangers = References::from_identities(held_out.templates.width(), later);
        for (index, depth) in [1, MAX_DEPTH].into_iter().enumerate() {
            let [held_out, trained] = [held_out, trained].map(|references| references.thinned(depth));
            let all = held_out.joined(&trained);
            self.unseen.0[index].templates.add(&all.gaps(distance, &held_out));
            self.unseen.0[index].strangers.add(&gaps_to_held_out(distance, &all, held_out.keys.len(), &strangers));
            self.trained.0[index].templates.add(&trained.gaps(distance, &trained));
            self.trained.0[index].strangers.add(&trained.gaps(distance, &strangers));
        }
    }
}

/// The gaps of the strangers who are nearest to one of the first `held_out` rows of `references`.
///
/// Only those can be named in a gallery of unseen identities. The others are nearest to an identity that trained, which
/// the fit has set apart, so their gaps are wider. They are shrunk towards all strangers' mean, since they may be few.
fn gaps_to_held_out(
    distance: &dyn Distance,
    references: &References,
    held_out: usize,
    strangers: &References,
) -> Vec<f64> {
    let nearest = references.nearest(&references.search(distance, strangers.templates.rows(), &strangers.keys));
    let all: Vec<f64> = nearest.iter().filter_map(|nearest| nearest.gap).collect();
    let mut gaps: Vec<f64> =
        nearest.iter().filter(|nearest| nearest.row < held_out).filter_map(|nearest| nearest.gap).collect();
    if !all.is_empty() {
        gaps.extend([mean(all.into_iter()); POOLED_GAP_WEIGHT]);
    }
    gaps
}
