//! The options that a user gave, checked against their declarations.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::declaration::{Declaration, Kind};
use crate::error::{Error, OptionError, Result};

/// Names are offered as a mend from this Jaro similarity.
const SIMILAR: f64 = 0.8;

/// Options that were given, each with a value of its declared kind.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options(Map<String, Value>);

impl Options {
    /// Checks names and values. A value may be given as text. Null, an empty list, and false for a switch all mean that
    /// the option was not given.
    pub fn parse(given: impl IntoIterator<Item = (String, Value)>, declared: &[Declaration]) -> Result<Self> {
        let mut values = Map::new();
        for (name, value) in given {
            let Some(Declaration { kind, key, .. }) = declared.iter().find(|declaration| declaration.name == name)
            else {
                return Err(unknown(name, declared));
            };
            if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
                continue;
            }
            let typed = kind.convert(&value).ok_or_else(|| Error::invalid_option(&name, &value, kind.expected()))?;
            match (kind, typed) {
                (Kind::Switch, Value::Bool(false)) => None,
                (Kind::Switch, _) => values.insert(key.clone(), Value::Bool(name == *key)),
                (_, typed) => values.insert(key.clone(), typed),
            };
        }
        Ok(Self(values))
    }

    /// A struct with the options that are its fields, and its defaults for the rest.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let read = |values| serde_json::from_value::<T>(Value::Object(values));
        read(self.0.clone()).map_err(|error| {
            let is_at_fault =
                |(key, value): &(&String, &Value)| read(Map::from_iter([((*key).clone(), (*value).clone())])).is_err();
            let (name, value) = self.0.iter().find(is_at_fault).map_or(("", &Value::Null), |(key, value)| (key, value));
            Error::invalid_option(name, value, error.to_string().trim_start_matches("expected "))
        })
    }

    /// Whether none was given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, declaration: &Declaration) -> bool {
        self.0.contains_key(&declaration.key)
    }

    /// Those that are among `declared`.
    pub(crate) fn only(&self, declared: &[Declaration]) -> Self {
        let mut values = self.0.clone();
        values.retain(|key, _| declared.iter().any(|declaration| declaration.key == *key));
        Self(values)
    }
}

fn unknown(name: String, declared: &[Declaration]) -> Error {
    let similarities = declared.iter().map(|declaration| (strsim::jaro(&name, &declaration.name), &declaration.name));
    let closest = similarities.filter(|(similarity, _)| *similarity >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0));
    OptionError::Unknown { similar: closest.map(|(_, name)| name.clone()), name }.into()
}

impl Kind {
    /// The value in this kind's own JSON form, if it has one.
    fn convert(&self, value: &Value) -> Option<Value> {
        let text = match (self, value) {
            (Self::List(item), Value::Array(values)) => {
                return values.iter().map(|value| item.convert(value)).collect();
            }
            (_, Value::String(text)) => text.clone(),
            (_, Value::Number(_) | Value::Bool(_)) => value.to_string(),
            _ => return None,
        };
        let word = text.trim().to_lowercase();
        match self {
            Self::Switch | Self::Truth => word.parse::<bool>().ok().map(Value::from),
            Self::Count => word.parse::<u64>().ok().map(Value::from),
            Self::Number => word.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from),
            Self::Text => Some(text.into()),
            Self::Choice(words) => {
                words.iter().find(|own| own.replace('_', "-") == word.replace('_', "-")).cloned().map(Value::from)
            }
            Self::List(item) => {
                // A size is written as 96x112.
                let separators: &[char] = if **item == Self::Count { &[',', 'x', 'X'] } else { &[','] };
                text.split(separators).map(|part| item.convert(&part.into())).collect()
            }
        }
    }

    fn expected(&self) -> String {
        match self {
            Self::Switch | Self::Truth => "true or false".into(),
            Self::Count => "a whole number, 0 or more".into(),
            Self::Number => "a finite number".into(),
            Self::Text => "text".into(),
            Self::Choice(words) => format!("one of {}", words.join(", ")),
            Self::List(item) => format!("a list of which each is {}", item.expected()),
        }
    }
}
