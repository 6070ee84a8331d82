//! Lower bounds on distances from tiles of bytes.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::halves::{join, split};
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
            let rows = join(cast(*step));
            for n in 0..N {
                let products = _mm512_maddubs_epi16(rows, _mm512_set1_epi32(pairs[n][index]));
                sums[n] = _mm512_add_epi16(sums[n], products);
            }
        }
        sums.map(|sum| split(sum))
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
