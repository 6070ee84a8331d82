//! The designs of the ADPR paper's Tables 1 and 5 on real faces that a detector finds.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::dataset::Listing;
use crosspose::eval::{Summary, paired_tests};
use crosspose::features::Filter;
use crosspose::{FeatureChoice, Image, ImageSource, Input, Job, Settings};

use super::public_sets::{images, own_protocol};
use super::{FCPRF, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::Grid;
use crate::reproduce::sources::{Found, Sources};
use crate::reproduce::trial::{Trial, changed, degrees};

/// Each set, and the height of its pictures at which a face is about the paper's 60 pixels high.
const SETS: [(&str, usize); 2] = [("london", 84), ("cfp", 64)];
const DOWNSCALE: f64 = 3.0;
const SIGNIFICANCE: f64 = 0.05;
/// The other methods of the paper's Table 1 that run on SIFT.
const BASELINES: [Method; 8] = [Mds, Kissme, Gma, Mvda, Scdl, Cfdl, ScdlKissme, CfdlKissme];

/// A set's pictures, each scaled to one height.
struct Scaled {
    listing: Listing,
    height: usize,
}

impl ImageSource for Scaled {
    fn image(&self, row: usize) -> crosspose::Result<Cow<'_, Image>> {
        let image = Image::open(self.listing.image_path(row).ok_or(crosspose::Error::NoImage)?)?;
        let [width, height] = image.size();
        Ok(Cow::Owned(image.resized([(width * self.height / height).max(1), self.height], Filter::Bicubic)))
    }
}

impl Scaled {
    /// Whether it has poses between the frontal and the outer ones.
    fn has_inner_poses(&self) -> bool {
        self.listing.records().iter().any(|record| degrees(record).abs() % 90.0 != 0.0)
    }

    fn input(&self) -> Input<'_> {
        Input::with_images(self.listing.clone(), self)
    }
}

/// The sets that are there, with their names.
fn load(sources: &Sources, section: &mut Section) -> Result<Vec<(&'static str, Scaled)>> {
    let mut sets = Vec::new();
    for (name, height) in SETS {
        if let Some(input) = images(sources, section, name)? {
            sets.push((name, Scaled { listing: input.listing, height }));
        }
    }
    Ok(sets)
}

/// A network must be named, so that the figures are never another network's without notice.
fn named(file: Option<PathBuf>, variable: &str) -> Found<PathBuf> {
    file.ok_or(format!("set `{variable}` to the network's file."))
}

/// The set's own protocol on features of detected faces. With `outer_poses`, only 0 and ±90 degrees train.
fn trial<'a>(input: &'a Input<'a>, features: &str, downscale: Option<f64>, outer_poses: bool) -> Result<Trial<'a>> {
    let mut protocol = own_protocol(input)?;
    if outer_poses {
        protocol.train.retain(|&row| [0.0, 90.0].contains(&degrees(&input.listing.records()[row]).abs()));
    }
    let mut features = FeatureChoice::named(features);
    features.options.faces = true;
    Trial::new(input, vec![protocol], &features, downscale)
}

fn run(trial: &Trial<'_>, method: Method, name: &str) -> Result<Summary> {
    Ok(Summary { method: name.into(), ..trial.run(method, &Settings::default())? })
}

fn best(results: &[Summary]) -> &Summary {
    results.iter().max_by(|a, b| a.rank1.total_cmp(&b.rank1)).expect("some method was run")
}

fn grid(set: &str, faceless: usize, results: &[&Summary]) -> Grid {
    let poses = results[0].by_pose.iter().map(|group| group.pose.as_str());
    let title = format!("{set}: rank-1 (%) by the probes' pose (pictures with no face found: {faceless})");
    let mut grid = Grid::new(&title, "Method", poses.chain(["All"]));
    for result in results {
        let rates = result.by_pose.iter().map(|group| group.rank1).chain([result.rank1]);
        grid.push(&result.method, &rates.map(|rate| 100.0 * rate).collect::<Vec<_>>(), &[]);
    }
    grid
}

/// Says whether a `claim` holds on a set: that `winner` is better than `loser`.
fn finding(claim: &str, set: &str, winner: &Summary, loser: &Summary) -> String {
    let tests = paired_tests(&[(&winner.method, &winner.hits), (&loser.method, &loser.hits)]);
    let p_value = tests.into_iter().flatten().next().map_or(1.0, |test| test.p_value);
    let verdict = if p_value > SIGNIFICANCE {
        "is not shown"
    } else if winner.rank1 > loser.rank1 {
        "holds"
    } else {
        "does not hold"
    };
    let [winner, loser] = [winner, loser].map(|result| format!("{:.1} for {}", 100.0 * result.rank1, result.method));
    format!("That {claim} **{verdict}** on {set}: {winner}, and {loser} (p = {p_value:.4}).")
}

