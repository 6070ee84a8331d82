//! `auto` against peers whose settings are chosen on the probes, which flatters them on purpose.

use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::auto::{Ablation, Lever};
use crosspose::core::Vectors;
use crosspose::dataset::PoseNames;
use crosspose::eval::{Assessment, Protocol, RandomSplits, Summary};
use crosspose::evaluate::{Conditions, Experiment, Run, Splitting};
use crosspose::features::Image;
use crosspose::{Input, Job, Settings, Training, is_softened};

use super::public_sets::{class_tokens, images, own_protocol};
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid};
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{changed, degrees, features};

#[derive(Clone, Copy, PartialEq)]
pub enum Features {
    Pixels,
    ClassToken,
    Dinov2,
}

use Features::*;

const ROWS: [(&str, Features); 5] =
    [("coil20", Pixels), ("london", Pixels), ("eth80", Pixels), ("london", Dinov2), ("eth80", Dinov2)];
const PEER_RIDGES: [f64; 4] = [0.01, 0.1, 1.0, 10.0];
pub const SPLITS: usize = 10;

/// One set under one kind of features, at full and at low resolution.
pub struct Set {
    label: String,
    pub images: Input<'static>,
    kind: Features,
    sharp: Vectors,
    low: Vectors,
    soften: bool,
}

impl Set {
    pub fn load(sources: &Sources, section: &mut Section, (name, kind): (&str, Features)) -> Result<Option<Self>> {
        let Some(images) = images(sources, section, name)? else { return Ok(None) };
        let read = |low: bool| -> Result<Vectors> {
            if kind == Pixels {
                // A third of the 32 pixels that the features see.
                let side = Image::open(images.listing.image_path(0).unwrap_or_default())?.size()[0] as f64;
                return Ok(features("pixels").extract(&images, low.then_some(3.0 * side / 32.0), &Job::default())?);
            }
            let all = sources.dinov2(name, &images, low)?;
            Ok(if kind == Dinov2 {
                all
            } else {
                Vectors::new(all.rows().iter().flat_map(|row| &row[..384]).copied().collect(), 384)
            })
        };
        let label = format!("{name}, {}", ["pixels", "DINOv2 class token", "DINOv2"][kind as usize]);
        let sharp = if kind == ClassToken { class_tokens(section, name, &images)? } else { Some(read(false)?) };
        let Some(sharp) = sharp else { return Ok(None) };
        Ok(Some(Self { label, sharp, low: read(true)?, images, kind, soften: kind == Dinov2 }))
    }

    /// Test identities are enrolled from the front, and their frontal images are no probes.
    pub fn random_splits(&self, shares: RandomSplits) -> Result<Vec<Protocol>> {
        let mut unsplit = self.images.clone();
        unsplit.listing.records_mut().iter_mut().for_each(|record| record.split = None);
        let random = RandomSplits { count: SPLITS, seed: 1, ..shares };
        let mut protocols = Splitting { random, ..Splitting::default() }.protocols(&unsplit, &PoseNames::default())?;
        protocols
            .iter_mut()
            .for_each(|protocol| protocol.probes.retain(|&row| degrees(&unsplit.listing.records()[row]) != 0.0));
        Ok(protocols)
    }

    /// A model trained as `train` would on the images, tried on sharp probes and then on low-resolution ones.
    fn run(&self, protocols: &[Protocol], method: Method, settings: &Settings) -> Result<[Vec<Assessment>; 2]> {
        let training = Training { method, settings: settings.clone(), calibrate: false, ..Training::default() };
        let trials = self.experiment(protocols, training, &[false, true])?.trials;
        Ok([0, 1].map(|resolution| trials.iter().skip(resolution).step_by(2).cloned().collect()))
    }

    /// What the default method's decisions do to sharp probes.
    pub fn decisions(&self, protocols: &[Protocol]) -> Result<Summary> {
        Ok(self.experiment(protocols, Training::default(), &[false])?.summary)
    }

