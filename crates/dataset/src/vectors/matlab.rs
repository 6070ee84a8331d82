//! MATLAB's level 5 format, which `save -v6` and `save -v7` write: full, real, numeric variables only.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use flate2::read::ZlibDecoder;

use super::array::{Array, Element, Entry, Kind, value_count};
use crate::error::{Error, Result};

const HEADER_BYTES: usize = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const NUMERIC_CLASSES: RangeInclusive<u32> = 6..=15;
const COMPLEX_FLAG: u32 = 0x800;
/// Flags, dimensions and names are far shorter than this.
const MAX_FIELD_BYTES: usize = 4096;

type Parsed<T> = std::result::Result<T, String>;

pub(super) fn read(file: &Path, pick: impl Fn(&[Entry]) -> Parsed<usize>) -> Result<Array> {
    parse(&std::fs::read(file).map_err(Error::io(file))?, pick).map_err(|problem| Error::invalid(file, problem))
}

fn parse(bytes: &[u8], pick: impl Fn(&[Entry]) -> Parsed<usize>) -> Parsed<Array> {
    let big_endian = match bytes.get(HEADER_BYTES - 4..HEADER_BYTES) {
        Some(b"\x00\x01IM") => false,
        Some(b"\x01\x00MI") => true,
        Some(b"\x00\x02IM" | b"\x02\x00MI") => {
            return Err("this is a v7.3 file, which is HDF5; save it again with save -v7".into());
        }
        _ => return Err("this is not a MATLAB file of version 5 to 7; save it again with save -v7".into()),
    };
    // Only each variable's description is read until one is picked.
    let (mut entries, mut variables) = (Vec::new(), Vec::new());
    let mut rest = &bytes[HEADER_BYTES..];
    while !rest.is_empty() {
        let tag = Stream { source: Box::new(rest), big_endian }.tag()?;
        let (variable, after) = rest.split_at_checked(8 + tag.length).ok_or(CUT_SHORT)?;
        if let Some(entry) = Stream::open(variable, big_endian)?.describe()? {
            entries.push(entry);
            variables.push(variable);
        }
        rest = after;
    }
    let chosen = pick(&entries)?;
    let mut stream = Stream::open(variables[chosen], big_endian)?;
    stream.describe()?;
    let shape = entries.swap_remove(chosen).shape;
    Ok(Array { values: stream.values(value_count(&shape)?)?, shape, column_major: true })
}

const CUT_SHORT: &str = "the file is cut short or damaged";

struct Tag {
    data_type: u32,
    length: usize,
    /// Data of up to four bytes shares its tag's eight.
    small: bool,
}

struct Stream<'a> {
    source: Box<dyn Read + 'a>,
    big_endian: bool,
}

impl<'a> Stream<'a> {
    /// Starts inside a top-level element.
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
        Ok(match self.word()? {
            word if word >> 16 == 0 => Tag { data_type: word, length: self.word()? as usize, small: false },
            word => Tag { data_type: word & 0xffff, length: (word >> 16) as usize, small: true },
        })
    }

    fn field(&mut self) -> Parsed<Vec<u8>> {
        let tag = self.tag()?;
        let padded = if tag.small { 4 } else { tag.length.next_multiple_of(8) };
        if tag.length > padded.min(MAX_FIELD_BYTES) {
            return Err(CUT_SHORT.into());
        }
        let mut bytes = vec![0; padded];
        self.source.read_exact(&mut bytes).map_err(|_| CUT_SHORT)?;
        bytes.truncate(tag.length);
        Ok(bytes)
    }

    fn words(&mut self) -> Parsed<Vec<u32>> {
        Ok(self.field()?.as_chunks().0.iter().map(|&bytes| self.decode(bytes)).collect())
    }

    /// The variable's name and shape, if it is numeric.
    fn describe(&mut self) -> Parsed<Option<Entry>> {
        let flags = *self.words()?.first().ok_or(CUT_SHORT)?;
        if !NUMERIC_CLASSES.contains(&(flags & 0xff)) || flags & COMPLEX_FLAG != 0 {
            return Ok(None);
        }
        let shape = self.words()?.into_iter().map(|size| size as usize).collect();
        let name = String::from_utf8_lossy(&self.field()?).into_owned();
        // The nameless variable is MATLAB's own store of objects.
        Ok((!name.is_empty()).then_some(Entry { name, shape }))
    }

    /// MATLAB stores values in the narrowest type that holds them, whatever the variable's class.
    fn values(&mut self, count: usize) -> Parsed<Vec<f32>> {
        let tag = self.tag()?;
        let (kind, bytes) = match tag.data_type {
            1 => (Kind::Signed, 1),
            2 => (Kind::Unsigned, 1),
            3 => (Kind::Signed, 2),
            4 => (Kind::Unsigned, 2),
            5 => (Kind::Signed, 4),
            6 => (Kind::Unsigned, 4),
            7 => (Kind::Float, 4),
            9 => (Kind::Float, 8),
            12 => (Kind::Signed, 8),
            13 => (Kind::Unsigned, 8),
            _ => return Err(CUT_SHORT.into()),
        };
        if tag.length != count * bytes {
            return Err(CUT_SHORT.into());
        }
        let values = Element { kind, bytes, big_endian: self.big_endian }.read(&mut self.source, count)?;
        // Reading past the padding makes the decompressor compare its checksum.
        self.source.by_ref().take(16).read_to_end(&mut Vec::new()).map_err(|_| CUT_SHORT)?;
        Ok(values)
    }
}
