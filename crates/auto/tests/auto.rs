//! `auto` on planted problems, where the right choice is known.

use crosspose_auto::{Ablation, Auto, Block, ImageShape, Lever, Levers};
use crosspose_core::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SHOTS: usize = 6;

/// About standard normal.
fn normal(seed: usize, count: usize) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
    (0..count).map(|_| (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0).collect()
}

/// `sample` is given an identity's code and a shot's noise.
fn set(identities: std::ops::Range<usize>, sample: impl Fn(&[f64], &[f64]) -> Vec<f64>) -> Mat<f64> {
    let rows: Vec<_> = (identities.start * SHOTS..identities.end * SHOTS)
        .map(|row| sample(&normal(row / SHOTS, 16), &normal(1_000_000 + row, 16)))
        .collect();
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

fn labelled(x: &Mat<f64>) -> TrainingSet<'_> {
    TrainingSet::new(x.as_ref(), (0..x.nrows()).map(|row| row / SHOTS)).unwrap()
}

/// Every sample against each identity's first.
fn distances(model: &dyn Matcher, x: &Mat<f64>) -> Vectors {
    let all = Vectors::from_f64(x.as_ref());
    let gallery = all.rows().select(&(0..x.nrows()).step_by(SHOTS).collect::<Vec<_>>());
    let encode = |side, rows: &Vectors| model.encode(side, Samples::new(rows.rows())).unwrap();
    model.distances(&encode(Side::Probe, &all), &encode(Side::Gallery, &gallery)).unwrap()
}

fn rank1(model: &dyn Matcher, x: &Mat<f64>) -> f64 {
    let all = distances(model, x);
    let is_hit =
        |row: &usize| all.row(*row).iter().filter(|&&distance| distance <= all.row(*row)[row / SHOTS]).count() == 1;
    (0..x.nrows()).filter(|row| row % SHOTS > 0).filter(is_hit).count() as f64 / (x.nrows() - x.nrows() / SHOTS) as f64
}

fn number(report: &Report, name: &str) -> Option<f64> {
    report.get(name).and_then(Value::as_f64)
}

fn block(name: &str, length: usize, image: Option<ImageShape>) -> Block {
    Block { name: name.into(), length, image }
}

#[test]
fn a_block_of_noise_gets_no_weight() {
    let sample = |code: &[f64], noise: &[f64]| {
        (0..16).map(|j| if j < 8 { code[j] + 0.3 * noise[j] } else { 100.0 * noise[j] }).collect()
    };
    let params = Auto { blocks: vec![block("signal", 8, None), block("noise", 8, None)], ..Auto::default() };
    let Fitted { model, report } = params.fit(&labelled(&set(0..45, sample))).unwrap();
    assert!(number(&report, "channel signal weight").is_some(), "{report:?}");
    assert!(number(&report, "channel noise weight").is_none_or(|weight| weight < 0.1), "{report:?}");
    assert!(rank1(&model, &set(100..130, sample)) > 0.9);
}

#[test]
fn histograms_see_through_a_sideways_shift() {
    // Each row of the image has a spot of the identity's own shade, anywhere along it.
    let sample = |code: &[f64], noise: &[f64]| {
        let shade = |pixel: usize| {
            if (noise[pixel / 16] * 1e3).abs() as usize % 16 == pixel % 16 {
                0.55 + 0.4 * code[pixel / 16].tanh()
            } else {
                0.0
            }
        };
        (0..256).map(shade).collect()
    };
    let (x, unseen, blocks) = (
        set(0..30, sample),
        set(100..120, sample),
        vec![block("image", 256, Some(ImageShape { side: 16, planes: 1 }))],
    );
    let auto = |histograms: bool| {
        let without = if histograms { Vec::new() } else { vec![Ablation::Histograms] };
        rank1(&Auto { blocks: blocks.clone(), without, ..Auto::default() }.fit(&labelled(&x)).unwrap().model, &unseen)
    };
    assert!(auto(true) > 0.9 && auto(false) < 0.3, "{} {}", auto(true), auto(false));

    let nearest =
        |data: &TrainingSet<'_>| Ok(Fitted { model: Projection::identity(data.width()), report: Report::default() });
    let levered = Levers { blocks: blocks.clone(), on: vec![Lever::Histograms, Lever::UnitLength, Lever::Cohort] }
        .fit(&labelled(&x), nearest)
        .unwrap();
    let (lifted, raw) = (rank1(&levered.model, &unseen), rank1(&Projection::identity(256), &unseen));
    assert!(lifted > 3.0 * raw, "{lifted} {raw}");
}

