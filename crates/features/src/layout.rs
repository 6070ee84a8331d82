//! Which of a recipe's values are of which kind.

use std::path::Path;

use crate::error::Result;
use crate::extractor::{Backbone, SIFT_GRID, load};
use crate::recipe::{Part, Pooling, Recipe};
use crate::{fcprf, sift};

/// The number of values in one of DINOv2's tokens.
pub(crate) const TOKEN_WIDTH: usize = 384;
pub(crate) const STRIPES: usize = 4;
/// DINOv2's blocks, from 1, whose tokens are pooled in stripes.
pub(crate) const STRIPED_BLOCKS: [usize; 3] = [4, 8, 12];

/// A run of a part's values that are of one kind, such as a class token beside a pooled one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// For reports.
    pub name: String,
    /// The number of values.
    pub length: usize,
    /// The side of the square planes that the values fill, if they are an image.
    pub side: Option<usize>,
}

impl Recipe {
    /// Each part's runs of values. Only an ONNX network has to be loaded for that, as [`crate::Extractor::new`] does.
    pub fn groups(&self, weights: Option<&Path>) -> Result<Vec<Vec<Group>>> {
        let of_part = |part: &Part| match part {
            Part::Onnx { .. } => Ok(groups(part, load(part, weights, &|_, _| {})?.as_deref())),
            _ => Ok(groups(part, None)),
        };
        self.parts.iter().map(of_part).collect()
    }
}

pub(crate) fn groups(part: &Part, network: Option<&dyn Backbone>) -> Vec<Group> {
    let whole = |length, side| vec![Group { name: part.to_string(), length, side }];
    match *part {
        Part::Pixels { side } | Part::Depth { side } => whole(side * side, Some(side)),
        Part::Color { side } => whole(3 * side * side, Some(side)),
        Part::Sift { landmarks, .. } => whole(sift::LENGTH * landmarks.unwrap_or(SIFT_GRID * SIFT_GRID), None),
        Part::Fcprf => whole(fcprf::width(), None),
        Part::Dinov2 { pooling, .. } => token_groups(pooling),
        Part::Onnx { .. } => {
            vec![Group { name: "onnx".into(), length: network.map_or(0, Backbone::width), side: None }]
        }
    }
}

pub(crate) fn token_groups(pooling: Pooling) -> Vec<Group> {
    let group =
        |name: &str, tokens: usize| Group { name: format!("dinov2 {name}"), length: tokens * TOKEN_WIDTH, side: None };
    let mut groups = vec![group("class token", 1)];
    groups.extend((pooling != Pooling::Class).then(|| group("mean patch", 1)));
    if pooling == Pooling::Stripes {
        groups.extend(STRIPED_BLOCKS.map(|block| group(&format!("stripes of block {block}"), STRIPES)));
    }
    groups
}
