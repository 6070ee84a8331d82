//! Angles, shortest paths and alignment between subspaces of one dimension.

use faer::{Mat, MatRef};

use crate::error::{Error, Result, require_finite};
use crate::matrix::{add_ridge, add_scaled, scale_columns};
use crate::product::{add_product, gram, product};
use crate::svd::Svd;

/// Loose enough for a basis that has been through f32.
const ORTHONORMAL_TOLERANCE: f64 = 1e-5;

/// A sine below this is rounding error, and has no direction.
const NEGLIGIBLE_SINE: f64 = 1e-14;

/// The shortest path from one subspace to another on the Grassmann manifold (ADPR eq. 1-3).
///
/// The orthogonal complement of eq. 1 is never formed: only the directions that the path turns towards.
#[derive(Debug, Clone)]
pub struct Geodesic {
    /// The start's principal vectors.
    along: Mat<f64>,
    /// The unit direction that each one turns towards; zero where it stays.
    across: Mat<f64>,
    /// The rotation from the start's basis to its principal vectors.
    rotation: Mat<f64>,
    angles: Vec<f64>,
}

impl Geodesic {
    /// The path between two orthonormal bases of one shape.
    pub fn new(start: MatRef<'_, f64>, end: MatRef<'_, f64>) -> Result<Self> {
        if start.shape() != end.shape() {
            return Err(Error::SubspaceShapes(start.shape(), end.shape()));
        }
        require_orthonormal(start)?;
        require_orthonormal(end)?;
        let overlap = product(start.transpose(), end);
        let Svd { mut u, values: cosines, mut v } = Svd::new(overlap.as_ref())?;
        let mut outside = end.to_owned();
        add_product(outside.as_mut(), -1.0, start, overlap.as_ref());

        // Cosines near 1 cannot tell small angles apart, so those principal vectors come from the sines.
        let small = cosines.iter().take_while(|&&cosine| cosine > 1.0 - 1e-4).count();
        if small > 1 {
            let turn = Svd::new(product(outside.as_ref(), v.subcols(0, small)).as_ref())?.v;
            for vectors in [&mut u, &mut v] {
                let turned = product(vectors.subcols(0, small), turn.reverse_cols());
                vectors.as_mut().subcols_mut(0, small).copy_from(turned);
            }
        }
        let across = product(outside.as_ref(), v.as_ref());
        let sines: Vec<f64> = across.col_iter().map(|column| column.norm_l2()).collect();
        Ok(Self {
            along: product(start, u.as_ref()),
            across: scale_columns(across.as_ref(), |j| if sines[j] > NEGLIGIBLE_SINE { sines[j].recip() } else { 0.0 }),
            rotation: u,
            angles: sines.iter().zip(&cosines).map(|(sine, &cosine)| sine.atan2(cosine)).collect(),
        })
    }

    /// The principal angles in radians, smallest first.
    pub fn angles(&self) -> &[f64] {
        &self.angles
    }

    /// An orthonormal basis of the subspace at time `t`: the start's own basis at 0, and one that spans the end at 1.
    pub fn at(&self, t: f64) -> Mat<f64> {
        let mut basis = scale_columns(self.along.as_ref(), |j| (t * self.angles[j]).cos());
        add_scaled(basis.as_mut(), 1.0, scale_columns(self.across.as_ref(), |j| (t * self.angles[j]).sin()).as_ref());
        product(basis.as_ref(), self.rotation.transpose())
    }
}

/// The principal angles between two orthonormal bases of one shape, in radians, smallest first.
pub fn principal_angles(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Vec<f64>> {
    Ok(Geodesic::new(a, b)?.angles)
}

/// `basis A` for the `A` that brings it closest to `target` (ADPR eq. 4-5). `basis` is orthonormal.
pub fn align(basis: MatRef<'_, f64>, target: MatRef<'_, f64>) -> Mat<f64> {
    product(basis, product(basis.transpose(), target).as_ref())
}

/// Orthonormal columns whose span holds the columns of `a`, as many as the shorter side of `a`.
pub fn orthonormal_basis(a: MatRef<'_, f64>) -> Mat<f64> {
    a.qr().compute_thin_Q()
}

fn require_orthonormal(basis: MatRef<'_, f64>) -> Result<()> {
    require_finite(basis)?;
    let mut residual = gram(basis);
    add_ridge(&mut residual, -1.0);
    match residual.norm_max() {
        error if error > ORTHONORMAL_TOLERANCE => Err(Error::NotOrthonormal(error)),
        _ => Ok(()),
    }
}
