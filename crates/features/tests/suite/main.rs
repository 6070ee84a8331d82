//! Images as people really have them, and features against Pillow, OpenCV and ONNX Runtime. The fixtures come from
//! xtask/python/fixtures.py and name the versions.

mod descriptors;
#[cfg(feature = "onnx")]
mod faces;
mod images;
#[cfg(feature = "onnx")]
mod onnx;
mod recipes;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crosspose_features::{Extractor, Image, Recipe, RecipeOptions, Subject};

fn unwatched(_: u64, _: u64) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn answers(name: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

fn numbers(value: &serde_json::Value) -> Vec<f32> {
    serde_json::from_value(value.clone()).unwrap()
}

fn scene() -> Image {
    Image::open(fixture("scene.png")).unwrap()
}

/// The subject's own landmarks stand for the training shapes.
fn extract(names: &str, options: &RecipeOptions, subject: &Subject<'_>) -> crosspose_features::Result<Vec<f32>> {
    let shapes = if subject.landmarks.is_empty() { Vec::new() } else { vec![subject.landmarks.to_vec()] };
    let extractor = Extractor::new(&Recipe::new(names, options, &shapes, None)?, None, &unwatched)?;
    extractor.extract(subject).inspect(|values| assert_eq!(values.len(), extractor.width()))
}

fn features(names: &str, image: &Image) -> Vec<f32> {
    extract(names, &RecipeOptions::default(), &Subject::whole(image)).unwrap()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn farthest(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}
