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
    assert!(report.settings.iter().any(|line| line.name.starts_with("channel signal")), "{report:?}");
    assert!(
        report
            .settings
            .iter()
            .all(|line| !line.name.starts_with("channel noise") || line.value.to_string().starts_with("weight 0.0")),
        "{report:?}"
    );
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
    assert!(fit(3).report.get("validation").unwrap().to_string().starts_with("none"));
    assert!(fit(11).report.get("validated rank1").is_some());
}
