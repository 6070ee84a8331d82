//! A large JPEG, which is decoded only at the scales that are asked for.

use std::fmt;
use std::sync::OnceLock;

use image::DynamicImage;

use super::jpeg;

/// The least length of the longer side at the coarsest scale. It is the size at which faces are searched for.
pub(super) const PREVIEW_SIDE: usize = 960;

/// A JPEG as an image pyramid, of which only the coarsest level is sure to be decoded.
pub(crate) struct LargeJpeg {
    /// The width and height of the whole upright image.
    pub size: [u32; 2],
    bytes: Vec<u8>,
    /// The upright image at its full size, then at a half, and so on.
    levels: Vec<OnceLock<DynamicImage>>,
}

impl LargeJpeg {
    /// `preview` is the image at 1/2, 1/4 or 1/8 of `size`. Decoding it has read, and so checked, all of the data.
    pub(super) fn new(bytes: &[u8], preview: DynamicImage, size: [u32; 2]) -> Self {
        let mut jpeg = Self { size, bytes: bytes.to_vec(), levels: Vec::new() };
        while jpeg.size_at(jpeg.levels.len())[0] > preview.width() {
            jpeg.levels.push(OnceLock::new());
        }
        jpeg.levels.push(preview.into());
        jpeg
    }

    /// The coarsest level, which is decoded already.
    pub fn coarsest(&self) -> usize {
        self.levels.len() - 1
    }

    /// The image after `level` halvings.
    pub fn level(&self, level: usize) -> &DynamicImage {
        let min_side = self.size[0].max(self.size[1]) as usize >> level;
        self.levels[level].get_or_init(|| jpeg::decode(&self.bytes, min_side).expect("it decoded at another scale").0)
    }

    /// A box `[left, top, width, height]` of the whole image, to the nearest pixels of a level.
    pub fn bounds_at(&self, level: usize, [left, top, width, height]: [u32; 4]) -> [u32; 4] {
        let scale =
            |value: u32, axis: usize| (value * self.size_at(level)[axis] + self.size[axis] / 2) / self.size[axis];
        let [left, right] = [left, left + width].map(|x| scale(x, 0));
        let [top, bottom] = [top, top + height].map(|y| scale(y, 1));
        [left, top, right - left, bottom - top]
    }

    fn size_at(&self, level: usize) -> [u32; 2] {
        self.size.map(|side| side.div_ceil(1 << level))
    }
}

impl fmt::Debug for LargeJpeg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LargeJpeg").field("size", &self.size).finish_non_exhaustive()
    }
}
