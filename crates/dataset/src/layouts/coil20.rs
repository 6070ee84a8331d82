//! COIL-20 (Nene, Nayar and Murase, 1996): `coil-20-proc/obj<object>__<view>.png`.

use std::path::{Path, PathBuf};

use super::{record, require_some, stem};
use crate::error::Result;
use crate::folder::find_files;
use crate::media::is_image;
use crate::record::Record;

/// One image.
#[derive(Debug, Clone, PartialEq)]
pub struct Shot {
    /// Its identity is `obj<object>`, and its pose 5 degrees for each view.
    pub record: Record,
    /// From 1.
    pub object: u16,
    /// From 0 to 71.
    pub view: u16,
}

/// Every image, in order of object and view.
pub fn read(root: &Path) -> Result<Vec<Shot>> {
    let parse = |file: PathBuf| {
        let (object, view) = stem(&file).strip_prefix("obj")?.split_once("__")?;
        let (object, view): (u16, u16) = (object.parse().ok()?, view.parse().ok()?);
        Some(Shot { record: record(file, format!("obj{object}"), 5.0 * f64::from(view)), object, view })
    };
    let mut shots: Vec<Shot> = find_files(root, is_image)?.into_iter().filter_map(parse).collect();
    shots.sort_by_key(|shot| (shot.object, shot.view));
    shots.dedup_by_key(|shot| (shot.object, shot.view));
    require_some(shots, root, "obj1__0.png")
}
