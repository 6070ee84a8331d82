//! What a model or a gallery holds, for people and for scripts.

use std::fmt;

use crosspose_core::Side;
use crosspose_decision::Rule;
use crosspose_eval::printable;
use serde_json::{Value, json};

use crate::model::Model;
use crate::model_file::MODEL_FORMAT_VERSION;

/// Named values, in order. They print as a table of two columns.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts(Vec<(String, Value)>);

impl Facts {
    pub(crate) fn add(&mut self, name: &str, value: impl Into<Value>) {
        self.0.push((name.into(), value.into()));
    }

    /// Adds those of a model whose decisions follow `rule`.
    pub(crate) fn add_model(&mut self, model: &Model, rule: Rule) {
        self.add("method", model.method.name());
        self.add("features", model.features().to_string());
        self.add("feature values", model.features().width());
        self.add("template values", model.matcher().template_width(Side::Gallery));
        self.add("finds faces", model.features().finds_faces());
        match rule {
            Rule::FalseAcceptRate(rate) => self.add("false accept rate", rate),
            // By way of text, so that an f32 does not gain digits.
            Rule::Distance(distance) => self.add("threshold", distance.to_string().parse::<f64>().ok()),
            Rule::ClosedSet => self.add("closed set", true),
        }
        if let Some(rates) = model.validated.filter(|_| rule == model.rule) {
            let rounded = |share: f64| (1000.0 * share).round() / 1000.0;
            self.add("validation gallery identities", rates.gallery_identities);
            self.add("mates named", rounded(rates.mates_named));
            self.add("mates named or possible", rounded(rates.mates_named_or_possible));
            self.add("strangers named", rates.strangers_named.map(rounded));
        }
        if !model.poses().order().is_empty() {
            self.add("pose order", model.poses().order().join(", "));
        }
        for setting in &model.report.settings {
            self.add(&setting.name, json!(setting.value));
        }
        self.add("fingerprint", format!("{:016x}", model.fingerprint()));
        self.add("model format", MODEL_FORMAT_VERSION);
    }

    /// As one JSON object, with keys in snake case. It always has `threshold`, which is null unless that is the rule.
    pub fn to_json(&self) -> Value {
        let key = |name: &str| name.replace(',', "").replace(' ', "_");
        let mut object: serde_json::Map<_, _> = self.0.iter().map(|(name, value)| (key(name), value.clone())).collect();
        object.entry("threshold").or_insert(Value::Null);
        object.into()
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        self.0.iter().try_for_each(|(name, value)| match value {
            Value::Null => writeln!(f, "{name:width$}  none"),
            Value::String(text) => writeln!(f, "{name:width$}  {}", printable(text)),
            other => writeln!(f, "{name:width$}  {other}"),
        })
    }
}

impl Model {
    /// What it holds, what its method chose, and what its rule did to held-out identities.
    pub fn facts(&self) -> Facts {
        let mut facts = Facts::default();
        facts.add_model(self, self.rule);
        facts
    }
}
