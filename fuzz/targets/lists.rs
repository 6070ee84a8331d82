//! Landmarks, scores and pairs.

#![no_main]

use crosspose_dataset::{ReadOptions, ScoreFile, read_landmarks, read_pairs};
use crosspose_fuzz::{listing, save};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, options) = (save(bytes, "txt"), ReadOptions::default());
    if let Ok(points) = read_landmarks(&file) {
        assert!(points.as_flattened().iter().all(|value| value.is_finite()));
    }
    if let Ok(scores) = ScoreFile::read(&file, &options) {
        assert!(scores.comparisons.iter().all(|comparison| comparison.distance.is_finite()));
    }
    if let Ok(pairs) = read_pairs(&file, &listing(4), &options) {
        assert!(pairs.iter().all(|pair| pair.a < 4 && pair.b < 4));
    }
});
