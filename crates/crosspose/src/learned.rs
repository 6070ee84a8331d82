use crosspose_aam::AamModel;
use crosspose_baselines::{DictionaryModel, DpfdModel};
use crosspose_core::{Matcher, Projection};
use serde::{Deserialize, Serialize};

/// What any method learns, in a form that can be stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Learned {
    /// A linear map, shared or for each pose.
    Projection(Projection),
    /// AAM's maps and training features.
    Aam(Box<AamModel>),
    /// DPFD's projections.
    Dpfd(DpfdModel),
    /// SCDL's or CFDL's dictionaries.
    Dictionary(Box<DictionaryModel>),
}

impl Learned {
    /// The model, whichever it is.
    pub fn matcher(&self) -> &dyn Matcher {
        match self {
            Self::Projection(model) => model,
            Self::Aam(model) => model.as_ref(),
            Self::Dpfd(model) => model,
            Self::Dictionary(model) => model.as_ref(),
        }
    }
}
