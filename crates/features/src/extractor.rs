//! A recipe made ready to run.

use std::borrow::Cow;
use std::ops::ControlFlow;

use crosspose_nn::{Progress, Weights};

use crate::align::{Frame, checked_spread};
use crate::error::{Error, Result};
use crate::face::{Detector, Face};
use crate::geometry::{Bounds, Point, Similarity, area, bounding_box, centroid, corners, square};
use crate::group::Group;
use crate::illumination::normalise_illumination;
use crate::image::Image;
use crate::network::{Loader, Network};
use crate::part::Part;
use crate::plane::Plane;
use crate::recipe::Recipe;
use crate::resize::Filter;
use crate::subject::{Resolution, Subject};
use crate::{depth, dinov2, fcprf, sift};

/// The side in pixels of an aligned crop, and of a crop of the head.
const CROP_SIDE: usize = 224;
/// An aligned crop's width in spreads of the landmarks: about a whole head.
const ALIGNED_SPREADS: f64 = 5.0;
/// The side in pixels of the crop for SIFT at landmarks.
const SIFT_CROP_SIDE: usize = 96;
/// That crop's width in spreads of the landmarks, with room for the outermost windows.
const SIFT_CROP_SPREADS: f64 = 6.0;
/// The number of points along a side of SIFT's grid.
const SIFT_GRID: usize = 5;
/// The side in pixels of the image under SIFT's grid.
const SIFT_GRID_SIDE: usize = 64;
/// At the standard scales above, a descriptor covers 24 x 24 pixels.
const SIFT_SIZE: f32 = 4.0;

/// Computes a recipe's features. It owns its networks, and can be shared between threads.
pub struct Extractor {
    recipe: Recipe,
    /// Each part's network, if it has one.
    networks: Vec<Option<Network>>,
    detector: Option<Detector>,
}

impl Extractor {
    /// Loads the recipe's networks from `weights`, or else from where they were when they were chosen. The hub's
    /// networks are downloaded on first use, which `progress` watches and can cancel.
    pub fn new(recipe: &Recipe, weights: Option<&Weights>, progress: Progress<'_>) -> Result<Self> {
        let loader = Loader::new(recipe, weights, progress)?;
        let detector = recipe.detector.as_ref().map(|detector| loader.detector(detector)).transpose()?;
        let networks = recipe.parts.iter().map(|part| loader.network(part)).collect::<Result<_>>()?;
        Ok(Self { recipe: recipe.clone(), networks, detector })
    }

    /// The recipe that it computes.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The recipe's face detector, if it has one.
    pub fn detector(&self) -> Option<&Detector> {
        self.detector.as_ref()
    }

    /// Each part's runs of values.
    pub fn groups(&self) -> Vec<Vec<Group>> {
        self.recipe.parts.iter().zip(&self.networks).map(|(part, network)| groups(part, network.as_ref())).collect()
    }

    /// The number of values for a sample.
    pub fn width(&self) -> usize {
        self.groups().iter().flatten().map(|group| group.length).sum()
    }

    /// One sample's features. If the recipe has a detector and the subject has no face yet, the face is the one that
    /// the subject's box picks, or else the image's dominant one.
    pub fn extract(&self, subject: &Subject<'_>) -> Result<Vec<f32>> {
        if let Some(needed) =
            self.recipe.landmark_count().filter(|_| !self.recipe.takes_landmarks(subject.landmarks.len()))
        {
            return Err(Error::LandmarkCount { needed, found: subject.landmarks.len() });
        }
        if let (Some(detector), None) = (&self.detector, subject.face) {
            let face = detector.detect_one(subject.image, subject.bounds)?;
            return self.extract(&Subject::of_face(subject.image, &face).at(subject.resolution));
        }
        if subject.resolution == Resolution::Full {
            return self.compute(subject);
        }
        let (region, side) = self.extent(subject)?;
        match subject.resolution.factor(side) {
            Some(factor) => self.compute_degraded(subject, region, factor),
            None => self.compute(subject),
        }
    }

