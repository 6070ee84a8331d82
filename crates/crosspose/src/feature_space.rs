//! The features that a model takes, and how their parts are weighted.

use crosspose_core::{CowRows, Rows, Vectors};
use crosspose_features::Recipe;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::extraction::{Batch, FULL, Purpose, read};
use crate::input::Input;
use crate::job::Job;

/// The features that a model takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeatureSpace {
    pub(crate) recipe: Option<Recipe>,
    pub(crate) groups: Vec<ScaledGroup>,
}

/// A run of values, and the factor that they are multiplied by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScaledGroup {
    pub length: usize,
    pub scale: f32,
}

impl FeatureSpace {
    /// How they are computed from an image; none if the model knows only ready vectors.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    /// The number of values for a sample.
    pub fn width(&self) -> usize {
        self.groups.iter().map(|group| group.length).sum()
    }

    /// Whether its subjects are faces that a detector finds.
    pub fn finds_faces(&self) -> bool {
        self.recipe.as_ref().is_some_and(|recipe| recipe.detector.is_some())
    }

    /// These features of every sample, to give back later as ready vectors. A skipped sample's row is NaN.
    pub fn extract(&self, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        let all = input.all();
        let batch = self.read(input, &all, Purpose::Features, job)?;
        Ok(spread(batch.features.into_owned(), &batch.rows, all.len()))
    }

    /// The subjects of those `rows` that can be read. It loads the networks, if `input` needs them.
    pub(crate) fn read<'a>(
        &self,
        input: &'a Input,
        rows: &[usize],
        purpose: Purpose,
        job: &Job<'_>,
    ) -> Result<Batch<'a>> {
        require_width(input, self.width(), "the model takes")?;
        input.require_images(rows, job)?;
        let recipe = self.recipe.as_ref().filter(|_| input.vectors().is_none());
        let extractor = recipe.map(|recipe| job.extractor(recipe)).transpose()?;
        read(input, rows, extractor.as_deref(), purpose, FULL, job)
    }

    /// Whether the two compute the same values from a sample, before those are weighted.
    pub(crate) fn reads_as(&self, other: &Self) -> bool {
        let [own_recipe, other_recipe] =
            [self, other].map(|space| space.recipe.as_ref().map(Recipe::fingerprint_bytes));
        self.width() == other.width() && own_recipe == other_recipe
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.groups.iter().any(|group| group.scale != 1.0)
    }

    pub(crate) fn weighted<'a>(&self, features: Rows<'a>) -> CowRows<'a> {
        if !self.is_weighted() {
            return features.into();
        }
        let scales: Vec<f32> =
            self.groups.iter().flat_map(|group| std::iter::repeat_n(group.scale, group.length)).collect();
        let mut weighted = CowRows::from(features).into_owned();
        for row in weighted.values_mut().chunks_exact_mut(scales.len()) {
            row.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
        }
        weighted.into()
    }
}

impl std::fmt::Display for FeatureSpace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.recipe {
            Some(recipe) => recipe.fmt(f),
            None => f.write_str("ready vectors"),
        }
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

/// Fails if the input has ready vectors of another width. `whose` says what has this one.
pub(crate) fn require_width(input: &Input, width: usize, whose: &str) -> Result<()> {
    match input.vectors().map(|(file, vectors)| (file, vectors.width())) {
        Some((file, found)) if found != width => {
            let problem = format!("these vectors have the wrong dimension: {found} values each, where {whose} {width}");
            Err(crosspose_dataset::Error::invalid(file, problem).into())
        }
        _ => Ok(()),
    }
}
