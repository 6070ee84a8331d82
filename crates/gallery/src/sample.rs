//! Samples, and counts of them.

use std::borrow::Cow;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// One enrolled subject: a face, an object, or a row of the user's vectors.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sample<'a> {
    /// Given by the gallery, and ignored when adding. Ids rise in order of enrolment, and are never used again.
    pub id: u64,
    /// The identity's name.
    pub identity: Cow<'a, str>,
    /// Where the sample came from, for people to read. That file is never needed again.
    pub source: Cow<'a, str>,
    /// The subject's box in its image.
    pub bounds: Option<[f64; 4]>,
    /// The subject's pose, where it is known.
    pub pose: Option<f64>,
    /// A few measures of the picture, which the gallery does not interpret. Empty if they are unknown.
    pub quality: Cow<'a, [f32]>,
    /// What the template was encoded from. Empty if they are not kept, or were not asked for.
    pub features: Cow<'a, [f32]>,
    /// What a search compares. It has the schema's width.
    pub template: Cow<'a, [f32]>,
}

impl Sample<'_> {
    /// A sample that borrows nothing.
    pub fn into_owned(self) -> Sample<'static> {
        Sample {
            id: self.id,
            identity: self.identity.into_owned().into(),
            source: self.source.into_owned().into(),
            bounds: self.bounds,
            pose: self.pose,
            quality: self.quality.into_owned().into(),
            features: self.features.into_owned().into(),
            template: self.template.into_owned().into(),
        }
    }
}

/// What an enrolment did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Added {
    /// Samples that are new.
    pub samples: usize,
    /// Samples that were left out, because their identity already had their template.
    pub duplicates: usize,
}

impl AddAssign for Added {
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.duplicates += other.duplicates;
    }
}

/// How much a gallery holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Enrolled identities.
    pub identities: usize,
    /// The samples of those identities.
    pub samples: usize,
    /// The samples of known strangers.
    pub strangers: usize,
}
