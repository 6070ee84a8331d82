//! Manifests, path patterns, and the escape of cells.

#![no_main]

use crosspose_dataset::{Listing, ReadOptions, escape_cell, unescape_cell};
use crosspose_fuzz::save;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = save(bytes, "csv");
    let _ = Listing::open(&[&file]);

    let text = String::from_utf8_lossy(bytes);
    assert_eq!(unescape_cell(&escape_cell(&text)), text);

    // The last line doubles as an option.
    let last = text.lines().last().unwrap_or_default();
    let path_pattern = last.contains('{').then(|| last.to_owned());
    let options = ReadOptions { columns: last.parse().into_iter().collect(), path_pattern, ..ReadOptions::default() };
    if options != ReadOptions::default() {
        let _ = Listing::open_with(&[&file], &options);
    }
});
