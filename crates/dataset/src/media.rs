//! What kind of file something is, by its name or its first bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use infer::MatcherType;

use crate::text::extension;

/// JPEG XL cannot be decoded. It is listed so that such a photo is refused by name, and not passed over.
const IMAGE_EXTENSIONS: &str =
    "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg jxl mpo pam pbm pgm png pnm ppm tga tif tiff webp";

/// Files that look like images, but are the companions of one: raw files, editors' documents, thumbnails and icons.
const COMPANION_EXTENSIONS: &str = "arw cr2 cr3 dng ico nef nrw orf pef psd raf rw2 sr2 srw thm";

/// These are never opened, since closing a file releases every lock that the process holds on it.
const DATABASE_ENDINGS: [&str; 6] = [".gallery", ".db", ".sqlite", "-wal", "-shm", "-journal"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Media {
    Image,
    Video,
    /// Anything else that has a known signature.
    Binary,
    /// Text, or bytes with no known signature.
    Unknown,
}

impl Media {
    /// Takes an image's extension at its word, and looks inside any other regular file.
    pub fn of(file: &Path) -> Self {
        if is_image(file) {
            return Self::Image;
        }
        let is_database = DATABASE_ENDINGS.iter().any(|ending| file.to_string_lossy().ends_with(ending));
        if is_database || has_extension(file, COMPANION_EXTENSIONS) {
            return Self::Binary;
        }
        // What is read from a pipe could not be read again.
        if !file.is_file() {
            return Self::Unknown;
        }
        let mut start = Vec::new();
        match File::open(file).and_then(|opened| opened.take(512).read_to_end(&mut start)) {
            Ok(_) => Self::of_bytes(&start),
            Err(_) => Self::Unknown,
        }
    }

    fn of_bytes(start: &[u8]) -> Self {
        if matches!(start, [b'P', b'1'..=b'7', b'\n' | b'\r' | b' ', b'0'..=b'9' | b'#' | b'\n', ..]) {
            return Self::Image;
        }
        // Text can start with a signature by chance, as "BMW" does with a bitmap's.
        if !start.contains(&0) || encoding_rs::Encoding::for_bom(start).is_some() {
            return Self::Unknown;
        }
        match infer::get(start).map(|kind| kind.matcher_type()) {
            Some(MatcherType::Image) => Self::Image,
            Some(MatcherType::Video) => Self::Video,
            Some(_) => Self::Binary,
            None => Self::Unknown,
        }
    }
}

/// Whether a file is named as an image is.
pub fn is_image(file: &Path) -> bool {
    has_extension(file, IMAGE_EXTENSIONS)
}

/// Whether a file's extension is among `extensions`, which are separated by spaces.
pub(crate) fn has_extension(file: &Path, extensions: &str) -> bool {
    let own = extension(file);
    extensions.split(' ').any(|known| known == own)
}
