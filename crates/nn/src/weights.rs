//! Finding each network's weights by their checksum.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::Progress;
use crate::error::{Error, Result};
use crate::file::{WeightsFile, expand_home};
use crate::hub::Hub;
use crate::published::Published;

/// The user's own files of weights. A network that they do not hold is read from where it was when it was chosen, or
/// from the hub.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Weights {
    /// Files, or folders of files. Each file serves only the network whose checksum it has.
    pub paths: Vec<PathBuf>,
    /// A face detector with YuNet's interface, in place of the hub's.
    pub face_detector: Option<PathBuf>,
    /// An ArcFace-style face embedder, in place of the hub's SFace.
    pub face_network: Option<PathBuf>,
}

/// A network that is needed.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The checksum of its weights.
    pub sha256: &'a str,
    /// A file that the user named for this very network, and which must therefore have the checksum.
    pub named: Option<&'a Path>,
    /// Where the file was when the network was chosen.
    pub remembered: Option<&'a Path>,
}

impl<'a> Request<'a> {
    /// A network of which only the checksum is known.
    pub fn new(sha256: &'a str) -> Self {
        Self { sha256, named: None, remembered: None }
    }

    /// The name that its file is likely to have.
    fn file_name(&self) -> Option<&OsStr> {
        let published = Published::with_checksum(self.sha256).map(|published| OsStr::new(published.file));
        self.remembered.and_then(Path::file_name).or(published)
    }
}

/// The user's files that hold some requested networks.
#[derive(Debug, Default)]
pub struct Found {
    files: Vec<WeightsFile>,
    /// A folder that held none of them.
    unused_folder: Option<PathBuf>,
}

impl Weights {
    /// Looks through [`Weights::paths`] for all the networks that a task needs. If it needs any, a file that holds
    /// none of them is an error.
    pub fn find(&self, requests: &[Request<'_>]) -> Result<Found> {
        let mut found = Found::default();
        if requests.is_empty() {
            return Ok(found);
        }
        for path in &self.paths {
            let path = expand_home(path);
            if path.is_dir() {
                let files = find_in_folder(&path, requests)?;
                if files.is_empty() {
                    found.unused_folder = Some(path);
                }
                found.files.extend(files);
                continue;
            }
            let file = WeightsFile::read(path)?;
            if !requests.iter().any(|request| request.sha256 == file.sha256()) {
                return Err(file.mismatch(requests.iter().map(|request| request.sha256.into()).collect()));
            }
            found.files.push(file);
        }
        Ok(found)
    }

    /// The weights of a task's only network.
    pub fn read(&self, request: Request<'_>, progress: Progress<'_>) -> Result<WeightsFile> {
        self.find(&[request])?.read(request, progress)
    }
}

/// Tries each network's likely name, and then the other files with that extension.
fn find_in_folder(folder: &Path, requests: &[Request<'_>]) -> Result<Vec<WeightsFile>> {
    let listing = std::fs::read_dir(folder).map_err(|source| Error::Read { file: folder.into(), source })?;
    let entries: Vec<PathBuf> = listing.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    let mut files = Vec::new();
    for request in requests {
        let likely = folder.join(request.file_name().unwrap_or_default());
        let others = entries.iter().filter(|&path| *path != likely && path.extension() == likely.extension());
        let mut readable = std::iter::once(&likely).chain(others).flat_map(WeightsFile::read);
        match readable.find(|file| file.sha256() == request.sha256) {
            Some(file) => files.push(file),
            // The file that was meant is there, so the user must learn why it does not serve.
            None if likely.is_file() => files.push(WeightsFile::read(likely)?.verified(request.sha256)?),
            None => {}
        }
    }
    Ok(files)
}

impl Found {
    /// One network's weights: from the file named for it, the user's other files, its remembered place or the hub.
    pub fn read(&self, request: Request<'_>, progress: Progress<'_>) -> Result<WeightsFile> {
        if let Some(named) = request.named {
            return WeightsFile::read(named)?.verified(request.sha256);
        }
        if let Some(file) = self.files.iter().find(|file| file.sha256() == request.sha256) {
            return Ok(file.clone());
        }
        let remembered = request.remembered.map(|path| read_remembered(path, request.sha256));
        match (remembered, Published::with_checksum(request.sha256)) {
            (Some(Ok(file)), _) => Ok(file),
            (_, Some(published)) => self.read_from_hub(published, progress),
            (Some(Err(error)), None) => Err(error),
            (None, None) => Err(Error::NotFound { sha256: request.sha256.into() }),
        }
    }

    fn read_from_hub(&self, published: Published, progress: Progress<'_>) -> Result<WeightsFile> {
        let hub = Hub::from_environment();
        match &self.unused_folder {
            // Whoever names a folder means to stay offline, so a mistake in it must not start a download.
            Some(folder) => hub
                .cached(&published)
                .ok_or_else(|| Error::NotInFolder { folder: folder.clone(), needed: published.into() }),
            None => hub.fetch(&published, progress),
        }
    }
}

fn read_remembered(path: &Path, sha256: &str) -> Result<WeightsFile> {
    match WeightsFile::read(path) {
        Err(Error::Read { file, source }) => Err(Error::Moved { file, source }),
        file => file?.verified(sha256),
    }
}
