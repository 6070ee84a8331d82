//! A byte for each value, with a bound on what the rounding can do to a distance.
//!
//! A centred vector x is kept as `scale * q` with whole numbers q, and e is the length of what that leaves out. For a
//! probe p and a row g, by Cauchy-Schwarz and then `2 u v <= a u² + v² / a` for any a > 0,
//!
//! ```text
//! 2 |p·g - scale_p scale_g q_p·q_g|  <=  slack_p + slack_g,   where slack = a (|x| + e)² + e² / a
//! ```
//!
//! It is tight when a is the usual `e / |x|`. Each slack also carries its vector's share of all f32 rounding.
//! The same slack holds for the head, the first half of the runs, whose distance is at most the whole one.

use crosspose_linalg::{Rows, round_to_low_bits};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// Values that are summed in 16 bits. Each run's q is at most 181 long, so by Cauchy-Schwarz the dot product of two
/// fits, however often its partial sums wrap round.
pub(crate) const RUN: usize = 64;
/// 181, less the 4 that rounding can add to the length of 64 values, and a margin.
const RUN_LENGTH: f32 = 176.5;
/// Rows are stored with this added, since the instruction multiplies unsigned by signed bytes. With rows up to 127
/// and probes within ±127, two such products never saturate.
pub(crate) const OFFSET: i8 = 64;
/// Rows that are stored and compared together.
pub(crate) const TILE: usize = 32;

const LANES: usize = 8;

/// What is known of one vector besides its q.
#[derive(Debug, Clone, Copy, Default)]
struct Measures {
    scale: f32,
    norm: f32,
    head_norm: f32,
    /// e².
    lost: f32,
}

impl Measures {
    /// `|x|² - slack` for the whole vector and for its head. Near overflow they rule nothing out.
    fn floors(self, balance: f32, width: usize) -> (f32, f32) {
        let rounding = (width + 32) as f32 * (2.0 * f32::EPSILON * self.norm + f32::MIN_POSITIVE / balance);
        let slack = 1.001 * (balance * (self.norm.sqrt() + self.lost.sqrt()).powi(2) + self.lost / balance) + rounding;
        if self.norm < 1e30 {
            (self.norm - slack, self.head_norm - slack)
        } else {
            (f32::NEG_INFINITY, f32::NEG_INFINITY)
        }
    }
}

fn head_runs(width: usize) -> usize {
    width.div_ceil(RUN) / 2
}

/// Rounds `x`, which is centred and padded to whole runs, to `q` within `±limit`.
#[inline(always)]
fn quantise(x: &[f32], limit: f32, q: &mut [i8]) -> Measures {
    let (mut norm, mut head_norm, mut longest, mut largest) = (0.0, 0.0, 0.0f32, [0u32; LANES]);
    for (index, run) in (1..).zip(x.as_chunks::<RUN>().0) {
        let mut sums = [0.0; LANES];
        for values in run.as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                sums[lane] += values[lane] * values[lane];
                largest[lane] = largest[lane].max(values[lane].abs().to_bits());
            }
        }
        let sum = std::hint::black_box(sums).iter().sum();
        (norm, longest) = (norm + sum, longest.max(sum));
        if index == head_runs(x.len()) {
            head_norm = norm;
        }
    }
    if !(1e-30..1e30).contains(&norm) {
        q.fill(0);
        return Measures { scale: 0.0, norm, head_norm, lost: norm };
    }
    let scale = (longest.sqrt() / RUN_LENGTH).max(f32::from_bits(largest.into_iter().fold(0, u32::max)) / limit);
    let (inverse, mut lost) = (scale.recip(), [0.0; LANES]);
    q.iter_mut().zip(x).for_each(|(q, x)| *q = round_to_low_bits(x * inverse) as i8);
    for (values, q) in x.as_chunks::<LANES>().0.iter().zip(q.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            let left = values[lane] - scale * f32::from(q[lane]);
            lost[lane] += left * left;
        }
    }
    Measures { scale, norm, head_norm, lost: std::hint::black_box(lost).iter().sum() }
}

/// Centres and quantises each row in turn, with the loops compiled for the processor at hand.
struct Quantise<'a, F> {
    rows: Rows<'a>,
    centre: &'a [f32],
    limit: f32,
    take: F,
}

impl<F: FnMut(usize, &[i8], Measures)> WithSimd for Quantise<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) {
        let padded = self.centre.len().next_multiple_of(RUN);
        let (mut x, mut q) = (vec![0.0; padded], vec![0; padded]);
        for (index, row) in self.rows.iter().enumerate() {
            x.iter_mut().zip(row.iter().zip(self.centre)).for_each(|(x, (value, centre))| *x = value - centre);
            let measures = quantise(&x, self.limit, &mut q);
            (self.take)(index, &q, measures);
        }
    }
}

/// The bounds of one tile's rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TileBounds {
    pub scales: [f32; TILE],
    pub floors: [f32; TILE],
    pub head_floors: [f32; TILE],
}

