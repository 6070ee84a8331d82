//! `.npy` and `.npz`.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use zip::ZipArchive;

use super::array::{Array, Element, Entry, Kind, value_count};
use crate::error::{Error, Result};

/// NumPy itself refuses headers above 10,000 bytes.
const MAX_HEADER_BYTES: u32 = 1 << 16;

pub(super) fn read_npy(file: &Path) -> Result<Array> {
    let mut source = BufReader::new(File::open(file).map_err(Error::io(file))?);
    read_array(&mut source).map_err(|problem| Error::invalid(file, problem))
}

pub(super) fn read_npz(file: &Path, pick: impl Fn(&[Entry]) -> std::result::Result<usize, String>) -> Result<Array> {
    let damaged =
        |error: &dyn std::fmt::Display| Error::invalid(file, format!("this is not a whole .npz file ({error})"));
    let source = BufReader::new(File::open(file).map_err(Error::io(file))?);
    let mut archive = ZipArchive::new(source).map_err(|error| damaged(&error))?;
    let (mut entries, mut members) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(|error| damaged(&error))?;
        let name = member.name().map_err(|error| damaged(&error))?.trim_end_matches(".npy").to_owned();
        let header = read_header(&mut member).map_err(|problem| Error::invalid(file, format!("{name}: {problem}")))?;
        // Arrays of text, such as labels, are no candidates.
        if element(&header).is_ok() {
            entries.push(Entry { name, shape: shape(&header) });
            members.push(index);
        }
    }
    let chosen = pick(&entries).map_err(|problem| Error::invalid(file, problem))?;
    let mut member = archive.by_index(members[chosen]).map_err(|error| damaged(&error))?;
    let array = read_array(&mut member).map_err(|problem| Error::invalid(file, problem))?;
    // The checksum is compared at the end of the member.
    member.read(&mut [0]).map_err(|error| damaged(&error)).map(|_| array)
}

fn read_header(source: &mut dyn Read) -> std::result::Result<NpyHeader, String> {
    let damaged = |error: io::Error| format!("this is not a whole .npy file ({error})");
    let mut start = [0; 12];
    source.read_exact(&mut start).map_err(damaged)?;
    // From version 2 the header's length has four bytes, and the parser would allocate whatever they say.
    if start.starts_with(b"\x93NUMPY")
        && start[6] > 1
        && u32::from_le_bytes([start[8], start[9], start[10], start[11]]) > MAX_HEADER_BYTES
    {
        return Err(format!("its header claims more than the limit of {MAX_HEADER_BYTES} bytes"));
    }
    NpyHeader::from_reader(start.chain(source)).map_err(damaged)
}

fn read_array(source: &mut dyn Read) -> std::result::Result<Array, String> {
    let header = read_header(source)?;
    let shape = shape(&header);
    let values = element(&header)?.read(source, value_count(&shape)?)?;
    Ok(Array { shape, column_major: header.order() == Order::Fortran, values })
}

fn shape(header: &NpyHeader) -> Vec<usize> {
    header.shape().iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect()
}

fn element(header: &NpyHeader) -> std::result::Result<Element, String> {
    let refuse =
        || format!("its type is {}, not real numbers; save it with astype(\"float32\")", header.dtype().descr());
    let DType::Plain(plain) = header.dtype() else { return Err(refuse()) };
    let kind = match plain.type_char() {
        TypeChar::Float => Kind::Float,
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
        _ => return Err(refuse()),
    };
    Ok(Element { kind, bytes: plain.size_field() as usize, big_endian: plain.endianness() == Endianness::Big })
}

/// Writes a float32 `.npy` array, a row at a time.
pub struct NpyWriter<W: Write>(npyz::NpyWriter<f32, W>);

impl<W: Write> NpyWriter<W> {
    /// Starts an array of this shape.
    pub fn new(rows: usize, width: usize, out: W) -> io::Result<Self> {
        WriteOptions::new().default_dtype().shape(&[rows as u64, width as u64]).writer(out).begin_nd().map(Self)
    }

    /// Appends whole rows.
    pub fn push(&mut self, values: &[f32]) -> io::Result<()> {
        self.0.extend(values.iter().copied())
    }

    /// Fails unless every row was written.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()
    }
}

/// Writes rows of `width` values as a float32 `.npy` array.
pub fn write_npy(values: &[f32], width: usize, out: impl Write) -> io::Result<()> {
    let mut array = NpyWriter::new(values.len() / width, width, out)?;
    array.push(values)?;
    array.finish()
}
