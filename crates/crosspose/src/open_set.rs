//! Trying a model's decisions on labelled samples, through the same code as `identify`.

use std::collections::{BTreeSet, HashSet};

use crosspose_core::{Progress, Side};
use crosspose_decision::Status;
use crosspose_eval::{Attempt, OpenSetTrial};

use crate::enrolled::MemoryGallery;
use crate::error::Result;
use crate::examples::{Example, Examples};
use crate::identification::{Probes, Ranking, identify_once};
use crate::model::Model;

/// What the model's rule answers for each probe. If every probe has a mate in `gallery`, there are two trials: each
/// enrols half of the identities, and the other half's probes are its strangers.
pub(crate) fn open_set_trials(
    model: &Model,
    gallery: &Examples<'_>,
    probes: &Examples<'_>,
    progress: Progress<'_>,
) -> Result<Vec<OpenSetTrial>> {
    let estimated = model.encoder.estimates_poses;
    let templates =
        model.encoder.templates(Side::Gallery, gallery.features.rows(), &gallery.poses(estimated), progress)?;
    let observations = probes.labels.iter().map(|label| label.observation).collect();
    let encoded = Probes::encode(model, probes.features.rows(), &probes.poses(estimated), observations, progress)?;
    let (gallery_keys, probe_keys) = (gallery.keys(), probes.keys());

    let all: BTreeSet<u64> = gallery_keys.iter().copied().collect();
    let parts = if all.len() > 1 && probe_keys.iter().all(|key| all.contains(key)) { 2 } else { 1 };
    let trial = |part: usize| {
        let enrolled: HashSet<u64> = all.iter().copied().skip(part).step_by(parts).collect();
        let is_enrolled =
            |&row: &usize| enrolled.contains(&gallery_keys[row]) && !gallery.labels[row].observation.is_missing;
        let rows: Vec<usize> = (0..gallery_keys.len()).filter(is_enrolled).collect();
        let labels = rows.iter().map(|&row| (gallery.labels[row].identity, gallery.labels[row].observation));
        let in_memory = MemoryGallery::new(templates.rows().select(&rows), labels);
        let rankings = identify_once(model, &in_memory, &encoded, model.rule, progress)?;
        let attempts = rankings.iter().zip(&probes.labels).zip(&probe_keys);
        let attempts = attempts.map(|((ranking, probe), key)| attempt(ranking, probe, enrolled.contains(key)));
        Ok(OpenSetTrial { identities: enrolled.len(), attempts: attempts.collect() })
    };
    (0..parts).map(trial).collect()
}

fn attempt(ranking: &Ranking, probe: &Example<'_>, has_mate: bool) -> Attempt {
    if probe.observation.is_missing {
        return Attempt { has_mate, ..Attempt::default() };
    }
    Attempt {
        has_mate,
        is_right: ranking.matches.first().is_some_and(|best| best.identity == probe.identity),
        is_named: ranking.decision.status == Status::Match,
        is_possible: ranking.decision.status == Status::Possible,
        far: ranking.decision.far,
    }
}