    /// The region of the image that the parts read, and the subject's side in pixels.
    fn extent(&self, subject: &Subject<'_>) -> Result<(Bounds, f64)> {
        let [width, height] = subject.image.size().map(|side| side as f64);
        let bounds = subject.face.map(Face::head).or(subject.bounds);
        let view = bounds.unwrap_or([0.0, 0.0, width, height]);
        if subject.face.is_none() && self.recipe.landmark_count().is_none() {
            return Ok((view, area(view).sqrt()));
        }
        let spread = checked_spread(subject.landmarks)?;
        // A crop may be turned by 45 degrees, and SIFT's windows at a fixed size reach further than the landmarks.
        let sift_size = |part: &Part| if let Part::Sift { size, .. } = part { *size } else { None };
        let windows = 10.0 * f64::from(self.recipe.parts.iter().find_map(sift_size).unwrap_or(0.0));
        let around_landmarks = square(centroid(subject.landmarks), 1.5 * SIFT_CROP_SPREADS * spread + windows);
        if self.recipe.alignment.is_some() {
            return Ok((around_landmarks, ALIGNED_SPREADS * spread));
        }
        let region = bounding_box(&[corners(view), corners(around_landmarks)].concat());
        Ok((region, bounds.map_or(ALIGNED_SPREADS * spread, |bounds| area(bounds).sqrt())))
    }

    /// The features once `region` has been shrunk by `factor` and enlarged again.
    fn compute_degraded(&self, subject: &Subject<'_>, region: Bounds, factor: f64) -> Result<Vec<f32>> {
        let image = subject.image.crop(region)?.degraded(factor);
        let [left, top] = [region[0], region[1]].map(|value| value.round().max(0.0));
        let to_crop = Similarity::translation([-left, -top]);
        let landmarks: Vec<Point> = subject.landmarks.iter().map(|&point| to_crop.apply(point)).collect();
        let face = subject.face.map(|face| face.transformed(to_crop));
        let bounds = subject.bounds.map(|[x, y, width, height]| [x - left, y - top, width, height]);
        self.compute(&Subject { bounds, landmarks: &landmarks, face: face.as_ref(), ..Subject::whole(&image) })
    }

    fn compute(&self, subject: &Subject<'_>) -> Result<Vec<f32>> {
        let only_faces = self.recipe.parts.iter().all(|part| matches!(part, Part::Face { .. }));
        let view = if only_faces { Cow::Borrowed(subject.image) } else { self.view(subject)? };
        let mut values = Vec::new();
        for (part, network) in self.recipe.parts.iter().zip(&self.networks) {
            values.extend(match (part, network) {
                (&Part::Pixels { side }, _) => self.grey(&view, [side; 2]).values().to_vec(),
                (&Part::Color { side }, _) => self.colour_planes(&view, side),
                (&Part::Sift { landmarks, size, root }, _) => {
                    let mut descriptors = match landmarks {
                        Some(_) => self.sift_at_landmarks(subject, size)?,
                        None => self.sift_on_grid(&view, size),
                    };
                    if root {
                        sift::take_roots(&mut descriptors);
                    }
                    descriptors
                }
                (&Part::Depth { side }, _) => depth::depth(&view, side)?,
                (Part::Fcprf, _) => fcprf::fcprf(&self.grey(&view, [fcprf::SIDE; 2])),
                (&Part::Dinov2 { pooling, .. }, Some(Network::Dinov2(network))) => {
                    dinov2::embed(network, pooling, &view)
                }
                (_, Some(Network::Onnx(network))) => network.embed(&view)?,
                (_, Some(Network::Face(embedder))) => {
                    embedder.embed(subject.image, subject.face.ok_or(Error::NoFace)?)?
                }
                _ => unreachable!("{part} has its network loaded"),
            });
        }
        Ok(values)
    }

