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
const OFFSET: i8 = 64;
const ROW_LIMIT: f32 = (OFFSET - 1) as f32;
const PROBE_LIMIT: f32 = 127.0;
/// Rows that are stored and compared together.
pub(crate) const TILE: usize = 32;

const LANES: usize = 8;

/// What is known of one vector besides its q.
#[derive(Debug, Clone, Copy, Default)]
struct Measures {
    scale: f32,
    /// |x|².
    norm: f32,
    /// The share of |x|² that is in the head.
    head_norm: f32,
    /// e².
    squared_error: f32,
}

impl Measures {
    /// `|x|² - slack` for the whole vector and for its head. Near overflow they rule nothing out.
    fn floors(self, balance: f32, width: usize) -> (f32, f32) {
        let rounding = (width + 32) as f32 * (2.0 * f32::EPSILON * self.norm + f32::MIN_POSITIVE / balance);
        let length = self.norm.sqrt() + self.squared_error.sqrt();
        let slack = 1.001 * (balance * length.powi(2) + self.squared_error / balance) + rounding;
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
    let [mut norm, mut head_norm, mut longest] = [0.0f32; 3];
    let mut largest = [0u32; LANES];
    for (index, run) in (1..).zip(x.as_chunks::<RUN>().0) {
        let mut sums = [0.0; LANES];
        for values in run.as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                sums[lane] += values[lane] * values[lane];
                largest[lane] = largest[lane].max(values[lane].abs().to_bits());
            }
        }
        // Hiding the sums from the optimiser keeps the loop above vectorised.
        let sum: f32 = std::hint::black_box(sums).iter().sum();
        norm += sum;
        longest = longest.max(sum);
        if index == head_runs(x.len()) {
            head_norm = norm;
        }
    }
    if !(1e-30..1e30).contains(&norm) {
        q.fill(0);
        return Measures { scale: 0.0, norm, head_norm, squared_error: norm };
    }
    let scale = (longest.sqrt() / RUN_LENGTH).max(f32::from_bits(largest.into_iter().fold(0, u32::max)) / limit);
    let inverse = scale.recip();
    q.iter_mut().zip(x).for_each(|(q, x)| *q = round_to_low_bits(x * inverse) as i8);
    let mut errors = [0.0; LANES];
    for (values, q) in x.as_chunks::<LANES>().0.iter().zip(q.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            let error = values[lane] - scale * f32::from(q[lane]);
            errors[lane] += error * error;
        }
    }
    Measures { scale, norm, head_norm, squared_error: std::hint::black_box(errors).iter().sum() }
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
        let mut x = vec![0.0; padded];
        let mut q = vec![0; padded];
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

/// A cache line of a tile.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Line(pub [u8; 2 * TILE]);

/// How a tile's values are spread over its lines.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Layout {
    /// A line has two values of every row. In each half of it, the first eight rows alternate with the second eight.
    Pairs,
    /// A line has four values of the first sixteen rows, and the next line has those of the others.
    Quads,
}

impl Layout {
    /// Stores the values of the tile's row number `row`.
    #[inline(always)]
    fn store(self, lines: &mut [Line], row: usize, q: &[i8]) {
        let unsigned = |q: i8| (q + OFFSET).cast_unsigned();
        match self {
            Self::Pairs => {
                let lane = row / 16 * 16 + row % 8 * 2 + row % 16 / 8;
                for (line, pair) in lines.iter_mut().zip(q.as_chunks::<2>().0) {
                    line.0.as_chunks_mut().0[lane] = pair.map(unsigned);
                }
            }
            Self::Quads => {
                for (lines, quad) in lines.as_chunks_mut::<2>().0.iter_mut().zip(q.as_chunks::<4>().0) {
                    lines[row / 16].0.as_chunks_mut().0[row % 16] = quad.map(unsigned);
                }
            }
        }
    }
}

/// Gallery rows, a byte for each value.
#[derive(Debug, Clone)]
pub(crate) struct Compact {
    centre: Vec<f32>,
    /// The a of the bound.
    balance: f32,
    /// Tile after tile.
    lines: Vec<Line>,
    bounds: Vec<TileBounds>,
}

/// One probe, quantised as the rows of a [`Compact`] are.
#[derive(Debug, Clone)]
pub(crate) struct Probe {
    pub runs: Vec<ProbeRun>,
    pub scale: f32,
    pub floor: f32,
    pub head_floor: f32,
}

