//! `cargo xtask reproduce`.

mod document;
mod grid;
mod sources;
mod stand_ins;
mod studies;
mod trial;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::document::Document;
use self::sources::{COIL20_URL, Slot, Sources};
use self::studies::{Kind, STUDIES, Study};

#[derive(Args)]
pub struct Reproduce {
    /// A folder with any of coil20, multipie, scface, rgbd-dataset, london, cfp, eth80 and grocery
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Run only the studies whose names start with this
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Also run the studies of faces, objects and auto, which need the networks and take about 20 minutes on two cores
    #[arg(long)]
    slow: bool,
    /// Run the papers' protocols on rendered stand-ins, to prove their code
    #[arg(long, conflicts_with_all = ["data", "check", "write_docs"])]
    synthetic: bool,
    /// An .onnx network or a file of vectors for vgg, vgg-lr, alexnet, kernel-visual or kernel-depth
    #[arg(long = "use", value_name = "SLOT=FILE")]
    slots: Vec<Slot>,
    /// Where the results, downloads and stand-ins go [default: target/reproduce]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Fail unless docs/results.md agrees with what is measured now
    #[arg(long)]
    check: bool,
    /// Rewrite the studies that are run in docs/results.md
    #[arg(long, conflicts_with = "check")]
    write_docs: bool,
    /// Where COIL-20 is downloaded from when it is missing
    #[arg(long, value_name = "URL", default_value = COIL20_URL)]
    coil20_url: String,
}

impl Reproduce {
    pub fn run(self) -> Result<()> {
        let names = || STUDIES.iter().map(|study| study.name);
        for wanted in &self.only {
            ensure!(
                names().any(|name| name.starts_with(wanted)),
                "no study is called \"{wanted}\"; choose from {}",
                names().collect::<Vec<_>>().join(", ")
            );
        }
        let out = self.out.clone().unwrap_or(crate::workspace().join("target/reproduce"));
        let docs = crate::workspace().join("docs");
        if self.synthetic {
            return self.run_on_stand_ins(&out);
        }
        let sources = Sources::real(self.data.as_deref(), &out, &self.coil20_url, self.slots.clone())?;
        let document = self.measure(&sources)?;
        if self.check {
            return document.check(&docs).map(|()| println!("docs/results.md agrees with what was measured"));
        }
        if self.write_docs {
            return show(&document.merged_into_published(&docs)?, &docs);
        }
        show(&document, &out)?;
        if !document.sections.iter().any(|section| section.is_measured()) {
            println!("No real data was found, so the same protocols now run on rendered stand-ins.\n");
            return self.run_on_stand_ins(&out);
        }
        Ok(())
    }

    fn run_on_stand_ins(&self, out: &Path) -> Result<()> {
        let out = out.join("rendered");
        show(&self.measure(&Sources::rendered(&out)?)?, &out)
    }

    fn measure(&self, sources: &Sources) -> Result<Document> {
        let mut sections = Vec::new();
        let wanted = |study: &&Study| match &self.only[..] {
            _ if sources.rendered && study.kind != Kind::Paper => false,
            [] => self.slow || study.kind != Kind::Slow,
            only => only.iter().any(|wanted| study.name.starts_with(wanted)),
        };
        for study in STUDIES.iter().filter(wanted) {
            let start = Instant::now();
            sections.push(study.run(sources).with_context(|| study.name)?);
            eprintln!("{}: {:.1} s", study.name, start.elapsed().as_secs_f64());
        }
        let command =
            if sources.rendered { "cargo xtask reproduce --synthetic" } else { "cargo xtask reproduce --data DIR" };
        Ok(Document {
            command: command.into(),
            hardware: crate::machine::describe(),
            rendered: sources.rendered,
            sections,
        })
    }
}

fn show(document: &Document, folder: &Path) -> Result<()> {
    document.write(folder)?;
    print!("{}", document.text());
    println!("wrote {}, with its JSON and figures\n", folder.join("results.md").display());
    Ok(())
}
