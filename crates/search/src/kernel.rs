//! Lower bounds on distances from a tile of bytes, in AVX2. The only vector intrinsics, and the only unsafe call.

use crate::compact::{Probe, Step, TILE, TileBounds};

/// Proof that this processor can run the kernel.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Kernel(());

/// For one probe and one tile.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Screened {
    /// A bit for each row that is not ruled out.
    pub survivors: u32,
    /// Each row's lower bound, less the probe's floor.
    pub partial: [f32; TILE],
}

impl Kernel {
    pub fn detect() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return Some(Self(()));
        }
        None
    }

    /// Rules out the rows whose lower bound is above a probe's cutoff.
    #[inline]
    #[allow(unsafe_code)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn screen<const N: usize>(
        self,
        tile: (&[Step], &TileBounds),
        probes: &[Probe; N],
        cutoffs: &[f32; N],
        out: &mut [Screened; N],
    ) {
        // SAFETY: a `Kernel` exists only where the instructions that this is compiled for were detected.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            avx2::screen(tile.0, tile.1, probes, cutoffs, out);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::Screened;
    use crate::compact::{Probe, RUN, Step, TileBounds};

    #[target_feature(enable = "avx2,fma")]
    pub fn screen<const N: usize>(
        steps: &[Step],
        bounds: &TileBounds,
        probes: &[Probe; N],
        cutoffs: &[f32; N],
        out: &mut [Screened; N],
    ) {
        let mut dots = [[_mm256_setzero_si256(); 4]; N];
        for (run, steps) in steps.chunks(RUN / 2).enumerate() {
            let (mut sums, mut pairs) = ([[_mm256_setzero_si256(); 2]; N], [&[][..]; N]);
            for n in 0..N {
                sums[n] = [_mm256_set1_epi16(probes[n].starts[run]); 2];
                pairs[n] = &probes[n].pairs[run * RUN / 2..][..steps.len()];
            }
            for (index, step) in steps.iter().enumerate() {
                let rows: [__m256i; 2] = cast(*step);
                for n in 0..N {
                    let pair = _mm256_set1_epi32(pairs[n][index]);
                    for half in 0..2 {
                        sums[n][half] = _mm256_add_epi16(sums[n][half], _mm256_maddubs_epi16(rows[half], pair));
                    }
                }
            }
            for n in 0..N {
                for (half, sum) in sums[n].into_iter().enumerate() {
                    let (even, odd) =
                        (_mm256_srai_epi32::<16>(_mm256_slli_epi32::<16>(sum)), _mm256_srai_epi32::<16>(sum));
                    dots[n][2 * half] = _mm256_add_epi32(dots[n][2 * half], even);
                    dots[n][2 * half + 1] = _mm256_add_epi32(dots[n][2 * half + 1], odd);
                }
            }
        }
        let (scales, floors): ([__m256; 4], [__m256; 4]) = (cast(bounds.scales), cast(bounds.floors));
        for n in 0..N {
            let (factor, floor, cutoff) =
                (_mm256_set1_ps(-2.0 * probes[n].scale), _mm256_set1_ps(probes[n].floor), _mm256_set1_ps(cutoffs[n]));
            let (mut partial, mut survivors) = (floors, 0);
            for part in 0..4 {
                partial[part] = _mm256_fmadd_ps(
                    _mm256_mul_ps(_mm256_cvtepi32_ps(dots[n][part]), scales[part]),
                    factor,
                    floors[part],
                );
                let kept = _mm256_cmp_ps::<_CMP_NGT_UQ>(_mm256_add_ps(partial[part], floor), cutoff);
                survivors |= _mm256_movemask_ps(kept).cast_unsigned() << (8 * part);
            }
            out[n] = Screened { survivors, partial: cast(partial) };
        }
    }
}
