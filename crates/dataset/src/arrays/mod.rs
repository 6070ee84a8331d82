//! Files of named arrays: NumPy, MATLAB, HDF5, safetensors and JSON.

mod array;
mod element;
#[cfg(feature = "hdf5")]
mod hdf5;
mod json;
mod matlab;
mod matlab4;
mod numpy;
mod safetensors;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use self::array::{Array, Entry, describe_shape};
use self::array::{CUT_SHORT, Container, Parsed};
pub(crate) use self::json::{leaves, read_json};
pub(crate) use self::numpy::NpyRows;
pub use self::numpy::{NpyWriter, write_npy};
use crate::error::{Error, Result};
use crate::limits::{require_memory, require_values};
use crate::text::extension;

/// An open file of arrays. Each is checked against the limits before it is read.
pub(crate) struct ArrayFile {
    pub file: PathBuf,
    pub entries: Vec<Entry>,
    container: Box<dyn Container>,
}

impl ArrayFile {
    /// Opens a file in the format that its extension names.
    pub fn open(file: &Path) -> Result<Self> {
        let opened = File::open(file).map_err(Error::io(file))?;
        let container = match extension(file).as_str() {
            "npy" => numpy::Npy::open(opened).map(boxed),
            "npz" => numpy::Npz::open(opened).map(boxed),
            "safetensors" => safetensors::Safetensors::open(opened).map(boxed),
            "mat" => return Self::open_matlab(file, &opened),
            "h5" | "hdf5" => open_hdf5(file, false),
            "json" => return Ok(Self::from_json(file, read_json(file)?)),
            _ => {
                Err("vectors must be a .npy, .npz, .mat, .h5, .safetensors, .parquet, .json, .csv or .xlsx file; from \
                      PyTorch or a pickle, save them with numpy.save"
                    .into())
            }
        };
        Self::new(file, container)
    }

    pub fn from_json(file: &Path, document: Value) -> Self {
        let lists = json::JsonLists::new(document);
        Self { file: file.to_owned(), entries: lists.entries(), container: boxed(lists) }
    }

    fn new(file: &Path, container: Parsed<Box<dyn Container>>) -> Result<Self> {
        let container = container.map_err(|problem| Error::invalid(file, problem))?;
        Ok(Self { file: file.to_owned(), entries: container.entries(), container })
    }

    fn open_matlab(file: &Path, mut opened: &File) -> Result<Self> {
        let mut bytes = Vec::new();
        opened.take(matlab::HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(Error::io(file))?;
        // The header ends with the version and the letters MI, both in the file's byte order. Level 4 has no header.
        let big_endian = match bytes.get(matlab::HEADER_BYTES - 4..) {
            Some(b"\x00\x02IM" | b"\x02\x00MI") => return Self::new(file, open_hdf5(file, true)),
            Some(b"\x00\x01IM") => Some(false),
            Some(b"\x01\x00MI") => Some(true),
            _ => None,
        };
        require_memory(file, opened.metadata().map_err(Error::io(file))?.len())?;
        opened.read_to_end(&mut bytes).map_err(Error::io(file))?;
        match big_endian {
            Some(big_endian) => Self::new(file, matlab::Level5::open(bytes, big_endian).map(boxed)),
            None => Self::new(file, matlab4::Level4::open(bytes).map(boxed)),
        }
    }

    /// Reads an array of numbers, given its position among the entries.
    pub fn numbers(&mut self, index: usize) -> Result<Array> {
        require_values(&self.file, &self.entries[index].shape, size_of::<f32>())?;
        let array = self.container.numbers(index).map_err(|problem| Error::invalid(&self.file, problem))?;
        self.require_whole(index, array.values.len())?;
        Ok(array)
    }

    /// Reads an array as text, given its position among the entries.
    pub fn labels(&mut self, index: usize) -> Result<Vec<String>> {
        require_values(&self.file, &self.entries[index].shape, 2 * size_of::<String>())?;
        let explain = |problem| Error::invalid(&self.file, format!("{}: {problem}", self.entries[index].name));
        let labels = self.container.labels(index).map_err(explain)?;
        self.require_whole(index, labels.len())?;
        Ok(labels)
    }

    fn require_whole(&self, index: usize, count: usize) -> Result<()> {
        if count == self.entries[index].count() { Ok(()) } else { Err(Error::invalid(&self.file, CUT_SHORT)) }
    }
}

fn boxed(container: impl Container + 'static) -> Box<dyn Container> {
    Box::new(container)
}

#[cfg(feature = "hdf5")]
fn open_hdf5(file: &Path, is_matlab: bool) -> Parsed<Box<dyn Container>> {
    hdf5::Hdf5::open(file, is_matlab).map(boxed)
}

#[cfg(not(feature = "hdf5"))]
fn open_hdf5(_: &Path, _: bool) -> Parsed<Box<dyn Container>> {
    Err("this build lacks the cargo feature \"hdf5\"; save the array as .npy, or from MATLAB with save -v7".into())
}
