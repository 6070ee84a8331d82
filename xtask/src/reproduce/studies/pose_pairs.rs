//! The AAM paper's design: a model for each pair of a gallery pose and a probe pose.

use std::collections::HashSet;

use anyhow::Result;
use crosspose::aam::Aam;
use crosspose::core::{Matcher, Progress, Samples, Side, TrainingSet};
use crosspose::dataset::Record;
use crosspose::eval::{Label, Protocol, Summary, assess};
use crosspose::{FeatureChoice, Input, Method, Settings};

use super::if_present;
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid};
use crate::reproduce::trial::{Trial, degrees, protocol};

const AXIS: &str = "probe pose (degrees)";

/// The AAM paper's figures, where its own data is used.
#[derive(Default)]
pub struct Published {
    pub matrix: &'static [[f64; 7]],
    /// FLDA, PLS, CCA, CDEF and AAM.
    pub means: &'static [f64],
}

pub struct PosePairs<'a> {
    pub input: &'a Input<'a>,
    pub features: &'a FeatureChoice,
    /// For each record, whether it trains.
    pub trains: &'a [bool],
}

/// Rank-1 in percent, gallery pose by probe pose, row after row. NaN where there are no probes or no model.
type Matrix = Vec<f64>;

/// A trial with a protocol for each pair of poses.
struct Measured<'a> {
    pairs: &'a PosePairs<'a>,
    poses: &'a [f64],
    /// The cell that each of the trial's protocols fills.
    cells: Vec<usize>,
    trial: Trial<'a>,
}

impl<'a> Measured<'a> {
    fn new(pairs: &'a PosePairs<'a>, poses: &'a [f64]) -> Result<Self> {
        let records = pairs.input.listing.records();
        let trains = pairs.trains;
        let mut seen = HashSet::new();
        let is_first: Vec<bool> =
            records.iter().map(|record| seen.insert((&record.identity, degrees(record).to_bits()))).collect();
        let declare = |cell: usize| {
            let gallery = poses[cell / poses.len()];
            let probe = poses[cell % poses.len()];
            let pose = |row: usize| degrees(&records[row]);
            let enrolled = |row: usize| !trains[row] && pose(row) == gallery && is_first[row];
            let train = |row: usize| trains[row] && [gallery, probe].contains(&pose(row));
            (cell, protocol(records.len(), train, enrolled, |row| !trains[row] && pose(row) == probe && !enrolled(row)))
        };
        let (cells, protocols) =
            (0..poses.len().pow(2)).map(declare).filter(|(_, protocol)| !protocol.probes.is_empty()).unzip();
        Ok(Self { pairs, poses, cells, trial: Trial::new(pairs.input, protocols, pairs.features, None)? })
    }

    fn is_across(&self, cell: usize) -> bool {
        cell / self.poses.len() != cell % self.poses.len()
    }

    fn matrix(&self, mut rank1: impl FnMut(usize, &Protocol) -> Result<f64>) -> Result<Matrix> {
        let mut matrix = vec![BLANK; self.poses.len().pow(2)];
        for (&cell, protocol) in self.cells.iter().zip(self.trial.0.protocols()) {
            matrix[cell] = 100.0 * rank1(cell, protocol)?;
        }
        Ok(matrix)
    }

    /// A method trained on each two different poses, or, if `joint`, once on them all.
    fn method(&self, method: Method, joint: bool) -> Result<Matrix> {
        let all = self.training_rows();
        let across = self.cells.iter().zip(self.trial.0.protocols()).filter(|(cell, _)| self.is_across(**cell));
        let protocols =
            across.map(|(_, own)| if joint { Protocol { train: all.clone(), ..own.clone() } } else { own.clone() });
        let trial = Trial::new(self.pairs.input, protocols.collect(), self.pairs.features, None)?;
        let mut rates = trial.run(method, &Settings::default())?.rank1_by_split.into_iter();
        self.matrix(|cell, _| Ok(if self.is_across(cell) { rates.next().unwrap_or(BLANK) } else { BLANK }))
    }

    fn training_rows(&self) -> Vec<usize> {
        let records = self.pairs.input.listing.records();
        (0..records.len())
            .filter(|&row| self.pairs.trains[row] && self.poses.contains(&degrees(&records[row])))
            .collect()
    }