    /// Runs each protocol once for each of `low_probes`, which says whether its probes are at low resolution.
    fn experiment(&self, protocols: &[Protocol], training: Training, low_probes: &[bool]) -> Result<Run> {
        let method = training.method;
        // The listing twice over: the second time with the low-resolution vectors, and no paths to be taken for leaks.
        let (records, mut vectors) = (self.images.listing.records(), self.sharp.clone());
        vectors.extend(self.low.rows());
        let doubled =
            records.iter().chain(records).map(|record| crosspose::dataset::Record { path: None, ..record.clone() });
        let input = Input::with_vectors(crate::reproduce::trial::images(doubled).listing, vectors)?;
        let both = |Protocol { train, gallery, probes }: &Protocol| {
            let is_low = |row: usize| method == Auto && self.soften && is_softened(&records[row]);
            let train: Vec<usize> =
                train.iter().map(|&row| row + if is_low(row) { records.len() } else { 0 }).collect();
            let protocol = |shift| Protocol {
                train: train.clone(),
                gallery: gallery.clone(),
                probes: probes.iter().map(|row| row + shift).collect(),
            };
            low_probes.iter().map(|&is_low| protocol(if is_low { records.len() } else { 0 })).collect::<Vec<_>>()
        };
        let training =
            Training { features: features(if self.kind == Pixels { "pixels" } else { "dinov2" }), ..training };
        let experiment = Experiment::prepare(
            &input,
            protocols.iter().flat_map(both).collect(),
            &training,
            Conditions::default(),
            &Job::default(),
        )?;
        Ok(experiment.run(method, &training.settings, None, &Job::default())?)
    }

    fn summaries(&self, protocols: &[Protocol], method: Method, settings: &Settings) -> Result<[Summary; 2]> {
        Ok(self.run(protocols, method, settings)?.map(|trials| Summary::new(method.name(), &trials, &[])))
    }

    /// At each resolution, the best of KISSME and shrinkage LDA over their ridges, by distance or by angle.
    fn best_peer(&self, protocols: &[Protocol]) -> Result<[f64; 2]> {
        let mut best = [0.0f64; 2];
        for (method, ridge) in [Kissme, Flda].into_iter().flat_map(|method| PEER_RIDGES.map(|ridge| (method, ridge))) {
            for with in [vec![], vec![Lever::UnitLength]] {
                let settings = changed(|own| {
                    own.kissme.ridge = Some(ridge);
                    own.flda.ridge = Some(ridge);
                    own.shared.with = with;
                });
                let found = self.summaries(protocols, method, &settings)?;
                best = [0, 1].map(|resolution| best[resolution].max(100.0 * found[resolution].rank1));
            }
        }
        Ok(best)
    }
}

const PEER: &str = "The peer is the best of 16 runs, picked on the probes: KISSME and shrinkage LDA, each with four ridges, \
                    by distance and by angle. `auto` has its defaults, and chooses on the training rows alone.";

fn error_ratio(ours: f64, peer: f64) -> f64 {
    100.0 * (100.0 - ours) / (100.0 - peer)
}

pub fn peers(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(&format!("Each set's own protocol, as in [the other methods' table](#methods). {PEER}"));
    section.note(
        "\"DINOv2\" is what `--features dinov2` gives `auto`: the class token and pooled patch tokens, with a third of the \
         training images softened. The peer and nearest are given the same pooling in those rows, and the class token \
         alone, as is usual and as PyTorch computed it, in the rows above them.",
    );
    let mut table = Grid::new(
        "Rank-1 (%)",
        "Set and features",
        ["nearest", "Tuned peer", "auto", "auto's errors, % of the peer's"],
    );
    let on_dinov2 = [("london", ClassToken), ROWS[3], ("eth80", ClassToken), ROWS[4], ("grocery", Dinov2)];
    for row in [&ROWS[..3], &on_dinov2].concat() {
        let Some(set) = Set::load(sources, section, row)? else { continue };
        let own = [own_protocol(&set.images)?];
        let [nearest, auto] = [Nearest, Auto]
            .map(|method| anyhow::Ok(100.0 * set.summaries(&own, method, &Settings::default())?[0].rank1));
        let (auto, [peer, _]) = (auto?, set.best_peer(&own)?);
        table.push(&set.label, &[nearest?, peer, auto, error_ratio(auto, peer)], &[]);
    }
    section.grids.push(table);
    Ok(())
}

