//! Labelled rows of small pictures, as one image.

use std::path::PathBuf;

use anyhow::Result;
use crosspose::features::Filter;
use crosspose::{Image, draw_text};
use image::imageops::replace;
use image::{Rgb, RgbImage};

const SIDE: u32 = 96;
const BORDER: u32 = 4;
const STEP: u32 = SIDE + 2 * BORDER + 6;
const LEFT: u32 = 76;
const TOP: u32 = 28;
const INK: Rgb<u8> = Rgb([30, 30, 30]);

pub struct Tile {
    pub image: PathBuf,
    /// Whether the match is right, if the picture is one.
    pub right: Option<bool>,
}

pub fn montage(caption: &str, rows: &[(String, Vec<Tile>)]) -> Result<RgbImage> {
    let columns = rows.iter().map(|(_, tiles)| tiles.len()).max().unwrap_or(0) as u32;
    let mut page = RgbImage::from_pixel(LEFT + columns * STEP, TOP + rows.len() as u32 * STEP, Rgb([255; 3]));
    print(&mut page, caption, LEFT, 10, INK);
    for (y, (label, tiles)) in (TOP..).step_by(STEP as usize).zip(rows) {
        print(&mut page, label, 8, y + SIDE / 2, INK);
        for (x, Tile { image, right }) in (LEFT..).step_by(STEP as usize).zip(tiles) {
            // A word as well as a colour, for those who cannot tell the colours apart.
            let (colour, word) = match right {
                Some(true) => (Rgb([0, 140, 100]), "right"),
                Some(false) => (Rgb([200, 60, 0]), "wrong"),
                None => (Rgb([150; 3]), ""),
            };
            replace(&mut page, &RgbImage::from_pixel(SIDE + 2 * BORDER, SIDE + 2 * BORDER, colour), x.into(), y.into());
            let picture = Image::open(image)?.resized([SIDE as usize; 2], Filter::Bicubic).to_rgb8();
            replace(&mut page, &picture, (x + BORDER).into(), (y + BORDER).into());
            if !word.is_empty() {
                replace(&mut page, &RgbImage::from_pixel(48, 14, colour), x.into(), (y + SIDE - 6).into());
                print(&mut page, word, x + BORDER, y + SIDE - 3, Rgb([255; 3]));
            }
        }
    }
    Ok(page)
}

fn print(page: &mut RgbImage, text: &str, left: u32, top: u32, ink: Rgb<u8>) {
    draw_text(page, text, [left, top].map(i64::from), 1, ink);
}
