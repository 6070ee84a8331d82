//! From a file to an [`Image`].

mod heif;
mod jpeg;
mod large_jpeg;
mod limits;
mod tiff;

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

pub(crate) use self::large_jpeg::LargeJpeg;
use self::large_jpeg::PREVIEW_SIDE;
use self::limits::check_size;
pub use self::limits::{MAX_PIXELS, MAX_SIDE};
use crate::error::{DecodeError, Error, Result};
use crate::image::Image;

type Decoded<T> = std::result::Result<T, DecodeError>;

/// The brands of HEIC and AVIF images. Other files in the same container are videos.
const HEIF_BRANDS: [&[u8]; 8] = [b"avif", b"avis", b"heic", b"heim", b"heis", b"heix", b"mif1", b"msf1"];

impl Image {
    /// Reads an image file, as [`Image::from_bytes`] decodes it, whatever its extension.
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let bytes = std::fs::read(file).map_err(|source| Error::Read { file: file.into(), source })?;
        decode(&bytes).map_err(|source| Error::Decode { file: Some(file.into()), source })
    }

    /// Decodes an AVIF, BMP, GIF, HEIC, JPEG, JPEG 2000, PNG, PNM, TGA, TIFF or WebP image, and turns it upright as its
    /// orientation says. AVIF and HEIC need the system's libheif.
    ///
    /// An image past [`MAX_PIXELS`] or [`MAX_SIDE`] is refused from its header. A large JPEG is decoded at a fraction of
    /// its size, and again at a finer scale only if something needs that detail.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map_err(|source| Error::Decode { file: None, source })
    }
}

fn decode(bytes: &[u8]) -> Decoded<Image> {
    let image = match bytes {
        [0xff, 0xd8, 0xff, ..] => match jpeg::decode(bytes, PREVIEW_SIDE)? {
            (image, [width, _]) if image.width() == width => image,
            (preview, size) => return Ok(LargeJpeg::new(bytes, preview, size).into()),
        },
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => match tiff::decode_unusual(bytes)? {
            Some(image) => image,
            None => decode_as(bytes, ImageFormat::Tiff)?,
        },
        [_, _, _, _, b'f', b't', b'y', b'p', brands @ ..] => {
            let is_image = brands.chunks(4).take(8).any(|brand| HEIF_BRANDS.contains(&brand));
            if is_image { heif::decode(bytes)? } else { return Err(DecodeError::Video) }
        }
        [0, 0, 0, 12, b'j', b'P', ..] | [0xff, 0x4f, 0xff, 0x51, ..] => {
            finish(hayro_jpeg2000::integration::Jp2Decoder::new(Cursor::new(bytes)).map_err(classify)?)?
        }
        // Matroska and WebM, AVI, and MPEG.
        [0x1a, 0x45, 0xdf, 0xa3, ..] | [b'R', b'I', b'F', b'F', _, _, _, _, b'A', b'V', b'I', ..] => {
            return Err(DecodeError::Video);
        }
        [0, 0, 1, 0xb3 | 0xba, ..] => return Err(DecodeError::Video),
        // TGA has no signature: only a flag for its colour map, and then its type.
        [_, 0 | 1, 1..=3 | 9..=11, _, _, _, _, 0 | 15 | 16 | 24 | 32, ..] => decode_as(bytes, ImageFormat::Tga)?,
        _ => decode_as(bytes, image::guess_format(bytes).map_err(|_| DecodeError::UnknownFormat)?)?,
    };
    Ok(image.into())
}

fn decode_as(bytes: &[u8], format: ImageFormat) -> Decoded<DynamicImage> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits::for_decoder());
    finish(reader.into_decoder().map_err(classify)?)
}

/// Checks the size that a decoder has found, decodes the pixels and turns them upright.
fn finish(mut decoder: impl ImageDecoder) -> Decoded<DynamicImage> {
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize, decoder.color_type())?;
    // Viewers show an image with damaged metadata as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(classify)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn classify(error: ImageError) -> DecodeError {
    match error {
        ImageError::Limits(_) => limits::TOO_LARGE,
        ImageError::Unsupported(error) => DecodeError::Unsupported(error.to_string()),
        error => DecodeError::Broken(error.to_string()),
    }
}
