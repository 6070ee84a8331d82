//! The rule on seeded synthetic identities, where strangers and mates can be drawn at will.

use crosspose_decision::*;
use crosspose_linalg::{Rows, Vectors};
use crosspose_search::{Euclidean, Search};
use proptest::prelude::{ProptestConfig, prop_assert_eq, proptest};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Identities as points of a normal law, and samples as those points with noise, scaled to unit length.
struct World {
    random: ChaCha8Rng,
    width: usize,
    noise: f32,
}

impl World {
    fn new(seed: u64, width: usize, noise: f32) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), width, noise }
    }

    fn normal(&mut self) -> f32 {
        (0..3).map(|_| self.random.random_range(-1.0..1.0)).sum()
    }

    fn identities(&mut self, count: usize) -> Vectors {
        Vectors::new((0..count * self.width).map(|_| self.normal()).collect(), self.width)
    }

    /// `shots` consecutive samples of each identity.
    fn samples(&mut self, identities: Rows<'_>, shots: usize) -> Vectors {
        let values = identities.iter().flat_map(|identity| identity.repeat(shots));
        let mut samples = Vectors::new(values.map(|value| value + self.noise * self.normal()).collect(), self.width);
        samples.scale_to_unit_length();
        samples
    }

    fn strangers(&mut self, count: usize, shots: usize) -> Vectors {
        let identities = self.identities(count);
        self.samples(identities.rows(), shots)
    }

    fn calibration(&mut self, shots: usize) -> Calibration {
        let templates = self.strangers(30, shots);
        let keys: Vec<u64> = (0..30 * shots).map(|row| u64::MAX - (row / shots) as u64).collect();
        Calibration { cohort: Cohort::new(&References { templates, keys }), ..Default::default() }
    }
}

struct Gallery<'a> {
    scorer: Scorer<'a>,
    /// `shots` consecutive templates of each identity.
    templates: Vectors,
    shots: usize,
    strangers: Vectors,
}

impl<'a> Gallery<'a> {
    fn new(score: Score, calibration: &'a Calibration, templates: Vectors, shots: usize) -> Self {
        let strangers = Vectors::zeros(0, templates.width());
        Self { scorer: Scorer { distance: &Euclidean, score, calibration }, templates, shots, strangers }
    }

    /// Each probe's nearest identity, and the decision on it.
    fn identify(&self, rule: Rule, probes: &Vectors) -> Vec<(usize, Decision)> {
        let identities = self.templates.len() / self.shots;
        let rows: Vec<usize> = (0..self.templates.len().min(Scorer::MAX_REFERENCES)).collect();
        let keys = rows.iter().map(|row| (row / self.shots) as u64).collect();
        let strangers = self.strangers.rows();
        let evidence =
            self.scorer.gather(&References { templates: self.templates.rows().select(&rows), keys }, &[], strangers);
        let judge = Judge { scorer: self.scorer, evidence: &evidence, identities, strangers };
        let mut search = Search::new(&Euclidean, probes.rows(), 2);
        let owners: Vec<u64> = (0..self.templates.len()).map(|row| (row / self.shots) as u64).collect();
        search.scan(self.templates.rows(), &owners);
        let decide = |(probe, found): (&[f32], Vec<crosspose_search::Neighbour>)| {
            let best = found[0].identity as usize;
            let templates = self.templates.rows().slice(best * self.shots..(best + 1) * self.shots);
            let rival = found.get(1).map(|second| second.distance);
            let candidate = Candidate { rival, ..Candidate::new(best as u64, templates, found[0].distance) };
            (best, judge.decide(rule, &Probe::new(probe), &candidate))
        };
        probes.rows().iter().zip(search.finish()).map(decide).collect()
    }

    fn named(&self, rule: Rule, probes: &Vectors) -> f64 {
        let answers = self.identify(rule, probes);
        answers.iter().filter(|(_, decision)| decision.status == Status::Match).count() as f64 / answers.len() as f64
    }
}

