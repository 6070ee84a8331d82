//! The CSV manifest.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::pose::Pose;
use crate::record::{Record, Region, Split};
use crate::table::{Table, TableRow};

const COLUMNS: [&str; 9] = ["path", "identity", "pose", "split", "x", "y", "width", "height", "landmarks"];

/// What data tools write into a cell that has no value.
const MISSING: [&str; 6] = ["na", "n/a", "#n/a", "nan", "null", "none"];

pub(crate) fn read_manifest(file: &Path) -> Result<Vec<Record>> {
    let table = Table::read(file, &COLUMNS)?;
    let [path, identity, pose, split, x, y, width, height, landmarks] = COLUMNS.map(|name| table.column(name));
    if path.or(identity).is_none() {
        return Err(Error::invalid(file, "the header names neither a \"path\" column nor an \"identity\" column"));
    }
    if let Some(name) =
        ["left", "xmin", "x_min", "x1", "bbox"].into_iter().find(|name| x.is_none() && table.column(name).is_some())
    {
        return Err(Error::invalid(
            file,
            format!("\"{name}\" looks like part of a box; name a box's columns x, y, width and height"),
        ));
    }
    // Width and height alone often give the size of the whole image.
    let crop = if x.or(y).is_some() { [x, y, width, height] } else { [None; 4] };
    let mut records = Vec::new();
    table.for_each_row(|row| {
        let region = Region { crop: read_box(&row, crop)?, landmarks: row.text(landmarks)?.map(portable_path) };
        let given = |text: &&str| !MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text));
        records.push(Record {
            path: row.text(path)?.map(portable_path),
            identity: row.text(identity)?.map(str::to_owned),
            pose: row.text(pose)?.filter(given).map(Pose::parse),
            split: row.text(split)?.map(|text| read_split(&row, text)).transpose()?,
            region: (region != Region::default()).then(|| Box::new(region)),
            row: Some(row.number),
        });
        Ok(())
    })?;
    if records.is_empty() {
        return Err(Error::invalid(file, "there are no rows below the header"));
    }
    match records.iter().find(|record| record.split.is_none()) {
        Some(&Record { row: Some(row), .. }) if records.iter().any(|record| record.split.is_some()) => {
            Err(Error::at_row(file, row, "the split is empty; it must be train, gallery or probe"))
        }
        _ => Ok(records),
    }
}

fn portable_path(text: &str) -> PathBuf {
    text.replace('\\', "/").into()
}

fn read_split(row: &TableRow<'_>, text: &str) -> Result<Split> {
    text.parse().map_err(|problem: String| row.invalid(problem))
}

fn read_box(row: &TableRow<'_>, [x, y, width, height]: [Option<usize>; 4]) -> Result<Option<[f64; 4]>> {
    match [row.number(x)?, row.number(y)?, row.number(width)?, row.number(height)?] {
        [None, None, None, None] => Ok(None),
        [Some(x), Some(y), Some(width), Some(height)] if width > 1.0 && height > 1.0 => Ok(Some([x, y, width, height])),
        [Some(_), Some(_), Some(_), Some(_)] => {
            Err(row.invalid("a box is in pixels, and its width and height must be above 1"))
        }
        _ => Err(row.invalid("a box needs all of x, y, width and height")),
    }
}

/// Writes records as a manifest, with only the columns that they use.
pub fn write_manifest(records: &[Record], out: impl Write) -> std::io::Result<()> {
    let cells = |record: &Record| {
        let region = record.region.as_deref();
        let side = |index: usize| record.crop().map(|crop| crop[index].to_string());
        let path = |path: &PathBuf| path.to_string_lossy().into_owned();
        [
            record.path.as_ref().map(path),
            record.identity.clone(),
            record.pose.as_ref().map(Pose::to_string),
            record.split.as_ref().map(Split::to_string),
            side(0),
            side(1),
            side(2),
            side(3),
            region.and_then(|region| region.landmarks.as_ref()).map(path),
        ]
    };
    let mut used = [false; COLUMNS.len()];
    records
        .iter()
        .for_each(|record| used.iter_mut().zip(cells(record)).for_each(|(used, cell)| *used |= cell.is_some()));
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS.iter().zip(used).filter(|(_, used)| *used).map(|(name, _)| name))?;
    for record in records {
        let row = cells(record).into_iter().zip(used).filter(|(_, used)| *used);
        writer.write_record(row.map(|(cell, _)| cell.unwrap_or_default()))?;
    }
    writer.flush()
}
