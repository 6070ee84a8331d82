//! Opaque pixels at their own precision, and the geometry done on them.

use std::borrow::Cow;
use std::sync::Arc;

use fast_image_resize::pixels::{U8, U8x3, U16, U16x3};
use image::{DynamicImage, ImageBuffer, Luma, Rgb, RgbImage};
use pulp::Arch;

use crate::decode::LargeJpeg;
use crate::error::{Error, Result};
use crate::plane::Plane;
use crate::resize::{Filter, resize_buffer};

/// A reduced JPEG is resized in place of the whole one if it has this many pixels along each of the result's. It is
/// Pillow's `reducing_gap`, at which the result cannot be told from that of the whole.
const REDUCING_GAP: f64 = 2.0;

/// An opaque grey or RGB image of 8 or 16 bits.
#[derive(Debug, Clone)]
pub struct Image(Storage);

#[derive(Debug, Clone)]
enum Storage {
    Decoded(DynamicImage),
    /// The box `[left, top, width, height]` of a JPEG that may not be decoded at its full size yet.
    Window(Arc<LargeJpeg>, [u32; 4]),
}

impl From<DynamicImage> for Image {
    /// Lays transparent pixels over white, so that their hidden colour never matters.
    fn from(image: DynamicImage) -> Self {
        use DynamicImage::{ImageLuma8, ImageLuma16, ImageRgb8, ImageRgb16};
        let colour = image.color();
        if matches!(image, ImageLuma8(_) | ImageLuma16(_) | ImageRgb8(_) | ImageRgb16(_)) {
            return Self::decoded(image);
        }
        let rgba = image.into_rgba16();
        let flat = ImageRgb16(ImageBuffer::from_fn(rgba.width(), rgba.height(), |x, y| {
            let [r, g, b, alpha] = rgba.get_pixel(x, y).0.map(u32::from);
            Rgb([r, g, b].map(|value| ((value * alpha + 0xffff * (0xffff - alpha) + 0x7fff) / 0xffff) as u16))
        }));
        let has_8_bits = colour.bytes_per_pixel() == colour.channel_count();
        let flat = if has_8_bits { Self::decoded(flat.into_rgb8()) } else { Self::decoded(flat) };
        if colour.has_color() { flat } else { flat.grey().into_owned() }
    }
}

impl From<LargeJpeg> for Image {
    fn from(jpeg: LargeJpeg) -> Self {
        let [width, height] = jpeg.size;
        Self(Storage::Window(Arc::new(jpeg), [0, 0, width, height]))
    }
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        self.pixels() == other.pixels()
    }
}

impl Image {
    /// `pixels` must be opaque grey or RGB.
    fn decoded(pixels: impl Into<DynamicImage>) -> Self {
        Self(Storage::Decoded(pixels.into()))
    }