#[test]
fn the_rate_holds_from_1_to_100_000_identities_and_1_to_20_templates() {
    let sizes = [(1, 1), (1, 20), (3, 1), (3, 20), (30, 1), (30, 20), (1000, 1), (1000, 20), (100_000, 1), (20_000, 5)];
    for (identities, shots) in sizes {
        // A small gallery's own rate varies with its draw, so it is the mean over galleries that must hold.
        let galleries = (300 / identities).clamp(1, 30);
        let mut world = World::new(identities as u64, 24, 0.3);
        let [mut strangers, mut mates] = [0.0; 2];
        for _ in 0..galleries {
            let calibration = world.calibration(5);
            let enrolled = world.identities(identities);
            let gallery = Gallery::new(Score::Ratio, &calibration, world.samples(enrolled.rows(), shots), shots);
            strangers += gallery.named(Rule::FalseAcceptRate(0.05), &world.strangers(2000 / galleries, 1));
            mates += gallery.named(Rule::FalseAcceptRate(0.05), &world.samples(enrolled.rows().slice(0..100), 1));
        }
        let [strangers, mates] = [strangers, mates].map(|sum| sum / galleries as f64);
        assert!(strangers < 0.07 && mates > 0.9, "{identities} x {shots}: {strangers} and {mates}");
        assert!(identities < 1000 || strangers > 0.02, "{identities} x {shots}: only {strangers}");
    }
}

/// Whether each of 200 mates is named, with 1, 2, 5 and then 20 templates of each identity. None where it is not first.
fn named_as_templates_are_added(score: Score, seed: u64) -> [Vec<Option<bool>>; 4] {
    let mut world = World::new(seed, 128, 1.3);
    let calibration = world.calibration(20);
    let enrolled = world.identities(50);
    let all = world.samples(enrolled.rows(), 20);
    let mates = world.samples(enrolled.rows(), 4);
    [1, 2, 5, 20].map(|shots| {
        let rows: Vec<usize> = (0..all.len()).filter(|row| row % 20 < shots).collect();
        let answers =
            Gallery::new(score, &calibration, all.rows().select(&rows), shots).identify(Rule::default(), &mates);
        let is_named = |(mate, (best, decision)): (usize, (usize, Decision))| {
            (best == mate / 4).then_some(decision.status == Status::Match)
        };
        answers.into_iter().enumerate().map(is_named).collect()
    })
}

#[test]
fn more_templates_name_more_mates_and_never_turn_a_face_away() {
    let by_gallery: Vec<_> = (0..8).map(|seed| named_as_templates_are_added(Score::Ratio, seed)).collect();
    let named = [0, 1, 2, 3]
        .map(|step| by_gallery.iter().flat_map(|steps| &steps[step]).filter(|&&is| is == Some(true)).count());
    assert!(named.is_sorted() && named[3] > named[0] + 300, "{named:?}");

    let faces = named_as_templates_are_added(Score::FaceCosine, 0);
    assert!(
        faces.windows(2).all(|steps| steps[0].iter().zip(&steps[1]).all(|pair| pair != (&Some(true), &Some(false))))
    );
    assert_ne!(faces[0], faces[3]);
}

#[test]
fn a_gallery_refines_the_prior_for_a_face_network_with_wider_impostors() {
    // Impostors' cosines have a deviation of 1 / 6, where the prior's is 0.135.
    let mut world = World::new(2, 36, 0.5);
    let calibration = Calibration::default();
    let gallery = Gallery::new(Score::FaceCosine, &calibration, world.strangers(200, 1), 1);
    assert!(gallery.named(Rule::default(), &world.strangers(2000, 1)) < 0.02);
}

#[test]
fn a_known_stranger_is_not_named_and_one_identity_alone_is_only_possible() {
    let mut world = World::new(3, 16, 0.1);
    let calibration = Calibration::default();
    let enrolled = world.identities(20);
    let mut gallery = Gallery::new(Score::Ratio, &calibration, world.samples(enrolled.rows(), 1), 1);
    let look_alike = Vectors::new(enrolled.row(0).iter().map(|value| value + 0.3 * world.normal()).collect(), 16);
    let probes = world.samples(look_alike.rows(), 20);
    assert_eq!(gallery.named(Rule::default(), &probes), 1.0);
    gallery.strangers = world.samples(look_alike.rows(), 3);
    assert_eq!(gallery.named(Rule::default(), &probes), 0.0);

    let alone = Gallery::new(Score::Ratio, &calibration, world.samples(look_alike.rows(), 1), 1);
    let expected = Decision { status: Status::Possible, far: None, threshold: None };
    assert!(alone.identify(Rule::default(), &probes).iter().all(|answer| answer.1 == expected));
}

