//! Resampling by convolution, as Pillow does it.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::{ImageBuffer, Pixel};

/// How to interpolate. Each widens when shrinking, as Pillow's filters do, so as not to alias.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// The mean of the pixels covered, which is the fastest way to shrink.
    Box,
    /// A triangle.
    Bilinear,
    /// Catmull-Rom.
    Bicubic,
}

/// `T` is the same pixel type as `P`.
pub(crate) fn resize_buffer<P: Pixel, T: PixelTrait>(
    image: &ImageBuffer<P, Vec<P::Subpixel>>,
    size: [usize; 2],
    filter: Filter,
) -> ImageBuffer<P, Vec<P::Subpixel>>
where
    P::Subpixel: bytemuck::Pod,
{
    let mut resized = ImageBuffer::new(size[0] as u32, size[1] as u32);
    let own = [image.width() as usize, image.height() as usize];
    resize::<T>(bytemuck::cast_slice(image), own, bytemuck::cast_slice_mut(&mut resized), size, filter);
    resized
}

/// Fills `to` from `from`. Both buffers hold pixels of type `T`, aligned for it.
pub(crate) fn resize<T: PixelTrait>(
    from: &[u8],
    from_size: [usize; 2],
    to: &mut [u8],
    to_size: [usize; 2],
    filter: Filter,
) {
    const FITS: &str = "the buffers match their sizes";
    let from = TypedImageRef::<T>::from_buffer(from_size[0] as u32, from_size[1] as u32, from).expect(FITS);
    let mut to = TypedImage::<T>::from_buffer(to_size[0] as u32, to_size[1] as u32, to).expect(FITS);
    let filter = match filter {
        Filter::Box => FilterType::Box,
        Filter::Bilinear => FilterType::Bilinear,
        Filter::Bicubic => FilterType::CatmullRom,
    };
    Resizer::new()
        .resize_typed(&from, &mut to, &ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)))
        .expect(FITS);
}
