//! ADPR against the NumPy reference (xtask/python/reference.py; the fixture names the version).

use crosspose_adpr::{Adpr, Bases, Descriptor};
use crosspose_core::*;
use crosspose_linalg::{Eigen, gram, join_columns, product};
use crosspose_metric::Kissme;
use serde_json::{Value, from_value};

struct Fixture {
    x: Mat<f64>,
    identities: Vec<u8>,
    poses: Vec<f64>,
    cases: Vec<Value>,
}

fn matrix(value: &Value) -> Mat<f64> {
    let rows: Vec<Vec<f64>> = from_value(value.clone()).unwrap();
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

impl Fixture {
    fn load() -> Self {
        let mut all: Value = serde_json::from_str(include_str!("fixtures/reference.json")).unwrap();
        let (identities, poses) =
            (from_value(all["identities"].take()).unwrap(), from_value(all["poses"].take()).unwrap());
        Self { x: matrix(&all["samples"]), identities, poses, cases: from_value(all["cases"].take()).unwrap() }
    }

    fn data(&self) -> TrainingSet<'_> {
        TrainingSet::new(self.x.as_ref(), &self.identities).unwrap().with_poses(&self.poses).unwrap()
    }
}

fn describe(params: &Adpr, data: &TrainingSet<'_>) -> Descriptor {
    params.descriptors(data, Progress::SILENT).unwrap().model.remove(0)
}

/// From the first four samples to the next four.
fn distances(mapped: Mat<f64>) -> Mat<f64> {
    Mat::from_fn(4, 4, |a, b| (mapped.row(a) - mapped.row(4 + b)).squared_norm_l2())
}

fn fitted_distances(params: &Adpr, data: &TrainingSet<'_>) -> Mat<f64> {
    let rows = Vectors::from_f64(data.samples());
    distances(params.fit(data).unwrap().model.encode(Side::Probe, Samples::new(rows.rows())).unwrap().rows().to_f64())
}

fn relative_error(found: &Mat<f64>, expected: &Mat<f64>) -> f64 {
    Mat::from_fn(4, 4, |a, b| found[(a, b)] / expected[(a, b)] - 1.0).norm_max()
}

#[test]
fn distances_match_the_reference_folded_or_not() {
    let fixture = Fixture::load();
    for case in &fixture.cases {
        let [width, m, intermediates, sets] =
            ["width", "m", "between", "sets"].map(|name| case[name].as_u64().unwrap() as usize);
        let (params, data) =
            (Adpr { dimension: Some(m), intermediates, sets, ..Adpr::default() }, fixture.data().columns(0..width));
        let (descriptor, expected) = (describe(&params, &data), matrix(&case["distances"]));
        let folded = descriptor.folded().unwrap();
        assert!(folded.ncols() <= width.min(3 * m));
        for map in [descriptor.unfolded(), folded] {
            assert!(relative_error(&distances(product(data.samples(), map.as_ref())), &expected) < 1e-9);
        }
        for unfolded in [true, false] {
            assert!(relative_error(&fitted_distances(&Adpr { unfolded, ..params.clone() }, &data), &expected) < 1e-4);
        }
    }
}

#[test]
fn the_folded_size_does_not_grow_with_the_subspaces() {
    let fixture = Fixture::load();
    let descriptor = describe(&Adpr { dimension: Some(4), intermediates: 30, ..Adpr::default() }, &fixture.data());
    assert_eq!(descriptor.subspace_count(), 63);
    assert!(descriptor.unfolded_width() > 63 && descriptor.folded().unwrap().ncols() <= 12);
}

#[test]
fn blocks_are_learned_apart_and_a_blank_one_adds_nothing() {
    let mut fixture = Fixture::load();
    fixture.x.as_mut().subcols_mut(16, 8).fill(0.0);
    let (data, params) = (fixture.data(), Adpr { dimension: Some(3), ..Adpr::default() });
    let apart = fitted_distances(&params, &data.columns(0..8)) + fitted_distances(&params, &data.columns(8..16));
    assert!(relative_error(&fitted_distances(&Adpr { blocks: Some(3), ..params }, &data), &apart) < 1e-4);
}

