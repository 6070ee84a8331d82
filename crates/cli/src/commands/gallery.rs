use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use crosspose::eval::printable;
use crosspose::gallery::{Counts, Gallery, redacted};
use crosspose::{Model, Recogniser, Removal, RuleOptions, SampleInfo, Suspicion};
use serde_json::json;

use super::identify::box_text;
use super::inspect::write_facts;
use crate::console::{Console, added, counted};
use crate::options::{Flags, Untrained, WeightFiles};

#[derive(Subcommand)]
pub enum GalleryCommand {
    /// Print each identity and its number of templates
    List {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// Print each sample instead: its id, its identity, its source and its box
        #[arg(long)]
        samples: bool,
        /// Print a JSON object on each line
        #[arg(long)]
        json: bool,
    },
    /// Erase identities or single samples, with their features
    #[command(allow_negative_numbers = true)]
    Remove {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// If one of them is not enrolled, nothing is removed
        #[arg(required_unless_present = "samples", value_name = "IDENTITY")]
        identities: Vec<String>,
        /// A sample's id, from list --samples; repeat it for several
        #[arg(long = "sample", value_name = "ID", value_delimiter = ',')]
        samples: Vec<u64>,
    },
    /// Give an identity another name; if that is enrolled, the two are merged
    #[command(allow_negative_numbers = true)]
    Rename {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// The name that it has
        old: String,
        /// The name that it will have
        new: String,
    },
    /// Give one sample to another identity
    #[command(allow_negative_numbers = true)]
    Relabel {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// The sample's id, from list --samples
        #[arg(value_name = "ID")]
        sample: u64,
        /// Its right identity, which need not be enrolled yet
        identity: String,
    },
    /// List likely mislabels, and identities that seem to have two names
    Audit {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        /// Print a JSON object on a line for each
        #[arg(long)]
        json: bool,
    },
    /// Store the rule that its decisions follow
    Rule {
        /// A file, or a postgres:// URL
        gallery: PathBuf,
        #[command(flatten)]
        rule: Flags<RuleOptions>,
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
        /// The gallery to read: a file, or a postgres:// URL
        from: PathBuf,
        /// The gallery to add to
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
        model: Option<PathBuf>,
        #[command(flatten)]
        untrained: Untrained,
        /// It will hold ready vectors of this many values
        #[arg(long, value_name = "N")]
        width: Option<usize>,
        /// A database that holds a share of the templates; repeat it for each
        #[arg(long = "shard", value_name = "URL")]
        shards: Vec<PathBuf>,
        #[command(flatten)]
        weights: WeightFiles,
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
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::List { gallery, samples: true, json } => {
                Recogniser::open(gallery)?.for_each_sample(|sample| write_sample(&sample, json, out))?;
            }
            Self::List { gallery, samples: false, json } => {
                for (identity, templates) in Recogniser::open(gallery)?.identities()? {
                    if json {
                        writeln!(out, "{}", json!({"identity": identity, "templates": templates}))?;
                    } else {
                        writeln!(out, "{}\t{templates}", printable(&identity))?;
                    }
                }
            }
            Self::Remove { gallery, identities, samples } => {
                let Removal { samples, needs_learning } =
                    console.watch(|progress| Recogniser::open(&gallery)?.remove(&identities, &samples, progress))?;
                let gallery = redacted(&gallery);
                writeln!(out, "removed {} from {gallery}", counted(samples, "template", "templates"))?;
                if needs_learning {
                    console.say(&format!("warning: {}; run: crosspose learn {gallery}", Removal::IN_LAYER));
                }
            }
            Self::Rename { gallery, old, new } => {
                let moved = console.watch(|progress| Recogniser::open(&gallery)?.rename(&old, &new, progress))?;
                writeln!(out, "gave {} {}", printable(&new), added(moved, &gallery))?;
            }
            Self::Relabel { gallery, sample, identity } => {
                let moved =
                    console.watch(|progress| Recogniser::open(&gallery)?.relabel(sample, &identity, progress))?;
                writeln!(out, "gave {} {}", printable(&identity), added(moved, &gallery))?;
            }
            Self::Audit { gallery, json } => {
                let suspicions = console.watch(|progress| Recogniser::open(gallery)?.audit(progress))?;
                if suspicions.is_empty() && !json {
                    writeln!(out, "nothing looks wrong")?;
                }
                for suspicion in &suspicions {
                    let line =
                        if json { serde_json::to_string(suspicion)? } else { printable(&sentence(suspicion)).into() };
                    writeln!(out, "{line}")?;
                }
            }
            Self::Rule { gallery, rule } => {
                let rule =
                    RuleOptions::configure(&rule.options()?)?.context("give --far, --threshold or --closed-set")?;
                console.watch(|progress| Recogniser::open(&gallery)?.set_rule(rule, progress))?;
                writeln!(out, "stored the rule in {}", redacted(&gallery))?;
            }
            Self::Info { gallery, json } => write_facts(&Recogniser::open(gallery)?.facts()?, json, out)?,
            Self::Copy { from, to } => {
                let copied = console.watch(|progress| Recogniser::open(from)?.copy_to(&to, progress))?;
                writeln!(out, "copied {}", added(copied, &to))?;
            }
            Self::Export { gallery, output } => {
                let rows = counted(Recogniser::open(gallery)?.export(&output)?, "row", "rows");
                writeln!(out, "wrote {rows} to {} and {}", output.display(), output.with_extension("csv").display())?;
            }
            Self::Create { gallery, model, untrained, width, shards, weights } => {
                let model = model.as_deref().map(Model::load).transpose()?;
                let source = untrained.or(model.as_ref())?;
                let model = console.run(weights.given(), false, |job| source.model(width, job))?;
                let shards: Vec<_> = shards.iter().map(PathBuf::as_path).collect();
                Gallery::create(&gallery, &model.gallery_schema(), &[], &shards)?;
                writeln!(out, "created {}", redacted(&gallery))?;
            }
            Self::Index { gallery } => {
                let recogniser = Recogniser::open(gallery)?;
                recogniser.gallery().build_index()?;
                match recogniser.approximate_recall()? {
                    Some(recall) => {
                        writeln!(out, "indexed; recall of the 10 nearest identities: {:.1}%", 100.0 * recall)?
                    }
                    None => writeln!(out, "indexed; too few identities to measure its recall")?,
                }
            }
            Self::Check { gallery } => {
                let Counts { identities, samples, .. } = Recogniser::open(gallery)?.gallery().snapshot()?.check()?;
                let templates = counted(samples, "template", "templates");
                writeln!(out, "ok: {templates} of {}", counted(identities, "identity", "identities"))?;
            }
        }
        Ok(())
    }
}

fn write_sample(sample: &SampleInfo, json: bool, out: &mut dyn Write) -> Result<()> {
    if json {
        return Ok(writeln!(out, "{}", serde_json::to_string(sample)?)?);
    }
    let identity = printable(sample.identity.as_deref().unwrap_or_default());
    let bounds = sample.bounds.map_or_default(box_text);
    Ok(writeln!(out, "{}\t{identity}\t{}\t{bounds}", sample.id, printable(&sample.source))?)
}

fn sentence(suspicion: &Suspicion) -> String {
    match suspicion {
        Suspicion::Mislabel { sample: SampleInfo { id, identity, source, .. }, likely, .. } => {
            format!(
                "sample {id} ({source}) is enrolled as {}, but looks like {likely}",
                identity.as_deref().unwrap_or_default()
            )
        }
        Suspicion::Duplicate { identity, likely, .. } => format!("{identity} and {likely} may be one identity"),
    }
}
