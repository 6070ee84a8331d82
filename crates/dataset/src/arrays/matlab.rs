//! MATLAB's level 5 format, which `save -v6` and `save -v7` write: real matrices, full or sparse, and text.

use std::io::{self, Read};
use std::ops::{Range, RangeInclusive};

use flate2::read::ZlibDecoder;

use super::array::{Array, CUT_SHORT, Container, Entry, Parsed, character_rows};
use super::element::{Element, Number};

pub(super) const HEADER_BYTES: usize = 128;

// Types of data element.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;

// Classes of array.
const CELL: u32 = 1;
const CHARACTERS: u32 = 4;
const SPARSE: u32 = 5;
const NUMERIC: RangeInclusive<u32> = 6..=15;
const COMPLEX_FLAG: u32 = 0x800;

/// Flags, dimensions and names are far shorter than this.
const MAX_FIELD_BYTES: usize = 4096;

pub(super) struct Level5 {
    bytes: Vec<u8>,
    big_endian: bool,
    /// Each variable, and where in `bytes` it is.
    variables: Vec<(Entry, Range<usize>)>,
}

impl Level5 {
    pub fn open(bytes: Vec<u8>, big_endian: bool) -> Parsed<Self> {
        let mut variables = Vec::new();
        let mut start = HEADER_BYTES;
        while start < bytes.len() {
            let tag = Stream { source: Box::new(&bytes[start..]), big_endian }.tag()?;
            let end = start + 8 + tag.length;
            let description = Stream::open(bytes.get(start..end).ok_or(CUT_SHORT)?, big_endian)?.describe()?;
            // The nameless variable is MATLAB's own store of objects.
            if let Some((_, entry)) = description.filter(|(_, entry)| !entry.name.is_empty()) {
                variables.push((entry, start..end));
            }
            start = end;
        }
        Ok(Self { bytes, big_endian, variables })
    }

    fn read<T>(&self, index: usize, read: impl Fn(&mut Stream<'_>) -> Parsed<T>) -> Parsed<T> {
        let mut stream = Stream::open(&self.bytes[self.variables[index].1.clone()], self.big_endian)?;
        let content = read(&mut stream)?;
        // Reading past the padding makes the decompressor compare its checksum.
        io::copy(&mut stream.source.take(16), &mut io::sink()).map_err(|_| CUT_SHORT)?;
        Ok(content)
    }
}

impl Container for Level5 {
    fn entries(&self) -> Vec<Entry> {
        self.variables.iter().map(|(entry, _)| entry.clone()).collect()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        self.read(index, |stream| stream.numbers())
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        self.read(index, |stream| stream.labels(None))
    }
}

/// The start of a data element.
struct Tag {
    data_type: u32,
    length: usize,
    /// The bytes between its data and the next element.
    padding: usize,
}

/// A reader of data elements.
struct Stream<'a> {
    source: Box<dyn Read + 'a>,
    big_endian: bool,
}

impl<'a> Stream<'a> {
    /// Starts inside a variable's element.
    fn open(element: &'a [u8], big_endian: bool) -> Parsed<Self> {
        let mut stream = Self { source: Box::new(element), big_endian };
        let mut tag = stream.tag()?;
        if tag.data_type == COMPRESSED {
            stream.source = Box::new(ZlibDecoder::new(stream.source));
            tag = stream.tag()?;
        }
        if tag.data_type == MATRIX { Ok(stream) } else { Err(CUT_SHORT.into()) }
    }

