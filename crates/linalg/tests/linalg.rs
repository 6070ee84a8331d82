//! Decompositions against planted answers, and the identities that geodesics must satisfy.

use std::f64::consts::FRAC_PI_2;

use crosspose_linalg::*;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn random(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0))
}

fn rotation(size: usize, seed: u64) -> Mat<f64> {
    orthonormal_basis(random(size, size, seed).as_ref())
}

fn difference(a: &Mat<f64>, b: &Mat<f64>) -> f64 {
    (a - b).norm_max()
}

fn projector(basis: &Mat<f64>) -> Mat<f64> {
    gram(basis.transpose())
}

fn off_orthonormal(basis: &Mat<f64>) -> f64 {
    difference(&gram(basis.as_ref()), &Mat::identity(basis.ncols(), basis.ncols()))
}

/// Two subspaces at the given angles, each in a basis that hides them. Angles that there is no room for become 0.
fn planted(space: usize, wanted: &[f64], seed: u64) -> (Mat<f64>, Mat<f64>, Vec<f64>) {
    let (axes, m) = (rotation(space, seed), wanted.len());
    let mut angles: Vec<f64> = (0..m).map(|j| if m + j < space { wanted[j] } else { 0.0 }).collect();
    let end =
        Mat::from_fn(space, m, |i, j| axes[(i, j)] * angles[j].cos() + axes[(i, (m + j) % space)] * angles[j].sin());
    angles.sort_by(f64::total_cmp);
    let start = product(axes.subcols(0, m), rotation(m, seed ^ 1).as_ref());
    (start, product(end.as_ref(), rotation(m, seed ^ 2).as_ref()), angles)
}

fn angles() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![Just(0.0), Just(1e-9), Just(3e-9), Just(FRAC_PI_2), 0.0..FRAC_PI_2], 1..7)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// With fewer spare dimensions than angles, 2m > D.
    #[test]
    fn principal_angles_are_recovered(wanted in angles(), spare in 0..9usize, seed: u64) {
        let (start, end, angles) = planted(wanted.len() + spare, &wanted, seed);
        for (found, planted) in principal_angles(start.as_ref(), end.as_ref()).unwrap().iter().zip(angles) {
            prop_assert!((found - planted).abs() < 1e-12, "{found} for {planted}");
        }
    }

    #[test]
    fn a_geodesic_joins_its_ends_and_stays_orthonormal(wanted in angles(), spare in 0..9usize, seed: u64, t in 0.0..1.0) {
        let (start, end, _) = planted(wanted.len() + spare, &wanted, seed);
        let flow = Geodesic::new(start.as_ref(), end.as_ref()).unwrap();
        prop_assert!(difference(&flow.at(0.0), &start) < 1e-12);
        prop_assert!(difference(&projector(&flow.at(1.0)), &projector(&end)) < 1e-11);
        prop_assert!(off_orthonormal(&flow.at(t)) < 1e-11);
    }

    #[test]
    fn a_geodesic_has_constant_speed(wanted in angles(), spare in 0..9usize, seed: u64, s in 0.0..1.0f64, t in 0.0..1.0f64) {
        let (start, end, angles) = planted(wanted.len() + spare, &wanted, seed);
        let flow = Geodesic::new(start.as_ref(), end.as_ref()).unwrap();
        for (found, whole) in principal_angles(flow.at(s).as_ref(), flow.at(t).as_ref()).unwrap().iter().zip(angles) {
            prop_assert!((found - (t - s).abs() * whole).abs() < 1e-11);
        }
    }

    #[test]
    fn alignment_leaves_a_residual_outside_the_subspace(wanted in angles(), spare in 0..9usize, seed: u64) {
        let (basis, target, _) = planted(wanted.len() + spare, &wanted, seed);
        let residual = align(basis.as_ref(), target.as_ref()) - &target;
        prop_assert!(product(basis.transpose(), residual.as_ref()).norm_max() < 1e-12);
    }

    /// Through either Gram matrix, at any scale.
    #[test]
    fn pca_diagonalises_the_covariance(rows in 2..14usize, columns in 1..14usize, power in -9..9, seed: u64) {
        let scale = 10f64.powi(power);
        let x = scaled(random(rows, columns, seed).as_ref(), scale);
        let pca = Pca::fit(x.as_ref(), usize::MAX).unwrap();
        prop_assert_eq!(pca.dimension(), columns.min(rows - 1));
        prop_assert!(off_orthonormal(&pca.basis) < 1e-9);
        let coordinates = pca.project(x.as_ref());
        let variances = Mat::from_fn(pca.dimension(), pca.dimension(), |i, j| if i == j { pca.variances[i] * (rows - 1) as f64 } else { 0.0 });
        prop_assert!(difference(&gram(coordinates.as_ref()), &variances) < 1e-10 * scale * scale);
        prop_assert!(difference(&product(coordinates.as_ref(), pca.basis.transpose()), &centred(x.as_ref(), &pca.mean)) < 1e-9 * scale);
        prop_assert!(pca.variances.is_sorted_by(|a, b| a >= b));
    }

    #[test]
    fn clipping_keeps_the_positive_part(values in prop::collection::vec(-3..4i32, 1..9), seed: u64) {
        let axes = rotation(values.len(), seed);
        let build = |value: fn(f64) -> f64| product(scale_columns(axes.as_ref(), |j| value(values[j].into())).as_ref(), axes.transpose());
        let factor = psd_factor(build(|value| value).as_ref()).unwrap();
        prop_assert_eq!(factor.ncols(), values.iter().filter(|&&value| value > 0).count());
        prop_assert!(difference(&projector(&factor), &build(|value| value.max(0.0))) < 1e-12);
    }

    #[test]
