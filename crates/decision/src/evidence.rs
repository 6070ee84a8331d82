//! Learning how strangers score, from a gallery's own identities, a model's cohort and known strangers.

use crosspose_linalg::{Rows, Vectors};
use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::gap::{Nearest, References, impostor_distances};
use crate::quality::{Quality, UsualQuality};
use crate::tail::{Gaussian, Lomax, mean};

/// The most references that are searched as strangers.
const MAX_SEARCHES: usize = 256;
/// The mean gap that is assumed before any is seen. It is that of about six dimensions, which is few for any features.
const GAP_PRIOR: Lomax = Lomax { mean: 0.33, weight: 3.0 };
/// Beside the gaps of known strangers, those of references are worth this many at most.
const MAX_WEIGHT_BESIDE_STRANGERS: f64 = 10.0;
/// A template that is nearer to a cohort identity than to the next by this many mean gaps is of that identity.
const SAME_IDENTITY_GAPS: f64 = 4.0;
/// Impostors' cosines under an ArcFace-style network, before any are seen. Known networks have a lower, narrower law.
const FACE_PRIOR: Gaussian = Gaussian { mean: 0.05, deviation: 0.12 };
/// The number of identities that [`FACE_PRIOR`] is worth.
const FACE_PRIOR_WEIGHT: f64 = 10.0;

/// The score by which a probe's nearest identity is judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Score {
    /// Its gap to the second nearest identity, which suits any features.
    Ratio,
    /// Its cosine under a face network. Templates have unit length, so the cosine is `1 - distance / 2`.
    FaceCosine,
}

/// How a model's templates are compared and scored.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    /// A symmetric distance, under which a copy is at 0.
    pub distance: &'a dyn Distance,
    /// The score to judge by.
    pub score: Score,
    /// What the model's training knows of strangers.
    pub calibration: &'a Calibration,
}

/// How strangers score against one gallery. It holds no template, and stays true while the gallery changes a little.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub(crate) law: Law,
    pub(crate) usual_quality: Option<UsualQuality>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Law {
    Gap {
        law: Lomax,
        /// Whether it was measured on pictures like the probes, and not only on those like the enrolled ones.
        of_probes: bool,
        /// The number of enrolled identities that the cohort is worth as a rival.
        cohort_weight: f64,
    },
    Cosine(Gaussian),
}

pub(crate) fn cosine(distance: f32) -> f64 {
    1.0 - f64::from(distance) / 2.0
}

impl Scorer<'_> {
    /// The most enrolled identities that are worth passing to [`Self::gather`].
    pub const MAX_REFERENCES: usize = 4096;

    /// Learns from one template of each of a fair draw of the enrolled identities, the quality of their pictures where
    /// that is known, and the templates of known strangers.
    pub fn gather(&self, enrolled: References<'_>, quality: &[Quality], strangers: Rows<'_>) -> Evidence {
        let (templates, keys) = self.with_cohort(enrolled);
        let references = References { templates: templates.rows(), keys: &keys };
        let of_references = impostor_distances(self.distance, references.first(MAX_SEARCHES), references);
        let unused_key = (0..).find(|key| !keys.contains(key)).unwrap_or_default();
        let strangers = References { templates: strangers, keys: &vec![unused_key; strangers.len()] };
        let of_strangers = impostor_distances(self.distance, strangers, references);
        let law = match self.score {
            Score::Ratio => self.gap_law(&of_references, &of_strangers, enrolled.keys.len(), keys.len()),
            Score::FaceCosine => Law::Cosine(cosine_law(&[of_references, of_strangers].concat())),
        };
        Evidence { law, usual_quality: UsualQuality::of(&[quality, &self.calibration.quality].concat()) }
    }

    /// The member of the cohort that is the same identity as an enrolled template.
    pub(crate) fn cohort_member(&self, key: u64, template: &[f32]) -> Option<usize> {
        let min_gap = SAME_IDENTITY_GAPS * self.gap_prior().mean;
        self.calibration.cohort.as_ref()?.find(self.distance, key, template, min_gap)
    }

    fn gap_prior(&self) -> Lomax {
        Lomax { mean: self.calibration.held_out.of_references().unwrap_or(GAP_PRIOR.mean), ..GAP_PRIOR }
    }

    /// The enrolled references, and then those of the cohort's identities that are not enrolled.
    fn with_cohort(&self, enrolled: References<'_>) -> (Vectors, Vec<u64>) {
        let mut templates = Vectors::new(enrolled.templates.values().into(), enrolled.templates.width());
        let mut keys = enrolled.keys.to_vec();
        if let Some(cohort) = &self.calibration.cohort {
            let also_enrolled = enrolled.keys.iter().zip(enrolled.templates.iter());
            let also_enrolled: Vec<usize> =
                also_enrolled.filter_map(|(&key, template)| self.cohort_member(key, template)).collect();
            let cohort = cohort.references();
            for member in (0..cohort.keys.len()).filter(|member| !also_enrolled.contains(member)) {
                templates.extend(cohort.templates.slice(member..member + 1));
                keys.push(cohort.keys[member]);
            }
        }
        (templates, keys)
    }

    /// The first `enrolled` of the `total` references are the gallery's.
    fn gap_law(&self, of_references: &[Search], of_strangers: &[Search], enrolled: usize, total: usize) -> Law {
        let references = nearest_of_each(of_references);
        let reference_gaps: Vec<f64> = references.iter().filter_map(|nearest| nearest.gap).collect();
        let stranger_gaps: Vec<f64> = nearest_of_each(of_strangers).iter().filter_map(|nearest| nearest.gap).collect();
        let probe_ratio = self.calibration.held_out.probe_ratio();

        let mut law = self.gap_prior();
        if !reference_gaps.is_empty() {
            law = law.updated(mean(reference_gaps.iter().copied()), reference_gaps.len() as f64);
        }
        law = law.scaled(probe_ratio.unwrap_or(1.0));
        if !stranger_gaps.is_empty() {
            law.weight = law.weight.min(MAX_WEIGHT_BESIDE_STRANGERS);
            law = law.updated(exponential_mean(&stranger_gaps), stranger_gaps.len() as f64);
        }
        let cohort_weight = cohort_weight(&references[..enrolled.min(references.len())], enrolled, total - enrolled);
        Law::Gap { law, of_probes: probe_ratio.is_some() || !stranger_gaps.is_empty(), cohort_weight }
    }
}

