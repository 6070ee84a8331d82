//! What every method promises.

use std::ops::ControlFlow;
use std::path::Path;

use crosspose::core::{Error, Mat, Matcher, Progress, Samples, Side, TrainingSet, Vectors};
use crosspose::options::{Declared, Options};
use crosspose::search::Search;
use crosspose::{Method, Model, Settings, Training};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const POSES: [f64; 3] = [-40.0, 0.0, 40.0];

#[derive(Clone)]
struct Sample {
    values: Vec<f64>,
    identity: String,
    pose: f64,
}

/// Identities that turn with the pose, under a light that is stronger than they are. Some features are constant.
fn samples(identities: std::ops::Range<u64>, width: usize) -> Vec<Sample> {
    let draw = |seed: u64, count: usize| {
        ChaCha8Rng::seed_from_u64(seed).random_iter::<f64>().take(count).map(|v| 2.0 * v - 1.0).collect::<Vec<_>>()
    };
    let (front, side, light) = (draw(1, 8 * width), draw(2, 8 * width), draw(3, width));
    let sample = |(who, shot): (u64, u64)| {
        let (code, noise, pose) =
            (draw(100 + who, 8), draw(10_000 + 10 * who + shot, width + 1), POSES[shot as usize % 3]);
        let (sine, cosine) = pose.to_radians().sin_cos();
        let seen =
            |j: usize| (0..8).map(|k| code[k] * (cosine * front[j * 8 + k] + sine * side[j * 8 + k])).sum::<f64>();
        let value = |j: usize| {
            if j % 7 == 3 {
                0.3
            } else {
                seen(j) + 4.0 * sine * side[j] + 2.0 * noise[width] * light[j] + 0.1 * noise[j]
            }
        };
        Sample { values: (0..width).map(value).collect(), identity: format!("id{who}"), pose }
    };
    identities.flat_map(|who| (0..6 + who % 2).map(move |shot| (who, shot))).map(sample).collect()
}

fn matrix(samples: &[Sample]) -> Mat<f64> {
    Mat::from_fn(samples.len(), samples[0].values.len(), |i, j| samples[i].values[j])
}

/// Every method, and each variant that has code of its own.
fn methods() -> impl Iterator<Item = (Method, Settings)> {
    let variants = [
        (Method::Kissme, json!({"with": "kernel,unit-length,cohort"})),
        (Method::Adpr, json!({"concatenate": true})),
        (Method::Adpr, json!({"no_alignment": true, "blocks": 2})),
        (Method::Aam, json!({"solver": "whitened"})),
        (Method::Aam, json!({"solver": "descent", "no_manifold": true})),
        (Method::Aam, json!({"pairwise": true})),
    ];
    let variants = variants.map(|(method, given)| {
        let options = Options::parse(given.as_object().unwrap().clone(), &Settings::declarations()).unwrap();
        (method, Settings::configure(&[method], &options).unwrap())
    });
    Method::ALL.into_iter().map(|method| (method, Settings::default())).chain(variants)
}

fn fit_with(
    (method, settings): &(Method, Settings),
    samples: &[Sample],
    progress: Progress<'_>,
) -> Result<Model, Error> {
    let (x, poses) = (matrix(samples), samples.iter().map(|sample| sample.pose).collect::<Vec<_>>());
    let data = TrainingSet::new(x.as_ref(), samples.iter().map(|sample| &sample.identity))?.with_poses(&poses)?;
    Training { method: *method, settings: settings.clone(), ..Training::default() }.fit_vectors(&data, progress)
}

fn fit(method: &(Method, Settings), samples: &[Sample]) -> Model {
    fit_with(method, samples, Progress::SILENT).unwrap_or_else(|error| panic!("{}: {error}", method.0))
}

/// With no poses given, so that the classifier is part of the contract.
fn encode(matcher: &dyn Matcher, side: Side, samples: &[Sample]) -> Vectors {
    matcher.encode(side, Samples::new(Vectors::from_f64(matrix(samples).as_ref()).rows())).unwrap()
}

/// Ten unseen identities: from the side, against their frontal views.
fn unseen(width: usize) -> [Vec<Sample>; 2] {
    [40.0, 0.0].map(|pose| {
        (500..510)
            .filter_map(|who| samples(who..who + 1, width).into_iter().find(|sample| sample.pose == pose))
            .collect()
    })
}

fn distances(model: &Model) -> Vec<f32> {
    let (matcher, [probes, gallery]) = (model.matcher(), unseen(model.features().width()));
    matcher
        .distances(&encode(matcher, Side::Probe, &probes), &encode(matcher, Side::Gallery, &gallery))
        .unwrap()
        .into_values()
}

/// More samples than features, and fewer.
fn training_sets() -> [Vec<Sample>; 2] {
    [samples(0..24, 20), samples(0..6, 60)]
}

#[track_caller]
fn assert_close(a: &[f32], b: &[f32], method: Method) {
    let scale = a.iter().copied().fold(0.0, f32::max);
    assert!(a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-3 * scale), "{method}: {a:?} against {b:?}");
}

