//! The dictionary and sparse codes of one domain: the frontal samples, or all the others.

use crosspose_core::{LinearMap, Result, Rows, Vectors};
use crosspose_linalg::{Mat, add_product, add_ridge, add_scaled, centred, column_means, gram, product, scaled};
use serde::{Deserialize, Serialize};

use super::regression::{lasso, squared_distance_to_identity, squared_error};

/// Centred samples, with a dictionary that has a row for each atom and a code for each sample.
///
/// The dictionary is held near the principal axes, which here are the identity matrix. A free one would move all its
/// atoms into the span of the few training samples, and could not code new identities.
pub(super) struct Domain {
    mean: Vec<f64>,
    samples: Mat<f64>,
    pub dictionary: Mat<f64>,
    pub codes: Mat<f64>,
    sparsity: f64,
    /// The weight of holding the dictionary near the principal axes.
    shift: f64,
}

impl Domain {
    /// Starts from the principal axes, so that the result does not depend on the order of the samples.
    pub fn new(samples: &Mat<f64>, sparsity: f64, shift: f64) -> Self {
        let mean = column_means(samples.as_ref());
        let samples = centred(samples.as_ref(), &mean);
        Self {
            dictionary: Mat::identity(mean.len(), mean.len()),
            codes: samples.clone(),
            mean,
            samples,
            sparsity,
            shift,
        }
    }

    /// Recodes the samples to lower this domain's loss plus `alpha |codes map - target|²`.
    pub fn update_codes(&mut self, alpha: f64, map: &Mat<f64>, target: &Mat<f64>) {
        let mut atom_gram = gram(self.dictionary.transpose());
        add_scaled(atom_gram.as_mut(), alpha, gram(map.transpose()).as_ref());
        let mut correlations = product(self.samples.as_ref(), self.dictionary.transpose());
        add_product(correlations.as_mut(), alpha, target.as_ref(), map.transpose());
        self.codes = lasso(&atom_gram, &correlations, self.sparsity, &self.codes);
    }

    /// Refits one atom at a time, each no longer than 1 (Mairal et al., 2009, algorithm 2).
    pub fn update_dictionary(&mut self) {
        let mut code_gram = gram(self.codes.as_ref());
        let mut correlations = product(self.codes.transpose(), self.samples.as_ref());
        add_ridge(&mut code_gram, self.shift);
        add_ridge(&mut correlations, self.shift);
        for index in (0..code_gram.nrows()).filter(|&index| code_gram[(index, index)] > 0.0) {
            let step = code_gram[(index, index)].recip();
            let mut atom = self.dictionary.subrows(index, 1).to_owned();
            add_scaled(atom.as_mut(), step, correlations.subrows(index, 1));
            add_product(atom.as_mut(), -step, code_gram.subrows(index, 1), self.dictionary.as_ref());
            let shortened = scaled(atom.as_ref(), atom.norm_l2().max(1.0).recip());
            self.dictionary.as_mut().subrows_mut(index, 1).copy_from(shortened);
        }
    }

    /// `|samples - codes dictionary|² + sparsity |codes|₁ + shift |dictionary - I|²`.
    pub fn loss(&self) -> f64 {
        squared_error(&self.codes, &self.dictionary, &self.samples)
            + self.sparsity * self.codes.norm_l1()
            + self.shift * squared_distance_to_identity(&self.dictionary)
    }

    /// Keeps what new samples need. `output` maps a code to the space where samples are compared.
    pub fn into_coder(self, output: &Mat<f64>) -> Result<Coder> {
        Ok(Coder {
            correlate: LinearMap::new(&self.mean, self.dictionary.transpose())?,
            atom_products: Vectors::from_f64(gram(self.dictionary.transpose()).as_ref()),
            sparsity: self.sparsity,
            output: LinearMap::new(&vec![0.0; output.nrows()], output.as_ref())?,
        })
    }
}

/// Codes new samples of one domain, and maps the codes to the space where they are compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Coder {
    /// From a sample to its inner product with each atom.
    correlate: LinearMap,
    /// The atoms' Gram matrix.
    atom_products: Vectors,
    sparsity: f64,
    /// From a code to the space where samples are compared.
    pub output: LinearMap,
}

impl Coder {
    /// The mapped code of each row.
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let correlations = self.correlate.apply(rows).rows().to_f64();
        let start = Mat::zeros(correlations.nrows(), correlations.ncols());
        let codes = lasso(&self.atom_products.rows().to_f64(), &correlations, self.sparsity, &start);
        self.output.apply(Vectors::from_f64(codes.as_ref()).rows())
    }
}
