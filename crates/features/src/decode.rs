//! From a file to an [`Image`].

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::error::{DecodeError, Error, Result};
use crate::image::Image;

/// The most pixels in one image, above a 200-megapixel photo. A header that claims more is refused at once.
pub const MAX_PIXELS: u64 = 1 << 28;

impl Image {
    /// Reads an image file, as [`Image::from_bytes`] decodes it, whatever its extension.
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let bytes = std::fs::read(file).map_err(|source| Error::Read { file: file.into(), source })?;
        decode(&bytes).map(Self::from).map_err(|source| Error::Decode { file: Some(file.into()), source })
    }

    /// Decodes a BMP, GIF, JPEG, PNG, PNM, TIFF or WebP image of at most [`MAX_PIXELS`], and turns it upright as its
    /// EXIF orientation says.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map(Self::from).map_err(|source| Error::Decode { file: None, source })
    }
}

fn decode(bytes: &[u8]) -> std::result::Result<DynamicImage, DecodeError> {
    let format = match image::guess_format(bytes) {
        _ if bytes.get(4..8) == Some(b"ftyp") => return Err(DecodeError::Heif),
        Ok(ImageFormat::Jpeg) if !jpeg_is_whole(bytes) => return Err(DecodeError::Truncated),
        Ok(format) => format,
        Err(_) => return Err(DecodeError::UnknownFormat),
    };
    let mut limits = Limits::default();
    limits.max_alloc = Some(8 * MAX_PIXELS);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(classify)?;
    let (width, height) = decoder.dimensions();
    match u64::from(width) * u64::from(height) {
        0 => return Err(DecodeError::Empty),
        1..=MAX_PIXELS => {}
        _ => return Err(DecodeError::TooLarge { limit: MAX_PIXELS }),
    }
    // Viewers show an image with damaged metadata as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(classify)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn classify(error: ImageError) -> DecodeError {
    match error {
        ImageError::Limits(_) => DecodeError::TooLarge { limit: MAX_PIXELS },
        ImageError::Unsupported(error) => DecodeError::Unsupported(error.to_string()),
        error => DecodeError::Broken(error.to_string()),
    }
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
