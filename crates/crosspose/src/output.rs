//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crosspose_dataset::{Error as FileError, extension, is_image};
use tempfile::NamedTempFile;

use crate::error::Result;

const GALLERY_START: &[u8] = b"SQLite format 3\0";

/// A place that was found fit to write to, before the long work that fills it.
///
/// The file is readable by its owner alone, since features, scores and thumbnails can all be biometric data.
#[derive(Debug)]
pub struct Output {
    file: PathBuf,
}

pub(crate) fn first_bytes(file: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file)?.take(64).read_to_end(&mut start).map(|_| start)
}

pub(crate) fn is_model(start: &[u8]) -> bool {
    // The first byte is the length of the MessagePack map.
    start.get(1..).is_some_and(|rest| rest.starts_with(b"\xa6format\xafcrosspose-model"))
}

pub(crate) fn is_gallery(start: &[u8]) -> bool {
    start.starts_with(GALLERY_START)
}

impl Output {
    /// For any file but a model. It will not replace a model, a gallery or one of `inputs`.
    pub fn new(file: &Path, inputs: &[&Path]) -> Result<Self> {
        let output = Self::for_model(file, inputs)?;
        if first_bytes(&output.file).is_ok_and(|start| is_model(&start)) {
            return Err(FileError::invalid(file, "this is a model, which would be lost; choose another output").into());
        }
        Ok(output)
    }

    /// For an array, whose name must end in `.npy`.
    pub fn for_vectors(file: &Path, inputs: &[&Path]) -> Result<Self> {
        let output = Self::new(file, inputs)?;
        if extension(file) == "npy" {
            Ok(output)
        } else {
            Err(FileError::invalid(file, "a NumPy array is written, so end the name in .npy").into())
        }
    }

    /// Also refuses to replace a file that is named as samples are.
    pub fn apart_from_data(self) -> Result<Self> {
        if is_image(&self.file)
            || ["csv", "tsv", "txt", "npy", "npz", "mat", "onnx"].contains(&extension(&self.file).as_str())
        {
            self.if_absent()
        } else {
            Ok(self)
        }
    }

    /// Refuses to replace anything.
    pub fn if_absent(self) -> Result<Self> {
        if self.file.exists() {
            return Err(
                FileError::invalid(&self.file, "this exists already; remove it, or choose another output").into()
            );
        }
        Ok(self)
    }

    /// For a model. It will not replace a gallery or one of `inputs`.
    pub fn for_model(file: &Path, inputs: &[&Path]) -> Result<Self> {
        // Through a link, it is the target that is replaced.
        let resolved = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(FileError::io(file))?;
        let problem = if resolved.exists() && !resolved.is_file() {
            "this is not a regular file"
        } else if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == resolved)) {
            "this is one of the inputs, which would be lost"
        } else if first_bytes(&resolved).is_ok_and(|start| is_gallery(&start)) {
            "this is a gallery, which would be lost"
        } else {
            let output = Self { file: resolved };
            let cannot = |error: io::Error| {
                FileError::io(file)(io::Error::new(
                    error.kind(),
                    format!("its folder cannot be written to ({})", error.kind()),
                ))
            };
            return Ok(output.partial().map_err(cannot).map(|_| output)?);
        };
        Err(FileError::invalid(file, format!("{problem}; choose another output")).into())
    }

    /// A path as a manifest in this file has it: relative if it is below the file's folder, so that the two can move
    /// together, and otherwise absolute.
    pub fn relative(&self, path: &Path) -> PathBuf {
        let in_real_folder = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let absolute =
            std::path::absolute(path).ok().and_then(|path| in_real_folder(&path).or(Some(path))).unwrap_or(path.into());
        let home = self.folder().canonicalize().unwrap_or_default();
        absolute.strip_prefix(home).unwrap_or(&absolute).into()
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    fn partial(&self) -> io::Result<NamedTempFile> {
        tempfile::Builder::new().prefix(".crosspose-").tempfile_in(self.folder())
    }

    /// Fills a new file and then puts it in place.
    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let finish = || {
            let partial = self.partial()?;
            let mut out = BufWriter::with_capacity(1 << 16, partial.as_file());
            fill(&mut out)?;
            out.into_inner()?.sync_all()?;
            partial.persist(&self.file)?;
            // The new name outlasts a power cut only once its folder is synced, which some systems cannot do.
            let _ = File::open(self.folder()).and_then(|folder| folder.sync_all());
            Ok(())
        };
        Ok(finish().map_err(FileError::io(&self.file))?)
    }
}
