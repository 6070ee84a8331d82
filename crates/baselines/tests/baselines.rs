//! PCA, FLDA, CCA and PLS against scikit-learn (the fixture names the version), and each other method against the
//! property that defines it.

use crosspose_adpr::{Adpr, Bases};
use crosspose_baselines::*;
use crosspose_core::*;
use crosspose_linalg::{centred, column_means, dot, gather_rows, gram};
use serde_json::{Value, from_value};

struct Labelled {
    x: Mat<f64>,
    identities: Vec<usize>,
    poses: Vec<f64>,
}

impl Labelled {
    fn data(&self) -> TrainingSet<'_> {
        TrainingSet::new(self.x.as_ref(), &self.identities).unwrap().with_poses(&self.poses).unwrap()
    }

    fn encode(&self, model: &dyn Matcher) -> Templates {
        let (rows, poses) =
            (Vectors::from_f64(self.x.as_ref()), self.poses.iter().copied().map(Some).collect::<Vec<_>>());
        model.encode(Side::Probe, Samples::new(rows.rows()).with_poses(&poses).unwrap()).unwrap()
    }

    fn mapped(&self, method: impl Fit) -> Mat<f64> {
        self.encode(&method.fit(&self.data()).unwrap().model).rows().to_f64()
    }

    fn rows_at(&self, pose: f64) -> Vec<usize> {
        (0..self.poses.len()).filter(|&row| self.poses[row] == pose).collect()
    }

    /// Each pose mixes an identity's code in its own way. Identities have unequal numbers of samples.
    fn planted(identities: std::ops::Range<usize>) -> Self {
        let noise =
            |a: usize, b: usize, c: usize| (((a * 7919 + b * 104_729 + c * 1013 + 1).pow(2) % 1_000_003) as f64).sin();
        let labels: Vec<(usize, usize)> =
            identities.flat_map(|who| (0..5 + who % 3).map(move |shot| (who, shot % 3))).collect();
        let x = Mat::from_fn(labels.len(), 8, |row, j| {
            let (who, view) = labels[row];
            let mixing = |k| noise(k, j, 2) + 0.8 * noise(k, j, 3 + view);
            (0..4).map(|k| noise(who, k, 1) * mixing(k)).sum::<f64>()
                + 2.0 * noise(view, j, 9)
                + 0.05 * noise(row, j, 11)
        });
        Self {
            x,
            identities: labels.iter().map(|label| label.0).collect(),
            poses: labels.iter().map(|label| label.1 as f64 * 40.0).collect(),
        }
    }
}

