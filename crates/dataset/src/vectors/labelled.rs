//! Vectors with the labels that their own file gives them, and how those are checked against a manifest's.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::error::{Error, Result};
use crate::headings::{LABELS, Roles, key};
use crate::media::is_image;
use crate::names::canonical_name;
use crate::options::{ReadOptions, Role};
use crate::paths::{agree, comparable, match_paths};
use crate::record::Record;

/// Vectors in their file's order.
#[derive(Debug)]
pub(super) struct Labelled {
    /// Row after row.
    pub values: Vec<f32>,
    pub width: usize,
    /// Each column of labels: its heading, and a cell for each vector.
    pub labels: Vec<(String, Vec<String>)>,
}

/// Whether every cell is named as an image is.
pub(super) fn are_images(cells: &[impl AsRef<str>]) -> bool {
    !cells.is_empty() && cells.iter().all(|cell| is_image(Path::new(cell.as_ref())))
}

/// The comparable path of each record, if there are some and all have one.
pub(super) fn comparable_paths(records: &[Record]) -> Option<Vec<String>> {
    let paths = records.iter().map(|record| Some(comparable(&record.path.as_ref()?.to_string_lossy())));
    paths.collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty())
}

impl Labelled {
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// The values in the order of `records`. Rows are matched by path where both sides have paths, and else by position.
    pub fn align(self, file: &Path, records: &[Record], options: &ReadOptions) -> Result<Vec<f32>> {
        let headings: Vec<String> = self.labels.iter().map(|(heading, _)| heading.clone()).collect();
        let roles = Roles::new(file, &headings, LABELS, options);
        let order = self.order_by_path(&roles, records)?;
        if order.is_none() && self.len() != records.len() {
            let (found, wanted) = (self.len(), records.len());
            let problem =
                format!("there are {found} vectors, but the manifest has {wanted} rows; it needs one for each");
            return Err(Error::invalid(file, problem));
        }
        let Some(order) = order else {
            self.require_same_identities(&roles, records)?;
            return Ok(self.values);
        };
        if order.iter().copied().eq(0..self.len()) {
            return Ok(self.values);
        }
        Ok(order.iter().flat_map(|row| &self.values[row * self.width..][..self.width]).copied().collect())
    }

    /// The row of each record, if both sides have paths.
    fn order_by_path(&self, roles: &Roles<'_>, records: &[Record]) -> Result<Option<Vec<usize>>> {
        let open: Vec<usize> = (0..self.labels.len()).filter(|&column| !roles.is_stated(column)).collect();
        let shown =
            roles.column(Role::Path)?.or(open.iter().copied().find(|&column| are_images(&self.labels[column].1)));
        if shown.is_none() && open.is_empty() {
            return Ok(None);
        }
        let Some(wanted) = comparable_paths(records) else { return Ok(None) };
        let Some(column) = shown else {
            // Any other column of text may hold the files' names without their extensions. Numbers may be an index.
            let is_text = |column: &usize| self.labels[*column].1.iter().any(|cell| cell.parse::<f64>().is_err());
            return Ok(open.into_iter().filter(is_text).find_map(|column| self.match_column(column, &wanted).ok()));
        };
        self.match_column(column, &wanted).map(Some).map_err(|index| {
            let (name, record) = (&roles.names[column], &records[index]);
            roles.ambiguous(format!(
                "the column \"{name}\" has no row of its own for \"{}\" (row {} of the manifest); mend it, or pair the \
                 rows by position with `columns` {name}=ignore",
                record.path.as_deref().unwrap_or(Path::new("")).display(),
                record.row.unwrap_or(index as u64 + 1),
            ))
        })
    }

    /// The row for each of `wanted`, or the position of the first that has none of its own.
    fn match_column(&self, column: usize, wanted: &[String]) -> std::result::Result<Vec<usize>, usize> {
        let known: Vec<String> = self.labels[column].1.iter().map(|path| comparable(path)).collect();
        // In the same order, an image may have several rows.
        if known.len() == wanted.len() && known.iter().zip(wanted).all(|(known, wanted)| agree(known, wanted)) {
            return Ok((0..known.len()).collect());
        }
        let order = match_paths(wanted, &known)?;
        let mut taken = HashSet::new();
        order.iter().position(|row| !taken.insert(*row)).map_or(Ok(order), Err)
    }

    /// Fails where the file's own identities show that its rows are in another order than the records.
    fn require_same_identities(&self, roles: &Roles<'_>, records: &[Record]) -> Result<()> {
        let Some(&column) = roles.candidates(Role::Identity).first() else { return Ok(()) };
        let Some(listed) = records.iter().map(|record| record.identity.as_deref()).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let own: Vec<_> = self.labels[column].1.iter().map(|name| canonical_name(name)).collect();
        let own_names: HashSet<&str> = own.iter().map(AsRef::as_ref).collect();
        let has_same_names = own_names == listed.iter().copied().collect();
        // Under these headings, other names may be those of the samples.
        if !has_same_names
            && (own_names.len() == own.len() || ["id", "name"].contains(&key(&roles.names[column]).as_str()))
        {
            return Ok(());
        }
        // Other names must stand for the manifest's, one for one.
        let (mut forward, mut backward) = (HashMap::new(), HashMap::new());
        let disagrees = |(own, listed): (&str, &str)| {
            let is_consistent = *forward.entry(own.to_owned()).or_insert(listed.to_owned()) == listed
                && *backward.entry(listed.to_owned()).or_insert(own.to_owned()) == own;
            !is_consistent || (has_same_names && own != listed)
        };
        let Some(index) = own.iter().map(AsRef::as_ref).zip(listed.iter().copied()).position(disagrees) else {
            return Ok(());
        };
        let name = &roles.names[column];
        Err(roles.ambiguous(format!(
            "the {name} of vector {} is \"{}\", which does not go with the manifest's \"{}\"; put the rows in the same \
             order, or pass over it with `columns` {name}=ignore",
            index + 1,
            own[index],
            listed[index]
        )))
    }
}
