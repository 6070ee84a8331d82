//! The `crosspose` command line: a thin front end to the `crosspose` crate.
//!
//! It is a library too, so that the Python package can ship the command.
//!
//! ```
//! assert_eq!(crosspose_cli::run(["crosspose", "--version"]), 0);
//! assert_eq!(crosspose_cli::run(["crosspose", "inspect", "no-such.model"]), 1);
//! ```

mod commands;
mod console;
mod montage;
mod options;
mod spelling;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use clap::Parser;
use crosspose::gallery::without_passwords;

use crate::commands::Command;
use crate::console::Console;

/// Recognise faces and objects from another viewpoint than the enrolled one.
///
/// On your own photos: `enroll` with --faces or --objects, and then `identify`. `crosspose demo` needs no photos.
#[derive(Parser)]
#[command(name = "crosspose", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs a command line, whose first word is the program's name, and returns its exit status.
pub fn run(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match Cli::try_parse_from(words) {
        Ok(cli) => cli.command,
        Err(usage) => {
            let (plain, masked) = (usage.to_string(), without_passwords(&usage.to_string()));
            // There is nowhere left to report a failure to.
            drop(if masked == plain { usage.print() } else { writeln!(io::stderr(), "{}", masked.trim_end()) });
            return usage.exit_code() as u8;
        }
    };
    let (console, mut out) = (Console::new(), BufWriter::new(io::stdout().lock()));
    let result = command.run(&console, &mut out).and_then(|()| Ok(out.flush()?));
    console.finish();
    match result {
        Ok(()) => 0,
        // The reader has all that it wants, as after `| head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            console.say(&format!("error: {error}"));
            1
        }
    }
}