    /// The paper's AAM, which tells probe from gallery. What depends on one pose alone is done once.
    fn aam(&self, params: &Aam) -> Result<Matrix> {
        let experiment = &self.trial.0;
        let records = self.pairs.input.listing.records();
        let rows = self.training_rows();
        let samples = experiment.features(&rows, None)?.rows().to_f64();
        let poses = rows.iter().map(|&row| degrees(&records[row])).collect::<Vec<_>>();
        let data =
            TrainingSet::new(samples.as_ref(), rows.iter().map(|&row| &records[row].identity))?.with_poses(&poses)?;
        let prepared = params.prepare(&data, Progress::SILENT)?;
        self.matrix(|cell, Protocol { gallery, probes, .. }| {
            let model =
                prepared.fit_pair(self.poses[cell % self.poses.len()], self.poses[cell / self.poses.len()])?.model;
            let encode = |rows, side| {
                anyhow::Ok(model.encode(side, Samples::new(experiment.features(rows, Some(side))?.rows()))?)
            };
            let distances = model.distances(&encode(probes, Side::Probe)?, &encode(gallery, Side::Gallery)?)?;
            let label = |&row: &usize| Label { identity: first_row_of(records, row), pose: None };
            let [gallery, probes] = [gallery, probes].map(|rows| rows.iter().map(label).collect::<Vec<_>>());
            let trial = assess(&gallery, &probes, |rows| anyhow::Ok(distances.rows().slice(rows).values().to_vec()))?;
            Ok(Summary::new("aam", &[trial], &[]).rank1)
        })
    }

    fn mean_across(&self, matrix: &Matrix) -> f64 {
        let across: Vec<f64> =
            self.cells.iter().filter(|&&cell| self.is_across(cell)).map(|&cell| matrix[cell]).collect();
        across.iter().sum::<f64>() / across.len() as f64
    }
}

fn first_row_of(records: &[Record], row: usize) -> usize {
    records.iter().position(|record| record.identity == records[row].identity).unwrap_or(row)
}

/// Tables 1 and 2 and Figs. 3 and 4. One of `poses` is 0.
pub fn tables(
    section: &mut Section,
    pairs: Option<&PosePairs<'_>>,
    poses: &[f64],
    published: &Published,
) -> Result<()> {
    section.note(
        "A model is trained for each pair of poses. A test identity's first image in the gallery's pose is enrolled, \
         and its other images in the probes' pose are the probes. \"AAM\" has the paper's d' = 400 and alpha = 0.1, with \
         our anchored solver and unit length; \"our defaults\" differ in a recognition alpha of 2. AAM's first \
         PCA is of all poses, where the other methods see only the two.",
    );
    let measured = pairs.map(|pairs| Measured::new(pairs, poses)).transpose()?;
    let with_alpha =
        |alpha| if_present(&measured, |measured| measured.aam(&Aam { alpha, score_alpha: alpha, ..Aam::default() }));
    let method = |method, joint| if_present(&measured, |measured| measured.method(method, joint));
    let aam = with_alpha(0.1)?;
    let pls = method(Method::Pls, false)?;
    let cdef = method(Method::Cdef, false)?;
    let row = |matrix: &Matrix, gallery: usize| matrix.chunks(poses.len()).nth(gallery).unwrap_or_default().to_vec();

    let mut table1 = Grid::new("AAM's rank-1 (%) for each gallery pose and probe pose", "Gallery", poses);
    for (gallery, pose) in poses.iter().enumerate() {
        table1.push(&pose.to_string(), &row(&aam, gallery), published.matrix.get(gallery).map_or(&[], |row| row));
    }
    let mut table2 = Grid::new("Mean rank-1 (%) over pairs of different poses", "Method", ["Mean"]);
    let rows = [
        ("FLDA", method(Method::Flda, false)?),
        ("PLS", pls.clone()),
        ("CCA", method(Method::Cca, false)?),
        ("CDEF", cdef.clone()),
        ("AAM", aam.clone()),
        ("AAM, our defaults", if_present(&measured, |measured| measured.aam(&Aam::default()))?),
        ("AAM, our defaults, one model for all poses", method(Method::Aam, true)?),
        ("nearest", method(Method::Nearest, true)?),
    ];
    for (index, (name, matrix)) in rows.iter().enumerate() {
        table2.push(
            name,
            &if_present(&measured, |measured| Ok(vec![measured.mean_across(matrix)]))?,
            published.means.get(index..=index).unwrap_or_default(),
        );
    }

    let frontal = poses.iter().position(|&pose| pose == 0.0).unwrap_or(0);
    let turned = |values: &[f64]| {
        values.iter().zip(poses).filter(|(_, pose)| **pose != 0.0).map(|(value, _)| *value).collect::<Vec<_>>()
    };
    let figure = |title, lines: &[(&str, &Matrix)]| {
        let mut grid = Grid::new(title, "Probe pose", turned(poses)).drawn_over(AXIS);
        lines.iter().for_each(|(name, matrix)| grid.push(name, &turned(&row(matrix, frontal)), &[]));
        grid
    };
    let figure3 =
        figure("The compactness term, frontal gallery", &[("AAM", &aam), ("AAM without it", &with_alpha(0.0)?)]);
    section.grids.extend([
        table1,
        table2,
        figure3,
        figure("Methods, frontal gallery", &[("AAM", &aam), ("CDEF", &cdef), ("PLS", &pls)]),
    ]);
    Ok(())
}
