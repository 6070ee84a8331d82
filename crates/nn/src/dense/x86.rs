//! Products of matrices of 16-bit integers.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::quantised::{BAND, PANEL, Pair, Quantised};

/// The dot products of a band's rows with a panel's columns.
type Dots = [[i32; PANEL]; BAND];

/// Writes the product into `out`, with half a panel in each register.
#[target_feature(enable = "avx2,fma")]
pub fn with_avx2(rows: &Quantised<BAND>, columns: &Quantised<PANEL>, out: &mut [f32], width: usize) {
    multiply(rows, columns, out, width, |band, [panel]| {
        let mut sums = [[_mm256_setzero_si256(); 2]; BAND];
        for (pairs, step) in band.iter().zip(panel) {
            let halves: [__m256i; 2] = cast(*step);
            for row in 0..BAND {
                let pair = _mm256_set1_epi32(cast(pairs[row]));
                for half in 0..2 {
                    sums[row][half] = _mm256_add_epi32(sums[row][half], _mm256_madd_epi16(halves[half], pair));
                }
            }
        }
        [cast(sums)]
    });
}

/// Writes the product into `out`, with a panel in each register.
#[target_feature(enable = "avx2,fma,avx512bw,avx512vnni")]
pub fn with_avx512(rows: &Quantised<BAND>, columns: &Quantised<PANEL>, out: &mut [f32], width: usize) {
    multiply(rows, columns, out, width, |band, [first, second, third, fourth]| {
        let mut sums = [[_mm512_setzero_si512(); BAND]; 4];
        for ((pairs, (first, second)), (third, fourth)) in
            band.iter().zip(first.iter().zip(second)).zip(third.iter().zip(fourth))
        {
            let steps = [load(first), load(second), load(third), load(fourth)];
            for row in 0..BAND {
                let pair = _mm512_set1_epi32(cast(pairs[row]));
                for panel in 0..4 {
                    sums[panel][row] = _mm512_dpwssd_epi32(sums[panel][row], steps[panel], pair);
                }
            }
        }
        let mut dots = [[[0; PANEL]; BAND]; 4];
        for panel in 0..4 {
            for row in 0..BAND {
                let sum = sums[panel][row];
                dots[panel][row] = cast([_mm512_castsi512_si256(sum), _mm512_extracti64x4_epi64::<1>(sum)]);
            }
        }
        dots
    });
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(pairs: &[Pair; PANEL]) -> __m512i {
    let [low, high]: [__m256i; 2] = cast(*pairs);
    _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
}

/// `dots` takes `N` panels at a time, which stay in cache while every band passes.
#[inline(always)]
fn multiply<const N: usize>(
    rows: &Quantised<BAND>,
    columns: &Quantised<PANEL>,
    out: &mut [f32],
    width: usize,
    dots: impl Fn(&[[Pair; BAND]], [&[[Pair; PANEL]]; N]) -> [Dots; N],
) {
    let panels: Vec<_> = columns.groups().collect();
    for (group, panels) in panels.chunks(N).enumerate() {
        // A last group that is short repeats a panel.
        let steps = std::array::from_fn(|n| panels[n % panels.len()].0);
        for ((band, row_scales), out) in rows.groups().zip(out.chunks_mut(BAND * width)) {
            for (n, (dots, (_, scales))) in dots(band, steps).iter().zip(panels).enumerate() {
                for ((dots, row_scale), out) in dots.iter().zip(row_scales).zip(out.chunks_exact_mut(width)) {
                    let mut values = **scales;
                    values.iter_mut().zip(dots).for_each(|(value, &dot)| *value *= dot as f32 * row_scale);
                    match &mut out[(group * N + n) * PANEL..] {
                        whole if whole.len() >= PANEL => whole[..PANEL].copy_from_slice(&values),
                        last => last.copy_from_slice(&values[..last.len()]),
                    }
                }
            }
        }
    }
}
