//! The method's parameters and their limits.

use crosspose_core::{Error, Result, require_at_least, require_non_negative};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The paper's descriptor sizes imply subspaces of this dimension.
pub(crate) const DEFAULT_DIMENSION: usize = 128;
/// The limit on virtual subspaces, far above the point where more of them stop changing the result.
const MAX_INTERMEDIATES: usize = 1000;

/// ADPR's parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Adpr {
    /// The dimension m of each subspace. By default the most that every pose can supply, up to 128.
    pub dimension: Option<usize>,
    /// The number of virtual subspaces between each two neighbouring poses.
    pub intermediates: usize,
    /// The number of sets of consecutive subspaces, each with its own metric.
    pub sets: usize,
    /// Regularisation, relative to the mean variance of matched pairs.
    pub ridge: f64,
    /// Learn apart on this many equal runs of the features, such as one for each landmark. None means one.
    pub blocks: Option<usize>,
    /// Learn each set's metric on its projections joined into one vector. Otherwise they are pooled as more samples.
    pub concatenate: bool,
    /// Align the subspaces to the frontal one. Turning this off is an ablation.
    pub alignment: bool,
    /// Keep the paper's long descriptor. Otherwise it is folded to its rank, which gives the same distances.
    pub unfolded: bool,
}

impl Default for Adpr {
    fn default() -> Self {
        Self {
            dimension: None,
            intermediates: 4,
            sets: 3,
            ridge: 0.03,
            blocks: None,
            concatenate: false,
            alignment: true,
            unfolded: false,
        }
    }
}

impl Adpr {
    /// Checks that each parameter is in range.
    pub(crate) fn validate(&self) -> Result<()> {
        if let Some(dimension) = self.dimension {
            require_at_least("dimension", dimension, 1)?;
        }
        require_at_least("sets", self.sets, 1)?;
        require_non_negative("ridge", self.ridge)?;
        if let Some(blocks) = self.blocks {
            require_at_least("blocks", blocks, 1)?;
        }
        if self.intermediates > MAX_INTERMEDIATES {
            let bound = format!("at most {MAX_INTERMEDIATES}");
            return Err(Error::Parameter { name: "intermediates", value: self.intermediates as f64, bound });
        }
        Ok(())
    }
}
