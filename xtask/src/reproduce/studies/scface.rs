use anyhow::Result;
use crosspose::Method::{self, *};
use crosspose::dataset::layouts::scface;
use crosspose::eval::{Protocol, RandomSplits};
use crosspose::{Input, Settings};

use super::{FCPRF, if_present, label};
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid};
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::{Trial, features, images};

const TABLE_2: [(Method, &str, [f64; 2]); 10] = [
    (Mds, "sift", [30.0, 61.1]),
    (Kissme, "sift", [64.7, 67.2]),
    (Gma, "sift", [38.2, 50.5]),
    (Kissme, "fcprf", [58.0, 61.3]),
    (Scdl, "sift", [48.2, 58.5]),
    (Cfdl, "sift", [45.7, 62.2]),
    (ScdlKissme, "sift", [48.8, 60.0]),
    (CfdlKissme, "sift", [46.3, 63.3]),
    (Dpfd, "sift", [69.0, BLANK]),
    (Adpr, "sift", [73.3, BLANK]),
];

/// The nearest distance, 1.0 m.
const DISTANCE: u8 = 3;

pub struct Scface {
    input: Input<'static>,
    /// Trained on one camera, and on all five.
    protocols: [Protocol; 2],
}

impl Scface {
    pub fn load(sources: &Sources, section: &mut Section) -> Result<Option<Self>> {
        let Some(root) = section.needs(sources.scface()) else { return Ok(None) };
        let mut shots = scface::read(&root)?;
        shots.retain(|shot| shot.surveillance.is_none_or(|(_, distance)| distance == DISTANCE));
        let names: Vec<&str> = shots.iter().filter_map(|shot| shot.record.identity.as_deref()).collect();
        let mugshots = |rows: &[usize]| rows.iter().copied().filter(|&row| shots[row].surveillance.is_none()).collect();
        let five = RandomSplits { count: 1, train_share: 50.0 / 130.0, ..RandomSplits::default() }
            .draw(&names, mugshots)?
            .remove(0);
        let mut one = five.clone();
        one.train.retain(|&row| shots[row].surveillance.is_none_or(|(camera, _)| camera == 1));
        Ok(Some(Self { input: images(shots.into_iter().map(|shot| shot.record)), protocols: [one, five] }))
    }

    pub fn one_camera(&self) -> Result<Trial<'_>> {
        Trial::new(&self.input, self.protocols[..1].to_vec(), &features("sift"), None)
    }
}

/// Each of the grid's 25 descriptors is a block.
pub fn grid_blocks() -> Settings {
    let mut settings = Settings::default();
    settings.adpr.blocks = Some(25);
    settings.dpfd.blocks = Some(25);
    settings
}

pub fn table2(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "50 random subjects train, on their mugshots and on one camera or all five. The other 80 have their mugshots \
         as the gallery and all five cameras as probes. ADPR has 4 virtual subspaces.",
    );
    section.note(
        "Reconstruction: the paper names neither the distance nor the one camera; we take 1.0 m and camera 1. It has \
         SIFT at 15 landmarks, but the set comes with 4, so we take a 5 x 5 grid in a box around those.",
    );
    let set = Scface::load(sources, section)?;
    let open = |names| {
        set.as_ref().map(|set| Trial::new(&set.input, set.protocols.to_vec(), &features(names), None)).transpose()
    };
    let sift = open("sift")?;
    let fcprf = open("fcprf")?;
    let mut table = Grid::new("Rank-1 (%)", "Method", ["1 camera", "5 cameras"]);
    for (method, names, paper) in TABLE_2 {
        let (name, trial) = if names == "sift" { (label(method), &sift) } else { (FCPRF, &fcprf) };
        table.push(name, &if_present(trial, |trial| trial.by_protocol(method, &grid_blocks()))?, &paper);
    }
    section.grids.push(table);
    Ok(())
}
