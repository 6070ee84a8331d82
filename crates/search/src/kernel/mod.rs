//! The choice of vector instructions for screening. It holds the crate's only unsafe code.

#[cfg(target_arch = "x86_64")]
mod screen;

use std::ops::Range;

use crate::compact::{Compact, Layout, Probe, TILE};

/// Instructions that this processor has for small integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    /// Whether it uses AVX-512 with VNNI. Otherwise it uses AVX2.
    vnni: bool,
}

/// A tile that has rows which a probe's cutoff does not rule out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Survivors {
    pub tile: usize,
    /// The least of `lower_bounds`.
    pub least: f32,
    /// A lower bound on each row's distance.
    pub lower_bounds: [f32; TILE],
}

/// The work of screening some tiles for `N` probes.
pub(crate) struct Screening<'a, const N: usize> {
    pub compact: &'a Compact,
    pub tiles: Range<usize>,
    pub probes: &'a [Probe; N],
    pub cutoffs: [f32; N],
    /// Give up on a tile if its leading values alone rule it out.
    pub try_head: bool,
    /// Each probe's survivors are added to its list here.
    pub found: &'a mut [Vec<Survivors>],
}

impl Kernel {
    /// The processor's kernels, fastest first. There are none without AVX2.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self { vnni: true }, Self { vnni: false }].into_iter().filter(|kernel| kernel.is_supported())
    }

    pub(crate) fn layout(self) -> Layout {
        if self.vnni { Layout::Quads } else { Layout::Pairs }
    }
}

#[cfg(target_arch = "x86_64")]
impl Kernel {
    fn is_supported(self) -> bool {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let vnni = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni");
        avx2 && (vnni || !self.vnni)
    }

    /// Adds each probe's survivors to its list, and returns the number of tiles that were given up on.
    #[allow(unsafe_code)]
    pub(crate) fn screen<const N: usize>(self, screening: Screening<'_, N>) -> usize {
        let screen = if self.vnni { screen::with_vnni } else { screen::with_avx2 };
        // SAFETY: a `Kernel` exists only where the instructions that it is compiled for were detected.
        unsafe { screen(screening) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Kernel {
    fn is_supported(self) -> bool {
        false
    }

    pub(crate) fn screen<const N: usize>(self, _: Screening<'_, N>) -> usize {
        unreachable!("{self:?} cannot exist on this processor");
    }
}
