//! Wang, Zhang, Liang and Pan, "Semi-coupled dictionary learning with applications to image super-resolution and
//! photo-sketch synthesis", CVPR 2012.

use crosspose_core::{Fit, Fitted, Progress, Result, TrainingSet};
use crosspose_linalg::{Mat, product};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coding::{Link, SparseCoding};
use super::domain::Domain;
use super::model::DictionaryModel;
use super::regression::{ridge_regression, squared_error};

/// Semi-coupled dictionary learning: a linear map `W` predicts the frontal code from the other. The link's cost is
/// `alpha (|frontal codes - other codes W|² + ridge |W|²)`. Samples are compared as synthesised frontal features.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scdl {
    /// The dictionaries and their link.
    #[serde(flatten)]
    pub coding: SparseCoding,
}

/// SCDL's link, which predicts one code from the other.
struct Prediction {
    alpha: f64,
    /// The ridge in absolute terms.
    shift: f64,
}

impl Link for Prediction {
    fn update(&mut self, other: &mut Domain, frontal: &mut Domain) -> Result<f64> {
        let map = ridge_regression(&other.codes, &frontal.codes, self.shift)?;
        other.update_codes(self.alpha, &map, &frontal.codes);
        let predicted = product(other.codes.as_ref(), map.as_ref());
        frontal.update_codes(self.alpha, &Mat::identity(map.ncols(), map.ncols()), &predicted);
        Ok(self.alpha * (squared_error(&other.codes, &map, &frontal.codes) + self.shift * map.squared_norm_l2()))
    }

    fn outputs(&self, other: &Domain, frontal: &Domain) -> Result<[Mat<f64>; 2]> {
        let map = ridge_regression(&other.codes, &frontal.codes, self.shift)?;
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
