//! `.npy` and `.npz`.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use zip::ZipArchive;

use super::array::{Array, CUT_SHORT, Container, Entry, Parsed};
use super::element::{Element, Number};

/// NumPy itself refuses headers above 10,000 bytes.
const MAX_HEADER_BYTES: u32 = 1 << 16;

/// The time to parse a header grows exponentially with its depth. An array of records has a depth of 4.
const MAX_NESTING: usize = 6;

/// The most bytes in one label.
const MAX_TEXT_BYTES: usize = 1 << 14;

/// A `.npy` file, whose one array can be read once.
pub(super) struct Npy {
    header: NpyHeader,
    values: BufReader<File>,
}

impl Npy {
    pub fn open(file: File) -> Parsed<Self> {
        let mut values = BufReader::new(file);
        let header = read_header(&mut values)?;
        element(&header)?;
        Ok(Self { header, values })
    }
}

impl Container for Npy {
    fn entries(&self) -> Vec<Entry> {
        vec![describe("array", &self.header)]
    }

    fn numbers(&mut self, _: usize) -> Parsed<Array> {
        read_numbers(&self.header, &mut self.values)
    }

    fn labels(&mut self, _: usize) -> Parsed<Vec<String>> {
        read_labels(&self.header, &mut self.values)
    }
}

/// A `.npy` file that is read some rows at a time.
pub(crate) struct NpyRows {
    /// The length of its first axis.
    pub rows: usize,
    /// The number of values in a row.
    pub width: usize,
    npy: Npy,
}

impl NpyRows {
    /// None if its rows do not lie one after another, or the file is too short for them.
    pub fn open(file: File) -> Parsed<Option<Self>> {
        let length = file.metadata().map_err(|error| error.to_string())?.len();
        let npy = Npy::open(file)?;
        let entry = describe("", &npy.header);
        let rows = entry.shape.first().copied().filter(|&rows| rows > 0 && npy.header.order() == Order::C);
        let is_whole = entry.count().saturating_mul(element(&npy.header)?.bytes()) as u64 <= length;
        Ok(rows.filter(|_| is_whole).map(|rows| Self { rows, width: entry.count() / rows, npy }))
    }

    /// The values of the next `rows` rows.
    pub fn read(&mut self, rows: usize) -> Parsed<Vec<f32>> {
        element(&self.npy.header)?.read(&mut self.npy.values, rows * self.width)
    }
}

/// A `.npz` file: a zip archive of `.npy` files.
pub(super) struct Npz {
    archive: ZipArchive<BufReader<File>>,
    entries: Vec<Entry>,
}

fn not_whole(error: impl std::fmt::Display) -> String {
    format!("this is not a whole .npz file ({error})")
}

impl Npz {
    pub fn open(file: File) -> Parsed<Self> {
        let mut archive = ZipArchive::new(BufReader::new(file)).map_err(not_whole)?;
        let mut entries = Vec::new();
        for index in 0..archive.len() {
            let mut member = archive.by_index(index).map_err(not_whole)?;
            let name = member.name().map_err(not_whole)?.trim_end_matches(".npy").to_owned();
            let header = read_header(&mut member).map_err(|problem| format!("{name}: {problem}"))?;
            entries.push(describe(&name, &header));
        }
        Ok(Self { archive, entries })
    }

    fn read<T>(&mut self, index: usize, read: fn(&NpyHeader, &mut dyn Read) -> Parsed<T>) -> Parsed<T> {
        let mut member = self.archive.by_index(index).map_err(not_whole)?;
        let content = read(&read_header(&mut member)?, &mut member)?;
        // The checksum is compared at the end of the member.
        member.read(&mut [0]).map_err(not_whole).map(|_| content)
    }
}

impl Container for Npz {
    fn entries(&self) -> Vec<Entry> {
        self.entries.clone()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        self.read(index, read_numbers)
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        self.read(index, read_labels)
    }
}

