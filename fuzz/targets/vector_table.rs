//! Vectors as delimited text and as JSON.

#![no_main]

use crosspose_fuzz::{read_vectors, save};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let extension = if matches!(bytes, [b'{', ..] | [b'[', b'[' | b'{', ..]) { "json" } else { "csv" };
    read_vectors(&save(bytes, extension));
});
