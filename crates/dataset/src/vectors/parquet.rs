//! Vectors in Parquet files.

use std::fs::File;
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::column::{Cell, Column};
use crate::error::{Error, Result};
use crate::limits::require_values;
use crate::options::ReadOptions;

pub(super) fn read(file: &Path, options: &ReadOptions) -> Result<Vec<Column>> {
    let damaged = |error: ParquetError| {
        Error::invalid(file, format!("this cannot be read ({error}); save it again, compressed with snappy or zstd"))
    };
    let reader = SerializedFileReader::new(File::open(file).map_err(Error::io(file))?).map_err(damaged)?;
    let chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    let values = chunks.fold(0usize, |sum, chunk| sum.saturating_add(chunk.num_values() as usize));
    // They are held as columns, and then as rows.
    require_values(file, &[values], 2 * size_of::<f32>())?;
    let fields = reader.metadata().file_metadata().schema().get_fields().iter();
    let mut columns: Vec<Column> =
        fields.enumerate().map(|(position, field)| Column::new(field.name(), position, options)).collect();
    for (number, row) in (1..).zip(reader.get_row_iter(None).map_err(damaged)?) {
        for (column, (_, field)) in columns.iter_mut().zip(row.map_err(damaged)?.get_column_iter()) {
            column.push(number, &cell(field));
        }
    }
    Ok(columns)
}

fn cell(field: &Field) -> Cell<'_> {
    match *field {
        Field::Null => Cell::MISSING,
        Field::Bool(truth) => Cell::Text(if truth { "true" } else { "false" }, false),
        Field::Byte(number) => Cell::Integer(number.into()),
        Field::Short(number) => Cell::Integer(number.into()),
        Field::Int(number) => Cell::Integer(number.into()),
        Field::Long(number) => Cell::Integer(number),
        Field::UByte(number) => Cell::Integer(number.into()),
        Field::UShort(number) => Cell::Integer(number.into()),
        Field::UInt(number) => Cell::Integer(number.into()),
        Field::ULong(number) => number.try_into().map_or(Cell::Float(number as f64), Cell::Integer),
        Field::Float16(number) => Cell::Float(number.into()),
        Field::Float(number) => Cell::Float(number.into()),
        Field::Double(number) => Cell::Float(number),
        Field::Decimal(_) => Cell::Float(field.to_string().parse().unwrap_or(f64::NAN)),
        Field::Str(ref text) => Cell::Text(text, false),
        Field::ListInternal(ref list) => {
            let mut numbers = Vec::with_capacity(list.len());
            for item in list.elements() {
                match cell(item) {
                    Cell::Integer(number) => numbers.push(number as f64),
                    Cell::Float(number) => numbers.push(number),
                    Cell::List(inner) => numbers.extend(inner),
                    Cell::Text("", _) => numbers.push(f64::NAN),
                    Cell::Text(..) => return Cell::Text("a list", false),
                }
            }
            Cell::List(numbers)
        }
        _ => Cell::Text("an object", false),
    }
}
