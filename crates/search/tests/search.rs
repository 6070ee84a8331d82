//! The search against brute force.

use std::collections::BTreeMap;

use crosspose_search::*;
use proptest::prelude::*;

fn brute_force(probe: &[f32], gallery: Rows<'_>, identities: &[u64], k: usize) -> Vec<Neighbour> {
    let mut nearest = BTreeMap::new();
    for (row, &identity) in gallery.iter().zip(identities) {
        let best = nearest.entry(identity).or_insert(f32::INFINITY);
        *best = squared_distance(probe, row).min(*best);
    }
    let mut all: Vec<_> = nearest.into_iter().map(|(identity, distance)| Neighbour { identity, distance }).collect();
    all.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    all.truncate(k);
    all
}

/// Through the compact copy with each kernel that this processor has, and through the matrix product.
fn every_way() -> impl Iterator<Item = Option<Kernel>> {
    Kernel::available().map(Some).chain([None])
}

/// Whole numbers make ties and duplicates; an offset makes the product cancel; a few values are outliers.
fn vectors(rows: usize, width: usize) -> impl Strategy<Value = Vec<f32>> {
    let value = |smooth| if smooth { (-1.0..1.0f32).boxed() } else { (-1..2i8).prop_map(f32::from).boxed() };
    let values = any::<bool>().prop_flat_map(move |smooth| {
        prop::collection::vec(prop_oneof![200 => value(smooth), 1 => Just(1e4)], rows * width)
    });
    let scales = prop::sample::select(vec![1.0, 1.0, 1e-21, 1e-15, 1e-6, 1e9, 1e13, 1e15, 1e19f32]);
    (values, scales, prop::sample::select(vec![0.0, 0.0, 1e3f32]))
        .prop_map(|(values, scale, offset)| values.into_iter().map(|value| (value + offset) * scale).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_search_equals_brute_force(
        (width, values) in (prop_oneof![1..40usize, 60..200usize], prop_oneof![12..40usize, 600..1300usize]).prop_flat_map(|(width, rows)| (Just(width), vectors(rows, width))),
        probes in 1..12usize,
        k in prop_oneof![1..12usize, 30..60usize, Just(usize::MAX)],
        distinct in 1..2000u64,
        piece in prop_oneof![1..50usize, Just(2000)],
    ) {
        let all = Rows::new(&values, width);
        let (probes, gallery) = (all.slice(0..probes), all.slice(probes - 1..all.len()));
        let identities: Vec<u64> = (0..gallery.len() as u64).map(|row| row * 7919 % distinct).collect();
        for kernel in every_way() {
            let mut search = Search::new(&Euclidean, probes, k);
            for (index, identities) in identities.chunks(piece).enumerate().rev() {
                search.scan_index(&Index::with_kernel(gallery.slice(index * piece..(index + 1) * piece), identities, kernel));
            }
            for (probe, found) in probes.iter().zip(search.finish()) {
                prop_assert_eq!(found, brute_force(probe, gallery, &identities, k));
            }
        }
    }

    #[test]
    fn a_distance_is_accurate_and_the_same_in_any_batch(width in 1..70usize, values in prop::collection::vec(-9.0..9.0f32, 70 * 9)) {
        let rows = Rows::new(&values[..9 * width], width);
        let all = distances(&Euclidean, rows, rows);
        for (a, b) in (0..81).map(|index| (index / 9, index % 9)) {
            let exact: f64 = rows.row(a).iter().zip(rows.row(b)).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum();
            prop_assert!((f64::from(all.row(a)[b]) - exact).abs() <= 1e-6 * exact);
            prop_assert_eq!(all.row(a)[b], squared_distance(rows.row(b), rows.row(a)));
        }
    }
}

/// Equal and opposite vectors give the largest sums that the bytes can, and a large gallery is shared between threads.
#[test]
fn extreme_dot_products_and_large_galleries_stay_exact() {
    let (rows, width) = (9000, 130);
    let value = |index: usize| {
        let (row, j) = (index / width, index % width);
        let shape = [1.0, f32::from(j % 64 < 2), f32::from(j % 64 < 8), ((j * j) as f32).sin()][row / 2 % 4];
        (shape + 1e-3 * ((index * 7919 % 1013) as f32).sin()) * if row % 2 == 0 { 1.0 } else { -1.0 }
    };
    let (values, identities): (Vec<f32>, Vec<u64>) =
        ((0..rows * width).map(value).collect(), (0..rows as u64).collect());
    let gallery = Rows::new(&values, width);
    let index = Index::new(gallery, &identities);
    for (probes, k) in [(0..1, 3), (1..6, 5000), (0..60, 10)].map(|(probes, k)| (gallery.slice(probes), k)) {
        let (mut prepared, mut streamed) = (Search::new(&Euclidean, probes, k), Search::new(&Euclidean, probes, k));
        prepared.scan_index(&index);
        streamed.scan(gallery, &identities);
        let expected: Vec<_> = probes.iter().map(|probe| brute_force(probe, gallery, &identities, k)).collect();
        assert!(prepared.finish() == expected && streamed.finish() == expected);
    }
}

/// Where the leading values carry most of the distance, most tiles are given up on after those. The nearest rows come
/// last, and differ from the probes in their head, their tail or neither.
#[test]
fn giving_up_after_the_leading_values_loses_no_row() {
    for (width, tail) in [(65, 1.0), (128, 0.05), (200, 0.0), (320, 0.2)] {
        let (rows, noise) = (6000, |index: usize| ((index * index % 10_007) as f32).sin());
        let value = |index: usize| {
            let (row, j) = (index / width, index % width);
            let differs = [j < 64, j >= 64, false][row % 3];
            (noise(row % 500 * width + j) + f32::from(differs) * noise(index) * (rows - row) as f32 / 2e4)
                * if j < 64 { 1.0 } else { tail }
        };
        let (values, identities): (Vec<f32>, Vec<u64>) =
            ((0..rows * width).map(value).collect(), (0..rows as u64).collect());
        let (gallery, probes) = (Rows::new(&values, width), Rows::new(&values[..21 * width], width));
        let expected: Vec<_> = probes.iter().map(|probe| brute_force(probe, gallery, &identities, 2)).collect();
        for kernel in every_way() {
            let mut search = Search::new(&Euclidean, probes, 2);
            search.scan_index(&Index::with_kernel(gallery, &identities, kernel));
            assert_eq!(search.finish(), expected, "{width} values, {kernel:?}");
        }
    }
}
