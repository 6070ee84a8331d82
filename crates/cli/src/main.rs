//! The `crosspose` command line: a thin front end to the `crosspose` crate.

mod commands;
mod console;
mod montage;
mod options;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::console::Console;

/// Recognise faces and objects from another viewpoint than the enrolled one.
///
/// Start with `crosspose demo`. On your own photos: train, enroll, identify.
#[derive(Parser)]
#[command(name = "crosspose", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let (command, console) = (Cli::parse().command, Console::new());
    let mut out = BufWriter::new(io::stdout().lock());
    let result = command.run(&console, &mut out).and_then(|()| Ok(out.flush()?));
    console.finish();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as after `| head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            console.say(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