    /// What the parts see, unless they place themselves by the landmarks.
    fn view<'a>(&self, subject: &Subject<'a>) -> Result<Cow<'a, Image>> {
        let Subject { image, bounds, landmarks, face, .. } = *subject;
        Ok(match (&self.recipe.alignment, face, bounds) {
            (Some(shape), ..) => {
                // Points of another scheme place the crop, but cannot turn it.
                let template = Some(&shape[..]).filter(|shape| shape.len() == landmarks.len());
                Cow::Owned(Frame::around(landmarks, template, ALIGNED_SPREADS, CROP_SIDE)?.cut(image)?)
            }
            (None, Some(face), _) => Cow::Owned(face.crop_head(image, CROP_SIDE)),
            (None, None, Some(bounds)) => Cow::Owned(image.crop(bounds)?),
            (None, None, None) => Cow::Borrowed(image),
        })
    }

    /// The plane with its illumination normalised, if the recipe says so.
    fn illuminated(&self, plane: Plane) -> Plane {
        if self.recipe.illumination { normalise_illumination(&plane) } else { plane }
    }

    fn grey(&self, image: &Image, size: [usize; 2]) -> Plane {
        self.illuminated(image.source_for(size).grey().resized(size, Filter::Bilinear).channel(0))
    }

    fn colour_planes(&self, image: &Image, side: usize) -> Vec<f32> {
        let small = image.resized([side; 2], Filter::Bilinear);
        (0..3).flat_map(|channel| self.illuminated(small.channel(channel)).values().to_vec()).collect()
    }

    fn sift_at_landmarks(&self, subject: &Subject<'_>, size: Option<f32>) -> Result<Vec<f32>> {
        let grey = subject.image.grey();
        if let Some(size) = size {
            return Ok(sift::sift(&self.illuminated(grey.channel(0)), subject.landmarks, size));
        }
        let upright = subject.face.map(|face| face.upright_landmarks());
        let template = self.recipe.alignment.as_deref().or(upright.as_ref().map(|points| &points[..]));
        let frame = Frame::around(subject.landmarks, template, SIFT_CROP_SPREADS, SIFT_CROP_SIDE)?;
        let points: Vec<Point> = subject.landmarks.iter().map(|&point| frame.locate(point)).collect();
        Ok(sift::sift(&self.illuminated(frame.cut(&grey)?.channel(0)), &points, SIFT_SIZE))
    }

    fn sift_on_grid(&self, image: &Image, size: Option<f32>) -> Vec<f32> {
        let plane = self.grey(image, if size.is_some() { image.size() } else { [SIFT_GRID_SIDE; 2] });
        let at = |index: usize, axis: usize| ((index + 1) * plane.size()[axis] / (SIFT_GRID + 1)) as f64;
        let points: Vec<Point> =
            (0..SIFT_GRID * SIFT_GRID).map(|i| [at(i % SIFT_GRID, 0), at(i / SIFT_GRID, 1)]).collect();
        sift::sift(&plane, &points, size.unwrap_or(SIFT_SIZE))
    }
}

impl Recipe {
    /// Each part's runs of values. For that, only an ONNX network or a face network has to be loaded.
    pub fn groups(&self, weights: Option<&Weights>) -> Result<Vec<Vec<Group>>> {
        let needs_network = |part: &Part| matches!(part, Part::Onnx { .. } | Part::Face { .. });
        if !self.parts.iter().any(needs_network) {
            return Ok(self.parts.iter().map(|part| groups(part, None)).collect());
        }
        let loader = Loader::new(self, weights, &|_, _| ControlFlow::Continue(()))?;
        let of_part = |part| {
            let network = if needs_network(part) { loader.network(part)? } else { None };
            Ok(groups(part, network.as_ref()))
        };
        self.parts.iter().map(of_part).collect()
    }
}

fn groups(part: &Part, network: Option<&Network>) -> Vec<Group> {
    let one = |length, side| vec![Group { name: part.kind().into(), length, side }];
    match (part, network) {
        (&(Part::Pixels { side } | Part::Depth { side }), _) => one(side * side, Some(side)),
        (&Part::Color { side }, _) => one(3 * side * side, Some(side)),
        (Part::Sift { landmarks, .. }, _) => one(sift::LENGTH * landmarks.unwrap_or(SIFT_GRID * SIFT_GRID), None),
        (Part::Fcprf, _) => one(fcprf::width(), None),
        (Part::Dinov2 { pooling, .. }, _) => pooling.groups(),
        (_, Some(Network::Onnx(network))) => one(network.width(), None),
        (_, Some(Network::Face(embedder))) => one(embedder.width(), None),
        _ => unreachable!("{part} has its network loaded"),
    }
}
