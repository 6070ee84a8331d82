//! Learning how strangers score, from a gallery's own identities, a model's cohort and known strangers.

use crosspose_linalg::Rows;
use crosspose_search::{Distance, squared_distance};
use serde::{Deserialize, Serialize};

use crate::calibration::{Calibration, MAX_DEPTH, MeanGaps};
use crate::gap::Nearest;
use crate::quality::{Quality, UsualQuality};
use crate::references::{References, Search};
use crate::tail::{Gaussian, Lomax, any_of, last_where, mean};

/// The most references that are searched as strangers.
const MAX_SEARCHES: usize = 512;
/// The mean gaps that are assumed where none were measured. They are those of five dimensions, which is few for any
/// features.
const UNSEEN_PRIOR: MeanGaps = MeanGaps { templates: 0.4, strangers: 0.4 };
const TRAINED_PRIOR: MeanGaps = MeanGaps { templates: 0.4, strangers: 0.6 };
/// The number of a gallery's identities that the mean gaps from before are worth.
const PRIOR_WEIGHT: f64 = 3.0;
/// What [`UNSEEN_PRIOR`] is worth as an upper bound, where a model knows nothing of strangers.
const BOUND_WEIGHT: f64 = 12.0;
/// It is no bound for templates of fewer values than this, which may well have fewer than five dimensions.
const MIN_BOUNDED_WIDTH: usize = 32;
/// Beside the gaps of known strangers, those of references are worth this many at most.
const MAX_WEIGHT_BESIDE_STRANGERS: f64 = 10.0;
/// A template that is nearer to a cohort identity than to the next by this many mean gaps is of that identity.
/// A look-alike that passed for it would lose its one close rival, and name strangers.
const SAME_IDENTITY_GAPS: f64 = 8.0;
/// This gap is always enough for that.
const MAX_SAME_IDENTITY_GAP: f64 = 2.0;
/// Impostors' cosines under an ArcFace-style network, before any are seen. Portraits of varied people have a lower and
/// narrower law than this, but relatives in one snapshot come near it.
const FACE_PRIOR: Gaussian = Gaussian { mean: 0.06, deviation: 0.135 };
/// The number of identities that [`FACE_PRIOR`] is worth.
const FACE_PRIOR_WEIGHT: f64 = 20.0;
/// From this many impostors for each face, the nearest of them say something of the tail.
const MIN_IMPOSTORS_FOR_TAIL: usize = 10;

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

impl Evidence {
    /// How strangers' faces score, from faces among which a person may appear a few times. Each face's nearest is then
    /// often its own person's, so only the bulk of the pairs is used.
    pub fn of_unsorted_faces(faces: Rows<'_>) -> Self {
        let pairs = (0..faces.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let cosines: Vec<f64> = pairs.map(|(a, b)| cosine(squared_distance(faces.row(a), faces.row(b)))).collect();
        let law = if cosines.is_empty() { FACE_PRIOR } else { with_face_prior(Gaussian::fit(&cosines), faces.len()) };
        Self { law: Law::Cosine(law), usual_quality: None }
    }

    /// The distance within which a stranger's face matches one of so many people at `rate`. None unless the score is a
    /// face's cosine, since the ratio test has no threshold that holds for every probe.
    pub fn face_threshold(&self, rate: f64, identities: usize) -> Option<f32> {
        let Law::Cosine(law) = self.law else { return None };
        let far = |distance: f64| any_of(law.survival(cosine(distance as f32)), identities.max(1) as f64);
        Some(last_where(0.0, OPPOSITE.into(), |distance| far(distance) <= rate) as f32)
    }
}

/// The distance between opposite unit vectors.
pub(crate) const OPPOSITE: f32 = 4.0;

pub(crate) fn cosine(distance: f32) -> f64 {
    1.0 - f64::from(distance) / 2.0
}

impl Scorer<'_> {
    /// The most enrolled templates that are worth passing to [`Self::gather`].
    pub const MAX_REFERENCES: usize = 4096;

