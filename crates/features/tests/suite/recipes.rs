use std::assert_matches;

use crosspose_features::{Error, Extractor, Filter, Image, Point, Recipe, RecipeOptions, Resolution, Subject};
use image::{DynamicImage, GrayImage, Luma};
use serde_json::json;

use crate::{extract, farthest, features, scene};

/// Every kind of part, as version 0.1.0 stores it.
fn released(file: &str) -> serde_json::Value {
    let network =
        json!({"size": [8, 9], "mean": [0.5, 0.5, 0.25], "deviation": [1.0, 1.0, 2.0], "bgr": true, "output": null});
    json!({
        "parts": [
            {"pixels": {"side": 32}},
            {"color": {"side": 16}},
            {"sift": {"landmarks": 2, "size": null, "root": true}},
            {"depth": {"side": 8}},
            "fcprf",
            {"dinov2": {"sha256": "ae", "pooling": "stripes"}},
            {"onnx": {"file": file, "sha256": "0f", "network": network}},
        ],
        "alignment": [[-1.0, 0.0], [1.0, 0.5]],
        "illumination": true,
    })
}

#[test]
fn a_released_recipe_is_read_and_written_unchanged() {
    let stored = rmp_serde::to_vec_named(&released("/a.onnx")).unwrap();
    let recipe: Recipe = rmp_serde::from_slice(&stored).unwrap();
    assert_eq!(recipe.detector, None);
    assert_eq!(serde_json::to_value(&recipe).unwrap(), released("/a.onnx"));
}

#[test]
fn a_fingerprint_is_fixed_and_holds_no_path() {
    let recipe: Recipe = serde_json::from_value(released("/a.onnx")).unwrap();
    let expected = "pixels(32)\ncolor(16)\nsift(2;;true)\ndepth(8)\nfcprf()\ndinov2(ae;stripes)\n\
                    onnx(0f;8,9;0.5,0.5,0.25;1,1,2;true;)\nalignment(-1,0,1,0.5)\nillumination";
    assert_eq!(String::from_utf8(recipe.fingerprint_bytes()).unwrap(), expected);

    let faces = Recipe::new("face", &RecipeOptions::default(), &[], None).unwrap();
    let expected = "face(0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79)\n\
                    detector(8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4)";
    assert_eq!(String::from_utf8(faces.fingerprint_bytes()).unwrap(), expected);
}

#[test]
fn options_are_read_by_name_and_checked() {
    let read = |value| serde_json::from_value::<RecipeOptions>(value);
    let options = read(json!({"onnx_size": 112, "onnx_mean": [0.5], "onnx_std": [1, 2, 3]})).unwrap();
    assert_eq!(options.onnx_size, Some([112; 2]));
    assert_eq!([options.onnx_mean, options.onnx_std], [Some([0.5; 3]), Some([1.0, 2.0, 3.0])]);
    assert!(read(json!({"onnx_mean": [1, 2]})).unwrap_err().to_string().contains("1 or 3 numbers"));

    let refusal = |value| Recipe::new("pixels", &read(value).unwrap(), &[], None).unwrap_err();
    assert_matches!(refusal(json!({"image_size": 0})), Error::OutOfRange { option: "image_size", .. });
    assert_matches!(refusal(json!({"pooling": "mean"})), Error::UnusedOption { option: "pooling", .. });
    assert_matches!(refusal(json!({"align": true})), Error::NoLandmarks);
}

#[test]
fn an_extractor_can_be_shared_between_threads() {
    let recipe = Recipe::new("sift", &RecipeOptions::default(), &[], None).unwrap();
    let extractor = Extractor::new(&recipe, None, &crate::unwatched).unwrap();
    let found = std::thread::scope(|scope| scope.spawn(|| extractor.extract(&Subject::whole(&scene()))).join());
    assert_eq!(found.unwrap().unwrap(), features("sift", &scene()));
}

#[test]
fn a_whole_image_or_a_box_is_lowered_by_its_own_size() {
    let image = scene().resized([448, 112], Filter::Bicubic);
    let color = |subject: Subject<'_>| extract("color", &RecipeOptions::default(), &subject).unwrap();
    assert_eq!(color(Subject::whole(&image).at(Resolution::Soft)), features("color", &image.degraded(3.0)));
    assert_eq!(color(Subject::whole(&image).at(Resolution::Reduced(5.0))), features("color", &image.degraded(5.0)));

    let bounds = [20.0, 10.0, 224.0, 100.0];
    let boxed = Subject { bounds: Some(bounds), ..Subject::whole(&image) };
    assert_eq!(
        color(boxed.at(Resolution::Reduced(5.0))),
        features("color", &image.crop(bounds).unwrap().degraded(5.0))
    );
}

#[test]
fn softening_under_alignment_goes_by_the_landmarks_and_not_by_the_photo() {
    // The subject is 150 pixels across, so softening halves it: stripes of 1 pixel go, and those of 15 stay.
    let shade = |x: u32, y: u32| Luma([(50 + x % 2 * 50 + y / 15 % 2 * 100) as u8]);
    let photo = Image::from(DynamicImage::from(GrayImage::from_fn(2000, 1500, shade)));
    let landmarks: [Point; 2] = [[1200.0, 700.0], [1260.0, 700.0]];
    let subject = Subject { landmarks: &landmarks, ..Subject::whole(&photo) };
    let pixels = |side, resolution| {
        let options = RecipeOptions { align: true, image_size: Some(side), ..RecipeOptions::default() };
        extract("pixels", &options, &subject.at(resolution)).unwrap()
    };
    assert!(farthest(&pixels(32, Resolution::Soft), &pixels(32, Resolution::Full)) < 0.03);
    let soft_row = &pixels(224, Resolution::Soft)[..224];
    assert!(soft_row.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.03));
    assert!(pixels(224, Resolution::Full)[..224].windows(2).any(|pair| (pair[0] - pair[1]).abs() > 0.1));
}
