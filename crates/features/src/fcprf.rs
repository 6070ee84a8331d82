//! Pooled raw patches, after Shen et al., "Face image classification by pooling raw features", 2016.

use std::f32::consts::PI;

use crosspose_linalg::axpy;

use crate::plane::Plane;

pub(crate) const SIDE: usize = 64;
const PATCH: usize = 4;
/// The lowest spatial frequencies. They stand in for the patches' principal components, which they resemble, so that
/// the features need no training.
const FREQUENCIES: [(usize, usize); 10] =
    [(0, 1), (1, 0), (1, 1), (0, 2), (2, 0), (1, 2), (2, 1), (0, 3), (3, 0), (2, 2)];
const CHANNELS: usize = 2 * FREQUENCIES.len();
/// Cells along each side, at each level of the pyramid.
const LEVELS: [usize; 5] = [1, 2, 4, 6, 8];
/// Keeps the contrast of a nearly flat patch from being amplified.
const CONTRAST_FLOOR: f32 = 0.01;

/// Every 4 x 4 patch, normalised for contrast, reduced, split by sign, and averaged over a pyramid of cells.
pub(crate) fn fcprf(plane: &Plane) -> Vec<f32> {
    // The orthonormal basis of the discrete cosine transform.
    let cosine = |frequency: usize, at: usize| {
        let scale = if frequency == 0 { 0.5 } else { 0.5f32.sqrt() };
        (PI * frequency as f32 * (at as f32 + 0.5) / PATCH as f32).cos() * scale
    };
    let basis: [[f32; FREQUENCIES.len()]; PATCH * PATCH] =
        std::array::from_fn(|i| FREQUENCIES.map(|(u, v)| cosine(u, i % PATCH) * cosine(v, i / PATCH)));
    let code = |x: usize, y: usize| -> [f32; CHANNELS] {
        let patch: [f32; PATCH * PATCH] = std::array::from_fn(|i| plane.row(y + i / PATCH)[x + i % PATCH]);
        let mean = patch.iter().sum::<f32>() / patch.len() as f32;
        let contrast = (patch.iter().map(|value| (value - mean).powi(2)).sum::<f32>() + CONTRAST_FLOOR).sqrt();
        let mut reduced = [0.0; FREQUENCIES.len()];
        patch.iter().zip(&basis).for_each(|(value, waves)| axpy(&mut reduced, (value - mean) / contrast, waves));
        std::array::from_fn(|i| if i % 2 == 0 { reduced[i / 2] } else { -reduced[i / 2] }.max(0.0))
    };
    let count = plane.size()[0] - PATCH + 1;
    let codes: Vec<_> = (0..count * count).map(|i| code(i % count, i / count)).collect();

    let mut pooled = Vec::new();
    for level in LEVELS {
        let span = |cell: usize| cell * count / level..(cell + 1) * count / level;
        for cell in 0..level * level {
            let [columns, rows] = [cell % level, cell / level].map(span);
            let share = 1.0 / (columns.len() * rows.len()) as f32;
            let mut sum = [0.0; CHANNELS];
            rows.flat_map(|y| &codes[y * count..][columns.clone()]).for_each(|code| axpy(&mut sum, share, code));
            pooled.extend(sum);
        }
    }
    pooled
}

/// The number of values for an image.
pub(crate) fn width() -> usize {
    CHANNELS * LEVELS.iter().map(|level| level * level).sum::<usize>()
}
