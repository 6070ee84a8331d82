//! Views of an image through a similarity transform, as the face networks take them.

use image::RgbImage;

use crate::geometry::{Similarity, bounding_box, corners};
use crate::image::Image;
use crate::resize::Filter;

/// Bilinear sampling reads every pixel up to this step, and would alias above it.
const MAX_STEP: f64 = 2.0;

/// A view of `size` pixels, each taken from where `to_image` puts it. Outside the image it is black.
pub(crate) fn warp(image: &Image, to_image: Similarity, size: [usize; 2]) -> RgbImage {
    let [width, height] = size.map(|side| side as f64);
    let footprint = corners([-2.0, -2.0, width + 3.0, height + 3.0]).map(|corner| to_image.apply(corner));
    let [x, y, width, height] = bounding_box(&footprint);
    let corner = [x, y].map(|value| (value - 1.0).floor().max(0.0));
    let Ok(region) = image.crop([corner[0], corner[1], x + width + 2.0 - corner[0], y + height + 2.0 - corner[1]])
    else {
        return RgbImage::new(size[0] as u32, size[1] as u32);
    };
    let full_size = region.size();
    let region = match to_image.scale() {
        step if step > MAX_STEP => {
            region.resized(full_size.map(|side| (side as f64 / step).ceil() as usize), Filter::Bilinear)
        }
        _ => region,
    };
    let zoom = [0, 1].map(|axis| region.size()[axis] as f64 / full_size[axis] as f64);
    let pixels = region.as_rgb8();
    RgbImage::from_fn(size[0] as u32, size[1] as u32, |x, y| {
        let at = to_image.apply([x.into(), y.into()]);
        sample(&pixels, [0, 1].map(|axis| ((at[axis] - corner[axis] + 0.5) * zoom[axis] - 0.5) as f32)).into()
    })
}

/// Bilinear interpolation, with black outside.
#[inline]
fn sample(image: &RgbImage, [x, y]: [f32; 2]) -> [u8; 3] {
    let [width, height] = [image.width() as usize, image.height() as usize];
    if !(x > -1.0 && y > -1.0 && x < width as f32 && y < height as f32) {
        return [0; 3];
    }
    let (pixels, _) = image.as_raw().as_chunks::<3>();
    // Column or row -1 wraps round to the largest number, which is outside as well.
    let pixel =
        |x: usize, y: usize| if x < width && y < height { pixels[y * width + x].map(f32::from) } else { [0.0; 3] };
    let [right, bottom] = [x, y].map(|value| (value + 1.0) as i32 as usize);
    let [left, top] = [right, bottom].map(|index| index.wrapping_sub(1));
    let [dx, dy] = [x + 1.0 - right as f32, y + 1.0 - bottom as f32];
    let mix = |a: [f32; 3], b: [f32; 3], share: f32| [0, 1, 2].map(|c| a[c] + share * (b[c] - a[c]));
    let upper = mix(pixel(left, top), pixel(right, top), dx);
    let lower = mix(pixel(left, bottom), pixel(right, bottom), dx);
    mix(upper, lower, dy).map(|value| (value + 0.5) as u8)
}
