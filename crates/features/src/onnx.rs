//! The user's own network, run by rten.

use std::path::Path;
use std::sync::OnceLock;

use rten::{Dimension, Model, ModelOptions, NodeId, ValueView};

use crate::error::{Error, Result};
use crate::extractor::Backbone;
use crate::picture::{Filter, Picture};
use crate::recipe::Network;
use crate::weights::read_verified;

const DEFAULT_SIDE: usize = 224;

pub(crate) struct Onnx {
    model: Model,
    network: Network,
    output: NodeId,
    size: [usize; 2],
    channels: usize,
    channels_last: bool,
    width: usize,
}

/// A fork inherits the runtime's pool without its threads, and would wait for them for ever.
fn require_own_threads() -> Result<()> {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    if *FIRST_PROCESS.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    let problem = "an ONNX network cannot run in a fork of a process that has used one; start processes by \"spawn\"";
    Err(Error::Recipe(problem.into()))
}

impl Onnx {
    /// `elsewhere` is the network, or a folder that holds it, if it has moved since training.
    pub fn load(file: &Path, sha256: &str, network: &Network, elsewhere: Option<&Path>) -> Result<Self> {
        require_own_threads()?;
        let moved = elsewhere
            .map(|place| if place.is_dir() { place.join(file.file_name().unwrap_or_default()) } else { place.into() });
        let file = &moved.filter(|moved| moved.exists() || !file.exists()).unwrap_or_else(|| file.into());
        // From memory, so that the checksum covers everything that runs.
        let model = ModelOptions::with_all_ops().load(read_verified(file, sha256)?).map_err(|error| {
            Error::file(
                file,
                format!("this network cannot be run ({error}); export it as one file, with external_data=False"),
            )
        })?;
        Self::prepare(model, network).map_err(|problem| Error::file(file, problem))
    }

    fn prepare(model: Model, network: &Network) -> std::result::Result<Self, String> {
        let fixed = |dimension: &Dimension| if let Dimension::Fixed(size) = dimension { Some(*size) } else { None };
        let shape: Vec<_> = model.input_shape(0).map_or(vec![None; 4], |shape| shape.iter().map(fixed).collect());
        let (channels_last, channels, height, width) = match shape[..] {
            _ if model.input_ids().len() != 1 => return Err("the network must take one input, an image".into()),
            [None | Some(1), channels @ Some(1 | 3), height, width] => (false, channels, height, width),
            [None | Some(1), height, width, channels @ Some(1 | 3)] => (true, channels, height, width),
            [None | Some(1), None, height, width] => (false, None, height, width),
            _ => return Err("the network's input must be one image of 1 or 3 channels, as NCHW or NHWC".into()),
        };
        let name = |id: &NodeId| model.node_info(*id).and_then(|info| info.name()).unwrap_or_default();
        let wanted = |id: &&NodeId| network.output.as_ref().is_none_or(|wanted| wanted == name(id));
        let Some(&output) = model.output_ids().iter().find(wanted) else {
            let names: Vec<&str> = model.output_ids().iter().map(name).collect();
            return Err(format!("the network has no such output, only {}", names.join(", ")));
        };
        let size = network.size.unwrap_or([width, height].map(|side| side.unwrap_or(DEFAULT_SIDE)));
        if size.contains(&0) || size[0].saturating_mul(size[1]) as u64 > crate::MAX_PIXELS {
            return Err(format!("the network's input claims to be {} x {}", size[0], size[1]));
        }
        let channels = channels.unwrap_or(3);
        let mut onnx = Self { model, network: network.clone(), output, size, channels, channels_last, width: 0 };
        // A trial run finds the output's size, and any fault before the first image is read.
        onnx.width = onnx.run(&vec![0.0; channels * size[0] * size[1]])?.len();
        if onnx.width == 0 { Err("the network's output is empty".into()) } else { Ok(onnx) }
    }

    fn run(&self, input: &[f32]) -> std::result::Result<Vec<f32>, String> {
        let [width, height] = self.size;
        let shape =
            if self.channels_last { [1, height, width, self.channels] } else { [1, self.channels, height, width] };
        let input = ValueView::from_shape(shape, input).map_err(|error| error.to_string())?;
        let outputs = self.model.run_n(vec![(self.model.input_ids()[0], input.into())], [self.output], None);
        let [output] =
            outputs.map_err(|error| format!("the network failed on a {width} x {height} image ({error})"))?;
        Ok(output.into_tensor::<f32>().ok_or("the network's output is not float32")?.into_data())
    }
}

impl Backbone for Onnx {
    fn width(&self) -> usize {
        self.width
    }

    fn embed(&self, picture: &Picture) -> Result<Vec<f32>> {
        require_own_threads()?;
        let Network { mean, deviation, bgr, .. } = self.network;
        let picture = picture.resized(self.size, Filter::Bicubic);
        let picture = if self.channels == 1 { picture.grey().into_owned() } else { picture };
        let pixels = self.size[0] * self.size[1];
        let mut input = vec![0.0; self.channels * pixels];
        for channel in 0..self.channels {
            let (first, step) = if self.channels_last { (channel, self.channels) } else { (channel * pixels, 1) };
            let plane = picture.channel(if bgr { 2 - channel } else { channel });
            for (input, value) in input[first..].iter_mut().step_by(step).zip(plane.values()) {
                *input = (value - mean[channel]) / deviation[channel];
            }
        }
        match self.run(&input).map_err(Error::Subject)? {
            values if values.len() == self.width => Ok(values),
            _ => Err(Error::Subject("the size of the network's output changes from image to image".into())),
        }
    }
}
