//! Image files, whole and reduced.

#![no_main]

use crosspose_features::Image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(image) = Image::from_bytes(bytes) {
        assert!(!image.size().contains(&0));
    }
    let _ = Image::from_bytes_reduced(bytes, 8);
});
