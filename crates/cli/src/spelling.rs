//! The command line's spelling of the options that the library names.

/// An option's flag, without its leading dashes.
pub fn flag_name(option: &str) -> String {
    option.replace('_', "-")
}

/// The text with each option that it names in backticks spelt as a flag, if `is_flag` knows that flag's name.
pub fn with_flags(text: &str, is_flag: impl Fn(&str) -> bool) -> String {
    let mut spelt = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('`') {
        spelt += before;
        match after.split_once('`').filter(|(name, _)| is_flag(&flag_name(name))) {
            Some((name, tail)) => {
                spelt += &format!("--{}", flag_name(name));
                rest = tail;
            }
            None => {
                spelt.push('`');
                rest = after;
            }
        }
    }
    spelt + rest
}

/// Whether the command, or any below it, has a flag of this name.
pub fn has_flag(command: &clap::Command, name: &str) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(name))
        || command.get_subcommands().any(|command| has_flag(command, name))
}
