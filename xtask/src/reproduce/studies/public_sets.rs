//! Both papers' designs, and every method, on the real sets that come with a manifest.

use crate::reproduce::trial::changed;
use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::aam::Solver;
use crosspose::core::Vectors;
use crosspose::dataset::{Listing, PoseNames, ReadOptions, Split, VectorFile};
use crosspose::eval::Protocol;
use crosspose::evaluate::Splitting;
use crosspose::{FeatureChoice, Input, Job, Settings};

use super::pose_pairs::{self, PosePairs, Published};
use super::scface::grid_blocks;
use super::{FCPRF, descriptors, if_present, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid};
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{Trial, degrees, features};

/// Sets, and whether on their DINOv2 class tokens instead of pixels.
const COLUMNS: [(&str, bool); 5] =
    [("coil20", false), ("london", false), ("eth80", false), ("london", true), ("eth80", true)];

/// The images are 224 pixels wide, and SIFT sees them at 64. This leaves a third of that.
const DOWNSCALE: f64 = 3.0 * 224.0 / 64.0;

pub fn images(sources: &Sources, section: &mut Section, name: &str) -> Result<Option<Input<'static>>> {
    Ok(section.needs(sources.manifest(name)).map(|file| Listing::open(&[file])).transpose()?.map(Input::images))
}

/// A set with its pixels, or its class tokens, as ready vectors.
fn vectors(sources: &Sources, section: &mut Section, (name, tokens): (&str, bool)) -> Result<Option<Input<'static>>> {
    let Some(input) = images(sources, section, name)? else { return Ok(None) };
    let found = if tokens {
        class_tokens(section, name, &input)?
    } else {
        Some(features("pixels").extract(&input, None, &Job::default())?)
    };
    Ok(found.map(|found| Input::with_vectors(input.listing, found)).transpose()?)
}

/// From the file that lies beside the set's manifest.
pub fn class_tokens(section: &mut Section, name: &str, input: &Input) -> Result<Option<Vectors>> {
    let file = Some(input.listing.whole().file.with_file_name("dinov2_cls.npy")).filter(|file| file.exists());
    let mend = format!(
        "run `crosspose extract DIR/{name}/manifest.csv --features dinov2 --pooling class -o DIR/{name}/dinov2_cls.npy`."
    );
    let Some(file) = section.needs(file.ok_or(mend)) else { return Ok(None) };
    let VectorFile { values, width } = VectorFile::read(&file, input.listing.records().len(), &ReadOptions::default())?;
    Ok(Some(Vectors::new(values, width)))
}

pub fn own_protocol(input: &Input) -> Result<Protocol> {
    Ok(Splitting::default().protocols(input, &PoseNames::default())?.remove(0))
}

/// Rank-1 of each row on each of [`COLUMNS`], under the sets' own protocols.
fn compare(sources: &Sources, section: &mut Section, rows: &[(&str, Method, Settings)]) -> Result<()> {
    let mut columns = Vec::new();
    for column in COLUMNS {
        columns.push(if_present(&vectors(sources, section, column)?, |input| {
            let trial = Trial::new(input, vec![own_protocol(input)?], &FeatureChoice::default(), None)?;
            rows.iter().map(|(_, method, settings)| trial.rank1(*method, settings)).collect()
        })?);
    }
    let names =
        COLUMNS.map(|(name, tokens)| format!("{name}, {}", if tokens { "DINOv2 class token" } else { "pixels" }));
    let mut table = Grid::new("Rank-1 (%)", "Method", names);
    for (index, (name, ..)) in rows.iter().enumerate() {
        let ours: Vec<f64> = columns.iter().map(|column| column.get(index).copied().unwrap_or(BLANK)).collect();
        table.push(name, if columns.iter().all(Vec::is_empty) { &[] } else { &ours }, &[]);
    }
    section.grids.push(table);
    Ok(())
}

pub fn methods(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "Each set's own protocol, with one frontal image of each identity as the gallery. coil20 is Table 3's. On \
         london, 51 people train in five poses, and 51 others give 408 probes at 45 and 90 degrees. On eth80, 41 objects \
         train in 16 poses, and 39 others give 585 probes.",
    );
    let plain = Method::ALL.into_iter().filter(|&method| method != Auto);
    compare(sources, section, &plain.map(|method| (method.name(), method, Settings::default())).collect::<Vec<_>>())
}

