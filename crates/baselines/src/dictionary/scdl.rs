//! Wang, Zhang, Liang and Pan, "Semi-coupled dictionary learning with applications to image super-resolution and
//! photo-sketch synthesis", CVPR 2012.

use crosspose_core::{Fit, Fitted, Progress, Result, TrainingSet};
use crosspose_linalg::{Mat, product};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coding::SparseCoding;
use super::domain::Domain;
use super::link::{Coupling, Link};
use super::model::DictionaryModel;
use super::regression::ridge_regression;

/// Semi-coupled dictionary learning: a linear map `W` predicts the frontal code from the other. The link's cost is
/// `alpha (|frontal codes - other codes W|² + ridge |W - I|²)`. Samples are compared as synthesised frontal features.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scdl {
    /// The dictionaries and their link.
    #[serde(flatten)]
    pub coding: SparseCoding,
}

impl Coupling for Scdl {
    fn fit_link(other: &Domain, frontal: &Domain, shift: f64) -> Result<Link> {
        let atoms = frontal.codes.ncols();
        let identity = Mat::identity(atoms, atoms);
        let prediction = ridge_regression(&other.codes, &frontal.codes, shift, &identity)?;
        Ok(Link { other: prediction, frontal: identity })
    }

    fn outputs(link: Link, frontal: &Domain) -> Link {
        Link { other: product(link.other.as_ref(), frontal.dictionary.as_ref()), frontal: frontal.dictionary.clone() }
    }
}

impl Fit for Scdl {
    type Model = DictionaryModel;

    fn check(&self) -> Result<()> {
        self.coding.check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DictionaryModel>> {
        self.check()?;
        self.coding.fit::<Self>(data, progress)
    }
}
