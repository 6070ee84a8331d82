//! Which columns of a table are features.
//!
//! A label that is taken for a feature gives results that are too good, so a column in doubt is an error.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::column::{Column, is_label_heading};
use crate::arrays::Array;
use crate::error::{Error, Result};
use crate::headings::{default_role, is_among, key};
use crate::manifest::box_part;
use crate::options::{ReadOptions, Role};
use crate::record::Record;

/// Headings of what is often saved beside embeddings, and may be a feature in a table that has none.
const ATTRIBUTES: &str =
    "age bbox box confidence date detscore gender landmark quality score session sex time timestamp";

/// What a column's heading and cells show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The user said that it is a feature.
    Stated,
    /// One of a numbered run such as f0, f1, f2, or a column of numbers with no heading.
    Series,
    List,
    /// Part of a box, or one of the usual attributes.
    Attribute,
    /// Other numbers.
    Unknown,
    Label,
}

/// Splits columns into an array of features, with a row for each of theirs, and the other columns.
///
/// `records` are the samples that the rows belong to, if they are known.
pub(super) fn split_features(
    file: &Path,
    columns: Vec<Column>,
    records: &[Record],
    options: &ReadOptions,
) -> Result<(Array, Vec<Column>)> {
    let kinds = classify(&columns);
    let is_feature = choose(file, &columns, &kinds, options)?;
    let (features, labels): (Vec<_>, Vec<_>) = columns.into_iter().zip(is_feature).partition(|(_, chosen)| *chosen);
    let [features, labels] =
        [features, labels].map(|part| part.into_iter().map(|(column, _)| column).collect::<Vec<_>>());
    let faults = features.iter().filter_map(|column| Some((column.first_fault.as_ref()?, &column.name)));
    if let Some(((row, cell), name)) = faults.min_by_key(|((row, _), _)| *row) {
        let problem =
            format!("column {name} is {cell}; features are numbers with one decimal mark and no thousands mark");
        return Err(Error::at_row(file, *row, problem));
    }
    if features.first().is_none_or(|column| column.rows == 0) {
        return Err(Error::invalid(file, "there are no rows of numbers"));
    }
    if let Some(column) = find_hidden_label(&features, records).filter(|_| default_role(options) != Some(Role::Feature))
    {
        return Err(doubt(file, column, "holds whole numbers, as a label or an index does"));
    }
    Ok((join(&features), labels))
}

fn classify(columns: &[Column]) -> Vec<Kind> {
    let stem = |column: &Column| {
        let key = key(&column.heading);
        let stem: String = key.chars().filter(|character| !character.is_ascii_digit()).collect();
        (stem.len() < key.len()).then_some(stem)
    };
    let stems: Vec<Option<String>> = columns.iter().map(stem).collect();
    let mut counts = HashMap::<&String, usize>::new();
    for stem in stems.iter().flatten() {
        *counts.entry(stem).or_default() += 1;
    }
    let has_header = columns.iter().any(|column| !column.heading.is_empty());
    let kind = |(position, column): (usize, &Column)| {
        let run = stems[position].as_ref().map_or(0, |stem| counts[stem]);
        let is_unnamed = column.heading.is_empty();
        let is_attribute = || box_part(&column.heading).is_some() || is_among(&key(&column.heading), ATTRIBUTES);
        match column.stated {
            Some(Role::Feature) => Kind::Stated,
            Some(_) => Kind::Label,
            // pandas and R leave the heading of their index empty.
            None if is_unnamed && has_header && position == 0 => Kind::Label,
            None if column.numeric_cells == 0 && (column.text_cells > 0 || run < 2) => Kind::Label,
            None if !is_unnamed && run <= 2 && is_label_heading(&column.heading) => Kind::Label,
            None if !is_unnamed && run <= 2 && is_attribute() => Kind::Attribute,
            None if column.list_length.is_some() => Kind::List,
            None if is_unnamed || run > 1 => Kind::Series,
            None if column.text_cells > column.numeric_cells => Kind::Label,
            None => Kind::Unknown,
        }
    };
    columns.iter().enumerate().map(kind).collect()
}

