//! Top-k by identity, and its tie rule.

/// A list this short is kept in order. A longer one is pruned now and then, so that an offer stays cheap.
const ALWAYS_SORTED: usize = 32;

/// An identity and the distance to its nearest row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// The caller's number for the identity.
    pub identity: u64,
    /// The distance from the probe. Smaller is closer.
    pub distance: f32,
}

/// The `k` nearest distinct identities offered so far.
///
/// Of two at one distance the smaller identity comes first, so the order of offers never matters.
#[derive(Debug, Clone)]
pub struct Shortlist {
    k: usize,
    cutoff: f32,
    /// Holds the best `k` and, in a long list, up to as many again that have not been pruned yet.
    candidates: Vec<Neighbour>,
}

impl Shortlist {
    /// An empty list for the best `k`.
    pub fn new(k: usize) -> Self {
        Self { k, cutoff: f32::INFINITY, candidates: Vec::with_capacity(k.min(ALWAYS_SORTED) + 1) }
    }

    /// An empty list that turns away what this one would, for work that is merged back later.
    pub(crate) fn fork(&self) -> Self {
        Self { cutoff: self.cutoff, ..Self::new(self.k) }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.candidates.into_iter().for_each(|other| self.offer(other.identity, other.distance));
    }

    pub(crate) fn k(&self) -> usize {
        self.k
    }

    /// The distance beyond which nothing can enter the list.
    #[inline]
    pub fn cutoff(&self) -> f32 {
        self.cutoff
    }

    /// Considers one row. A distance that is not a number never enters.
    #[inline]
    pub fn offer(&mut self, identity: u64, distance: f32) {
        if distance <= self.cutoff {
            self.insert(Neighbour { identity, distance });
        }
    }

    fn insert(&mut self, new: Neighbour) {
        if self.k > ALWAYS_SORTED {
            self.candidates.push(new);
            if self.candidates.len() / 2 >= self.k {
                self.prune();
            }
            return;
        }
        let mut position =
            self.candidates.iter().position(|old| old.identity == new.identity).unwrap_or(self.candidates.len());
        match self.candidates.get(position) {
            Some(old) if !precedes(&new, old) => return,
            Some(_) => {}
            None => self.candidates.push(new),
        }
        while position > 0 && precedes(&new, &self.candidates[position - 1]) {
            self.candidates[position] = self.candidates[position - 1];
            position -= 1;
        }
        self.candidates[position] = new;
        self.truncate();
    }

    /// The best identities, nearest first.
    pub fn finish(mut self) -> Vec<Neighbour> {
        self.prune();
        self.candidates
    }

    /// Keeps the best row of the best `k` identities, which brings the cutoff up to date.
    fn prune(&mut self) {
        if self.k > ALWAYS_SORTED {
            self.candidates
                .sort_unstable_by(|a, b| a.identity.cmp(&b.identity).then(a.distance.total_cmp(&b.distance)));
            self.candidates.dedup_by_key(|neighbour| neighbour.identity);
            self.candidates.sort_unstable_by(|a, b| precedes(b, a).cmp(&precedes(a, b)));
            self.truncate();
        }
    }

    fn truncate(&mut self) {
        self.candidates.truncate(self.k);
        if self.candidates.len() == self.k {
            self.cutoff = self.candidates.last().map_or(f32::NEG_INFINITY, |last| last.distance);
        }
    }
}

/// Whether `a` ranks before `b`: it is nearer or, at one distance, has the smaller identity.
#[inline]
fn precedes(a: &Neighbour, b: &Neighbour) -> bool {
    a.distance < b.distance || (a.distance == b.distance && a.identity < b.identity)
}
