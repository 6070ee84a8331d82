//! Features of London's images, against Pillow, OpenCV, PyTorch and ONNX Runtime.

use std::path::PathBuf;

use anyhow::Result;
use crosspose::core::Rows;
use crosspose::dataset::Listing;
use crosspose::eval::TextTable;
use crosspose::features::{Extractor, Filter, Image, Point, Recipe, RecipeOptions, Subject, sift};
use crosspose::{FeatureChoice, Input, Job};
use rayon::prelude::*;

use super::scratch::{BUDGET_SECONDS, Scratch};
use super::{race, race_table};
use crate::machine::best_time;

const NETWORK_IMAGES: usize = 16;
const RESNET: &str = "resnet18.a1_in1k";

pub fn against_peers(scratch: &Scratch) -> Result<TextTable> {
    let files: Vec<PathBuf> =
        (0..scratch.london.records().len()).filter_map(|row| scratch.london.image_path(row)).collect();
    let pictures = files[..64].iter().map(Image::open).collect::<Result<Vec<_>, _>>()?;
    let mut table = race_table("Features");

    let photos: Vec<PathBuf> = (0..8).map(|index| scratch.path(&format!("photo{index}.jpg"))).collect();
    photos
        .par_iter()
        .zip(&pictures)
        .try_for_each(|(file, picture)| picture.resized([4000, 3000], Filter::Bicubic).to_rgb8().save(file))?;
    for (job, files) in [
        (format!("pixels of {} small JPEGs", files.len()), &files),
        ("pixels of 8 JPEGs of 12 megapixels".into(), &photos),
    ] {
        scratch.list_files(files)?;
        let (input, pixels) = (
            Input::images(Listing::open(files)?),
            FeatureChoice { names: Some("pixels".into()), ..FeatureChoice::default() },
        );
        let extract = || pixels.extract(&input, None, &Job::default());
        // OpenCV has no triangle filter that widens, so it averages areas.
        for (peer, least) in [("Pillow", 0.9999), ("OpenCV", 0.995)] {
            table.rows.push(race(
                &job,
                peer,
                scratch.peer(&format!("pixels {}", peer.to_lowercase()))?,
                best_time(BUDGET_SECONDS, extract),
            ));
            scratch.require_aligned(extract()?.rows(), least)?;
        }
    }

    let scattered: Vec<Point> =
        (0..15).map(|index| [50.0 + f64::from(index * 37 % 125), 50.0 + f64::from(index * 59 % 130)]).collect();
    let grid: Vec<Point> =
        (0..25).map(|index| [index % 5, index / 5].map(|step| f64::from((step + 1) * 64 / 6))).collect();
    for (job, side, size, points) in [
        ("15 points of size 16 on 224 x 224", 224, 16.0, scattered),
        ("a 5 x 5 grid of size 4 on 64 x 64", 64, 4.0, grid),
    ] {
        let greys: Vec<Image> =
            pictures.iter().map(|picture| picture.grey().resized([side; 2], Filter::Bilinear)).collect();
        let flat: Vec<f32> = greys.iter().flat_map(|grey| grey.channel(0).values().to_vec()).collect();
        scratch.save("grey.npy", Rows::new(&flat, side * side))?;
        scratch.save(
            "points.npy",
            Rows::new(&points.as_flattened().iter().map(|&value| value as f32).collect::<Vec<_>>(), 2),
        )?;
        let describe = || greys.iter().flat_map(|grey| sift(&grey.channel(0), &points, size)).collect::<Vec<_>>();
        let job = format!("SIFT of 64 images, one thread, {job}");
        table.rows.push(race(
            &job,
            "OpenCV",
            scratch.peer(&format!("sift {size}"))?,
            best_time(BUDGET_SECONDS, describe),
        ));
        scratch.require_aligned(Rows::new(&describe(), 128), 0.98)?;
    }

    scratch.list_files(&files[..NETWORK_IMAGES])?;
    for (name, names) in [
        ("dinov2", "dinov2".to_owned()),
        (RESNET, format!("onnx:{}", scratch.path(&format!("{RESNET}.onnx")).display())),
    ] {
        for (runtime, peer) in [("onnx", "ONNX Runtime"), ("torch", "PyTorch")] {
            let theirs = scratch.peer(&format!("network {name} {runtime}"))?;
            let extractor =
                Extractor::new(&Recipe::new(&names, &RecipeOptions::default(), &[], None)?, None, &|_, _| {
                    std::ops::ControlFlow::Continue(())
                })?;
            let embed = || {
                pictures[..NETWORK_IMAGES]
                    .par_iter()
                    .map(|picture| extractor.extract(&Subject::whole(picture)))
                    .collect::<Result<Vec<_>, _>>()
            };
            table.rows.push(race(
                &format!("{name}, {NETWORK_IMAGES} images"),
                peer,
                theirs,
                best_time(2.0 * BUDGET_SECONDS, embed),
            ));
            scratch.require_aligned(Rows::new(&embed()?.concat(), extractor.width()), 0.999)?;
        }
    }
    Ok(table)
}
