//! Views of an image through a similarity transform, as the face networks take them.

use std::borrow::Cow;

use image::RgbImage;

use crate::geometry::{Point, Similarity, bounding_box, corners};
use crate::image::Image;
use crate::resize::Filter;

/// Bilinear sampling reads every pixel up to this step, and would alias above it.
const MAX_STEP: f64 = 2.0;
/// A reduced JPEG is sampled in place of the whole one down to this step, which a face network hardly notices.
const MIN_STEP: f64 = 2.0 / 3.0;
/// The bits after the point in a position.
const POSITION_BITS: u32 = 24;
/// The bits of an interpolation weight.
const WEIGHT_BITS: u32 = 6;
/// The bits that each channel has in a packed pixel: room for 8 bits times two weights.
const CHANNEL_BITS: u32 = 21;

/// A view of `size` pixels, each taken from where `to_image` puts it. Outside the image it is black.
pub(crate) fn warp(image: &Image, to_image: Similarity, size: [usize; 2]) -> RgbImage {
    let mut view = RgbImage::new(size[0] as u32, size[1] as u32);
    let [width, height] = size.map(|side| side as f64);
    let footprint = corners([-2.0, -2.0, width + 3.0, height + 3.0]).map(|corner| to_image.apply(corner));
    let [x, y, width, height] = bounding_box(&footprint);
    let corner = [x, y].map(|value| (value - 1.0).floor().max(0.0));
    let bounds = [corner[0], corner[1], x + width + 2.0 - corner[0], y + height + 2.0 - corner[1]];
    let Ok(region) = image.crop(bounds) else { return view };
    let full_size = region.size();
    let size_in_view = full_size.map(|side| side as f64 / to_image.scale());
    let mut region = region.at_least(size_in_view.map(|side| side * MIN_STEP));
    if region.size()[0] as f64 > MAX_STEP * size_in_view[0] {
        region = Cow::Owned(region.resized(size_in_view.map(|side| side.ceil() as usize), Filter::Box));
    }
    let zoom = [0, 1].map(|axis| region.size()[axis] as f64 / full_size[axis] as f64);
    let pixels = region.as_rgb8();
    let step = fixed_point([0, 1].map(|axis| to_image.step[axis] * zoom[axis]));
    for (y, row) in view.chunks_exact_mut(3 * size[0]).enumerate() {
        let start = to_image.apply([0.0, y as f64]);
        let mut position = fixed_point([0, 1].map(|axis| (start[axis] - corner[axis] + 0.5) * zoom[axis] - 0.5));
        for pixel in row.as_chunks_mut().0 {
            *pixel = interpolate(&pixels, position);
            position = [position[0].wrapping_add(step[0]), position[1].wrapping_add(step[1])];
        }
    }
    view
}

/// The colour at a point, by bilinear interpolation. Outside the image it is black.
pub(crate) fn sample(image: &RgbImage, point: Point) -> [u8; 3] {
    interpolate(image, fixed_point(point))
}

fn fixed_point(point: Point) -> [i64; 2] {
    point.map(|value| (value * (1u64 << POSITION_BITS) as f64) as i64)
}

/// Bilinear interpolation of all three channels in one integer.
#[inline(always)]
fn interpolate(image: &RgbImage, position: [i64; 2]) -> [u8; 3] {
    const ONE: u64 = 1 << WEIGHT_BITS;
    const DROPPED_BITS: u32 = POSITION_BITS - WEIGHT_BITS;
    let [width, height] = [image.width() as usize, image.height() as usize];
    let (pixels, _) = image.as_raw().as_chunks::<3>();
    let pack = |red: u64, green: u64, blue: u64| red | green << CHANNEL_BITS | blue << (2 * CHANNEL_BITS);
    // A negative column or row wraps round to a large number, which is outside as well.
    let pixel = |x: i64, y: i64| {
        if x as usize >= width || y as usize >= height {
            return 0;
        }
        let [red, green, blue] = pixels[y as usize * width + x as usize];
        pack(red.into(), green.into(), blue.into())
    };
    let round = |value: i64| value.wrapping_add(1 << (DROPPED_BITS - 1)) >> DROPPED_BITS;
    let [x, y] = [round(position[0]), round(position[1])];
    let [left, top] = [x >> WEIGHT_BITS, y >> WEIGHT_BITS];
    let mix = |a: u64, b: u64, position: i64| a * (ONE - position as u64 % ONE) + b * (position as u64 % ONE);
    let upper = mix(pixel(left, top), pixel(left + 1, top), x);
    let lower = mix(pixel(left, top + 1), pixel(left + 1, top + 1), x);
    let half = ONE * ONE / 2;
    let mixed = (mix(upper, lower, y) + pack(half, half, half)) >> (2 * WEIGHT_BITS);
    [mixed as u8, (mixed >> CHANNEL_BITS) as u8, (mixed >> (2 * CHANNEL_BITS)) as u8]
}
