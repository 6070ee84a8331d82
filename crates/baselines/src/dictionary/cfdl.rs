//! Huang and Wang, "Coupled dictionary and feature space learning with applications to cross-domain image synthesis
//! and recognition", ICCV 2013.

use crosspose_core::{Error, Fit, Fitted, Progress, Result, TrainingSet};
use crosspose_linalg::{Mat, join_columns, scaled, stack_rows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coding::SparseCoding;
use super::domain::Domain;
use super::link::{Coupling, Link};
use super::model::DictionaryModel;
use super::regression::ridge_regression;

/// Coupled dictionary and feature space learning: both codes map into a common space, where samples are compared. The
/// link's cost is `alpha (|other codes U - frontal codes V|² + ridge |U - I|² + ridge |V - I|²)`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cfdl {
    /// The dictionaries and their link.
    #[serde(flatten)]
    pub coding: SparseCoding,
}

impl Coupling for Cfdl {
    fn fit_link(other: &Domain, frontal: &Domain, shift: f64) -> Result<Link> {
        // With U stacked on V, the disagreement is the error of regressing zeros on [other codes, -frontal codes].
        let (pairs, atoms) = frontal.codes.shape();
        let joined = join_columns(&[other.codes.clone(), scaled(frontal.codes.as_ref(), -1.0)]);
        let prior = stack_rows(&[Mat::identity(atoms, atoms), Mat::identity(atoms, atoms)]);
        let stacked = ridge_regression(&joined, &Mat::zeros(pairs, atoms), shift, &prior)?;
        Ok(Link { other: stacked.subrows(0, atoms).to_owned(), frontal: stacked.subrows(atoms, atoms).to_owned() })
    }

    fn outputs(link: Link, _: &Domain) -> Link {
        link
    }
}

impl Fit for Cfdl {
    type Model = DictionaryModel;

    fn check(&self) -> Result<()> {
        self.coding.check()?;
        if self.coding.ridge == 0.0 {
            let bound = "above 0, or the common space shrinks to nothing".into();
            return Err(Error::Parameter { name: "ridge", value: 0.0, bound });
        }
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DictionaryModel>> {
        self.check()?;
        self.coding.fit::<Self>(data, progress)
    }
}
