//! Files as people really save them. The binary fixtures come from xtask/python/fixtures.py.

mod columns;
mod folders;
mod labelled;
mod landmarks;
mod layouts;
mod manifests;
mod pairs;
mod scores;
mod vectors;

use std::path::{Path, PathBuf};

use crosspose_dataset::ReadOptions;

/// Reads `content` from a file called `name`. An error comes back as its message, without the folder.
fn read<T>(
    name: &str,
    content: impl AsRef<[u8]>,
    reader: impl Fn(&Path) -> crosspose_dataset::Result<T>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    reader(&folder.path().join(name))
        .map_err(|error| error.to_string()[folder.path().as_os_str().len() + 1..].to_owned())
}

/// Options that say what columns hold.
fn stating(columns: &[&str]) -> ReadOptions {
    ReadOptions { columns: columns.iter().map(|column| column.parse().unwrap()).collect(), ..ReadOptions::default() }
}

fn touch(root: &Path, names: &[&str]) {
    for file in names.iter().map(|name| root.join(name)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(message.contains(expected), "\"{message}\" does not say \"{expected}\"");
}
