//! What the fuzz targets share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crosspose_dataset::{Listing, ReadOptions, Record, VectorFile};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// Saves `bytes` as a file with this extension.
pub fn save(bytes: &[u8], extension: &str) -> PathBuf {
    let file = FOLDER.path().join("input").with_extension(extension);
    std::fs::write(&file, bytes).unwrap();
    file
}

/// The samples that the seeds describe: `photos/0.jpg` and so on, two for each identity.
pub fn listing(samples: usize) -> Listing {
    let record = |row: usize| Record {
        path: Some(format!("photos/{row}.jpg").into()),
        identity: Some(["ada", "crème"][row / 2].into()),
        ..Record::default()
    };
    Listing::from_records(Path::new(""), (0..samples).map(record).collect())
}

/// Reads a file of vectors in each way, and checks that whatever is read has a vector for each sample.
pub fn read_vectors(file: &Path) {
    let options = ReadOptions::default();
    for samples in [1, 3, 4] {
        if let Ok(vectors) = VectorFile::read_for(file, &listing(samples), &options) {
            assert!(vectors.width > 0 && vectors.values.len() == samples * vectors.width);
        }
    }
    if let Ok((listing, vectors)) = VectorFile::read_labelled(file, &options) {
        assert_eq!(vectors.values.len(), listing.records().len() * vectors.width);
    }
}
