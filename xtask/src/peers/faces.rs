//! From photos to answers, against OpenCV's face pipeline with the same two networks.

use std::path::PathBuf;

use anyhow::{Context, Result};
use crosspose::core::Rows;
use crosspose::dataset::Listing;
use crosspose::eval::TextTable;
use crosspose::features::Filter;
use crosspose::{Answer, Image, Input, Job, ModelSource, Recogniser};
use image::{DynamicImage, Rgb, RgbImage, imageops};
use rayon::prelude::*;

use super::scratch::{BUDGET_SECONDS, Scratch};
use super::{race, race_table};
use crate::machine::best_time;

const GROUPS: [&str; 4] = ["2007_007763", "2008_001009", "2008_001322", "2008_002079"];
const PEOPLE: [&str; 4] = ["001", "002", "003", "004"];

pub fn against_opencv(scratch: &Scratch) -> Result<TextTable> {
    let job = Job::default();
    for (name, file) in [("detector.onnx", &job.weights.face_detector), ("network.onnx", &job.weights.face_network)] {
        let file =
            file.as_ref().context("OpenCV needs the files CROSSPOSE_FACE_DETECTOR and CROSSPOSE_FACE_NETWORK")?;
        std::fs::copy(file, scratch.path(name))?;
    }
    let heads = PEOPLE.map(|person| scratch.data.join(format!("london/images/{person}_03.jpg")));
    let gallery = scratch.path("faces.gallery");
    let enrolled = scratch.path("enrolled.csv");
    let lines = heads.iter().zip(PEOPLE).map(|(file, person)| format!("\"{}\",{person}\n", file.display()));
    std::fs::write(&enrolled, format!("path,identity\n{}", lines.collect::<String>()))?;
    crosspose::enroll(&gallery, ModelSource::Faces, &Input::images(Listing::open(&[enrolled])?), &job)?;
    let people = Recogniser::open(&gallery)?;

    let portraits = heads.iter().map(|file| Ok(portrait(&Image::open(file)?))).collect::<Result<Vec<_>>>()?;
    let groups = GROUPS.iter().map(|name| Image::open(scratch.data.join(format!("groups/{name}.jpg"))));
    let groups = groups.collect::<Result<Vec<_>, _>>()?;
    let mut table = race_table("Faces");
    for (subject, originals) in [("4 portraits", &portraits), ("4 groups (18 faces)", &groups)] {
        for (size, sides, is_timed_from_files) in [("640 x 480", [640, 480], false), ("12 MP", [4000, 3000], true)] {
            let files = save_photos(scratch, originals, sides)?;
            let images = files.iter().map(Image::open).collect::<Result<Vec<_>, _>>()?;
            let identify = |index: usize| -> Result<Vec<Answer>> {
                let answers = match is_timed_from_files {
                    true => people.identify(&Image::open(&files[index])?),
                    false => people.identify(&images[index]),
                };
                Ok(answers?)
            };
            let in_turn = || (0..files.len()).map(identify).collect::<Result<Vec<_>>>();
            let together = || (0..files.len()).into_par_iter().map(identify).collect::<Result<Vec<_>>>();
            let source = if is_timed_from_files { "files" } else { "decoded" };
            for (case, manner, ours) in [
                ("serial", "one at a time", best_time(BUDGET_SECONDS, in_turn)),
                ("batch", "as a batch", best_time(BUDGET_SECONDS, together)),
            ] {
                let theirs = scratch.peer(&format!("faces {source} {case}"))?;
                table.rows.push(race(&format!("{subject} of {size}, {manner}"), "OpenCV", theirs, ours));
            }
            let centres: Vec<f32> = in_turn()?.iter().map(|answers| leftmost_centre(answers)).collect();
            scratch.require_close(Rows::new(&centres, 1), 0.05)?;
        }
    }
    Ok(table)
}

/// A head in the middle of a photo of 640 x 480.
fn portrait(head: &Image) -> Image {
    let mut photo = RgbImage::from_pixel(640, 480, Rgb([220; 3]));
    imageops::replace(&mut photo, &head.resized([360; 2], Filter::Bicubic).to_rgb8(), 140, 60);
    DynamicImage::from(photo).into()
}

/// Saves the images as JPEGs with these longer and shorter sides, and lists them for the peer.
fn save_photos(scratch: &Scratch, images: &[Image], [long, short]: [usize; 2]) -> Result<Vec<PathBuf>> {
    let files: Vec<PathBuf> = (0..images.len()).map(|index| scratch.path(&format!("faces{index}.jpg"))).collect();
    for (image, file) in images.iter().zip(&files) {
        let [width, height] = image.size();
        let size = if width >= height { [long, short] } else { [short, long] };
        image.resized(size, Filter::Bicubic).to_rgb8().save(file)?;
    }
    scratch.list_files(&files)?;
    Ok(files)
}

/// The x of the centre of the leftmost face, which the peer reports too.
fn leftmost_centre(answers: &[Answer]) -> f32 {
    let boxes = answers.iter().filter_map(|answer| answer.bounds);
    boxes.map(|[x, _, width, _]| x as f32 + width as f32 / 2.0).fold(f32::MAX, f32::min)
}
