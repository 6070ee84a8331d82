//! The manifest: a table with a row for each sample.

mod boxes;
mod columns;

use std::io::Write;
use std::path::{Path, PathBuf};

pub(crate) use self::boxes::box_part;
pub(crate) use self::columns::{Columns, hint};
use crate::error::{Error, Result};
use crate::headings::{LABELS, look_up, stated_role};
use crate::names::escape_cell;
use crate::options::ReadOptions;
use crate::pose::Pose;
use crate::record::{Record, Region, Split};
use crate::table::{DELIMITERS, Header, LEADING_ROWS, Row, Table, TableRow, names_an_image, read_table_text, rows};
use crate::text::{is_garbled_number, is_missing};

/// A manifest's samples.
#[derive(Debug)]
pub(crate) struct Manifest {
    pub records: Vec<Record>,
    /// Why the samples have no identities, and how to give them some.
    pub identity_advice: Option<String>,
}

impl Manifest {
    pub fn read(file: &Path, options: &ReadOptions) -> Result<Self> {
        Self::from_table(&Self::read_table(file, options)?, options)
    }

    /// A manifest's text, with its header found.
    pub fn read_table(file: &Path, options: &ReadOptions) -> Result<Table> {
        let text = read_table_text(file, options, |text| find_header(text, options).is_some())?;
        let Some(header) = find_header(&text, options) else {
            let problem = "there is no header row that names a path or an identity; add one, or say what its headings \
                           are with `columns`, as in who=identity";
            return Err(Error::ambiguous(file, "columns", problem));
        };
        Ok(Table::new(file, text, header))
    }

    pub fn from_table(table: &Table, options: &ReadOptions) -> Result<Self> {
        if table.rows().next().is_none() {
            return Err(Error::invalid(&table.file, "there are no rows below the header"));
        }
        Self::from_rows(&table.file, table.rows(), &Columns::find(table, options)?)
    }

    pub fn from_rows<'a>(
        file: &Path,
        rows: impl Iterator<Item = Result<TableRow<'a>>>,
        columns: &Columns,
    ) -> Result<Self> {
        let records = rows.map(|row| read_record(&row?, columns)).collect::<Result<Vec<_>>>()?;
        let without_split = records.iter().find(|record| record.split.is_none()).and_then(|record| record.row);
        if let Some(row) = without_split.filter(|_| records.iter().any(|record| record.split.is_some())) {
            return Err(Error::at_row(file, row, "the split is empty; it must be train, gallery, probe, test or val"));
        }
        refuse_garbled_angles(file, &records)?;
        Ok(Self { records, identity_advice: columns.identity_advice.clone() })
    }
}

/// Fails on a pose such as `22.5-` among angles, which would be taken for a name.
fn refuse_garbled_angles(file: &Path, records: &[Record]) -> Result<()> {
    if !records.iter().any(|record| matches!(record.pose, Some(Pose::Degrees(_)))) {
        return Ok(());
    }
    for record in records {
        if let (Some(Pose::Named(name)), Some(row)) = (&record.pose, record.row)
            && is_garbled_number(name)
        {
            return Err(Error::at_row(
                file,
                row,
                format!("the pose is \"{name}\", which is not a number like the others"),
            ));
        }
    }
    Ok(())
}

/// Finds the header by its headings, or else by the first row that names an image.
fn find_header(text: &str, options: &ReadOptions) -> Option<Header> {
    let is_known = |heading: &str| {
        look_up(LABELS, heading).is_some() || box_part(heading).is_some() || stated_role(options, heading).is_some()
    };
    let by_headings = Header::find(text, 1, is_known);
    let above_images = DELIMITERS.into_iter().rev().filter_map(|delimiter| header_above_images(text, delimiter));
    let by_images = above_images.max_by_key(|header| header.headings.len()).or_else(|| header_above_images(text, b' '));
    match (by_headings, by_images) {
        // A title of one word can pass for a heading.
        (Some(title), Some(header)) if title.headings.len() == 1 && title.row < header.row => Some(header),
        (by_headings, by_images) => by_headings.or(by_images),
    }
}

