//! Which features to train on, and their defaults.

use crosspose_auto::{Block, ImageShape};
use crosspose_core::Vectors;
use crosspose_dataset::{Split, read_landmarks};
use crosspose_features::{Group, Pooling, Recipe, RecipeOptions};

use crate::error::{Error, Result};
use crate::extraction::{Treatment, is_softened};
use crate::feature_space::{FeatureReader, require_width};
use crate::input::Input;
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

impl FeatureChoice {
    /// With what was left open filled in to suit `method`.
    pub(crate) fn or_default_for(&self, method: Method, input: &Input) -> Self {
        let mut choice = self.clone();
        if input.ready().is_none() {
            let (names, pooling) =
                if method == Method::Auto { ("dinov2", Pooling::Stripes) } else { ("pixels", Pooling::Class) };
            let names = choice.names.get_or_insert_with(|| names.into());
            choice.soften.get_or_insert(
                method == Method::Auto && ["dinov2", "onnx"].iter().any(|kind| Recipe::includes(names, kind)),
            );
            if Recipe::includes(names, "dinov2") {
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
        let training = input.listing.select(Split::Train).unwrap_or_else(|_| input.all());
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
            return Ok(FeatureReader { recipe: None, extractor: None, groups: vec![(whole, 1.0)] });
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
        let mut recipe = Recipe::new(names, &self.options, &shapes)?;
        let weights = if self.weights.is_empty() { vec![1.0; recipe.parts.len()] } else { self.weights.clone() };
        if weights.len() != recipe.parts.len() || !weights.iter().all(|weight| (1e-6..=1e6).contains(weight)) {
            return Err(Error::Options(format!(
                "--feature-weights needs one positive number for each part of {recipe}"
            )));
        }
        let extractor = input.ready().is_none().then(|| job.extractor(&recipe)).transpose()?;
        let mut groups = match &extractor {
            Some(extractor) => extractor.groups(),
            None => recipe.groups(job.weights.as_deref())?,
        };
        let width = |groups: &[Vec<Group>]| groups.iter().flatten().map(|group| group.length).sum();
        // Ready vectors show by their length how they were pooled.
        for pooling in [Pooling::Stripes, Pooling::Mean].into_iter().filter(|_| self.options.pooling.is_none()) {
            if Recipe::includes(names, "dinov2") && input.ready().is_some_and(|(_, found)| found != width(&groups)) {
                recipe =
                    Recipe::new(names, &RecipeOptions { pooling: Some(pooling), ..self.options.clone() }, &shapes)?;
                groups = recipe.groups(job.weights.as_deref())?;
            }
        }
        require_width(input, width(&groups), &format!("the features {recipe} have"))?;
        let block = |Group { name, length, side }| Block {
            name,
            length,
            image: side.map(|side| ImageShape { side, planes: length / side.pow(2) }),
        };
        let weigh = |(groups, weight): (Vec<_>, f64)| {
            let share = weight / groups.len() as f64;
            groups.into_iter().map(move |group| (block(group), share))
        };
        let groups = groups.into_iter().zip(weights).flat_map(weigh).collect();
        Ok(FeatureReader { recipe: Some(recipe), extractor, groups })
    }
}
