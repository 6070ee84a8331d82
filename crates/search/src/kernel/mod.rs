//! The only vector intrinsics, and the only unsafe code.

#[cfg(target_arch = "x86_64")]
mod halves;
#[cfg(target_arch = "x86_64")]
mod screen;

use std::ops::Range;

use crate::compact::{Compact, Probe, TILE};

/// Instructions that this processor has for small integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    /// AVX-512 with VNNI, as well as AVX2.
    wide: bool,
}

/// A tile that has rows which a probe's cutoff does not rule out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Survivors {
    pub tile: usize,
    /// The least of `lowers`.
    pub least: f32,
    /// Each row's lower bound.
    pub lowers: [f32; TILE],
}

/// Some probes against some tiles.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) struct Screening<'a, const N: usize> {
    pub compact: &'a Compact,
    pub tiles: Range<usize>,
    pub probes: &'a [Probe; N],
    pub cutoffs: [f32; N],
    /// Give up on a tile if its leading values alone rule it out.
    pub try_head: bool,
    pub found: &'a mut [Vec<Survivors>],
}

impl Kernel {
    /// Fastest first. There are none without AVX2.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(not(target_arch = "x86_64"))]
        let (narrow, wide) = (false, false);
        #[cfg(target_arch = "x86_64")]
        let (narrow, wide) = (
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni"),
        );
        [(narrow && wide).then_some(Self { wide: true }), narrow.then_some(Self { wide: false })].into_iter().flatten()
    }

    /// Adds each probe's survivors to its list, and returns the number of tiles that were given up on.
    #[allow(unsafe_code)]
    pub(crate) fn screen<const N: usize>(self, screening: Screening<'_, N>) -> usize {
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("{self:?} cannot exist here, to screen {:?}", screening.tiles);
        // SAFETY: a `Kernel` exists only where the instructions that these are compiled for were detected.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            if self.wide { screen::with_avx512(screening) } else { screen::with_avx2(screening) }
        }
    }
}