    /// The pixels at their full size.
    fn pixels(&self) -> Cow<'_, DynamicImage> {
        match &self.0 {
            Storage::Decoded(pixels) => Cow::Borrowed(pixels),
            Storage::Window(jpeg, [_, _, size @ ..]) if *size == jpeg.size => Cow::Borrowed(jpeg.level(0)),
            Storage::Window(jpeg, bounds) => Cow::Owned(crop(jpeg.level(0), *bounds)),
        }
    }

    /// The width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        match &self.0 {
            Storage::Decoded(pixels) => [pixels.width() as usize, pixels.height() as usize],
            Storage::Window(_, [_, _, size @ ..]) => size.map(|side| side as usize),
        }
    }

    /// Whether it has three channels.
    pub fn has_colour(&self) -> bool {
        match &self.0 {
            Storage::Decoded(pixels) => pixels.color().has_color(),
            Storage::Window(jpeg, _) => jpeg.level(jpeg.coarsest()).color().has_color(),
        }
    }

    /// The part of the box `[x, y, width, height]` that lies inside the image, to the nearest pixels.
    pub fn crop(&self, bounds: [f64; 4]) -> Result<Self> {
        let [left, top, width, height] = self.clipped(bounds)?;
        Ok(match &self.0 {
            Storage::Decoded(pixels) => Self::decoded(crop(pixels, [left, top, width, height])),
            Storage::Window(jpeg, [x, y, ..]) => {
                Self(Storage::Window(Arc::clone(jpeg), [x + left, y + top, width, height]))
            }
        })
    }

    /// The same view with fewer pixels, if that spares decoding a large JPEG whole and still has this width and height.
    /// Otherwise it is the image itself.
    pub fn at_least(&self, size: [f64; 2]) -> Cow<'_, Self> {
        let Storage::Window(jpeg, bounds) = &self.0 else { return Cow::Borrowed(self) };
        for level in (1..=jpeg.coarsest()).rev() {
            let bounds @ [_, _, width, height] = jpeg.bounds_at(level, *bounds);
            if f64::from(width) >= size[0].max(1.0) && f64::from(height) >= size[1].max(1.0) {
                return Cow::Owned(Self::decoded(crop(jpeg.level(level), bounds)));
            }
        }
        Cow::Borrowed(self)
    }

    /// The image to shrink to `size` in place of this one.
    pub(crate) fn source_for(&self, size: [usize; 2]) -> Cow<'_, Self> {
        self.at_least(size.map(|side| REDUCING_GAP * side as f64))
    }

    /// The whole pixels of a box that lie inside the image.
    pub(crate) fn clipped(&self, [x, y, width, height]: [f64; 4]) -> Result<[u32; 4]> {
        let [own_width, own_height] = self.size();
        let clip = |value: f64, limit: usize| value.round().clamp(0.0, limit as f64) as u32;
        let [left, right] = [x, x + width].map(|x| clip(x, own_width));
        let [top, bottom] = [y, y + height].map(|y| clip(y, own_height));
        if right <= left || bottom <= top {
            return Err(Error::BoxOutside { bounds: [x, y, width, height], size: self.size() });
        }
        Ok([left, top, right - left, bottom - top])
    }

    /// The image stretched to a size, which must not be 0.
    #[must_use]
    pub fn resized(&self, size: [usize; 2], filter: Filter) -> Self {
        let source = self.source_for(size);
        let [width, height] = source.size();
        // A cubic overshoots and is clipped between its two passes, so their order shows. Networks expect Pillow's.
        if filter == Filter::Bicubic && size[0] != width && size[1] != height {
            return source.resized([size[0], height], filter).resized(size, filter);
        }
        Self::decoded(match &*source.pixels() {
            DynamicImage::ImageLuma8(image) => DynamicImage::from(resize_buffer::<_, U8>(image, size, filter)),
            DynamicImage::ImageRgb8(image) => resize_buffer::<_, U8x3>(image, size, filter).into(),
            DynamicImage::ImageLuma16(image) => resize_buffer::<_, U16>(image, size, filter).into(),
            DynamicImage::ImageRgb16(image) => resize_buffer::<_, U16x3>(image, size, filter).into(),
            _ => unreachable!("an image is made in one of the four kinds"),
        })
    }

    /// A low-resolution version at the same size, as the ADPR paper makes them: down by `factor`, then up again.
    #[must_use]
    pub fn degraded(&self, factor: f64) -> Self {
        let small = self.size().map(|side| ((side as f64 / factor).round() as usize).clamp(1, side));
        self.resized(small, Filter::Bicubic).resized(self.size(), Filter::Bicubic)
    }

    /// The image in grey, by the BT.601 weights that Pillow and OpenCV use.
    pub fn grey(&self) -> Cow<'_, Self> {
        let [width, height] = self.size().map(|side| side as u32);
        let grey = match &*self.pixels() {
            DynamicImage::ImageRgb8(image) => {
                let values = Arch::new().dispatch(
                    #[inline(always)]
                    || luma(image, |value| value as u8),
                );
                ImageBuffer::<Luma<u8>, Vec<_>>::from_raw(width, height, values).map(DynamicImage::from)
            }
            DynamicImage::ImageRgb16(image) => {
                let values = luma(image, |value| value as u16);
                ImageBuffer::<Luma<u16>, Vec<_>>::from_raw(width, height, values).map(DynamicImage::from)
            }
            _ => None,
        };
        grey.map_or(Cow::Borrowed(self), |grey| Cow::Owned(Self::decoded(grey)))
    }

    /// Red, green or blue (0, 1, 2) from 0 to 1. A grey image gives its one channel for each.
    pub fn channel(&self, channel: usize) -> Plane {
        let pixels = self.pixels();
        let step = usize::from(pixels.color().channel_count());
        let first = channel.min(step - 1);
        let values = match pixels.as_flat_samples_u16() {
            Some(deep) => deep.samples.chunks_exact(step).map(|pixel| f32::from(pixel[first]) / 65535.0).collect(),
            None => pixels.as_bytes().chunks_exact(step).map(|pixel| f32::from(pixel[first]) / 255.0).collect(),
        };
        Plane::new(values, self.size()[0])
    }

    /// The pixels as a network takes them: row after row, with the `channels` of each pixel together. A value from 0
    /// to 1 has its place's `mean` taken off, and is divided by its place's `deviation`.
    pub(crate) fn normalised(&self, channels: &[usize], mean: [f32; 3], deviation: [f32; 3]) -> Vec<f32> {
        let [width, height] = self.size();
        let mut pixels = vec![0.0; width * height * channels.len()];
        for (place, &channel) in channels.iter().enumerate() {
            let mut plane = self.channel(channel).into_values();
            plane.iter_mut().for_each(|value| *value = (*value - mean[place]) / deviation[place]);
            pixels.chunks_exact_mut(channels.len()).zip(plane).for_each(|(pixel, value)| pixel[place] = value);
        }
        pixels
    }

    /// The pixels in 8-bit RGB, with no copy if they are stored so.
    pub(crate) fn as_rgb8(&self) -> Cow<'_, RgbImage> {
        match self.pixels() {
            Cow::Borrowed(DynamicImage::ImageRgb8(pixels)) => Cow::Borrowed(pixels),
            Cow::Borrowed(pixels) => Cow::Owned(pixels.to_rgb8()),
            Cow::Owned(pixels) => Cow::Owned(pixels.into_rgb8()),
        }
    }

    /// A 16-bit image from one plane or three of one size, with values from 0 to 1.
    pub(crate) fn from_planes(planes: &[Plane]) -> Self {
        let [width, height] = planes[0].size().map(|side| side as u32);
        let at = |plane: usize, x: u32, y: u32| (planes[plane].row(y as usize)[x as usize] * 65535.0).round() as u16;
        match planes.len() {
            1 => Self::decoded(ImageBuffer::from_fn(width, height, |x, y| Luma([at(0, x, y)]))),
            _ => Self::decoded(ImageBuffer::from_fn(width, height, |x, y| Rgb([0, 1, 2].map(|plane| at(plane, x, y))))),
        }
    }

    /// A copy in 8-bit RGB, for drawing or saving.
    pub fn to_rgb8(&self) -> RgbImage {
        self.as_rgb8().into_owned()
    }
}

