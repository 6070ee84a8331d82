//! What `inspect` shows.

use std::io::Write;

use anyhow::Result;
use crosspose::core::Side;
use crosspose::eval::printable;
use crosspose::{MODEL_FORMAT_VERSION, Model, Rule};
use serde_json::{Value, json};

/// Named values, in order.
pub struct Facts(pub(crate) Vec<(String, Value)>);

impl Facts {
    /// What a model holds, and what its method chose.
    pub fn of(model: &Model) -> Self {
        let (space, names) = (model.features(), model.poses().order());
        let mut facts = vec![
            ("method", json!(model.method().name())),
            ("features", json!(space.recipe().map_or("ready vectors".into(), ToString::to_string))),
            ("feature values", json!(space.width())),
            ("template values", json!(model.matcher().template_width(Side::Gallery))),
            ("threshold", model.decision().threshold(1).map_or(Value::Null, |threshold| typed(&threshold.to_string()))),
        ];
        if let Some(Rule::FalseAcceptRate(rate)) = model.decision().rule() {
            let lacking = model.decision().lacks_calibration();
            facts.push((
                "false accept rate",
                if lacking { json!("not calibrated: too few identities") } else { json!(rate) },
            ));
        }
        facts.extend((!names.is_empty()).then(|| ("pose order", json!(names.join(", ")))));
        facts.extend(model.report().settings.iter().map(|setting| (setting.name.as_str(), typed(&setting.value))));
        facts.push(("model format", json!(MODEL_FORMAT_VERSION)));
        Self(facts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// As one object.
    pub fn into_json(self) -> Value {
        Value::Object(
            self.0.into_iter().map(|(name, value)| (name.replace(',', "").replace(' ', "_"), value)).collect(),
        )
    }

    pub(crate) fn write(self, json: bool, out: &mut dyn Write) -> Result<()> {
        if json {
            return Ok(writeln!(out, "{}", self.into_json())?);
        }
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in self.0 {
            match value {
                Value::Null => writeln!(out, "{name:width$}  none")?,
                Value::String(text) => writeln!(out, "{name:width$}  {}", printable(&text))?,
                other => writeln!(out, "{name:width$}  {other}")?,
            }
        }
        Ok(())
    }
}

/// A number or a truth value as such, and anything else as text.
fn typed(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| json!(text))
}
