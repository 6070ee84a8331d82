//! AAM against literal loops over the paper's equations, and against the NumPy reference (xtask/python/reference.py;
//! the fixture names the version).

use crosspose_core::{Progress, Vectors, View};
use crosspose_linalg::{Mat, gather_rows, gram, product, stack_rows};
use serde_json::{Value, from_value};

use crate::model::Routing;
use crate::objective::{Objective, TermWeights};
use crate::solver::Minimiser;
use crate::training_pose::TrainingPose;
use crate::*;

type Row = Vec<f64>;

fn matrix(rows: &[Row]) -> Mat<f64> {
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

fn waves(rows: usize, columns: usize, phase: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, j| ((i * i * 3 + j * j * 7 + i * j + phase) as f64).sin())
}

/// One pose's images, as the literal loops read them.
struct Images {
    rows: Vec<Row>,
    identities: Vec<usize>,
}

impl Images {
    /// Centred, as the maps see them.
    fn new(identities: &[usize], width: usize, phase: usize) -> Self {
        let x = waves(identities.len(), width, phase);
        let x = crosspose_linalg::centred(x.as_ref(), &crosspose_linalg::column_means(x.as_ref()));
        Self { rows: x.row_iter().map(|row| row.iter().copied().collect()).collect(), identities: identities.into() }
    }

    fn pose(&self) -> TrainingPose {
        TrainingPose::new(View::new(matrix(&self.rows).as_ref(), self.identities.clone(), 5, usize::MAX).unwrap())
    }

    fn of(&self, identity: usize) -> impl Iterator<Item = &Row> {
        self.rows.iter().zip(&self.identities).filter(move |(_, own)| **own == identity).map(|(row, _)| row)
    }

    fn alike(&self, query: &Row, own: Option<usize>) -> usize {
        let mean = |c: usize| {
            self.of(c).map(|row| squared(&minus(query, row)).sqrt()).sum::<f64>() / self.of(c).count() as f64
        };
        self.identities
            .iter()
            .copied()
            .filter(|&c| Some(c) != own)
            .min_by(|&a, &b| mean(a).total_cmp(&mean(b)))
            .unwrap()
    }

    fn associate(&self, query: &Row, identity: usize) -> Option<&Row> {
        self.of(identity).min_by(|a, b| squared(&minus(query, a)).total_cmp(&squared(&minus(query, b))))
    }
}

