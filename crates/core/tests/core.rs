//! Training sets, pose regions, pair sums and linear maps.

use std::assert_matches;

use crosspose_core::*;

fn waves(rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, j| ((i * i + 3 * j) as f64 * 0.37 + (i * j) as f64).sin() + 100.0)
}

fn regions(poses: &[f64], identities: usize) -> Result<PoseRegions> {
    PoseRegions::group(poses, identities, None)
}

#[test]
fn bad_training_data_is_named() {
    let mut x = waves(4, 2);
    assert_eq!(TrainingSet::new(x.as_ref(), ["a"; 4]).unwrap_err(), Error::TooFewIdentities(1));
    assert_eq!(
        TrainingSet::new(x.as_ref(), 0..3).unwrap_err(),
        Error::LabelCount { what: "identities", rows: 4, labels: 3 }
    );
    let data = TrainingSet::new(x.as_ref(), 0..4).unwrap();
    assert_eq!(data.regions().unwrap_err(), Error::NoPoses);
    assert_eq!(data.with_poses(&[0.0, 0.0, f64::NAN, 0.0]).unwrap_err(), Error::BadPose { row: 2 });
    for value in [f64::NAN, f64::NEG_INFINITY, 1e200] {
        x[(3, 1)] = value;
        assert_matches!(TrainingSet::new(x.as_ref(), 0..4), Err(Error::BadValue { row: 3, column: 1, .. }));
    }
}

#[test]
fn labelled_poses_stay_regions_and_angles_wrap() {
    let found = regions(&[0.0, 315.0, 45.0, -0.0, -45.0, 405.0, 180.0, -180.0], 2).unwrap();
    assert_eq!(found.centres(), [-45.0, 0.0, 45.0, 180.0]);
    assert_eq!(found.members(), [[1, 4], [0, 3], [2, 5], [6, 7]]);
    assert_eq!(found.frontal(), Ok(1));
}

#[test]
fn measured_poses_fall_into_their_clusters() {
    let poses: Vec<f64> = (0..900).map(|i| f64::from(i % 3 - 1) * 45.0 + 3.0 * f64::from(i).sin()).collect();
    let found = regions(&poses, 30).unwrap();
    assert_eq!(found.centres().iter().map(|centre| centre.round()).collect::<Vec<_>>(), [-45.0, 0.0, 45.0]);
    assert!(found.members().iter().enumerate().all(|(region, rows)| rows.iter().all(|row| row % 3 == region)));
}

#[test]
fn a_rear_pose_measured_on_both_sides_of_180_is_one_region() {
    let poses: Vec<f64> = (0..800).map(|i| f64::from(i % 4) * 90.0 + 3.0 * f64::from(i).sin()).collect();
    let found = regions(&poses, 30).unwrap();
    assert_eq!(found.centres().iter().map(|centre| centre.round().abs()).collect::<Vec<_>>(), [90.0, 0.0, 90.0, 180.0]);
    assert!(found.members().iter().all(|rows| rows.len() == 200));
}

#[test]
fn a_sweep_of_angles_is_cut_into_few_regions() {
    let poses: Vec<f64> = (0..1440).map(|i| f64::from(i % 72) * 5.0).collect();
    assert_eq!(regions(&poses, 20).unwrap().centres().len(), 7);
    let found = PoseRegions::group(&poses, 20, Some(4)).unwrap();
    assert_eq!(found.centres().len(), 4);
    assert!(found.members()[found.frontal().unwrap()].contains(&0));
}

#[test]
fn a_stray_pose_joins_its_neighbour() {
    let poses = [vec![0.0; 20], vec![45.0; 20], vec![50.0; 2]].concat();
    assert_eq!(regions(&poses, 20).unwrap().members().iter().map(Vec::len).collect::<Vec<_>>(), [20, 22]);
}

#[test]
fn one_pose_and_no_frontal_pose_are_errors() {
    assert_eq!(regions(&[30.0; 6], 3), Err(Error::OnePose));
    assert_eq!(regions(&[30.0, 30.0, 60.0, 60.0], 2).unwrap().frontal(), Err(Error::NoFrontalPose { nearest: 30.0 }));
}

#[test]
fn sums_over_all_pairs_equal_sums_over_listed_pairs() {
    let x = waves(12, 5);
    for identities in [[0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2], [0, 0, 0, 0, 0, 1, 2, 2, 3, 3, 3, 0]] {
        let pairs = (0..12).flat_map(|a| (0..a).map(move |b| [a, b]));
        let (matched, mismatched): (Vec<_>, Vec<_>) = pairs.partition(|&[a, b]| identities[a] == identities[b]);
        let listed = PairScatter::of_pairs(x.as_ref(), &matched, &mismatched);
        let closed = PairScatter::new(&TrainingSet::new(x.as_ref(), identities).unwrap());
        assert_eq!((closed.matched_pairs, closed.mismatched_pairs), (listed.matched_pairs, listed.mismatched_pairs));
        assert!((closed.matched - listed.matched).norm_max() < 1e-10);
        assert!((closed.mismatched - listed.mismatched).norm_max() < 1e-10);
    }
}

#[test]
fn a_block_map_equals_the_dense_product_and_rounds_alike_in_any_batch() {
    let (x, blocks) = (waves(150, 300), [waves(260, 37), waves(40, 3)]);
    let map = LinearMap::block_diagonal(&[100.0; 300], &blocks).unwrap();
    let rows = Vectors::from_f64(x.as_ref());
    let all = map.apply(rows.rows());
    for row in [0, 63, 64, 149] {
        assert_eq!(map.apply(rows.rows().slice(row..row + 1)).row(0), all.row(row));
        let exact: f64 = (0..40).map(|j| (x[(row, 260 + j)] - 100.0) * blocks[1][(j, 2)]).sum();
        assert!((f64::from(all.row(row)[39]) - exact).abs() < 0.02);
    }
}

#[test]
fn a_missing_pose_is_classified_and_a_given_one_is_obeyed() {
    let poses: Vec<f64> = (0..60).map(|row| f64::from(row % 3) * 40.0).collect();
    let x = Mat::from_fn(60, 6, |i, j| waves(60, 6)[(i, j)] + if j == i % 3 { 6.0 } else { 0.0 });
    let data = TrainingSet::new(x.as_ref(), (0..60).map(|row| row / 3)).unwrap().with_poses(&poses).unwrap();
    let (router, rows) = (PoseViews::new(&data, 6, 6).unwrap().router, Vectors::from_f64(x.as_ref()));
    assert_eq!(router.route(Samples::new(rows.rows())).unwrap().regions(), [0, 1, 2].repeat(20));
    let given = Samples::new(rows.rows().slice(0..3)).with_poses(&[Some(75.0), None, Some(350.0)]).unwrap();
    assert_eq!(router.route(given).unwrap().regions(), [2, 1, 0]);
}
