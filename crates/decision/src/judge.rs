//! The one rule behind identification, verification and evaluation.

use crosspose_linalg::Rows;

use crate::evidence::{Evidence, Law, OPPOSITE, Scorer, cosine};
use crate::gap::gap;
use crate::quality::Quality;
use crate::rule::{Decision, Rule, Status};
use crate::tail::{Gaussian, Lomax, any_of, last_where};

/// A probe is a possible match if at most this share of strangers would score as well.
const POSSIBLE_FAR: f64 = 0.25;
/// Probes of another kind than the enrolled pictures are far from all of them, and have gaps as small as this share of
/// theirs. Where that has not been measured, a probe that would then be a possible match is one.
const LEAST_PROBE_RATIO: f64 = 0.3;
/// Under the ratio test, a probe is taken for a known stranger at this share of its candidate's distance. A stranger's
/// picture may be of the probes' kind, and so be nearer than any enrolled one without showing the same subject.
const STRANGER_RATIO: f32 = 0.5;

/// A sample to be recognised.
#[derive(Debug, Clone, Copy)]
pub struct Probe<'a> {
    /// Its template, encoded as an enrolled one is.
    pub template: &'a [f32],
    /// The quality of its picture, if it has one.
    pub quality: Option<Quality>,
    /// False for a subject that is too small or too poor to be named.
    pub is_reliable: bool,
}

impl<'a> Probe<'a> {
    /// A probe of which only the template is known.
    pub fn new(template: &'a [f32]) -> Self {
        Self { template, quality: None, is_reliable: true }
    }
}

/// The enrolled identity that is nearest to a probe.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// The number that stands for its name.
    pub key: u64,
    /// All its templates, of which there is at least one.
    pub templates: Rows<'a>,
    /// The quality of each template's picture. It may be empty.
    pub quality: &'a [Option<Quality>],
    /// The distance that it was ranked by, which need not be the scorer's. Thresholds are on this scale.
    pub ranked_distance: f32,
    /// Whether the probe is a copy of one of its samples.
    pub is_copy: bool,
    /// The scorer's distance to the nearest other enrolled identity, if there is one.
    pub rival: Option<f32>,
}

impl<'a> Candidate<'a> {
    /// A candidate with no rival, of whose pictures nothing is known.
    pub fn new(key: u64, templates: Rows<'a>, ranked_distance: f32) -> Self {
        Self { key, templates, quality: &[], ranked_distance, is_copy: false, rival: None }
    }
}

/// Decides on probes against one gallery.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    /// How templates are compared and scored.
    pub scorer: Scorer<'a>,
    /// What that scorer gathered from the gallery.
    pub evidence: &'a Evidence,
    /// The number of enrolled identities.
    pub identities: usize,
    /// The templates of known strangers.
    pub strangers: Rows<'a>,
}

/// What is found of a probe before any rule applies.
enum Finding {
    Copy,
    /// It is blank, noise or a known stranger.
    Rejected,
    /// There is no second identity to compare with.
    NoRival,
    Scored(Scored),
}

struct Scored {
    /// To the candidate's nearest template.
    distance: f32,
    test: Test,
    /// False if the score may be owed to poor pictures.
    is_trusted: bool,
}

/// The false accept rate of one probe, as a function of its distance to the candidate.
enum Test {
    Ratio {
        law: Lomax,
        of_probes: bool,
        /// The distance to the nearest other identity, enrolled or in the cohort.
        second: f32,
        /// The distances to the cohort's identities.
        cohort: Vec<f32>,
        /// The chance that a stranger's nearest identity is in the cohort.
        cohort_share: f64,
    },
    Cosine {
        law: Gaussian,
        /// The number of identities times the nearest template's place in the order of enrolment.
        trials: f64,
    },
}

impl Test {
    fn far(&self, distance: f32, gap_scale: f64) -> f64 {
        match *self {
            // A stranger's nearest identity must be an enrolled one, and must lead by as much.
            Self::Ratio { law, second, cohort_share, .. } if distance < second => {
                (1.0 - cohort_share) * law.scaled(gap_scale).survival(gap(distance, second))
            }
            // Some enrolled identity must rank as high among the cohort.
            Self::Ratio { ref cohort, cohort_share, .. } => {
                let nearer = cohort.iter().filter(|&&member| member <= distance).count();
                1.0 - cohort_share.powi(nearer as i32 + 1)
            }
            Self::Cosine { law, trials } => any_of(law.survival(cosine(distance)), trials),
        }
    }

    /// The least false accept rate that agrees with what is known.
    fn least_far(&self, distance: f32) -> f64 {
        let is_unmeasured = matches!(self, Self::Ratio { of_probes: false, .. });
        self.far(distance, if is_unmeasured { LEAST_PROBE_RATIO } else { 1.0 })
    }

    /// The greatest distance whose false accept rate is within `rate`.
    fn threshold(&self, rate: f64) -> f32 {
        let farthest = match self {
            Self::Ratio { second, cohort, .. } => cohort.iter().copied().fold(*second, f32::max),
            Self::Cosine { .. } => OPPOSITE,
        };
        last_where(0.0, farthest.into(), |distance| self.far(distance as f32, 1.0) <= rate) as f32
    }
}

