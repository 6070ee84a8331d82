use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use clap::Args;
use crosspose::core::Step;
use crosspose::dataset::{Listing, Split, render};
use crosspose::eval::TextTable;
use crosspose::{Answer, FeatureChoice, IdentifyOptions, Input, Job, Method, Recogniser, Rule, Training, Weights};

use crate::console::Console;
use crate::montage::{Tile, montage};

const METHODS: [Method; 2] = [Method::Nearest, Method::Adpr];
const PROBES_SHOWN: usize = 10;
/// Marks a folder as the demo's own, and so as safe to write over.
const MARKER: (&str, &str) =
    ("RENDERED.txt", "These heads were rendered by `crosspose demo`. They show no real person.\n");

#[derive(Args)]
pub struct Demo {
    /// The folder for the images, the manifest and the picture
    #[arg(long, value_name = "DIR", default_value = "crosspose-demo")]
    out: PathBuf,
    /// Another seed gives other heads
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Demo {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        claim(&self.out)?;
        let done = AtomicUsize::new(0);
        let rendered = |total| console.show(Step { stage: "rendering", done: done.fetch_add(1, Relaxed) + 1, total });
        let manifest = render::write_demo_set(&self.out, self.seed, &rendered)?;
        let input = Input::images(Listing::open(&[&manifest])?);
        let answers = console.run(Weights::default(), false, |job| {
            METHODS.iter().map(|&method| recognise(method, &input, job)).collect::<Result<Vec<_>>>()
        })?;

        let listing = &input.listing;
        let (train, gallery, probes) =
            (listing.select(Split::Train)?, listing.select(Split::Gallery)?, listing.select(Split::Probe)?);
        let identity = |row: usize| listing.records()[row].identity.as_ref();
        let mut table = TextTable::new("", ["method", "rank-1 (%)"]);
        for (method, answers) in METHODS.iter().zip(&answers) {
            let right =
                probes.iter().zip(answers).filter(|(row, answer)| answer.identity.as_ref() == identity(**row)).count();
            table.rows.push(vec![method.to_string(), format!("{:.1}", 100.0 * right as f64 / probes.len() as f64)]);
        }

        // Evenly spaced, so that the picture is no selection of successes.
        let shown = || (0..probes.len()).step_by(probes.len() / PROBES_SHOWN + 1);
        let tile = |row: usize, right| Tile { image: listing.image_path(row).unwrap_or_default(), right };
        let mut rows = vec![("probe".to_owned(), shown().map(|probe| tile(probes[probe], None)).collect::<Vec<_>>())];
        for (method, answers) in METHODS.iter().zip(&answers) {
            let best = |probe: usize| {
                let row = *gallery.iter().find(|&&row| identity(row) == answers[probe].identity.as_ref())?;
                Some(tile(row, Some(identity(row) == identity(probes[probe]))))
            };
            rows.push((method.to_string(), shown().filter_map(best).collect()));
        }
        let picture = self.out.join("matches.png");
        montage("Rendered data: probes, and each method's best match in a frontal gallery", &rows)?.save(&picture)?;

        writeln!(out, "This data is rendered, so it says nothing about accuracy on real faces.")?;
        writeln!(
            out,
            "Trained on {} images in three poses. Enrolled one frontal image of each of {} other heads.",
            train.len(),
            gallery.len()
        )?;
        writeln!(out, "Identified {} probes of those, at poses that training never saw.\n\n{table}", probes.len())?;
        writeln!(out, "Probes beside their best matches: {}\n\nThe same, step by step:", picture.display())?;
        let [manifest, model, gallery] = [manifest, self.out.join("heads.model"), self.out.join("heads.gallery")]
            .map(|file| file.display().to_string());
        writeln!(out, "  crosspose train {manifest} --method adpr --features color -o {model}")?;
        writeln!(out, "  crosspose enroll {gallery} {manifest} --model {model}")?;
        Ok(writeln!(out, "  crosspose identify {gallery} {manifest}")?)
    }
}

fn claim(folder: &Path) -> Result<()> {
    let cannot = |error| anyhow::anyhow!("{}: {error}", folder.display());
    std::fs::create_dir_all(folder).map_err(cannot)?;
    let taken = ["manifest.csv", "images", "matches.png"].into_iter().find(|name| folder.join(name).exists());
    if let Some(name) = taken {
        let message = format!(
            "{}: this is not the demo's, and would be written over; choose another --out",
            folder.join(name).display()
        );
        ensure!(folder.join(MARKER.0).exists(), message);
    }
    std::fs::write(folder.join(MARKER.0), MARKER.1).map_err(cannot)
}

fn recognise(method: Method, input: &Input, job: &Job<'_>) -> Result<Vec<Answer>> {
    let training =
        Training { method, features: FeatureChoice::named("color"), rule: Rule::ClosedSet, ..Training::default() };
    let model = training.train(input, job)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let gallery = scratch.path().join("demo.gallery");
    crosspose::enroll(&gallery, Some(&model), input, job)?;
    Ok(Recogniser::open(&gallery)?.identify_all(input, &IdentifyOptions::default(), job)?)
}
