//! Features of a depth map.

use crate::error::{Error, Result};
use crate::image::Image;
use crate::plane::Plane;

/// Beyond this many deviations from the mean, a depth is background or noise.
const LIMIT: f32 = 3.0;

/// A depth map at `side` x `side`, with zeros taken as holes and filled from around them, then standardised so that
/// neither the unit nor the distance to the camera matters.
pub(crate) fn depth(image: &Image, side: usize) -> Result<Vec<f32>> {
    let depths = image.channel(0);
    if image.has_colour() && (1..3).any(|channel| image.channel(channel) != depths) {
        return Err(Error::DepthInColour);
    }
    let known = depths.map(|depth| f32::from(depth > 0.0));
    if known.mean() == 0.0 {
        return Ok(vec![0.0; side * side]);
    }
    // Centring first keeps f32 precision for small relief at a long distance.
    let mean = depths.mean() / known.mean();
    let relief = depths.zip(&known, |depth, known| known * (depth - mean));
    let deviation = (relief.map(|value| value * value).mean() / known.mean()).sqrt().max(1e-4 * mean);

    // Averages weighted by what is known, so that a hole never drags its neighbours towards 0.
    let sums = spread_into_holes(relief.resized([side; 2]));
    let weights = spread_into_holes(known.resized([side; 2]));
    Ok(sums.zip(&weights, |sum, weight| (sum / (weight + 1e-12) / deviation).clamp(-LIMIT, LIMIT)).values().to_vec())
}

/// Adds ever wider blurs, so faintly that they count only where there is nothing nearer.
fn spread_into_holes(mut plane: Plane) -> Plane {
    let mut blurred = plane.clone();
    for (sigma, share) in [(1.0, 1e-3), (4.0, 1e-6)] {
        blurred = blurred.blurred(sigma);
        plane = plane.zip(&blurred, |near, wide| near + share * wide);
    }
    plane
}
