//! Options that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use crosspose::dataset::{Listing, Orientation, Pose, PoseNames, VectorOptions};
use crosspose::features::{Network, Pooling, RecipeOptions};
use crosspose::{FeatureChoice, Input, Job, Method, Model, Rule, Settings, Training};

use crate::console::Console;

/// Lists the methods in the help, and still takes other spellings.
#[derive(Clone)]
pub struct MethodParser;

impl TypedValueParser for MethodParser {
    type Value = Method;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Method, clap::Error> {
        let names = PossibleValuesParser::new(Method::ALL.map(Method::name));
        value.to_string_lossy().parse().or_else(|_| names.try_map(|name| name.parse()).parse_ref(command, arg, value))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(Method::ALL.into_iter().map(|method| method.name().into())))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Input options")]
pub struct Source {
    /// Ready features (.npy, .npz, .mat or .csv): row i belongs to the manifest's row i
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// The array to take from a .mat or .npz file
    #[arg(long, value_name = "NAME", requires = "vectors")]
    variable: Option<String>,
    /// Whether that array has its samples in "rows" or in "columns"
    #[arg(long, value_name = "WAY", requires = "vectors")]
    samples_in: Option<Orientation>,
    /// Leave out samples that cannot be read, and count them
    #[arg(long)]
    skip_broken: bool,
    /// A folder or file with the network's weights, in place of the Hugging Face cache or the path at training
    #[arg(long, value_name = "PATH", env = "CROSSPOSE_WEIGHTS")]
    weights: Option<PathBuf>,
}

impl Source {
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Input> {
        let listing = Listing::open(inputs)?;
        let options = VectorOptions { variable: self.variable.clone(), orientation: self.samples_in };
        Ok(match &self.vectors {
            Some(file) => Input::with_vector_file(listing, file, &options)?,
            None => Input::images(listing),
        })
    }

    /// The files that an output must not replace.
    pub fn files<'a>(&'a self, inputs: &'a [PathBuf]) -> Vec<&'a Path> {
        inputs.iter().chain(&self.vectors).chain(&self.weights).map(PathBuf::as_path).collect()
    }

