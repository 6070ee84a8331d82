//! Matching the paths in one file with those in another, which may start elsewhere.

use std::collections::HashMap;
use std::path::Path;

use crate::media::{has_extension, is_image};
use crate::names::canonical_name;

/// A path without the extension of an image or of its saved features. Other endings may be part of the name.
pub(crate) fn without_extension(path: &str) -> &str {
    let is_known = is_image(Path::new(path)) || has_extension(Path::new(path), "npy pt");
    path.rsplit_once('.').filter(|_| is_known).map_or(path, |(stem, _)| stem)
}

/// A path in the one spelling by which paths are compared: composed, with forward slashes and no extension.
pub(crate) fn comparable(path: &str) -> String {
    let composed = canonical_name(path);
    let parts = without_extension(&composed).split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
    parts.collect::<Vec<_>>().join("/")
}

/// A comparable path, then each shorter ending of it that starts at a name.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}

/// Whether one comparable path is an ending of the other.
pub(crate) fn agree(first: &str, second: &str) -> bool {
    endings(first).any(|ending| ending == second) || endings(second).any(|ending| ending == first)
}

/// For each of `wanted`, the position of the one path in `known` that shares the longest ending with it.
///
/// All are comparable paths. The error is the position of the first that has no such path of its own.
pub(crate) fn match_paths(wanted: &[String], known: &[String]) -> Result<Vec<usize>, usize> {
    // None stands for an ending that several paths share.
    let mut by_ending: HashMap<&str, Option<usize>> = HashMap::new();
    for (position, path) in known.iter().enumerate() {
        for ending in endings(path) {
            by_ending.entry(ending).and_modify(|shared| *shared = None).or_insert(Some(position));
        }
    }
    let mut claimed: Vec<Option<&String>> = vec![None; known.len()];
    let mut positions = Vec::with_capacity(wanted.len());
    for (index, path) in wanted.iter().enumerate() {
        let position = endings(path).find_map(|ending| by_ending.get(ending)).copied().flatten().ok_or(index)?;
        if !agree(claimed[position].get_or_insert(path), path) {
            return Err(index);
        }
        positions.push(position);
    }
    Ok(positions)
}
