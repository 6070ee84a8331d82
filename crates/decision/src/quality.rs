//! Measures of a picture that show when two pictures are alike for the wrong reason.
//!
//! Two tiny, dark, grey or blurred pictures are near each other in most feature spaces, whoever they show.

use serde::{Deserialize, Serialize};

/// A picture with less contrast than one grey level in 255 is blank, unless what it has is smooth.
const FAINT_CONTRAST: f32 = 1.0 / 255.0;
/// Less contrast than this is rounding.
const NO_CONTRAST: f32 = 1e-5;
/// White noise has a roughness of about 1.3, and photos have less than 0.6.
const NOISE_ROUGHNESS: f32 = 0.8;
/// A measure is unusual below this share of its lowest decile.
const UNUSUAL_SHARE: f32 = 0.6;

/// Measures of a picture, taken on a thumbnail of a fixed size.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// The size of second differences over that of first differences. It is low in a blurred or enlarged picture.
    sharpness: f32,
    /// The root mean square contrast, where values run from 0 to 1.
    contrast: f32,
    /// The root mean square of the channels' departures from grey.
    colourfulness: f32,
    /// The size of first differences over the contrast. It is high in noise.
    roughness: f32,
}

impl Quality {
    /// The side of the thumbnail in pixels.
    pub const SIDE: usize = 64;

    /// Measures the red, green and blue planes of a thumbnail, whose values run from 0 to 1.
    pub fn measure(planes: [&[f32]; 3]) -> Self {
        let [mut variance, mut first, mut second, mut chroma] = [0.0; 4];
        let grey: Vec<f32> =
            (0..Self::SIDE.pow(2)).map(|at| planes.iter().map(|plane| plane[at] / 3.0).sum()).collect();
        for plane in planes {
            let brightness = (plane.iter().map(|&value| f64::from(value)).sum::<f64>() / plane.len() as f64) as f32;
            variance += mean_square(plane.iter().map(|value| value - brightness)) / 3.0;
            chroma += mean_square(plane.iter().zip(&grey).map(|(value, grey)| value - grey)) / 3.0;
            let across = || plane.as_chunks::<{ Self::SIDE }>().0.iter().flat_map(|row| row.array_windows()).copied();
            let down = || plane.windows(2 * Self::SIDE + 1).map(|w| [w[0], w[Self::SIDE], w[2 * Self::SIDE]]);
            first += mean_square(across().chain(down()).map(|[a, b, _]| b - a)) / 3.0;
            second += mean_square(across().chain(down()).map(|[a, b, c]| a - 2.0 * b + c)) / 3.0;
        }
        let ratio = |above: f32, below: f32| if below > 0.0 { (above / below).sqrt() } else { 0.0 };
        Self {
            sharpness: ratio(second, first),
            contrast: variance.sqrt(),
            colourfulness: chroma.sqrt(),
            roughness: ratio(first, variance),
        }
    }

    /// The measures as numbers to store.
    pub fn to_values(self) -> [f32; 4] {
        [self.sharpness, self.contrast, self.colourfulness, self.roughness]
    }

    /// Reads the numbers of [`Self::to_values`]. None if they are anything else.
    pub fn from_values(values: &[f32]) -> Option<Self> {
        let [sharpness, contrast, colourfulness, roughness] = values.try_into().ok()?;
        Some(Self { sharpness, contrast, colourfulness, roughness })
    }

    /// Whether the picture shows nothing: it is one colour, apart from faint noise.
    pub fn is_blank(self) -> bool {
        self.contrast < NO_CONTRAST || (self.contrast < FAINT_CONTRAST && self.is_noise())
    }

    /// Whether neighbouring pixels have little to do with each other.
    pub(crate) fn is_noise(self) -> bool {
        self.roughness > NOISE_ROUGHNESS
    }

    /// Sharpness, contrast, colourfulness and smoothness: the measures that a spoiled picture has less of.
    fn merits(self) -> [f32; 4] {
        [self.sharpness, self.contrast, self.colourfulness, f32::from(!self.is_noise())]
    }
}

fn mean_square(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value * value, count + 1));
    sum / count as f32
}

/// The least of each merit that is usual among some pictures.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct UsualQuality([f32; 4]);

impl UsualQuality {
    /// None for fewer than two pictures. The worst picture never sets it.
    pub fn of(pictures: &[Quality]) -> Option<Self> {
        let least = |merit: usize| {
            let mut values: Vec<f32> = pictures.iter().map(|picture| picture.merits()[merit]).collect();
            values.sort_by(f32::total_cmp);
            UNUSUAL_SHARE * values[values.len().div_ceil(10)]
        };
        (pictures.len() >= 2).then(|| Self(std::array::from_fn(least)))
    }

    /// Whether two pictures both lack a merit that the others have.
    pub fn both_lack(self, a: Quality, b: Quality) -> bool {
        (0..4).any(|merit| a.merits()[merit].max(b.merits()[merit]) < self.0[merit])
    }
}