/// The brightness of each pixel. It is inlined, so that it is vectorised with the caller's instruction set.
#[inline(always)]
fn luma<T: Copy + Default + Into<u32>>(rgb: &[T], narrow: impl Fn(u32) -> T) -> Vec<T> {
    let mut values = vec![T::default(); rgb.len() / 3];
    for (value, &[red, green, blue]) in values.iter_mut().zip(rgb.as_chunks().0) {
        *value = narrow((red.into() * 19595 + green.into() * 38470 + blue.into() * 7471 + 0x8000) >> 16);
    }
    values
}

/// The box `[left, top, width, height]`, which must be inside the image.
fn crop(image: &DynamicImage, bounds @ [left, top, width, height]: [u32; 4]) -> DynamicImage {
    match image {
        DynamicImage::ImageRgb8(image) => crop_rgb8(image, bounds).into(),
        image => image.crop_imm(left, top, width, height),
    }
}

/// A box inside the image, copied a row at a time, which is many times faster than the image crate's crop.
pub(crate) fn crop_rgb8(image: &RgbImage, bounds: [u32; 4]) -> RgbImage {
    let [left, top, width, height] = bounds.map(|value| value as usize);
    let rows = image.chunks_exact(3 * image.width() as usize).skip(top).take(height);
    let rows: Vec<&[u8]> = rows.map(|row| &row[3 * left..][..3 * width]).collect();
    RgbImage::from_raw(bounds[2], bounds[3], rows.concat()).expect("the box is inside the image")
}
