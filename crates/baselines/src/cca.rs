use crosspose_core::{Fit, Fitted, Progress, Projection, Result, TrainingSet, canonical_maps};

use crate::multiview::Multiview;

/// Canonical correlation analysis over all pairs of one identity in two poses. With more than two poses it maximises
/// the sum of their correlations.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cca(pub Multiview);

impl Fit for Cca {
    type Model = Projection;

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.0.fit(data, progress, |views, dimension| Ok(canonical_maps(views, self.0.ridge, dimension)?.1))
    }
}
