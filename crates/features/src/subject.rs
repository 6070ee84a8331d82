//! An image, and where in it to look.

use crate::face::Face;
use crate::geometry::Point;
use crate::image::Image;

/// An image, and where in it to look. Coordinates are those of the upright image.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    /// The whole image.
    pub image: &'a Image,
    /// The subject's box, as `[x, y, width, height]`. Alignment, and SIFT at landmarks, place themselves and do not use
    /// it. Under a recipe with a detector, it picks the face.
    pub bounds: Option<[f64; 4]>,
    /// The subject's landmarks. It is empty if there are none.
    pub landmarks: &'a [Point],
    /// The face, if it has been detected already.
    pub face: Option<&'a Face>,
    /// How much of the subject's detail the features see.
    pub resolution: Resolution,
}

/// How much of a subject's detail the features see. Detail is lost as the ADPR paper does it, by shrinking and
/// enlarging again, and after any face has been found.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Resolution {
    /// All of it.
    #[default]
    Full,
    /// What is left after shrinking by this factor.
    Reduced(f64),
    /// What is left at about 75 pixels across the subject, a third of what a network usually sees.
    Soft,
}

impl<'a> Subject<'a> {
    /// An image with no box and no landmarks. Under a recipe with a detector, that means its dominant face.
    pub fn whole(image: &'a Image) -> Self {
        Self { image, bounds: None, landmarks: &[], face: None, resolution: Resolution::Full }
    }

    /// A face that was detected in the image.
    pub fn of_face(image: &'a Image, face: &'a Face) -> Self {
        Self { bounds: Some(face.bounds), landmarks: &face.landmarks, face: Some(face), ..Self::whole(image) }
    }

    /// The same subject, seen at another resolution.
    #[must_use]
    pub fn at(self, resolution: Resolution) -> Self {
        Self { resolution, ..self }
    }
}

impl Resolution {
    /// The factor to shrink a subject of `side` pixels by, if there is one.
    pub(crate) fn factor(self, side: f64) -> Option<f64> {
        const SOFT_SIDE: f64 = 224.0 / 3.0;
        let factor = match self {
            Self::Full => 1.0,
            Self::Reduced(factor) => factor,
            Self::Soft => side / SOFT_SIDE,
        };
        (factor > 1.0).then_some(factor)
    }
}
