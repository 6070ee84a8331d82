//! `.safetensors`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::array::{Array, Container, Entry, Parsed};
use super::element::{Element, Number};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) struct Safetensors {
    file: File,
    /// Each tensor, with the position of its values in the file.
    tensors: Vec<(Entry, Element, u64)>,
}

fn not_whole(error: impl std::fmt::Display) -> String {
    format!("this is not a whole .safetensors file ({error})")
}

impl Safetensors {
    pub fn open(mut file: File) -> Parsed<Self> {
        let mut length = [0; 8];
        file.read_exact(&mut length).map_err(not_whole)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(not_whole(format!("its header claims more than the limit of {MAX_HEADER_BYTES} bytes")));
        }
        let mut header = Vec::new();
        (&file).take(length).read_to_end(&mut header).map_err(not_whole)?;
        let metadata: Metadata = serde_json::from_slice(&header).map_err(not_whole)?;
        let describe = |name: String| {
            let info = metadata.info(&name)?;
            let element = Element { number: number(info.dtype)?, big_endian: false };
            let position = (8 + length).saturating_add(info.data_offsets.0 as u64);
            Some((Entry { shape: info.shape.clone(), name, is_text: false }, element, position))
        };
        Ok(Self { file, tensors: metadata.offset_keys().into_iter().filter_map(describe).collect() })
    }

    /// Moves to a tensor's values, and returns their type and count.
    fn seek(&mut self, index: usize) -> Parsed<(Element, usize)> {
        let (entry, element, position) = &self.tensors[index];
        self.file.seek(SeekFrom::Start(*position)).map_err(not_whole)?;
        Ok((*element, entry.count()))
    }
}

fn number(dtype: Dtype) -> Option<Number> {
    Some(match dtype {
        Dtype::BF16 => Number::Bf16,
        Dtype::F16 => Number::F16,
        Dtype::F32 => Number::F32,
        Dtype::F64 => Number::F64,
        Dtype::I8 => Number::I8,
        Dtype::I16 => Number::I16,
        Dtype::I32 => Number::I32,
        Dtype::I64 => Number::I64,
        Dtype::BOOL | Dtype::U8 => Number::U8,
        Dtype::U16 => Number::U16,
        Dtype::U32 => Number::U32,
        Dtype::U64 => Number::U64,
        _ => return None,
    })
}

impl Container for Safetensors {
    fn entries(&self) -> Vec<Entry> {
        self.tensors.iter().map(|(entry, ..)| entry.clone()).collect()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        let (element, count) = self.seek(index)?;
        let values = element.read(&mut self.file, count)?;
        Ok(Array { shape: self.tensors[index].0.shape.clone(), column_major: false, values })
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        let (element, count) = self.seek(index)?;
        element.read_text(&mut self.file, count)
    }
}
