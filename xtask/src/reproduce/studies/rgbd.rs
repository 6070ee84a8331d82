use std::path::Path;

use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::Settings;
use crosspose::core::wrap_degrees;
use crosspose::dataset::layouts::rgbd::{self, Channel};
use crosspose::dataset::{Pose, Record};
use crosspose::eval::Protocol;

use super::{if_present, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::Grid;
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{Trial, degrees};

const TABLE_4: [(Method, [f64; 2]); 10] = [
    (Mds, [82.2, 53.9]),
    (Kissme, [60.1, 45.8]),
    (Gma, [70.6, 38.9]),
    (Mvda, [77.2, 50.6]),
    (Scdl, [80.4, 61.1]),
    (Cfdl, [81.0, 60.5]),
    (ScdlKissme, [81.7, 62.0]),
    (CfdlKissme, [82.0, 61.3]),
    (Dpfd, [86.0, 62.0]),
    (Adpr, [91.4, 69.2]),
];
const TRAINING_POSES: [f64; 4] = [0.0, 90.0, 180.0, -90.0];

fn declare(root: &Path, channel: Channel) -> Result<(Vec<Record>, Protocol)> {
    let mut shots = rgbd::read(root, channel)?;
    shots.retain(|shot| shot.instance == 1);
    let (mut records, mut split): (Vec<Record>, _) =
        (shots.iter().map(|shot| shot.record.clone()).collect(), Protocol::default());
    for rows in
        (0..shots.len()).collect::<Vec<_>>().chunk_by(|&a, &b| shots[a].record.identity == shots[b].record.identity)
    {
        let mut left = rows.to_vec();
        for pose in TRAINING_POSES {
            let key = |row: &usize| (shots[*row].video, wrap_degrees(degrees(&shots[*row].record) - pose).abs());
            left.sort_by(|a, b| key(a).0.cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));
            split.gallery.extend(left.first().filter(|_| pose == 0.0));
            for row in left.drain(..left.len().min(5)) {
                records[row].pose = Some(Pose::Degrees(pose));
                split.train.push(row);
            }
        }
        split.probes.extend(left);
    }
    [&mut split.train, &mut split.probes].into_iter().for_each(|rows| rows.sort_unstable());
    Ok((records, split))
}

/// Each method's rank-1 with the features of a slot.
fn measure(
    sources: &Sources,
    section: &mut Section,
    (slot, channel): (&str, Channel),
    methods: &[Method],
) -> Result<Option<Vec<f64>>> {
    let Some(root) = section.needs(sources.rgbd()) else { return Ok(None) };
    let (records, split) = declare(&root, channel)?;
    let stand_in = if channel == Channel::Depth { "depth" } else { "pixels" };
    let Some((input, features)) = section.needs(sources.fill(slot, &records, stand_in)?) else { return Ok(None) };
    let trial = Trial::new(&input, vec![split], &features, None)?;
    methods.iter().map(|&method| trial.rank1(method, &Settings::default())).collect::<Result<_>>().map(Some)
}

pub fn table4(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "The first instance of each category. Five frames at each of four poses train, and all other frames are \
         probes. The paper's 500 kernel descriptors come from `--use kernel-visual=FILE` and `--use kernel-depth=FILE`.",
    );
    section.note(
        "Reconstruction: the paper names neither the poses nor the gallery. We take 0, 90, 180 and 270 degrees of the \
         first video, and enrol its frame nearest to 0.",
    );
    for (column, (title, slot)) in
        [("Visual", ("kernel-visual", Channel::Colour)), ("Depth", ("kernel-depth", Channel::Depth))]
            .into_iter()
            .enumerate()
    {
        let ours = measure(sources, section, slot, &TABLE_4.map(|(method, _)| method))?;
        let mut table =
            Grid::new(&format!("{title} against {}: rank-1 (%)", title.to_lowercase()), "Method", ["Rank-1"]);
        for (index, (method, paper)) in TABLE_4.into_iter().enumerate() {
            table.push(label(method), &if_present(&ours, |ours| Ok(vec![ours[index]]))?, &[paper[column]]);
        }
        section.grids.push(table);
    }
    Ok(())
}

pub fn alexnet(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note("Table 4's protocol on the colour images, with AlexNet's first fully connected layer from `--use alexnet=FILE`.");
    let ours = measure(sources, section, ("alexnet", Channel::Colour), &[Nearest, Adpr])?;
    let mut table = Grid::new("Rank-1 (%)", "Method", ["Rank-1"]);
    for (index, (method, paper)) in [(Nearest, 90.2), (Adpr, 93.4)].into_iter().enumerate() {
        table.push(label(method), &if_present(&ours, |ours| Ok(vec![ours[index]]))?, &[paper]);
    }
    section.grids.push(table);
    Ok(())
}
