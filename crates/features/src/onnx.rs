//! Features from the user's own ONNX network.

use crosspose_nn::{Onnx, OnnxError, OnnxSelection, WeightsFile};
use serde::{Deserialize, Serialize};

use crate::decode::MAX_PIXELS;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::resize::Filter;

/// How an ONNX network is fed, and what is taken from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OnnxOptions {
    /// The input's width and height. By default what the network declares.
    pub size: Option<[usize; 2]>,
    /// What is taken from each channel, whose values run from 0 to 1.
    pub mean: [f32; 3],
    /// What each channel is then divided by.
    pub deviation: [f32; 3],
    /// Whether blue is fed first. `mean` and `deviation` are in the order fed.
    pub bgr: bool,
    /// The output to take. By default the first.
    pub output: Option<String>,
}

/// A network that turns an image into a vector.
pub(crate) struct OnnxFeatures {
    network: Onnx,
    options: OnnxOptions,
    size: [usize; 2],
    width: usize,
}

impl OnnxFeatures {
    /// `choose` gives the options for the loaded network. A side that neither of them fixes is `default_side`.
    pub fn load(
        file: &WeightsFile,
        output: Option<&str>,
        default_side: usize,
        choose: impl FnOnce(&Onnx) -> OnnxOptions,
    ) -> Result<Self> {
        let network = Onnx::load(file, OnnxSelection { outputs: output.as_slice(), any_size: false })?;
        let options = choose(&network);
        let size = options.size.unwrap_or(network.input().size.map(|side| side.unwrap_or(default_side)));
        let [width, height] = size;
        if !(1..=MAX_PIXELS).contains(&(width.saturating_mul(height) as u64)) {
            return Err(unfit(&network, format!("the network's input claims to be {width} x {height}")));
        }
        // A trial run finds the output's size, and any fault before the first image is read.
        let trial = network.run(size, &|_, row| row.fill(0.0))?.concat();
        if trial.is_empty() {
            return Err(unfit(&network, "the network's output is empty"));
        }
        Ok(Self { network, options, size, width: trial.len() })
    }

    /// The input's width and height.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// The number of values that it gives.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The error for this network, if it does not suit its task.
    pub fn unfit(&self, problem: impl Into<String>) -> Error {
        unfit(&self.network, problem)
    }

    pub fn embed(&self, image: &Image) -> Result<Vec<f32>> {
        let OnnxOptions { mean, deviation, bgr, .. } = self.options;
        let image = image.resized(self.size, Filter::Bicubic);
        let pixels = match self.network.input().channels {
            1 => image.grey().normalised(&[0], mean, deviation),
            _ if bgr => image.normalised(&[2, 1, 0], mean, deviation),
            _ => image.normalised(&[0, 1, 2], mean, deviation),
        };
        let values =
            self.network.run(self.size, &|y, row| row.copy_from_slice(&pixels[y * row.len()..][..row.len()]))?;
        let values = values.concat();
        if values.len() != self.width {
            return Err(self.unfit("the size of the network's output changes from image to image"));
        }
        Ok(values)
    }
}

/// The error for a network whose input or output does not suit its task.
pub(crate) fn unfit(network: &Onnx, problem: impl Into<String>) -> Error {
    network.error(OnnxError::Interface(problem.into())).into()
}
