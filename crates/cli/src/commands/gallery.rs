use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use crosspose::eval::printable;
use crosspose::gallery::{Counts, FORMAT_VERSION, Gallery, shown};
use crosspose::{Model, Recogniser};
use serde_json::json;

use crate::console::{added, counted};
use crate::facts::Facts;

#[derive(Subcommand)]
pub enum GalleryCommand {
    /// Print each identity and its number of templates
    List {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// Print a JSON object on a line for each identity
        #[arg(long)]
        json: bool,
    },
    /// Erase identities and all their templates
    #[command(allow_negative_numbers = true)]
    Remove {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// If one of them is not enrolled, nothing is removed
        #[arg(required = true, value_name = "IDENTITY")]
        identities: Vec<String>,
    },
    /// Show its size and its model
    Info {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Add all of one gallery to another, which is created if need be
    Copy {
        /// A file, or a postgres:// URL
        from: PathBuf,
        /// The same
        to: PathBuf,
    },
    /// Write the templates for faiss and others: OUT.npy, and their labels in OUT.csv
    Export {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// Neither file may exist yet
        #[arg(short, long, value_name = "OUT.npy")]
        output: PathBuf,
    },
    /// Create an empty gallery; enroll does too, but not with shards
    Create {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// The model that it will hold
        #[arg(long)]
        model: PathBuf,
        /// A database that holds a share of the templates; repeat it for each
        #[arg(long = "shard", value_name = "URL")]
        shards: Vec<PathBuf>,
    },
    /// Build a PostgreSQL gallery's HNSW index for identify --approximate, and report its recall
    Index {
        /// A postgres:// URL
        gallery: PathBuf,
    },
    /// Read everything and look for damage
    Check {
        /// A file, or a postgres:// URL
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
                writeln!(out, "removed {} from {}", counted(removed, "template", "templates"), shown(&gallery))?;
            }
            Self::Info { gallery, json } => {
                let Recogniser { gallery, model, .. } = Recogniser::open(&gallery)?;
                let Counts { identities, templates } = gallery.snapshot()?.counts()?;
                let own = [
                    ("identities", json!(identities)),
                    ("templates", json!(templates)),
                    ("gallery format", json!(FORMAT_VERSION)),
                ];
                Facts(own.into_iter().map(|(name, value)| (name.into(), value)).chain(Facts::of(&model).0).collect())
                    .write(json, out)?;
            }
            Self::Copy { from, to } => writeln!(out, "copied {}", added(Recogniser::open(&from)?.copy_to(&to)?, &to))?,
            Self::Export { gallery, output } => {
                let labels = output.with_extension("csv");

                let count = Recogniser::open(&gallery)?.export(&output)?;
                writeln!(
                    out,
                    "wrote {} to {} and {}",
                    counted(count, "row", "rows"),
                    output.display(),
                    labels.display()
                )?;
            }
            Self::Create { gallery, model, shards } => {
                Gallery::create(
                    &gallery,
                    &Model::load(&model)?.gallery_design(),
                    &shards.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
                )?;
                writeln!(out, "created {}", shown(&gallery))?;
            }
            Self::Index { gallery } => {
                let mut recogniser = Recogniser::open(&gallery)?;
                recogniser.gallery.build_index()?;
                match recogniser.approximate_recall()? {
                    Some(recall) => {
                        writeln!(out, "indexed; recall of the 10 nearest identities: {:.1}%", 100.0 * recall)?
                    }
                    None => writeln!(out, "indexed; too few identities to measure its recall")?,
                }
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
