//! Which arrays of a file are the features and their labels.

use std::collections::BTreeSet;

use super::labelled::{Labelled, are_images, comparable_paths};
use super::orientation::{fits, orient};
use crate::arrays::{ArrayFile, Entry};
use crate::error::{Error, Result, list};
use crate::headings::{LABELS, default_role, key, look_up, stated_role};
use crate::limits::{require_values, require_width};
use crate::manifest::hint;
use crate::options::{ReadOptions, Role};
use crate::paths::{comparable, match_paths};
use crate::record::Record;

/// Reads the vectors of `samples` samples, and the labels that can be checked against `records`, which may be empty.
pub(super) fn read_for(
    mut arrays: ArrayFile,
    samples: usize,
    records: &[Record],
    options: &ReadOptions,
) -> Result<Labelled> {
    if options.variable.is_none() && is_keyed_by_path(&arrays.entries, records) {
        return read_keyed(arrays, records);
    }
    let is_checked =
        |entry: &Entry| !records.is_empty() && matches!(role(entry, options), Some(Role::Path | Role::Identity));
    let has_paths = records.first().is_some_and(|record| record.path.is_some());
    // Where rows are matched by path, the file may have more of them.
    let paths =
        arrays.entries.iter().find(|entry| has_paths && entry.is_text && role(entry, options) == Some(Role::Path));
    let samples = paths.filter(|paths| paths.is_flat()).map_or(samples, |paths| paths.count().max(samples));
    let chosen = choose_features(&arrays, samples, options)?;
    let mut vectors = read_features(&mut arrays, chosen, samples, options)?;
    for index in label_arrays(&arrays.entries, chosen, samples) {
        // Labels that cannot be read, such as pickled ones, are not needed here.
        if is_checked(&arrays.entries[index])
            && let Ok(cells) = arrays.labels(index)
        {
            vectors.labels.push((heading(&arrays.entries[index]), cells));
        }
    }
    Ok(vectors)
}

/// Reads a file that has no manifest: its vectors, and every array that has a value for each of them.
pub(super) fn read_with_labels(mut arrays: ArrayFile, options: &ReadOptions) -> Result<Labelled> {
    let lengths: BTreeSet<usize> =
        arrays.entries.iter().filter(|entry| entry.is_flat() && entry.count() > 1).map(Entry::count).collect();
    let is_labelled = |&samples: &usize| {
        arrays.entries.iter().any(|entry| entry.count() == samples && entry.is_flat() && role(entry, options).is_some())
    };
    let has_features = |&samples: &usize| {
        let is_wanted = |entry: &&Entry| options.variable.as_ref().is_none_or(|name| *name == entry.name);
        arrays.entries.iter().filter(is_wanted).any(|entry| !entry.is_flat() && fits(&entry.shape, samples))
    };
    let lengths: Vec<usize> = lengths.into_iter().filter(has_features).collect();
    let Some(samples) = lengths.iter().copied().find(is_labelled).or(lengths.last().copied()) else {
        let problem = format!(
            "it holds no features with labels, only {}; give it with `vectors`, beside a manifest that labels its rows",
            list(&arrays.entries)
        );
        return Err(Error::invalid(&arrays.file, problem));
    };
    let chosen = choose_features(&arrays, samples, options)?;
    let labels = label_arrays(&arrays.entries, chosen, samples);
    let is_passed_over = |index: &usize| *index != chosen && !labels.contains(index);
    let mut others = (0..arrays.entries.len()).filter(is_passed_over).map(|index| &arrays.entries[index]);
    let may_be_split = |entry: &&Entry| hint(&entry.name) == Some(Role::Split) && role(entry, options).is_none();
    if let Some(entry) =
        others.find(may_be_split).filter(|_| options.variable.is_none() && default_role(options).is_none())
    {
        let problem = format!(
            "{entry} may give a split, but has no value for each sample; save an array \"split\" that has, or pass over \
             it with `columns` {}=ignore",
            entry.name
        );
        return Err(Error::ambiguous(&arrays.file, "columns", problem));
    }
    let mut columns = Vec::new();
    for index in labels {
        if role(&arrays.entries[index], options) != Some(Role::Ignore) {
            columns.push((heading(&arrays.entries[index]), arrays.labels(index)?));
        }
    }
    Ok(Labelled { labels: columns, ..read_features(&mut arrays, chosen, samples, options)? })
}