impl Judge<'_> {
    /// Decides whether a probe is its candidate.
    pub fn decide(&self, rule: Rule, probe: &Probe<'_>, candidate: &Candidate<'_>) -> Decision {
        let finding = self.examine(probe, candidate);
        let far = match &finding {
            Finding::Copy => Some(0.0),
            Finding::Rejected => Some(1.0),
            Finding::NoRival => None,
            Finding::Scored(scored) => scored.is_trusted.then(|| scored.test.far(scored.distance, 1.0)),
        };
        let (status, threshold) = match (rule, finding) {
            (Rule::Distance(limit), _) if candidate.ranked_distance <= limit => (Status::Match, Some(limit)),
            (Rule::Distance(limit), _) => (Status::Unknown, Some(limit)),
            (Rule::ClosedSet, _) | (_, Finding::Copy) => (Status::Match, None),
            (_, Finding::Rejected) => (Status::Unknown, None),
            (_, Finding::NoRival) => (Status::Possible, None),
            (Rule::FalseAcceptRate(rate), Finding::Scored(Scored { distance, test, is_trusted })) => {
                let status = match far {
                    Some(far) if far <= rate => Status::Match,
                    _ if test.least_far(distance) <= POSSIBLE_FAR => Status::Possible,
                    _ => Status::Unknown,
                };
                (status, is_trusted.then(|| test.threshold(rate) + (candidate.ranked_distance - distance)))
            }
        };
        Decision { status, far, threshold }
    }

    fn examine(&self, probe: &Probe<'_>, candidate: &Candidate<'_>) -> Finding {
        if probe.quality.is_some_and(Quality::is_blank) {
            return Finding::Rejected;
        }
        if candidate.is_copy {
            return Finding::Copy;
        }
        let distances = self.distances(probe, candidate.templates);
        let (nearest, distance, test, stranger_ratio) = match self.evidence.law {
            Law::Gap { law, of_probes, cohort_weight } => {
                let nearest = least(&distances, |_, distance| distance.into());
                let (cohort, cohort_share) = self.cohort_rivals(probe, candidate, nearest, cohort_weight);
                let Some(second) = cohort.iter().copied().chain(candidate.rival).reduce(f32::min) else {
                    return Finding::NoRival;
                };
                let test = Test::Ratio { law, of_probes, second, cohort, cohort_share };
                (nearest, distances[nearest], test, STRANGER_RATIO)
            }
            Law::Cosine(law) => {
                // A weighted Bonferroni test, in which a later template never changes the rate of an earlier one.
                let place = |template: usize| (template + 1) as f64;
                let nearest = least(&distances, |template, distance| place(template) * law.survival(cosine(distance)));
                (
                    nearest,
                    distances[nearest],
                    Test::Cosine { law, trials: self.identities as f64 * place(nearest) },
                    1.0,
                )
            }
        };
        let enrolled_quality = candidate.quality.get(nearest).copied().flatten();
        let is_noise = probe.quality.is_some_and(Quality::is_noise) && !enrolled_quality.is_some_and(Quality::is_noise);
        let is_stranger = self.distances(probe, self.strangers).iter().any(|&apart| apart < stranger_ratio * distance);
        if is_noise || is_stranger {
            return Finding::Rejected;
        }
        let both_spoiled = match (self.evidence.usual_quality, probe.quality, enrolled_quality) {
            (Some(usual), Some(probe), Some(enrolled)) => usual.both_lack(probe, enrolled),
            _ => false,
        };
        Finding::Scored(Scored { distance, test, is_trusted: probe.is_reliable && !both_spoiled })
    }

    /// The probe's distances to the cohort's identities, and the chance that a stranger is nearest to one of them. Each
    /// has as many templates as the candidate, so that neither side is favoured. The candidate's own is left out.
    fn cohort_rivals(
        &self,
        probe: &Probe<'_>,
        candidate: &Candidate<'_>,
        nearest: usize,
        weight: f64,
    ) -> (Vec<f32>, f64) {
        let Some(cohort) = &self.scorer.calibration.cohort else { return (Vec::new(), 0.0) };
        let depth = candidate.templates.len();
        let mut distances = cohort.distances(self.scorer.distance, probe.template, depth);
        if let Some(own) = self.scorer.cohort_member(candidate.key, candidate.templates.row(nearest)) {
            distances.remove(own);
        }
        let weight = weight * cohort.coverage(depth);
        (distances, weight / (weight + self.identities as f64))
    }

    fn distances(&self, probe: &Probe<'_>, templates: Rows<'_>) -> Vec<f32> {
        let mut distances = vec![0.0; templates.len()];
        if !templates.is_empty() {
            self.scorer.distance.fill(Rows::new(probe.template, probe.template.len()), templates, &mut distances);
        }
        distances
    }
}

/// The index of the distance whose `cost` is least.
fn least(distances: &[f32], cost: impl Fn(usize, f32) -> f64) -> usize {
    let costs = distances.iter().enumerate().map(|(index, &distance)| (index, cost(index, distance)));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}
