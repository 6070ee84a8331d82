//! The kinds of TIFF that the image crate refuses or clips: palettes, YCbCr, grey with alpha, and samples that are
//! signed, floating-point or of 32 bits.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Rgb, Rgba};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{ByteOrder, PhotometricInterpretation, Tag};
use tiff::{ColorType, TiffError};

use super::limits::{MAX_BYTES, TOO_LARGE, check_size};
use crate::error::DecodeError;

type Reader<'a> = Decoder<Cursor<&'a [u8]>>;

/// Resampling leaves floating-point values up to this share outside their range.
const OVERSHOOT: f32 = 0.1;

impl From<TiffError> for DecodeError {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::LimitsExceeded => TOO_LARGE,
            TiffError::UnsupportedError(error) => Self::Unsupported(error.to_string()),
            error => Self::Broken(error.to_string()),
        }
    }
}

/// The upright image, or none if it is of a usual kind.
pub(super) fn decode_unusual(bytes: &[u8]) -> Result<Option<DynamicImage>, DecodeError> {
    let mut reader = open(bytes)?;
    let (width, height) = reader.dimensions()?;
    let is_palette = reader.find_tag_unsigned(Tag::PhotometricInterpretation)?
        == Some(PhotometricInterpretation::RGBPalette.to_u16());
    let is_unsigned =
        reader.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.is_none_or(|formats| formats.first() == Some(&1));
    let colour = if is_palette { ColorType::Palette(8) } else { reader.colortype()? };
    let channels = match colour {
        ColorType::Gray(1 | 8 | 16) | ColorType::RGB(8 | 16) | ColorType::RGBA(8 | 16) if is_unsigned => {
            return Ok(None);
        }
        ColorType::Gray(_) => 1,
        ColorType::GrayA(_) | ColorType::Multiband { num_samples: 2, .. } => 2,
        ColorType::RGB(_) | ColorType::YCbCr(8) | ColorType::Palette(_) => 3,
        ColorType::RGBA(_) => 4,
        _ => return Ok(None),
    };
    // Every sample passes through a float.
    check_size(
        width as usize,
        height as usize,
        if channels == 1 { image::ColorType::Rgb16 } else { image::ColorType::Rgb32F },
    )?;
    let samples = match colour {
        ColorType::Palette(_) => read_through_palette(bytes, &mut reader)?,
        ColorType::YCbCr(_) => read_samples(&mut reader)?.as_chunks().0.iter().flat_map(ycbcr_to_rgb).collect(),
        _ => read_samples(&mut reader)?,
    };
    let mut image = assemble(width, height, channels, samples).ok_or(DecodeError::Truncated)?;
    if let Some(orientation) =
        reader.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif)
    {
        image.apply_orientation(orientation);
    }
    Ok(Some(image))
}

fn open(bytes: &[u8]) -> Result<Reader<'_>, TiffError> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_BYTES;
    limits.intermediate_buffer_size = MAX_BYTES;
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

/// The samples, pixel after pixel, from 0 to 65,535.
fn read_samples(reader: &mut Reader<'_>) -> Result<Vec<u16>, DecodeError> {
    let bits = reader.colortype()?.bit_depth();
    let mut buffer = DecodingResult::U8(Vec::new());
    let layout = reader.read_image_to_buffer(&mut buffer)?;
    let samples = match buffer {
        DecodingResult::U8(values) if bits == 8 => values.into_iter().map(|value| u16::from(value) * 257).collect(),
        DecodingResult::U8(packed) if [1, 2, 4].contains(&bits) && layout.planes == 1 => {
            unpack(&packed, bits, reader.dimensions()?.0 as usize)
        }
        DecodingResult::U16(values) if bits == 16 => values,
        DecodingResult::I16(values) => scale(values.into_iter().map(f32::from).collect(), &[65535.0])?,
        DecodingResult::U32(values) => {
            scale(values.into_iter().map(|value| value as f32).collect(), &[255.0, 65535.0])?
        }
        DecodingResult::I32(values) => {
            scale(values.into_iter().map(|value| value as f32).collect(), &[255.0, 65535.0])?
        }
        DecodingResult::F16(values) => scale(values.into_iter().map(f32::from).collect(), &FLOAT_WHITES)?,
        DecodingResult::F32(values) => scale(values, &FLOAT_WHITES)?,
        DecodingResult::F64(values) => scale(values.into_iter().map(|value| value as f32).collect(), &FLOAT_WHITES)?,
        _ => return Err(DecodeError::Unsupported(format!("this TIFF has samples of an unusual type, of {bits} bits"))),
    };
    // Channels may be stored as planes, one after another.
    let pixels = samples.len() / layout.planes.max(1);
    Ok((0..pixels).flat_map(|pixel| samples[pixel..].iter().step_by(pixels).copied()).collect())
}

