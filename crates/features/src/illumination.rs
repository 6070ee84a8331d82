//! Normalisation of lighting (Tan and Triggs, 2010).

use crate::plane::Plane;

/// Tan and Triggs's chain: a gamma curve, a difference of Gaussians, and a robust equalisation of contrast. The result
/// lies between 0 and 1, and a flat plane gives 0.5.
pub(crate) fn normalise_illumination(plane: &Plane) -> Plane {
    const GAMMA: f32 = 0.2;
    const POWER: f32 = 0.1;
    const CEILING: f32 = 10.0;
    // Rounding in the blur leaves a flat plane with about a hundredth of this.
    const FLAT: f32 = 1e-5;

    let compressed = plane.map(|value| value.powf(GAMMA));
    let detail = compressed.blurred(1.0).zip(&compressed.blurred(2.0), |fine, coarse| fine - coarse);
    let equalise = |plane: Plane, ceiling: f32, floor: f32| {
        let scale = plane.map(|value| value.abs().min(ceiling).powf(POWER)).mean().powf(POWER.recip());
        plane.map(|value| value / scale.max(floor))
    };
    let detail = detail.map(|value| if value.abs() < FLAT { 0.0 } else { value });
    let first_stage = equalise(detail, f32::INFINITY, FLAT);
    let second_stage = equalise(first_stage, CEILING, 0.1);
    second_stage.map(|value| 0.5 + 0.5 * (value / CEILING).tanh())
}
