//! Top-k by identity, and its tie rule.

/// An identity and the distance to its nearest row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// The caller's number for the identity.
    pub identity: u64,
    /// Smaller is closer.
    pub distance: f32,
}

/// The `k` nearest distinct identities offered so far.
///
/// Of two at one distance the smaller identity comes first, so the order of offers never matters.
#[derive(Debug, Clone)]
pub struct Shortlist {
    k: usize,
    cutoff: f32,
    /// Holds the best `k`, and up to as many again that have not been weeded out yet.
    candidates: Vec<Neighbour>,
}

impl Shortlist {
    /// An empty list.
    pub fn new(k: usize) -> Self {
        Self { k, cutoff: f32::INFINITY, candidates: Vec::new() }
    }

    /// An empty list that turns away what this one would, for work that is merged back later.
    pub(crate) fn fork(&self) -> Self {
        Self { cutoff: self.cutoff, ..Self::new(self.k) }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.candidates.into_iter().for_each(|other| self.offer(other.identity, other.distance));
    }

    /// Nothing farther than this can enter.
    #[inline]
    pub fn cutoff(&self) -> f32 {
        self.cutoff
    }

    /// Considers one row. A distance that is not a number never enters.
    #[inline]
    pub fn offer(&mut self, identity: u64, distance: f32) {
        if distance <= self.cutoff {
            self.candidates.push(Neighbour { identity, distance });
            if self.candidates.len() / 2 >= self.k {
                self.tighten();
            }
        }
    }

    /// The best identities, nearest first.
    pub fn finish(mut self) -> Vec<Neighbour> {
        self.tighten();
        self.candidates
    }

    /// Weeds out the candidates, which brings the cutoff up to date.
    pub(crate) fn tighten(&mut self) {
        self.candidates.sort_unstable_by(|a, b| a.identity.cmp(&b.identity).then(a.distance.total_cmp(&b.distance)));
        self.candidates.dedup_by_key(|neighbour| neighbour.identity);
        self.candidates.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then(a.identity.cmp(&b.identity)));
        self.candidates.truncate(self.k);
        if self.candidates.len() == self.k {
            self.cutoff = self.candidates.last().map_or(f32::NEG_INFINITY, |last| last.distance);
        }
    }
}
