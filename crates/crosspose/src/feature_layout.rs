//! What the values of chosen features are, before any training data is seen.

use crosspose_auto::{Block, ImageShape};
use crosspose_core::Rows;
use crosspose_features::{Group, Part, Recipe};

use crate::error::Result;
use crate::feature_space::{FeatureSpace, ScaledGroup};
use crate::job::Job;

/// A recipe's runs of values, with each one's share of the distance.
#[derive(Debug, Clone)]
pub(crate) struct FeatureLayout {
    pub recipe: Option<Recipe>,
    pub blocks: Vec<Block>,
    shares: Vec<f64>,
    /// The number of leading values that `cosine` compares.
    pub cosine_width: usize,
}

impl FeatureLayout {
    /// Ready vectors, taken as they are.
    pub fn of_vectors(width: usize) -> Self {
        let whole = Block { name: "features".into(), length: width, image: None };
        Self { recipe: None, blocks: vec![whole], shares: vec![1.0], cosine_width: width }
    }

    /// `groups` and `weights` have an entry for each of the recipe's parts. A part's groups share its weight equally.
    ///
    /// With no training, a face network is best left alone, and so is DINOv2's class token: what is joined to those
    /// only helps once it is learned on. So `cosine` compares just them.
    pub fn of_recipe(recipe: Recipe, groups: Vec<Vec<Group>>, weights: &[f64]) -> Self {
        let mut blocks = Vec::new();
        let mut shares = Vec::new();
        for (groups, weight) in groups.into_iter().zip(weights) {
            shares.extend(std::iter::repeat_n(weight / groups.len() as f64, groups.len()));
            blocks.extend(groups.into_iter().map(|Group { name, length, side }| Block {
                name,
                length,
                image: side.map(|side| ImageShape { side, planes: length / side.pow(2) }),
            }));
        }
        let cosine_width = match recipe.parts[..] {
            [Part::Face { .. }, ..] | [Part::Dinov2 { .. }] => blocks[0].length,
            _ => blocks.iter().map(|block| block.length).sum(),
        };
        Self { recipe: Some(recipe), blocks, shares, cosine_width }
    }

    /// The layout of a model's features, with its parts weighted equally.
    pub fn of_space(space: &FeatureSpace, job: &Job<'_>) -> Result<Self> {
        Ok(match space.recipe() {
            None => Self::of_vectors(space.width()),
            // Learning from stored features needs no network, and one run of values needs none to be laid out.
            Some(recipe @ Recipe { parts, .. }) if matches!(parts[..], [Part::Face { .. } | Part::Onnx { .. }]) => {
                let group = Group { name: parts[0].kind().into(), length: space.width(), side: None };
                Self::of_recipe(recipe.clone(), vec![vec![group]], &[1.0])
            }
            Some(recipe) => {
                Self::of_recipe(recipe.clone(), recipe.groups(Some(&job.weights))?, &vec![1.0; recipe.parts.len()])
            }
        })
    }

    pub fn width(&self) -> usize {
        self.blocks.iter().map(|block| block.length).sum()
    }

    /// Scales each of several runs of values to a total variance, over `training`, that equals its share.
    pub fn space(&self, training: Rows<'_>) -> FeatureSpace {
        let mut groups = Vec::new();
        let mut start = 0;
        for (&Block { length, .. }, share) in self.blocks.iter().zip(&self.shares) {
            let variance = if self.blocks.len() > 1 { total_variance(training, start, length) } else { 0.0 };
            let scale = if variance > 1e-20 { (share / variance).sqrt() as f32 } else { 1.0 };
            groups.push(ScaledGroup { length, scale });
            start += length;
        }
        FeatureSpace { recipe: self.recipe.clone(), groups }
    }
}

fn total_variance(rows: Rows<'_>, start: usize, length: usize) -> f64 {
    let values = || rows.iter().map(|row| row[start..][..length].iter().map(|&value| f64::from(value)));
    let count = rows.len().max(1) as f64;
    let mut means = vec![0.0; length];
    values().for_each(|row| means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / count));
    values().flat_map(|row| row.zip(&means).map(|(value, mean)| (value - mean).powi(2))).sum::<f64>() / count
}