pub fn sift(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "Each set's own protocol, with a frontal gallery. Pictures are scaled so that a face is about 60 pixels high, \
         and probes and non-frontal training images are then shrunk three times. SIFT is taken at YuNet's five \
         landmarks, where the paper has 15. They are found before shrinking, and a face that is not found counts as a \
         failure. As in the paper, ADPR and DPFD train on the frontal and the outer poses, and the others on all. cfp \
         has only those poses, and its profiles face either way. These turns of 90 degrees are far beyond the paper's 30, \
         so the figures show how far its claims carry, and not whether they hold on Multi-PIE.",
    );
    section.note(
        "A claim holds, or does not, if a paired test by identity gives p of at most 0.05 for that one comparison. \
         Otherwise it is not shown. Except against DPFD, ADPR is judged by the best of its rows, which favours it.",
    );
    let sets = load(sources, section)?;
    if section.needs(named(Job::default().weights.face_detector, "CROSSPOSE_FACE_DETECTOR")).is_none() {
        return Ok(());
    }
    for (set, scaled) in sets {
        let input = scaled.input();
        let all_poses = trial(&input, "sift", Some(DOWNSCALE), false)?;
        let outer_poses = scaled.has_inner_poses().then(|| trial(&input, "sift", Some(DOWNSCALE), true)).transpose()?;
        let outer_poses = outer_poses.as_ref().unwrap_or(&all_poses);

        let nearest = run(&all_poses, Nearest, "nearest")?;
        let mut baselines = Vec::new();
        for method in BASELINES {
            baselines.push(run(&all_poses, method, label(method))?);
        }
        baselines.push(run(&trial(&input, "fcprf", Some(DOWNSCALE), false)?, Kissme, FCPRF)?);
        let dpfd = run(outer_poses, Dpfd, label(Dpfd))?;
        let mut adpr = vec![run(outer_poses, Adpr, label(Adpr))?];
        if scaled.has_inner_poses() {
            adpr.push(run(&all_poses, Adpr, "ADPR on all poses")?);
        }
        let joined = all_poses.run(Adpr, &changed(|own| own.adpr.blocks = Some(1)))?;
        adpr.push(Summary { method: "ADPR on all poses, landmarks joined".into(), ..joined });

        let results = [&nearest].into_iter().chain(&baselines).chain([&dpfd]).chain(&adpr);
        section.grids.push(grid(set, all_poses.0.faceless(), &results.collect::<Vec<_>>()));
        section.findings.extend([
            finding("ADPR improves on the features as they are", set, best(&adpr), &nearest),
            finding("ADPR beats DPFD", set, &adpr[0], &dpfd),
            finding("ADPR beats all the other methods", set, best(&adpr), best(&baselines)),
        ]);
    }
    Ok(())
}

pub fn network(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "The protocol and the test of [the study on SIFT](#faces-sift), with a face network's embedding in place of the \
         paper's VGG-Face. Probes are at high resolution (HR-HR), or shrunk three times (HR-LR). NN is the nearest \
         neighbour by cosine.",
    );
    let sets = load(sources, section)?;
    let weights = Job::default().weights;
    let detector = section.needs(named(weights.face_detector, "CROSSPOSE_FACE_DETECTOR"));
    let network = section.needs(named(weights.face_network, "CROSSPOSE_FACE_NETWORK"));
    let Some((_, network)) = detector.zip(network) else { return Ok(()) };
    let name = network.file_name().unwrap_or_default().to_string_lossy();
    let stand_in = if name.contains("sface") { "" } else { ", a stand-in for SFace, the default, which was not run" };
    section.note(&format!("The network is `{name}`{stand_in}."));

    for (set, scaled) in sets {
        let input = scaled.input();
        let mut results = Vec::new();
        let mut faceless = 0;
        for (resolutions, downscale, words) in [("HR-LR", Some(DOWNSCALE), "low"), ("HR-HR", None, "high")] {
            let outer_poses = trial(&input, "face", downscale, true)?;
            let nearest = run(&outer_poses, Cosine, &format!("{resolutions}-NN"))?;
            let mut adpr = vec![run(&outer_poses, Adpr, &format!("{resolutions}-ADPR"))?];
            if scaled.has_inner_poses() {
                let all_poses = trial(&input, "face", downscale, false)?;
                adpr.push(run(&all_poses, Adpr, &format!("{resolutions}-ADPR on all poses"))?);
            }
            let claim = format!("ADPR improves a face network at {words} resolution");
            section.findings.push(finding(&claim, set, best(&adpr), &nearest));
            results.push(nearest);
            results.extend(adpr);
            faceless = outer_poses.0.faceless();
        }
        section.grids.push(grid(set, faceless, &results.iter().collect::<Vec<_>>()));
    }
    Ok(())
}
