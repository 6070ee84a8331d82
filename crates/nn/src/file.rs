//! A file of weights in memory, with its checksum.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// A file of weights. Networks are loaded from these bytes, so that the checksum covers everything that runs.
#[derive(Clone)]
pub struct WeightsFile {
    path: PathBuf,
    bytes: Vec<u8>,
    sha256: String,
}

impl WeightsFile {
    /// Reads a file. A leading `~` is the home folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = expand_home(path.as_ref());
        match std::fs::read(&path).and_then(|bytes| Ok((path.canonicalize()?, bytes))) {
            Ok((path, bytes)) => Ok(Self::new(path, bytes)),
            Err(source) => Err(Error::Read { file: path, source }),
        }
    }

    pub(crate) fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        let sha256 = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { path, bytes, sha256 }
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content's SHA-256, in lower-case hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// The file, if it has this checksum.
    pub(crate) fn verified(self, sha256: &str) -> Result<Self> {
        if self.sha256 == sha256 { Ok(self) } else { Err(self.mismatch(vec![sha256.into()])) }
    }

    pub(crate) fn mismatch(self, needed: Vec<String>) -> Error {
        Error::WrongChecksum { file: self.path, found: self.sha256, needed }
    }
}

impl std::fmt::Debug for WeightsFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WeightsFile").field("path", &self.path).field("sha256", &self.sha256).finish_non_exhaustive()
    }
}

/// Replaces a leading `~`, which no shell has seen if the path comes from a Dockerfile or a program.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