/// Whether each column is a feature.
fn choose(file: &Path, columns: &[Column], kinds: &[Kind], options: &ReadOptions) -> Result<Vec<bool>> {
    let count = |wanted: Kind| kinds.iter().filter(|&&kind| kind == wanted).count();
    let has_stated_list =
        columns.iter().any(|column| column.stated == Some(Role::Feature) && column.list_length.is_some());
    let has_vectors = has_stated_list || count(Kind::Series) + count(Kind::List) > 0;
    let by_default = |column: &Column, why: &str| match default_role(options) {
        Some(role) => Ok(role == Role::Feature),
        None => Err(doubt(file, column, why)),
    };
    let is_feature = |(column, kind): (&Column, &Kind)| match kind {
        Kind::Stated | Kind::Series => Ok(true),
        Kind::Label => Ok(false),
        Kind::List if has_stated_list => Ok(false),
        Kind::List if count(Kind::List) + count(Kind::Series) > 1 => {
            by_default(column, "holds lists, beside other vectors")
        }
        Kind::List => Ok(true),
        Kind::Attribute if has_vectors || column.text_cells > column.numeric_cells => Ok(false),
        Kind::Attribute if column.is_whole() => by_default(column, "holds whole numbers, as a label does"),
        Kind::Unknown if has_vectors => by_default(column, "is not named as the features are"),
        Kind::Attribute | Kind::Unknown => Ok(true),
    };
    columns.iter().zip(kinds).map(is_feature).collect()
}

/// A feature that is more likely a label or an index: whole numbers that stand at an end of the row beside fractions,
/// or have a heading of their own beside fractions, or count the rows, or follow the identities.
fn find_hidden_label<'a>(features: &'a [Column], records: &[Record]) -> Option<&'a Column> {
    if features.len() < 2 || features[0].rows < 3 {
        return None;
    }
    let is_whole: Vec<bool> = features.iter().map(Column::is_whole).collect();
    let fractions = is_whole.iter().position(|whole| !whole).zip(is_whole.iter().rposition(|whole| !whole));
    let is_suspect = |position: usize, column: &Column| {
        let mirrors_labels = || counts_rows(column) || follows_identities(column, records);
        let has_own_name = !column.name.contains(|character: char| character.is_ascii_digit());
        match fractions {
            Some((first, last)) => position < first || position > last || has_own_name || mirrors_labels(),
            None => (position == 0 || position + 1 == features.len()) && mirrors_labels(),
        }
    };
    let is_plain = |column: &Column| column.stated.is_none() && column.list_length.is_none() && column.varies();
    let mut whole = features.iter().enumerate().filter(|&(position, column)| is_whole[position] && is_plain(column));
    whole.find(|&(position, column)| is_suspect(position, column)).map(|(_, column)| column)
}

fn counts_rows(column: &Column) -> bool {
    [0, 1].into_iter().any(|first: usize| column.numbers.iter().zip(first..).all(|(&value, row)| value == row as f32))
}

/// Whether a column has one value for each identity, and another for each other, where identities have several rows.
fn follows_identities(column: &Column, records: &[Record]) -> bool {
    let values = column.numbers.iter().map(|value| value.to_bits());
    let pairs: HashSet<_> = values.zip(records.iter().map(|record| &record.identity)).collect();
    let (values, identities): (HashSet<_>, HashSet<_>) = pairs.iter().copied().unzip();
    let is_one_to_one = values.len() == pairs.len() && identities.len() == pairs.len();
    records.len() == column.rows && is_one_to_one && 2 * pairs.len() <= records.len()
}

fn doubt(file: &Path, column: &Column, why: &str) -> Error {
    let name = &column.name;
    let problem =
        format!("the column \"{name}\" {why}; say what it is with `columns`, as in {name}=ignore or {name}=feature");
    Error::ambiguous(file, "columns", problem)
}

/// Sets the columns side by side.
fn join(features: &[Column]) -> Array {
    let (rows, width) = (features[0].rows, features.iter().map(Column::width).sum());
    let mut values = vec![0.0; rows * width];
    values.par_chunks_mut(width).enumerate().for_each(|(row, out)| {
        let cells = features.iter().flat_map(|column| &column.numbers[row * column.width()..][..column.width()]);
        out.iter_mut().zip(cells).for_each(|(value, cell)| *value = *cell);
    });
    Array { shape: vec![rows, width], column_major: false, values }
}
