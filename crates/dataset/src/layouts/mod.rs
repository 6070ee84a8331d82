//! Public data sets, in the layouts that their publishers use. No data comes with this crate.
//!
//! Each reader takes any folder above the set, and finds the files by their names.

pub mod coil20;
pub mod multipie;
pub mod rgbd;
pub mod scface;

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::pose::Pose;
use crate::record::Record;

fn stem(file: &Path) -> &str {
    file.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// Above -180 and up to 180.
fn pose(degrees: f64) -> Option<Pose> {
    Some(Pose::Degrees(180.0 - (180.0 - degrees).rem_euclid(360.0)))
}

fn record(path: PathBuf, identity: String, degrees: f64) -> Record {
    Record { path: Some(path), identity: Some(identity), pose: pose(degrees), ..Record::default() }
}

fn require_some<T>(found: Vec<T>, root: &Path, example: &str) -> Result<Vec<T>> {
    if found.is_empty() {
        Err(Error::invalid(root, format!("no file here is named like {example}")))
    } else {
        Ok(found)
    }
}
