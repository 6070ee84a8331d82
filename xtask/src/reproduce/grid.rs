//! Tables of our figures beside a paper's.

use crosspose::eval::TextTable;
use crosspose::eval::plot::{Axis, Plot};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Percent,
    Count,
    /// Differs between machines, so it is never checked.
    Microseconds,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    /// For each column. Empty if the row was not run.
    pub ours: Vec<Option<f64>>,
    /// For each column. Empty if the paper has no such row.
    pub paper: Vec<Option<f64>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub title: String,
    pub unit: Unit,
    /// What the rows are, and then each column's name.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    /// If set, the columns are numbers along an axis of this name, and the grid is also drawn.
    pub axis: Option<String>,
}

/// Stands for a cell that a paper leaves empty.
pub const BLANK: f64 = f64::NAN;

impl Grid {
    pub fn new(title: &str, rows: &str, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        let header =
            [rows.to_owned()].into_iter().chain(columns.into_iter().map(|column| column.to_string())).collect();
        Self { title: title.into(), unit: Unit::Percent, header, rows: Vec::new(), axis: None }
    }

    pub fn drawn_over(self, axis: &str) -> Self {
        Self { axis: Some(axis.into()), ..self }
    }

    pub fn push(&mut self, label: &str, ours: &[f64], paper: &[f64]) {
        let cells = |values: &[f64]| {
            values.iter().map(|value| Some((value * 1e4).round() / 1e4).filter(|value| !value.is_nan())).collect()
        };
        self.rows.push(Row { label: label.into(), ours: cells(ours), paper: cells(paper) });
    }

    /// Each column twice where a paper has figures: the paper's, then ours under the name `origin`.
    pub fn table(&self, origin: &str) -> TextTable {
        let has_paper = |column: usize| self.rows.iter().any(|row| row.paper.get(column).is_some_and(Option::is_some));
        let (columns, is_run) = (0..self.header.len() - 1, self.rows.iter().any(|row| !row.ours.is_empty()));
        let kinds = |column: usize| {
            [(true, has_paper(column)), (false, true)]
                .into_iter()
                .filter(|kind| kind.1)
                .map(move |kind| (column, kind.0))
        };
        let cells: Vec<(usize, bool)> = columns.flat_map(kinds).collect();
        let compares = cells.iter().any(|&(_, paper)| paper);
        let name = |&(column, paper): &(usize, bool)| match &self.header[column + 1] {
            name if compares => format!("{name}, {}", if paper { "paper" } else { origin }),
            name => name.clone(),
        };
        let title = if compares || !is_run { self.title.clone() } else { format!("{}, {origin}", self.title) };
        let mut table = TextTable::new(title, [self.header[0].clone()].into_iter().chain(cells.iter().map(name)));
        for row in &self.rows {
            let show = |&(column, paper): &(usize, bool)| match if paper { &row.paper } else { &row.ours }.get(column) {
                Some(Some(value)) => format!("{value:.*}", usize::from(self.unit != Unit::Count)),
                None if !paper => "not run".into(),
                _ => "-".into(),
            };
            table.rows.push([row.label.clone()].into_iter().chain(cells.iter().map(show)).collect());
        }
        table
    }

    /// Our figures as lines, if there are any and the grid has an axis.
    pub fn plot(&self, origin: &str) -> Option<Plot> {
        let xs: Vec<f64> = self.header[1..].iter().map_while(|name| name.parse().ok()).collect();
        let line = |row: &Row| {
            (row.label.clone(), xs.iter().zip(&row.ours).filter_map(|(&x, &y)| Some((x, y?))).collect::<Vec<_>>())
        };
        let lines: Vec<_> = self.rows.iter().map(line).filter(|line| !line.1.is_empty()).collect();
        let ys = || lines.iter().flat_map(|line| &line.1).map(|point| point.1);
        let (low, high) = (ys().reduce(f64::min)?, ys().reduce(f64::max)?);
        let y = match self.unit {
            Unit::Percent => Axis::linear("rank-1 (%)", (low / 10.0).floor() * 10.0, (high / 10.0).ceil() * 10.0),
            Unit::Count => Axis::log("values", low, high),
            Unit::Microseconds => Axis::log("microseconds", low, high),
        };
        Some(Plot {
            title: format!("{}, {origin}", self.title),
            x: Axis::linear(self.axis.as_ref()?, *xs.first()?, *xs.last()?),
            y,
            lines,
        })
    }
}
