use crosspose_aam::AamModel;
use crosspose_auto::{AutoModel, Levered};
use crosspose_baselines::{DictionaryModel, DpfdModel};
use crosspose_core::{Fitted, Matcher, Projection, Report, Result, Samples, Side, Templates};
use crosspose_search::Distance;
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
    /// `auto`'s channels.
    Auto(Box<AutoModel>),
    /// Any of the others, inside some of `auto`'s levers.
    Levered(Box<Levered<Self>>),
}

impl Learned {
    /// The model that needs no training.
    pub(crate) fn nearest(width: usize) -> Fitted<Self> {
        Fitted { model: Self::Projection(Projection::identity(width)), report: Report::default() }
    }

    fn matcher(&self) -> &dyn Matcher {
        match self {
            Self::Projection(model) => model,
            Self::Aam(model) => model.as_ref(),
            Self::Dpfd(model) => model,
            Self::Dictionary(model) => model.as_ref(),
            Self::Auto(model) => model.as_ref(),
            Self::Levered(model) => model.as_ref(),
        }
    }

    /// The method's own model, without any levers.
    pub(crate) fn bare(&self) -> &Self {
        if let Self::Levered(model) = self { model.inner() } else { self }
    }
}

impl Matcher for Learned {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        self.matcher().encode(side, samples)
    }

    fn template_width(&self, side: Side) -> usize {
        self.matcher().template_width(side)
    }

    fn distance(&self) -> &dyn Distance {
        self.matcher().distance()
    }
}
