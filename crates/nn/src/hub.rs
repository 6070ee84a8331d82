//! The Hugging Face hub and its cache.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Progress;
use crate::error::{DownloadError, Error, Result};
use crate::file::{WeightsFile, expand_home};
use crate::published::Published;

/// The hub and its cache, which is laid out as Hugging Face's own clients have it.
#[derive(Clone)]
pub struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
    #[cfg_attr(not(feature = "download"), allow(dead_code))]
    token: Option<String>,
    /// How long a server may send nothing, if not for the usual time.
    #[cfg_attr(not(feature = "download"), allow(dead_code))]
    timeout: Option<Duration>,
}

impl Hub {
    /// The hub that this process's environment describes.
    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// The hub that `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME`, `XDG_CACHE_HOME`, `HF_HUB_OFFLINE`, `HF_TOKEN` and
    /// `HF_HUB_DOWNLOAD_TIMEOUT` describe, given a way to look them up.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| lookup(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let folder = |name, below| variable(name).map(|root| Path::new(&root).join(below));
        let cache =
            folder("HF_HUB_CACHE", "").or(folder("HF_HOME", "hub")).or(folder("XDG_CACHE_HOME", "huggingface/hub"));
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: expand_home(&cache.unwrap_or_else(|| "~/.cache/huggingface/hub".into())),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_true),
            token: variable("HF_TOKEN"),
            timeout: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        }
    }

    /// The weights, if the cache has a sound copy.
    pub fn cached(&self, weights: &Published) -> Option<WeightsFile> {
        let copies = [self.blob(weights), self.snapshot(weights)];
        copies.into_iter().flat_map(WeightsFile::read).find(|file| file.sha256() == weights.sha256)
    }

    /// The weights, which are downloaded into the cache if its copy is missing or damaged.
    pub fn fetch(&self, weights: &Published, progress: Progress<'_>) -> Result<WeightsFile> {
        if let Some(file) = self.cached(weights) {
            return Ok(file);
        }
        let Published { repository, revision, file, .. } = weights;
        let url = format!("{}/{repository}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'));
        let failed = |source| match source {
            DownloadError::Cancelled => Error::Cancelled,
            source => Error::Download { url: url.clone(), weights: Box::new(*weights), source },
        };
        if self.offline {
            return Err(failed(DownloadError::Offline));
        }
        let bytes = self.download(&url, weights.bytes, progress).map_err(failed)?;
        let file = WeightsFile::new(self.blob(weights), bytes);
        if file.sha256() != weights.sha256 {
            return Err(failed(DownloadError::WrongChecksum));
        }
        store(&file, &self.snapshot(weights)).map_err(|source| Error::Cache { file: file.path().into(), source })?;
        Ok(file)
    }

    #[cfg(feature = "download")]
    fn download(&self, url: &str, limit: u64, progress: Progress<'_>) -> std::result::Result<Vec<u8>, DownloadError> {
        crate::download::Download { url, limit, token: self.token.as_deref(), timeout: self.timeout, progress }.run()
    }

    #[cfg(not(feature = "download"))]
    fn download(&self, _: &str, _: u64, _: Progress<'_>) -> std::result::Result<Vec<u8>, DownloadError> {
        Err(DownloadError::NotBuilt)
    }

    fn repository(&self, weights: &Published) -> PathBuf {
        self.cache.join(format!("models--{}", weights.repository.replace('/', "--")))
    }

    fn blob(&self, weights: &Published) -> PathBuf {
        self.repository(weights).join("blobs").join(weights.sha256)
    }

    fn snapshot(&self, weights: &Published) -> PathBuf {
        self.repository(weights).join("snapshots").join(weights.revision).join(weights.file)
    }
}

/// Writes the file whole or not at all, and links `snapshot` to it.
fn store(file: &WeightsFile, snapshot: &Path) -> std::io::Result<()> {
    let [blobs, snapshots] = [file.path(), snapshot].map(|path| path.parent().unwrap_or(path));
    std::fs::create_dir_all(blobs)?;
    std::fs::create_dir_all(snapshots)?;
    // A temporary file is private by default, but the cache is often filled by one user and read by another.
    let mut partial = tempfile::Builder::new().make_in(blobs, |path| std::fs::File::create_new(path))?;
    partial.write_all(file.bytes())?;
    partial.persist(file.path())?;
    // The link only lets other clients find the file, so a file system without links is no failure.
    let _ = std::fs::hard_link(file.path(), snapshot);
    Ok(())
}
