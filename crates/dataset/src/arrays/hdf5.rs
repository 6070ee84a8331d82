//! HDF5, and MATLAB's version 7.3, which is HDF5 with each array's axes reversed.

use std::collections::VecDeque;
use std::path::Path;

use hdf5_pure::{DType, Dataset, Datatype, DatatypeByteOrder, Error, File, Object};

use super::array::{Array, CUT_SHORT, Container, Entry, Parsed, character_rows};
use super::element::{Element, Number};

/// Links can make a circle of groups.
const MAX_GROUPS: usize = 10_000;

pub(super) struct Hdf5 {
    file: File,
    is_matlab: bool,
    /// Each array, and whether it is one of MATLAB's sparse matrices, which are groups.
    arrays: Vec<(Entry, bool)>,
}

fn damaged(error: Error) -> String {
    format!("this HDF5 file cannot be read ({error}); save the array as .npy")
}

impl Hdf5 {
    pub fn open(file: &Path, is_matlab: bool) -> Parsed<Self> {
        let mut opened = Self { file: File::open_streaming(file).map_err(damaged)?, is_matlab, arrays: Vec::new() };
        opened.list_arrays().map_err(damaged)?;
        Ok(opened)
    }

    fn list_arrays(&mut self) -> Result<(), Error> {
        let mut groups = VecDeque::from([(String::new(), self.file.root())]);
        for _ in 0..MAX_GROUPS {
            let Some((prefix, group)) = groups.pop_front() else { break };
            let sparse_rows =
                if self.is_matlab { group.attrs()?.get("MATLAB_sparse").and_then(|rows| rows.as_u64()) } else { None };
            if let Some(rows) = sparse_rows {
                let columns = shape(&group.dataset("jc")?)?.first().map_or(0, |starts| starts.saturating_sub(1));
                let name = prefix.trim_end_matches('/').to_owned();
                self.arrays.push((Entry { name, shape: vec![rows as usize, columns], is_text: false }, true));
                continue;
            }
            for name in group.datasets()? {
                let entry = self.describe(format!("{prefix}{name}"), &group.dataset(&name)?)?;
                self.arrays.extend(entry.map(|entry| (entry, false)));
            }
            // MATLAB keeps the contents of cells in groups whose names start with #.
            for name in group.groups()?.into_iter().filter(|name| !name.starts_with('#')) {
                groups.push_back((format!("{prefix}{name}/"), group.group(&name)?));
            }
        }
        Ok(())
    }

    fn describe(&self, name: String, dataset: &Dataset) -> Result<Option<Entry>, Error> {
        let mut shape = shape(dataset)?;
        if self.is_matlab {
            shape.reverse();
        }
        let is_text = match dataset.dtype()? {
            DType::String | DType::VariableLengthString | DType::ObjectReference => true,
            DType::U16 if is_characters(dataset)? => {
                shape.truncate(1);
                true
            }
            DType::Compound(_) | DType::Array(..) => return Ok(None),
            DType::Other(other) if !matches!(*other, Datatype::FloatingPoint { .. }) => return Ok(None),
            _ => false,
        };
        Ok(Some(Entry { name, shape, is_text }))
    }

    fn read_sparse(&self, entry: &Entry) -> Parsed<Array> {
        let part = |name: &str| {
            let dataset = self.file.dataset(&format!("{}/{name}", entry.name)).map_err(damaged)?;
            let fits = matches!(shape(&dataset).map_err(damaged)?[..], [length] if length <= entry.count() + 1);
            if fits { Ok(dataset) } else { Err(String::from(CUT_SHORT)) }
        };
        let rows = part("ir")?.read_u32().map_err(damaged)?;
        let starts = part("jc")?.read_u32().map_err(damaged)?;
        Array::from_sparse(&entry.shape, &rows, &starts, &part("data")?.read_f32().map_err(damaged)?)
    }
}

fn shape(dataset: &Dataset) -> Result<Vec<usize>, Error> {
    Ok(dataset.shape()?.into_iter().map(|size| usize::try_from(size).unwrap_or(usize::MAX)).collect())
}

fn is_characters(dataset: &Dataset) -> Result<bool, Error> {
    Ok(dataset.attrs()?.get("MATLAB_class").and_then(|class| class.as_str()) == Some("char"))
}

/// Reads a dataset of text or numbers as text.
fn read_text(dataset: &Dataset) -> Result<Vec<String>, Error> {
    fn texts<T: ToString>(numbers: Vec<T>) -> Vec<String> {
        numbers.iter().map(T::to_string).collect()
    }
    match dataset.dtype()? {
        DType::String | DType::VariableLengthString => dataset.read_string(),
        DType::U16 if is_characters(dataset)? => {
            Ok(character_rows(&dataset.read_u16()?, shape(dataset)?.last().copied().unwrap_or(1)))
        }
        DType::I64 => dataset.read_i64().map(texts),
        DType::U64 => dataset.read_u64().map(texts),
        _ => dataset.read_f64().map(texts),
    }
}

impl Container for Hdf5 {
    fn entries(&self) -> Vec<Entry> {
        self.arrays.iter().map(|(entry, _)| entry.clone()).collect()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        let (entry, is_sparse) = &self.arrays[index];
        if *is_sparse {
            return self.read_sparse(entry);
        }
        let dataset = self.file.dataset(&entry.name).map_err(damaged)?;
        let values = match dataset.datatype().map_err(damaged)? {
            // The library does not convert half precision.
            Datatype::FloatingPoint(float) if float.size().get() == 2 => {
                let half =
                    Element { number: Number::F16, big_endian: float.byte_order() == DatatypeByteOrder::BigEndian };
                half.read(&mut &dataset.read_raw().map_err(damaged)?[..], entry.count())?
            }
            _ => dataset.read_f32().map_err(damaged)?,
        };
        Ok(Array { shape: entry.shape.clone(), column_major: self.is_matlab, values })
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        let dataset = self.file.dataset(&self.arrays[index].0.name).map_err(damaged)?;
        if dataset.dtype().map_err(damaged)? != DType::ObjectReference {
            return read_text(&dataset).map_err(damaged);
        }
        let cell_label = |cell: Object| match cell {
            Object::Dataset(cell) if shape(&cell).map_err(damaged)?.iter().all(|&size| size <= 4096) => {
                Ok(read_text(&cell).map_err(damaged)?.concat())
            }
            _ => Err("a cell must hold one number or one text".to_owned()),
        };
        dataset.dereference().map_err(damaged)?.into_iter().map(cell_label).collect()
    }
}
