//! What a user gets from the defaults: names for the known, and none for strangers.

use anyhow::{Context, Result};
use crosspose::Method::{Auto, Cosine};
use crosspose::core::Vectors;
use crosspose::dataset::{Record, Split};
use crosspose::eval::{Decisions, Protocol, RandomSplits, Summary};
use crosspose::evaluate::{Conditions, Experiment, Plan};
use crosspose::{FeatureChoice, IdentifyOptions, Input, Job, ModelSource, Recogniser, Settings, Status, Training};

use super::auto::{Features, SPLITS, Set};
use super::public_sets::{images, own_protocol};
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid};
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{self, degrees};

/// The default false accept rate, and a lenient one.
const RATES: [f64; 2] = [0.01, 0.05];
/// The number of galleries that are drawn of each size, where nothing trains.
const GALLERIES: usize = 20;

fn decisions_grid(title: &str, rows: &str) -> Grid {
    let at_rate = ["Strangers named", "Mates named", "In hindsight"];
    let lenient = at_rate.map(|name| format!("{name}, at 5%"));
    let columns = at_rate.map(String::from).into_iter().chain(["Named or possible".into()]).chain(lenient);
    Grid::new(title, rows, columns)
}

fn push_decisions(grid: &mut Grid, label: &str, summary: Summary) -> Result<()> {
    let Decisions { rates, by_far, .. } = summary.decisions.context("decisions were not counted")?;
    let [default, lenient] = RATES.map(|rate| {
        let point = by_far.iter().find(|point| point.far == rate);
        point.map_or([BLANK; 3], |point| [point.strangers_named, point.mates_named, point.mates_named_in_hindsight])
    });
    let cells: Vec<f64> =
        default.into_iter().chain([rates.mates_named_or_possible]).chain(lenient).map(|share| 100.0 * share).collect();
    grid.push(&format!("{label}, {} enrolled", rates.gallery_identities), &cells, &[]);
    Ok(())
}

pub fn trained(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(&format!(
        "`auto` on DINOv2, over {SPLITS} random splits of the identities. Half of the test identities are enrolled from \
         the front, and the others are strangers; every other pose is a probe. A stranger is named if it is any match, and \
         a mate if it is the right one. The first four columns are at the default rate of 1%. \"In hindsight\" is the \
         share of mates named by the best threshold for each split that keeps to the rate, chosen on its own probes."
    ));
    let mut halves = decisions_grid("Half of the identities train (%)", "Set");
    let mut few = decisions_grid("Few identities train (%)", "Set and training identities");
    for name in ["london", "eth80", "grocery", "cfp"] {
        let Some(set) = Set::load(sources, section, (name, Features::Dinov2))? else { continue };
        let open = RandomSplits { unenrolled_share: 0.5, ..RandomSplits::default() };
        push_decisions(&mut halves, name, set.decisions(&set.random_splits(open.clone())?)?)?;
        for count in [12.0, 24.0, 36.0].into_iter().filter(|_| matches!(name, "london" | "eth80")) {
            let train_share = count / identities(set.images.listing.records()).len() as f64;
            let protocols = set.random_splits(RandomSplits { train_share, ..open.clone() })?;
            push_decisions(&mut few, &format!("{name}, {count} train"), set.decisions(&protocols)?)?;
        }
    }
    section.grids.extend([halves, few]);
    Ok(())
}

fn identities(records: &[Record]) -> Vec<&Option<String>> {
    let mut names: Vec<_> = records.iter().map(|record| &record.identity).collect();
    names.sort();
    names.dedup();
    names
}

/// Galleries of `size` of the set's own gallery rows, with nothing to train on. The probes are the set's own that are
/// `wanted`, so most of them are strangers.
fn small_galleries(input: &Input, size: usize, wanted: impl Fn(&Record) -> bool) -> Result<Vec<Protocol>> {
    let Protocol { gallery, mut probes, .. } = own_protocol(input)?;
    probes.retain(|&row| wanted(&input.listing.records()[row]));
    let draw = |draw: usize| {
        let start = draw * gallery.len() / GALLERIES;
        let mut enrolled: Vec<usize> = (start..start + size).map(|place| gallery[place % gallery.len()]).collect();
        enrolled.sort_unstable();
        Protocol { train: Vec::new(), gallery: enrolled, probes: probes.clone() }
    };
    Ok((0..GALLERIES).map(draw).collect())
}

fn by_cosine(input: &Input, protocols: Vec<Protocol>, features: &FeatureChoice, job: &Job<'_>) -> Result<Summary> {
    let training = Training { method: Cosine, features: features.clone(), ..Training::default() };
    let experiment = Experiment::prepare(input, protocols, &training, Conditions::default(), job)?;
    Ok(experiment.run(Cosine, &Settings::default(), None, job)?.summary)
}