fn read_header(source: &mut dyn Read) -> Parsed<NpyHeader> {
    let damaged = |error: io::Error| format!("this is not a whole .npy file ({error})");
    let mut header = vec![0; 12];
    source.read_exact(&mut header).map_err(damaged)?;
    // After the signature and the version comes the length of the text: in two bytes, or from version 2 in four.
    let (text_start, length) = match header[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d] => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err("this is not a whole .npy file".into()),
    };
    if length > MAX_HEADER_BYTES {
        return Err(format!("its header claims more than the limit of {MAX_HEADER_BYTES} bytes"));
    }
    header.resize(header.len().max(text_start + length as usize), 0);
    source.read_exact(&mut header[12..]).map_err(damaged)?;
    if nesting(&header[text_start..]) > MAX_NESTING {
        return Err(format!("its header nests brackets deeper than the limit of {MAX_NESTING}"));
    }
    NpyHeader::from_reader(&header[..]).map_err(damaged)
}

/// The greatest depth of brackets in a Python literal, outside its strings.
fn nesting(literal: &[u8]) -> usize {
    let (mut depth, mut deepest) = (0usize, 0);
    let mut quote = None;
    let mut bytes = literal.iter();
    while let Some(&byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(open), _) if open == byte => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn describe(name: &str, header: &NpyHeader) -> Entry {
    let shape = header.shape().iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect();
    Entry { name: name.into(), shape, is_text: element(header).is_err() }
}

fn read_numbers(header: &NpyHeader, source: &mut dyn Read) -> Parsed<Array> {
    let entry = describe("", header);
    let values = element(header)?.read(source, entry.count())?;
    Ok(Array { shape: entry.shape, column_major: header.order() == Order::Fortran, values })
}

fn read_labels(header: &NpyHeader, source: &mut dyn Read) -> Parsed<Vec<String>> {
    let count = describe("", header).count();
    if let Ok(element) = element(header) {
        return element.read_text(source, count);
    }
    let refuse = || format!("its type is {}, not text; save it with astype(str)", header.dtype().descr());
    let DType::Plain(plain) = header.dtype() else { return Err(refuse()) };
    let is_unicode = plain.type_char() == TypeChar::UnicodeStr;
    let is_text = is_unicode || plain.type_char() == TypeChar::ByteStr;
    let length = plain.num_bytes().filter(|&length| is_text && length <= MAX_TEXT_BYTES).ok_or_else(refuse)?;
    let decode_unit = if plain.endianness() == Endianness::Big { u32::from_be_bytes } else { u32::from_le_bytes };
    let mut bytes = vec![0; length];
    let mut read_label = || {
        source.read_exact(&mut bytes).map_err(|_| CUT_SHORT)?;
        let text: Option<String> = if is_unicode {
            bytes.as_chunks().0.iter().map(|&unit| char::from_u32(decode_unit(unit))).collect()
        } else {
            String::from_utf8(bytes.clone()).ok()
        };
        Ok(text.ok_or("its text is not Unicode")?.trim_end_matches('\0').to_owned())
    };
    (0..count).map(|_| read_label()).collect()
}

fn element(header: &NpyHeader) -> Parsed<Element> {
    let refuse =
        || format!("its type is {}, not real numbers; save it with astype(\"float32\")", header.dtype().descr());
    let DType::Plain(plain) = header.dtype() else { return Err(refuse()) };
    let number = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Float, 2) => Number::F16,
        (TypeChar::Float, 4) => Number::F32,
        (TypeChar::Float, 8) => Number::F64,
        (TypeChar::Int, 1) => Number::I8,
        (TypeChar::Int, 2) => Number::I16,
        (TypeChar::Int, 4) => Number::I32,
        (TypeChar::Int, 8) => Number::I64,
        (TypeChar::Uint | TypeChar::Bool, 1) => Number::U8,
        (TypeChar::Uint, 2) => Number::U16,
        (TypeChar::Uint, 4) => Number::U32,
        (TypeChar::Uint, 8) => Number::U64,
        _ => return Err(refuse()),
    };
    Ok(Element { number, big_endian: plain.endianness() == Endianness::Big })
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
