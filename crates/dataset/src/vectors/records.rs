//! Vectors in JSON objects: one for each row, or one for each column as pandas writes them.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::column::{Cell, Column};
use crate::arrays::leaves;
use crate::options::ReadOptions;

/// The columns of a document that is a table, or none if it is not.
pub(super) fn read(document: &Value, options: &ReadOptions) -> Option<Vec<Column>> {
    match document {
        Value::Array(rows) => Some(from_rows(&objects(rows.iter())?, options)),
        Value::Object(columns) => from_columns(columns, options),
        _ => None,
    }
}

/// The values as objects, if there are some and all are.
fn objects<'a>(values: impl Iterator<Item = &'a Value>) -> Option<Vec<&'a Map<String, Value>>> {
    values.map(Value::as_object).collect::<Option<Vec<_>>>().filter(|objects| !objects.is_empty())
}

fn from_rows(rows: &[&Map<String, Value>], options: &ReadOptions) -> Vec<Column> {
    let mut seen = HashSet::new();
    let headings = rows.iter().flat_map(|row| row.keys()).filter(|heading| seen.insert(*heading));
    let column = |(position, heading): (usize, &String)| {
        fill(Column::new(heading, position, options), rows.iter().map(|row| row.get(heading)))
    };
    headings.enumerate().map(column).collect()
}

fn from_columns(columns: &Map<String, Value>, options: &ReadOptions) -> Option<Vec<Column>> {
    let cells = objects(columns.values())?;
    let column = |(position, heading): (usize, &String)| {
        fill(Column::new(heading, position, options), cells[0].keys().map(|row| cells[position].get(row)))
    };
    Some(columns.keys().enumerate().map(column).collect())
}

fn fill<'a>(mut column: Column, values: impl Iterator<Item = Option<&'a Value>>) -> Column {
    for (row, value) in (1..).zip(values) {
        column.push(row, &value.map_or(Cell::MISSING, cell));
    }
    column
}

fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::Null => Cell::MISSING,
        Value::Bool(truth) => Cell::Text(if *truth { "true" } else { "false" }, false),
        Value::Number(number) => {
            number.as_i64().map_or(Cell::Float(number.as_f64().unwrap_or(f64::NAN)), Cell::Integer)
        }
        Value::String(text) => Cell::Text(text, false),
        Value::Array(_) => {
            let numbers = leaves(value).map(|leaf| if leaf.is_null() { Some(f64::NAN) } else { leaf.as_f64() });
            numbers.collect::<Option<_>>().map_or(Cell::Text("a list", false), Cell::List)
        }
        Value::Object(_) => Cell::Text("an object", false),
    }
}
