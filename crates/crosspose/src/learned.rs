//! The layer that a method learns.

use crosspose_aam::AamModel;
use crosspose_auto::{AutoModel, Levered};
use crosspose_baselines::{DictionaryModel, DpfdModel};
use crosspose_core::{CowRows, Matcher, Projection, Result, Rows, Samples, Side, Templates, Vectors};
use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

/// What any method learns, in a form that can be stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Learned {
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
    pub fn without_levers(&self) -> &Self {
        if let Self::Levered(model) = self { model.inner() } else { self }
    }

    /// Whether it ranks by a symmetric distance under which a copy is at 0. Cohort normalisation and AAM's manifold
    /// term each add something to such a distance.
    pub fn ranks_by_plain_distance(&self) -> bool {
        match self {
            Self::Aam(_) => false,
            Self::Auto(model) => model.plain_width() == model.template_width(Side::Gallery),
            Self::Levered(model) => model.cohort_width() == 0 && model.inner().ranks_by_plain_distance(),
            _ => true,
        }
    }

    /// The part of gallery templates that the plain distance compares.
    pub fn plain<'a>(&self, templates: Rows<'a>) -> CowRows<'a> {
        match self {
            Self::Aam(model) => model.all_mapped(templates).into(),
            Self::Auto(model) => leading_values(templates, model.plain_width()),
            Self::Levered(model) if model.cohort_width() == 0 => model.inner().plain(templates),
            Self::Levered(model) => leading_values(templates, templates.width() - model.cohort_width()),
            _ => templates.into(),
        }
    }
}

/// The first `count` values of each row.
pub(crate) fn leading_values(rows: Rows<'_>, count: usize) -> CowRows<'_> {
    if count == rows.width() {
        return rows.into();
    }
    Vectors::new(rows.iter().map(|row| &row[..count]).collect::<Vec<_>>().concat(), count).into()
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

impl From<Projection> for Learned {
    fn from(model: Projection) -> Self {
        Self::Projection(model)
    }
}

impl From<AamModel> for Learned {
    fn from(model: AamModel) -> Self {
        Self::Aam(model.into())
    }
}

impl From<DpfdModel> for Learned {
    fn from(model: DpfdModel) -> Self {
        Self::Dpfd(model)
    }
}

impl From<DictionaryModel> for Learned {
    fn from(model: DictionaryModel) -> Self {
        Self::Dictionary(model.into())
    }
}

impl From<AutoModel> for Learned {
    fn from(model: AutoModel) -> Self {
        Self::Auto(model.into())
    }
}