fn minus(a: &[f64], b: &[f64]) -> Row {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn squared(a: &[f64]) -> f64 {
    a.iter().map(|value| value * value).sum()
}

/// The paper's d: `Fa x - Fb y`.
fn step(x: &Row, y: &Row, maps: &[Mat<f64>; 2]) -> Row {
    let apply = |row: &Row, map: &Mat<f64>| {
        map.col_iter().map(|column| row.iter().zip(column.iter()).map(|(a, b)| a * b).sum()).collect::<Row>()
    };
    minus(&apply(x, &maps[0]), &apply(y, &maps[1]))
}

/// Sides of different width with equal counts, with unequal ones, and with an identity missing from each.
fn sides() -> [(Images, Images); 3] {
    let even = [0, 1, 2, 3, 4, 4, 3, 2, 1, 0];
    [
        (Images::new(&even, 4, 0), Images::new(&even, 3, 1)),
        (Images::new(&[0, 1, 1, 1, 2, 3, 3, 4, 0, 2, 1], 4, 2), Images::new(&[4, 4, 4, 0, 1, 2, 2, 3], 3, 3)),
        (Images::new(&[0, 0, 1, 2, 2, 3, 1, 3], 4, 4), Images::new(&[0, 1, 1, 2, 4, 4, 2], 3, 5)),
    ]
}

fn objective(a: &Images, b: &Images, manifold: f64, compactness: f64) -> Objective {
    let poses = [&a.pose(), &b.pose()];
    let mut objective = Objective::new(&poses);
    objective.add_pair(&poses, 0, 1, TermWeights { manifold, compactness });
    objective
}

#[test]
fn the_objective_equals_loops_over_eq_2_and_3() {
    let maps = [waves(4, 2, 9), waves(3, 2, 8)];
    for (a, b) in sides() {
        let (mut manifold, mut compactness, mut pairs) = (0.0, 0.0, 0.0);
        for (x, &identity) in a.rows.iter().zip(&a.identities) {
            let alike = a.alike(x, Some(identity));
            for y in b.of(identity) {
                if let Some((x_associate, y_associate)) = a.associate(x, alike).zip(b.associate(y, alike)) {
                    manifold += squared(&minus(&step(x, y, &maps), &step(x_associate, y_associate, &maps)));
                }
                compactness += squared(&step(x, y, &maps));
                pairs += 1.0;
            }
        }
        let value = |manifold, compactness| objective(&a, &b, manifold, compactness).value(stack_rows(&maps).as_ref());
        assert!((value(1.0, 0.0) - manifold / pairs).abs() < 1e-12);
        assert!((value(1.0, 0.3) - (manifold + 0.3 * compactness) / pairs).abs() < 1e-12);
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    let [_, (a, b), _] = sides();
    let (objective, maps) = (objective(&a, &b, 1.0, 0.1), waves(7, 2, 0));
    let gradient = objective.gradient(maps.as_ref());
    for (i, j) in (0..14).map(|index| (index / 2, index % 2)) {
        let moved = |by: f64| {
            objective.value(Mat::from_fn(7, 2, |r, c| maps[(r, c)] + if (r, c) == (i, j) { by } else { 0.0 }).as_ref())
        };
        assert!(((moved(1e-5) - moved(-1e-5)) / 2e-5 - gradient[(i, j)]).abs() < 1e-8);
    }
}

fn scores(model: &AamModel, probes: &Mat<f64>, gallery: &Mat<f64>) -> Mat<f64> {
    let encode = |side, x: &Mat<f64>| model.encode(side, Samples::new(Vectors::from_f64(x.as_ref()).rows())).unwrap();
    model.distances(&encode(Side::Probe, probes), &encode(Side::Gallery, gallery)).unwrap().rows().to_f64()
}

#[test]
fn the_score_equals_a_loop_over_eq_7() {
    let (maps, probes, gallery) =
        ([waves(4, 2, 9), waves(3, 2, 8)], Images::new(&[0; 6], 4, 6), Images::new(&[0; 5], 3, 7));
    let unchanged =
        |width| crosspose_core::LinearMap::new(&vec![0.0; width], Mat::identity(width, width).as_ref()).unwrap();
    for (a, b) in &sides()[..2] {
        let (params, routing) = (
            Aam { score_alpha: 0.1, unit_length: false, ..Aam::default() },
            Routing::TwoSides { probe: unchanged(4), gallery: unchanged(3) },
        );
        let mut model = AamModel::new(&params, routing);
        model.add_maps(&[&a.pose(), &b.pose()], &maps).unwrap();
        let literal = Mat::from_fn(6, 5, |i, j| {
            let (s, r, alike) = (&probes.rows[i], &gallery.rows[j], a.alike(&probes.rows[i], None));
            let reference = step(a.associate(s, alike).unwrap(), b.associate(r, alike).unwrap(), &maps);
            squared(&minus(&step(s, r, &maps), &reference)) + 0.1 * squared(&step(s, r, &maps))
        });
        assert!((scores(&model, &matrix(&probes.rows), &matrix(&gallery.rows)) - literal).norm_max() < 2e-5);
    }
}

#[test]
fn the_anchored_form_matches_the_reference() {
    let mut all: Value = serde_json::from_str(include_str!("../tests/fixtures/reference.json")).unwrap();
    let x = matrix(&from_value::<Vec<Row>>(all["samples"].take()).unwrap());
    let (identities, poses): (Vec<u64>, Row) =
        (from_value(all["identities"].take()).unwrap(), from_value(all["poses"].take()).unwrap());
    let unseen = |pose| {
        gather_rows(
            x.as_ref(),
            &(0..x.nrows()).filter(|&row| identities[row] >= 8 && poses[row] == pose).collect::<Vec<_>>(),
        )
    };
    for case in all["cases"].as_array().unwrap() {
        let rows = identities.partition_point(|&identity| identity < case["identities"].as_u64().unwrap());
        let data =
            TrainingSet::new(x.subrows(0, rows), &identities[..rows]).unwrap().with_poses(&poses[..rows]).unwrap();
        let params = Aam { dimension: case["dimension"].as_u64().unwrap() as usize, ..Aam::default() };
        let model = params.prepare(&data, Progress::SILENT).unwrap().fit_pair(45.0, 0.0).unwrap().model;
        let expected = matrix(&from_value::<Vec<Row>>(case["scores"].clone()).unwrap());
        assert!((scores(&model, &unseen(45.0), &unseen(0.0)) - expected).norm_max() < 5e-5);
    }
}

fn solve(solver: Minimiser) -> crosspose_core::Result<(Vec<Mat<f64>>, crosspose_core::Report)> {
    let [(a, b), ..] = sides();
    solver.solve(
        &objective(&a, &b, 1.0, 0.1),
        &[&a.pose(), &b.pose()],
        &[waves(4, 2, 9), waves(3, 2, 8)],
        Progress::SILENT,
    )
}

#[test]
fn descent_falls_and_says_why_it_stopped() {
    let ([(a, b), ..], (maps, report)) = (sides(), solve(Minimiser::Descent { target: 0.01, iterations: 99 }).unwrap());
    let last = *report.objective.last().unwrap();
    assert!(report.objective.is_sorted_by(|a, b| a > b) && last <= 0.01 * report.objective[0]);
    assert!((objective(&a, &b, 1.0, 0.1).value(stack_rows(&maps).as_ref()) - last).abs() < 1e-10);
    assert_eq!(report.get("stopped because"), Some(&"the objective reached its target".into()));
    let (_, report) = solve(Minimiser::Descent { target: 0.0, iterations: 2 }).unwrap();
    assert_eq!(
        (report.objective.len(), report.get("stopped because")),
        (3, Some(&"the iteration limit was reached".into()))
    );
}

#[test]
fn a_collapsed_model_is_an_error() {
    for solver in [
        Minimiser::Descent { target: 0.0, iterations: 500 },
        Minimiser::Anchored { anchor: 0.0 },
        Minimiser::Anchored { anchor: 1e-7 },
    ] {
        assert!(matches!(solve(solver), Err(Error::Collapsed { .. })), "{solver:?}");
    }
}

#[test]
fn the_whitened_form_fixes_the_mapped_variance_and_is_stationary() {
    let ([(a, b), ..], (maps, _)) = (sides(), solve(Minimiser::Whitened { ridge: 0.0 }).unwrap());
    let weighted =
        |images: &Images, map: &Mat<f64>| product(gram(matrix(&images.rows).as_ref()).as_ref(), map.as_ref()) * 0.1;
    let (stacked, spread) = (stack_rows(&maps), stack_rows(&[weighted(&a, &maps[0]), weighted(&b, &maps[1])]));
    assert!((product(stacked.transpose(), spread.as_ref()) - Mat::<f64>::identity(2, 2)).norm_max() < 1e-10);
    // The gradient is a combination of the constraint's gradients.
    let gradient = objective(&a, &b, 1.0, 0.1).gradient(stacked.as_ref());
    let multipliers = product(stacked.transpose(), gradient.as_ref());
    assert!((product(spread.as_ref(), multipliers.as_ref()) - gradient).norm_max() < 1e-10);
}

#[test]
fn sides_of_different_dimension_recover_a_planted_link() {
    let (codes, names) = (waves(60, 5, 0), (0..40).collect::<Vec<_>>());
    let [a, b] =
        [(9, 1e3), (14, 1e-3)].map(|(width, unit)| product(codes.as_ref(), waves(5, width, width).as_ref()) * unit);
    let model = Aam::default().fit_sides((a.subrows(0, 40), &names), (b.subrows(0, 40), &names)).unwrap().model;
    let found = scores(&model, &a.subrows(40, 20).to_owned(), &b.subrows(40, 20).to_owned());
    assert!((0..20).all(|probe| (0..20).all(|row| row == probe || found[(probe, probe)] < found[(probe, row)])));
}

const POSES: [f64; 3] = [-30.0, 0.0, 45.0];

/// Scores samples whose poses cycle through [`POSES`].
fn posed_scores(model: &AamModel, probes: &Mat<f64>, gallery: &Mat<f64>) -> Mat<f64> {
    let encode = |side, x: &Mat<f64>| {
        let poses: Vec<_> = (0..x.nrows()).map(|row| Some(POSES[row % 3])).collect();
        model.encode(side, Samples::new(Vectors::from_f64(x.as_ref()).rows()).with_poses(&poses).unwrap()).unwrap()
    };
    model.distances(&encode(Side::Probe, probes), &encode(Side::Gallery, gallery)).unwrap().rows().to_f64()
}

#[test]
fn a_pairwise_model_scores_each_two_samples_by_the_model_of_their_poses() {
    let (probes, gallery) = (waves(7, 6, 1), waves(5, 6, 2));
    // With 21 rows each identity has one image in each pose, and with 40 their counts differ.
    for (rows, solver) in [(21, Solver::Descent), (40, Solver::Descent), (40, Solver::Whitened)] {
        let x = waves(rows, 6, 0);
        let poses: Vec<f64> = (0..rows).map(|row| POSES[row % 3]).collect();
        let data = TrainingSet::new(x.as_ref(), (0..rows).map(|row| row % 7)).unwrap().with_poses(&poses).unwrap();
        let params = Aam { solver, ..Aam::paper() };
        let model = params.fit(&data).unwrap().model;
        let found = posed_scores(&model, &probes, &gallery);

        let prepared = params.prepare(&data, Progress::SILENT).unwrap();
        let expected = Mat::from_fn(7, 5, |i, j| {
            scores(&prepared.fit_pair(POSES[i % 3], POSES[j % 3]).unwrap().model, &probes, &gallery)[(i, j)]
        });
        assert!((&found - &expected).norm_max() < 1e-5 * expected.norm_max());

        let templates = Vectors::zeros(1, model.template_width(Side::Gallery));
        assert_eq!(model.mapped(templates.rows()), Err(Error::NoCommonSpace));
    }
}

#[test]
fn two_poses_that_share_no_identity_are_compared_by_their_start() {
    let x = waves(24, 6, 0);
    let poses: Vec<f64> = (0..24).map(|row| POSES[row % 3]).collect();
    // Identities 0 to 3 are seen in the first two poses, and 4 to 7 in the last alone.
    let identities = (0..24).map(|row| row % 4 + if row % 3 == 2 { 4 } else { 0 });
    let data = TrainingSet::new(x.as_ref(), identities).unwrap().with_poses(&poses).unwrap();
    let model = Aam { manifold: false, score_alpha: 1.0, ..Aam::paper() }.fit(&data).unwrap().model;
    let found = posed_scores(&model, &x, &x);
    let centred = |row: usize| {
        let mean = |j| (row % 3..24).step_by(3).map(|other| x[(other, j)]).sum::<f64>() / 8.0;
        (0..6).map(|j| x[(row, j)] - mean(j)).collect::<Row>()
    };
    assert!((found[(3, 5)] - squared(&minus(&centred(3), &centred(5)))).abs() < 1e-4);
}

#[test]
fn the_paper_preset_is_a_key_that_other_keys_override() {
    let read = |text: &str| serde_json::from_str::<Aam>(text);
    assert_eq!(read(r#"{"preset": "paper"}"#).unwrap(), Aam::paper());
    assert_eq!(
        read(r#"{"unit_length": true, "preset": "paper", "alpha": 0.5}"#).unwrap(),
        Aam { unit_length: true, alpha: 0.5, ..Aam::paper() }
    );
    assert_eq!(read(r#"{"preset": null, "alpha": 0.1}"#).unwrap(), Aam::default());
    assert_eq!(read(&serde_json::to_string(&Aam::paper()).unwrap()).unwrap(), Aam::paper());
    assert!(read(r#"{"preset": "best"}"#).unwrap_err().to_string().contains("expected `paper`"));

    let schema = schemars::schema_for!(Aam).to_value();
    assert_eq!(schema["properties"]["preset"]["enum"][0], "paper");
    assert_eq!(schema["properties"]["score_alpha"]["default"], 2.0);
}
