//! Folders of images: `DIR/<identity>/*` or `DIR/<identity>/<pose>/*`.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::pose::Pose;
use crate::record::Record;
use crate::text::extension;

/// The last three cannot be decoded, but are listed so that such photos are refused by name and not passed over.
const IMAGE_EXTENSIONS: [&str; 18] = [
    "bmp", "gif", "jfif", "jpe", "jpeg", "jpg", "pam", "pbm", "pgm", "png", "pnm", "ppm", "tif", "tiff", "webp",
    "avif", "heic", "heif",
];

/// Whether a file is named as an image is.
pub fn is_image(file: &Path) -> bool {
    IMAGE_EXTENSIONS.contains(&extension(file).as_str())
}

/// Every file below `folder` that `is_wanted` picks, in order of name. Links are followed, except back into a folder above them.
pub(crate) fn find_files(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let visible = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "__MACOSX" || name == "@eaDir")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => match error.path() {
                // A link that leads nowhere is a broken image if it is named like one, and otherwise nothing.
                Some(link) if link.is_symlink() && (error.loop_ancestor().is_some() || !link.exists()) => {
                    files.extend(is_wanted(link).then(|| link.to_owned()));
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

pub(crate) fn read_folder(folder: &Path) -> Result<Vec<Record>> {
    let record = |path: PathBuf| {
        let inside = path.parent().and_then(|parent| parent.strip_prefix(folder).ok()).unwrap_or(Path::new(""));
        let mut names = inside.iter().map(|name| {
            let text = name.to_str().map(str::to_owned);
            text.ok_or_else(|| Error::invalid(&path, "a folder's name is not UTF-8; rename it"))
        });
        let (identity, pose) = (names.next().transpose()?, names.next().transpose()?);
        Ok(Record { identity, pose: pose.as_deref().map(Pose::parse), path: Some(path), ..Record::default() })
    };
    match find_files(folder, is_image)? {
        images if images.is_empty() => Err(Error::invalid(folder, "there are no images in this folder")),
        images => images.into_iter().map(record).collect(),
    }
}
