//! Finding the weights: in the user's folder, in the Hugging Face cache, or on the hub.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::download::download;
use crate::error::{Error, Result};
use crate::weights::{read_verified, sha256};

const REPOSITORY: &str = "facebook/dinov2-small";
const REVISION: &str = "ed25f3a31f01632728cabb09d1542f84ab7b0056";
const FILE: &str = "model.safetensors";
const MAX_BYTES: u64 = 100 << 20;
const MEND: &str = "name a folder that holds facebook/dinov2-small's model.safetensors with --weights, or use \
                    --features pixels, which needs no download";

/// The hub and its cache, as Hugging Face's own clients find them.
pub(super) struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
}

pub(super) fn read_local(place: &Path, checksum: &str) -> Result<Vec<u8>> {
    read_verified(&if place.is_dir() { place.join(FILE) } else { place.into() }, checksum)
}

impl Hub {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name, below| variable(name).map(|root| Path::new(&root).join(below));
        let cache =
            folder("HF_HUB_CACHE", "").or(folder("HF_HOME", "hub")).or(folder("XDG_CACHE_HOME", "huggingface/hub"));
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: cache.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache/huggingface/hub")),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
        }
    }

    /// The verified weights. A missing or damaged copy in the cache is fetched.
    pub fn fetch(&self, checksum: &str, progress: &dyn Fn(u64, u64)) -> Result<Vec<u8>> {
        let root = self.cache.join(format!("models--{}", REPOSITORY.replace('/', "--")));
        let (blob, snapshot) = (root.join("blobs").join(checksum), root.join("snapshots").join(REVISION).join(FILE));
        if let Some(bytes) = [&blob, &snapshot].into_iter().find_map(|file| read_verified(file, checksum).ok()) {
            return Ok(bytes);
        }
        let url = format!("{}/{REPOSITORY}/resolve/{REVISION}/{FILE}", self.endpoint.trim_end_matches('/'));
        let failed = |problem: &str| Error::Download { url: url.clone(), problem: format!("{problem}; {MEND}") };
        if self.offline {
            return Err(failed("HF_HUB_OFFLINE is set"));
        }
        let bytes = download(&url, MAX_BYTES, progress).map_err(|error| match error {
            Error::Download { problem, .. } => failed(&problem),
            other => other,
        })?;
        if sha256(&bytes) != checksum {
            return Err(failed("what arrived has the wrong checksum"));
        }
        store(&bytes, &blob, &snapshot)
            .map_err(|error| Error::file(&blob, format!("{error}; set HF_HOME to a writable folder")))?;
        Ok(bytes)
    }
}

fn store(bytes: &[u8], blob: &Path, snapshot: &Path) -> std::io::Result<()> {
    let [blobs, snapshots] = [blob, snapshot].map(|file| file.parent().unwrap_or(file));
    [blobs, snapshots].into_iter().try_for_each(std::fs::create_dir_all)?;
    let mut partial = tempfile::NamedTempFile::new_in(blobs)?;
    partial.write_all(bytes)?;
    partial.persist(blob)?;
    // The link only lets other clients find the file, so a file system without links is no failure.
    let _ = std::fs::hard_link(blob, snapshot);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    /// A hub that answers each request with the next of `answers`, and then stops listening.
    fn serve(cache: &Path, answers: &'static [&'static str]) -> Hub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (answer, stream) in answers.iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                let request: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map(|line| line.unwrap())
                    .take_while(|line| !line.is_empty())
                    .collect();
                assert!(request[0].contains("/facebook/dinov2-small/resolve/"));
                stream.write_all(answer.as_bytes()).unwrap();
            }
        });
        Hub { endpoint, cache: cache.into(), offline: false }
    }

    const WHOLE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nweights";

    #[test]
    fn weights_are_downloaded_once_and_again_if_damaged() {
        let (cache, checksum) = (tempfile::tempdir().unwrap(), sha256(b"weights"));
        let received = std::cell::Cell::new((0, 0));
        let hub = serve(cache.path(), &[WHOLE]);
        assert_eq!(hub.fetch(&checksum, &|done, total| received.set((done, total))).unwrap(), b"weights");
        assert_eq!(received.get(), (7, 7));
        assert_eq!(Hub { offline: true, ..hub }.fetch(&checksum, &|_, _| {}).unwrap(), b"weights");

        std::fs::write(cache.path().join("models--facebook--dinov2-small/blobs").join(&checksum), "weigh").unwrap();
        assert_eq!(serve(cache.path(), &[WHOLE]).fetch(&checksum, &|_, _| {}).unwrap(), b"weights");
    }

    #[test]
    fn a_failed_download_names_the_offline_choice_and_leaves_nothing() {
        let cache = tempfile::tempdir().unwrap();
        const ANSWERS: [&str; 3] = [
            "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nWEIGHTS",
            "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nwei",
            "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n",
        ];
        let hub = serve(cache.path(), &ANSWERS);
        for _ in ANSWERS {
            let message = hub.fetch(&sha256(b"weights"), &|_, _| {}).unwrap_err().to_string();
            assert!(message.contains("--features pixels"), "{message}");
        }
        assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 0);
    }
}
