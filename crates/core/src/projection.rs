//! Models that are linear maps.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::linear_map::LinearMap;
use crate::matcher::{Matcher, Samples, Side, Templates};
use crate::router::PoseRouter;

/// The model that nearly every method ends as: a linear map, after which distance is squared Euclidean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    /// Features as they are.
    Identity {
        /// The number of features.
        width: usize,
    },
    /// One map for every pose.
    Shared(LinearMap),
    /// A map for each pose region.
    PerPose {
        /// Reduces a sample and finds its pose region.
        router: PoseRouter,
        /// The map from reduced features to a template, for each region in order.
        maps: Vec<LinearMap>,
        /// Whether templates are scaled to length 1, which ranks by angle.
        unit_length: bool,
    },
}

impl Projection {
    /// Leaves `width` features as they are.
    pub fn identity(width: usize) -> Self {
        Self::Identity { width }
    }
}

impl Matcher for Projection {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        match self {
            Self::Identity { width } => Ok(Templates::new(samples.features(*width)?.values().to_vec(), *width)),
            Self::Shared(map) => Ok(map.apply(samples.features(map.input_width())?)),
            Self::PerPose { router, maps, unit_length } => {
                let routed = router.route(samples)?;
                let mut templates = routed.encode(self.template_width(side), |region, rows| maps[region].apply(rows));
                if *unit_length {
                    templates.scale_to_unit_length();
                }
                Ok(templates)
            }
        }
    }

    fn template_width(&self, _: Side) -> usize {
        match self {
            Self::Identity { width } => *width,
            Self::Shared(map) => map.output_width(),
            Self::PerPose { maps, .. } => maps[0].output_width(),
        }
    }
}