pub fn faces(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "`--faces` on each set's own protocol. The network is a MobileFaceNet that stands in for SFace, whose own weights \
         have not been run. With no training it is compared by cosine; `auto` fuses it with DINOv2 features of the head. A \
         picture in which no face is found counts as wrong.",
    );
    section.note(&format!(
        "The second table has no training. Each row is over {GALLERIES} galleries of cfp's test people, with one frontal \
         photo of each; the other test people are the strangers."
    ));
    let job = Job::default();
    let mut ranks = Grid::new("Rank-1 (%)", "Probes", ["No training", "auto"]);
    let mut open_set = decisions_grid("With no training (%)", "Probes");
    for name in ["cfp", "london"] {
        let Some(input) = images(sources, section, name)? else { continue };
        let mut plan = Plan { methods: vec![Cosine, Auto], ..Plan::default() };
        plan.training.features.options.faces = true;
        plan.training.calibrate = false;
        let results = plan.evaluate(&input, &job)?.results;
        if name == "london" {
            ranks.push(name, &[100.0 * results[0].rank1, 100.0 * results[1].rank1], &[]);
            continue;
        }
        for (group, (kind, is_frontal)) in [("frontal", true), ("profile", false)].into_iter().enumerate() {
            ranks.push(
                &format!("cfp, {kind}"),
                &[0, 1].map(|method| 100.0 * results[method].by_pose[group].rank1),
                &[],
            );
            for size in [1, 6, 50] {
                let protocols = small_galleries(&input, size, |record| (degrees(record) == 0.0) == is_frontal)?;
                push_decisions(
                    &mut open_set,
                    kind,
                    by_cosine(&input, protocols, &FeatureChoice::named("face"), &job)?,
                )?;
            }
        }
    }
    section.grids.extend([ranks, open_set]);
    Ok(())
}

pub fn objects(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(&format!(
        "`--objects`, with no training. Each row of the first table is over {GALLERIES} galleries of a set's test \
         identities, with one picture of each; the other test identities are the strangers. In grocery that is a catalogue \
         picture, and the probes are photos from shops."
    ));
    section.note(
        "The second table runs `enroll --objects`, `identify`, `learn` and `identify` again on all 81 grocery products, with \
         shop photos 8 to 12 as the probes. Every product has its catalogue picture enrolled, and some also have photos 1, \
         3 and 5: all of them, or in the mixed gallery the 41 training products.",
    );
    let mut open_set = decisions_grid("With no training (%)", "Set");
    for name in ["grocery", "eth80"] {
        let Some(images) = images(sources, section, name)? else { continue };
        let features = sources.dinov2(name, &images, false)?;
        let input = Input::with_vectors(images.listing.clone(), features.rows())?;
        for size in [3, 8, 20] {
            let protocols = small_galleries(&input, size, |_| true)?;
            push_decisions(
                &mut open_set,
                name,
                by_cosine(&input, protocols, &FeatureChoice::named("dinov2"), &Job::default())?,
            )?;
        }
        if name == "grocery" {
            section.grids.push(learning(images.listing.records(), &features)?);
        }
    }
    section.grids.insert(0, open_set);
    Ok(())
}

fn learning(records: &[Record], features: &Vectors) -> Result<Grid> {
    let photo = |row: usize| {
        let stem = records[row].path.as_deref().and_then(|path| path.file_stem()).unwrap_or_default().to_string_lossy();
        stem.rsplit('_').next().and_then(|number| number.parse::<usize>().ok()).unwrap_or_default()
    };
    let input = |rows: &[usize]| {
        let unsplit = rows.iter().map(|&row| Record { split: None, ..records[row].clone() });
        Input::with_vectors(trial::images(unsplit).listing, features.rows().select(rows))
    };
    let trains = |row: usize| records[row].split == Some(Split::Train);
    let probes: Vec<usize> = (0..records.len()).filter(|&row| photo(row) >= 8).collect();
    let job = Job::default();
    let columns = ["Rank-1 before", "Rank-1 after", "Named before", "Named after"];
    let mut grid = Grid::new("A gallery that learns (%)", "Gallery and probes", columns);
    for is_mixed in [false, true] {
        let has_photos = |row: usize| !is_mixed || trains(row);
        let enrolled: Vec<usize> = (0..records.len())
            .filter(|&row| photo(row) == 0 || (has_photos(row) && [1, 3, 5].contains(&photo(row))))
            .collect();
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("shop.gallery");
        crosspose::enroll(&file, ModelSource::Objects, &input(&enrolled)?, &job)?;
        let recogniser = Recogniser::open(&file)?;
        let before = recogniser.identify_all(&input(&probes)?, &IdentifyOptions::default(), &job)?;
        recogniser.learn(None, &job)?;
        let after = recogniser.identify_all(&input(&probes)?, &IdentifyOptions::default(), &job)?;

        let groups: &[(&str, Option<bool>)] = match is_mixed {
            false => &[("four pictures of each", None)],
            true => &[("mixed, all", None), ("mixed, four pictures", Some(true)), ("mixed, one picture", Some(false))],
        };
        for &(label, with_photos) in groups {
            let chosen: Vec<usize> = (0..probes.len())
                .filter(|&probe| with_photos.is_none_or(|with| with == trains(probes[probe])))
                .collect();
            let cells =
                [(&before, false), (&after, false), (&before, true), (&after, true)].map(|(answers, must_match)| {
                    let is_right = |&&probe: &&usize| {
                        let answer = &answers[probe];
                        Some(&answer.matches[0].identity) == records[probes[probe]].identity.as_ref()
                            && (!must_match || answer.status == Status::Match)
                    };
                    100.0 * chosen.iter().filter(is_right).count() as f64 / chosen.len() as f64
                });
            grid.push(label, &cells, &[]);
        }
    }
    Ok(grid)
}
