//! The link between the two domains' codes.

use crosspose_core::Result;
use crosspose_linalg::{Mat, product};

use super::domain::Domain;
use super::regression::{squared_distance_to_identity, squared_error};

/// A square map for each domain's codes, under which the two codes of a pair should agree.
///
/// Its loss is `|other codes U - frontal codes V|² + shift (|U - I|² + |V - I|²)`. The frontal codes of training span
/// no more directions than there are identities. Maps that were pulled towards 0 would lose all the others, which are
/// those that tell new identities apart; so they are pulled towards the identity matrix.
pub(super) struct Link {
    /// `U`, the map for the codes of non-frontal samples.
    pub other: Mat<f64>,
    /// `V`, the map for the codes of frontal samples.
    pub frontal: Mat<f64>,
}

impl Link {
    /// Recodes each domain in turn, to lower its own loss plus `alpha` times this link's.
    pub fn update_codes(&self, alpha: f64, other: &mut Domain, frontal: &mut Domain) {
        other.update_codes(alpha, &self.other, &product(frontal.codes.as_ref(), self.frontal.as_ref()));
        frontal.update_codes(alpha, &self.frontal, &product(other.codes.as_ref(), self.other.as_ref()));
    }

    /// The disagreement of the mapped codes, plus the penalty on the maps.
    pub fn loss(&self, other: &Domain, frontal: &Domain, shift: f64) -> f64 {
        let mapped_frontal = product(frontal.codes.as_ref(), self.frontal.as_ref());
        let disagreement = squared_error(&other.codes, &self.other, &mapped_frontal);
        disagreement + shift * (squared_distance_to_identity(&self.other) + squared_distance_to_identity(&self.frontal))
    }
}

/// What sets one coupled dictionary method apart from another.
pub(super) trait Coupling {
    /// The link with the least loss for the domains' present codes. `shift` is the ridge in absolute terms.
    fn fit_link(other: &Domain, frontal: &Domain, shift: f64) -> Result<Link>;

    /// The maps from each domain's codes to the space where samples are compared.
    fn outputs(link: Link, frontal: &Domain) -> Link;
}
