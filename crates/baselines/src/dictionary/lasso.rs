//! Sparse codes and dictionaries of one domain.

use crosspose_core::{LinearMap, Result, Rows, Vectors};
use crosspose_linalg::{Mat, MatRef, add_product, add_scaled, centred, column_means, gram, product};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::residual;

const MAX_SWEEPS: usize = 100;
/// Codes have a length of about 1.
const SETTLED: f64 = 1e-6;

/// For each row, improves the code `a` by coordinate descent on `a G a' - 2 a·b + sparsity |a|₁`.
fn lasso(g: &Mat<f64>, b: MatRef<'_, f64>, sparsity: f64, start: MatRef<'_, f64>) -> Mat<f64> {
    let mut slopes = b.to_owned();
    add_product(slopes.as_mut(), -1.0, start, g.as_ref());
    let descend = |row: usize| {
        let [mut code, mut slope] = [start, slopes.as_ref()].map(|x| x.row(row).iter().copied().collect::<Vec<_>>());
        for _ in 0..MAX_SWEEPS {
            let mut largest = 0.0f64;
            for atom in 0..code.len() {
                let (column, curvature) = (g.col_as_slice(atom), g[(atom, atom)]);
                let free = slope[atom] + curvature * code[atom];
                let shrunk = free.abs() - sparsity / 2.0;
                let change =
                    if shrunk > 0.0 && curvature > 0.0 { shrunk.copysign(free) / curvature } else { 0.0 } - code[atom];
                if change != 0.0 {
                    code[atom] += change;
                    slope.iter_mut().zip(column).for_each(|(slope, g)| *slope -= change * g);
                    largest = largest.max(change.abs());
                }
            }
            if largest < SETTLED {
                break;
            }
        }
        code
    };
    let codes: Vec<f64> = (0..b.nrows()).into_par_iter().flat_map_iter(descend).collect();
    MatRef::from_row_major_slice(&codes, b.nrows(), b.ncols()).to_owned()
}

/// Centred samples, with a dictionary that has a row for each atom and a code for each sample.
pub(super) struct Domain {
    mean: Vec<f64>,
    samples: Mat<f64>,
    pub dictionary: Mat<f64>,
    pub codes: Mat<f64>,
    sparsity: f64,
}

impl Domain {
    /// Starts from the principal axes, so that the result does not depend on the order of the samples.
    pub fn new(samples: &Mat<f64>, sparsity: f64) -> Self {
        let mean = column_means(samples.as_ref());
        let samples = centred(samples.as_ref(), &mean);
        Self { dictionary: Mat::identity(mean.len(), mean.len()), codes: samples.clone(), mean, samples, sparsity }
    }

    /// Lowers this domain's objective plus `alpha |codes map - target|²`. No map is the identity.
    pub fn improve_codes(&mut self, alpha: f64, map: Option<&Mat<f64>>, target: &Mat<f64>) {
        let identity = Mat::identity(self.codes.ncols(), self.codes.ncols());
        let map = map.unwrap_or(&identity);
        let mut g = gram(self.dictionary.transpose());
        add_scaled(g.as_mut(), alpha, gram(map.transpose()).as_ref());
        let mut b = product(self.samples.as_ref(), self.dictionary.transpose());
        add_product(b.as_mut(), alpha, target.as_ref(), map.transpose());
        self.codes = lasso(&g, b.as_ref(), self.sparsity, self.codes.as_ref());
    }

    /// Refits one atom at a time, each no longer than 1. Returns `|samples - codes dictionary|² + sparsity |codes|₁`.
    pub fn improve_dictionary(&mut self) -> f64 {
        let (usage, wanted) = (gram(self.codes.as_ref()), product(self.codes.transpose(), self.samples.as_ref()));
        for atom in (0..usage.nrows()).filter(|&atom| usage[(atom, atom)] > 0.0) {
            let (mut best, weight) = (self.dictionary.subrows(atom, 1).to_owned(), usage[(atom, atom)].recip());
            add_scaled(best.as_mut(), weight, wanted.subrows(atom, 1));
            add_product(best.as_mut(), -weight, usage.subrows(atom, 1), self.dictionary.as_ref());
            let shortened = crosspose_linalg::scaled(best.as_ref(), best.norm_l2().max(1.0).recip());
            self.dictionary.as_mut().subrows_mut(atom, 1).copy_from(shortened);
        }
        residual(&self.codes, &self.dictionary, &self.samples) + self.sparsity * self.codes.norm_l1()
    }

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
    correlate: LinearMap,
    atom_products: Vectors,
    sparsity: f64,
    pub output: LinearMap,
}

impl Coder {
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let b = self.correlate.apply(rows).rows().to_f64();
        let start = Mat::zeros(b.nrows(), b.ncols());
        let codes = lasso(&self.atom_products.rows().to_f64(), b.as_ref(), self.sparsity, start.as_ref());
        self.output.apply(Vectors::from_f64(codes.as_ref()).rows())
    }
}