/// The row above the first that names an image is the header, if it is as wide. Otherwise there is none.
fn header_above_images(text: &str, delimiter: u8) -> Option<Header> {
    let leading: Vec<Row> = rows(text, delimiter).take(LEADING_ROWS).collect();
    let first = leading.iter().position(names_an_image)?;
    match leading[..first].last() {
        Some(above) if above.filled_len() >= leading[first].filled_len() => Some(Header::from_row(above, delimiter)),
        _ => Some(Header::absent(&leading[first], delimiter)),
    }
}

fn read_record(row: &TableRow<'_>, columns: &Columns) -> Result<Record> {
    let given = |column| -> Result<Option<&str>> { Ok(row.text(column)?.filter(|text| !is_missing(text))) };
    let crop = columns.boxes.as_ref().map_or(Ok(None), |boxes| boxes.read(row))?;
    let region = Region { crop, landmarks: given(columns.landmarks)?.map(portable_path) };
    Ok(Record {
        path: row.text(columns.path)?.map(portable_path),
        identity: row.identity(columns.identity)?,
        pose: given(columns.pose)?.map(Pose::parse),
        split: read_split(row, columns)?,
        camera: given(columns.camera)?.map(Box::from),
        fold: given(columns.fold)?.map(Box::from),
        region: (region != Region::default()).then(|| Box::new(region)),
        row: Some(row.row.number),
    })
}

fn read_split(row: &TableRow<'_>, columns: &Columns) -> Result<Option<Split>> {
    let trains = match (columns.split, columns.is_train, columns.is_test) {
        (None, Some(is_train), _) => row.truth(is_train)?,
        (None, None, Some(is_test)) => !row.truth(is_test)?,
        _ => {
            return row
                .text(columns.split)?
                .map(str::parse)
                .transpose()
                .map_err(|problem: String| row.invalid(problem));
        }
    };
    Ok(Some(if trains { Split::Train } else { Split::Test }))
}

fn portable_path(text: &str) -> PathBuf {
    text.replace('\\', "/").into()
}

/// Writes records as a manifest, with only the columns that they use.
pub fn write_manifest(records: &[Record], out: impl Write) -> std::io::Result<()> {
    fn text(text: &str) -> String {
        escape_cell(text).into_owned()
    }
    fn side(record: &Record, index: usize) -> Option<String> {
        record.crop().map(|crop| crop[index].to_string())
    }
    type Cell = fn(&Record) -> Option<String>;
    let all: [(&str, Cell); 11] = [
        ("path", |record| Some(text(&record.path.as_ref()?.to_string_lossy()))),
        ("identity", |record| record.identity.as_deref().map(text)),
        ("pose", |record| match record.pose.as_ref()? {
            Pose::Named(name) => Some(text(name)),
            angle => Some(angle.to_string()),
        }),
        ("split", |record| record.split.map(|split| split.to_string())),
        ("camera", |record| record.camera.as_deref().map(text)),
        ("fold", |record| record.fold.as_deref().map(text)),
        ("x", |record| side(record, 0)),
        ("y", |record| side(record, 1)),
        ("width", |record| side(record, 2)),
        ("height", |record| side(record, 3)),
        ("landmarks", |record| Some(text(&record.region.as_ref()?.landmarks.as_ref()?.to_string_lossy()))),
    ];
    let used: Vec<_> =
        all.into_iter().filter(|(_, cell)| records.iter().any(|record| cell(record).is_some())).collect();
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(used.iter().map(|(heading, _)| heading))?;
    for record in records {
        writer.write_record(used.iter().map(|(_, cell)| cell(record).unwrap_or_default()))?;
    }
    writer.flush()
}
