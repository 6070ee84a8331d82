//! A recipe made ready to run.

use std::borrow::Cow;
use std::path::Path;

use crate::align::Frame;
use crate::error::{Error, Result};
use crate::illumination::normalise_illumination;
use crate::layout::{Group, groups};
use crate::picture::{Filter, Picture};
use crate::plane::Plane;
use crate::recipe::{Part, Recipe};
use crate::{Point, depth, fcprf, sift};

/// An aligned crop's side in pixels, and its width in spreads of the landmarks: about a whole head.
const ALIGNED: (usize, f64) = (224, 5.0);
/// The same for SIFT at landmarks, which needs room for the outermost windows.
const SIFT_CROP: (usize, f64) = (96, 6.0);
pub(crate) const SIFT_GRID: usize = 5;
const SIFT_GRID_SIDE: usize = 64;
/// At the standard scales above, a descriptor covers 24 x 24 pixels.
const SIFT_SIZE: f32 = 4.0;

/// A picture, and where in it to look. Coordinates are those of the upright picture.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    /// The whole picture.
    pub picture: &'a Picture,
    /// `[x, y, width, height]`. Alignment, and SIFT at landmarks, place themselves and do not use it.
    pub crop: Option<[f64; 4]>,
    /// Empty if there are none.
    pub landmarks: &'a [Point],
}

impl<'a> Subject<'a> {
    /// A picture with no box and no landmarks.
    pub fn whole(picture: &'a Picture) -> Self {
        Self { picture, crop: None, landmarks: &[] }
    }
}

/// Computes a recipe's features. It works on the calling thread, and can be shared between threads.
pub struct Extractor {
    recipe: Recipe,
    /// For each part that has one.
    networks: Vec<Option<Box<dyn Backbone>>>,
}

/// A loaded neural network.
pub(crate) trait Backbone: Send + Sync {
    /// The number of values that it gives.
    fn width(&self) -> usize;
    fn embed(&self, picture: &Picture) -> Result<Vec<f32>>;
}

/// The part's network, if it has one.
#[cfg_attr(not(feature = "dinov2"), allow(unused_variables))]
pub(crate) fn load(
    part: &Part,
    weights: Option<&Path>,
    progress: &dyn Fn(u64, u64),
) -> Result<Option<Box<dyn Backbone>>> {
    match part {
        #[cfg(feature = "dinov2")]
        Part::Dinov2 { sha256, pooling } => {
            Ok(Some(Box::new(crate::dinov2::Dinov2::load(sha256, *pooling, weights, progress)?)))
        }
        #[cfg(feature = "onnx")]
        Part::Onnx { file, sha256, network } => {
            Ok(Some(Box::new(crate::onnx::Onnx::load(file, sha256, network, weights)?)))
        }
        #[allow(unreachable_patterns, reason = "it is reached when a backbone is not built in")]
        Part::Dinov2 { .. } | Part::Onnx { .. } => Err(Error::Recipe(format!("this build has no support for {part}"))),
        _ => Ok(None),
    }
}

impl Extractor {
    /// Loads the recipe's networks from the file or folder `weights`, or else from their usual places. DINOv2 is
    /// downloaded on first use, and `progress` is told the bytes received and expected.
    pub fn new(recipe: &Recipe, weights: Option<&Path>, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let networks = recipe.parts.iter().map(|part| load(part, weights, progress)).collect::<Result<_>>()?;
        Ok(Self { recipe: recipe.clone(), networks })
    }

    /// What it computes.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Each part's runs of values.
    pub fn groups(&self) -> Vec<Vec<Group>> {
        self.recipe.parts.iter().zip(&self.networks).map(|(part, network)| groups(part, network.as_deref())).collect()
    }

    /// The number of values for a sample.
    pub fn width(&self) -> usize {
        self.groups().iter().flatten().map(|group| group.length).sum()
    }

    /// One sample's features.
    pub fn extract(&self, subject: &Subject<'_>) -> Result<Vec<f32>> {
        if let Some(needed) = self.recipe.landmark_count().filter(|&needed| needed != subject.landmarks.len()) {
            return Err(Error::Subject(format!(
                "these features need {needed} landmarks, but this sample has {}; name a file of them in the manifest's \
                 \"landmarks\" column",
                subject.landmarks.len()
            )));
        }
        let picture = match (&self.recipe.alignment, subject.crop) {
            (Some(shape), _) => {
                Cow::Owned(Frame::around(subject.landmarks, Some(shape), ALIGNED.1, ALIGNED.0)?.cut(subject.picture)?)
            }
            (None, Some(crop)) => Cow::Owned(subject.picture.crop(crop)?),
            (None, None) => Cow::Borrowed(subject.picture),
        };
        let mut values = Vec::new();
        for (part, network) in self.recipe.parts.iter().zip(&self.networks) {
            match *part {
                Part::Pixels { side } => values.extend(self.grey(&picture, [side; 2]).values()),
                Part::Color { side } => {
                    let small = picture.resized([side; 2], Filter::Bilinear);
                    (0..3).for_each(|channel| values.extend(self.relit(small.channel(channel)).values()));
                }
                Part::Sift { landmarks, size, root } => {
                    let mut descriptors = match landmarks {
                        Some(_) => self.sift_at_landmarks(subject, size)?,
                        None => self.sift_on_grid(&picture, size),
                    };
                    if root {
                        sift::take_roots(&mut descriptors);
                    }
                    values.extend(descriptors);
                }
                Part::Depth { side } => values.extend(depth::depth(&picture, side)?),
                Part::Fcprf => values.extend(fcprf::fcprf(&self.grey(&picture, [fcprf::SIDE; 2]))),
                Part::Dinov2 { .. } | Part::Onnx { .. } => {
                    values.extend(network.as_ref().map_or(Ok(Vec::new()), |network| network.embed(&picture))?);
                }
            }
        }
        Ok(values)
    }

    fn relit(&self, plane: Plane) -> Plane {
        if self.recipe.illumination { normalise_illumination(&plane) } else { plane }
    }

    fn grey(&self, picture: &Picture, size: [usize; 2]) -> Plane {
        self.relit(picture.grey().resized(size, Filter::Bilinear).channel(0))
    }

    fn sift_at_landmarks(&self, subject: &Subject<'_>, size: Option<f32>) -> Result<Vec<f32>> {
        let grey = subject.picture.grey();
        if let Some(size) = size {
            return Ok(sift::sift(&self.relit(grey.channel(0)), subject.landmarks, size));
        }
        let frame = Frame::around(subject.landmarks, self.recipe.alignment.as_deref(), SIFT_CROP.1, SIFT_CROP.0)?;
        let points: Vec<Point> = subject.landmarks.iter().map(|&point| frame.locate(point)).collect();
        Ok(sift::sift(&self.relit(frame.cut(&grey)?.channel(0)), &points, SIFT_SIZE))
    }

    fn sift_on_grid(&self, picture: &Picture, size: Option<f32>) -> Vec<f32> {
        let plane = self.grey(picture, if size.is_some() { picture.size() } else { [SIFT_GRID_SIDE; 2] });
        let at = |index: usize, axis: usize| ((index + 1) * plane.size()[axis] / (SIFT_GRID + 1)) as f64;
        let points: Vec<Point> =
            (0..SIFT_GRID * SIFT_GRID).map(|i| [at(i % SIFT_GRID, 0), at(i / SIFT_GRID, 1)]).collect();
        sift::sift(&plane, &points, size.unwrap_or(SIFT_SIZE))
    }
}