#[test]
fn a_look_alike_in_the_cohort_stays_a_rival_and_the_same_identity_does_not() {
    let cohort = References { templates: Vectors::new(vec![0.0, 0.0, 10.0, 0.0, 0.0, 10.0], 2), keys: vec![7, 8, 9] };
    let calibration = Calibration { cohort: Cohort::new(&cohort), ..Default::default() };
    let named = |enrolled: f32, probe: f32| {
        let gallery = Gallery::new(Score::Ratio, &calibration, Vectors::new(vec![enrolled, 0.0], 2), 1);
        gallery.named(Rule::FalseAcceptRate(0.05), &Vectors::new(vec![probe, 0.0], 2))
    };
    // Each probe is midway between the enrolled template and the cohort's first.
    assert_eq!([named(3.0, 1.5), named(0.2, 0.1)], [0.0, 1.0]);
}

#[test]
fn strangers_who_are_nearest_to_trained_identities_do_not_cost_an_unseen_one_its_match() {
    let references = |points: &[(u64, f32)]| References {
        templates: Vectors::new(points.iter().map(|point| point.1).collect(), 1),
        keys: points.iter().map(|point| point.0).collect(),
    };
    let trained = references(&[(10, 100.0), (11, 200.0), (12, 300.0)]);
    let status_with = |near_trained: usize| {
        let mut held_out = vec![(0, 0.0), (1, 10.0), (2, 20.0)];
        held_out.extend([(2, 4.9); 200]);
        held_out.extend(vec![(2, 101.0); near_trained]);
        let mut calibration = Calibration::default();
        calibration.held_out.add(&Euclidean, &references(&held_out), &trained);
        let gallery = Gallery::new(Score::Ratio, &calibration, Vectors::new(vec![0.0, 10.0, 20.0], 1), 1);
        gallery.identify(Rule::default(), &Vectors::new(vec![3.0], 1))[0].1.status
    };
    assert_eq!([status_with(0), status_with(200)], [Status::Match; 2]);
}

#[test]
fn two_untrained_identities_are_enough_for_a_match_unless_their_templates_are_short() {
    let calibration = Calibration::default();
    let statuses = |width: usize| {
        let points =
            |values: &[f32]| Vectors::new(values.iter().flat_map(|&value| vec![value; width]).collect(), width);
        let gallery = Gallery::new(Score::Ratio, &calibration, points(&[0.0, 10.0]), 1);
        let answers = gallery.identify(Rule::default(), &points(&[2.0, 4.0, 4.99]));
        answers.iter().map(|answer| answer.1.status).collect::<Vec<_>>()
    };
    assert_eq!(statuses(32), [Status::Match, Status::Possible, Status::Unknown]);
    assert_eq!(statuses(3), [Status::Possible, Status::Possible, Status::Unknown]);
}

#[test]
fn quality_tells_blank_pictures_and_survives_storing() {
    let plane = |value: &dyn Fn(usize) -> f32| (0..Quality::SIDE.pow(2)).map(value).collect::<Vec<f32>>();
    let measure = |plane: Vec<f32>| Quality::measure([&plane, &plane, &plane]);
    assert!(measure(plane(&|_| 0.7)).is_blank());
    assert!(measure(plane(&|at| 0.5 + (at * at % 7 % 2) as f32 / 255.0)).is_blank());
    let dim = measure(plane(&|at| (at % Quality::SIDE) as f32 * 1e-4));
    assert!(!dim.is_blank());
    assert_eq!(Quality::from_values(&dim.to_values()), Some(dim));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn far_is_the_least_rate_that_matches_and_the_threshold_agrees(
        seed in 0..1000u64, identities in 1..40usize, shots in 1..4usize, is_face: bool, rate in 0.001..0.9f64,
    ) {
        let mut world = World::new(seed, 32, 1.0);
        let calibration = world.calibration(2);
        let enrolled = world.identities(identities);
        let score = if is_face { Score::FaceCosine } else { Score::Ratio };
        let gallery = Gallery::new(score, &calibration, world.samples(enrolled.rows(), shots), shots);
        let probes = world.samples(enrolled.rows(), 2);
        let answers = gallery.identify(Rule::FalseAcceptRate(rate), &probes);
        for (probe, (_, decision)) in answers.into_iter().enumerate() {
            prop_assert_eq!(decision.status == Status::Match, decision.far.unwrap() <= rate);
            let probe = probes.rows().select(&[probe]);
            let by_distance = gallery.identify(Rule::Distance(decision.threshold.unwrap()), &probe)[0].1;
            prop_assert_eq!(by_distance.status == Status::Match, decision.status == Status::Match);
        }
    }
}