    pub fn run<T>(&self, console: &Console, work: impl FnOnce(&Job<'_>) -> crosspose::Result<T>) -> Result<T> {
        Ok(console.run(self.weights.clone(), self.skip_broken, work)?)
    }
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Deciding {
    /// The share of strangers that may be accepted, such as 0.05 [default: the model's; 0.01 for auto]
    #[arg(long, value_name = "RATE")]
    far: Option<f64>,
    /// The greatest distance that counts as the same identity, in place of a calibrated one
    #[arg(long, value_name = "DISTANCE")]
    threshold: Option<f32>,
}

impl Deciding {
    pub fn rule(&self) -> Option<Rule> {
        self.far.map(Rule::FalseAcceptRate).or(self.threshold.map(Rule::Distance))
    }

    pub fn apply(&self, model: &mut Model) -> Result<()> {
        Ok(self.rule().map_or(Ok(()), |rule| model.decision_mut().set_rule(rule))?)
    }
}

#[derive(Args)]
pub struct PoseOverride {
    /// The pose of every sample, for methods with a map for each pose; by default the input's, else classified
    #[arg(long, allow_hyphen_values = true)]
    pose: Option<String>,
}

impl PoseOverride {
    pub fn apply(&self, input: &mut Input) {
        if let Some(pose) = self.pose.as_deref().map(Pose::parse) {
            input.listing.records_mut().iter_mut().for_each(|record| record.pose = Some(pose.clone()));
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Feature options")]
pub struct Features {
    /// pixels, color, sift, depth, fcprf, dinov2 or onnx:FILE; a+b joins them [default: dinov2 for auto, else pixels]
    #[arg(long, value_name = "NAMES")]
    features: Option<String>,
    /// Each joined part's share of the distance, such as 1,0.25
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    feature_weights: Vec<f64>,
    /// pixels, color, depth: the side of the square that an image is stretched to [default: 32]
    #[arg(long, value_name = "PIXELS")]
    image_size: Option<usize>,
    /// Crop, turn and scale each image by its landmarks
    #[arg(long)]
    align: bool,
    /// pixels, color, sift, fcprf: normalise the illumination
    #[arg(long)]
    illumination: bool,
    /// sift: use RootSIFT
    #[arg(long)]
    root_sift: bool,
    /// sift: OpenCV's keypoint size, on the image as it is; by default the image is brought to a standard scale
    #[arg(long, value_name = "PIXELS")]
    sift_size: Option<f32>,
    /// dinov2: the "class" token, with the "mean" patch token, or with "stripes" too [default: stripes for auto, else class]
    #[arg(long)]
    pooling: Option<Pooling>,
    /// onnx: the input's size, such as 112 or 96x112 [default: the network's own, else 224]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    onnx_size: Option<[usize; 2]>,
    /// onnx: taken from each channel, whose values run from 0 to 1 [default: ImageNet's]
    #[arg(long, value_name = "R,G,B", value_parser = parse_channels)]
    onnx_mean: Option<[f32; 3]>,
    /// onnx: what each channel is then divided by [default: ImageNet's]
    #[arg(long, value_name = "R,G,B", value_parser = parse_channels)]
    onnx_std: Option<[f32; 3]>,
    /// onnx: feed blue first
    #[arg(long)]
    onnx_bgr: bool,
    /// onnx: the output to take [default: the first]
    #[arg(long, value_name = "NAME")]
    onnx_output: Option<String>,
}

fn parse_size(text: &str) -> Result<[usize; 2], std::num::ParseIntError> {
    let (width, height) = text.split_once(['x', 'X', ',']).unwrap_or((text, text));
    Ok([width.trim().parse()?, height.trim().parse()?])
}

fn parse_channels(text: &str) -> Result<[f32; 3]> {
    match text.split(',').map(|value| value.trim().parse()).collect::<Result<Vec<f32>, _>>()?[..] {
        [all] => Ok([all; 3]),
        [red, green, blue] => Ok([red, green, blue]),
        _ => Err(anyhow!("give one number, or three")),
    }
}

impl Features {
    pub fn choice(self) -> FeatureChoice {
        let usual = Network::default();
        let network = Network {
            size: self.onnx_size,
            mean: self.onnx_mean.unwrap_or(usual.mean),
            deviation: self.onnx_std.unwrap_or(usual.deviation),
            bgr: self.onnx_bgr,
            output: self.onnx_output,
        };
        let Self { image_size: side, sift_size, root_sift, align, illumination, .. } = self;
        let options = RecipeOptions { side, sift_size, root_sift, pooling: self.pooling, network, align, illumination };
        FeatureChoice { names: self.features, options, weights: self.feature_weights, soften: None }
    }
}

#[derive(Args)]
pub struct Learning {
    #[command(flatten, next_help_heading = "Decisions")]
    deciding: Deciding,
    /// Named poses from one side to the other, such as left,front,right
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Pose options"
    )]
    pose_order: Vec<String>,
    /// The frontal pose [default: 0 degrees; of named poses "front", "frontal" or the middle one]
    #[arg(long, value_name = "POSE", allow_hyphen_values = true, help_heading = "Pose options")]
    frontal: Option<String>,
    #[command(flatten)]
    features: Features,
    /// Train on a third of the images at low resolution [default: true for auto on a network's features]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    soften: Option<bool>,
    #[command(flatten)]
    settings: Settings,
}

impl Learning {
    pub fn training(self) -> Result<Training> {
        let poses = PoseNames::new(&self.pose_order, self.frontal.as_deref()).map_err(|problem| anyhow!(problem))?;
        Ok(Training {
            settings: self.settings,
            features: FeatureChoice { soften: self.soften, ..self.features.choice() },
            poses,
            rule: self.deciding.rule(),
            ..Training::default()
        })
    }
}
