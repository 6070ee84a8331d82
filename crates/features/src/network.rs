//! Loading the networks that a recipe names.

use crosspose_nn::{Dinov2, Found, Progress, Request, Weights};

use crate::error::Result;
use crate::face::{Detector, Embedder};
use crate::onnx::OnnxFeatures;
use crate::part::Part;
use crate::recipe::{DetectorWeights, Recipe};

/// The side of an ONNX network's input, where nothing else says.
const DEFAULT_ONNX_SIDE: usize = 224;

/// A part's loaded network.
pub(crate) enum Network {
    Dinov2(Dinov2),
    Onnx(OnnxFeatures),
    Face(Embedder),
}

/// The user's weights, matched with the networks of one recipe.
pub(crate) struct Loader<'a> {
    weights: Weights,
    found: Found,
    progress: Progress<'a>,
}

impl<'a> Loader<'a> {
    pub fn new(recipe: &Recipe, weights: Option<&Weights>, progress: Progress<'a>) -> Result<Self> {
        let weights = weights.cloned().unwrap_or_default();
        let mut requests: Vec<_> = recipe.parts.iter().filter_map(|part| part_request(part, &weights)).collect();
        requests.extend(recipe.detector.iter().map(|detector| detector_request(detector, &weights)));
        let found = weights.find(&requests)?;
        Ok(Self { weights, found, progress })
    }

    /// The part's network, if it has one.
    pub fn network(&self, part: &Part) -> Result<Option<Network>> {
        let Some(request) = part_request(part, &self.weights) else { return Ok(None) };
        let file = self.found.read(request, self.progress)?;
        Ok(Some(match part {
            Part::Onnx { options, .. } => {
                let output = options.output.as_deref();
                Network::Onnx(OnnxFeatures::load(&file, output, DEFAULT_ONNX_SIDE, |_| options.clone())?)
            }
            Part::Face { .. } => Network::Face(Embedder::new(&file)?),
            _ => Network::Dinov2(Dinov2::load(&file)?),
        }))
    }

    pub fn detector(&self, detector: &DetectorWeights) -> Result<Detector> {
        Detector::new(&self.found.read(detector_request(detector, &self.weights), self.progress)?)
    }
}

fn part_request<'a>(part: &'a Part, weights: &'a Weights) -> Option<Request<'a>> {
    match part {
        Part::Dinov2 { sha256, .. } => Some(Request::new(sha256)),
        Part::Onnx { file, sha256, .. } => Some(Request { sha256, named: None, remembered: Some(file) }),
        Part::Face { file, sha256 } => {
            Some(Request { sha256, named: weights.face_network.as_deref(), remembered: file.as_deref() })
        }
        _ => None,
    }
}

fn detector_request<'a>(DetectorWeights { file, sha256 }: &'a DetectorWeights, weights: &'a Weights) -> Request<'a> {
    Request { sha256, named: weights.face_detector.as_deref(), remembered: file.as_deref() }
}
