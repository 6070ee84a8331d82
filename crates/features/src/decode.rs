//! From a file to a [`Picture`].

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::error::{Error, Result};
use crate::picture::Picture;

/// The most pixels in one image, above a 200-megapixel photo. A header that claims more is refused at once.
pub const MAX_PIXELS: u64 = 1 << 28;

impl Picture {
    /// Decodes a BMP, GIF, JPEG, PNG, PNM, TIFF or WebP file, whatever its extension, and turns it upright as its EXIF
    /// orientation says.
    pub fn open(file: &Path) -> Result<Self> {
        let bytes = std::fs::read(file).map_err(|error| Error::file(file, error))?;
        decode(&bytes).map(Self::from).map_err(|problem| Error::file(file, problem))
    }
}

fn decode(bytes: &[u8]) -> std::result::Result<DynamicImage, String> {
    let format = match image::guess_format(bytes) {
        _ if bytes.get(4..8) == Some(b"ftyp") => return Err("HEIC and AVIF cannot be read; convert it to JPEG".into()),
        Ok(ImageFormat::Jpeg) if !jpeg_is_whole(bytes) => return Err("the image is cut short; copy it again".into()),
        Ok(format) => format,
        Err(_) => return Err("this is not a BMP, GIF, JPEG, PNG, PNM, TIFF or WebP image".into()),
    };
    let too_large = format!("above the limit of {MAX_PIXELS} pixels");
    let explain = |error| match error {
        ImageError::Limits(_) => format!("the image claims a size {too_large}"),
        ImageError::Unsupported(error) => format!("{error}; convert it to PNG, of 16 bits for a depth map"),
        error => format!("the image is broken ({error})"),
    };
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::default());
    limits.max_alloc = Some(8 * MAX_PIXELS);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(explain)?;
    match decoder.dimensions() {
        (0, _) | (_, 0) => return Err("the image has no pixels".into()),
        (width, height) if u64::from(width) * u64::from(height) > MAX_PIXELS => {
            return Err(format!("the image claims to be {width} x {height}, {too_large}"));
        }
        _ => {}
    }
    // Viewers show a picture with damaged metadata as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(explain)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether an end marker follows the first scan. The decoder would fill a missing part with grey and say nothing.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    // Segments are stepped over by length, since a thumbnail inside one has markers of its own.
    let mut rest = &bytes[2..];
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ..] => return rest.windows(2).rev().any(|pair| pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or(&[])
            }
            [_, ..] => &rest[1..],
            [] => return false,
        };
    }
}
