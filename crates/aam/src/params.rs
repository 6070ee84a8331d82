//! The method's parameters and their limits.

use crosspose_core::{Error, Result, add_preset_key, require_at_least, require_non_negative, resolve_preset};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::solver::{Minimiser, Solver};

/// AAM's parameters. When they are deserialised, the key `preset` with the value `paper` takes the keys that are not
/// given from [`Self::paper`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
// With `remote`, the derives make inherent functions, which the trait implementations below call.
#[serde(default, remote = "Self")]
#[schemars(rename = "Aam", transform = add_preset_key)]
pub struct Aam {
    /// The most values that a sample is mapped to, which is the paper's d'. Features are reduced to as many principal
    /// components.
    pub dimension: usize,
    /// The weight of the compactness term in training. It is α in eq. 4.
    pub alpha: f64,
    /// The weight of the compactness term in recognition. It is α in eq. 7; the paper uses one α for both.
    pub score_alpha: f64,
    /// Use the manifold term, in training and in recognition. Turning this off is an ablation.
    pub manifold: bool,
    /// Scale mapped vectors to length 1. The paper does not.
    pub unit_length: bool,
    /// Learn a model for each pair of poses, as the paper does. Otherwise each pose has one map for all its pairs.
    pub pairwise: bool,
    /// How the objective is minimised.
    pub solver: Solver,
    /// How strongly the anchored solver holds to its start. It is relative to the objective's mean eigenvalue, and 2 by
    /// default.
    pub anchor: Option<f64>,
    /// Regularisation of the whitened solver. It is relative to the objective's mean eigenvalue, and 0.3 by default.
    pub ridge: Option<f64>,
    /// The most steps that the descent solver takes. By default 200.
    pub iterations: Option<usize>,
}

impl Default for Aam {
    fn default() -> Self {
        Self {
            dimension: 400,
            alpha: 0.1,
            score_alpha: 2.0,
            manifold: true,
            unit_length: true,
            pairwise: false,
            solver: Solver::Anchored,
            anchor: None,
            ridge: None,
            iterations: None,
        }
    }
}

impl Serialize for Aam {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Aam {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::deserialize(resolve_preset(deserializer, &Self::paper())?).map_err(D::Error::custom)
    }
}

impl Aam {
    /// The published method: d' = 400, α = 0.1 in training and in recognition, gradient descent, no scaling to unit
    /// length, and a model for each pair of poses.
    pub fn paper() -> Self {
        Self { score_alpha: 0.1, unit_length: false, pairwise: true, solver: Solver::Descent, ..Self::default() }
    }

    /// The weight of the manifold term in eq. 4 and 7.
    pub(crate) fn manifold_weight(&self) -> f64 {
        if self.manifold { 1.0 } else { 0.0 }
    }

    /// The chosen solver with its settings.
    pub(crate) fn minimiser(&self) -> Minimiser {
        match self.solver {
            Solver::Anchored => Minimiser::Anchored { anchor: self.anchor.unwrap_or(2.0) },
            Solver::Whitened => Minimiser::Whitened { ridge: self.ridge.unwrap_or(0.3) },
            Solver::Descent => Minimiser::Descent { target: 0.1, iterations: self.iterations.unwrap_or(200) },
        }
    }

    /// Fails unless the chosen solver is `reader`, the one that reads the option `name`.
    fn require_solver(&self, name: &'static str, reader: Solver) -> Result<()> {
        if self.solver == reader {
            return Ok(());
        }
        let reason = format!("only the {} solver reads it and `solver` is {}", reader.name(), self.solver.name());
        Err(Error::UnusedParameter { name, reason })
    }

    /// Checks that each parameter is in range, and that the chosen solver reads it.
    pub(crate) fn validate(&self) -> Result<()> {
        require_at_least("dimension", self.dimension, 1)?;
        for (name, alpha) in [("alpha", self.alpha), ("score_alpha", self.score_alpha)] {
            require_non_negative(name, alpha)?;
            if alpha == 0.0 && !self.manifold {
                let bound = "above 0 when there is no manifold term".into();
                return Err(Error::Parameter { name, value: alpha, bound });
            }
        }
        if let Some(anchor) = self.anchor {
            require_non_negative("anchor", anchor)?;
            self.require_solver("anchor", Solver::Anchored)?;
        }
        if let Some(ridge) = self.ridge {
            require_non_negative("ridge", ridge)?;
            self.require_solver("ridge", Solver::Whitened)?;
        }
        if let Some(iterations) = self.iterations {
            require_at_least("iterations", iterations, 1)?;
            self.require_solver("iterations", Solver::Descent)?;
        }
        Ok(())
    }
}
