//! What a gallery's templates are.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Samples are read and written about this many template values at a time, or [`MAX_BATCH`] samples if that is less.
const BATCH_VALUES: usize = 1 << 21;
const MAX_BATCH: usize = 2048;

/// The model that encodes a gallery's templates, and their shape.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    /// The model, which the gallery keeps and never interprets.
    pub model: Vec<u8>,
    /// Stands for all that decides a template. In a gallery of format 1 it is the stored checksum.
    pub fingerprint: u64,
    /// The number of values in a template.
    pub width: usize,
    /// Whether templates are compared by squared Euclidean distance, which a database can do.
    pub euclidean: bool,
}

impl Schema {
    /// The checksum of everything but the fingerprint.
    pub(crate) fn checksum(&self) -> u64 {
        xxh3_64_with_seed(&self.model, 2 * self.width as u64 + u64::from(self.euclidean))
    }

    /// How many samples to hold in memory at once.
    pub(crate) fn batch_size(&self) -> usize {
        (BATCH_VALUES / self.width).clamp(1, MAX_BATCH)
    }
}
