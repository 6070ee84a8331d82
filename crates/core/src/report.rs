//! The record of a fit.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a method chose and found while fitting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Named settings and findings, in the order that the method gave them.
    pub settings: Vec<Setting>,
    /// The course of an iterative method's objective. Empty for a closed form.
    pub objective: Vec<f64>,
}

impl Report {
    /// Adds a setting at the end.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.settings.push(Setting { name: name.into(), value: value.into() });
        self
    }

    /// The value of the first setting called `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| &setting.value)
    }
}

/// One named value of a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// What was chosen or found, in lower-case words.
    pub name: String,
    /// The choice or finding.
    pub value: Value,
}

/// The value of a [`Setting`]. It is stored bare, as `true`, `128`, `0.03` or `"pooled"`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// A whole number, such as a count.
    Integer(i64),
    /// A real number, such as a weight.
    Number(f64),
    /// Words. Version 1 of the model format stores every value as text.
    Text(String),
}

impl Value {
    /// The value of an integer or a real number. Text is not parsed.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Integer(integer) => Some(integer as f64),
            Self::Number(number) => Some(number),
            Self::Bool(_) | Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => truth.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        i64::try_from(count).map_or(Self::Number(count as f64), Self::Integer)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
