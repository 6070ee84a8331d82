//! What the caller knows about the features: which runs of values belong together.

use serde::{Deserialize, Serialize};

/// The layout of an image's values: plane after plane, each row after row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// The image's width and height, in pixels.
    pub side: usize,
    /// The number of planes: 1, or 3 for red, green and blue.
    pub planes: usize,
}

/// A run of consecutive features that are of one kind, such as a network's class token.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// The name that reports give the block.
    pub name: String,
    /// The number of values.
    pub length: usize,
    /// The layout of the values, if they are the pixels of an image.
    pub image: Option<ImageShape>,
}

impl Block {
    /// Whether the block has values, and as many as its image needs.
    pub(crate) fn is_consistent(&self) -> bool {
        self.length > 0 && self.image.is_none_or(|image| image.side.pow(2) * image.planes == self.length)
    }
}
