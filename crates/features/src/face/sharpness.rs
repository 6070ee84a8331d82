//! How much detail a face shows.

use image::RgbImage;

use crate::geometry::{Point, centroid, spread};
use crate::warp::sample;

/// The number of samples along a side of the square around the eyes, nose and mouth.
const GRID: usize = 12;

/// The mean magnitude of the Laplacian around the landmarks, over the standard deviation there. It does not depend on
/// the face's size or exposure. It is 0 if most of the face is flat, as when it is painted over.
pub(super) fn sharpness(image: &RgbImage, landmarks: &[Point; 5]) -> f32 {
    let [x, y] = centroid(landmarks);
    let reach = spread(landmarks);
    let offset = |index: usize| reach * (2.0 * index as f64 / (GRID - 1) as f64 - 1.0);
    let shades: [f32; GRID * GRID] = std::array::from_fn(|index| {
        sample(image, [x + offset(index % GRID), y + offset(index / GRID)]).map(f32::from).iter().sum()
    });
    let mean = shades.iter().sum::<f32>() / shades.len() as f32;
    let variance = shades.iter().map(|shade| (shade - mean).powi(2)).sum::<f32>() / shades.len() as f32;

    let inner = (1..GRID - 1).flat_map(|row| (1..GRID - 1).map(move |column| row * GRID + column));
    let laplacian = |i: usize| shades[i - 1] + shades[i + 1] + shades[i - GRID] + shades[i + GRID] - 4.0 * shades[i];
    let magnitudes: Vec<f32> = inner.map(|index| laplacian(index).abs()).collect();
    if magnitudes.iter().filter(|&&magnitude| magnitude == 0.0).count() > magnitudes.len() / 2 {
        return 0.0;
    }
    magnitudes.iter().sum::<f32>() / magnitudes.len() as f32 / variance.sqrt()
}
