//! Files of network weights, known by their checksum.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).map_err(|error| Error::file(file, format!("{error}; say where the network is with --weights")))
}

/// Other weights would give other features, and so wrong answers with no error.
#[cfg(any(feature = "dinov2", feature = "onnx"))]
pub(crate) fn read_verified(file: &Path, expected: &str) -> Result<Vec<u8>> {
    let bytes = read(file)?;
    match sha256(&bytes) {
        found if found == expected => Ok(bytes),
        found => {
            Err(Error::file(file, format!("these are not the weights needed: the SHA-256 is {found}, not {expected}")))
        }
    }
}
