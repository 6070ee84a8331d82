use crosspose_features::{Extractor, Recipe, RecipeOptions, Subject, Weights};

use crate::{answers, extract, farthest, fixture, numbers, scene, unwatched};

fn run(options: RecipeOptions) -> crosspose_features::Result<Vec<f32>> {
    let names = format!("onnx:{}", fixture("tiny.onnx").display());
    extract(&names, &options, &Subject::whole(&scene()))
}

#[test]
fn a_network_matches_onnx_runtime() {
    let answers = answers("tiny.json");
    assert!(farthest(&run(RecipeOptions::default()).unwrap(), &numbers(&answers["imagenet"])) < 0.01);
    let bgr = RecipeOptions {
        onnx_bgr: true,
        onnx_mean: Some([0.5, 0.4, 0.3]),
        onnx_std: Some([0.5; 3]),
        ..RecipeOptions::default()
    };
    assert!(farthest(&run(bgr).unwrap(), &numbers(&answers["bgr"])) < 0.01);
    assert_eq!(
        run(RecipeOptions { onnx_output: Some("maps".into()), ..RecipeOptions::default() }).unwrap().len(),
        5 * 10 * 14
    );
}

#[test]
fn wrong_options_are_named() {
    let message = |options| run(options).unwrap_err().to_string();
    assert!(
        message(RecipeOptions { onnx_output: Some("fc6".into()), ..RecipeOptions::default() })
            .contains("only pooled, maps")
    );
    assert!(
        message(RecipeOptions { onnx_size: Some([9, 9]), ..RecipeOptions::default() })
            .contains("failed on a 9 x 9 image")
    );
}

#[test]
fn a_moved_network_is_found_again_and_a_changed_one_is_refused() {
    let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (file, moved) = (first.path().join("a+b.onnx"), second.path().join("a+b.onnx"));
    std::fs::copy(fixture("tiny.onnx"), &file).unwrap();
    let recipe = Recipe::new(&format!("onnx:{}+pixels", file.display()), &RecipeOptions::default(), &[], None).unwrap();
    let load = |path: Option<&std::path::Path>| {
        let weights = Weights { paths: path.into_iter().map(Into::into).collect(), ..Weights::default() };
        Extractor::new(&recipe, Some(&weights), &unwatched)
            .map(|extractor| extractor.width())
            .map_err(|error| error.to_string())
    };
    std::fs::rename(&file, &moved).unwrap();
    assert!(load(None).unwrap_err().contains("`weights`"));
    assert_eq!([load(Some(second.path())), load(Some(&moved))], [Ok(5 + 1024), Ok(5 + 1024)]);
    std::fs::write(&file, "other weights").unwrap();
    assert!(load(None).unwrap_err().contains("not the weights needed"));
}
