//! The metrics against worked examples, scikit-learn and bob.measure (the fixture names the versions), and literal
//! definitions.

use crosspose_eval::*;
use proptest::prelude::*;
use serde_json::{Value, from_value};

fn labels(identities: &[usize]) -> Vec<Label> {
    identities.iter().map(|&identity| Label { identity, pose: None }).collect()
}

fn trial(gallery: &[Label], probes: &[Label], distances: &[f32]) -> Result<Assessment, Error> {
    assess(gallery, probes, |rows| Ok(distances[rows.start * gallery.len()..rows.end * gallery.len()].to_vec()))
}

fn negated(similarities: &[f32]) -> Vec<f32> {
    similarities.iter().map(|similarity| -similarity).collect()
}

#[test]
fn the_worked_examples_hold() {
    let roc =
        Roc::new(&negated(&[0.9, 0.8, 0.6, 0.5, 0.3]), &negated(&[0.7, 0.5, 0.4, 0.35, 0.2, 0.15, 0.1, 0.05])).unwrap();
    assert!((roc.auc() - 0.8375).abs() < 1e-12 && (roc.eer - 0.225).abs() < 1e-12);
    assert_eq!(roc.at_far(0.2), Some(OperatingPoint { far: 0.125, tar: 0.6 }));
    assert_eq!(roc.at_far(0.1), None, "eight impostors are too few");

    let summary = |gallery: &[usize], distances: &[f32]| {
        Summary::new("", &[trial(&labels(gallery), &labels(&[0]), distances).unwrap()], &[])
    };
    assert_eq!(summary(&[0, 1, 2, 3], &[1.0; 4]).cmc, [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(summary(&[1, 0, 2, 0, 3], &[1.0, 2.0, 3.0, 4.0, 5.0]).map, 0.5);
    assert_eq!(summary(&[1, 1, 1, 0], &[1.0, 2.0, 3.0, 4.0]).cmc, [0.0, 1.0], "ranks count identities, not rows");
}

#[test]
fn tied_random_scores_agree_with_scikit_learn_and_bob() {
    let all: Value = serde_json::from_str(include_str!("fixtures/scores.json")).unwrap();
    for case in all["cases"].as_array().unwrap() {
        let [genuine, impostor] =
            ["genuine", "impostor"].map(|name| negated(&from_value::<Vec<f32>>(case[name].clone()).unwrap()));
        let roc = Roc::new(&genuine, &impostor).unwrap();
        let gallery = labels(&[vec![0; genuine.len()], vec![1; impostor.len()]].concat());
        let ap = trial(&gallery, &labels(&[0]), &[genuine, impostor].concat()).unwrap().outcomes[0]
            .mate
            .unwrap()
            .average_precision;
        for (name, found) in
            [("auc", roc.auc()), ("eer", roc.eer), ("tar_at_far_0.1", roc.at_far(0.1).unwrap().tar), ("ap", ap)]
        {
            assert!((found - case[name].as_f64().unwrap()).abs() < 1e-12, "{name}: {found}, not {}", case[name]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Scores so close that they share the upper half of their bits, with many ties.
    #[test]
    fn the_eer_equals_a_search_of_every_threshold(genuine in prop::collection::vec(0..40, 1..12), impostor in prop::collection::vec(10..60, 1..40), step in prop::sample::select(vec![1e-6, 1e-3, 0.1f32])) {
        let [genuine, impostor] = [genuine, impostor].map(|scores| scores.into_iter().map(|n: i32| 1.0 + (n - 25) as f32 * step).collect::<Vec<_>>());
        let mut thresholds = [&genuine[..], &impostor, &[f32::NEG_INFINITY]].concat();
        thresholds.sort_by(f32::total_cmp);
        let errors = |t: &f32| (impostor.iter().filter(|d| *d <= t).count() * genuine.len(), genuine.iter().filter(|d| *d > t).count() * impostor.len());
        let (accepts, rejects) = thresholds.iter().map(errors).min_by_key(|(accepts, rejects)| accepts.abs_diff(*rejects)).unwrap();
        let eer = (accepts + rejects) as f64 / (2 * genuine.len() * impostor.len()) as f64;
        prop_assert!((Roc::new(&genuine, &impostor).unwrap().eer - eer).abs() < 1e-12);
    }

    #[test]
    fn the_order_of_the_gallery_never_matters(distances in prop::collection::vec(0..4u8, 24), turn in 0..6usize) {
        let (mut gallery, probes) = (labels(&[0, 0, 1, 2, 2, 3]), labels(&[0, 1, 2, 9]));
        let mut distances: Vec<f32> = distances.into_iter().map(f32::from).collect();
        let before = Summary::new("", &[trial(&gallery, &probes, &distances).unwrap()], &[]);
        gallery.rotate_left(turn);
        distances.chunks_mut(6).for_each(|row| row.rotate_left(turn));
        prop_assert_eq!(Summary::new("", &[trial(&gallery, &probes, &distances).unwrap()], &[]), before);
    }
}

#[test]
fn a_trial_too_large_to_keep_is_asked_for_in_blocks_twice() {
    let (all, mut asked) = (labels(&(0..4200).collect::<Vec<_>>()), Vec::new());
    let distance =
        |probe: usize, row: usize| if probe == row { (probe % 2 * 3) as f32 } else { 1.0 + (row % 2) as f32 };
    let trial = assess(&all, &all, |rows| {
        asked.push(rows.len());
        Ok::<_, Error>(rows.flat_map(|probe| (0..4200).map(move |row| distance(probe, row))).collect())
    });
    let summary = Summary::new("", &[trial.unwrap()], &[]);
    assert!(asked.iter().all(|&rows| rows < 1000) && asked.iter().sum::<usize>() == 2 * 4200);
    assert_eq!((summary.rank1, summary.auc, summary.eer), (0.5, Some(0.5), Some(0.5)));
}

#[test]
fn probes_without_a_mate_are_counted_and_set_the_open_set_threshold() {
    // Ten strangers at 1 to 10. Of four mated probes, two are first and close, one is first but far, and one is second.
    let strangers = (1..=10).flat_map(|distance| [distance as f32, 99.0]);
    let distances: Vec<f32> = [0.5, 99.0, 1.5, 99.0, 2.0, 99.0, 0.2, 0.1].into_iter().chain(strangers).collect();
    let trial = trial(&labels(&[0, 1]), &labels(&[vec![0; 4], vec![7; 10]].concat()), &distances).unwrap();
    let summary = Summary::new("", &[trial], &[]);
    assert_eq!((summary.probes, summary.probes_without_mate, summary.rank1), (14, 10, 0.75));
    assert_eq!(summary.fnir_at_fpir, [OpenSetPoint { target: 0.1, fpir: 0.1, fnir: 0.5 }]);
}

#[test]
fn the_pose_matrix_ranks_within_each_gallery_pose() {
    let label = |identity, pose| Label { identity, pose: Some(pose) };
    let gallery = [label(0, 0), label(1, 0), label(0, 1), label(1, 1)];
    let trial = trial(&gallery, &[label(0, 1), label(1, 1)], &[5.0, 4.0, 1.0, 2.0, 4.0, 3.0, 2.0, 1.0]).unwrap();
    let cells = Summary::new("", &[trial], &["front".into(), "side".into()]).pose_matrix;
    let cells: Vec<_> = cells.iter().map(|cell| (cell.gallery.as_str(), cell.probe.as_str(), cell.rank1)).collect();
    assert_eq!(cells, [("front", "side", 0.5), ("side", "side", 1.0)]);
}

#[test]
fn intervals_resample_identities_and_not_probes() {
    // Ten identities, of which five always succeed and five always fail: Binomial(10, 0.5) has 95% from 2 to 8.
    let probes = labels(&(0..500).map(|probe| probe % 10).collect::<Vec<_>>());
    let distance = |index: usize| if index / 10 % 10 == index % 10 { (index % 2 * 2) as f32 } else { 1.0 };
    let trial = trial(&probes[..10], &probes, &(0..5000).map(distance).collect::<Vec<_>>()).unwrap();
    assert_eq!(Summary::new("", &[trial], &[]).rank1_interval, [0.2, 0.8]);
}

#[test]
fn bad_distances_are_errors() {
    assert_eq!(
        trial(&labels(&[0, 1]), &labels(&[0, 1]), &[0.0, 1.0, f32::NAN, 0.0]).unwrap_err(),
        Error::NotANumber { probe: 1, row: 0 }
    );
    assert_eq!(trial(&labels(&[0, 1]), &labels(&[2]), &[0.0, 1.0]).unwrap_err(), Error::NoMates);
}

#[test]
fn random_splits_are_seeded_and_keep_identities_apart() {
    let names: Vec<String> = (0..60).map(|row| format!("p{}", row % 20)).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let draw = |seed| {
        RandomSplits { seed, unenrolled_share: 0.3, ..RandomSplits::default() }
            .draw(&names, |rows| vec![rows[0]])
            .unwrap()
    };
    assert!(draw(1) == draw(1) && draw(1) != draw(2) && draw(1)[0] != draw(1)[1]);
    for Protocol { train, gallery, probes } in draw(1) {
        assert_eq!((train.len(), gallery.len(), probes.len()), (30, 7, 20));
        assert!(
            probes.iter().all(|probe| !gallery.contains(probe) && train.iter().all(|&row| names[row] != names[*probe]))
        );
    }
}

#[test]
fn users_text_stays_text() {
    let name = "<script>alert(1)</script>";
    let posed = [Label { identity: 0, pose: Some(0) }, Label { identity: 1, pose: Some(0) }];
    let results = [Summary::new(name, &[trial(&posed, &posed, &[0.0, 1.0, 0.0, 1.0]).unwrap()], &[name.into()])];
    let shown = || Shown { identity: name.into(), name: format!("\">{name}"), png: Some(vec![0]) };
    let mistakes = [Mistake { probe: shown(), chosen: shown(), mate: shown(), rank: 2 }];
    let html = Page { title: name, notes: &[name.into()], results: &results, mistakes: &mistakes }.html();
    assert!(!html.contains("<script") && html.contains("&lt;script&gt;"));
    assert_eq!(printable("a\x1b[2J\n"), "a\\u{1b}[2J\\n");
}