#[test]
fn a_concatenated_set_is_kissme_on_its_joined_projections() {
    let fixture = Fixture::load();
    let params = Adpr { dimension: Some(4), intermediates: 2, sets: 1, concatenate: true, ..Adpr::default() };
    let descriptor = describe(&params, &fixture.data());
    let subspaces = product(descriptor.span.as_ref(), join_columns(&descriptor.sets[0].subspaces).as_ref());
    let joined = product(fixture.x.as_ref(), subspaces.as_ref());
    let factor = Kissme { ridge: Some(params.ridge), dimension: None }
        .map(&fixture.data().with_samples(joined.as_ref()))
        .unwrap()
        .model;
    let expected = gram(product(subspaces.as_ref(), factor.as_ref()).transpose());
    assert!((gram(descriptor.unfolded().transpose()) - &expected).norm_max() < 1e-8 * expected.norm_max());
}

#[test]
fn the_dimension_adapts_to_the_smallest_pose() {
    let fixture = Fixture::load();
    let smallest = [-50.0, 0.0, 40.0]
        .map(|pose| fixture.poses.iter().filter(|&&own| own == pose).count())
        .into_iter()
        .min()
        .unwrap();
    let report = Adpr::default().fit(&fixture.data()).unwrap().report;
    assert_eq!(report.get("dimension"), Some(&(smallest - 1).into()));
    assert_eq!(report.get("poses"), Some(&"-50, 0, 40".into()));
}

#[test]
fn unusable_poses_and_parameters_are_errors() {
    let fixture = Fixture::load();
    let with_poses = |change: fn(f64) -> f64| {
        let poses: Vec<f64> = fixture.poses.iter().copied().map(change).collect();
        Adpr::default().fit(&fixture.data().with_poses(&poses).unwrap()).unwrap_err()
    };
    assert_eq!(with_poses(|_| 0.0), Error::OnePose);
    assert_eq!(with_poses(|pose| pose + 80.0), Error::NoFrontalPose { nearest: 30.0 });
    for params in [
        Adpr { blocks: Some(5), ..Adpr::default() },
        Adpr { blocks: Some(0), ..Adpr::default() },
        Adpr { sets: 0, ..Adpr::default() },
    ] {
        assert!(matches!(params.fit(&fixture.data()), Err(Error::Parameter { .. })));
    }
}

#[test]
fn transported_bases_do_not_turn_within_their_subspaces() {
    let fixture = Fixture::load();
    let params = Adpr { dimension: Some(4), intermediates: 2, sets: 1, ..Adpr::default() };
    let descriptor = params.descriptors_with(Bases::Transported, &fixture.data(), Progress::SILENT).unwrap().model;
    // Transport is parallel exactly when the overlap of each basis with the next is symmetric and positive.
    for neighbours in descriptor[0].sets[0].subspaces.windows(2) {
        let overlap = product(neighbours[0].transpose(), neighbours[1].as_ref());
        assert!((&overlap - overlap.transpose()).norm_max() < 1e-10);
        assert!(Eigen::symmetric(overlap.as_ref()).unwrap().values.iter().all(|&cosine| cosine > 0.0));
    }
}

#[test]
fn the_paper_preset_is_a_key_that_other_keys_override() {
    let read = |text: &str| serde_json::from_str::<Adpr>(text).unwrap();
    assert_eq!(read(r#"{"preset": "paper"}"#), Adpr::paper());
    assert_eq!(read(r#"{"ridge": 0.03, "preset": "paper"}"#), Adpr { unfolded: true, ..Adpr::default() });
    assert_eq!(read("{}"), Adpr::default());
    assert_eq!(schemars::schema_for!(Adpr).to_value()["properties"]["preset"]["enum"][0], "paper");

    let Fitted { model, report } = Adpr::paper().fit(&Fixture::load().data()).unwrap();
    assert_eq!(report.get("unfolded values"), Some(&model.template_width(Side::Probe).into()));
}

#[test]
fn features_that_add_nothing_change_no_distance() {
    // Repeating the features lets them outnumber the samples, so that the fit works in the samples' span.
    let fixture = Fixture::load();
    let (rows, width) = fixture.x.shape();
    let copies = rows / width + 1;
    let wide = Mat::from_fn(rows, copies * width, |i, j| fixture.x[(i, j % width)] / (copies as f64).sqrt());
    let data = fixture.data();
    for concatenate in [false, true] {
        let params = Adpr { concatenate, ..Adpr::default() };
        let [expected, found] = [&data, &data.with_samples(wide.as_ref())]
            .map(|data| distances(product(data.samples(), describe(&params, data).folded().unwrap().as_ref())));
        assert!(relative_error(&found, &expected) < 1e-9);
    }
}
