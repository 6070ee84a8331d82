//! Every table and figure, each as a function that fills in a section.

mod coil20;
mod descriptors;
mod multipie;
mod pose_pairs;
mod public_sets;
mod rgbd;
mod scface;

use anyhow::Result;
use crosspose::Method;

use super::document::Section;
use super::sources::{Found, Sources};

pub struct Study {
    pub name: &'static str,
    title: &'static str,
    /// The others need real data, and have no stand-in.
    pub from_a_paper: bool,
    fill: fn(&Sources, &mut Section) -> Result<()>,
}

const fn paper(name: &'static str, title: &'static str, fill: fn(&Sources, &mut Section) -> Result<()>) -> Study {
    Study { name, title, from_a_paper: true, fill }
}

const fn ours(name: &'static str, title: &'static str, fill: fn(&Sources, &mut Section) -> Result<()>) -> Study {
    Study { name, title, from_a_paper: false, fill }
}

pub const STUDIES: &[Study] = &[
    ours("methods", "Every method on three real sets", public_sets::methods),
    ours("ablations", "Ablations of ADPR and AAM", public_sets::ablations),
    paper("adpr-table1", "ADPR Table 1: Multi-PIE across pose and resolution", multipie::table1),
    paper("adpr-table2", "ADPR Table 2: SCface", scface::table2),
    paper("adpr-table3", "ADPR Table 3: COIL-20", coil20::table3),
    paper("adpr-table4", "ADPR Table 4: RGB-D Object", rgbd::table4),
    paper("adpr-table5", "ADPR Table 5: VGG features on Multi-PIE", multipie::table5),
    paper("adpr-alexnet", "ADPR section 3.3: AlexNet features on RGB-D Object", rgbd::alexnet),
    paper("adpr-frontal", "ADPR section 2.2: frontal against non-frontal", multipie::frontal),
    paper("adpr-figure2", "ADPR Fig. 2: the number of subspaces", descriptors::figure2),
    paper("aam", "AAM Tables 1 and 2, Figs. 3 and 4: all pairs of poses on Multi-PIE", multipie::aam),
    ours("london-adpr", "ADPR's design on London", public_sets::london_adpr),
    ours("london-aam", "AAM's design on London", public_sets::london_aam),
    ours("eth80-adpr", "ADPR's design on ETH-80", public_sets::eth80_adpr),
    ours("eth80-aam", "AAM's design on ETH-80", public_sets::eth80_aam),
];

impl Study {
    pub fn run(&self, sources: &Sources) -> Result<Section> {
        let mut section = Section { name: self.name.into(), title: self.title.into(), ..Section::default() };
        (self.fill)(sources, &mut section)?;
        if sources.rendered {
            section.grids.iter_mut().flat_map(|grid| &mut grid.rows).for_each(|row| row.paper.clear());
        }
        Ok(section)
    }
}

impl Section {
    fn note(&mut self, text: &str) {
        self.notes.push(text.into());
    }

    /// What was found; otherwise the section says what to supply.
    fn needs<T>(&mut self, found: Found<T>) -> Option<T> {
        found.map_err(|what| self.missing.extend(Some(what).filter(|what| !self.missing.contains(what)))).ok()
    }
}

/// A method's name in the ADPR paper's tables.
fn label(method: Method) -> &'static str {
    match method {
        Method::Mds => "MDS learning",
        Method::Kissme => "LSML (KISSME)",
        Method::Gma => "GMA",
        Method::Mvda => "MvDA",
        Method::Scdl => "SCDL",
        Method::Cfdl => "CFDL",
        Method::ScdlKissme => "SCDL + LSML",
        Method::CfdlKissme => "CFDL + LSML",
        Method::Dpfd => "DPFD",
        Method::Adpr => "ADPR",
        other => other.name(),
    }
}

const FCPRF: &str = "FCPRF + LSML";

/// The figures that `measure` gives for something that may be missing; none if it is.
fn if_present<T>(thing: &Option<T>, measure: impl FnOnce(&T) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    thing.as_ref().map_or(Ok(Vec::new()), measure)
}
