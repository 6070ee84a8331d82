//! What options a struct has, from its JSON schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

/// Something that is set by options.
pub trait Declared {
    /// Its options, in the order to show them.
    fn declarations() -> Vec<Declaration>;
}

impl Declared for () {
    fn declarations() -> Vec<Declaration> {
        Vec::new()
    }
}

/// One option.
#[derive(Debug, Clone, PartialEq)]
pub struct Declaration {
    /// Its name in snake case. A field that is true by default is turned off by an option that starts with `no_`.
    pub name: String,
    /// The values that it takes.
    pub kind: Kind,
    /// What it does, with its default.
    pub help: String,
    /// The heading that it belongs under.
    pub group: &'static str,
    /// The field that it sets.
    pub(crate) key: String,
}

/// The values that an option takes.
#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// It is on or off, and off by default.
    Switch,
    /// True or false, with a default that depends on other options.
    Truth,
    /// A whole number, 0 or more.
    Count,
    /// A finite number.
    Number,
    /// Any text.
    Text,
    /// One of these words.
    Choice(Vec<String>),
    /// Several values of one kind. In text they have commas between them.
    List(Box<Kind>),
}

/// The options of a struct: one for each field of its serde form.
pub fn declarations_of<T: JsonSchema>(group: &'static str) -> Vec<Declaration> {
    declarations_in(&schema_of::<T>(), group)
}

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

pub(crate) fn declarations_in(schema: &Value, group: &'static str) -> Vec<Declaration> {
    let declare = |(key, field): (&String, &Value)| {
        let mut declaration = Declaration {
            name: key.clone(),
            kind: kind_of(field),
            help: field["description"].as_str().unwrap_or_default().replace('\n', " "),
            group,
            key: key.clone(),
        };
        match &field["default"] {
            Value::Bool(true) => {
                declaration.name = format!("no_{key}");
                declaration.help = format!("Turns off: {}", declaration.help);
            }
            Value::Number(number) => declaration.help += &format!(" By default {number}."),
            Value::String(word) => declaration.help += &format!(" By default {word}."),
            _ => {}
        }
        declaration
    };
    schema["properties"].as_object().into_iter().flatten().map(declare).collect()
}

fn kind_of(field: &Value) -> Kind {
    let items = |key: &str| field[key].as_array().into_iter().flatten();
    // An optional value is any of its own type and null.
    if let Some(own) = items("anyOf").next() {
        return kind_of(own);
    }
    let words = items("enum").chain(items("oneOf").map(|variant| &variant["const"]));
    let words: Vec<String> = words.filter_map(|word| Some(word.as_str()?.to_owned())).collect();
    match items("type").next().unwrap_or(&field["type"]).as_str() {
        _ if !words.is_empty() => Kind::Choice(words),
        Some("boolean") if field["type"].is_array() => Kind::Truth,
        Some("boolean") => Kind::Switch,
        Some("integer") => Kind::Count,
        Some("number") => Kind::Number,
        Some("array") => Kind::List(kind_of(&field["items"]).into()),
        _ => Kind::Text,
    }
}
