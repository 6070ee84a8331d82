use crate::error::{Error, Result};
use crate::picture::Picture;

/// Beyond this many deviations from the mean, a depth is background or noise.
const LIMIT: f32 = 3.0;

/// A depth map at `side` x `side`, with zeros taken as holes and filled from around them, then standardised so that
/// neither the unit nor the distance to the camera matters.
pub(crate) fn depth(picture: &Picture, side: usize) -> Result<Vec<f32>> {
    let depths = picture.channel(0);
    if picture.has_colour() && (1..3).any(|channel| picture.channel(channel) != depths) {
        return Err(Error::Subject("depth features need a one-channel depth map, but this image is in colour".into()));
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
    let (mut sums, mut weights) = (relief.resized([side; 2]), known.resized([side; 2]));
    let (mut wide_sums, mut wide_weights) = (sums.clone(), weights.clone());
    for (sigma, share) in [(1.0, 1e-3), (4.0, 1e-6)] {
        (wide_sums, wide_weights) = (wide_sums.blurred(sigma), wide_weights.blurred(sigma));
        sums = sums.zip(&wide_sums, |near, wide| near + share * wide);
        weights = weights.zip(&wide_weights, |near, wide| near + share * wide);
    }
    Ok(sums.zip(&weights, |sum, weight| (sum / (weight + 1e-12) / deviation).clamp(-LIMIT, LIMIT)).values().to_vec())
}