    /// Learns from the templates of a fair draw of the enrolled identities, the quality of their pictures where that is
    /// known, and the templates of known strangers.
    pub fn gather(&self, enrolled: &References, quality: &[Quality], strangers: Rows<'_>) -> Evidence {
        // A face's later templates must not change the rate of its earlier ones.
        let enrolled = enrolled.thinned(if self.score == Score::Ratio { MAX_DEPTH } else { 1 });
        let members: Vec<Option<usize>> =
            enrolled.identities().map(|(key, templates)| self.cohort_member(key, templates.row(0))).collect();
        let references = match &self.calibration.cohort {
            Some(cohort) => {
                let others = cohort.references(&members.iter().flatten().copied().collect::<Vec<_>>());
                enrolled.joined(&others.thinned(enrolled.depth().round() as usize))
            }
            None => enrolled.clone(),
        };
        let unused_key = (0..).find(|key| !references.keys.contains(key)).unwrap_or_default();
        let searches = Searches {
            of_references: references.search(
                self.distance,
                references.templates.rows().slice(0..MAX_SEARCHES),
                &references.keys,
            ),
            of_strangers: references.search(self.distance, strangers, &vec![unused_key; strangers.len()]),
            references,
        };
        let law = match self.score {
            Score::Ratio => self.gap_law(&searches, &enrolled, self.trained_share(&enrolled, &members)),
            Score::FaceCosine => Law::Cosine(cosine_law(searches)),
        };
        Evidence { law, usual_quality: UsualQuality::of(&[quality, &self.calibration.quality].concat()) }
    }

    /// The member of the cohort that is the same identity as an enrolled template.
    pub(crate) fn cohort_member(&self, key: u64, template: &[f32]) -> Option<usize> {
        let mean_gap = self.calibration.held_out.unseen.at(1.0).unwrap_or(UNSEEN_PRIOR).templates;
        self.calibration.cohort.as_ref()?.find(
            self.distance,
            key,
            template,
            (SAME_IDENTITY_GAPS * mean_gap).min(MAX_SAME_IDENTITY_GAP),
        )
    }

    /// The share of the enrolled identities that the model was fitted to. `members` has each one's place in the cohort.
    fn trained_share(&self, enrolled: &References, members: &[Option<usize>]) -> f64 {
        let trained = &self.calibration.trained;
        let is_trained = |((key, _), member): &((u64, _), &Option<usize>)| {
            trained.binary_search(key).is_ok() || (member.is_some() && !trained.is_empty())
        };
        enrolled.identities().zip(members).filter(is_trained).count() as f64 / members.len().max(1) as f64
    }

    fn gap_law(&self, searches: &Searches, enrolled: &References, trained_share: f64) -> Law {
        let Searches { references, of_references, of_strangers } = searches;
        let gaps = |nearest: &[Nearest]| nearest.iter().filter_map(|nearest| nearest.gap).collect::<Vec<f64>>();
        let nearest = references.nearest(of_references);
        let own_gaps = gaps(&nearest);
        let stranger_gaps = gaps(&references.nearest(of_strangers));

        // The gallery's own gaps update the mean from before, which is then scaled to what strangers would have.
        let identities = own_gaps.len() as f64 / references.depth();
        let estimate = |before: MeanGaps, weight: f64| {
            let law = Lomax { mean: before.templates, weight };
            let law = if own_gaps.is_empty() { law } else { law.updated(mean(own_gaps.iter().copied()), identities) };
            law.scaled(before.strangers / before.templates)
        };
        let held_out = self.calibration.held_out;
        let unseen = held_out.unseen.at(enrolled.depth());
        let mut law = estimate(unseen.unwrap_or(UNSEEN_PRIOR), PRIOR_WEIGHT);
        let is_untrained = unseen.is_none() && self.calibration.trained.is_empty();
        if is_untrained && enrolled.templates.width() >= MIN_BOUNDED_WIDTH {
            // The prior is cautious already, so a few identities, or one close pair among them, may not widen it much.
            law = law.or_lighter(estimate(UNSEEN_PRIOR, BOUND_WEIGHT));
        }
        let trained = estimate(held_out.trained.at(enrolled.depth()).unwrap_or(TRAINED_PRIOR), PRIOR_WEIGHT);
        law.mean += trained_share * (trained.mean - law.mean);
        if !stranger_gaps.is_empty() {
            law.weight = law.weight.min(MAX_WEIGHT_BESIDE_STRANGERS);
            law = law.updated(exponential_mean(&stranger_gaps), stranger_gaps.len() as f64);
        }
        let of_probes = unseen.is_some() || !stranger_gaps.is_empty();
        Law::Gap { law, of_probes, cohort_weight: cohort_weight(&nearest, enrolled, references) }
    }
}

