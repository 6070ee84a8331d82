//! Version 1 of the model format, and its migration.

use crosspose_core::{CowRows, Projection, Report, Value};
use crosspose_dataset::PoseNames;
use crosspose_decision::{Cohort, References, Rule};
use serde::Deserialize;

use crate::encoder::{Encoder, Metric};
use crate::feature_space::FeatureSpace;
use crate::learned::Learned;
use crate::method::Method;
use crate::model::Model;

/// Its thresholds were quantiles of impostors' distances. Those are not read, since decisions no longer use them.
#[derive(Deserialize)]
pub(crate) struct ModelFormat1 {
    method: Method,
    features: FeatureSpace,
    poses: PoseNames,
    decision: DecisionFormat1,
    report: Report,
    learned: Learned,
}

#[derive(Deserialize)]
struct DecisionFormat1 {
    rule: Option<Rule>,
}

impl From<ModelFormat1> for Model {
    fn from(ModelFormat1 { method, features, poses, decision, mut report, learned }: ModelFormat1) -> Self {
        // The samples that `auto` keeps for its score normalisation also serve decisions. Their names were not kept.
        let cohort = match &learned {
            Learned::Auto(model) => model.cohort().and_then(|(templates, identities)| {
                let keys = identities.iter().map(|&identity| identity as u64).collect();
                Cohort::new(&References { templates: CowRows::from(templates).into_owned(), keys })
            }),
            _ => None,
        };
        for setting in &mut report.settings {
            setting.value = serde_json::from_str::<Value>(&setting.value.to_string()).unwrap_or(setting.value.clone());
        }
        let layer = Some(learned).filter(|layer| !matches!(layer, Learned::Projection(Projection::Identity { .. })));
        let encoder = Encoder { features, poses, estimates_poses: false, layer, metric: Metric::Distance };
        let mut model = Self::new(method, encoder, report);
        model.rule = decision.rule.unwrap_or_default();
        model.calibration.trained = cohort.iter().flat_map(|cohort| cohort.keys()).copied().collect();
        model.calibration.cohort = cohort;
        model
    }
}
