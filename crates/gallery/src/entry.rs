//! A sample as both stores keep it, with its checksums.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Problem, StoreResult};
use crate::sample::Sample;

/// Stands for an identity, and is its name's checksum. It depends on the name alone, so ties between identities are
/// broken alike in every gallery.
pub(crate) fn key(identity: &str) -> i64 {
    xxh3_64(identity.as_bytes()).cast_signed()
}

/// Tells templates apart, and is a template's checksum.
pub(crate) fn digest(template: &[f32]) -> i64 {
    xxh3_64(&to_bytes(template)).cast_signed()
}

/// The values as little-endian bytes.
pub(crate) fn to_bytes(values: &[f32]) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytemuck::cast_slice(values).into();
    }
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The values that little-endian bytes hold.
pub(crate) fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}

/// What format 2 knows of a sample beyond format 1.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Details {
    stranger: bool,
    bounds: Option<[f64; 4]>,
    pose: Option<f64>,
    quality: Vec<f32>,
    features_digest: Option<i64>,
}

/// A row of the table `samples`: all of a sample but its template and features.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub id: i64,
    pub key: i64,
    pub digest: i64,
    /// The checksum of the source and details. The key and digest seed it, so no template can pass to another identity.
    pub seal: i64,
    pub stranger: bool,
    pub identity: String,
    pub source: String,
    /// [`Details`] as a MessagePack array, or nothing if there are none.
    pub details: Vec<u8>,
    /// In a file, the block that holds the template.
    pub block: Option<i64>,
}

/// The checksum for [`Entry::seal`].
pub(crate) fn seal(key: i64, digest: i64, source: &str, details: &[u8]) -> i64 {
    xxh3_64_with_seed(&[source.as_bytes(), details].concat(), key.wrapping_add(digest).cast_unsigned()).cast_signed()
}

fn features_digest(features: &[f32]) -> Option<i64> {
    (!features.is_empty()).then(|| digest(features))
}

impl Entry {
    pub fn new(sample: &Sample<'_>, stranger: bool) -> Self {
        let details = Details {
            stranger,
            bounds: sample.bounds,
            pose: sample.pose,
            quality: sample.quality.to_vec(),
            features_digest: features_digest(&sample.features),
        };
        let details = if details == Details::default() {
            Vec::new()
        } else {
            rmp_serde::to_vec(&details).expect("numbers can be written to memory")
        };
        let key = key(&sample.identity);
        let digest = digest(&sample.template);
        Self {
            id: sample.id.cast_signed(),
            key,
            digest,
            seal: seal(key, digest, &sample.source, &details),
            stranger,
            identity: sample.identity.to_string(),
            source: sample.source.to_string(),
            details,
            block: None,
        }
    }

    /// The identity's name, checked against the key.
    pub fn verified_identity(&self) -> StoreResult<&str> {
        if key(&self.identity) != self.key {
            return Err(Problem::lost_name());
        }
        Ok(&self.identity)
    }

    /// Joins the entry with its template and, if they were read, its features. Fails unless all is as it was written.
    pub fn to_sample(&self, template: Vec<f32>, features: Option<Vec<f32>>) -> StoreResult<Sample<'static>> {
        let mismatch = || Problem::Damaged(format!("sample {} does not match its checksum", self.id));
        if digest(&template) != self.digest || seal(self.key, self.digest, &self.source, &self.details) != self.seal {
            return Err(mismatch());
        }
        let details = match self.details.as_slice() {
            [] => Details::default(),
            bytes => rmp_serde::from_slice(bytes).map_err(|_| mismatch())?,
        };
        let features_match = features.as_deref().is_none_or(|read| features_digest(read) == details.features_digest);
        if !features_match || details.stranger != self.stranger {
            return Err(mismatch());
        }
        Ok(Sample {
            id: self.id.cast_unsigned(),
            identity: self.verified_identity()?.to_owned().into(),
            source: self.source.clone().into(),
            bounds: details.bounds,
            pose: details.pose,
            quality: details.quality.into(),
            features: features.unwrap_or_default().into(),
            template: template.into(),
        })
    }
}

/// A sample on its way into a store.
pub(crate) struct Record<'a> {
    pub entry: Entry,
    pub template: &'a [f32],
    pub features: &'a [f32],
}

impl<'a> Record<'a> {
    pub fn new(sample: &'a Sample<'_>, stranger: bool) -> Self {
        Self { entry: Entry::new(sample, stranger), template: &sample.template, features: &sample.features }
    }

    /// Fails unless the sample is fit for a gallery whose templates have this width.
    pub fn checked(sample: &'a Sample<'_>, stranger: bool, width: usize) -> StoreResult<Self> {
        let all_finite = |values: &[f32]| values.iter().fold(true, |finite, value| finite & value.is_finite());
        if sample.template.len() != width || !all_finite(&sample.template) {
            return Err(Problem::BadTemplate(width));
        }
        let mut geometry = sample.bounds.iter().flatten().chain(&sample.pose);
        if !all_finite(&sample.features) || !geometry.all(|value| value.is_finite()) {
            return Err(Problem::BadSample);
        }
        Ok(Self::new(sample, stranger))
    }
}
