//! Tables of our figures beside a paper's.

use crosspose::eval::TextTable;
use crosspose::eval::plot::{Axis, Plot};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Percent,
    Count,
    /// Times differ between machines, so they are never checked.
    Microseconds,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    /// Our figure for each column. Empty if the row was not run.
    pub ours: Vec<Option<f64>>,
    /// The paper's figure for each column. Empty if the paper has no such row.
    pub paper: Vec<Option<f64>>,
}

/// Whose a figure is.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Paper,
    Us,
}

impl Row {
    fn figure(&self, column: usize, author: Author) -> Option<f64> {
        let figures = if author == Author::Paper { &self.paper } else { &self.ours };
        *figures.get(column)?
    }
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

    /// Whether any row has figures of ours.
    pub fn is_run(&self) -> bool {
        self.rows.iter().any(|row| !row.ours.is_empty())
    }

    /// The rows and columns that have figures, or None if there are none. Ours are named after their `origin`, and
    /// stand to the right of the paper's.
    pub fn table(&self, origin: &str) -> Option<TextTable> {
        let mut columns: Vec<(usize, Author)> =
            (0..self.header.len() - 1).flat_map(|column| [(column, Author::Paper), (column, Author::Us)]).collect();
        columns.retain(|&(column, author)| self.rows.iter().any(|row| row.figure(column, author).is_some()));
        let first_author = columns.first()?.1;
        let has_one_author = columns.iter().all(|&(_, author)| author == first_author);
        let credited =
            |name: &str, author| format!("{name}, {}", if author == Author::Paper { "paper" } else { origin });
        let heading = |&(column, author): &(usize, Author)| {
            let name = &self.header[column + 1];
            if has_one_author { name.clone() } else { credited(name, author) }
        };
        let title = if has_one_author { credited(&self.title, first_author) } else { self.title.clone() };
        let mut table = TextTable::new(title, [self.header[0].clone()].into_iter().chain(columns.iter().map(heading)));
        let decimals = usize::from(self.unit != Unit::Count);
        for row in &self.rows {
            let figures: Vec<Option<f64>> =
                columns.iter().map(|&(column, author)| row.figure(column, author)).collect();
            if figures.iter().any(Option::is_some) {
                let cells =
                    figures.iter().map(|figure| figure.map_or("-".into(), |value| format!("{value:.decimals$}")));
                table.rows.push([row.label.clone()].into_iter().chain(cells).collect());
            }
        }
        Some(table)
    }

    /// Our figures as lines, if there are any and the grid has an axis.
    pub fn plot(&self, origin: &str) -> Option<Plot> {
        let xs: Vec<f64> = self.header[1..].iter().map_while(|name| name.parse().ok()).collect();
        let line = |row: &Row| {
            (row.label.clone(), xs.iter().zip(&row.ours).filter_map(|(&x, &y)| Some((x, y?))).collect::<Vec<_>>())
        };
        let lines: Vec<_> = self.rows.iter().map(line).filter(|line| !line.1.is_empty()).collect();
        let ys = || lines.iter().flat_map(|line| &line.1).map(|point| point.1);
        let low = ys().reduce(f64::min)?;
        let high = ys().reduce(f64::max)?;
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