/// A run of a probe's values, in words that are broadcast to a register.
#[derive(Debug, Clone)]
pub(crate) struct ProbeRun {
    /// Each two values twice over, for [`Layout::Pairs`].
    pub pairs: [i32; RUN / 2],
    /// Each four values, for [`Layout::Quads`].
    pub quads: [i32; RUN / 4],
    /// What is added to a dot product to cancel the rows' [`OFFSET`].
    pub correction: i32,
}

impl ProbeRun {
    #[inline(always)]
    fn new(q: &[i8; RUN]) -> Self {
        let word =
            |first: usize, offsets: [usize; 4]| i32::from_le_bytes(offsets.map(|i| q[first + i].cast_unsigned()));
        Self {
            pairs: std::array::from_fn(|pair| word(2 * pair, [0, 1, 0, 1])),
            quads: std::array::from_fn(|quad| word(4 * quad, [0, 1, 2, 3])),
            correction: -i32::from(OFFSET) * q.iter().map(|&q| i32::from(q)).sum::<i32>(),
        }
    }
}

impl Compact {
    /// The compact copy of one or more rows.
    pub fn new(rows: Rows<'_>, layout: Layout) -> Self {
        const SAMPLE_ROWS: usize = 64;
        const TILES_PER_TASK: usize = 16;
        let sampled: Vec<usize> = (0..rows.len()).step_by(rows.len().div_ceil(SAMPLE_ROWS)).collect();
        let sample = rows.select(&sampled);
        // Any centre is correct, and one near the rows keeps the bound tight.
        let centre = finite_means(sample.rows());
        let balance = median_relative_error(sample.rows(), &centre);

        let tiles = rows.len().div_ceil(TILE);
        let tile_lines = lines_per_tile(rows.width());
        let mut lines = vec![Line([0; 2 * TILE]); tiles * tile_lines];
        let mut bounds = vec![PADDING; tiles];
        let tasks = lines.par_chunks_mut(TILES_PER_TASK * tile_lines).zip(bounds.par_chunks_mut(TILES_PER_TASK));
        tasks.enumerate().for_each(|(task, (lines, bounds))| {
            let take = |index: usize, q: &[i8], measures: Measures| {
                let [tile, row] = [index / TILE, index % TILE];
                layout.store(&mut lines[tile * tile_lines..][..tile_lines], row, q);
                bounds[tile].scales[row] = measures.scale;
                (bounds[tile].floors[row], bounds[tile].head_floors[row]) = measures.floors(balance, rows.width());
            };
            let rows = rows.slice(task * TILES_PER_TASK * TILE..(task + 1) * TILES_PER_TASK * TILE);
            Arch::new().dispatch(Quantise { rows, centre: &centre, limit: ROW_LIMIT, take });
        });
        Self { centre, balance, lines, bounds }
    }

    pub fn head_runs(&self) -> usize {
        head_runs(self.centre.len())
    }

    #[inline]
    pub fn tile(&self, index: usize) -> (&[Line], &TileBounds) {
        let tile_lines = lines_per_tile(self.centre.len());
        (&self.lines[index * tile_lines..][..tile_lines], &self.bounds[index])
    }

    pub fn prepare(&self, rows: Rows<'_>) -> Vec<Probe> {
        let mut probes = Vec::with_capacity(rows.len());
        let take = |_, q: &[i8], measures: Measures| {
            let (floor, head_floor) = measures.floors(self.balance, rows.width());
            let runs = q.as_chunks().0.iter().map(ProbeRun::new).collect();
            probes.push(Probe { runs, scale: measures.scale, floor, head_floor });
        };
        Arch::new().dispatch(Quantise { rows, centre: &self.centre, limit: PROBE_LIMIT, take });
        probes
    }
}

fn lines_per_tile(width: usize) -> usize {
    2 * width.div_ceil(4)
}

/// Each column's mean, or 0 where that is not finite.
fn finite_means(rows: Rows<'_>) -> Vec<f32> {
    let mean = |column: usize| rows.iter().map(|row| row[column] / rows.len() as f32).sum::<f32>();
    (0..rows.width()).map(mean).map(|mean| if mean.is_finite() { mean } else { 0.0 }).collect()
}

/// The median of `e / |x|`, or a typical value if the rows give no plausible one.
fn median_relative_error(rows: Rows<'_>, centre: &[f32]) -> f32 {
    let mut errors = Vec::new();
    let take = |_, _: &[i8], measures: Measures| errors.push((measures.squared_error / measures.norm).sqrt());
    Arch::new().dispatch(Quantise { rows, centre, limit: ROW_LIMIT, take });
    errors.sort_by(f32::total_cmp);
    let median = errors[errors.len() / 2];
    if (1e-3..0.5).contains(&median) { median } else { 0.02 }
}