fn matrix(value: &Value) -> Mat<f64> {
    let rows: Vec<Vec<f64>> = from_value(value.clone()).unwrap();
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

/// No scaling to unit length, as in the methods' formulas.
fn plain(dimension: usize) -> Multiview {
    Multiview { dimension: Some(dimension), components: None, unit_length: false }
}

/// Each column is the expected one, up to its sign and the given scale; with no scale, up to any.
#[track_caller]
fn assert_columns(found: &Mat<f64>, expected: &Mat<f64>, scale: Option<f64>) {
    assert_eq!(found.shape(), expected.shape());
    let expected = centred(expected.as_ref(), &column_means(expected.as_ref()));
    for (found, expected) in found.col_iter().zip(expected.col_iter()) {
        let factor = scale.unwrap_or(found.norm_l2() / expected.norm_l2()).copysign(found.transpose() * expected);
        assert!((found - expected * factor).norm_l2() < 1e-4 * found.norm_l2());
    }
}

#[test]
fn pca_flda_cca_and_pls_match_scikit_learn() {
    let mut all: Value = serde_json::from_str(include_str!("fixtures/scikit-learn.json")).unwrap();
    let (identities, poses) = (from_value(all["identities"].take()).unwrap(), from_value(all["poses"].take()).unwrap());
    let set = Labelled { x: matrix(&all["samples"]), identities, poses };
    assert_columns(&set.mapped(Pca { dimension: Some(3) }), &matrix(&all["pca"]), Some(1.0));
    assert_columns(&set.mapped(Flda { dimension: Some(3), ridge: Some(0.0) }), &matrix(&all["flda"]), Some(1.0));
    for (view, rows) in [set.rows_at(0.0), set.rows_at(60.0)].iter().enumerate() {
        assert_columns(
            &gather_rows(set.mapped(Cca { space: plain(3), ridge: 0.0 }).as_ref(), rows),
            &matrix(&all["cca"][view]),
            None,
        );
        // The two views' directions have length 1 together, where scikit-learn's have it each.
        assert_columns(
            &gather_rows(set.mapped(Pls { space: plain(3) }).as_ref(), rows),
            &matrix(&all["pls"][view]),
            Some(0.5f64.sqrt()),
        );
    }
}

/// The leading direction is a maximum of `ratio`, which reads one mapped value for each sample: nudging any pose's map
/// along any feature lowers it, either way.
#[track_caller]
fn assert_maximum(method: impl Fit, ratio: impl Fn(&Labelled, &[f64]) -> f64) {
    let set = Labelled::planted(0..12);
    let best: Vec<f64> = set.mapped(method).col(0).iter().copied().collect();
    let (peak, size) = (ratio(&set, &best), best.iter().fold(0.0f64, |size, value| size.max(value.abs())));
    for rows in [0.0, 40.0, 80.0].map(|pose| set.rows_at(pose)) {
        let own = gather_rows(set.x.as_ref(), &rows);
        for feature in centred(own.as_ref(), &column_means(own.as_ref())).col_iter() {
            for step in [-1e-3 * size, 1e-3 * size] {
                let mut nudged = best.clone();
                rows.iter().zip(feature.iter()).for_each(|(&row, value)| nudged[row] += step * value);
                assert!(ratio(&set, &nudged) < peak, "{} after a nudge, {peak} before", ratio(&set, &nudged));
            }
        }
    }
}

/// The count and the mean of the values in the rows that `wanted` picks.
fn tally(y: &[f64], wanted: impl Fn(usize) -> bool) -> (f64, f64) {
    let count = (0..y.len()).filter(|&row| wanted(row)).count() as f64;
    (count, (0..y.len()).filter(|&row| wanted(row)).map(|row| y[row]).sum::<f64>() / count)
}

#[test]
fn mvda_maximises_the_fisher_ratio_of_all_poses_together() {
    assert_maximum(Mvda { space: plain(2), ridge: 0.0 }, |set, y| {
        let mean = |row: usize| tally(y, |other| set.identities[other] == set.identities[row]).1;
        let sum = |term: &dyn Fn(usize) -> f64| (0..y.len()).map(|row| term(row).powi(2)).sum::<f64>();
        sum(&|row| mean(row) - tally(y, |_| true).1) / sum(&|row| y[row] - mean(row))
    });
}

#[test]
fn gma_maximises_separation_plus_agreement_for_a_fixed_scatter() {
    assert_maximum(Gma { space: plain(2), ridge: 0.0, alpha: 3.0 }, |set, y| {
        let cell = |who: usize, pose: f64| tally(y, |row| set.identities[row] == who && set.poses[row] == pose);
        let mut gain = 0.0;
        for (who, a, b) in
            (0..12 * 9).map(|index| (index / 9, (index / 3 % 3) as f64 * 40.0, (index % 3) as f64 * 40.0))
        {
            let ((count_a, mean_a), (count_b, mean_b)) = (cell(who, a), cell(who, b));
            gain += if a == b { 1.0 } else { 3.0 } * (count_a * count_b).sqrt() * mean_a * mean_b;
        }
        gain / (0..y.len()).map(|row| (y[row] - cell(set.identities[row], set.poses[row]).1).powi(2)).sum::<f64>()
    });
}

#[test]
fn cdef_maximises_separability_less_local_roughness() {
    assert_maximum(Cdef { space: plain(2), ridge: 0.0, alpha: 0.7, beta: 0.4 }, |set, y| {
        let across = |same: bool| {
            let pairs = (0..y.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let chosen = pairs
                .filter(|&(a, b)| set.poses[a] != set.poses[b] && (set.identities[a] == set.identities[b]) == same);
            tally(&chosen.map(|(a, b)| (y[a] - y[b]).powi(2)).collect::<Vec<_>>(), |_| true).1
        };
        let roughness = |rows: Vec<usize>| {
            let mut edges = Vec::new();
            for &a in &rows {
                let mut others: Vec<_> =
                    rows.iter().map(|&b| ((set.x.row(a) - set.x.row(b)).squared_norm_l2(), y[a] - y[b])).collect();
                others.sort_by(|a, b| a.0.total_cmp(&b.0));
                edges.extend_from_slice(&others[1..6]);
            }
            let scale = edges.iter().map(|edge| edge.0).sum::<f64>() / edges.len() as f64;
            edges.iter().map(|(apart, change)| (-apart / scale).exp() * change * change).sum::<f64>()
                / edges.len() as f64
        };
        let local: f64 = [0.0, 40.0, 80.0].map(|pose| roughness(set.rows_at(pose))).iter().sum();
        (0.7 * across(false) - across(true) - 0.4 * local * 2.0 / 3.0)
            / y.iter().map(|value| value * value).sum::<f64>()
    });
}

fn assert_falls(objective: &[f64]) {
    assert!(objective.is_sorted_by(|a, b| *b <= a * (1.0 + 1e-6)), "{objective:?}");
    assert!(objective[objective.len() - 1] < 0.99 * objective[0], "{objective:?}");
}

#[test]
fn mds_lowers_its_stress() {
    let set = Labelled::planted(0..12);
    let Fitted { model, report } = Mds { alpha: 0.5, ridge: 0.0, ..Mds::default() }.fit(&set.data()).unwrap();
    assert_falls(&report.objective);

    let frontal = |x: &Mat<f64>, who: usize| {
        let rows: Vec<usize> = set.rows_at(0.0).into_iter().filter(|&row| set.identities[row] == who).collect();
        let mean = column_means(gather_rows(x.as_ref(), &rows).as_ref());
        Mat::from_fn(1, mean.len(), |_, j| mean[j])
    };
    let (mapped, others) = (set.encode(&model).rows().to_f64(), [set.rows_at(40.0), set.rows_at(80.0)].concat());
    let mut stress = 0.0;
    for (&row, who) in others.iter().flat_map(|row| (0..12).map(move |who| (row, who))) {
        let apart = (mapped.subrows(row, 1) - frontal(&mapped, who)).norm_l2();
        let target = (frontal(&set.x, set.identities[row]) - frontal(&set.x, who)).norm_l2();
        stress += (apart - target).powi(2) / 12.0 + if who == set.identities[row] { 0.5 * apart * apart } else { 0.0 };
    }
    assert!((stress / others.len() as f64 / report.objective.last().unwrap() - 1.0).abs() < 1e-4);
}

/// Rank-1 of unseen identities at 40 degrees, against their first frontal samples.
fn rank1(model: &dyn Matcher) -> f64 {
    let unseen = Labelled::planted(100..120);
    let (templates, mut gallery, probes) = (unseen.encode(model), unseen.rows_at(0.0), unseen.rows_at(40.0));
    gallery.dedup_by_key(|row| unseen.identities[*row]);
    let distances = model.distances(&templates.rows().select(&probes), &templates.rows().select(&gallery)).unwrap();
    let is_right = |(probe, distances): &(&usize, &[f32])| {
        distances.iter().filter(|&&distance| distance <= distances[unseen.identities[**probe] - 100]).count() == 1
    };
    probes.iter().zip(distances.rows().iter()).filter(is_right).count() as f64 / probes.len() as f64
}

#[test]
fn coupled_dictionaries_lower_their_objectives_and_recover_a_planted_link() {
    let mut set = Labelled::planted(0..40);
    let rows = [set.rows_at(0.0), set.rows_at(40.0)].concat();
    (set.identities, set.poses) = rows.iter().map(|&row| (set.identities[row], set.poses[row])).unzip();
    set.x = gather_rows(set.x.as_ref(), &rows);
    assert!(rank1(&Projection::identity(8)) < 0.5);
    for kissme in [false, true] {
        let coding = SparseCoding { kissme, ridge: 0.1, ..SparseCoding::default() };
        for Fitted { model, report } in
            [Scdl { coding: coding.clone() }.fit(&set.data()).unwrap(), Cfdl { coding }.fit(&set.data()).unwrap()]
        {
            assert_falls(&report.objective);
            assert!(rank1(&model) > 0.8, "{}", rank1(&model));
        }
    }
}

#[test]
fn dpfd_compares_the_weighted_projectors_onto_its_transformed_projections() {
    let (set, params) = (
        Labelled::planted(0..12),
        Adpr { dimension: Some(6), intermediates: 0, sets: 1, alignment: false, ..Adpr::default() },
    );
    let descriptor =
        params.descriptors_with(Bases::Transported, &set.data(), Progress::SILENT).unwrap().model.remove(0);
    let projector = |row: usize| {
        let sets = &descriptor.sets[0];
        let transformed = |subspace: &Mat<f64>| set.x.subrows(row, 1) * &descriptor.span * subspace * &sets.factor;
        let y = crosspose_linalg::stack_rows(&sets.subspaces.iter().map(transformed).collect::<Vec<_>>());
        gram(y.as_ref()) / y.squared_norm_l2()
    };
    let model =
        Dpfd { dimension: Some(6), intermediates: 0, sets: 1, ..Dpfd::default() }.fit(&set.data()).unwrap().model;
    let templates = set.encode(&model);
    let (explicit, distances) = (model.explicit(&templates), model.distances(&templates, &templates).unwrap());
    assert_eq!(explicit.width(), 6 * 7 / 2);
    for (a, b) in [(0, 1), (3, 70), (66, 20)] {
        let apart = projector(a) - projector(b);
        assert!((f64::from(distances.row(a)[b]) - dot(apart.as_ref(), apart.as_ref()) / 2.0).abs() < 1e-5);
        assert!(
            (distances.row(a)[b] - crosspose_search::squared_distance(explicit.row(a), explicit.row(b))).abs() < 1e-5
        );
    }
}

#[test]
fn a_stored_dpfd_model_with_no_weights_orthonormalises_its_projections() {
    let set = Labelled::planted(0..12);
    let params = Dpfd { dimension: Some(6), intermediates: 0, sets: 1, ..Dpfd::default() };
    let mut stored = serde_json::to_value(params.fit(&set.data()).unwrap().model).unwrap();
    stored.as_object_mut().unwrap().remove("weighted").unwrap();
    let model: DpfdModel = serde_json::from_str(&stored.to_string()).unwrap();
    assert_eq!(serde_json::to_value(&model).unwrap(), stored);
    let y = Rows::new(&set.encode(&model).row(0)[..3 * 6], 6).to_f64();
    assert!((gram(y.transpose()) - Mat::<f64>::identity(3, 3)).norm_max() < 0.01);
}

#[test]
fn coupled_dictionaries_keep_directions_that_the_frontal_training_samples_lack() {
    // Three identities span two of the eight directions.
    let (set, unseen) = (Labelled::planted(0..3), Labelled::planted(100..120));
    for model in [Scdl::default().fit(&set.data()).unwrap().model, Cfdl::default().fit(&set.data()).unwrap().model] {
        let gallery = unseen.encode(&model).rows().select(&unseen.rows_at(0.0)).rows().to_f64();
        let energies = crosspose_linalg::Eigen::symmetric(gram(gallery.as_ref()).as_ref()).unwrap().values;
        assert!(energies[3] > 0.05 * energies[0], "{energies:?}");
    }
}