/// Rows that are not there are as far as can be.
const PADDING: TileBounds = TileBounds { scales: [0.0; TILE], floors: [f32::MAX; TILE], head_floors: [f32::MAX; TILE] };

/// Two values of each of a tile's rows. In each half of it, the first eight rows alternate with the second eight.
pub(crate) type Step = [[u8; 2]; TILE];

/// Gallery rows, a byte for each value.
#[derive(Debug, Clone)]
pub(crate) struct Compact {
    centre: Vec<f32>,
    /// The a of the bound.
    balance: f32,
    /// Tile after tile.
    steps: Vec<Step>,
    bounds: Vec<TileBounds>,
}

/// One probe, ready to meet a [`Compact`].
#[derive(Debug, Clone)]
pub(crate) struct Probe {
    pub runs: Vec<ProbeRun>,
    pub scale: f32,
    pub floor: f32,
    pub head_floor: f32,
}

#[derive(Debug, Clone)]
pub(crate) struct ProbeRun {
    /// Each two values twice over, to be spread across a register.
    pub pairs: [i32; RUN / 2],
    /// What cancels the rows' offset.
    pub start: i16,
}

impl ProbeRun {
    #[inline(always)]
    fn new(q: &[i8; RUN]) -> Self {
        let twice = |pair: usize| i32::from_le_bytes([0, 1, 0, 1].map(|index| q[2 * pair + index].cast_unsigned()));
        let start = q.iter().map(|&q| i16::from(q)).sum::<i16>().wrapping_mul(-i16::from(OFFSET));
        Self { pairs: std::array::from_fn(twice), start }
    }
}

impl Compact {
    /// `rows` is not empty.
    pub fn new(rows: Rows<'_>) -> Self {
        const SAMPLE_ROWS: usize = 64;
        const TILES_PER_TASK: usize = 16;
        // Any centre is correct, and one near the rows keeps the bound tight.
        let sample = rows.select(&(0..rows.len()).step_by(rows.len().div_ceil(SAMPLE_ROWS)).collect::<Vec<_>>());
        let mean = |j: usize| {
            Some(sample.rows().iter().map(|row| row[j] / sample.len() as f32).sum::<f32>())
                .filter(|mean| mean.is_finite())
        };
        let centre: Vec<f32> = (0..rows.width()).map(|j| mean(j).unwrap_or(0.0)).collect();
        let (limit, mut relative) = (f32::from(OFFSET - 1), Vec::new());
        let take = |_, _: &[i8], measures: Measures| relative.push((measures.lost / measures.norm).sqrt());
        Arch::new().dispatch(Quantise { rows: sample.rows(), centre: &centre, limit, take });
        relative.sort_by(f32::total_cmp);
        let balance = Some(relative[relative.len() / 2]).filter(|usual| (1e-3..0.5).contains(usual)).unwrap_or(0.02);

        let (tiles, depth) = (rows.len().div_ceil(TILE), rows.width().div_ceil(2));
        let (mut steps, mut bounds) = (vec![[[0; 2]; TILE]; tiles * depth], vec![PADDING; tiles]);
        let tasks = steps.par_chunks_mut(TILES_PER_TASK * depth).zip(bounds.par_chunks_mut(TILES_PER_TASK));
        tasks.enumerate().for_each(|(task, (steps, bounds))| {
            let take = |row: usize, q: &[i8], measures: Measures| {
                let (tile, place) = (row / TILE, row % TILE);
                let lane = place / 16 * 16 + place % 8 * 2 + place % 16 / 8;
                for (step, pair) in steps[tile * depth..][..depth].iter_mut().zip(q.as_chunks::<2>().0) {
                    step[lane] = pair.map(|q| (q + OFFSET).cast_unsigned());
                }
                bounds[tile].scales[place] = measures.scale;
                (bounds[tile].floors[place], bounds[tile].head_floors[place]) = measures.floors(balance, rows.width());
            };
            let rows = rows.slice(task * TILES_PER_TASK * TILE..(task + 1) * TILES_PER_TASK * TILE);
            Arch::new().dispatch(Quantise { rows, centre: &centre, limit, take });
        });
        Self { centre, balance, steps, bounds }
    }

    pub fn head_runs(&self) -> usize {
        head_runs(self.centre.len())
    }

    #[inline]
    pub fn tile(&self, index: usize) -> (&[Step], &TileBounds) {
        let depth = self.centre.len().div_ceil(2);
        (&self.steps[index * depth..][..depth], &self.bounds[index])
    }

    pub fn prepare(&self, rows: Rows<'_>) -> Vec<Probe> {
        let mut probes = Vec::with_capacity(rows.len());
        let take = |_, q: &[i8], measures: Measures| {
            let ((floor, head_floor), runs) =
                (measures.floors(self.balance, rows.width()), q.as_chunks().0.iter().map(ProbeRun::new).collect());
            probes.push(Probe { runs, scale: measures.scale, floor, head_floor });
        };
        Arch::new().dispatch(Quantise { rows, centre: &self.centre, limit: 127.0, take });
        probes
    }
}
