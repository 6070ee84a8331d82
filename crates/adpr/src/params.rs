//! The method's parameters and their limits.

use crosspose_core::{Error, Result, add_preset_key, require_at_least, require_non_negative, resolve_preset};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The paper's descriptor sizes imply subspaces of this dimension.
pub(crate) const DEFAULT_DIMENSION: usize = 128;
/// The limit on virtual subspaces, far above the point where more of them stop changing the result.
const MAX_INTERMEDIATES: usize = 1000;

/// ADPR's parameters. When they are deserialised, the key `preset` with the value `paper` takes the keys that are not
/// given from [`Self::paper`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
// With `remote`, the derives make inherent functions, which the trait implementations below call.
#[serde(default, remote = "Self")]
#[schemars(rename = "Adpr", transform = add_preset_key)]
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

impl Serialize for Adpr {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Adpr {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::deserialize(resolve_preset(deserializer, &Self::paper())?).map_err(D::Error::custom)
    }
}

impl Adpr {
    /// The published method: the concatenated descriptor, and no more of a ridge than lets a singular covariance be
    /// inverted. The defaults of `dimension`, `intermediates` and `sets` are already those that the paper implies.
    pub fn paper() -> Self {
        Self { ridge: 1e-6, unfolded: true, ..Self::default() }
    }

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
