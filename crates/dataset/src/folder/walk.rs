//! Finding files below a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::names::canonical_name;

/// Folders in which systems and network drives keep thumbnails, snapshots and deleted files. In lower case.
const SYSTEM_FOLDERS: [&str; 11] = [
    "#recycle",
    "#snapshot",
    "$recycle.bin",
    "@eadir",
    "@recently-snapshot",
    "@recycle",
    "__macosx",
    "__pycache__",
    "lost+found",
    "recycler",
    "system volume information",
];

/// Whether a file or folder is hidden, a system's own, or among `ignored`.
pub(super) fn is_passed_over(name: &str, ignored: &[String]) -> bool {
    name.starts_with('.')
        || SYSTEM_FOLDERS.iter().any(|system| system.eq_ignore_ascii_case(name))
        || ignored.iter().any(|ignored| canonical_name(ignored) == canonical_name(name))
}

/// Every file below `folder` that `is_wanted` picks, in order of name.
pub(crate) fn find_files(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    find_files_outside(folder, &[], is_wanted)
}

/// Like [`find_files`], outside the folders called `ignored`. Links are followed, except back into a folder above them.
pub(super) fn find_files_outside(
    folder: &Path,
    ignored: &[String],
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let visible =
        |entry: &DirEntry| entry.depth() == 0 || !is_passed_over(&entry.file_name().to_string_lossy(), ignored);
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => match error.path() {
                // A link that leads nowhere is a broken image if it is named like one, and otherwise nothing.
                Some(link) if link.is_symlink() && (error.loop_ancestor().is_some() || !link.exists()) => {
                    if is_wanted(link) {
                        files.push(link.to_owned());
                    }
                }
                path => {
                    let file = path.unwrap_or(folder).to_owned();
                    return Err(Error::Io { file, cause: error.into() });
                }
            },
        }
    }
    Ok(files)
}
