//! What is seen of a subject, apart from its features.

use crosspose_decision::Quality;
use crosspose_features::{Filter, Image};

use crate::error::Result;

/// Where a subject is in its image, and how well it shows. The default is that of a ready vector.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Observation {
    /// Its box: the input's own, or else the detector's.
    pub bounds: Option<[f64; 4]>,
    /// How far the detector finds a face to be turned, in degrees.
    pub yaw: Option<f64>,
    pub quality: Option<Quality>,
    /// Whether it is a face that is too small or too poor to be named.
    pub is_poor: bool,
    /// Whether its face was not found, which is a failure to acquire. Its features are then meaningless.
    pub is_missing: bool,
}

impl Observation {
    /// Its quality as a gallery stores it: empty if it is not known.
    pub fn stored_quality(&self) -> Vec<f32> {
        self.quality.map_or_default(|quality| quality.to_values().to_vec())
    }
}

/// The quality of a box of an image, or of all of it.
pub(crate) fn measure_quality(image: &Image, bounds: Option<[f64; 4]>) -> Result<Quality> {
    let crop = bounds.map(|bounds| image.crop(bounds)).transpose()?;
    let subject = crop.as_ref().unwrap_or(image).at_least([Quality::SIDE as f64; 2]);
    let thumbnail = subject.resized([Quality::SIDE; 2], Filter::Bicubic);
    let planes = [0, 1, 2].map(|channel| thumbnail.channel(channel));
    Ok(Quality::measure(planes.each_ref().map(|plane| plane.values())))
}
