//! What a gallery stores for its decisions and its learning.

use std::path::Path;

use crosspose_decision::{Evidence, Rule};
use crosspose_gallery::{Counts, Problem, Snapshot, redacted};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Evidence stands until the number of identities or of samples has changed by one part in this many.
const TOLERATED_CHANGE: usize = 8;

/// The default is the state of a new gallery, and of one in format 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The rule that replaces the model's.
    pub rule: Option<Rule>,
    /// How strangers score, and the gallery's size when that was gathered.
    pub evidence: Option<(Counts, Evidence)>,
    /// Whether every name is known to be in its canonical form.
    pub has_canonical_names: bool,
    /// The number of changes that have removed samples.
    pub removals: u64,
    /// Present once the gallery has learned.
    pub layer: Option<LayerHistory>,
}

/// What a gallery's own layer was learned from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct LayerHistory {
    /// The fingerprint of the model that the gallery was created with.
    pub first_fingerprint: u64,
    /// The layer may hold the samples up to this id, and holds no later one. It is 0 if there is no layer any more.
    pub last_sample: u64,
    /// The number of samples that the gallery had then.
    pub samples: usize,
    /// Whether one of those has been removed since.
    pub holds_removed: bool,
    /// Whether one of them has been given to another identity since.
    pub holds_relabelled: bool,
}

impl State {
    pub fn of(snapshot: &Snapshot<'_>, location: &Path) -> Result<Self> {
        if snapshot.decision().is_empty() {
            return Ok(Self::default());
        }
        rmp_serde::from_slice(snapshot.decision()).map_err(|error| {
            let problem = Problem::Unsupported(format!("its decisions need a newer crosspose ({error})"));
            crosspose_gallery::Error { location: redacted(location), problem }.into()
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a state is plain data")
    }

    /// The stored evidence, if it still holds for a gallery of this size.
    pub fn evidence_for(&self, now: Counts) -> Option<&Evidence> {
        let (then, evidence) = self.evidence.as_ref()?;
        let is_alike = |then: usize, now: usize| then.abs_diff(now) * TOLERATED_CHANGE <= then;
        (is_alike(then.identities, now.identities)
            && is_alike(then.samples, now.samples)
            && then.strangers == now.strangers)
            .then_some(evidence)
    }
}
