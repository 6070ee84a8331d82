//! Reading the name of a method.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use crosspose::Method;

/// Lists the methods in the help, and still takes other spellings.
#[derive(Clone)]
pub struct MethodParser;

impl TypedValueParser for MethodParser {
    type Value = Method;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Method, clap::Error> {
        let names = PossibleValuesParser::new(Method::ALL.map(Method::name));
        value.to_string_lossy().parse().or_else(|_| names.try_map(|name| name.parse()).parse_ref(command, arg, value))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(Method::ALL.into_iter().map(|method| method.name().into())))
    }
}
