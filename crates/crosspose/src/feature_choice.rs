//! Which features to compute, and their defaults.

use std::sync::Arc;

use crosspose_core::Vectors;
use crosspose_dataset::{MAX_WIDTH, Split};
use crosspose_features::{Extractor, Group, Point, Pooling, Recipe, RecipeOptions, Resolution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::extraction::{Purpose, downscaled, is_softened, read};
use crate::feature_layout::FeatureLayout;
use crate::feature_space::{require_width, spread};
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::options::{Declaration, Declared, declarations_of};

/// The features to train on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FeatureChoice {
    /// Any of pixels, color, sift, depth, fcprf, dinov2, face and onnx:FILE, joined by +. By default dinov2 for auto and
    /// cosine, and pixels for the other methods; with `faces`, face+dinov2 for auto and face for the others. Beside ready
    /// vectors it says how they were made, so that the model can take images later.
    #[serde(rename = "features")]
    pub names: Option<String>,
    /// Each joined part's share of the distance, once all are brought to equal variance, such as 1,0.25. By default equal.
    #[serde(rename = "feature_weights")]
    pub weights: Vec<f64>,
    /// What refines them.
    #[serde(flatten)]
    pub options: RecipeOptions,
    /// Train on a third of the images at low resolution, so that low-resolution probes match too. By default only for
    /// auto on a network's features.
    pub soften: Option<bool>,
}

impl Declared for FeatureChoice {
    fn declarations() -> Vec<Declaration> {
        declarations_of::<Self>("Feature options")
    }
}

impl FeatureChoice {
    /// The features with these names, and default options.
    pub fn named(names: &str) -> Self {
        Self { names: Some(names.into()), ..Self::default() }
    }

    /// The features of every sample, by default those of `auto`, to give back later as ready vectors. Images are first
    /// shrunk by `downscale` and enlarged again. A skipped sample's row is NaN.
    pub fn extract(&self, input: &Input, downscale: Option<f64>, job: &Job<'_>) -> Result<Vectors> {
        let for_training = [("feature_weights", !self.weights.is_empty()), ("soften", self.soften.is_some())];
        if let Some((name, _)) = for_training.into_iter().find(|(_, is_given)| *is_given) {
            return Err(Error::unused_option(name, "until training"));
        }
        let resolution = downscale.map_or(Ok(Resolution::Full), downscaled)?;
        let all = input.all();
        let training = input.listing.select(Split::Train).unwrap_or_else(|_| all.clone());
        input.require_images(&all, job)?;
        let (_, extractor) = self.or_default_for(Method::Auto, input).open(input, &training, job)?;
        let batch = read(input, &all, extractor.as_deref(), Purpose::Features, &|_| resolution, job)?;
        Ok(spread(batch.features.into_owned(), &batch.rows, all.len()))
    }

    /// With what was left open filled in to suit `method`.
    pub(crate) fn or_default_for(&self, method: Method, input: &Input) -> Self {
        let mut choice = self.clone();
        if input.vectors().is_some() {
            return choice;
        }
        let is_auto = method == Method::Auto;
        let default = match (self.options.faces, method) {
            (true, Method::Auto) => "face+dinov2",
            (true, _) => "face",
            (false, Method::Auto | Method::Cosine) => "dinov2",
            (false, _) => "pixels",
        };
        let names = choice.names.get_or_insert_with(|| default.into());
        choice.soften.get_or_insert(is_auto && ["dinov2", "onnx"].iter().any(|kind| Recipe::includes(names, kind)));
        if Recipe::includes(names, "dinov2") {
            choice.options.pooling.get_or_insert(if is_auto { Pooling::Stripes } else { Pooling::Class });
        }
        choice
    }

    /// Whether the subjects of `input` will be faces that a detector finds.
    pub(crate) fn finds_faces(&self, input: &Input) -> bool {
        input.vectors().is_none() && Recipe::finds_faces(self.names.as_deref().unwrap_or_default(), &self.options)
    }

    /// The resolution at which a sample trains.
    pub(crate) fn resolution(&self, input: &Input, row: usize) -> Resolution {
        let is_soft = self.soften == Some(true) && is_softened(&input.listing.records()[row]);
        if is_soft { Resolution::Soft } else { Resolution::Full }
    }

    /// Lays the features out, and loads their networks if there are images to read. `training` are the rows whose
    /// landmarks set the recipe's shape.
    pub(crate) fn open(
        &self,
        input: &Input,
        training: &[usize],
        job: &Job<'_>,
    ) -> Result<(FeatureLayout, Option<Arc<Extractor>>)> {
        let Some(names) = self.names.as_deref() else {
            if *self != Self::default() {
                let expected = "given beside the other feature options, since ready vectors are taken as they are";
                return Err(Error::invalid_option("features", "missing", expected));
            }
            return Ok((FeatureLayout::of_vectors(input.vector_width().unwrap_or(0)), None));
        };
        let shapes =
            if Recipe::wants_landmarks(names, &self.options) { shapes(input, training, job)? } else { Vec::new() };
        let recipe_with = |pooling| {
            Recipe::new(names, &RecipeOptions { pooling, ..self.options.clone() }, &shapes, Some(&job.weights))
        };
        let mut recipe = recipe_with(self.options.pooling)?;
        let weights = if self.weights.is_empty() { vec![1.0; recipe.parts.len()] } else { self.weights.clone() };
        if weights.len() != recipe.parts.len() || !weights.iter().all(|weight| (1e-6..=1e6).contains(weight)) {
            let expected = format!("one positive number for each part of {recipe}");
            return Err(Error::invalid_option("feature_weights", format!("{weights:?}"), expected));
        }
        let Some(width) = input.vector_width() else {
            let extractor = job.extractor(&recipe)?;
            if extractor.width() > MAX_WIDTH {
                let found = format!("{recipe}, of {} values for each sample", extractor.width());
                let expected =
                    format!("within the limit of {MAX_WIDTH} values; lower `image_size`, or use fewer parts");
                return Err(Error::invalid_option("features", found, expected));
            }
            return Ok((FeatureLayout::of_recipe(recipe, extractor.groups(), &weights), Some(extractor)));
        };

        // Ready vectors show by their length how they were pooled.
        let width_of = |groups: &[Vec<Group>]| groups.iter().flatten().map(|group| group.length).sum::<usize>();
        let mut groups = recipe.groups(Some(&job.weights))?;
        let is_pooling_open = self.options.pooling.is_none() && Recipe::includes(names, "dinov2");
        for pooling in [Pooling::Stripes, Pooling::Mean] {
            if is_pooling_open && width_of(&groups) != width {
                recipe = recipe_with(Some(pooling))?;
                groups = recipe.groups(Some(&job.weights))?;
            }
        }
        require_width(input, width_of(&groups), &format!("the features {recipe} have"))?;
        Ok((FeatureLayout::of_recipe(recipe, groups, &weights), None))
    }
}

/// The landmarks of those rows that have them.
fn shapes(input: &Input, rows: &[usize], job: &Job<'_>) -> Result<Vec<Vec<Point>>> {
    let mut shapes = Vec::new();
    for &row in rows {
        match input.landmarks(row, || Ok(input.image(row)?.size())) {
            Ok(shape) => shapes.extend(shape),
            // It is reported, and skipped, when its image is read.
            Err(_) if job.skip_broken.is_some() => {}
            Err(error) => return Err(error.at(input.listing.place(row))),
        }
    }
    Ok(shapes)
}
