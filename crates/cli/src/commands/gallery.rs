use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use crosspose::Recogniser;
use crosspose::eval::printable;
use crosspose::gallery::{Counts, FORMAT_VERSION, Gallery};
use serde_json::json;

use super::inspect::{Facts, describe};
use crate::console::counted;

#[derive(Subcommand)]
pub enum GalleryCommand {
    /// Print each identity and its number of templates
    List {
        /// The gallery file
        gallery: PathBuf,
        /// Print a JSON object on a line for each identity
        #[arg(long)]
        json: bool,
    },
    /// Erase identities and all their templates
    #[command(allow_negative_numbers = true)]
    Remove {
        /// The gallery file
        gallery: PathBuf,
        /// If one of them is not enrolled, nothing is removed
        #[arg(required = true, value_name = "IDENTITY")]
        identities: Vec<String>,
    },
    /// Show its size and its model
    Info {
        /// The gallery file
        gallery: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Read the whole file and look for damage
    Check {
        /// The gallery file
        gallery: PathBuf,
    },
}

impl GalleryCommand {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::List { gallery, json } => {
                for (identity, templates) in Gallery::open(&gallery)?.snapshot()?.identities()? {
                    if json {
                        writeln!(out, "{}", json!({"identity": identity, "templates": templates}))?;
                    } else {
                        writeln!(out, "{}\t{templates}", printable(&identity))?;
                    }
                }
            }
            Self::Remove { gallery, identities } => {
                let removed = Gallery::open(&gallery)?.remove(&identities)?;
                writeln!(out, "removed {} from {}", counted(removed, "template", "templates"), gallery.display())?;
            }
            Self::Info { gallery, json } => {
                let Recogniser { gallery, model } = Recogniser::open(&gallery)?;
                let Counts { identities, templates } = gallery.snapshot()?.counts()?;
                let own = [
                    ("identities", json!(identities)),
                    ("templates", json!(templates)),
                    ("gallery format", json!(FORMAT_VERSION)),
                ];
                Facts(own.into_iter().map(|(name, value)| (name.into(), value)).chain(describe(&model).0).collect())
                    .write(json, out)?;
            }
            Self::Check { gallery } => {
                let Counts { identities, templates } = Recogniser::open(&gallery)?.gallery.snapshot()?.check()?;
                let (templates, identities) =
                    (counted(templates, "template", "templates"), counted(identities, "identity", "identities"));
                writeln!(out, "ok: {templates} of {identities}")?;
            }
        }
        Ok(())
    }
}
