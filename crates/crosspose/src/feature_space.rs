//! Which features a model takes, and how their parts are weighed.

use std::borrow::Cow;

use crosspose_auto::{Block, ImageShape};
use crosspose_core::{Rows, Vectors};
use crosspose_dataset::{Split, read_landmarks};
use crosspose_features::{Extractor, Pooling, Recipe, RecipeOptions};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::extraction::{Treatment, Treatments, is_softened};
use crate::input::{Batch, Input};
use crate::job::Job;
use crate::method::Method;

/// The features to train on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FeatureChoice {
    /// Such as `dinov2+color`. By default `dinov2` for `auto`, and the papers' `pixels` for the other methods. Beside
    /// ready vectors, it says how they were made, so that the model can take images later.
    pub names: Option<String>,
    /// What refines them.
    pub options: RecipeOptions,
    /// Each part's share of the distance, once all are brought to equal variance. By default equal.
    pub weights: Vec<f64>,
    /// Train on a third of the images at low resolution, so that low-resolution probes match too. By default only for
    /// `auto` on a network's features.
    pub soften: Option<bool>,
}

/// A choice with its networks loaded.
pub(crate) struct FeatureReader {
    extractor: Option<Extractor>,
    /// Each run of values, and its weight.
    groups: Vec<(Block, f64)>,
}

impl FeatureChoice {
    /// With what was left open filled in to suit `method`.
    pub(crate) fn or_default_for(&self, method: Method, input: &Input) -> Self {
        let mut choice = self.clone();
        if input.ready().is_none() {
            let (names, pooling) =
                if method == Method::Auto { ("dinov2", Pooling::Stripes) } else { ("pixels", Pooling::Class) };
            let names = choice.names.get_or_insert_with(|| names.into()).to_lowercase();
            choice
                .soften
                .get_or_insert(method == Method::Auto && ["dinov2", "onnx:"].iter().any(|name| names.contains(name)));
            if names.contains("dinov2") {
                choice.options.pooling.get_or_insert(pooling);
            }
        }
        choice
    }

    /// What is done to a sample's image when it trains.
    pub(crate) fn treatment(&self, input: &Input, row: usize) -> Treatment {
        if self.soften == Some(true) && is_softened(&input.listing.records()[row]) {
            Treatment::Soften
        } else {
            Treatment::None
        }
    }

    /// The features of every sample, by default those of `auto`, to give back later as ready vectors. Images are first
    /// shrunk by `downscale` and enlarged again. A skipped sample's row is NaN.
    pub fn extract(&self, input: &Input, downscale: Option<f64>, job: &Job<'_>) -> Result<Vectors> {
        if !self.weights.is_empty() {
            return Err(Error::Options(
                "features are extracted before they are weighed; give --feature-weights to train".into(),
            ));
        }
        let treatment = downscale.map_or(Ok(Treatment::None), Treatment::degrade)?;
        let training =
            input.listing.select(Split::Train).unwrap_or_else(|_| (0..input.listing.records().len()).collect());
        self.or_default_for(Method::Auto, input).open(input, &training, job)?.read_all(input, treatment, job)
    }

    /// `training` are the rows whose landmarks set the recipe's shape.
    pub(crate) fn open(&self, input: &Input, training: &[usize], job: &Job<'_>) -> Result<FeatureReader> {
        let Some(names) = self.names.as_deref() else {
            if *self != Self::default() {
                return Err(Error::Options(
                    "feature options need --features; ready vectors are taken as they are".into(),
                ));
            }
            let whole =
                Block { name: "features".into(), length: input.ready().map_or(0, |(_, width)| width), image: None };
            return Ok(FeatureReader { extractor: None, groups: vec![(whole, 1.0)] });
        };
        let mut shapes = Vec::new();
        if Recipe::wants_landmarks(names, &self.options) {
            for (row, file) in training.iter().filter_map(|&row| Some((row, input.listing.landmarks_path(row)?))) {
                match read_landmarks(&file) {
                    Ok(shape) => shapes.push(shape),
                    // It is reported, and skipped, when its image is read.
                    Err(_) if job.skip_broken.is_some() => {}
                    Err(error) => return Err(Error::from(error).at(input.listing.place(row))),
                }
            }
        }
        let recipe = Recipe::new(names, &self.options, &shapes)?;
        let weights = if self.weights.is_empty() { vec![1.0; recipe.parts.len()] } else { self.weights.clone() };
        if weights.len() != recipe.parts.len() || !weights.iter().all(|weight| (1e-6..=1e6).contains(weight)) {
            return Err(Error::Options(format!(
                "--feature-weights needs one positive number for each part of {recipe}"
            )));
        }
        let mut extractor = load(&recipe, job)?;
        // Ready vectors show by their length how they were pooled.
        for pooling in [Pooling::Stripes, Pooling::Mean].into_iter().filter(|_| self.options.pooling.is_none()) {
            if names.to_lowercase().contains("dinov2")
                && input.ready().is_some_and(|(_, width)| width != extractor.width())
            {
                extractor = load(
                    &Recipe::new(names, &RecipeOptions { pooling: Some(pooling), ..self.options.clone() }, &shapes)?,
                    job,
                )?;
            }
        }
        require_width(input, extractor.width(), &format!("the features {recipe} have"))?;
        let block = |crosspose_features::Group { name, length, side }| Block {
            name,
            length,
            image: side.map(|side| ImageShape { side, planes: length / side.pow(2) }),
        };
        let weigh = |(groups, weight): (Vec<_>, f64)| groups.into_iter().map(move |group| (block(group), weight));
        let groups = extractor.groups().into_iter().zip(weights).flat_map(weigh).collect();
        Ok(FeatureReader { groups, extractor: Some(extractor) })
    }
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

fn load(recipe: &Recipe, job: &Job<'_>) -> Result<Extractor> {
    let report = |done: u64, total: u64| {
        drop(job.progress.step("downloading weights (KiB)", done as usize >> 10, total as usize >> 10))
    };
    Ok(Extractor::new(recipe, job.weights.as_deref(), &report)?)
}

fn require_width(input: &Input, width: usize, whose: &str) -> Result<()> {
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
        input.read(rows, self.extractor.as_ref(), treatment, job)
    }

    fn read_all(&self, input: &Input, treatment: Treatment, job: &Job<'_>) -> Result<Vectors> {
        let all: Vec<usize> = (0..input.listing.records().len()).collect();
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
        FeatureSpace { recipe: self.extractor.as_ref().map(|extractor| extractor.recipe().clone()), groups }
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
    pub fn ready(width: usize) -> Self {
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
            self.recipe.as_ref().filter(|_| input.ready().is_none()).map(|recipe| load(recipe, job)).transpose()?;
        Ok(FeatureReader { extractor, groups: Vec::new() })
    }

    pub(crate) fn weigh(&self, features: &mut Cow<'_, Vectors>) {
        if self.groups.iter().any(|group| group.scale != 1.0) {
            let scales: Vec<f32> =
                self.groups.iter().flat_map(|group| std::iter::repeat_n(group.scale, group.length)).collect();
            for row in features.to_mut().values_mut().chunks_exact_mut(scales.len()) {
                row.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
            }
        }
    }
}