pub fn splits(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(&format!(
        "{SPLITS} random halvings of the identities, with a frontal gallery and every other pose as probes. Intervals are \
         95%, resampling identities. {PEER} With DINOv2 there are two peers: one on the class token, as is usual, and \
         one on the pooling that `auto` gets."
    ));
    section.note(
        "Low-resolution probes have a third of the resolution that the features see: 75 pixels for DINOv2, and 11 for \
         pixels. `auto`'s model is the same as for sharp probes; with DINOv2 it has trained on softened images of that \
         size, and the peer has not. The peer is picked again at each resolution.",
    );
    let header = ["Tuned peer", "auto", "Interval from", "to", "auto's errors, % of the peer's"];
    let mut tables = ["Rank-1 (%), sharp probes", "Rank-1 (%), low-resolution probes"]
        .map(|title| Grid::new(title, "Set and features", header));
    for &(name, kind) in &ROWS[1..] {
        let Some(set) = Set::load(sources, section, (name, kind))? else { continue };
        let usual = if kind == Dinov2 { Set::load(sources, section, (name, ClassToken))? } else { None };
        let closed = set.random_splits(RandomSplits::default())?;
        let trials = set.run(&closed, Auto, &Settings::default())?;
        for rival in usual.iter().chain([&set]) {
            let label =
                if rival.kind == kind { set.label.clone() } else { format!("{}; peer on the class token", set.label) };
            for ((table, trials), peer) in tables.iter_mut().zip(&trials).zip(rival.best_peer(&closed)?) {
                let Summary { rank1, rank1_interval: [from, to], .. } = Summary::new("auto", trials, &[]);
                table.push(
                    &label,
                    &[peer, 100.0 * rank1, 100.0 * from, 100.0 * to, error_ratio(100.0 * rank1, peer)],
                    &[],
                );
            }
        }
    }
    section.grids.extend(tables);
    Ok(())
}

pub fn levers(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "Each set's own protocol. The upper rows take one lever from `auto`, and the lower ones add levers to KISSME. \
         Histograms need pixels, and softening is only on for DINOv2. A point is 4 to 7 probes, so small differences \
         are noise.",
    );
    let without = |part| (Auto, changed(|own| own.auto.without = vec![part]));
    let with = |levers: &[Lever]| (Kissme, changed(|own| own.shared.with = levers.into()));
    let variants = [
        ("auto", (Auto, Settings::default())),
        ("without histograms", without(Ablation::Histograms)),
        ("without kernels", without(Ablation::Kernel)),
        ("without cohort normalisation", without(Ablation::Cohort)),
        ("without fusion", without(Ablation::Fusion)),
        ("without softening", (Auto, Settings::default())),
        ("with channels of 128 values", (Auto, changed(|own| own.auto.dimension = 128))),
        ("kissme", with(&[])),
        ("kissme with a kernel", with(&[Lever::Kernel])),
        ("kissme with histograms", with(&[Lever::Histograms])),
        ("kissme with unit length and a cohort", with(&[Lever::UnitLength, Lever::Cohort])),
    ];
    let (mut labels, mut columns) = (Vec::new(), Vec::new());
    for row in ROWS {
        let Some(mut set) = Set::load(sources, section, row)? else { continue };
        let (own, mut column) = ([own_protocol(&set.images)?], Vec::new());
        for (name, (method, settings)) in &variants {
            set.soften = set.kind == Dinov2 && *name != "without softening";
            if name.contains(if set.kind == Pixels { "softening" } else { "histograms" }) {
                column.push([BLANK; 2]);
                continue;
            }
            column.push(set.summaries(&own, *method, settings)?.map(|summary| 100.0 * summary.rank1));
        }
        labels.push(set.label);
        columns.push(column);
    }
    for (resolution, title) in ["Rank-1 (%), sharp probes", "Rank-1 (%), low-resolution probes"].into_iter().enumerate()
    {
        let mut table = Grid::new(title, "Method", &labels);
        for (index, (name, _)) in variants.iter().enumerate() {
            table.push(name, &columns.iter().map(|column| column[index][resolution]).collect::<Vec<_>>(), &[]);
        }
        section.grids.push(table);
    }
    Ok(())
}
