//! The squared Euclidean distance, and the bound that lets a matrix product stand in for it.

use crosspose_linalg::{Rows, squared_norm, sum_lanes};
use pulp::{Arch, Simd, WithSimd};

use crate::distance::{Distance, dot_products};
use crate::shortlist::Shortlist;

/// Partial sums. Their number and order are part of the distance's definition, whatever the register width.
const LANES: usize = 16;

/// Gallery values that stay in the second-level cache while every probe passes over them.
const CACHED_VALUES: usize = 32 * 1024;

/// The squared Euclidean distance.
#[derive(Debug, Clone, Copy, Default)]
pub struct Euclidean;

/// `|a - b|²`, the same to the last bit on every processor.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    Arch::new().dispatch(Pair(a, b))
}

impl Distance for Euclidean {
    fn is_euclidean(&self) -> bool {
        true
    }

    fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        assert_eq!((probes.width(), out.len()), (gallery.width(), probes.len() * gallery.len()));
        Arch::new().dispatch(Fill { probes, gallery, out });
    }

    fn offer(
        &self,
        probes: Rows<'_>,
        gallery: Rows<'_>,
        identities: &[u64],
        lists: &mut [Shortlist],
        dots: &mut [f32],
    ) {
        dot_products(probes.matrix(), gallery.matrix(), dots);
        let row_floors: Vec<f32> = gallery.iter().map(norm_floor).collect();
        for ((probe, list), dots) in probes.iter().zip(lists).zip(dots.chunks_exact(gallery.len())) {
            let probe_floor = norm_floor(probe);
            for (run, (dots, floors)) in dots.chunks(LANES).zip(row_floors.chunks(LANES)).enumerate() {
                // NaN, from overflow, rules nothing out.
                let ruled_out = |dot: f32, floor: f32, cutoff| probe_floor + floor - 2.0 * dot > cutoff;
                let cutoff = list.cutoff();
                if dots.iter().zip(floors).fold(true, |all, (&dot, &floor)| all & ruled_out(dot, floor, cutoff)) {
                    continue;
                }
                for (row, (&dot, &floor)) in (run * LANES..).zip(dots.iter().zip(floors)) {
                    if !ruled_out(dot, floor, list.cutoff()) {
                        list.offer(identities[row], squared_distance(probe, gallery.row(row)));
                    }
                }
            }
        }
    }
}

/// `|a|²` less this row's share of all rounding error, so that `floor(a) + floor(b) - 2 a·b` cannot exceed
/// [`squared_distance`].
///
/// With unit roundoff u and width n, the norms, the dot product in any order, the sums that join them and the
/// distance itself are together off by under (3n + 24) u (|a|² + |b|²), plus what underflow loses.
fn norm_floor(a: &[f32]) -> f32 {
    let norm = squared_norm(a);
    let terms = (a.len() + 8) as f32;
    if norm < f32::MAX / 8.0 { norm * (1.0 - 2.0 * terms * f32::EPSILON) - terms * f32::MIN_POSITIVE } else { f32::NAN }
}

/// Compiles the distance of two rows for the processor at hand.
struct Pair<'a>(&'a [f32], &'a [f32]);

impl WithSimd for Pair<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> f32 {
        measure(self.0, [self.1])[0]
    }
}

/// Compiles the distances of all pairs for the processor at hand.
struct Fill<'a> {
    probes: Rows<'a>,
    gallery: Rows<'a>,
    out: &'a mut [f32],
}

impl WithSimd for Fill<'_> {
    type Output = ();

    /// Plain loops, which the compiler vectorises once for each instruction set.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { probes, gallery, out } = self;
        let rows = gallery.len();
        let step = (CACHED_VALUES / gallery.width()).max(1).next_multiple_of(4);
        for start in (0..rows).step_by(step) {
            let end = rows.min(start + step);
            for (probe, out) in probes.iter().zip(out.chunks_exact_mut(rows)) {
                let (fours, rest) = out[start..end].as_chunks_mut::<4>();
                let mut row = start;
                for four in fours {
                    let run = [gallery.row(row), gallery.row(row + 1), gallery.row(row + 2), gallery.row(row + 3)];
                    *four = measure(probe, run);
                    row += 4;
                }
                for one in rest {
                    [*one] = measure(probe, [gallery.row(row)]);
                    row += 1;
                }
            }
        }
    }
}

/// A probe's distances to `N` rows. Several at once keep the multiply-add units busy.
#[inline(always)]
fn measure<const N: usize>(probe: &[f32], rows: [&[f32]; N]) -> [f32; N] {
    let (whole, rest) = probe.as_chunks::<LANES>();
    let mut chunks = [whole; N];
    for n in 0..N {
        chunks[n] = &rows[n].as_chunks().0[..whole.len()];
    }
    let mut sums = [[0.0f32; LANES]; N];
    for (index, a) in whole.iter().enumerate() {
        for n in 0..N {
            for lane in 0..LANES {
                let difference = a[lane] - chunks[n][index][lane];
                sums[n][lane] = difference.mul_add(difference, sums[n][lane]);
            }
        }
    }
    let mut totals = [0.0; N];
    for n in 0..N {
        totals[n] = sum_lanes(std::hint::black_box(sums[n]));
        for (a, b) in rest.iter().zip(&rows[n][whole.len() * LANES..]) {
            totals[n] = (a - b).mul_add(a - b, totals[n]);
        }
    }
    totals
}