/// One probe's distances to references of other identities, with their rows.
type Search = Vec<(usize, f32)>;

fn nearest_of_each(searches: &[Search]) -> Vec<Nearest> {
    searches.iter().filter_map(|search| Nearest::among(search.iter().copied())).collect()
}

/// The mean of an exponential law, by its first or its second moment. The greater allows for a heavier tail.
fn exponential_mean(values: &[f64]) -> f64 {
    let second_moment = mean(values.iter().map(|value| value * value));
    mean(values.iter().copied()).max((second_moment / 2.0).sqrt())
}

/// The cohort's size, less as far as the enrolled identities are nearer to each other than to it. They are if they come
/// from another camera, and strangers then are too. `searches` are those of the enrolled references.
fn cohort_weight(searches: &[Nearest], enrolled: usize, cohort: usize) -> f64 {
    const PRIOR_SEARCHES: f64 = 2.0;
    if enrolled < 2 || cohort == 0 {
        return cohort as f64;
    }
    let others = (enrolled - 1) as f64;
    let expected_share = cohort as f64 / (others + cohort as f64);
    let in_cohort = searches.iter().filter(|nearest| nearest.row >= enrolled).count() as f64;
    let share = (in_cohort + PRIOR_SEARCHES * expected_share) / (searches.len() as f64 + PRIOR_SEARCHES);
    (others * share / (1.0 - share)).min(cohort as f64)
}

/// The prior, refined by the impostors' cosines. It is widened if the nearest impostors are nearer than it predicts.
fn cosine_law(searches: &[Search]) -> Gaussian {
    let cosines: Vec<f64> = searches.iter().flatten().map(|&(_, distance)| cosine(distance)).collect();
    if cosines.is_empty() {
        return FACE_PRIOR;
    }
    let mut measured = Gaussian::fit(&cosines);
    let mut highest: Vec<f64> = nearest_of_each(searches).iter().map(|nearest| cosine(nearest.distance)).collect();
    highest.sort_by(f64::total_cmp);
    let impostors = cosines.len() / searches.len();
    if impostors as f64 >= FACE_PRIOR_WEIGHT {
        let by_highest = (highest[highest.len() / 2] - measured.mean) / Gaussian::median_maximum(impostors);
        measured.deviation = measured.deviation.max(by_highest);
    }
    // Pairs that share an identity are not independent, so it is identities that count.
    let identities = searches.len() as f64;
    FACE_PRIOR.blended(measured, identities / (identities + FACE_PRIOR_WEIGHT))
}
