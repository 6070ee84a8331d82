//! The camera rule of person re-identification (Zheng et al., Market-1501, 2015).

/// The camera of each gallery row and of each probe, as the caller's numbers.
///
/// Under the camera rule, a probe is not compared with the gallery rows that have both its identity and its camera.
/// Ranks then count gallery rows instead of identities, as in torchreid.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cameras {
    /// One for each gallery row. None if it is not known.
    pub gallery: Vec<Option<usize>>,
    /// One for each probe. None if it is not known.
    pub probes: Vec<Option<usize>>,
}

impl Cameras {
    /// Whether one known camera took both the probe and the gallery row.
    pub fn are_same(&self, probe: usize, row: usize) -> bool {
        self.probes[probe].is_some() && self.probes[probe] == self.gallery[row]
    }
}
