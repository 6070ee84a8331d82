//! OpenCV's answers come from tests/fixtures/faces.py, which records the version.

use std::assert_matches;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crosspose_features::{
    Aligner, Detector, Embedder, Error, Extractor, Face, Filter, Image, Point, Recipe, RecipeOptions, Resolution,
    Subject, Weights,
};
use image::{DynamicImage, Rgb, RgbImage, imageops};

use crate::{answers, cosine, extract, farthest, fixture, numbers, scene, unwatched};

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| Detector::load(&weights(), &unwatched).unwrap());
static EMBEDDER: LazyLock<Embedder> = LazyLock::new(|| Embedder::load(&weights(), &unwatched).unwrap());

/// A file in the folder that a variable names, which is relative to the workspace.
fn in_folder(variable: &str, name: &str) -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    workspace.join(std::env::var_os(variable).unwrap()).join(name)
}

fn weights() -> Weights {
    Weights {
        face_detector: Some(in_folder("CROSSPOSE_MODELS", "face_detection_yunet_2023mar.onnx")),
        face_network: Some(in_folder("CROSSPOSE_MODELS", "mobilefacenet.onnx")),
        ..Weights::default()
    }
}

fn photo(name: &str) -> Image {
    Image::open(in_folder("CROSSPOSE_DATA", name)).unwrap()
}

fn image(pixels: RgbImage) -> Image {
    DynamicImage::from(pixels).into()
}

/// Each group photo, with the boxes of its faces.
fn groups() -> Vec<(Image, Vec<[f64; 4]>)> {
    let mut reader = csv::Reader::from_path(in_folder("CROSSPOSE_DATA", "groups/faces.csv")).unwrap();
    let rows: Vec<(String, [f64; 4])> = reader.deserialize().map(Result::unwrap).collect();
    let group =
        |rows: &[(String, _)]| (photo(&format!("groups/{}", rows[0].0)), rows.iter().map(|row| row.1).collect());
    rows.chunk_by(|a, b| a.0 == b.0).map(group).collect()
}

fn embedding(image: &Image) -> Vec<f32> {
    EMBEDDER.embed(image, &DETECTOR.detect_one(image, None).unwrap()).unwrap()
}

/// A frontal face in a square box.
fn face(x: f64, side: f64, score: f32) -> Face {
    let landmarks = [[0.3, 0.4], [0.7, 0.4], [0.5, 0.6], [0.35, 0.8], [0.65, 0.8]];
    let landmarks = landmarks.map(|point| [x + side * point[0], side * point[1]]);
    Face { bounds: [x, 0.0, side, side], score, sharpness: 1.0, landmarks }
}

#[test]
fn one_face_is_picked_by_its_size_or_by_a_box() {
    let [large, middling, small] = [face(0.0, 100.0, 0.9), face(200.0, 70.0, 0.9), face(400.0, 50.0, 0.9)];
    assert_eq!(Face::dominant(&[small, large]).unwrap(), large);
    assert_eq!(Face::dominant(&[Face { score: 0.65, ..middling }, large]).unwrap(), large);
    assert_matches!(Face::dominant(&[small, large, middling]), Err(Error::SeveralFaces { count: 3 }));
    assert_matches!(Face::dominant(&[]), Err(Error::NoFace));

    let pick = |bounds| Face::in_box(&[large, middling, small], bounds);
    assert_eq!(pick([405.0, 5.0, 50.0, 50.0]).unwrap(), small);
    assert_eq!(pick([150.0, 0.0, 200.0, 500.0]).unwrap(), middling);
    assert_matches!(pick([0.0, 0.0, 300.0, 500.0]), Err(Error::SeveralFaces { count: 2 }));
    assert_matches!(pick([0.0, 200.0, 50.0, 50.0]), Err(Error::NoFaceInBox { .. }));
}

#[test]
fn a_crop_matches_opencv() {
    let answers = answers("faces.json");
    let landmarks: [Point; 5] = serde_json::from_value(answers["landmarks"].clone()).unwrap();
    let crop = Aligner::default().align(&scene(), &landmarks).unwrap().to_rgb8();
    let diagonal: Vec<f32> = (0..112).flat_map(|index| crop.get_pixel(index, index).0.map(f32::from)).collect();
    assert!(farthest(&diagonal, &numbers(&answers["crop_diagonal"])) <= 2.0);
    for degenerate in [[[5.0; 2]; 5], landmarks.map(|[x, _]| [x, f64::NAN])] {
        assert_matches!(Aligner::default().align(&scene(), &degenerate), Err(Error::DegenerateLandmarks));
    }
}

