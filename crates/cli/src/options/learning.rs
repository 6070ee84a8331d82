use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use crosspose::dataset::PoseNames;
use crosspose::{Decision, Error, FeatureChoice, Method, Result, Rule, Settings, Training};

use super::Features;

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
    ) -> std::result::Result<Method, clap::Error> {
        let names = PossibleValuesParser::new(Method::ALL.map(Method::name));
        value.to_string_lossy().parse().or_else(|_| names.try_map(|name| name.parse()).parse_ref(command, arg, value))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(Method::ALL.into_iter().map(|method| method.name().into())))
    }
}

/// When a distance counts as the same identity.
#[derive(Args)]
#[command(about = None, long_about = None)]
#[group(multiple = false)]
pub struct Deciding {
    /// The share of strangers that may be accepted, such as 0.05 [default: the model's; 0.01 for auto]
    #[arg(long, value_name = "RATE")]
    far: Option<f64>,
    /// The greatest distance that counts as the same identity, in place of a calibrated one
    #[arg(long, value_name = "DISTANCE")]
    threshold: Option<f32>,
}

impl Deciding {
    fn rule(&self) -> Option<Rule> {
        self.far.map(Rule::FalseAcceptRate).or(self.threshold.map(Rule::Distance))
    }

    /// Replaces the rule, if one was given.
    pub fn apply(&self, decision: &mut Decision) -> Result<()> {
        self.rule().map_or(Ok(()), |rule| decision.set_rule(rule))
    }
}

/// All that decides a model, apart from its method and its data.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Learning {
    #[command(flatten, next_help_heading = "Decisions")]
    deciding: Deciding,
    /// Named poses from one side to the other, such as left,front,right
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Pose options"
    )]
    pose_order: Vec<String>,
    /// The frontal pose [default: 0 degrees; of named poses "front", "frontal" or the middle one]
    #[arg(long, value_name = "POSE", allow_hyphen_values = true, help_heading = "Pose options")]
    frontal: Option<String>,
    #[command(flatten)]
    features: Features,
    /// Train on a third of the images at low resolution [default: true for auto on a network's features]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    soften: Option<bool>,
    #[command(flatten)]
    settings: Settings,
}

impl Learning {
    /// As the pipeline takes them, with the default method.
    pub fn training(self) -> Result<Training> {
        let poses = PoseNames::new(&self.pose_order, self.frontal.as_deref()).map_err(Error::Options)?;
        Ok(Training {
            settings: self.settings,
            features: FeatureChoice { soften: self.soften, ..self.features.choice() },
            poses,
            rule: self.deciding.rule(),
            ..Training::default()
        })
    }
}