/// An array's name without the groups that it is in.
fn heading(entry: &Entry) -> String {
    entry.name.rsplit('/').next().unwrap_or_default().to_owned()
}

fn role(entry: &Entry, options: &ReadOptions) -> Option<Role> {
    let heading = heading(entry);
    let known = || look_up(LABELS, &heading).map(|position| LABELS[position].0);
    stated_role(options, &heading).or_else(known).or((key(&heading) == "y").then_some(Role::Identity))
}

/// The arrays beside the features, and in the same group, that have one value for each sample.
fn label_arrays(entries: &[Entry], features: usize, samples: usize) -> Vec<usize> {
    let group = |index: usize| entries[index].name.rsplit_once('/').map(|(group, _)| group);
    let is_beside = |index: usize| index != features && group(index).is_none_or(|own| Some(own) == group(features));
    (0..entries.len())
        .filter(|&index| is_beside(index) && entries[index].is_flat() && entries[index].count() == samples)
        .collect()
}

fn choose_features(arrays: &ArrayFile, samples: usize, options: &ReadOptions) -> Result<usize> {
    let (file, entries) = (&arrays.file, &arrays.entries);
    let numeric: Vec<usize> = (0..entries.len()).filter(|&index| !entries[index].is_text).collect();
    let listed = list(numeric.iter().map(|&index| &entries[index]));
    if numeric.is_empty() {
        return Err(Error::invalid(file, "it holds no plain numeric array; save the features as one real matrix"));
    }
    if let Some(name) = &options.variable {
        let found = numeric.into_iter().find(|&index| entries[index].name == name.trim_start_matches('/'));
        return found.ok_or_else(|| {
            Error::ambiguous(file, "variable", format!("it has no numeric array \"{name}\", only {listed}"))
        });
    }
    // One value for each sample is a label, and taking labels for features would give perfect results.
    let could_be_features = |&index: &usize| fits(&entries[index].shape, samples) && entries[index].count() != samples;
    match numeric.iter().copied().filter(could_be_features).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] if numeric.len() == 1 && role(&entries[numeric[0]], options).is_none() => Ok(numeric[0]),
        [] => Err(Error::invalid(
            file,
            format!("no array has features for the manifest's {samples} rows; it holds {listed}"),
        )),
        _ => Err(Error::ambiguous(
            file,
            "variable",
            format!("several arrays could be the features; choose with `variable` among {listed}"),
        )),
    }
}

fn read_features(arrays: &mut ArrayFile, index: usize, samples: usize, options: &ReadOptions) -> Result<Labelled> {
    let (file, entry) = (&arrays.file, &arrays.entries[index]);
    let orientation = orient(file, &entry.shape, samples, options.samples_in)?;
    let width = entry.count() / samples;
    require_width(file, width)?;
    let array = arrays.numbers(index)?;
    if !array.is_in_rows(orientation) {
        require_values(&arrays.file, &array.shape, size_of::<f32>())?;
    }
    Ok(Labelled { values: array.into_rows(orientation), width, labels: Vec::new() })
}

/// Whether each array is one sample's vector, named after its image.
fn is_keyed_by_path(entries: &[Entry], records: &[Record]) -> bool {
    let is_vector = |entry: &Entry| !entry.is_text && entry.is_flat() && entry.count() == entries[0].count();
    if entries.len() < 2 || !entries.iter().all(is_vector) {
        return false;
    }
    let names: Vec<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
    let known: Vec<String> = names.iter().map(|name| comparable(name)).collect();
    are_images(&names) || comparable_paths(records).is_some_and(|wanted| match_paths(&wanted, &known).is_ok())
}

fn read_keyed(mut arrays: ArrayFile, records: &[Record]) -> Result<Labelled> {
    if comparable_paths(records).is_none() {
        return Err(Error::invalid(
            &arrays.file,
            "its vectors are named after images, so the manifest needs their paths",
        ));
    }
    let (count, width) = (arrays.entries.len(), arrays.entries[0].count());
    require_width(&arrays.file, width)?;
    require_values(&arrays.file, &[count, width], 2 * size_of::<f32>())?;
    if width == 0 {
        return Err(Error::invalid(&arrays.file, "its vectors hold nothing"));
    }
    let mut values = Vec::new();
    for index in 0..count {
        values.extend(arrays.numbers(index)?.values);
    }
    let paths = arrays.entries.into_iter().map(|entry| entry.name).collect();
    Ok(Labelled { values, width, labels: vec![("path".into(), paths)] })
}
