//! DINOv2 small (Oquab et al., 2023): a ViT-S/14, run on 224 x 224 pixels.

mod checkpoint;
mod layers;

use crosspose_linalg::{Vectors, axpy};
use safetensors::{SafeTensorError, SafeTensors};

use self::checkpoint::Checkpoint;
use self::layers::{Block, LayerNorm, Linear, Scratch, WIDTH};
use crate::error::{Error, Result};
use crate::file::WeightsFile;
use crate::published::DINOV2_SMALL;

/// The side of a patch in pixels.
const PATCH: usize = 14;
/// The number of patches along a side of the image.
const GRID: usize = 16;
/// The class token and a token for each patch.
const TOKENS: usize = 1 + GRID * GRID;

/// The vision transformer DINOv2 small. Its input is [`Dinov2::SIDE`] rows of as many pixels, each red, green and blue,
/// normalised as for ImageNet.
pub struct Dinov2 {
    patch_embedding: Linear,
    position_embeddings: Vec<f32>,
    blocks: Vec<Block>,
    norm: LayerNorm,
}

impl Dinov2 {
    /// The side of the input in pixels.
    pub const SIDE: usize = GRID * PATCH;
    /// The number of values in a token.
    pub const WIDTH: usize = WIDTH;
    /// The number of blocks.
    pub const DEPTH: usize = 12;

    /// Loads the weights [`DINOV2_SMALL`], and refuses any others.
    pub fn load(file: &WeightsFile) -> Result<Self> {
        let failed = |cause| Error::Checkpoint { file: file.path().into(), cause };
        if file.sha256() != DINOV2_SMALL.sha256 {
            return Err(failed(format!("they are not those of {}", DINOV2_SMALL.repository)));
        }
        Self::parse(file.bytes()).map_err(|error| failed(error.to_string()))
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, SafeTensorError> {
        let checkpoint = Checkpoint(SafeTensors::deserialize(bytes)?);
        Ok(Self {
            patch_embedding: checkpoint.linear(&["embeddings.patch_embeddings.projection".into()], |_| 1.0)?,
            position_embeddings: checkpoint.position_embeddings(GRID)?,
            blocks: (0..Self::DEPTH).map(|index| checkpoint.block(index)).collect::<std::result::Result<_, _>>()?,
            norm: checkpoint.norm("layernorm")?,
        })
    }

    /// The class token after the last block and the final layer norm.
    ///
    /// # Panics
    /// If `pixels` is not of the input's size.
    pub fn class_token(&self, pixels: &[f32]) -> Vec<f32> {
        let mut tokens = self.embed_patches(pixels);
        let mut scratch = Scratch::default();
        for (number, block) in (1..).zip(&self.blocks) {
            // The last block need not update tokens that nobody reads.
            block.apply(&mut tokens, if number == Self::DEPTH { 1 } else { TOKENS }, &mut scratch);
        }
        self.normalised(&tokens[..WIDTH])
    }

    /// The tokens after each of the `blocks`, which count from 1 and ascend, passed through the final layer norm. The
    /// class token comes first, and then the patches' tokens, row after row.
    ///
    /// # Panics
    /// If `pixels` is not of the input's size.
    pub fn intermediate_layers(&self, pixels: &[f32], blocks: &[usize]) -> Vec<Vectors> {
        let mut tokens = self.embed_patches(pixels);
        let mut scratch = Scratch::default();
        let mut layers = Vec::new();
        for (number, block) in (1..).zip(&self.blocks) {
            block.apply(&mut tokens, TOKENS, &mut scratch);
            if blocks.contains(&number) {
                layers.push(Vectors::new(self.normalised(&tokens), WIDTH));
            }
        }
        layers
    }

    fn embed_patches(&self, pixels: &[f32]) -> Vec<f32> {
        let mut tokens = self.position_embeddings.clone();
        axpy(&mut tokens[WIDTH..], 1.0, self.patch_embedding.apply(&patches(pixels), &mut Vec::new()));
        tokens
    }

    fn normalised(&self, tokens: &[f32]) -> Vec<f32> {
        let mut normalised = Vec::new();
        self.norm.apply(tokens, &mut normalised);
        normalised
    }
}

/// A row for each patch, in the order channel, y, x.
fn patches(pixels: &[f32]) -> Vec<f32> {
    assert_eq!(pixels.len(), 3 * Dinov2::SIDE * Dinov2::SIDE);
    let (pixels, _) = pixels.as_chunks::<3>();
    let mut values = Vec::with_capacity(3 * pixels.len());
    for patch in 0..GRID * GRID {
        let [left, top] = [patch % GRID * PATCH, patch / GRID * PATCH];
        for channel in 0..3 {
            for y in top..top + PATCH {
                values.extend(pixels[y * Dinov2::SIDE + left..][..PATCH].iter().map(|pixel| pixel[channel]));
            }
        }
    }
    values
}
