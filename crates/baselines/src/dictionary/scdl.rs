//! Wang, Zhang, Liang and Pan, "Semi-coupled dictionary learning with applications to image super-resolution and
//! photo-sketch synthesis", CVPR 2012.

use crosspose_core::{Fit, Fitted, Progress, Result, TrainingSet};
use crosspose_linalg::{Mat, product};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DictionaryModel, Domain, Link, SparseCoding, regress, residual};

/// Semi-coupled dictionary learning: a linear map `W` predicts the frontal code from the other. The link's cost is
/// `alpha (|frontal codes - other codes W|² + ridge |W|²)`. Samples are compared as synthesised frontal features.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scdl {
    /// The dictionaries and their link.
    #[serde(flatten)]
    pub coding: SparseCoding,
}

struct Prediction {
    alpha: f64,
    shift: f64,
}

impl Link for Prediction {
    fn improve(&mut self, other: &mut Domain, frontal: &mut Domain) -> Result<f64> {
        let map = regress(&other.codes, &frontal.codes, self.shift)?;
        other.improve_codes(self.alpha, Some(&map), &frontal.codes);
        frontal.improve_codes(self.alpha, None, &product(other.codes.as_ref(), map.as_ref()));
        Ok(self.alpha * (residual(&other.codes, &map, &frontal.codes) + self.shift * map.squared_norm_l2()))
    }

    fn outputs(&self, other: &Domain, frontal: &Domain) -> Result<[Mat<f64>; 2]> {
        let map = regress(&other.codes, &frontal.codes, self.shift)?;
        Ok([product(map.as_ref(), frontal.dictionary.as_ref()), frontal.dictionary.clone()])
    }
}

impl Fit for Scdl {
    type Model = DictionaryModel;

    fn check(&self) -> Result<()> {
        self.coding.check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DictionaryModel>> {
        self.check()?;
        self.coding.fit(data, progress, |shift| Prediction { alpha: self.coding.alpha, shift })
    }
}
