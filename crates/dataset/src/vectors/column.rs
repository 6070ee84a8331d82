//! A column of a table of vectors, filled before it is known whether it holds features or labels.

use crate::headings::{LABELS, is_among, key, look_up, stated_role, words};
use crate::names::unescape_cell;
use crate::options::{ReadOptions, Role};
use crate::text::{is_garbled_number, is_missing, parse_list, parse_number};

/// One cell.
#[derive(Debug)]
pub(super) enum Cell<'a> {
    /// Text, which may spell a number or a list. Its numbers have a decimal comma if the flag is set.
    Text(&'a str, bool),
    Integer(i64),
    Float(f64),
    List(Vec<f64>),
}

impl Cell<'_> {
    pub const MISSING: Self = Self::Text("", false);
}

#[derive(Debug)]
pub(super) struct Column {
    /// Empty if there is none.
    pub heading: String,
    /// The heading, or else the column's number from 1.
    pub name: String,
    /// The role that the user gave it.
    pub stated: Option<Role>,
    /// Row after row, with NaN for a cell that holds no number.
    pub numbers: Vec<f32>,
    /// The length of its lists, if it has any.
    pub list_length: Option<usize>,
    /// Every cell as text, if the heading or the first cell shows that these may be labels.
    pub labels: Option<Vec<String>>,
    pub rows: usize,
    /// The number of cells that hold numbers, or digits without letters.
    pub numeric_cells: usize,
    /// The number of cells that hold other text.
    pub text_cells: usize,
    /// The row and the text of the first cell that cannot be a feature.
    pub first_fault: Option<(u64, String)>,
}

/// Whether a heading is that of a label or of a number that identifies something.
pub(super) fn is_label_heading(heading: &str) -> bool {
    const KEYS: &str = "unnamed0 level0 row rownumber frame framenumber imageid imgid faceid trackid sampleid";
    const WORDS: &str = "id ids idx index label class identity";
    look_up(LABELS, heading).is_some()
        || is_among(&key(heading), KEYS)
        || words(heading).iter().any(|word| is_among(word, WORDS))
}

impl Column {
    /// An empty column, at `position` from 0.
    pub fn new(heading: &str, position: usize, options: &ReadOptions) -> Self {
        let name = if heading.is_empty() { (position + 1).to_string() } else { heading.to_owned() };
        let stated = stated_role(options, &name);
        let may_be_labels =
            stated.is_some() || (!heading.is_empty() && (is_label_heading(heading) || key(heading) == "y"));
        Self {
            heading: heading.to_owned(),
            name,
            stated,
            numbers: Vec::new(),
            list_length: None,
            labels: may_be_labels.then(Vec::new),
            rows: 0,
            numeric_cells: 0,
            text_cells: 0,
            first_fault: None,
        }
    }

    /// The number of values in each row.
    pub fn width(&self) -> usize {
        self.list_length.unwrap_or(1)
    }

    /// Appends the cell of `row`.
    pub fn push(&mut self, row: u64, cell: &Cell<'_>) {
        match cell {
            Cell::Text(text, decimal_comma) => self.push_text(row, text, *decimal_comma),
            Cell::Integer(number) => self.push_number(row, *number as f64),
            Cell::Float(number) => self.push_number(row, *number),
            Cell::List(numbers) => self.push_list(row, numbers),
        }
        if let Some(labels) = &mut self.labels {
            labels.push(match cell {
                Cell::Text(text, _) if self.list_length.is_none() => unescape_cell(text).to_owned(),
                Cell::Integer(number) => number.to_string(),
                Cell::Float(number) => number.to_string(),
                _ => String::new(),
            });
        }
        self.rows += 1;
        self.numbers.resize(self.rows * self.width(), f32::NAN);
    }

    fn push_text(&mut self, row: u64, text: &str, decimal_comma: bool) {
        let other_mark = if decimal_comma { '.' } else { ',' };
        if let Some(number) = parse_number(text).filter(|_| !text.contains(other_mark)) {
            self.push_number(row, number);
        } else if let Some(numbers) = parse_list(text) {
            self.push_list(row, &numbers);
        } else if !is_missing(text) {
            if is_garbled_number(text) || (text.starts_with('[') && text.contains(char::is_numeric)) {
                self.numeric_cells += 1;
            } else {
                self.text_cells += 1;
            }
            if self.rows == 0 {
                self.labels.get_or_insert_default();
            }
            self.first_fault.get_or_insert_with(|| (row, format!("\"{}\"", text.chars().take(40).collect::<String>())));
        }
    }

    fn push_number(&mut self, row: u64, number: f64) {
        self.numeric_cells += 1;
        if self.list_length.is_none() {
            self.numbers.push(number as f32);
        } else if !number.is_nan() {
            self.first_fault.get_or_insert_with(|| (row, "one number among lists".into()));
        }
    }

    fn push_list(&mut self, row: u64, numbers: &[f64]) {
        // Missing cells may come before the first list. It is not worth a row of NaN for each of very many.
        let can_start = || self.rows * numbers.len() < 1 << 24 && self.numbers.iter().all(|number| number.is_nan());
        if self.list_length.is_none() && self.first_fault.is_none() && !numbers.is_empty() && can_start() {
            self.list_length = Some(numbers.len());
            self.numbers.resize(self.rows * numbers.len(), f32::NAN);
        }
        self.numeric_cells += 1;
        if self.list_length == Some(numbers.len()) {
            self.numbers.extend(numbers.iter().map(|&number| number as f32));
        } else {
            let fault = || (row, format!("a list of {} values, unlike the cells above", numbers.len()));
            self.first_fault.get_or_insert_with(fault);
        }
    }

    /// Whether every value is a whole number or missing.
    pub fn is_whole(&self) -> bool {
        self.numbers.iter().all(|number| number.fract() == 0.0 || number.is_nan())
    }

    /// Whether any two values differ.
    pub fn varies(&self) -> bool {
        let mut present = self.numbers.iter().filter(|number| !number.is_nan());
        present.next().is_some_and(|first| present.any(|other| other != first))
    }
}