    fn decode(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    fn word(&mut self) -> Parsed<u32> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes).map_err(|_| CUT_SHORT)?;
        Ok(self.decode(bytes))
    }

    fn tag(&mut self) -> Parsed<Tag> {
        let word = self.word()?;
        // Data of up to four bytes shares its tag's eight.
        match word >> 16 {
            0 => {
                let length = self.word()? as usize;
                Ok(Tag { data_type: word, length, padding: length.next_multiple_of(8) - length })
            }
            length @ 1..=4 => {
                Ok(Tag { data_type: word & 0xffff, length: length as usize, padding: 4 - length as usize })
            }
            _ => Err(CUT_SHORT.into()),
        }
    }

    /// Reads an element of at most `limit` bytes, and returns its type and its data.
    fn element(&mut self, limit: usize) -> Parsed<(u32, Vec<u8>)> {
        let tag = self.tag()?;
        let mut bytes = Vec::new();
        let wanted = (tag.length.min(limit) + tag.padding) as u64;
        self.source.by_ref().take(wanted).read_to_end(&mut bytes).map_err(|_| CUT_SHORT)?;
        if tag.length > limit.min(bytes.len()) {
            return Err(CUT_SHORT.into());
        }
        bytes.truncate(tag.length);
        Ok((tag.data_type, bytes))
    }

    fn words(&mut self, limit: usize) -> Parsed<Vec<u32>> {
        Ok(self.element(limit)?.1.as_chunks().0.iter().map(|&bytes| self.decode(bytes)).collect())
    }

    /// Reads an array's class and description, unless it is of a kind that cannot be read.
    fn describe(&mut self) -> Parsed<Option<(u32, Entry)>> {
        let flags = *self.words(MAX_FIELD_BYTES)?.first().ok_or(CUT_SHORT)?;
        let class = flags & 0xff;
        let is_text = [CELL, CHARACTERS].contains(&class);
        if !(is_text || class == SPARSE || NUMERIC.contains(&class)) || flags & COMPLEX_FLAG != 0 {
            return Ok(None);
        }
        let mut shape: Vec<usize> = self.words(MAX_FIELD_BYTES)?.into_iter().map(|size| size as usize).collect();
        if class == CHARACTERS {
            shape.truncate(1);
        }
        let name = String::from_utf8_lossy(&self.element(MAX_FIELD_BYTES)?.1).into_owned();
        Ok(Some((class, Entry { name, shape, is_text })))
    }

    /// Reads the tag of an element of numbers, and returns their type and count. MATLAB stores values in the narrowest
    /// type that holds them, whatever the variable's class.
    fn start_values(&mut self, allowed: RangeInclusive<usize>) -> Parsed<(Element, usize)> {
        let tag = self.tag()?;
        let number = match tag.data_type {
            1 => Number::I8,
            2 => Number::U8,
            3 => Number::I16,
            4 => Number::U16,
            5 => Number::I32,
            6 => Number::U32,
            7 => Number::F32,
            9 => Number::F64,
            12 => Number::I64,
            13 => Number::U64,
            _ => return Err(CUT_SHORT.into()),
        };
        let element = Element { number, big_endian: self.big_endian };
        let count = tag.length / element.bytes();
        if allowed.contains(&count) { Ok((element, count)) } else { Err(CUT_SHORT.into()) }
    }

    fn numbers(&mut self) -> Parsed<Array> {
        let (class, entry) = self.describe()?.ok_or(CUT_SHORT)?;
        let count = entry.count();
        if class == SPARSE {
            let rows = self.words(4 * count + 4)?;
            let starts = self.words(4 * count + 4)?;
            let (element, stored) = self.start_values(0..=count)?;
            return Array::from_sparse(&entry.shape, &rows, &starts, &element.read(&mut self.source, stored)?);
        }
        let (element, _) = self.start_values(count..=count)?;
        Ok(Array { values: element.read(&mut self.source, count)?, shape: entry.shape, column_major: true })
    }

    /// Reads an array as text. Inside a cell array, `cell_name` is that array's name, and there must be one label.
    fn labels(&mut self, cell_name: Option<&str>) -> Parsed<Vec<String>> {
        let not_labels = |name: &str| format!("{name} must hold one number or one text for each sample");
        let (class, entry) = self.describe()?.ok_or_else(|| not_labels(cell_name.unwrap_or_default()))?;
        let count = entry.count();
        match (class, cell_name) {
            (_, Some(name)) if count != 1 || class == CELL => Err(not_labels(name)),
            (SPARSE, _) => Err(not_labels(&entry.name)),
            (CELL, _) => (0..count).map(|_| self.cell_label(&entry.name)).collect(),
            (CHARACTERS, _) => Ok(character_rows(&self.characters(count * MAX_FIELD_BYTES)?, count)),
            _ => self.start_values(count..=count)?.0.read_text(&mut self.source, count),
        }
    }

    fn cell_label(&mut self, name: &str) -> Parsed<String> {
        let (_, bytes) = self.element(2 * MAX_FIELD_BYTES)?;
        let mut cell = Stream { source: Box::new(&bytes[..]), big_endian: self.big_endian };
        Ok(cell.labels(Some(name))?.concat())
    }

    /// Reads an element of text as UTF-16.
    fn characters(&mut self, limit: usize) -> Parsed<Vec<u16>> {
        let decode = if self.big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        Ok(match self.element(limit)? {
            (1 | 2 | UTF8, bytes) => String::from_utf8_lossy(&bytes).encode_utf16().collect(),
            (_, bytes) => bytes.as_chunks().0.iter().map(|&unit| decode(unit)).collect(),
        })
    }
}