fn pivoted_factors_find_the_rank_and_the_span(rows in 1..90usize, columns in 1..90usize, rank in 1..80usize, seed: u64) {
    let rank = rank.min(rows).min(columns);
    let a = product(rotation(rows, seed).subcols(0, rank), rotation(columns, !seed).subrows(0, rank));
    let (factor, Span { basis, coordinates }) = (low_rank_factor(gram(a.as_ref())).unwrap(), Span::of(a.as_ref()).unwrap());
    prop_assert!(factor.ncols() == rank && difference(&projector(&factor), &gram(a.as_ref())) < 1e-12);
    prop_assert!(off_orthonormal(&basis) < 1e-10 && difference(&product(basis.as_ref(), coordinates.as_ref()), &a) < 1e-10);
}

#[test]
fn generalised_eigenvectors_solve_the_pencil(size in 1..9usize, rank in 1..12usize, seed: u64) {
        let (a, mut b) = (gram(random(9, size, seed).as_ref()), gram(random(rank, size, !seed).as_ref()));
        let Eigen { values, vectors } = Eigen::generalised(a.as_ref(), b.as_ref(), 0.1, 3).unwrap();
        add_ridge(&mut b, 0.1);
        let right = scale_columns(product(b.as_ref(), vectors.as_ref()).as_ref(), |j| values[j]);
        prop_assert!(difference(&product(a.as_ref(), vectors.as_ref()), &right) < 1e-9);
        prop_assert!(difference(&congruence(b.as_ref(), vectors.as_ref()), &Mat::identity(size.min(3), size.min(3))) < 1e-11);
    }
}

/// faer 0.24.4's default SVD gets such singular values wrong by 1e-4.
#[test]
fn a_large_projector_has_singular_values_of_one_and_zero() {
    for seed in 0..3 {
        let a = projector(&orthonormal_basis(random(300, 200, seed).as_ref()));
        let Svd { u, values, v } = Svd::new(a.as_ref()).unwrap();
        assert!(difference(&product(scale_columns(u.as_ref(), |j| values[j]).as_ref(), v.transpose()), &a) < 1e-12);
        let Eigen { values: eigenvalues, vectors } = Eigen::symmetric(a.as_ref()).unwrap();
        assert!(off_orthonormal(&vectors) < 1e-12);
        for values in [values, eigenvalues] {
            assert!(values.iter().enumerate().all(|(index, value)| (value - f64::from(index < 200)).abs() < 1e-12));
        }
    }
}

#[test]
fn constant_samples_have_no_components() {
    for (rows, columns) in [(7, 3), (3, 7), (1, 4)] {
        assert_eq!(Pca::fit(Mat::full(rows, columns, 0.1).as_ref(), 5).unwrap().dimension(), 0);
    }
}

#[test]
fn bad_input_is_an_error() {
    let (nan, axis) = (mat![[f64::NAN]], mat![[1.0], [0.0]]);
    assert_eq!(Eigen::symmetric(nan.as_ref()).unwrap_err(), Error::NotFinite);
    assert_eq!(Svd::new(nan.as_ref()).unwrap_err(), Error::NotFinite);
    assert_eq!(Cholesky::new(gram(random(2, 3, 0).as_ref())).unwrap_err(), Error::Singular);
    assert_eq!(Geodesic::new(axis.as_ref(), mat![[2.0], [0.0]].as_ref()).unwrap_err(), Error::NotOrthonormal(3.0));
    assert_eq!(Geodesic::new(axis.as_ref(), mat![[1.0]].as_ref()).unwrap_err(), Error::SubspaceShapes((2, 1), (1, 1)));
}

/// Spectra that Lanczos is quick on, slow on, stops early on, and would miss copies in.
#[test]
fn a_few_leading_eigenvectors_are_the_planted_ones() {
    let (size, count) = (520, 20);
    let axes = rotation(size, 3);
    let spectra: [fn(usize) -> f64; 5] = [
        |j| 1e-9 / (1 + j) as f64,
        |j| 1e6 - j as f64,
        |j| 5usize.saturating_sub(j) as f64,
        |j| if j < 18 { 9.0 } else { 1.0 / j as f64 },
        |_| 0.0,
    ];
    for spectrum in spectra {
        let a = product(scale_columns(axes.as_ref(), spectrum).as_ref(), axes.transpose());
        let (Eigen { values, vectors }, tolerance) = (Eigen::largest(a.as_ref(), count).unwrap(), 1e-12 * spectrum(0));
        assert!(
            values.len() == count && (0..count).all(|j| (values[j] - spectrum(j)).abs() <= tolerance),
            "{values:?}"
        );
        let stretched = scale_columns(vectors.as_ref(), |j| values[j]);
        assert!(difference(&product(a.as_ref(), vectors.as_ref()), &stretched) <= tolerance);
        assert!(off_orthonormal(&vectors) < 1e-11);
    }
}
