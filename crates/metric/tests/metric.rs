//! KISSME and XQDA against literal loops over pairs.

use crosspose_core::*;
use crosspose_linalg::{Cholesky, Eigen, add_ridge, congruence, gram, product, psd_factor, trace};
use crosspose_metric::{Kissme, Xqda};
use proptest::prelude::*;

/// The mean of `(a - b)' (a - b)` over the pairs that `wanted` picks.
fn covariance(x: &Mat<f64>, wanted: impl Fn(usize, usize) -> bool) -> Mat<f64> {
    let pairs: Vec<_> =
        (0..x.nrows()).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| wanted(a, b)).collect();
    let entry = |i, j| pairs.iter().map(|&(a, b)| (x[(a, i)] - x[(b, i)]) * (x[(a, j)] - x[(b, j)])).sum::<f64>();
    Mat::from_fn(x.ncols(), x.ncols(), |i, j| entry(i, j) / pairs.len() as f64)
}

fn with_ridge(mut covariances: [Mat<f64>; 2], ridge: f64) -> [Mat<f64>; 2] {
    let shift = ridge * trace(covariances[0].as_ref()) / covariances[0].nrows() as f64;
    covariances.iter_mut().for_each(|covariance| add_ridge(covariance, shift));
    covariances
}

fn likelihood_ratio(covariances: [Mat<f64>; 2]) -> Mat<f64> {
    let [matched, mismatched] = covariances.map(|covariance| Cholesky::new(covariance).unwrap().inverse());
    matched - mismatched
}

/// The metric that a projection stands for, read off from the templates of the axes.
fn metric_of(model: &Projection, width: usize) -> Mat<f64> {
    let axes = Vectors::from_f64(Mat::from_fn(width + 1, width, |i, j| f64::from(i == j)).as_ref());
    let mapped = model.encode(Side::Probe, Samples::new(axes.rows())).unwrap().rows().to_f64();
    gram(Mat::from_fn(mapped.ncols(), width, |j, i| mapped[(i, j)] - mapped[(width, j)]).as_ref())
}

/// Often more features than samples, with some that are constant, and identities of unequal size.
fn labelled() -> impl Strategy<Value = (Mat<f64>, Vec<u8>)> {
    (5..14usize, 2..20usize).prop_flat_map(|(rows, width)| {
        let parts = (prop::collection::vec(-1.0..1.0, rows * width), prop::collection::vec(0..4u8, rows - 3), 0..width);
        parts.prop_map(move |(values, identities, constant)| {
            let identities = [&[0, 0, 1], &identities[..]].concat();
            let value = |i: usize, j: usize| values[i * width + j] + 3.0 * f64::from(identities[i]);
            (Mat::from_fn(rows, width, |i, j| if j < constant { 0.7 } else { value(i, j) }), identities)
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn kissme_equals_a_literal_loop_over_pairs((x, identities) in labelled(), ridge in 0.01..1.0) {
        let data = TrainingSet::new(x.as_ref(), &identities).unwrap();
        let map = Kissme { ridge: Some(ridge), dimension: None }.map(&data).unwrap().model;
        let covariances = [true, false].map(|same| covariance(&x, |a, b| (identities[a] == identities[b]) == same));
        let ratio = likelihood_ratio(with_ridge(covariances, ridge));
        let (metric, scale) = (gram(map.transpose()), ratio.norm_max());
        prop_assert!((&metric - gram(psd_factor(ratio.as_ref()).unwrap().transpose())).norm_max() < 1e-8 * scale);

        // It is PSD, it only ever adds to the unclipped ratio, and constant features have no weight.
        for part in [metric.clone(), &metric - &ratio] {
            prop_assert!(Eigen::symmetric(part.as_ref()).unwrap().values.iter().all(|&value| value > -1e-8 * scale));
        }
        for j in (0..x.ncols()).filter(|&j| x[(0, j)] == 0.7) {
            prop_assert!(metric[(j, j)] < 1e-8 * scale);
        }
    }

    #[test]
    fn listing_every_pair_gives_the_same_metric((x, identities) in labelled()) {
        let pairs = (0..x.nrows()).flat_map(|a| (0..a).map(move |b| [a, b]));
        let (matched, mismatched): (Vec<_>, Vec<_>) = pairs.partition(|&[a, b]| identities[a] == identities[b]);
        let listed = metric_of(&Kissme::default().fit_pairs(x.as_ref(), &matched, &mismatched).unwrap().model, x.ncols());
        let map = Kissme::default().map(&TrainingSet::new(x.as_ref(), &identities).unwrap()).unwrap().model;
        prop_assert!((&listed - gram(map.transpose())).norm_max() < 1e-4 * listed.norm_max());
    }
}

#[test]
fn xqda_is_kissme_inside_the_leading_subspace_of_cross_view_pairs() {
    let (identity, pose) = (|row: usize| row / 4, |row: usize| (row % 2) as f64 * 45.0);
    let x = Mat::from_fn(32, 6, |i, j| {
        ((i * i + j * 5 + i * j) as f64).sin() + if j < 4 { ((identity(i) * (j + 2)) as f64).cos() } else { 0.0 }
    });
    let poses: Vec<f64> = (0..32).map(pose).collect();
    let data = TrainingSet::new(x.as_ref(), (0..32).map(identity)).unwrap().with_poses(&poses).unwrap();
    let model = Xqda { dimension: Some(3), ridge: Some(0.05) }.fit(&data).unwrap().model;

    let across = |same| covariance(&x, |a, b| pose(a) != pose(b) && (identity(a) == identity(b)) == same);
    let covariances = with_ridge([true, false].map(across), 0.05);
    let subspace = Eigen::generalised(covariances[1].as_ref(), covariances[0].as_ref(), 0.0, 3).unwrap().vectors;
    let inside = likelihood_ratio(covariances.map(|covariance| congruence(covariance.as_ref(), subspace.as_ref())));
    let expected = product(product(subspace.as_ref(), inside.as_ref()).as_ref(), subspace.transpose());
    assert!((metric_of(&model, 6) - &expected).norm_max() < 1e-5 * expected.norm_max());
}

#[test]
fn what_cannot_be_learned_is_an_error() {
    let x = mat![[0.0, 1.0], [0.0, 1.0], [2.0, 0.0], [2.0, 0.0]];
    let fit = |params: Kissme, x: &Mat<f64>, identities: [u8; 4]| {
        params.fit(&TrainingSet::new(x.as_ref(), identities).unwrap()).map(drop)
    };
    assert_eq!(fit(Kissme::default(), &x, [0, 0, 1, 1]), Ok(()), "duplicates leave the ridge no scale of its own");
    assert_eq!(fit(Kissme::default(), &x, [0, 1, 2, 3]), Err(Error::NoMatchedPairs));
    assert_eq!(fit(Kissme::default(), &Mat::full(4, 2, 0.1), [0, 0, 1, 1]), Err(Error::NoVariation { pose: None }));
    assert!(matches!(
        fit(Kissme { ridge: Some(-1.0), dimension: None }, &x, [0, 0, 1, 1]),
        Err(Error::Parameter { .. })
    ));
    assert!(matches!(
        Kissme::default().fit_pairs(x.as_ref(), &[[0, 4]], &[[0, 2]]),
        Err(Error::PairOutOfRange { row: 4, rows: 4 })
    ));
}
