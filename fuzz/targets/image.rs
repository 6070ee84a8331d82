//! Image files.

#![no_main]

use crosspose_features::Image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(image) = Image::from_bytes(bytes) {
        assert!(!image.size().contains(&0));
        // A large JPEG is decoded a second time for its full size.
        assert_eq!(image.channel(0).size(), image.size());
    }
});
