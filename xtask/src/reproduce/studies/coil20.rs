use anyhow::{Result, ensure};
use crosspose::Method::{self, *};
use crosspose::Settings;
use crosspose::dataset::layouts::coil20::{self, Shot};
use crosspose::dataset::{Pose, Record};

use super::{if_present, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::Grid;
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{Trial, features, images, protocol};

const TABLE_3: [(Method, &[f64]); 11] = [
    (Nearest, &[]),
    (Mds, &[75.6]),
    (Kissme, &[80.3]),
    (Gma, &[66.1]),
    (Scdl, &[79.2]),
    (Cfdl, &[78.7]),
    (ScdlKissme, &[82.6]),
    (CfdlKissme, &[82.0]),
    (Mvda, &[69.7]),
    (Dpfd, &[82.2]),
    (Adpr, &[83.0]),
];
const WINDOWS: usize = 12;

/// Each method's rank-1 on the 50 views around `frontal`.
fn window(shots: &[Shot], frontal: i32) -> Result<Vec<f64>> {
    let placed = shots.iter().map(|shot| (shot, (i32::from(shot.view) - frontal + 25).rem_euclid(72) - 25));
    let (shots, offsets): (Vec<_>, Vec<_>) = placed.filter(|(_, offset)| *offset < 25).unzip();
    let region = |row: usize| [-23, 0, 22].into_iter().find(|centre| offsets[row].abs_diff(*centre) <= 2);
    let pose = |row: usize| Some(Pose::Degrees(5.0 * f64::from(region(row).unwrap_or(offsets[row]))));
    let input = images(shots.iter().enumerate().map(|(row, shot)| Record { pose: pose(row), ..shot.record.clone() }));
    let split =
        protocol(shots.len(), |row| region(row).is_some(), |row| offsets[row] == 0, |row| region(row).is_none());
    let trial = Trial::new(&input, vec![split], &features("pixels"), None)?;
    TABLE_3.iter().map(|&(method, _)| trial.rank1(method, &Settings::default())).collect()
}

pub fn table3(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "32 x 32 grey pixels. Of 50 consecutive views of each object, five at each end and five in the middle train, \
         the middle one is the gallery, and the other 35 are probes. The same objects train and test.",
    );
    section.note(
        "Reconstruction: the paper does not say which 50 views it used, nor how it split them. The first table centres \
         the window on view 0; the second moves it round the turntable in 12 steps.",
    );
    let shots = section.needs(sources.coil20()).map(|root| coil20::read(&root)).transpose()?;
    ensure!(
        shots.as_ref().is_none_or(|shots| shots.len() % 72 == 0),
        "COIL-20 is incomplete: it needs 72 views of each object"
    );
    let windows = shots
        .map(|shots| (0..WINDOWS).map(|step| window(&shots, 6 * step as i32)).collect::<Result<Vec<_>>>())
        .transpose()?;

    let mut table = Grid::new("Rank-1 (%)", "Method", ["Rank-1"]);
    let mut spread = Grid::new("Rank-1 (%) over 12 positions of the window", "Method", ["Least", "Mean", "Greatest"]);
    for (index, (method, paper)) in TABLE_3.into_iter().enumerate() {
        table.push(label(method), &if_present(&windows, |windows| Ok(vec![windows[0][index]]))?, paper);
        let summarise = |windows: &Vec<Vec<f64>>| {
            let all = || windows.iter().map(|window| window[index]);
            Ok(vec![all().fold(100.0, f64::min), all().sum::<f64>() / WINDOWS as f64, all().fold(0.0, f64::max)])
        };
        spread.push(label(method), &if_present(&windows, summarise)?, &[]);
    }
    section.grids.extend([table, spread]);
    Ok(())
}
