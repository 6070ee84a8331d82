//! The key `preset` in a method's parameters, which names a set of defaults for its other keys.

use schemars::{Schema, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// A named set of defaults.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Preset {
    Paper,
}

/// Reads a method's keys, and resolves `preset`: if it is `paper`, each key that was not given is taken from `paper`.
///
/// The result has no `preset` key, and is for the method's derived deserialiser to read.
pub fn resolve_preset<'de, D: Deserializer<'de>>(deserializer: D, paper: &impl Serialize) -> Result<Value, D::Error> {
    let mut given = Map::deserialize(deserializer)?;
    let preset = Option::deserialize(given.remove("preset").unwrap_or_default()).map_err(D::Error::custom)?;
    let mut keys = match preset {
        Some(Preset::Paper) => serde_json::to_value(paper).and_then(Map::deserialize).map_err(D::Error::custom)?,
        None => Map::new(),
    };
    keys.extend(given);
    Ok(keys.into())
}

/// Adds the key `preset` to the schema of a method's parameters.
pub fn add_preset_key(schema: &mut Schema) {
    let preset = json_schema!({
        "description": "Start from the published settings in place of the defaults. Other options override them.",
        "type": ["string", "null"],
        "enum": ["paper", null],
        "default": null,
    });
    schema.ensure_object()["properties"]["preset"] = preset.into();
}
