//! `cargo xtask bench-peers`: crosspose and its peers in turn on the same inputs, with their answers compared.

mod commands;
mod faces;
mod features;
mod fitting;
mod large_gallery;
mod python;
mod scratch;
mod searching;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use crosspose::eval::TextTable;

use self::scratch::Scratch;

type Group = fn(&Scratch) -> Result<TextTable>;

const GROUPS: [(&str, Group); 11] = [
    ("search", searching::in_memory),
    ("open", searching::open_gallery),
    ("identify", searching::whole_process),
    ("fit", fitting::against_peers),
    ("features", features::against_peers),
    ("faces", faces::against_opencv),
    ("python", python::against_rust),
    ("methods", commands::methods),
    ("commands", commands::commands),
    ("upkeep", commands::upkeep),
    ("gallery", large_gallery::ten_million),
];

#[derive(Args)]
pub struct BenchPeers {
    /// Run only these of search, open, identify, fit, features, faces, python, methods, commands, upkeep and gallery
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// A folder that holds london/manifest.csv and groups/, for real images and templates
    #[arg(long, value_name = "DIR", env = "CROSSPOSE_DATA")]
    data: PathBuf,
    /// A Python that has the peers already [default: one installed in target/peers]
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
}

impl BenchPeers {
    pub fn run(self) -> Result<()> {
        ensure!(!cfg!(debug_assertions), "times from a debug build mean nothing; run cargo xtask bench-peers");
        for wanted in &self.only {
            ensure!(GROUPS.iter().any(|(name, _)| name == wanted), "there is no group \"{wanted}\"");
        }
        let (scratch, page) = (Scratch::new(self.python, &self.data)?, crate::workspace().join("docs/performance.md"));
        for (name, measure) in
            GROUPS.into_iter().filter(|(name, _)| self.only.is_empty() || self.only.iter().any(|wanted| wanted == name))
        {
            let table = measure(&scratch).context(name)?;
            println!("{table}");
            let (text, start) = (std::fs::read_to_string(&page)?, format!("<!-- {name} -->\n"));
            let parts =
                text.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once("<!-- end -->")?.1)));
            let (before, after) = parts.with_context(|| format!("docs/performance.md has no place marked {start}"))?;
            let hardware = crate::machine::describe();
            std::fs::write(
                &page,
                format!("{before}{start}\n{}\nMeasured on {hardware}.\n\n<!-- end -->{after}", table.markdown()),
            )?;
        }
        Ok(())
    }
}

fn race_table(title: &str) -> TextTable {
    TextTable::new(title, ["Job", "Peer", "Peer's time", "Ours", "Times as fast"])
}

fn race(job: &str, peer: &str, theirs: f64, ours: f64) -> Vec<String> {
    vec![job.into(), peer.into(), duration(theirs), duration(ours), format!("{:.1}", theirs / ours)]
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{:.0} µs", seconds * 1e6),
        ..1e-2 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}
