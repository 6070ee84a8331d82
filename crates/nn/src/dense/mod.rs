//! A matrix that many rows are multiplied by, as in a network's layer.
//!
//! Processors multiply 16-bit integers twice as fast as f32. Each row and each column is scaled to the greatest length
//! at which, by Cauchy-Schwarz, their dot product fits in 32 bits. That loses about as much as half precision does.

mod kernel;
mod quantised;
#[cfg(target_arch = "x86_64")]
mod x86;

use crosspose_linalg::{MatMut, Rows, Vectors, product_f32};

pub use self::kernel::Kernel;
use self::quantised::{MAX_INPUTS, PANEL, Quantised};

/// A linear map that gives up precision for speed: a dot product is off by under `3.2e-5 √inputs` of the product of
/// the two lengths, and usually by about `1e-5` of it. That holds for lengths of 0, and from 1e-18 to 1e18.
#[derive(Debug, Clone)]
pub struct Dense {
    outputs: usize,
    weights: Matrix,
}

#[derive(Debug, Clone)]
enum Matrix {
    Quantised(Kernel, Quantised<PANEL>),
    /// A row for each input.
    Float(Vectors),
}

impl Dense {
    /// A map with the fastest kernel that the processor has. `weights` has a row for each output.
    pub fn new(weights: Rows<'_>) -> Self {
        Self::with_kernel(weights, Kernel::available().next())
    }

    /// A map that uses `kernel` or, given none, f32 arithmetic. All kernels give the same answers.
    pub fn with_kernel(weights: Rows<'_>, kernel: Option<Kernel>) -> Self {
        let outputs = weights.len();
        let weights = match kernel.filter(|_| weights.width() <= MAX_INPUTS) {
            Some(kernel) => Matrix::Quantised(kernel, Quantised::new(weights)),
            None => {
                let columns = (0..weights.width()).flat_map(|input| weights.iter().map(move |row| row[input]));
                Matrix::Float(Vectors::new(columns.collect(), outputs))
            }
        };
        Self { outputs, weights }
    }

    /// Writes the outputs of one row after another, on the calling thread.
    pub fn apply(&self, rows: Rows<'_>, out: &mut [f32]) {
        assert_eq!(out.len(), rows.len() * self.outputs);
        match &self.weights {
            Matrix::Quantised(kernel, columns) => {
                assert_eq!(rows.width(), columns.width());
                kernel.multiply(&Quantised::new(rows), columns, out, self.outputs);
            }
            Matrix::Float(weights) => {
                let out = MatMut::from_row_major_slice_mut(out, rows.len(), self.outputs);
                product_f32(out, rows.matrix(), weights.rows().matrix());
            }
        }
    }
}
