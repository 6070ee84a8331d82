//! Every table and figure, each as a function that fills in a section.

mod auto;
mod coil20;
mod descriptors;
mod everyday;
mod faces;
mod multipie;
mod pose_pairs;
mod public_sets;
mod rgbd;
mod scface;

use anyhow::Result;
use crosspose::Method;

use self::Kind::{Ours, Paper, Slow};
use super::document::Section;
use super::sources::{Found, Sources};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A paper's own table or figure. It has a rendered stand-in.
    Paper,
    /// A study of ours on real sets.
    Ours,
    /// Ours, and run only when asked for: it computes DINOv2 features and fits `auto` hundreds of times.
    Slow,
}

pub struct Study {
    pub name: &'static str,
    title: &'static str,
    pub kind: Kind,
    fill: fn(&Sources, &mut Section) -> Result<()>,
}

const fn study(
    kind: Kind,
    name: &'static str,
    title: &'static str,
    fill: fn(&Sources, &mut Section) -> Result<()>,
) -> Study {
    Study { name, title, kind, fill }
}

pub const STUDIES: &[Study] = &[
    study(Slow, "faces", "Faces in ordinary photos", everyday::faces),
    study(Slow, "objects", "Objects with no training, and a gallery that learns", everyday::objects),
    study(Slow, "auto-decisions", "Names and strangers with a trained model", everyday::trained),
    study(Slow, "auto-peers", "auto against tuned peers", auto::peers),
    study(Slow, "auto-splits", "auto over other splits, and at low resolution", auto::splits),
    study(Slow, "auto-levers", "What each of auto's levers adds", auto::levers),
    study(Ours, "methods", "Every other method on three real sets", public_sets::methods),
    study(Ours, "ablations", "Ablations of ADPR and AAM", public_sets::ablations),
    study(Ours, "faces-sift", "ADPR's Table 1 on real faces: SIFT across pose and resolution", faces::sift),
    study(Ours, "faces-network", "ADPR's Table 5 on real faces: a face network", faces::network),
    study(Paper, "adpr-table1", "ADPR Table 1: Multi-PIE across pose and resolution", multipie::table1),
    study(Paper, "adpr-table2", "ADPR Table 2: SCface", scface::table2),
    study(Paper, "adpr-table3", "ADPR Table 3: COIL-20", coil20::table3),
    study(Paper, "adpr-table4", "ADPR Table 4: RGB-D Object", rgbd::table4),
    study(Paper, "adpr-table5", "ADPR Table 5: VGG features on Multi-PIE", multipie::table5),
    study(Paper, "adpr-alexnet", "ADPR section 3.3: AlexNet features on RGB-D Object", rgbd::alexnet),
    study(Paper, "adpr-frontal", "ADPR section 2.2: frontal against non-frontal", multipie::frontal),
    study(Paper, "adpr-figure2", "ADPR Fig. 2: the number of subspaces", descriptors::figure2),
    study(Paper, "aam", "AAM Tables 1 and 2, Figs. 3 and 4: all pairs of poses on Multi-PIE", multipie::aam),
    study(Ours, "london-adpr", "ADPR's design on London", public_sets::london_adpr),
    study(Ours, "london-aam", "AAM's design on London", public_sets::london_aam),
    study(Ours, "eth80-adpr", "ADPR's design on ETH-80", public_sets::eth80_adpr),
    study(Ours, "eth80-aam", "AAM's design on ETH-80", public_sets::eth80_aam),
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
        if let Err(what) = &found
            && !self.missing.contains(what)
        {
            self.missing.push(what.clone());
        }
        found.ok()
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
