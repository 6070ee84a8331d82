//! The sizes past which an image is refused from its header.

use image::{ColorType, Limits};

use crate::error::DecodeError;

/// The most pixels in one image, above a 200-megapixel photo.
pub const MAX_PIXELS: u64 = 1 << 28;

/// The most pixels along either side of an image. It is JPEG's own limit.
pub const MAX_SIDE: u32 = 65_535;

/// The most memory that decoding one image may take.
pub(super) const MAX_BYTES: usize = 1 << 31;

/// Laying a transparent image over white takes this many more bytes for each pixel.
const FLATTENING_BYTES: usize = 14;

pub(super) const TOO_LARGE: DecodeError = DecodeError::TooLarge { pixels: MAX_PIXELS, side: MAX_SIDE };

pub(super) fn for_decoder() -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BYTES as u64);
    limits.max_image_width = Some(MAX_SIDE);
    limits.max_image_height = Some(MAX_SIDE);
    limits
}

/// Fails unless an image of this size and colour type is within the limits, and the process has room to decode it.
pub(super) fn check_size(width: usize, height: usize, colour: ColorType) -> Result<(), DecodeError> {
    if width == 0 || height == 0 {
        return Err(DecodeError::Empty);
    }
    if width.max(height) > MAX_SIDE as usize || width as u64 * height as u64 > MAX_PIXELS {
        return Err(TOO_LARGE);
    }
    // Turning an image upright copies it.
    let flattening = if colour.has_alpha() { FLATTENING_BYTES } else { 0 };
    let bytes = (width * height).saturating_mul(2 * usize::from(colour.bytes_per_pixel()) + flattening);
    let mut room = Vec::<u8>::new();
    // Only a large image is worth asking the allocator about. Memory that is never touched costs nothing.
    if bytes > MAX_BYTES || (bytes > MAX_BYTES / 16 && room.try_reserve_exact(bytes).is_err()) {
        return Err(DecodeError::OutOfMemory { needed: bytes, limit: MAX_BYTES });
    }
    std::hint::black_box(room);
    Ok(())
}
