//! Searching through the compact copy: bytes rule rows out, and the few that remain are measured exactly.

use std::ops::Range;

use crate::compact::{Compact, Probe, Step, TILE, TileBounds};
use crate::euclidean::squared_distance;
use crate::kernel::{Kernel, Screened};
use crate::shortlist::Shortlist;
use crate::vectors::Rows;

/// Probes that share each load of a tile.
const GROUP: usize = 4;
/// Survivors are measured when a probe has this many, so that memory is bounded however little is ruled out.
const MAX_WAITING: usize = 2048;
/// Dot products of runs are summed in 32 bits.
const MAX_WIDTH: usize = 1 << 20;

/// Gallery rows with a compact copy, a quarter of their size, for Euclidean search. Keep one to search the same rows
/// many times; on a processor without AVX2 it holds no copy, and the search uses a matrix product.
#[derive(Debug, Clone)]
pub struct Index<'a> {
    pub(crate) rows: Rows<'a>,
    pub(crate) identities: &'a [u64],
    pub(crate) compact: Option<(Kernel, Compact)>,
}

impl<'a> Index<'a> {
    /// `identities` has an entry for each row.
    pub fn new(rows: Rows<'a>, identities: &'a [u64]) -> Self {
        let kernel = Kernel::detect().filter(|_| !rows.is_empty() && rows.width() <= MAX_WIDTH);
        Self { compact: kernel.map(|kernel| (kernel, Compact::new(rows))), ..Self::plain(rows, identities) }
    }

    /// With no compact copy, as on other processors.
    pub fn plain(rows: Rows<'a>, identities: &'a [u64]) -> Self {
        assert_eq!(rows.len(), identities.len());
        Self { rows, identities, compact: None }
    }

    /// Offers each probe's list every row in `range` that could enter it. The range starts at a tile.
    pub(crate) fn offer(
        &self,
        (kernel, compact): &(Kernel, Compact),
        probes: Rows<'_>,
        range: Range<usize>,
        lists: &mut [Shortlist],
    ) {
        let (prepared, mut cutoffs) =
            (compact.prepare(probes), lists.iter().map(Shortlist::cutoff).collect::<Vec<_>>());
        let begin =
            |(values, list)| Progress { values, ceilings: Shortlist::fork(list), waiting: Vec::with_capacity(128) };
        let mut progress: Vec<Progress<'_>> = probes.iter().zip(lists.iter()).map(begin).collect();
        let mut screened = [Screened::default(); GROUP];
        for first in range.clone().step_by(TILE) {
            let (tile, present) = (compact.tile(first / TILE), u32::MAX >> TILE.saturating_sub(range.end - first));
            let mut probe = 0;
            while probe < prepared.len() {
                let count = screen(*kernel, tile, &prepared[probe..], &cutoffs[probe..], &mut screened);
                for (probe, Screened { survivors, partial }) in
                    (probe..).zip(&screened[..count]).filter(|(_, s)| s.survivors != 0)
                {
                    let (Probe { floor, slack, .. }, mut survivors) = (&prepared[probe], survivors & present);
                    while survivors != 0 {
                        let place = survivors.trailing_zeros() as usize;
                        let (lower, row) = (partial[place] + floor, first + place);
                        progress[probe].waiting.push((lower.max(f32::NEG_INFINITY), row));
                        progress[probe]
                            .ceilings
                            .offer(self.identities[row], lower + 2.0 * (slack + tile.1.slacks[place]));
                        survivors &= survivors - 1;
                    }
                    if progress[probe].waiting.len() >= MAX_WAITING {
                        self.measure(&mut progress[probe], &mut lists[probe]);
                    }
                    cutoffs[probe] = progress[probe].ceilings.cutoff().min(lists[probe].cutoff());
                }
                probe += count;
            }
        }
        progress.iter_mut().zip(lists).for_each(|(progress, list)| self.measure(progress, list));
    }

    /// Likeliest first, so that the cutoff soon rules out the rest.
    fn measure(&self, Progress { values, ceilings, waiting }: &mut Progress<'_>, list: &mut Shortlist) {
        ceilings.tighten();
        waiting.retain(|(lower, _)| *lower <= ceilings.cutoff());
        waiting.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (lower, row) in waiting.drain(..) {
            if lower > list.cutoff() {
                break;
            }
            list.offer(self.identities[row], squared_distance(values, self.rows.row(row)));
        }
        list.tighten();
    }
}

/// One probe's way through the rows. Measuring is put off, since upper bounds alone rule out most survivors later.
struct Progress<'a> {
    values: &'a [f32],
    /// The best identities by their upper bounds.
    ceilings: Shortlist,
    /// Survivors' lower bounds and rows.
    waiting: Vec<(f32, usize)>,
}

/// Screens the first group of probes, or else the first probe, and returns how many that was.
fn screen(
    kernel: Kernel,
    tile: (&[Step], &TileBounds),
    probes: &[Probe],
    cutoffs: &[f32],
    out: &mut [Screened; GROUP],
) -> usize {
    use std::array::{from_mut, from_ref};
    match probes.first_chunk().zip(cutoffs.first_chunk()) {
        Some((probes, cutoffs)) => kernel.screen(tile, probes, cutoffs, out),
        None => kernel.screen(tile, from_ref(&probes[0]), from_ref(&cutoffs[0]), from_mut(&mut out[0])),
    }
    if probes.len() >= GROUP { GROUP } else { 1 }
}
