//! From probes' templates to ranked identities and a decision. `identify`, `verify` and `evaluate` all end here.

use std::collections::{BTreeSet, HashMap};

use crosspose_core::{CowRows, Matcher, Progress, Rows, Side, Vectors};
use crosspose_dataset::canonical_name;
use crosspose_decision::{Candidate, Decision, Evidence, Judge, Probe, Quality, References, Rule, Scorer, Status};
use crosspose_gallery::{Query, Sample};
use crosspose_search::{squared_distance, squared_norm};
use rayon::prelude::*;

use crate::answer::Match;
use crate::enrolled::{Enrolled, templates_of};
use crate::error::Result;
use crate::job::gallery_progress;
use crate::model::Model;
use crate::name::key;
use crate::observation::Observation;

/// Where a model does not rank by its plain distance, this many of the best identities are compared by that.
const SHORTLIST: usize = 3;
/// Evidence is gathered from this many identities at least, however many templates they have.
const MIN_REFERENCE_IDENTITIES: usize = 64;
/// Probes whose candidates' samples are read at once.
const PROBES_PER_STEP: usize = 256;
/// A template is a copy of another within this share of its squared length, which allows for another machine's rounding.
const COPY_TOLERANCE: f32 = 1e-11;

/// How probes are identified in one call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct IdentifyOptions {
    /// How many identities to list for each probe.
    pub top: usize,
    /// The rule to decide by, in place of the gallery's.
    pub rule: Option<Rule>,
    /// Search a database's HNSW index, which may miss some matches.
    pub approximate: bool,
}

impl Default for IdentifyOptions {
    fn default() -> Self {
        Self { top: 5, rule: None, approximate: false }
    }
}

/// Subjects, encoded to be identified.
pub(crate) struct Probes<'a> {
    templates: CowRows<'a>,
    /// Their templates as if they were enrolled, where those differ.
    as_enrolled: Option<CowRows<'a>>,
    observations: Vec<Observation>,
}

impl<'a> Probes<'a> {
    /// `poses` is empty, or has an entry for each row.
    pub fn encode(
        model: &Model,
        features: Rows<'a>,
        poses: &[Option<f64>],
        observations: Vec<Observation>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let encode = |side| model.encoder.templates(side, features, poses, progress);
        let as_enrolled = (!model.encoder.ranks_by_plain_distance()).then(|| encode(Side::Gallery)).transpose()?;
        Ok(Self { templates: encode(Side::Probe)?, as_enrolled, observations })
    }

    fn as_enrolled(&self) -> Rows<'_> {
        self.as_enrolled.as_ref().unwrap_or(&self.templates).rows()
    }
}

/// The plain templates of a gallery's known strangers.
pub(crate) fn stranger_templates(model: &Model, enrolled: &dyn Enrolled) -> Result<Vectors> {
    Ok(plain_templates(model, &enrolled.strangers()?))
}

/// Learns from a gallery how strangers score against it.
pub(crate) fn gather_evidence(model: &Model, enrolled: &dyn Enrolled, strangers: Rows<'_>) -> Result<Evidence> {
    let counts = enrolled.counts();
    let depth = counts.samples.div_ceil(counts.identities.max(1)).max(1);
    let mut samples = enrolled.first_samples((Scorer::MAX_REFERENCES / depth).max(MIN_REFERENCE_IDENTITIES))?;
    let quality: Vec<Quality> = samples.iter().filter_map(|sample| Quality::from_values(&sample.quality)).collect();
    if depth > 1 {
        let names: Vec<&str> = samples.iter().map(|sample| sample.identity.as_ref()).collect();
        samples = enrolled.samples_of(&names)?.concat();
    }
    let keys = samples.iter().map(|sample| key(&sample.identity)).collect();
    Ok(model.scorer().gather(&References { templates: plain_templates(model, &samples), keys }, &quality, strangers))
}

fn plain_templates(model: &Model, samples: &[Sample<'_>]) -> Vectors {
    let templates = templates_of(samples, model.encoder.template_width(Side::Gallery));
    model.encoder.plain(templates.rows()).into_owned()
}

/// One probe's nearest identities, and the decision on the first.
pub(crate) struct Ranking {
    pub matches: Vec<Match>,
    pub decision: Decision,
}

/// A model with a gallery, and what is known of strangers there.
pub(crate) struct Identifier<'a> {
    pub model: &'a Model,
    pub enrolled: &'a dyn Enrolled,
    pub evidence: &'a Evidence,
    pub strangers: Rows<'a>,
}

/// One enrolled identity's samples.
struct Enrolment {
    templates: Vectors,
    plain: Vectors,
    quality: Vec<Option<Quality>>,
}

/// Identities with their ranked distances, best first.
type Nearest = Vec<(String, f32)>;

