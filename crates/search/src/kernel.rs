//! Lower bounds on distances from tiles of bytes. The only vector intrinsics, and the only unsafe code.

use std::ops::Range;

use crate::compact::{Compact, Probe, TILE};

/// Instructions that this processor has for scanning a compact copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    /// AVX-512 as well as AVX2.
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
        let (narrow, wide) =
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"), is_x86_feature_detected!("avx512bw"));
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
            if self.wide { x86::with_avx512(screening) } else { x86::with_avx2(screening) }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Screening, Survivors};
    use crate::compact::{RUN, Step, TILE};

    /// For each probe, a run's dot product with each of a tile's rows, in 16 bits.
    type Sums<const N: usize> = [[__m256i; 2]; N];
    /// One probe's dot product with each of a tile's rows, in 32 bits.
    type Dots = [__m256i; 4];

    #[target_feature(enable = "avx2,fma")]
    pub fn with_avx2<const N: usize>(screening: Screening<'_, N>) -> usize {
        screen(screening, |steps, pairs, starts| {
            let mut sums = [[_mm256_setzero_si256(); 2]; N];
            for n in 0..N {
                sums[n] = [_mm256_set1_epi16(starts[n]); 2];
            }
            for (index, step) in steps.iter().enumerate().take(RUN / 2) {
                let rows: [__m256i; 2] = cast(*step);
                for n in 0..N {
                    let pair = _mm256_set1_epi32(pairs[n][index]);
                    for half in 0..2 {
                        sums[n][half] = _mm256_add_epi16(sums[n][half], _mm256_maddubs_epi16(rows[half], pair));
                    }
                }
            }
            sums
        })
    }

    /// The same, with both halves in one register.
    #[target_feature(enable = "avx2,fma,avx512bw")]
    pub fn with_avx512<const N: usize>(screening: Screening<'_, N>) -> usize {
        screen(screening, |steps, pairs, starts| {
            let mut sums = starts.map(|start| _mm512_set1_epi16(start));
            for (index, step) in steps.iter().enumerate().take(RUN / 2) {
                let [low, high]: [__m256i; 2] = cast(*step);
                let rows = _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high);
                for n in 0..N {
                    let products = _mm512_maddubs_epi16(rows, _mm512_set1_epi32(pairs[n][index]));
                    sums[n] = _mm512_add_epi16(sums[n], products);
                }
            }
            sums.map(|sum| [_mm512_castsi512_si256(sum), _mm512_extracti64x4_epi64::<1>(sum)])
        })
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn screen<const N: usize>(
        Screening { compact, tiles, probes, cutoffs, try_head, found }: Screening<'_, N>,
        multiply: impl Fn(&[Step], [&[i32; RUN / 2]; N], [i16; N]) -> Sums<N>,
    ) -> usize {
        let (checkpoint, mut given_up) = (if try_head { compact.head_runs() } else { 0 }, 0);
        'tiles: for tile in tiles {
            let ((steps, bounds), mut dots) = (compact.tile(tile), [[_mm256_setzero_si256(); 4]; N]);
            for (run, steps) in steps.chunks(RUN / 2).enumerate() {
                let (mut pairs, mut starts) = ([&[0; RUN / 2]; N], [0; N]);
                for n in 0..N {
                    let own = &probes[n].runs[run];
                    (pairs[n], starts[n]) = (&own.pairs, own.start);
                }
                for (dots, sums) in dots.iter_mut().zip(multiply(steps, pairs, starts)) {
                    widen(dots, sums);
                }
                if run + 1 == checkpoint {
                    let mut survives = false;
                    for n in 0..N {
                        let partial = partial_bounds(dots[n], probes[n].scale, &bounds.scales, &bounds.head_floors);
                        survives |= least(partial) + probes[n].head_floor <= cutoffs[n];
                    }
                    if !survives {
                        given_up += 1;
                        continue 'tiles;
                    }
                }
            }
            for n in 0..N {
                let (partial, floor) =
                    (partial_bounds(dots[n], probes[n].scale, &bounds.scales, &bounds.floors), probes[n].floor);
                let least = least(partial) + floor;
                if least <= cutoffs[n] {
                    let mut lowers: [f32; TILE] = cast(partial);
                    lowers.iter_mut().for_each(|lower| *lower += floor);
                    found[n].push(Survivors { tile, least, lowers });
                }
            }
        }
        given_up
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn widen(dots: &mut Dots, sums: [__m256i; 2]) {
        for (half, sum) in sums.into_iter().enumerate() {
            let (even, odd) = (_mm256_srai_epi32::<16>(_mm256_slli_epi32::<16>(sum)), _mm256_srai_epi32::<16>(sum));
            dots[2 * half] = _mm256_add_epi32(dots[2 * half], even);
            dots[2 * half + 1] = _mm256_add_epi32(dots[2 * half + 1], odd);
        }
    }

    /// Each row's lower bound, less the probe's floor.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn partial_bounds(dots: Dots, probe_scale: f32, scales: &[f32; TILE], floors: &[f32; TILE]) -> [__m256; 4] {
        let (scales, mut bounds): ([__m256; 4], [__m256; 4]) = (cast(*scales), cast(*floors));
        for part in 0..4 {
            let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(dots[part]), scales[part]);
            bounds[part] = _mm256_fmadd_ps(scaled, _mm256_set1_ps(-2.0 * probe_scale), bounds[part]);
        }
        bounds
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn least([a, b, c, d]: [__m256; 4]) -> f32 {
        let eight = _mm256_min_ps(_mm256_min_ps(a, b), _mm256_min_ps(c, d));
        let four = _mm_min_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
        let two = _mm_min_ps(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32(_mm_min_ss(two, _mm_movehdup_ps(two)))
    }
}
