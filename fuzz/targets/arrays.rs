//! NumPy, MATLAB and safetensors files.

#![no_main]

use crosspose_fuzz::{read_vectors, save};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let extension = match bytes {
        [0x93, ..] => "npy",
        [b'P', b'K', ..] => "npz",
        _ if bytes.get(8) == Some(&b'{') => "safetensors",
        _ => "mat",
    };
    let file = save(bytes, extension);
    read_vectors(&file);
    let _ = crosspose_dataset::read_landmarks(&file);
});
