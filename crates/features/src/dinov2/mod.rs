//! DINOv2 small (Oquab et al., 2023): a ViT-S/14, run on 224 x 224 pixels.

mod checkpoint;
mod hub;
mod layers;

use std::path::Path;

use safetensors::{SafeTensorError, SafeTensors};

use self::checkpoint::Checkpoint;
use self::layers::{Block, LayerNorm, Linear, Scratch, WIDTH};
use crate::error::{Error, Result};
use crate::extractor::Backbone;
use crate::layout::{STRIPED_BLOCKS, STRIPES, token_groups};
use crate::picture::{Filter, Picture};
use crate::plane::add_scaled;
use crate::recipe::{IMAGENET_DEVIATION, IMAGENET_MEAN, Pooling};

const PATCH: usize = 14;
const GRID: usize = 16;
const DEPTH: usize = 12;

pub(crate) struct Dinov2 {
    patch_embedding: Linear,
    starting_tokens: Vec<f32>,
    blocks: Vec<Block>,
    norm: LayerNorm,
    pooling: Pooling,
}

impl Dinov2 {
    pub fn load(checksum: &str, pooling: Pooling, place: Option<&Path>, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let bytes = match place {
            Some(place) => hub::read_local(place, checksum)?,
            None => hub::Hub::from_environment().fetch(checksum, progress)?,
        };
        Self::parse(&bytes, pooling)
            .map_err(|error| Error::Recipe(format!("the DINOv2 weights cannot be read: {error}")))
    }

    fn parse(bytes: &[u8], pooling: Pooling) -> std::result::Result<Self, SafeTensorError> {
        let checkpoint = Checkpoint(SafeTensors::deserialize(bytes)?);
        Ok(Self {
            patch_embedding: checkpoint.linear(&["embeddings.patch_embeddings.projection".into()], |_| 1.0)?,
            starting_tokens: checkpoint.starting_tokens(GRID)?,
            blocks: (0..DEPTH).map(|index| checkpoint.block(index)).collect::<std::result::Result<_, _>>()?,
            norm: checkpoint.norm("layernorm")?,
            pooling,
        })
    }
}

/// A row for each patch, in the order channel, y, x.
fn patches(picture: &Picture) -> Vec<f32> {
    let picture = picture.resized([GRID * PATCH; 2], Filter::Bicubic);
    let planes = [0, 1, 2].map(|c| picture.channel(c).map(|value| (value - IMAGENET_MEAN[c]) / IMAGENET_DEVIATION[c]));
    let mut values = Vec::with_capacity(3 * (GRID * PATCH).pow(2));
    for (left, top) in (0..GRID * GRID).map(|index| (index % GRID * PATCH, index / GRID * PATCH)) {
        planes.iter().for_each(|plane| (top..top + PATCH).for_each(|y| values.extend(&plane.row(y)[left..][..PATCH])));
    }
    values
}

/// The means of `count` equal runs of tokens.
fn pooled(tokens: &[f32], count: usize) -> Vec<f32> {
    let (mut means, run) = (vec![0.0; count * WIDTH], tokens.len() / count);
    for (mean, tokens) in means.chunks_exact_mut(WIDTH).zip(tokens.chunks_exact(run)) {
        tokens.chunks_exact(WIDTH).for_each(|token| add_scaled(mean, WIDTH as f32 / run as f32, token));
    }
    means
}

impl Backbone for Dinov2 {
    fn width(&self) -> usize {
        token_groups(self.pooling).iter().map(|group| group.length).sum()
    }

    fn embed(&self, picture: &Picture) -> Result<Vec<f32>> {
        let (mut tokens, mut buffer, mut scratch) = (self.starting_tokens.clone(), Vec::new(), Scratch::default());
        add_scaled(&mut tokens[WIDTH..], 1.0, self.patch_embedding.apply(&patches(picture), &mut buffer));
        let (all, mut stripes) = (1 + GRID * GRID, Vec::new());
        // The last block need not update tokens that nobody reads.
        let kept = if self.pooling == Pooling::Class { 1 } else { all };
        for (number, block) in (1..).zip(&self.blocks) {
            block.apply(&mut tokens, if number == DEPTH { kept } else { all }, &mut scratch);
            if self.pooling == Pooling::Stripes && STRIPED_BLOCKS.contains(&number) {
                stripes.extend(pooled(self.norm.apply(&tokens[WIDTH..], &mut buffer), STRIPES));
            }
        }
        let (class, patches) = self.norm.apply(&tokens[..kept * WIDTH], &mut buffer).split_at(WIDTH);
        let mean = if patches.is_empty() { Vec::new() } else { pooled(patches, 1) };
        Ok([class, &mean, &stripes].concat())
    }
}