#[test]
fn a_network_with_no_scaling_of_its_own_is_fed_from_minus_one_to_one() {
    let weights = Weights { face_network: Some(fixture("tiny.onnx")), ..Weights::default() };
    let found = Embedder::load(&weights, &unwatched).unwrap().embed_aligned(&scene()).unwrap();
    let options = RecipeOptions { onnx_mean: Some([0.5; 3]), onnx_std: Some([0.5; 3]), ..RecipeOptions::default() };
    let names = format!("onnx:{}", fixture("tiny.onnx").display());
    assert!(cosine(&found, &extract(&names, &options, &Subject::whole(&scene())).unwrap()) > 0.999_999);
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn detections_and_embeddings_match_opencv() {
    let answers = answers("faces.json");
    let found = DETECTOR.detect_once(&photo("groups/2008_001322.jpg"), 0.6).unwrap();
    assert_eq!(found.len(), answers["detections"].as_array().unwrap().len());
    for (face, expected) in found.iter().zip(answers["detections"].as_array().unwrap()) {
        let expected = numbers(expected);
        let values: Vec<f32> = face.bounds.iter().chain(face.landmarks.as_flattened()).map(|&x| x as f32).collect();
        assert!(farthest(&values, &expected[..14]) < 0.5 && (face.score - expected[14]).abs() < 0.01, "{face:?}");
    }
    let landmarks = serde_json::from_value(answers["landmarks"].clone()).unwrap();
    let embedding = EMBEDDER.embed_aligned(&EMBEDDER.aligner().align(&scene(), &landmarks).unwrap()).unwrap();
    assert!(cosine(&embedding, &numbers(&answers["embedding"])) > 0.999);
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn swapped_networks_are_refused() {
    let Weights { face_detector, face_network, paths } = weights();
    let swapped = Weights { face_detector: face_network, face_network: face_detector, paths };
    assert!(Detector::load(&swapped, &unwatched).err().unwrap().to_string().contains("no face detector"));
    assert!(Embedder::load(&swapped, &unwatched).err().unwrap().to_string().contains("no face embedder"));
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn every_face_of_a_group_is_found_at_any_size() {
    for zoom in [1.0, 0.55, 5.0] {
        let mut extra = 0;
        for (photo, boxes) in groups() {
            let size = photo.size().map(|side| (side as f64 * zoom) as usize);
            let faces = DETECTOR.detect(&photo.resized(size, Filter::Bicubic)).unwrap();
            for bounds in &boxes {
                assert!(Face::in_box(&faces, bounds.map(|value| value * zoom)).is_ok(), "{bounds:?} at {zoom}");
            }
            extra += faces.len() - boxes.len();
        }
        // Enlarged, people in the background count as well.
        assert!(extra <= if zoom > 1.0 { 4 } else { 1 }, "{extra} at {zoom}");
    }
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn faces_in_a_large_jpeg_are_those_of_its_whole_pixels() {
    let mut bytes = std::io::Cursor::new(Vec::new());
    let (group, boxes) = groups().remove(0);
    group.resized([4000, 3000], Filter::Bicubic).to_rgb8().write_to(&mut bytes, image::ImageFormat::Jpeg).unwrap();
    let reduced = Image::from_bytes(bytes.get_ref()).unwrap();
    let whole = image(image::load_from_memory(bytes.get_ref()).unwrap().into_rgb8());
    let [found, expected] = [&reduced, &whole].map(|image| {
        let faces = DETECTOR.detect(image).unwrap();
        let face = |bounds: &[f64; 4]| Face::in_box(&faces, bounds.map(|value| 8.0 * value)).unwrap();
        boxes.iter().map(|bounds| EMBEDDER.embed(image, &face(bounds)).unwrap()).collect::<Vec<_>>()
    });
    let cosines: Vec<_> = found.iter().zip(&expected).map(|(found, expected)| cosine(found, expected)).collect();
    assert!(cosines.iter().all(|&cosine| cosine > 0.9), "{cosines:?}");
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn small_faces_are_found_across_the_tiles_of_a_large_photo() {
    let (group, boxes) = groups().remove(0);
    let mut large = RgbImage::from_pixel(4000, 3000, Rgb([110; 3]));
    imageops::replace(&mut large, &group.resized([300, 225], Filter::Bilinear).to_rgb8(), 1250, 1250);
    let large = image(large);
    let faces = DETECTOR.detect(&large).unwrap();
    assert_eq!(faces.len(), boxes.len());
    for [x, y, width, height] in boxes {
        let bounds = [1250.0 + 0.6 * x, 1250.0 + 0.6 * y, 0.6 * width, 0.6 * height];
        let [nose, picked] = [Face::in_box(&faces, bounds), DETECTOR.detect_one(&large, Some(bounds))]
            .map(|face| face.unwrap().landmarks[2]);
        assert!((nose[0] - picked[0]).hypot(nose[1] - picked[1]) < 3.0);
    }
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn a_face_is_the_same_on_its_side_in_grey_and_filling_the_frame() {
    let portrait = photo("cfp/images/301_frontal_1.jpg");
    let expected = embedding(&portrait);
    let pixels = portrait.to_rgb8();
    for turned in [imageops::rotate90(&pixels), imageops::rotate180(&pixels), imageops::rotate270(&pixels)] {
        assert!(cosine(&embedding(&image(turned)), &expected) > 0.98);
    }
    assert!(cosine(&embedding(&portrait.grey()), &expected) > 0.8);
    let tight = portrait.crop(DETECTOR.detect_one(&portrait, None).unwrap().bounds).unwrap();
    assert!(cosine(&embedding(&tight.resized(tight.size().map(|side| 12 * side), Filter::Bicubic)), &expected) > 0.8);
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn a_painted_blurred_or_tiny_face_is_not_reliable() {
    let reliable = |image: &Image| DETECTOR.detect(image).unwrap().iter().filter(|face| face.is_reliable()).count();
    for (photo, boxes) in groups() {
        assert_eq!(reliable(&photo), boxes.len());
        let mut pixels = photo.to_rgb8();
        for [x, y, width, height] in boxes {
            let paint = RgbImage::from_pixel(width as u32, height as u32, Rgb([128; 3]));
            imageops::replace(&mut pixels, &paint, x as i64, y as i64);
        }
        assert_eq!(reliable(&image(pixels)), 0);
    }
    let portrait = photo("london/images/001_03.jpg");
    assert_eq!(reliable(&portrait), 1);
    assert_eq!(reliable(&image(imageops::blur(&portrait.to_rgb8(), 9.0))), 0);
    assert_eq!(reliable(&portrait.resized([32; 2], Filter::Bilinear)), 0);
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn an_image_of_any_shape_can_have_no_face() {
    for [width, height] in [[1, 1], [3000, 1], [2, 1500], [961, 193]] {
        assert_matches!(DETECTOR.detect_one(&image(RgbImage::new(width, height)), None), Err(Error::NoFace));
    }
    let in_box = |bounds| DETECTOR.detect_one(&scene(), Some(bounds));
    assert_matches!(in_box([100.0, 0.0, 50.0, 50.0]), Err(Error::BoxOutside { .. }));
    assert_matches!(in_box([0.0, 0.0, 1e30, 1e30]), Err(Error::NoFaceInBox { .. }));
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn the_yaw_follows_the_camera() {
    for (view, nominal) in (1..).zip([-90.0, -45.0, 0.0, 45.0, 90.0f64]) {
        let yaw = DETECTOR.detect_one(&photo(&format!("london/images/001_0{view}.jpg")), None).unwrap().yaw();
        assert!((yaw - nominal).abs() < 10.0 + nominal.abs() / 5.0, "{yaw} for {nominal}");
    }
}

#[test]
#[cfg_attr(not(real_faces), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn features_of_a_face_do_not_depend_on_the_photo_around_it() {
    let mut large = RgbImage::new(2400, 1800);
    let head = photo("london/images/001_03.jpg").resized([672; 2], Filter::Bicubic);
    imageops::replace(&mut large, &head.to_rgb8(), 1500, 300);
    let portrait = image(large.clone()).crop([1350.0, 150.0, 972.0, 972.0]).unwrap().resized([324; 2], Filter::Bicubic);
    let large = image(imageops::rotate90(&large));
    for (names, align) in [("face", false), ("sift", false), ("pixels", false), ("pixels", true), ("sift", true)] {
        let options = RecipeOptions { faces: true, align, ..RecipeOptions::default() };
        let recipe = Recipe::new(names, &options, &[], Some(&weights())).unwrap();
        let extractor = Extractor::new(&recipe, None, &unwatched).unwrap();
        for resolution in [Resolution::Full, Resolution::Soft] {
            let [near, far] = [&portrait, &large].map(|image| {
                let values = extractor.extract(&Subject::whole(image).at(resolution)).unwrap();
                let mean = values.iter().sum::<f32>() / values.len() as f32;
                values.iter().map(|value| value - mean).collect::<Vec<_>>()
            });
            assert_eq!(near.len(), extractor.width());
            assert!(cosine(&near, &far) > 0.85, "{names}, {align}, {resolution:?}: {}", cosine(&near, &far));
        }
    }
}