/// A gallery's references, followed by the cohort's, and who was searched among them as a stranger.
struct Searches {
    references: References,
    of_references: Vec<Search>,
    of_strangers: Vec<Search>,
}

/// The mean of an exponential law, by its first or its second moment. The greater allows for a heavier tail.
fn exponential_mean(values: &[f64]) -> f64 {
    let second_moment = mean(values.iter().map(|value| value * value));
    mean(values.iter().copied()).max((second_moment / 2.0).sqrt())
}

/// The cohort's size, less as far as the enrolled identities are nearer to each other than to it. They are if they come
/// from another camera, and strangers then are too. `nearest` is what each of the first references found.
fn cohort_weight(nearest: &[Nearest], enrolled: &References, references: &References) -> f64 {
    const PRIOR_SEARCHES: f64 = 2.0;
    let identities = enrolled.identities().count() as f64;
    let cohort = references.identities().count() as f64 - identities;
    if identities < 2.0 || cohort == 0.0 {
        return cohort;
    }
    let nearest = &nearest[..enrolled.keys.len().min(nearest.len())];
    let [searches, in_cohort] =
        [nearest.len(), nearest.iter().filter(|nearest| nearest.row >= enrolled.keys.len()).count()]
            .map(|count| count as f64 / enrolled.depth());
    let expected_share = cohort / (identities - 1.0 + cohort);
    let share = (in_cohort + PRIOR_SEARCHES * expected_share) / (searches + PRIOR_SEARCHES);
    ((identities - 1.0) * share / (1.0 - share)).min(cohort)
}

/// The prior, refined by the impostors' cosines. It is widened if the nearest impostors are nearer than it predicts.
fn cosine_law(Searches { references, of_references, of_strangers }: Searches) -> Gaussian {
    let searches = [of_references, of_strangers].concat();
    let cosines: Vec<f64> = searches.iter().flatten().map(|&(_, distance)| cosine(distance)).collect();
    if cosines.is_empty() {
        return FACE_PRIOR;
    }
    let mut measured = Gaussian::fit(&cosines);
    let mut highest: Vec<f64> = references.nearest(&searches).iter().map(|nearest| cosine(nearest.distance)).collect();
    highest.sort_by(f64::total_cmp);
    let impostors = cosines.len() / searches.len();
    if impostors >= MIN_IMPOSTORS_FOR_TAIL {
        let by_highest = (highest[highest.len() / 2] - measured.mean) / Gaussian::median_maximum(impostors);
        measured.deviation = measured.deviation.max(by_highest);
    }
    with_face_prior(measured, searches.len())
}

/// Pairs that share an identity are not independent, so a measured law weighs as much as it has identities.
fn with_face_prior(measured: Gaussian, identities: usize) -> Gaussian {
    FACE_PRIOR.blended(measured, identities as f64 / (identities as f64 + FACE_PRIOR_WEIGHT))
}
