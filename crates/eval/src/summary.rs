//! One method's figures over one or more trials.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::assess::Assessment;
use crate::decisions::Decisions;
use crate::error::Error;
use crate::interval::interval_by_identity;
use crate::label::MAX_POSE_GROUPS;
use crate::open_set::{OpenSetPoint, fnir_at_fpir};
use crate::outcome::{Mate, Outcome};
use crate::pairs::{PairAccuracy, PairFold};
use crate::roc::{OperatingPoint, Roc};
use crate::significance::{Hit, PairedTest, paired_tests};

const CMC_RANKS: usize = 100;
pub(crate) const FAR_TARGETS: [f64; 3] = [0.1, 0.01, 0.001];
/// The false positive identification rates at which open-set results are given.
pub const FPIR_TARGETS: [f64; 3] = [0.1, 0.05, 0.01];

/// The true accept rate at a false accept rate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TarAtFar {
    /// The FAR asked for.
    pub target: f64,
    /// The FAR reached; none if there are too few impostors.
    pub far: Option<f64>,
    /// The TAR; none if there are too few impostors.
    pub tar: Option<f64>,
}

/// The probes of one pose.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PoseResult {
    /// The pose group's name.
    pub pose: String,
    /// The number of its probes that have a mate.
    pub probes: usize,
    /// The share of those at rank 1.
    pub rank1: f64,
    /// The share within rank 5.
    pub rank5: f64,
}

/// The probes of one pose, against the gallery rows of one pose alone.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PoseCell {
    /// The gallery's pose group.
    pub gallery: String,
    /// The probes' pose group.
    pub probe: String,
    /// The share at rank 1, of the probes whose identity is enrolled in that pose.
    pub rank1: f64,
}

/// One method's results. Rates are fractions. Ranks pool the probes of all trials; the rest are means over trials.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The method's name.
    pub method: String,
    /// The share of probes with a mate that get it first.
    pub rank1: f64,
    /// The share of probes with a mate that get it within rank 5.
    pub rank5: f64,
    /// The share of probes with a mate that get it within rank 10.
    pub rank10: f64,
    /// A 95% interval for rank-1, from resampling identities.
    pub rank1_interval: [f64; 2],
    /// Rank-1 in each trial.
    pub rank1_by_split: Vec<f64>,
    /// The share within each rank from 1, up to 100 or the gallery's size.
    pub cmc: Vec<f64>,
    /// Mean average precision.
    pub map: f64,
    /// A 95% interval for mean average precision, from resampling identities.
    pub map_interval: [f64; 2],
    /// The accuracy over listed pairs. None for other protocols, or if no other fold could set a fold's threshold.
    #[serde(flatten)]
    pub pairs: Option<PairAccuracy>,
    /// The comparison with the best method, from [`test_against_best`]. None for the best itself.
    pub paired_test: Option<PairedTest>,
    /// The area under the ROC; none without impostors.
    pub auc: Option<f64>,
    /// The equal error rate; none without impostors.
    pub eer: Option<f64>,
    /// The TAR at FARs of 10%, 1% and 0.1%.
    pub tar_at_far: Vec<TarAtFar>,
    /// The FNIR at those of the FPIRs 10%, 5% and 1% that there are enough probes without a mate for.
    pub fnir_at_fpir: Vec<OpenSetPoint>,
    /// What the method's own decisions did, where the caller counted them.
    pub decisions: Option<Decisions>,
    /// The number of probes.
    pub probes: usize,
    /// The number of probes with no mate. They count in the verification and open-set rates, not in the ranks.
    pub probes_without_mate: usize,
    /// The ranks of each pose's probes, in order of pose.
    pub by_pose: Vec<PoseResult>,
    /// Rank-1 between each two poses, in order of gallery pose and then probe pose.
    pub pose_matrix: Vec<PoseCell>,
    /// The mean time to fit, where the caller measured it.
    pub fit_seconds: Option<f64>,
    /// The mean time to encode and compare, where the caller measured it.
    pub match_seconds: Option<f64>,
    /// The first trial's ROC, for plotting.
    #[serde(skip)]
    pub roc: Vec<OperatingPoint>,
    /// Whether each probe with a mate, or each pair, came out right.
    #[serde(skip)]
    pub hits: Vec<Hit>,
}

