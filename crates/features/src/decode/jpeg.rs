//! JPEG, whole or reduced.

use image::metadata::Orientation;
use image::{ColorType, DynamicImage, GrayImage, RgbImage};
use libjpeg_turbo_rs::{ColorSpace, Decoder, FrameHeader, JpegError, PixelFormat, ScalingFactor};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::limits::{TOO_LARGE, check_size};
use crate::error::DecodeError;

/// An image with a shorter side than this is never reduced, since the rounding of that side would distort it.
const MIN_REDUCED_SIDE: usize = 256;

/// The upright image at the smallest size whose longer side is at least `min_side`, and its full width and height.
///
/// Data that ends before the last pixel is an error, with or without an end marker.
pub(super) fn decode(bytes: &[u8], min_side: usize) -> Result<(DynamicImage, [u32; 2]), DecodeError> {
    const END_MARKER: &[u8] = &[0xff, 0xd9];
    match decode_as_it_is(bytes, min_side) {
        // Only the marker tells the decoder that a progressive image has no more scans.
        Err(DecodeError::Truncated) if !bytes.ends_with(END_MARKER) => {
            decode_as_it_is(&[bytes, END_MARKER].concat(), min_side).map_err(|_| DecodeError::Truncated)
        }
        decoded => decoded,
    }
}

fn decode_as_it_is(bytes: &[u8], min_side: usize) -> Result<(DynamicImage, [u32; 2]), DecodeError> {
    let mut decoder = Decoder::new(bytes).map_err(classify)?;
    let (width, height) = (decoder.header().width(), decoder.header().height());
    let orientation = decoder.exif_orientation().and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms);
    let is_grey = decoder.jpeg_color_space() == ColorSpace::Grayscale;
    check_size(width, height, if is_grey { ColorType::L8 } else { ColorType::Rgb8 })?;

    let upright = |image| upright(image, [width as u32, height as u32], orientation);

    // libjpeg-turbo-rs panics on some subsamplings of four inks.
    let components = &decoder.header().components;
    if components.len() == 4 && components.iter().any(|ink| ink.horizontal_sampling * ink.vertical_sampling > 1) {
        return Ok(upright(decode_subsampled_inks(bytes)?));
    }

    let fits = |&factor: &u32| width.max(height) / factor as usize >= min_side && width.min(height) >= MIN_REDUCED_SIDE;
    let reduction = [8, 4, 2].into_iter().find(fits).filter(|_| is_usual(decoder.header())).unwrap_or(1);
    decoder.set_scale(ScalingFactor::try_new(1, reduction).map_err(classify)?);
    let decoded = decoder.decode_image().map_err(classify)?;
    let (width, height) = (decoded.width as u32, decoded.height as u32);
    let image = match decoded.pixel_format {
        PixelFormat::Grayscale => GrayImage::from_raw(width, height, decoded.data).map(DynamicImage::from),
        PixelFormat::Rgb => RgbImage::from_raw(width, height, decoded.data).map(DynamicImage::from),
        PixelFormat::Cmyk => RgbImage::from_raw(width, height, cmyk_to_rgb(&decoded.data)).map(DynamicImage::from),
        _ => None,
    };
    let image = image.ok_or_else(|| DecodeError::Unsupported("this JPEG's colours are of no usual kind".into()))?;
    Ok(upright(image))
}

/// Whether it is coded as cameras and editors do. Those kinds decode at every scale if they decode at one.
fn is_usual(frame: &FrameHeader) -> bool {
    let sampling: Vec<_> =
        frame.components.iter().map(|own| [own.horizontal_sampling, own.vertical_sampling]).collect();
    frame.precision == 8 && !frame.is_lossless && matches!(sampling[..], [[1, 1]] | [[1 | 2, 1 | 2], [1, 1], [1, 1]])
}

/// An image and a size, both turned as the orientation says.
fn upright(mut image: DynamicImage, [width, height]: [u32; 2], orientation: Orientation) -> (DynamicImage, [u32; 2]) {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    image.apply_orientation(orientation);
    let is_transposed = matches!(orientation, Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH);
    (image, if is_transposed { [height, width] } else { [width, height] })
}

/// Decodes with zune-jpeg, whose strict mode notices a baseline image that is cut.
fn decode_subsampled_inks(bytes: &[u8]) -> Result<DynamicImage, DecodeError> {
    let side = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(side).set_max_height(side);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    let pixels = decoder.decode().map_err(|error| match error {
        _ if error.is_recoverable_eof() => DecodeError::Truncated,
        _ => DecodeError::Broken(error.to_string()),
    })?;
    let image =
        decoder.dimensions().and_then(|(width, height)| RgbImage::from_raw(width as u32, height as u32, pixels));
    image.map(DynamicImage::from).ok_or(DecodeError::Truncated)
}

/// JPEG stores inks inverted, with 255 for none.
fn cmyk_to_rgb(inks: &[u8]) -> Vec<u8> {
    let darken = |value: u8, black: u8| ((u32::from(value) * u32::from(black) + 127) / 255) as u8;
    inks.as_chunks().0.iter().flat_map(|&[c, m, y, black]| [c, m, y].map(|value| darken(value, black))).collect()
}

fn classify(error: JpegError) -> DecodeError {
    match error {
        JpegError::UnexpectedEof => DecodeError::Truncated,
        JpegError::LimitExceeded { .. } => TOO_LARGE,
        JpegError::Unsupported(what) => DecodeError::Unsupported(what),
        error => DecodeError::Broken(error.to_string()),
    }
}