impl Identifier<'_> {
    /// Ranks and decides on every probe. With no rule in `options`, the model's applies.
    pub fn identify(
        &self,
        probes: &Probes<'_>,
        options: &IdentifyOptions,
        progress: Progress<'_>,
    ) -> Result<Vec<Ranking>> {
        let model = self.model;
        let judge = Judge {
            scorer: model.scorer(),
            evidence: self.evidence,
            identities: self.enrolled.counts().identities,
            strangers: self.strangers,
        };
        let rule = options.rule.unwrap_or(model.rule);
        let query = Query::new(model.encoder.distance(), probes.templates.rows(), options.top.max(SHORTLIST));
        let searching = gallery_progress(progress, "searching");
        let mut found =
            self.enrolled.search(&Query { approximate: options.approximate, progress: &searching, ..query })?;

        let mut rankings = Vec::with_capacity(found.len());
        for nearest in found.chunks_mut(PROBES_PER_STEP) {
            let first = rankings.len();
            progress.step("deciding", first, probes.observations.len())?;
            nearest.iter_mut().for_each(drop_other_spellings);
            let enrolments = self.shortlist(probes, first, nearest)?;
            let rank = |(index, nearest): (usize, &mut Nearest)| {
                let decision = decide(model, &judge, rule, probes, first + index, nearest, &enrolments);
                let to_match = |(name, distance): &(String, f32)| Match {
                    identity: canonical_name(name).into(),
                    distance: *distance,
                };
                Ranking { matches: nearest.iter().take(options.top).map(to_match).collect(), decision }
            };
            rankings.par_extend(nearest.par_iter_mut().enumerate().with_min_len(16).map(rank));
        }
        Ok(rankings)
    }

    /// Reads the samples that decisions on some probes need, from probe `first` on. An identity that has a copy of a
    /// probe is moved to the top of its list: only a plain distance is sure to have ranked it there.
    fn shortlist(
        &self,
        probes: &Probes<'_>,
        first: usize,
        nearest: &mut [Nearest],
    ) -> Result<HashMap<String, Enrolment>> {
        let encoder = &self.model.encoder;
        let (examined, owners) = match &probes.as_enrolled {
            Some(templates) => {
                (SHORTLIST, self.enrolled.owners_of(templates.rows().slice(first..first + nearest.len()))?)
            }
            None => (1, Vec::new()),
        };
        let best = nearest.iter().flat_map(|nearest| nearest.iter().take(examined).map(|(name, _)| name));
        let names: Vec<&str> =
            best.chain(owners.iter().flatten()).map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect();
        let enrolment = |samples: Vec<Sample<'_>>| {
            let templates = templates_of(&samples, encoder.template_width(Side::Gallery));
            let quality = samples.iter().map(|sample| Quality::from_values(&sample.quality)).collect();
            Enrolment { plain: encoder.plain(templates.rows()).into_owned(), templates, quality }
        };
        let samples = self.enrolled.samples_of(&names)?.into_iter().map(enrolment);
        let enrolments: HashMap<String, Enrolment> = names.iter().map(|&name| name.to_owned()).zip(samples).collect();

        for ((probe, nearest), owner) in (first..).zip(nearest).zip(owners) {
            let Some(owner) = owner else { continue };
            let probe = probes.templates.rows().slice(probe..probe + 1);
            let distance = least_distance(encoder.distance(), probe, enrolments[&owner].templates.rows());
            nearest.retain(|(name, _)| *name != owner);
            nearest.insert(0, (owner, distance));
        }
        Ok(enrolments)
    }
}

fn decide(
    model: &Model,
    judge: &Judge<'_>,
    rule: Rule,
    probes: &Probes<'_>,
    index: usize,
    nearest: &Nearest,
    enrolments: &HashMap<String, Enrolment>,
) -> Decision {
    let Some(((name, ranked_distance), rivals)) = nearest.split_first() else {
        return Decision { status: Status::Unknown, far: None, threshold: None };
    };
    let template = probes.as_enrolled().slice(index..index + 1);
    let plain = model.encoder.plain(template);
    let rival = match probes.as_enrolled {
        None => rivals.first().map(|(_, distance)| *distance),
        Some(_) => {
            let shortlisted = rivals.iter().take(SHORTLIST - 1).map(|(name, _)| enrolments[name].plain.rows());
            shortlisted.map(|templates| least_distance(judge.scorer.distance, plain.rows(), templates)).reduce(f32::min)
        }
    };
    let own = &enrolments[name];
    let tolerance = COPY_TOLERANCE * squared_norm(template.row(0));
    let is_copy = own.templates.rows().iter().any(|enrolled| squared_distance(template.row(0), enrolled) <= tolerance);
    let candidate = Candidate {
        quality: &own.quality,
        is_copy,
        rival,
        ..Candidate::new(key(name), own.plain.rows(), *ranked_distance)
    };
    let Observation { quality, is_poor, .. } = probes.observations[index];
    judge.decide(rule, &Probe { template: plain.rows().row(0), quality, is_reliable: !is_poor }, &candidate)
}

fn least_distance(distance: &dyn crosspose_search::Distance, probe: Rows<'_>, templates: Rows<'_>) -> f32 {
    let mut all = vec![0.0; templates.len()];
    distance.fill(probe, templates, &mut all);
    all.into_iter().fold(f32::INFINITY, f32::min)
}

/// A gallery of format 1 can hold one name in two Unicode forms, until its first change merges them.
fn drop_other_spellings(nearest: &mut Nearest) {
    if nearest.iter().any(|(name, _)| !name.is_ascii()) {
        let mut seen = BTreeSet::new();
        nearest.retain(|(name, _)| seen.insert(key(name)));
    }
}

/// Identifies probes against samples that are not in a stored gallery, and so have no stored evidence.
pub(crate) fn identify_once(
    model: &Model,
    enrolled: &dyn Enrolled,
    probes: &Probes<'_>,
    rule: Rule,
    progress: Progress<'_>,
) -> Result<Vec<Ranking>> {
    let strangers = stranger_templates(model, enrolled)?;
    let evidence = gather_evidence(model, enrolled, strangers.rows())?;
    let identifier = Identifier { model, enrolled, evidence: &evidence, strangers: strangers.rows() };
    identifier.identify(probes, &IdentifyOptions { top: 1, rule: Some(rule), approximate: false }, progress)
}
