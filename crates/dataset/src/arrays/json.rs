//! Nested lists in JSON: one, or several in an object.

use std::path::Path;

use serde_json::Value;

use super::array::{Array, Container, Entry, Parsed};
use crate::error::{Error, Result};
use crate::limits::require_memory;
use crate::text::read_text;

/// A parsed number takes about this many times the bytes of its text.
const MEMORY_PER_BYTE: u64 = 8;

/// Parses a JSON file. A file of several values, such as one on each line, gives a list of them.
pub(crate) fn read_json(file: &Path) -> Result<Value> {
    let text = read_text(file)?;
    require_memory(file, MEMORY_PER_BYTE * text.len() as u64)?;
    let values: serde_json::Result<Vec<Value>> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    let mut values = values.map_err(|error| Error::invalid(file, format!("this is not JSON ({error})")))?;
    Ok(if values.len() == 1 { values.remove(0) } else { Value::Array(values) })
}

/// The values of nested lists, in order.
pub(crate) fn leaves(value: &Value) -> Box<dyn Iterator<Item = &Value> + '_> {
    match value {
        Value::Array(items) => Box::new(items.iter().flat_map(leaves)),
        leaf => Box::new(std::iter::once(leaf)),
    }
}

/// The lists of a JSON document.
pub(crate) struct JsonLists(Vec<(Entry, Value)>);

impl JsonLists {
    pub fn new(document: Value) -> Self {
        let named: Vec<(String, Value)> = match document {
            Value::Object(members) => members.into_iter().collect(),
            other => vec![("array".into(), other)],
        };
        let describe = |(name, value): (String, Value)| {
            let firsts = std::iter::successors(Some(&value), |list| list.get(0));
            let shape = firsts.filter_map(|list| Some(list.as_array()?.len())).collect();
            let is_text = leaves(&value).next().is_some_and(|leaf| leaf.is_string() || leaf.is_object());
            (Entry { name, shape, is_text }, value)
        };
        Self(named.into_iter().filter(|(_, value)| value.is_array()).map(describe).collect())
    }

    fn values(&self, index: usize) -> Parsed<impl Iterator<Item = &Value>> {
        let (entry, value) = &self.0[index];
        if has_shape(value, &entry.shape) {
            Ok(leaves(value))
        } else {
            Err(format!("the lists of {entry} differ in length"))
        }
    }
}

fn has_shape(value: &Value, shape: &[usize]) -> bool {
    match (value.as_array(), shape) {
        (Some(items), [length, inner @ ..]) => {
            items.len() == *length && items.iter().all(|item| has_shape(item, inner))
        }
        (items, _) => items.is_none() && shape.is_empty(),
    }
}

impl Container for JsonLists {
    fn entries(&self) -> Vec<Entry> {
        self.0.iter().map(|(entry, _)| entry.clone()).collect()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        let number = |value: &Value| match value {
            Value::Null => Ok(f32::NAN),
            _ => value.as_f64().map(|number| number as f32).ok_or_else(|| format!("{value} is not a number")),
        };
        let values = self.values(index)?.map(number).collect::<Parsed<_>>()?;
        Ok(Array { shape: self.0[index].0.shape.clone(), column_major: false, values })
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        let text = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Ok(self.values(index)?.map(text).collect())
    }
}
