//! Choosing the rule that decisions follow.

use crosspose_decision::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, OptionError, Result};
use crate::options::{Declaration, Declared, Options, declarations_of};

/// The options that choose a [`Rule`]. At most one may be given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuleOptions {
    /// The share of strangers that may be named, such as 0.05. By default the stored rule applies, which starts at 0.01.
    pub far: Option<f64>,
    /// Name the best match if it is within this distance, whatever the gallery's size.
    pub threshold: Option<f32>,
    /// Always name the best match, since every probe is known to be enrolled.
    pub closed_set: bool,
}

impl Declared for RuleOptions {
    fn declarations() -> Vec<Declaration> {
        declarations_of::<Self>("Decisions")
    }
}

impl RuleOptions {
    /// The rule that the options choose, if they choose one.
    pub fn configure(options: &Options) -> Result<Option<Rule>> {
        let Self { far, threshold, closed_set } = options.read()?;
        let rules = [
            ("far", far.map(Rule::FalseAcceptRate)),
            ("threshold", threshold.map(Rule::Distance)),
            ("closed_set", closed_set.then_some(Rule::ClosedSet)),
        ];
        let given: Vec<_> = rules.into_iter().filter_map(|(name, rule)| Some((name, rule?))).collect();
        match given[..] {
            [] => Ok(None),
            [(_, rule)] => checked(rule).map(Some),
            [(name, _), (other, _), ..] => Err(OptionError::Conflict { name, other }.into()),
        }
    }
}

pub(crate) fn checked(rule: Rule) -> Result<Rule> {
    match rule {
        Rule::FalseAcceptRate(rate) if !(rate > 0.0 && rate < 1.0) => {
            Err(Error::invalid_option("far", rate, "between 0 and 1, such as 0.01 for 1%"))
        }
        Rule::Distance(distance) => {
            Ok(crosspose_core::require_non_negative("threshold", distance.into()).map(|_| rule)?)
        }
        _ => Ok(rule),
    }
}
