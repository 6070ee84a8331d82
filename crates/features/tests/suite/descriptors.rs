use crosspose_features::{Extractor, Filter, Image, Point, Recipe, RecipeOptions, Subject, sift};
use image::{DynamicImage, GrayImage, ImageBuffer, Luma};

use crate::{answers, cosine, extract, farthest, features, numbers, scene, unwatched};

const FACE: [Point; 4] = [[30.0, 22.0], [42.0, 22.0], [36.0, 28.0], [35.0, 35.0]];

#[test]
fn sift_matches_opencv() {
    let answers = answers("scene.json");
    let points: Vec<Point> = serde_json::from_value(answers["points"].clone()).unwrap();
    for case in answers["sift"].as_array().unwrap() {
        let found = sift(&scene().grey().channel(0), &points, case["size"].as_f64().unwrap() as f32);
        for (found, expected) in found.chunks(128).zip(case["values"].as_array().unwrap()) {
            assert!(cosine(found, &numbers(expected)) > 0.999, "{}", cosine(found, &numbers(expected)));
        }
    }
    assert_eq!(sift(&scene().channel(0), &[[-500.0, 1e300]], 4.0), [0.0; 128]);
}

#[test]
fn root_sift_is_the_root_of_the_histogram() {
    let roots =
        extract("sift", &RecipeOptions { root_sift: true, ..RecipeOptions::default() }, &Subject::whole(&scene()))
            .unwrap();
    let plain = &features("sift", &scene())[..128];
    assert!(
        farthest(
            &roots[..128],
            &plain.iter().map(|value| (value / plain.iter().sum::<f32>()).sqrt()).collect::<Vec<_>>()
        ) < 1e-6
    );
}

#[test]
fn alignment_undoes_a_turn_and_a_change_of_scale() {
    let recipe =
        Recipe::new("pixels+sift", &RecipeOptions { align: true, ..RecipeOptions::default() }, &[FACE.to_vec()], None)
            .unwrap();
    let extractor = Extractor::new(&recipe, None, &unwatched).unwrap();
    let upright = extractor.extract(&Subject { landmarks: &FACE, ..Subject::whole(&scene()) }).unwrap();

    let turned =
        Image::from(DynamicImage::from(scene().to_rgb8()).rotate90()).resized([56 * 9, 72 * 9], Filter::Bicubic);
    let landmarks = FACE.map(|[x, y]| [55.0 - y, x].map(|value| value * 9.0 + 4.0));
    let found = extractor.extract(&Subject { landmarks: &landmarks, ..Subject::whole(&turned) }).unwrap();
    assert_eq!(found.len(), 1024 + 4 * 128);
    assert!(farthest(&found[..1024], &upright[..1024]) < 0.03 && cosine(&found[1024..], &upright[1024..]) > 0.99);

    let message = |landmarks: &[Point]| {
        extractor.extract(&Subject { landmarks, ..Subject::whole(&scene()) }).unwrap_err().to_string()
    };
    assert!(message(&FACE[..3]).contains("need 4 landmarks, but this sample has 3"));
    assert!(message(&landmarks).contains("outside the image") && message(&[[5.0; 2]; 4]).contains("lie apart"));
}

#[test]
fn depth_ignores_holes_distance_and_units() {
    let map = |scale: f32, offset: f32, holes: bool| {
        let depth = |x: u32, y: u32| {
            let hole = holes && ((x * 7 + y * 13).is_multiple_of(5) || (x / 8, y / 8) == (3, 4));
            Luma([if hole { 0.0 } else { offset + scale * (x as f32 + 30.0 * (y as f32 / 20.0).sin()) } as u16])
        };
        features("depth", &DynamicImage::from(ImageBuffer::from_fn(96, 96, depth)).into())
    };
    assert!(farthest(&map(1.0, 700.0, false), &map(10.0, 30_000.0, false)) < 0.03);
    assert!(farthest(&map(1.0, 700.0, false), &map(1.0, 700.0, true)) < 0.15);
    assert!(map(1.0, 700.0, false)[31] - map(1.0, 700.0, false)[0] > 2.0);
    assert!(extract("depth", &RecipeOptions::default(), &Subject::whole(&scene())).is_err());
}

#[test]
fn fcprf_pools_edges_by_sign_and_place() {
    let edge =
        |dark_first: bool| GrayImage::from_fn(64, 64, |x, _| Luma([if (x < 12) == dark_first { 40 } else { 200 }]));
    let [rising, falling] =
        [true, false].map(|dark_first| features("fcprf", &DynamicImage::from(edge(dark_first)).into()));
    // The first 20 values pool the whole image; channels 2 and 3 are the two signs of the lowest wave across.
    assert!(rising[3] > 0.01 && rising[2] < 1e-5 && rising[..2].iter().all(|value| *value < 1e-5));
    assert!((falling[2] - rising[3]).abs() < 1e-5);
    // The next level's cells are top left, top right, bottom left and bottom right.
    assert!(rising[20 + 3] > rising[3] && rising[40 + 3] < 1e-5);
}

#[test]
fn normalising_the_illumination_removes_a_side_light() {
    let grey = DynamicImage::from(scene().to_rgb8()).to_luma16();
    let shaded = ImageBuffer::from_fn(72, 56, |x, y| {
        Luma([(f32::from(grey.get_pixel(x, y).0[0]) * (0.15 + x as f32 / 85.0)) as u16])
    });
    let agreement = |illumination| {
        let [a, b] = [&grey, &shaded].map(|image| {
            let options = RecipeOptions { illumination, ..RecipeOptions::default() };
            let values =
                extract("pixels", &options, &Subject::whole(&DynamicImage::from(image.clone()).into())).unwrap();
            values.iter().map(|value| value - values.iter().sum::<f32>() / 1024.0).collect::<Vec<_>>()
        });
        cosine(&a, &b)
    };
    assert!(agreement(false) < 0.7 && agreement(true) > 0.9, "{} {}", agreement(false), agreement(true));
}

#[test]
fn a_lower_resolution_keeps_the_size_and_loses_the_detail() {
    let stripes = Image::from(DynamicImage::from(GrayImage::from_fn(30, 21, |x, _| Luma([(x % 2 * 200) as u8]))));
    let low = stripes.degraded(3.0);
    assert_eq!(low.size(), [30, 21]);
    assert!(low.channel(0).values()[6..24].iter().all(|value| (value - 100.0 / 255.0).abs() < 0.02));
}

#[test]
fn joined_features_are_their_parts_in_order() {
    assert_eq!(
        features("Color + pixels", &scene()),
        [features("color", &scene()), features("pixels", &scene())].concat()
    );
    assert!(
        Recipe::new("pixels+hog", &RecipeOptions::default(), &[], None)
            .unwrap_err()
            .to_string()
            .contains("no features called \"hog\"")
    );
}