/// Gives each result its paired test against the best of them. They must come from the same probes or pairs.
pub fn test_against_best(results: &mut [Summary]) {
    let methods: Vec<_> = results.iter().map(|result| (result.method.as_str(), result.hits.as_slice())).collect();
    let tests = paired_tests(&methods);
    for (result, test) in results.iter_mut().zip(tests) {
        result.paired_test = test;
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn mated(outcomes: &[Outcome]) -> impl Iterator<Item = (&Outcome, Mate)> {
    outcomes.iter().filter_map(|outcome| Some((outcome, outcome.mate?)))
}

/// The share of the probes with a mate that get it within `rank`.
fn identification_rate(outcomes: &[Outcome], rank: usize) -> f64 {
    mean(mated(outcomes).map(|(_, mate)| f64::from(mate.rank <= rank)))
}

impl Summary {
    /// Sums up one trial or more. `poses` names the pose groups that the labels number.
    pub fn new(method: &str, trials: &[Assessment], poses: &[String]) -> Self {
        let all: Vec<Outcome> = trials.iter().flat_map(|trial| trial.outcomes.iter().copied()).collect();
        let ranks = trials.iter().map(|trial| trial.ranks).max().unwrap_or(0).min(CMC_RANKS);
        let interval = |value: fn(Mate) -> f64| {
            interval_by_identity(mated(&all).map(|(outcome, mate)| (outcome.label.identity, value(mate))))
        };
        let open_set = |target| {
            let points: Vec<_> =
                trials.iter().map(|trial| fnir_at_fpir(&trial.outcomes, target)).collect::<Option<_>>()?;
            Some(OpenSetPoint {
                target,
                fpir: mean(points.iter().map(|point| point.fpir)),
                fnir: mean(points.iter().map(|point| point.fnir)),
            })
        };
        Self {
            rank1: identification_rate(&all, 1),
            rank5: identification_rate(&all, 5),
            rank10: identification_rate(&all, 10),
            rank1_interval: interval(|mate| f64::from(mate.rank == 1)),
            rank1_by_split: trials.iter().map(|trial| identification_rate(&trial.outcomes, 1)).collect(),
            cmc: (1..=ranks).map(|rank| identification_rate(&all, rank)).collect(),
            map: mean(mated(&all).map(|(_, mate)| mate.average_precision)),
            map_interval: interval(|mate| mate.average_precision),
            fnir_at_fpir: FPIR_TARGETS.into_iter().filter_map(open_set).collect(),
            probes: all.len(),
            probes_without_mate: all.len() - mated(&all).count(),
            by_pose: by_pose(&all, poses),
            pose_matrix: pose_matrix(&all, poses),
            hits: mated(&all)
                .map(|(outcome, mate)| Hit { identity: outcome.label.identity, is_right: mate.rank == 1 })
                .collect(),
            ..Self::of_verification(method, &trials.iter().filter_map(|trial| trial.roc.as_ref()).collect::<Vec<_>>())
        }
    }

    /// Sums up the folds of a list of pairs. The ranks are not a number.
    pub fn of_pairs(method: &str, folds: &[PairFold]) -> Result<Self, Error> {
        let curves: Vec<Roc> = folds.iter().filter_map(PairFold::roc).collect();
        if curves.is_empty() {
            return Err(Error::OneKindOfPair);
        }
        let hits_by_fold: Option<Vec<Vec<Hit>>> = folds.iter().map(PairFold::hits).collect();
        Ok(Self {
            pairs: hits_by_fold.as_deref().map(PairAccuracy::of),
            hits: hits_by_fold.unwrap_or_default().concat(),
            ..Self::of_verification(method, &curves.iter().collect::<Vec<_>>())
        })
    }

    /// The open-set rates at one of [`FPIR_TARGETS`], if there were enough probes without a mate for it.
    pub fn fnir_at(&self, fpir: f64) -> Option<OpenSetPoint> {
        self.fnir_at_fpir.iter().copied().find(|point| point.target == fpir)
    }

    /// The verification rates alone, for scores that do not make up whole searches. The ranks are not a number.
    pub fn of_verification(method: &str, curves: &[&Roc]) -> Self {
        let over_curves = |value: &dyn Fn(&Roc) -> Option<f64>| {
            let values: Vec<f64> = curves.iter().map(|curve| value(curve)).collect::<Option<_>>()?;
            (!values.is_empty()).then(|| mean(values.into_iter()))
        };
        let at_far = |target| TarAtFar {
            target,
            far: over_curves(&|curve| Some(curve.at_far(target)?.far)),
            tar: over_curves(&|curve| Some(curve.at_far(target)?.tar)),
        };
        Self {
            method: method.into(),
            rank1: f64::NAN,
            rank5: f64::NAN,
            rank10: f64::NAN,
            rank1_interval: [f64::NAN; 2],
            map: f64::NAN,
            map_interval: [f64::NAN; 2],
            auc: over_curves(&|curve| Some(curve.auc())),
            eer: over_curves(&|curve| Some(curve.eer)),
            tar_at_far: FAR_TARGETS.map(at_far).to_vec(),
            roc: curves.first().map_or_default(|curve| curve.points.clone()),
            ..Self::default()
        }
    }
}

fn by_pose(outcomes: &[Outcome], poses: &[String]) -> Vec<PoseResult> {
    let result = |(group, pose): (usize, &String)| {
        let own: Vec<Outcome> =
            mated(outcomes).map(|(outcome, _)| *outcome).filter(|outcome| outcome.label.pose == Some(group)).collect();
        (!own.is_empty()).then(|| PoseResult {
            pose: pose.clone(),
            probes: own.len(),
            rank1: identification_rate(&own, 1),
            rank5: identification_rate(&own, 5),
        })
    };
    poses.iter().enumerate().filter_map(result).collect()
}

fn pose_matrix(outcomes: &[Outcome], poses: &[String]) -> Vec<PoseCell> {
    let mut cells: BTreeMap<(usize, usize), (f64, f64)> = BTreeMap::new();
    for (probe, mate) in mated(outcomes).filter_map(|(outcome, mate)| Some((outcome.label.pose?, mate))) {
        for gallery in (0..poses.len().min(MAX_POSE_GROUPS)).filter(|gallery| mate.enrolled_poses >> gallery & 1 == 1) {
            let (hits, count) = cells.entry((gallery, probe)).or_default();
            *hits += (mate.winning_poses >> gallery & 1) as f64;
            *count += 1.0;
        }
    }
    let cell = |((gallery, probe), (hits, count)): ((usize, usize), (f64, f64))| {
        Some(PoseCell { gallery: poses[gallery].clone(), probe: poses.get(probe)?.clone(), rank1: hits / count })
    };
    cells.into_iter().filter_map(cell).collect()
}
