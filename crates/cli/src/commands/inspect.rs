use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::core::Side;
use crosspose::eval::printable;
use crosspose::{MODEL_FORMAT_VERSION, Model, Rule};
use serde_json::{Map, Value, json};

#[derive(Args)]
pub struct Inspect {
    /// The model file
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        describe(&Model::load(&self.model)?).write(self.json, out)
    }
}

/// Named values, in order.
pub struct Facts(pub Vec<(String, Value)>);

pub fn describe(model: &Model) -> Facts {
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
    Facts(facts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// A number or a truth value as such, and anything else as text.
fn typed(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| json!(text))
}

impl Facts {
    pub fn write(self, json: bool, out: &mut dyn Write) -> Result<()> {
        if json {
            let object: Map<_, _> =
                self.0.into_iter().map(|(name, value)| (name.replace(',', "").replace(' ', "_"), value)).collect();
            return Ok(writeln!(out, "{}", Value::Object(object))?);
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
