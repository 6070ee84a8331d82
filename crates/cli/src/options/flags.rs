//! The library's declared options as flags.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use crosspose::options::{Declaration, Declared, Kind, Options};

use crate::spelling::{flag_name, with_flags};

/// The flags of `D`'s options, and what was given for them.
pub struct Flags<D> {
    given: Vec<(String, serde_json::Value)>,
    declared: PhantomData<D>,
}

impl<D: Declared> Flags<D> {
    pub fn options(&self) -> crosspose::Result<Options> {
        Options::parse(self.given.clone(), &D::declarations())
    }
}

fn flag(Declaration { name, kind, help, group, .. }: Declaration) -> Arg {
    let mut help = with_flags(&help, |_| true);
    let item = if let Kind::List(item) = &kind { item } else { &kind };
    let flag = Arg::new(name.clone()).long(flag_name(&name)).help_heading(group);
    let flag = match item {
        Kind::Switch => flag.num_args(0).default_missing_value("true"),
        Kind::Truth => flag.value_name("BOOL").num_args(0..=1).require_equals(true).default_missing_value("true"),
        Kind::Count => flag.value_name("N").allow_negative_numbers(true),
        Kind::Number => flag.value_name("X").allow_negative_numbers(true),
        Kind::Choice(words) => {
            help += &format!(" [values: {}]", words.join(", "));
            flag.value_name("WORD")
        }
        Kind::Text | Kind::List(_) => flag.value_name("TEXT").allow_hyphen_values(true),
    };
    flag.help(help).action(if matches!(kind, Kind::List(_)) { ArgAction::Append } else { ArgAction::Set })
}

impl<D: Declared> Args for Flags<D> {
    fn augment_args(command: Command) -> Command {
        command.args(D::declarations().into_iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<D: Declared> FromArgMatches for Flags<D> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |Declaration { name, .. }| {
            let words: Vec<&str> = matches.get_many::<String>(&name)?.map(String::as_str).collect();
            Some((name, words.join(",").into()))
        };
        Ok(Self { given: D::declarations().into_iter().filter_map(given).collect(), declared: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
