//! The small record that every transaction reads first, and every change rewrites.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Problem, StoreResult};
use crate::sample::Counts;

/// Names one state of a gallery. It differs after any change, and for another file put in the gallery's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Revision {
    /// Tells files apart.
    pub(crate) origin: u64,
    /// Tells the states of one file or database apart.
    pub(crate) stamp: u64,
}

/// A summary of a gallery.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct State {
    /// Drawn at random by every change.
    pub stamp: u64,
    pub counts: Counts,
    /// The greatest id that was ever given to a sample.
    pub last_id: u64,
    pub fingerprint: u64,
    pub model_checksum: u64,
    pub decision_checksum: u64,
    /// The keys of identities and the ids of samples that were removed, and may not be erased yet.
    pub unerased: BTreeSet<i64>,
}

impl State {
    /// The state of a gallery with no samples and no decision.
    pub fn empty(fingerprint: u64, model_checksum: u64) -> Self {
        Self {
            stamp: random_stamp(),
            counts: Counts::default(),
            last_id: 0,
            fingerprint,
            model_checksum,
            decision_checksum: xxh3_64(&[]),
            unerased: BTreeSet::new(),
        }
    }

    /// A MessagePack map, followed by its checksum.
    pub fn encode(&self) -> Vec<u8> {
        with_checksum(rmp_serde::to_vec_named(self).expect("numbers can be written to memory"))
    }

    pub fn decode(bytes: &[u8]) -> StoreResult<Self> {
        let state = without_checksum(bytes).and_then(|map| rmp_serde::from_slice(map).ok());
        state.ok_or_else(|| Problem::damaged("its state does not match its checksum"))
    }
}

/// `bytes`, followed by their checksum.
pub(crate) fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// What was given to [`with_checksum`], if it is undamaged.
pub(crate) fn without_checksum(bytes: &[u8]) -> Option<&[u8]> {
    let (contents, checksum) = bytes.split_last_chunk()?;
    (xxh3_64(contents) == u64::from_le_bytes(*checksum)).then_some(contents)
}

pub(crate) fn random_stamp() -> u64 {
    // A forked child inherits its parent's random keys, so those alone would repeat.
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
