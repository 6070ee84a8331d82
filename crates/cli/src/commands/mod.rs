//! A module for each command.

mod cluster;
mod demo;
mod detect;
mod embed;
mod enroll;
mod evaluate;
mod extract;
mod gallery;
mod identify;
mod inspect;
mod learn;
mod manifest;
mod train;
mod verify;

use std::io::Write;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};

use crate::console::Console;

#[derive(Subcommand)]
pub enum Command {
    /// Render a set of heads, train on it, and identify unseen ones at unseen poses
    Demo(demo::Demo),
    /// Learn a model from labelled samples
    #[command(allow_negative_numbers = true)]
    Train(train::Train),
    /// Add samples to a gallery
    #[command(alias = "enrol")]
    Enroll(enroll::Enroll),
    /// Name each face or object, or say that it is unknown
    #[command(allow_negative_numbers = true)]
    Identify(identify::Identify),
    /// Let a gallery learn from its own samples, and keep the result if it is better
    Learn(learn::Learn),
    /// Sort unlabelled photos into identities
    Cluster(cluster::Cluster),
    /// Find the faces in photos
    Detect(detect::Detect),
    /// Compare two samples
    #[command(allow_negative_numbers = true)]
    Verify(verify::Verify),
    /// Write each sample's vector in the model's learned space
    Embed(embed::Embed),
    /// Write each sample's features, to reuse with --vectors
    Extract(extract::Extract),
    /// Train and test methods, and report their accuracy
    #[command(allow_negative_numbers = true)]
    Evaluate(evaluate::Evaluate),
    /// Look into a gallery, correct it or copy it
    #[command(subcommand)]
    Gallery(gallery::GalleryCommand),
    /// Show what a model holds and what its method chose
    Inspect(inspect::Inspect),
    /// Write a manifest for a folder, or for a public data set in its official layout
    Manifest(manifest::Manifest),
    /// Print a script that completes commands and options in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(console, out),
            Self::Train(command) => command.run(console, out),
            Self::Enroll(command) => command.run(console, out),
            Self::Identify(command) => command.run(console, out),
            Self::Learn(command) => command.run(console, out),
            Self::Cluster(command) => command.run(console, out),
            Self::Detect(command) => command.run(console, out),
            Self::Verify(command) => command.run(console, out),
            Self::Embed(command) => command.run(console, out),
            Self::Extract(command) => command.run(console, out),
            Self::Evaluate(command) => command.run(console, out),
            Self::Gallery(command) => command.run(console, out),
            Self::Inspect(command) => command.run(out),
            Self::Manifest(command) => command.run(out),
            Self::Completions { shell } => {
                // The generator panics if it cannot write, as to a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "crosspose", &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}
