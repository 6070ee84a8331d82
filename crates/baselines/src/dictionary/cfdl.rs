//! Huang and Wang, "Coupled dictionary and feature space learning with applications to cross-domain image synthesis
//! and recognition", ICCV 2013.

use crosspose_core::{Fit, Fitted, Progress, Result, TrainingSet};
use crosspose_linalg::{Mat, Svd, add_product, join_columns, product};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::coding::{Link, SparseCoding};
use super::domain::Domain;
use super::model::DictionaryModel;
use super::regression::{ridge_regression, squared_error};

/// Coupled dictionary and feature space learning: both codes map into a common space `P`. The link's cost is
/// `alpha Σ (|P - codes U|² + ridge |U|²)` over the two domains, and `P` has orthonormal columns so that it cannot
/// shrink to nothing. Samples are compared in that space.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cfdl {
    /// The dictionaries and their link.
    #[serde(flatten)]
    pub coding: SparseCoding,
}

/// CFDL's link, which maps both codes to a common space.
struct CommonSpace {
    alpha: f64,
    shift: f64,
    /// A row for each pair, with columns of length `scale`.
    common: Mat<f64>,
    scale: f64,
    dimension: usize,
}

impl CommonSpace {
    /// Starts from the leading components of the two codes together, at the codes' own scale.
    fn start(&mut self, other: &Domain, frontal: &Domain) -> Result<()> {
        let both = Svd::new(join_columns(&[other.codes.clone(), frontal.codes.clone()]).as_ref())?;
        let rank = both.values.iter().take_while(|&&value| value > 1e-6 * both.values[0]).count();
        let dimension = self.dimension.min(other.codes.ncols()).min(rank).max(1);
        self.scale = (other.codes.nrows() as f64 / dimension as f64).sqrt();
        self.common = crosspose_linalg::scaled(both.u.subcols(0, dimension), self.scale);
        Ok(())
    }
}

impl Link for CommonSpace {
    fn update(&mut self, other: &mut Domain, frontal: &mut Domain) -> Result<f64> {
        if self.common.ncols() == 0 {
            self.start(other, frontal)?;
        }
        let maps = self.outputs(other, frontal)?;
        let mut domains = [other, frontal];
        // The nearest orthonormal matrix to the sum of the mapped codes.
        let mut sum = Mat::zeros(self.common.nrows(), self.common.ncols());
        domains
            .iter()
            .zip(&maps)
            .for_each(|(domain, map)| add_product(sum.as_mut(), 1.0, domain.codes.as_ref(), map.as_ref()));
        let Svd { u, v, .. } = Svd::new(sum.as_ref())?;
        self.common = crosspose_linalg::scaled(product(u.as_ref(), v.transpose()).as_ref(), self.scale);

        let update = |(domain, map): (&mut &mut Domain, &Mat<f64>)| {
            domain.update_codes(self.alpha, map, &self.common);
            self.alpha * (squared_error(&domain.codes, map, &self.common) + self.shift * map.squared_norm_l2())
        };
        Ok(domains.iter_mut().zip(&maps).map(update).sum())
    }

    fn outputs(&self, other: &Domain, frontal: &Domain) -> Result<[Mat<f64>; 2]> {
        Ok([
            ridge_regression(&other.codes, &self.common, self.shift)?,
            ridge_regression(&frontal.codes, &self.common, self.shift)?,
        ])
    }
}

impl Fit for Cfdl {
    type Model = DictionaryModel;

    fn check(&self) -> Result<()> {
        self.coding.check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DictionaryModel>> {
        // Each identity has one frontal target, so the domains share no more directions than this.
        let (alpha, dimension) = (self.coding.alpha, data.identity_count() - 1);
        self.check()?;
        self.coding.fit(data, progress, |shift| CommonSpace {
            alpha,
            shift,
            common: Mat::zeros(0, 0),
            scale: 1.0,
            dimension,
        })
    }
}
