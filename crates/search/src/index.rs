//! Searching through the compact copy: bytes rule rows out, and the few that remain are measured exactly.

use std::borrow::Cow;
use std::ops::Range;

use crosspose_linalg::{CowRows, Rows};

use crate::compact::{Compact, Probe, TILE};
use crate::euclidean::squared_distance;
use crate::kernel::{Kernel, Screening, Survivors};
use crate::shortlist::Shortlist;

/// Probes that share each load of a tile.
const GROUP: usize = 4;
/// Tiles that are screened before their survivors are measured. They stay in cache while every probe passes.
const BLOCK: usize = 32;
/// Looking at a tile's leading values first pays if it rules out one tile in this many. Where it does not, it is tried
/// again after this many blocks, when the cutoffs are lower.
const HEAD_PATIENCE: usize = 8;
/// Dot products of runs are summed in 32 bits.
const MAX_WIDTH: usize = 1 << 20;

/// Gallery rows with a compact copy, a quarter of their size, for Euclidean search. Keep one to search the same rows
/// many times; on a processor without AVX2 it holds no copy, and the search uses a matrix product.
#[derive(Debug, Clone)]
pub struct Index<'a> {
    rows: CowRows<'a>,
    pub(crate) identities: Cow<'a, [u64]>,
    pub(crate) compact: Option<(Kernel, Compact)>,
}

impl<'a> Index<'a> {
    /// An index with the fastest kernel. `identities` has an entry for each row. Both may be borrowed or owned.
    pub fn new(rows: impl Into<CowRows<'a>>, identities: impl Into<Cow<'a, [u64]>>) -> Self {
        Self::with_kernel(rows, identities, Kernel::available().next())
    }

    /// An index that uses `kernel` or, given none, holds no compact copy. The answers are the same.
    pub fn with_kernel(
        rows: impl Into<CowRows<'a>>,
        identities: impl Into<Cow<'a, [u64]>>,
        kernel: Option<Kernel>,
    ) -> Self {
        let rows = rows.into();
        let identities = identities.into();
        assert_eq!(rows.rows().len(), identities.len());
        let kernel = kernel.filter(|_| !identities.is_empty() && rows.rows().width() <= MAX_WIDTH);
        Self { compact: kernel.map(|kernel| (kernel, Compact::new(rows.rows(), kernel.layout()))), rows, identities }
    }

    /// The rows that are indexed.
    pub fn rows(&self) -> Rows<'_> {
        self.rows.rows()
    }

    /// Offers each probe's list every row in `range` that could enter it. The range starts at a tile, and ends at one
    /// or at the last row.
    pub(crate) fn offer(
        &self,
        (kernel, compact): &(Kernel, Compact),
        probes: Rows<'_>,
        range: Range<usize>,
        lists: &mut [Shortlist],
    ) {
        let prepared = compact.prepare(probes);
        let end = range.end.div_ceil(TILE);
        let mut found: [Vec<Survivors>; GROUP] = Default::default();
        let mut head_pays = false;
        for (block, first) in (range.start / TILE..end).step_by(BLOCK).enumerate() {
            let tiles = first..end.min(first + BLOCK);
            let try_head = head_pays || block % HEAD_PATIENCE == 1;
            let mut given_up = 0;
            for (group, (prepared, lists)) in prepared.chunks(GROUP).zip(lists.chunks_mut(GROUP)).enumerate() {
                given_up += match <&[Probe; GROUP]>::try_from(prepared) {
                    Ok(probes) => {
                        let cutoffs = std::array::from_fn(|n| lists[n].cutoff());
                        let tiles = tiles.clone();
                        let screening = Screening { compact, tiles, probes, cutoffs, try_head, found: &mut found };
                        GROUP * kernel.screen(screening)
                    }
                    // The last few probes go one at a time.
                    Err(_) => (0..prepared.len())
                        .map(|n| {
                            let probes = std::array::from_ref(&prepared[n]);
                            let cutoffs = [lists[n].cutoff()];
                            let found = &mut found[n..];
                            kernel.screen(Screening { compact, tiles: tiles.clone(), probes, cutoffs, try_head, found })
                        })
                        .sum(),
                };
                for (n, (list, found)) in lists.iter_mut().zip(&mut found).enumerate() {
                    if !found.is_empty() {
                        self.measure(probes.row(group * GROUP + n), found, list);
                        found.clear();
                    }
                }
            }
            head_pays = given_up * HEAD_PATIENCE >= tiles.len() * prepared.len();
        }
    }

    /// Measures the survivors exactly, in two rounds: about `k` of the likeliest rows, which sets a cutoff near the
    /// final one, and then whatever that leaves.
    fn measure(&self, probe: &[f32], found: &[Survivors], list: &mut Shortlist) {
        let mut leasts = [0.0; BLOCK];
        leasts.iter_mut().zip(found).for_each(|(least, tile)| *least = tile.least);
        let rank = list.k().clamp(1, found.len()) - 1;
        let (_, &mut likely, _) = leasts[..found.len()].select_nth_unstable_by(rank, f32::total_cmp);
        let rows = self.rows();
        for (limit, is_likely) in [(likely, true), (f32::INFINITY, false)] {
            for Survivors { tile, least, lower_bounds } in found {
                let limit = list.cutoff().min(limit);
                if *least > limit {
                    continue;
                }
                // A bit for each of the tile's rows.
                let mut wanted = 0;
                for (row, &bound) in lower_bounds.iter().enumerate() {
                    wanted |= u32::from((bound <= limit) & ((bound <= likely) == is_likely)) << row;
                }
                while wanted != 0 {
                    let row = tile * TILE + wanted.trailing_zeros() as usize;
                    // The last tile is padded.
                    if let Some(&identity) = self.identities.get(row) {
                        list.offer(identity, squared_distance(probe, rows.row(row)));
                    }
                    wanted &= wanted - 1;
                }
            }
        }
    }
}
