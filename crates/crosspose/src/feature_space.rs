//! The features that a model takes, and how their parts are weighed.

use std::sync::Arc;

use crosspose_auto::Block;
use crosspose_core::{CowRows, Rows, Vectors};
use crosspose_features::{Extractor, Recipe};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::extraction::{Treatment, Treatments};
use crate::input::{Batch, Input};
use crate::job::Job;

/// Features, with their networks loaded if there are images to read.
pub(crate) struct FeatureReader {
    pub recipe: Option<Recipe>,
    pub extractor: Option<Arc<Extractor>>,
    /// Each run of values, and its weight.
    pub groups: Vec<(Block, f64)>,
}

/// Rows at their places among `count`, with NaN between.
pub(crate) fn spread(values: Vectors, rows: &[usize], count: usize) -> Vectors {
    if rows.len() == count {
        return values;
    }
    let mut all = Vectors::new(vec![f32::NAN; count * values.width()], values.width());
    rows.iter().zip(values.rows().iter()).for_each(|(&row, values)| all.row_mut(row).copy_from_slice(values));
    all
}

pub(crate) fn require_width(input: &Input, width: usize, whose: &str) -> Result<()> {
    match input.ready() {
        Some((file, found)) if found != width => {
            let problem = format!("these vectors have the wrong dimension: {found} values each, where {whose} {width}");
            Err(crosspose_dataset::Error::invalid(file, problem).into())
        }
        _ => Ok(()),
    }
}

impl FeatureReader {
    pub fn read<'a>(
        &self,
        input: &'a Input,
        rows: &[usize],
        treatment: Treatments<'_>,
        job: &Job<'_>,
    ) -> Result<Batch<'a>> {
        input.read(rows, self.extractor.as_deref(), treatment, job)
    }

    pub fn read_all(&self, input: &Input, treatment: Treatment, job: &Job<'_>) -> Result<Vectors> {
        let all = input.all();
        input.check(&all, job)?;
        let batch = self.read(input, &all, &|_| treatment, job)?;
        Ok(spread(batch.features.into_owned(), &batch.rows, all.len()))
    }

    pub fn layout(&self) -> Vec<Block> {
        self.groups.iter().map(|(block, _)| block.clone()).collect()
    }

    /// Scales each of several runs of values to a total variance, over `training`, equal to its weight.
    pub fn space(&self, training: Rows<'_>) -> FeatureSpace {
        let (mut groups, mut start) = (Vec::new(), 0);
        for &(Block { length, .. }, weight) in &self.groups {
            let variance = if self.groups.len() > 1 { total_variance(training, start, length) } else { 0.0 };
            groups
                .push(Group { length, scale: if variance > 1e-20 { (weight / variance).sqrt() as f32 } else { 1.0 } });
            start += length;
        }
        FeatureSpace { recipe: self.recipe.clone(), groups }
    }
}

fn total_variance(rows: Rows<'_>, start: usize, length: usize) -> f64 {
    let values = || rows.iter().map(|row| row[start..][..length].iter().map(|&value| f64::from(value)));
    let (mut means, count) = (vec![0.0; length], rows.len().max(1) as f64);
    values().for_each(|row| means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / count));
    values().flat_map(|row| row.zip(&means).map(|(value, mean)| (value - mean).powi(2))).sum::<f64>() / count
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Group {
    length: usize,
    scale: f32,
}

/// The features that a model takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeatureSpace {
    recipe: Option<Recipe>,
    groups: Vec<Group>,
}

impl FeatureSpace {
    /// Ready vectors of `width` values, taken as they are.
    pub(crate) fn ready(width: usize) -> Self {
        Self { recipe: None, groups: vec![Group { length: width, scale: 1.0 }] }
    }

    /// How they are computed from an image; none if the model knows only ready vectors.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    /// The number of values for a sample.
    pub fn width(&self) -> usize {
        self.groups.iter().map(|group| group.length).sum()
    }

    /// These features of every sample, to give back later as ready vectors. A skipped sample's row is NaN.
    pub fn extract(&self, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        self.open(input, job)?.read_all(input, Treatment::None, job)
    }

    /// Loads the networks, if `input` will need them.
    pub(crate) fn open(&self, input: &Input, job: &Job<'_>) -> Result<FeatureReader> {
        require_width(input, self.width(), "the model takes")?;
        let extractor =
            self.recipe.as_ref().filter(|_| input.ready().is_none()).map(|recipe| job.extractor(recipe)).transpose()?;
        Ok(FeatureReader { recipe: self.recipe.clone(), extractor, groups: Vec::new() })
    }

    pub(crate) fn weigh<'a>(&self, features: CowRows<'a>) -> CowRows<'a> {
        if self.groups.iter().all(|group| group.scale == 1.0) {
            return features;
        }
        let scales: Vec<f32> =
            self.groups.iter().flat_map(|group| std::iter::repeat_n(group.scale, group.length)).collect();
        let mut weighed = features.into_owned();
        for row in weighed.values_mut().chunks_exact_mut(scales.len()) {
            row.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
        }
        weighed.into()
    }
}