#[test]
fn models_are_deterministic_finite_and_unchanged_by_saving() {
    for (method, set) in methods().flat_map(|method| training_sets().map(|set| (method.clone(), set))) {
        let model = fit(&method, &set);
        let (bytes, found) = (model.to_bytes(), distances(&model));
        assert!(bytes == fit(&method, &set).to_bytes(), "{}", method.0);
        assert!(found.iter().all(|distance| distance.is_finite() && *distance >= 0.0), "{}", method.0);
        assert!(found.iter().any(|&distance| distance != found[0]), "{}", method.0);
        let loaded = Model::from_bytes(&bytes, Path::new("model")).unwrap();
        assert!(loaded == model && distances(&loaded) == found, "{}", method.0);
    }
}

#[test]
fn row_order_and_identity_names_make_no_difference() {
    for (method, mut set) in methods().flat_map(|method| training_sets().map(|set| (method.clone(), set))) {
        let expected = distances(&fit(&method, &set));
        set.iter_mut().for_each(|sample| sample.identity = sample.identity.chars().rev().collect());
        assert!(distances(&fit(&method, &set)) == expected, "{}", method.0);
        set.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        assert_close(&distances(&fit(&method, &set)), &expected, method.0);
    }
}

#[test]
fn a_template_does_not_depend_on_its_batch_and_search_agrees_with_distances() {
    for method in methods() {
        let (model, [probes, gallery]) = (fit(&method, &samples(0..12, 20)), unseen(20));
        let (matcher, all) = (model.matcher(), distances(&model));
        let (alone, enrolled) = (encode(matcher, Side::Probe, &probes[4..5]), encode(matcher, Side::Gallery, &gallery));
        assert_close(alone.row(0), encode(matcher, Side::Probe, &probes).row(4), method.0);
        let mut search = Search::new(matcher.distance(), alone.rows(), 10);
        search.scan(enrolled.rows(), &(0..10).collect::<Vec<_>>());
        let (found, expected): (Vec<f32>, Vec<f32>) =
            search.finish()[0].iter().map(|n| (n.distance, all[40 + n.identity as usize])).unzip();
        assert!(found.len() == 10 && found.is_sorted());
        assert_close(&found, &expected, method.0);
    }
}

#[test]
fn methods_that_read_labels_beat_nearest() {
    let hits = |method: &(Method, Settings)| {
        let all = distances(&fit(method, &samples(0..40, 20)));
        all.chunks(10)
            .enumerate()
            .filter(|(probe, row)| row.iter().filter(|&&distance| distance <= row[*probe]).count() == 1)
            .count()
    };
    let nearest = hits(&(Method::Nearest, Settings::default()));
    for method in methods().filter(|method| method.0.learns() && method.0 != Method::Pca) {
        assert!(hits(&method) > nearest, "{method:?}: {} against {nearest}", hits(&method));
    }
}

#[test]
fn small_incomplete_and_oddly_scaled_data_fit() {
    let rescaled = |scale: f64| {
        samples(0..6, 20)
            .into_iter()
            .map(|s| Sample { values: s.values.iter().map(|v| v * scale).collect(), ..s })
            .collect()
    };
    let tiny: Vec<Sample> = [0..1, 1..2].into_iter().flat_map(|who| samples(who, 20).into_iter().take(2)).collect();
    let ragged = samples(0..12, 20)
        .into_iter()
        .enumerate()
        .filter(|(row, sample)| row % 5 != 0 && (sample.identity != "id3" || sample.pose != 0.0));
    let doubled = [samples(0..4, 20), samples(0..4, 20)].concat();
    for set in [tiny, ragged.map(|(_, sample)| sample).collect(), doubled, rescaled(1e-8), rescaled(1e8)] {
        for method in methods() {
            let model = fit(&method, &set);
            let [probes, gallery] = [Side::Probe, Side::Gallery].map(|side| encode(model.matcher(), side, &set));
            assert!(
                model.matcher().distances(&probes, &gallery).unwrap().into_values().iter().all(|d| d.is_finite()),
                "{}",
                method.0
            );
        }
    }
}

#[test]
fn bad_samples_are_errors_and_fitting_can_be_cancelled() {
    let set = samples(0..6, 20);
    let constant: Vec<Sample> = set.iter().map(|sample| Sample { values: vec![0.3; 20], ..sample.clone() }).collect();
    for method in methods() {
        let model = fit(&method, &set);
        let encode = |values: Vec<f32>| {
            model.matcher().encode(Side::Probe, Samples::new(Vectors::new(values.clone(), values.len()).rows()))
        };
        assert_eq!(encode(vec![0.0; 21]), Err(Error::Width { expected: 20, found: 21 }));
        assert!(matches!(encode(vec![f32::NAN; 20]), Err(Error::BadValue { row: 0, column: 0, .. })));
        if method.0.learns() {
            let found = fit_with(&method, &constant, Progress::SILENT);
            assert!(matches!(found, Err(Error::NoVariation { .. })), "{}: {:?}", method.0, found.err());
            assert_eq!(fit_with(&method, &set, Progress(&|_| ControlFlow::Break(()))), Err(Error::Cancelled));
        }
    }
}

#[test]
fn every_truncation_and_flipped_bit_of_a_model_file_is_an_error() {
    let whole = fit(&(Method::Kissme, Settings::default()), &samples(0..6, 6)).to_bytes();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(
            [&whole[..at], &flipped].iter().all(|bytes| Model::from_bytes(bytes, Path::new("model")).is_err()),
            "at {at}"
        );
    }
}