/// Spreads samples of fewer than 8 bits, whose rows each start at a new byte, over the range of 16.
fn unpack(packed: &[u8], bits: u8, width: usize) -> Vec<u16> {
    let (bits, largest) = (usize::from(bits), (1u16 << bits) - 1);
    let sample = move |row: &[u8], x: usize| u16::from(row[x * bits / 8] >> (8 - bits - x * bits % 8)) & largest;
    let rows = packed.chunks_exact((width * bits).div_ceil(8));
    rows.flat_map(|row| (0..width).map(move |x| sample(row, x) * (u16::MAX / largest))).collect()
}

/// The values that white may have among floating-point samples.
const FLOAT_WHITES: [f32; 3] = [1.0, 255.0, 65535.0];

/// Scales values by the first of `whites` that they stay under. A value that is not finite is a gap, and becomes 0.
fn scale(values: Vec<f32>, whites: &[f32]) -> Result<Vec<u16>, DecodeError> {
    let finite = values.iter().filter(|value| value.is_finite());
    let (least, most) = finite.fold((0.0f32, 0.0f32), |(least, most), &value| (least.min(value), most.max(value)));
    let overshoot = if values.iter().any(|value| value.is_finite() && value.fract() != 0.0) { OVERSHOOT } else { 0.0 };
    let white =
        whites.iter().find(|&&white| most <= white * (1.0 + overshoot)).filter(|&&white| least >= -white * overshoot);
    let Some(white) = white else {
        return Err(DecodeError::Unsupported(format!("its values run from {least} to {most}, outside 0 to 65535")));
    };
    Ok(values
        .into_iter()
        .map(|value| if value.is_finite() { (value * (65535.0 / white)).round() as u16 } else { 0 })
        .collect())
}

/// The conversion of JPEG's JFIF, which is also TIFF's default.
fn ycbcr_to_rgb(&[luma, blue, red]: &[u16; 3]) -> [u16; 3] {
    let [luma, blue, red] = [f32::from(luma / 257), f32::from(blue / 257) - 128.0, f32::from(red / 257) - 128.0];
    let rgb = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue];
    rgb.map(|value| u16::from(value.round() as u8) * 257)
}

fn read_through_palette(bytes: &[u8], reader: &mut Reader<'_>) -> Result<Vec<u16>, DecodeError> {
    let palette = reader.get_tag_u16_vec(Tag::ColorMap)?;
    let damaged = || DecodeError::Broken("its palette is damaged".into());
    let grey = relabel_as_grey(bytes, reader).ok_or_else(damaged)?;
    // The palette has all the reds, then the greens, then the blues. Writers differ in the low byte of each.
    let colours = palette.len() / 3;
    if colours < 2 {
        return Err(damaged());
    }
    let look_up = |sample: u16| {
        let index = usize::from(sample) * (colours - 1) / usize::from(u16::MAX);
        [0, 1, 2].map(|channel| (palette[channel * colours + index] >> 8) * 257)
    };
    Ok(read_samples(&mut open(&grey)?)?.into_iter().flat_map(look_up).collect())
}

/// A copy of the file whose tag says that the samples are grey, since the library decodes no indices into a palette.
fn relabel_as_grey(bytes: &[u8], reader: &mut Reader<'_>) -> Option<Vec<u8>> {
    let encode = if reader.byte_order() == ByteOrder::BigEndian { u16::to_be_bytes } else { u16::to_le_bytes };
    // The sizes of a directory's count and of an entry, and the position of an entry's value. BigTIFF's are larger.
    let (count_bytes, entry_bytes, value_at) = if bytes[2..4].contains(&43) { (8, 20, 12) } else { (2, 12, 8) };
    let first_entry = usize::try_from(reader.ifd_pointer()?.0).ok()?.checked_add(count_bytes)?;
    let mut copy = bytes.to_vec();
    let mut entries = copy.get_mut(first_entry..)?.chunks_exact_mut(entry_bytes);
    let entry = entries.find(|entry| entry[..2] == encode(Tag::PhotometricInterpretation.to_u16()))?;
    entry[value_at..][..2].copy_from_slice(&encode(PhotometricInterpretation::BlackIsZero.to_u16()));
    Some(copy)
}

/// An image of 8 bits if that loses nothing, and otherwise of 16. None if there are too few samples.
fn assemble(width: u32, height: u32, channels: usize, samples: Vec<u16>) -> Option<DynamicImage> {
    let is_deep = samples.iter().any(|sample| sample % 257 != 0);
    let image: DynamicImage = match channels {
        1 => ImageBuffer::<Luma<u16>, _>::from_raw(width, height, samples)?.into(),
        2 => ImageBuffer::<LumaA<u16>, _>::from_raw(width, height, samples)?.into(),
        3 => ImageBuffer::<Rgb<u16>, _>::from_raw(width, height, samples)?.into(),
        _ => ImageBuffer::<Rgba<u16>, _>::from_raw(width, height, samples)?.into(),
    };
    Some(match channels {
        _ if is_deep => image,
        1 => image.into_luma8().into(),
        2 => image.into_luma_alpha8().into(),
        3 => image.into_rgb8().into(),
        _ => image.into_rgba8().into(),
    })
}
