//! Numbers of any type and byte order.

use std::io::Read;

use half::{bf16, f16};

use super::array::Parsed;

/// A type of number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Bf16,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
}

/// How one value is stored.
#[derive(Debug, Clone, Copy)]
pub(super) struct Element {
    pub number: Number,
    pub big_endian: bool,
}

/// Evaluates `$body` with `$type` standing for the Rust type of `$number`.
macro_rules! with_type {
    ($number:expr, $type:ident => $body:expr) => {
        with_type!($number, $type => $body;
            Bf16 bf16, F16 f16, F32 f32, F64 f64, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    ($number:expr, $type:ident => $body:expr; $($variant:ident $rust:ty),*) => {
        match $number {
            $(Number::$variant => {
                type $type = $rust;
                $body
            })*
        }
    };
}

/// Gives Rust's own numbers the method that the half-precision types have.
trait ToF32 {
    fn to_f32(self) -> f32;
}

macro_rules! cast_to_f32 {
    ($($rust:ty),*) => {
        $(impl ToF32 for $rust {
            fn to_f32(self) -> f32 {
                self as f32
            }
        })*
    };
}
cast_to_f32!(f32, f64, i8, i16, i32, i64, u8, u16, u32, u64);

impl Element {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        with_type!(self.number, Stored => size_of::<Stored>())
    }

    /// Reads `count` values, rounded to f32.
    pub fn read(self, source: &mut dyn Read, count: usize) -> Parsed<Vec<f32>> {
        with_type!(self.number, Stored => {
            self.read_as(source, count, |bytes| Stored::from_le_bytes(bytes).to_f32())
        })
    }

    /// Reads `count` values as text. Whole numbers keep every digit, and have no decimal point.
    pub fn read_text(self, source: &mut dyn Read, count: usize) -> Parsed<Vec<String>> {
        with_type!(self.number, Stored => self.read_as(source, count, |bytes| Stored::from_le_bytes(bytes).to_string()))
    }

    /// Reads `count` values, each converted from its `N` bytes in little-endian order.
    pub fn read_as<const N: usize, T>(
        self,
        source: &mut dyn Read,
        count: usize,
        convert: impl Fn([u8; N]) -> T,
    ) -> Parsed<Vec<T>> {
        const BUFFER_VALUES: usize = 1 << 15;
        // Reserved memory is only touched as values really arrive.
        let mut values = Vec::new();
        values.try_reserve_exact(count).map_err(|error| error.to_string())?;
        let mut buffer = vec![[0; N]; BUFFER_VALUES.min(count)];
        while values.len() < count {
            let stored = &mut buffer[..BUFFER_VALUES.min(count - values.len())];
            source
                .read_exact(stored.as_flattened_mut())
                .map_err(|error| format!("the array is cut short or damaged ({error})"))?;
            if self.big_endian {
                stored.iter_mut().for_each(|bytes| bytes.reverse());
            }
            values.extend(stored.iter().map(|&bytes| convert(bytes)));
        }
        Ok(values)
    }
}
