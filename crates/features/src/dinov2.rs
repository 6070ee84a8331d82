//! Features from DINOv2's tokens.

use std::str::FromStr;

use crosspose_linalg::{Rows, axpy};
use crosspose_nn::Dinov2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::group::Group;
use crate::image::Image;
use crate::resize::Filter;

pub(crate) const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub(crate) const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const STRIPES: usize = 4;
/// The blocks, from 1, whose tokens are pooled in stripes.
const STRIPED_BLOCKS: [usize; 3] = [4, 8, Dinov2::DEPTH];

/// Which of DINOv2's tokens are kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The class token: 384 values.
    #[default]
    Class,
    /// The class token and the mean patch token: 768 values.
    Mean,
    /// The class token, the mean patch token, and the patch tokens' means in four horizontal stripes after blocks 4, 8
    /// and 12: 5,376 values. When a subject turns, its parts stay in their stripes.
    Stripes,
}

impl Pooling {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Mean => "mean",
            Self::Stripes => "stripes",
        }
    }

    /// The runs of values that [`embed`] gives.
    pub(crate) fn groups(self) -> Vec<Group> {
        let group =
            |name: &str, tokens| Group { name: format!("dinov2 {name}"), length: tokens * Dinov2::WIDTH, side: None };
        let mut groups = vec![group("class token", 1)];
        if self != Self::Class {
            groups.push(group("mean patch", 1));
        }
        if self == Self::Stripes {
            groups.extend(STRIPED_BLOCKS.map(|block| group(&format!("stripes of block {block}"), STRIPES)));
        }
        groups
    }
}

impl FromStr for Pooling {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named =
            [Self::Class, Self::Mean, Self::Stripes].into_iter().find(|kind| text.eq_ignore_ascii_case(kind.name()));
        named.ok_or_else(|| "the pooling is \"class\", \"mean\" or \"stripes\"".into())
    }
}

pub(crate) fn embed(network: &Dinov2, pooling: Pooling, image: &Image) -> Vec<f32> {
    let image = image.resized([Dinov2::SIDE; 2], Filter::Bicubic);
    let pixels = image.normalised(&[0, 1, 2], IMAGENET_MEAN, IMAGENET_DEVIATION);
    let layers = match pooling {
        Pooling::Class => return network.class_token(&pixels),
        Pooling::Mean => network.intermediate_layers(&pixels, &[Dinov2::DEPTH]),
        Pooling::Stripes => network.intermediate_layers(&pixels, &STRIPED_BLOCKS),
    };
    let last = &layers[layers.len() - 1];
    let mut values = last.row(0).to_vec();
    values.extend(pool_patches(last.rows(), 1));
    if pooling == Pooling::Stripes {
        values.extend(layers.iter().flat_map(|tokens| pool_patches(tokens.rows(), STRIPES)));
    }
    values
}

/// The means of the patch tokens in some horizontal stripes of equal height.
fn pool_patches(tokens: Rows<'_>, stripes: usize) -> Vec<f32> {
    let patches = tokens.slice(1..tokens.len());
    let per_stripe = patches.len() / stripes;
    let mut means = vec![0.0; stripes * Dinov2::WIDTH];
    for (index, token) in patches.iter().enumerate() {
        axpy(&mut means[index / per_stripe * Dinov2::WIDTH..], 1.0 / per_stripe as f32, token);
    }
    means
}
