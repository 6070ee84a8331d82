//! Copies of photos, with their subjects' boxes and names drawn on them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crosspose_decision::Status;
use font8x8::legacy::{BASIC_LEGACY, LATIN_LEGACY};
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};

use crate::answer::Answer;
use crate::detection::Detection;
use crate::error::{Error, Result};
use crate::extraction::for_each_image;
use crate::input::Input;
use crate::job::Job;
use crate::output::Output;

/// The side of a glyph in pixels, before it is scaled.
const GLYPH: i64 = 8;
/// Lines and text are a pixel thicker for each so many pixels of the photo's longer side.
const PIXELS_PER_STROKE: i64 = 800;
const JPEG_QUALITY: u8 = 90;
const GREEN: Rgb<u8> = Rgb([0, 140, 100]);
const AMBER: Rgb<u8> = Rgb([200, 120, 0]);
const GREY: Rgb<u8> = Rgb([90, 90, 90]);
const WHITE: Rgb<u8> = Rgb([255; 3]);

/// What is drawn for one subject.
#[derive(Debug, Clone, PartialEq)]
pub struct Annotation {
    row: usize,
    /// None for the whole photo.
    bounds: Option<[i64; 4]>,
    label: String,
    colour: Rgb<u8>,
    points: Vec<[f64; 2]>,
}

impl From<&Answer> for Annotation {
    fn from(answer: &Answer) -> Self {
        let (label, colour) = match (answer.status, answer.matches.first()) {
            (Status::Match, Some(best)) => (best.identity.clone(), GREEN),
            (Status::Possible, Some(best)) => (format!("{}?", best.identity), AMBER),
            (status, _) => (status.name().replace('_', " "), GREY),
        };
        Self { row: answer.row, bounds: answer.bounds, label, colour, points: Vec::new() }
    }
}

impl From<&Detection> for Annotation {
    fn from(face: &Detection) -> Self {
        let label = format!("{:.2}", face.score);
        Self { row: face.row, bounds: Some(face.bounds), label, colour: GREEN, points: face.landmarks.into() }
    }
}

/// Writes each annotated image of `input` into `folder`, as `NAME-boxes.jpg`. Annotations must be in input order. Rows
/// that name one file share its copy.
pub fn draw(input: &Input, annotations: &[Annotation], folder: &Path, job: &Job<'_>) -> Result<()> {
    if input.vectors().is_some() {
        return Err(Error::NeedsImages("drawing"));
    }
    std::fs::create_dir_all(folder).map_err(crosspose_dataset::Error::io(folder))?;
    let mut photos: Vec<(usize, PathBuf, Vec<&Annotation>)> = Vec::new();
    let mut places = HashMap::new();
    let mut taken = HashSet::new();
    for annotation in annotations {
        let path = input.listing.image_path(annotation.row).unwrap_or_else(|| annotation.row.to_string().into());
        let place = *places.entry(path.clone()).or_insert_with(|| {
            photos.push((annotation.row, folder.join(free_name(&path, &mut taken)), Vec::new()));
            photos.len() - 1
        });
        photos[place].2.push(annotation);
    }
    let rows: Vec<usize> = photos.iter().map(|(row, ..)| *row).collect();
    let write = |row| {
        let (_, file, annotations) = &photos[rows.partition_point(|&earlier| earlier < row)];
        let mut photo = input.image(row)?.to_rgb8();
        annotations.iter().for_each(|annotation| annotation.draw(&mut photo));
        let encode =
            |out: &mut dyn std::io::Write| JpegEncoder::new_with_quality(out, JPEG_QUALITY).encode_image(&photo);
        Output::new(file, &[])?.write(|out| encode(out).map_err(std::io::Error::other))
    };
    for_each_image(input, &rows, job, write, |_, ()| {})
}

/// A name for a photo's copy that no other copy has, even where letter case is ignored.
fn free_name(photo: &Path, taken: &mut HashSet<String>) -> String {
    let stem = photo.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = (taken.len() + 1..).map(|number| format!("{stem}-{number}-boxes.jpg"));
    let mut names = std::iter::once(format!("{stem}-boxes.jpg")).chain(numbered);
    names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

impl Annotation {
    fn draw(&self, photo: &mut RgbImage) {
        let size = [photo.width(), photo.height()].map(i64::from);
        let stroke = 1 + size[0].max(size[1]) / PIXELS_PER_STROKE;
        let [x, y, width, height] =
            self.bounds.unwrap_or([0, 0, size[0], size[1]]).map(|value| value.clamp(-1 << 30, 1 << 30));
        let line = stroke + 1;
        for side in [
            [x, y, width, line],
            [x, y + height - line, width, line],
            [x, y, line, height],
            [x + width - line, y, line, height],
        ] {
            fill(photo, side, self.colour);
        }
        for &[x, y] in &self.points {
            fill(photo, [x as i64 - stroke, y as i64 - stroke, 2 * stroke, 2 * stroke], self.colour);
        }
        let [label_width, label_height] =
            [self.label.chars().count() as i64 * GLYPH, GLYPH].map(|side| (side + 4) * stroke);
        let left = x.min(size[0] - label_width).max(0);
        let top = (y - label_height).max(0);
        fill(photo, [left, top, label_width, label_height], self.colour);
        draw_text(photo, &self.label, [left + 2 * stroke, top + 2 * stroke], stroke, WHITE);
    }
}

/// Draws text with its top left corner at a point, in a font of 8 x 8 pixels times `scale`. A character beyond Latin-1 is
/// drawn as a question mark.
pub fn draw_text(image: &mut RgbImage, text: &str, [left, top]: [i64; 2], scale: i64, colour: Rgb<u8>) {
    for (place, character) in (0..).zip(text.chars()) {
        let glyph = match character as usize {
            code @ 0..0x80 => BASIC_LEGACY[code],
            code @ 0xa0..0x100 => LATIN_LEGACY[code - 0xa0],
            _ => BASIC_LEGACY[usize::from(b'?')],
        };
        for (y, bits) in (0..).zip(glyph) {
            for x in (0..GLYPH).filter(|x| bits >> x & 1 == 1) {
                fill(image, [left + (place * GLYPH + x) * scale, top + y * scale, scale, scale], colour);
            }
        }
    }
}

/// Colours the part of a box that is inside the image.
fn fill(image: &mut RgbImage, [x, y, width, height]: [i64; 4], colour: Rgb<u8>) {
    let within = |start: i64, length: i64, limit: u32| start.max(0)..(start + length).min(limit.into());
    for y in within(y, height, image.height()) {
        for x in within(x, width, image.width()) {
            image.put_pixel(x as u32, y as u32, colour);
        }
    }
}