pub fn ablations(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note("The same protocols as for every method, with one part of a method changed at a time.");
    let usual = Settings::default;
    let rows = [
        ("ADPR", Adpr, usual()),
        ("ADPR without alignment", Adpr, changed(|own| own.adpr.alignment = false)),
        ("ADPR without virtual subspaces", Adpr, changed(|own| own.adpr.intermediates = 0)),
        ("ADPR with concatenated sets", Adpr, changed(|own| own.adpr.concatenate = true)),
        ("AAM", Aam, usual()),
        ("AAM without the manifold term", Aam, changed(|own| own.aam.manifold = false)),
        (
            "AAM without the compactness term",
            Aam,
            changed(|own| own.aam = crosspose::aam::Aam { alpha: 0.0, score_alpha: 0.0, ..own.aam }),
        ),
        ("AAM with the paper's alpha of 0.1 in recognition", Aam, changed(|own| own.aam.score_alpha = 0.1)),
        ("AAM without unit length", Aam, changed(|own| own.aam.unit_length = false)),
        ("AAM, whitened", Aam, changed(|own| own.aam.solver = Solver::Whitened)),
        ("AAM by gradient descent", Aam, changed(|own| own.aam.solver = Solver::Descent)),
    ];
    compare(sources, section, &rows)
}

fn adpr_design(sources: &Sources, section: &mut Section, name: &str, probe_poses: &[f64]) -> Result<()> {
    section.note(
        "A frontal gallery, and probes at a third of the resolution that the features see: 21 pixels against 64. \
         Every method trains on the poses -90, 0 and 90 alone, so the poses between are unseen. SIFT on a 5 x 5 grid, \
         with each descriptor a block for ADPR and DPFD.",
    );
    let input = images(sources, section, name)?;
    let open = |names| {
        let Some(input) = &input else { return Ok(None) };
        let mut split = own_protocol(input)?;
        let pose = |row: &usize| degrees(&input.listing.records()[*row]);
        split.train.retain(|row| [-90.0, 0.0, 90.0].contains(&pose(row)));
        split.probes.retain(|row| probe_poses.contains(&pose(row)));
        Trial::new(input, vec![split], &features(names), Some(DOWNSCALE)).map(Some)
    };
    let sift = open("sift")?;
    let mut table = Grid::new("Rank-1 (%) by the probes' pose", "Method", probe_poses);
    for method in [Nearest, Mds, Kissme, Gma, Mvda, Scdl, Cfdl, ScdlKissme, CfdlKissme, Dpfd, Adpr] {
        table.push(label(method), &if_present(&sift, |trial| trial.by_pose(method, &grid_blocks()))?, &[]);
    }
    table.push(FCPRF, &if_present(&open("fcprf")?, |trial| trial.by_pose(Kissme, &Settings::default()))?, &[]);
    section.grids.extend([table, descriptors::accuracy("Rank-1 (%) over all probes", &sift, 3)?]);
    Ok(())
}

fn aam_design(sources: &Sources, section: &mut Section, name: &str, poses: &[f64]) -> Result<()> {
    section.note("32 x 32 grey pixels, with the set's own training and test identities.");
    let input = vectors(sources, section, (name, false))?;
    let trains: Vec<bool> = input
        .iter()
        .flat_map(|input| input.listing.records())
        .map(|record| record.split == Some(Split::Train))
        .collect();
    let features = FeatureChoice::default();
    pose_pairs::tables(
        section,
        input.as_ref().map(|input| PosePairs { input, features: &features, trains: &trains }).as_ref(),
        poses,
        &Published::default(),
    )
}

pub fn london_adpr(sources: &Sources, section: &mut Section) -> Result<()> {
    adpr_design(sources, section, "london", &[-90.0, -45.0, 45.0, 90.0])
}

pub fn eth80_adpr(sources: &Sources, section: &mut Section) -> Result<()> {
    adpr_design(sources, section, "eth80", &[-90.0, -67.5, -45.0, -22.5, 22.5, 45.0, 67.5, 90.0])
}

pub fn london_aam(sources: &Sources, section: &mut Section) -> Result<()> {
    aam_design(sources, section, "london", &[-90.0, -45.0, 0.0, 45.0, 90.0])
}

pub fn eth80_aam(sources: &Sources, section: &mut Section) -> Result<()> {
    aam_design(sources, section, "eth80", &[-135.0, -90.0, -45.0, 0.0, 45.0, 90.0, 135.0, 180.0])
}
