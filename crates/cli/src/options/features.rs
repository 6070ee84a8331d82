use anyhow::{Result, anyhow};
use clap::Args;
use crosspose::FeatureChoice;
use crosspose::features::{Network, Pooling, RecipeOptions};

/// What is computed from an image.
#[derive(Args)]
#[command(about = None, long_about = None)]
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
    /// As the pipeline takes them.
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
