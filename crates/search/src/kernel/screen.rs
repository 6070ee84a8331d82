//! Lower bounds on distances from tiles of bytes.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Screening, Survivors};
use crate::compact::{Line, ProbeRun, RUN, TILE};

/// The number of lines that a run of a tile's values fills.
const RUN_LINES: usize = RUN / 2;

/// One probe's dot product with each of a tile's rows.
type Dots = [__m256i; 4];

/// Sums each run in 16 bits, from lines that hold pairs of values.
#[target_feature(enable = "avx2,fma")]
pub fn with_avx2<const N: usize>(screening: Screening<'_, N>) -> usize {
    screen(screening, |lines, probes, dots| {
        for (run, lines) in lines.chunks(RUN_LINES).enumerate() {
            let mut pairs = [&[0; RUN / 2]; N];
            let mut sums = [[_mm256_setzero_si256(); 2]; N];
            for n in 0..N {
                pairs[n] = &probes[n][run].pairs;
                sums[n] = [_mm256_set1_epi16(probes[n][run].correction as i16); 2];
            }
            for (index, line) in lines.iter().enumerate().take(RUN_LINES) {
                let rows: [__m256i; 2] = cast(line.0);
                for n in 0..N {
                    let pair = _mm256_set1_epi32(pairs[n][index]);
                    for half in 0..2 {
                        sums[n][half] = _mm256_add_epi16(sums[n][half], _mm256_maddubs_epi16(rows[half], pair));
                    }
                }
            }
            for n in 0..N {
                add_widened(&mut dots[n], sums[n]);
            }
        }
    })
}

/// Sums in 32 bits, from lines that hold quads of values.
#[target_feature(enable = "avx2,fma,avx512bw,avx512vnni")]
pub fn with_vnni<const N: usize>(screening: Screening<'_, N>) -> usize {
    screen(screening, |lines, probes, dots| {
        let mut sums = [[_mm512_setzero_si512(); 2]; N];
        let mut corrections = [0i32; N];
        for (run, lines) in lines.as_chunks::<2>().0.chunks(RUN / 4).enumerate() {
            let mut quads = [&[0; RUN / 4]; N];
            for n in 0..N {
                quads[n] = &probes[n][run].quads;
                corrections[n] = corrections[n].wrapping_add(probes[n][run].correction);
            }
            for (index, [first, second]) in lines.iter().enumerate().take(RUN / 4) {
                let rows = [load(first), load(second)];
                for n in 0..N {
                    let quad = _mm512_set1_epi32(quads[n][index]);
                    for half in 0..2 {
                        sums[n][half] = _mm512_dpbusd_epi32(sums[n][half], rows[half], quad);
                    }
                }
            }
        }
        for n in 0..N {
            for half in 0..2 {
                let sum = _mm512_add_epi32(sums[n][half], _mm512_set1_epi32(corrections[n]));
                dots[n][2 * half] = _mm256_add_epi32(dots[n][2 * half], _mm512_castsi512_si256(sum));
                dots[n][2 * half + 1] = _mm256_add_epi32(dots[n][2 * half + 1], _mm512_extracti64x4_epi64::<1>(sum));
            }
        }
    })
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(line: &Line) -> __m512i {
    let [low, high]: [__m256i; 2] = cast(line.0);
    _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
}

/// `add_dots` adds the products of some of a tile's lines with the probes' matching runs.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn screen<const N: usize>(
    Screening { compact, tiles, probes, cutoffs, try_head, found }: Screening<'_, N>,
    add_dots: impl Fn(&[Line], [&[ProbeRun]; N], &mut [Dots; N]),
) -> usize {
    let head_runs = if try_head { compact.head_runs() } else { 0 };
    let heads = probes.each_ref().map(|probe| &probe.runs[..head_runs]);
    let tails = probes.each_ref().map(|probe| &probe.runs[head_runs..]);
    let mut given_up = 0;
    for tile in tiles {
        let (lines, bounds) = compact.tile(tile);
        let (head, tail) = lines.split_at(head_runs * RUN_LINES);
        let mut dots = [[_mm256_setzero_si256(); 4]; N];
        if head_runs > 0 {
            add_dots(head, heads, &mut dots);
            let mut survives = false;
            for n in 0..N {
                let partial = partial_bounds(dots[n], probes[n].scale, &bounds.scales, &bounds.head_floors);
                survives |= minimum(partial) + probes[n].head_floor <= cutoffs[n];
            }
            if !survives {
                given_up += 1;
                continue;
            }
        }
        add_dots(tail, tails, &mut dots);
        for n in 0..N {
            let partial = partial_bounds(dots[n], probes[n].scale, &bounds.scales, &bounds.floors);
            let least = minimum(partial) + probes[n].floor;
            if least <= cutoffs[n] {
                let mut lower_bounds: [f32; TILE] = cast(partial);
                lower_bounds.iter_mut().for_each(|bound| *bound += probes[n].floor);
                found[n].push(Survivors { tile, least, lower_bounds });
            }
        }
    }
    given_up
}

/// Adds sums of 16 bits, whose even lanes are the first eight rows of each half of the tile.
#[inline]
#[target_feature(enable = "avx2")]
fn add_widened(dots: &mut Dots, sums: [__m256i; 2]) {
    for (half, sum) in sums.into_iter().enumerate() {
        let even = _mm256_srai_epi32::<16>(_mm256_slli_epi32::<16>(sum));
        let odd = _mm256_srai_epi32::<16>(sum);
        dots[2 * half] = _mm256_add_epi32(dots[2 * half], even);
        dots[2 * half + 1] = _mm256_add_epi32(dots[2 * half + 1], odd);
    }
}

/// Each row's lower bound, less the probe's floor.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn partial_bounds(dots: Dots, probe_scale: f32, scales: &[f32; TILE], floors: &[f32; TILE]) -> [__m256; 4] {
    let scales: [__m256; 4] = cast(*scales);
    let mut bounds: [__m256; 4] = cast(*floors);
    for part in 0..4 {
        let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(dots[part]), scales[part]);
        bounds[part] = _mm256_fmadd_ps(scaled, _mm256_set1_ps(-2.0 * probe_scale), bounds[part]);
    }
    bounds
}

#[inline]
#[target_feature(enable = "avx2")]
fn minimum([a, b, c, d]: [__m256; 4]) -> f32 {
    let eight = _mm256_min_ps(_mm256_min_ps(a, b), _mm256_min_ps(c, d));
    let four = _mm_min_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
    let two = _mm_min_ps(four, _mm_movehl_ps(four, four));
    _mm_cvtss_f32(_mm_min_ss(two, _mm_movehdup_ps(two)))
}