#[test]
fn the_cohort_coordinates_add_each_sides_own_penalty() {
    let x = set(0..10, |code, noise| (0..4).map(|j| code[j] + noise[j]).collect());
    let nearest =
        |data: &TrainingSet<'_>| Ok(Fitted { model: Projection::identity(data.width()), report: Report::default() });
    let found = distances(
        &Levers { on: vec![Lever::Cohort], ..Levers::default() }.fit(&labelled(&x), nearest).unwrap().model,
        &x,
    );
    let apart = |a: usize, b: usize| (x.row(a) - x.row(b)).squared_norm_l2();
    let penalty = |row: usize| {
        let mut all: Vec<f64> =
            (0..60).filter(|other| other / SHOTS != row / SHOTS).map(|other| apart(row, other)).collect();
        all.sort_by(f64::total_cmp);
        0.5 * (2.0 * (0..3600).map(|pair| apart(pair / 60, pair % 60)).sum::<f64>() / 3600.0
            - all[..6].iter().sum::<f64>() / 6.0)
    };
    for (probe, identity) in [(1, 0), (17, 9), (59, 4)] {
        assert!(
            (f64::from(found.row(probe)[identity])
                - apart(probe, identity * SHOTS)
                - penalty(probe)
                - penalty(identity * SHOTS))
            .abs()
                < 1e-3
        );
    }
}

#[test]
fn too_little_data_is_said_so() {
    let fit = |identities| {
        Auto::default()
            .fit(&labelled(&set(0..identities, |code, noise| (0..8).map(|j| code[j] + 0.1 * noise[j]).collect())))
            .unwrap()
    };
    assert_eq!(number(&fit(3).report, "validation folds"), Some(0.0));
    assert!(fit(11).report.get("validated rank1").is_some());
}

/// Samples of `width` values, each an identity's code under noise of the same shape, as a good embedding gives.
fn embeddings(identities: std::ops::Range<usize>, width: usize, noise: f64) -> Mat<f64> {
    let rows = identities.start * SHOTS..identities.end * SHOTS;
    let draws: Vec<_> = rows.map(|row| (normal(row / SHOTS, width), normal(1_000_000 + row, width))).collect();
    Mat::from_fn(draws.len(), width, |i, j| draws[i].0[j] + noise * draws[i].1[j])
}

#[test]
fn where_the_cosine_is_already_right_few_identities_do_not_spoil_it() {
    let unseen = embeddings(100..200, 64, 1.1);
    let mut unit = Vectors::from_f64(unseen.as_ref());
    unit.scale_to_unit_length();
    let cosine = rank1(&Projection::identity(64), &unit.rows().to_f64());
    assert!((0.7..0.97).contains(&cosine), "{cosine}");
    for identities in [5, 10, 40] {
        let model = Auto::default().fit(&labelled(&embeddings(0..identities, 64, 1.1))).unwrap().model;
        assert!(rank1(&model, &unseen) > cosine - 0.02, "{identities}: {} against {cosine}", rank1(&model, &unseen));
    }
}

#[test]
fn a_template_has_at_most_twice_the_dimension_and_a_copy_is_at_plain_distance_zero() {
    let x = embeddings(0..20, 240, 1.0);
    let blocks = vec![block("a", 30, None), block("b", 70, None), block("c", 140, None)];
    let model = Auto { blocks, dimension: 32, ..Auto::default() }.fit(&labelled(&x)).unwrap().model;
    assert_eq!(model.plain_width(), 62);
    assert!(model.template_width(Side::Gallery) <= 64);

    let sample = Vectors::from_f64(x.subrows(0, 1));
    let [probe, enrolled] =
        [Side::Probe, Side::Gallery].map(|side| model.encode(side, Samples::new(sample.rows())).unwrap());
    assert_eq!(probe.row(0)[..62], enrolled.row(0)[..62]);
}

#[test]
fn rounding_in_the_features_changes_no_choice() {
    let x = embeddings(0..20, 24, 1.0);
    let jitter = normal(7, x.nrows() * x.ncols());
    let rounded = Mat::from_fn(x.nrows(), x.ncols(), |i, j| x[(i, j)] * (1.0 + 2e-7 * jitter[i * x.ncols() + j]));
    assert!(Vectors::from_f64(x.as_ref()) != Vectors::from_f64(rounded.as_ref()));

    let [a, b] = [&x, &rounded].map(|x| Auto::default().fit(&labelled(x)).unwrap().model);
    let unseen = embeddings(100..110, 24, 1.0);
    let change = distances(&a, &unseen).rows().to_f64() - distances(&b, &unseen).rows().to_f64();
    assert!(change.norm_max() < 1e-3, "{}", change.norm_max());
}

#[test]
fn identities_that_trained_do_not_crowd_out_those_enrolled_later() {
    // With more features than training rows, the metric all but removes those rows' own noise.
    let mixing = normal(5, 96 * 16);
    let sample = |code: &[f64], noise: &[f64]| {
        let own_noise = normal((noise[0].abs() * 1e9) as usize, 96);
        (0..96).map(|j| (0..16).map(|k| mixing[j * 16 + k] * code[k]).sum::<f64>() + 6.0 * own_noise[j]).collect()
    };
    let (training, everyone) = (set(0..15, sample), set(0..45, sample));
    let later_hits = |without: Vec<Ablation>| {
        let model = Auto { without, ..Auto::default() }.fit(&labelled(&training)).unwrap().model;
        let all = distances(&model, &everyone);
        let is_hit = |&row: &usize| all.row(row).iter().all(|&distance| distance >= all.row(row)[row / SHOTS]);
        (15 * SHOTS..45 * SHOTS).filter(|row| row % SHOTS > 0).filter(is_hit).count()
    };
    let (with, without) = (later_hits(Vec::new()), later_hits(vec![Ablation::Cohort]));
    assert!(with > without, "{with} against {without}");
}
