//! Products in 16 bits against those in f64.

use crosspose_linalg::Rows;
use crosspose_nn::{Dense, Kernel};
use proptest::prelude::*;

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

/// Smooth, flat, one spike, or nothing. A row times itself is the largest sum that there can be.
fn row(width: usize) -> impl Strategy<Value = Vec<f32>> {
    let spike = (0..width).prop_map(move |at| (0..width).map(|j| f32::from(j == at)).collect());
    let shapes = prop_oneof![4 => prop::collection::vec(-1.0..1.0f32, width), 1 => Just(vec![1.0; width]), 1 => spike];
    (shapes, prop::sample::select(vec![1.0, -1.0, 0.0, 1e-9, -1e9f32]))
        .prop_map(|(values, scale)| values.into_iter().map(|value| value * scale).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_product_is_within_its_bound_and_the_same_with_every_kernel(
        vectors in prop_oneof![1..40usize, Just(1536)].prop_flat_map(|width| prop::collection::vec(row(width), 1..70)),
        count in 1..20usize,
    ) {
        let (width, values) = (vectors[0].len(), vectors.concat());
        let weights = Rows::new(&values, width);
        let rows = weights.slice(0..count);
        let multiply = |kernel| {
            let mut out = vec![f32::NAN; rows.len() * weights.len()];
            Dense::with_kernel(weights, kernel).apply(rows, &mut out);
            out
        };
        let quantised: Vec<_> = Kernel::available().map(Some).map(multiply).collect();
        prop_assert!(quantised.iter().all(|out| *out == quantised[0]));
        for out in quantised.into_iter().chain([multiply(None)]) {
            for (index, found) in out.into_iter().enumerate() {
                let (a, b) = (rows.row(index / weights.len()), weights.row(index % weights.len()));
                let bound = 3.2e-5 * (width as f64 * dot(a, a) * dot(b, b)).sqrt();
                prop_assert!((f64::from(found) - dot(a, b)).abs() <= bound, "{found} against {}", dot(a, b));
            }
        }
    }
}
