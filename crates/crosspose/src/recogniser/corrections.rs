//! Looking at a gallery's samples, and putting them right.

use std::collections::BTreeMap;

use crosspose_core::Progress;
use crosspose_dataset::canonical_name;
use crosspose_decision::Rule;
use crosspose_gallery::{Added, Sample};
use serde::Serialize;

use super::Recogniser;
use super::change::Change;
use super::state::State;
use crate::answer::whole_pixels;
use crate::error::{Error, Result};
use crate::facts::Facts;
use crate::name;
use crate::rule::checked;

/// One stored sample, without its values.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SampleInfo {
    /// Its number in the gallery, which is never used again.
    pub id: u64,
    /// Its identity. None for a known stranger.
    pub identity: Option<String>,
    /// The path or row that it was enrolled from.
    pub source: String,
    /// Its box there, as `[x, y, width, height]` in pixels.
    #[serde(rename = "box")]
    pub bounds: Option<[i64; 4]>,
}

impl SampleInfo {
    pub(crate) fn of(sample: &Sample<'_>) -> Self {
        let identity = Some(canonical_name(&sample.identity).into());
        Self { id: sample.id, identity, source: sample.source.to_string(), bounds: sample.bounds.map(whole_pixels) }
    }
}

/// What a removal did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Removal {
    /// The number of samples that were erased.
    pub samples: usize,
    /// Whether the layer that the gallery learned still holds a removed sample. [`Recogniser::learn`] erases it there.
    pub needs_learning: bool,
}

impl Removal {
    /// What to tell a user when the gallery needs learning.
    pub const IN_LAYER: &str = "the layer that this gallery learned still holds removed samples, until it learns again";
}

impl Recogniser {
    /// Each identity's number of samples, in order of name.
    pub fn identities(&self) -> Result<BTreeMap<String, usize>> {
        let mut identities = BTreeMap::new();
        for (name, samples) in self.gallery.snapshot()?.identities()? {
            *identities.entry(canonical_name(&name).into()).or_default() += samples;
        }
        Ok(identities)
    }

    /// Visits every identity's samples in order of id, and then those of the known strangers.
    pub fn for_each_sample<E: From<Error> + From<crosspose_gallery::Error>>(
        &self,
        mut visit: impl FnMut(SampleInfo) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let snapshot = self.gallery.snapshot()?;
        snapshot.for_each(|sample| visit(SampleInfo::of(sample)))?;
        snapshot
            .strangers()?
            .iter()
            .try_for_each(|sample| visit(SampleInfo { identity: None, ..SampleInfo::of(sample) }))
    }

    /// Its size, its rule and its model.
    pub fn facts(&self) -> Result<Facts> {
        let snapshot = self.gallery.snapshot()?;
        let model = self.model_of(&snapshot)?;
        let state = State::of(&snapshot, self.gallery.location())?;
        let mut facts = Facts::default();
        facts.add("identities", snapshot.counts().identities);
        facts.add("templates", snapshot.counts().samples);
        facts.add("known strangers", snapshot.counts().strangers);
        facts.add("gallery format", snapshot.format_version());
        if let Some(layer) = state.layer {
            facts.add("layer holds removed samples", layer.holds_removed);
        }
        facts.add_model(&model, state.rule.unwrap_or(model.rule));
        Ok(facts)
    }

    /// Stores the rule that decisions follow from now on, in every process.
    pub fn set_rule(&self, rule: Rule, progress: Progress<'_>) -> Result<()> {
        let rule = checked(rule)?;
        self.change(progress, |change| {
            change.state.rule = Some(rule);
            Ok(())
        })
    }

    /// Erases these identities and these samples, with their features. If one of them is not there, nothing is removed.
    pub fn remove(&self, identities: &[impl AsRef<str>], samples: &[u64], progress: Progress<'_>) -> Result<Removal> {
        let names: Vec<_> = identities.iter().map(|name| canonical_name(name.as_ref())).collect();
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        self.change(progress, |change| {
            let of_identities = change.writer.snapshot().samples_of(&names)?;
            change.note_removal(of_identities.iter().flatten().map(|sample| sample.id).chain(samples.iter().copied()));
            // A sample may belong to one of the identities, and is then removed with it.
            let is_listed = |id: &u64| of_identities.iter().flatten().any(|sample| sample.id == *id);
            let others: Vec<u64> = samples.iter().copied().filter(|id| !is_listed(id)).collect();
            let samples = change.writer.remove_identities(&names)? + change.writer.remove_samples(&others)?;
            Ok(Removal { samples, needs_learning: change.state.layer.is_some_and(|layer| layer.holds_removed) })
        })
    }

    /// Gives one sample to another identity, which need not be enrolled yet.
    pub fn relabel(&self, sample: u64, identity: &str, progress: Progress<'_>) -> Result<Added> {
        let identity = name::checked("identity", identity)?;
        self.change(progress, |change| {
            change.note_relabelling([sample].into_iter());
            Ok(change.writer.relabel(sample, &identity)?)
        })
    }

    /// Gives an identity another name. If that is enrolled, the two are merged.
    pub fn rename(&self, old: &str, new: &str, progress: Progress<'_>) -> Result<Added> {
        let new = name::checked("new", new)?;
        self.change(progress, |change| {
            let old = canonical_name(old);
            let samples = change.writer.snapshot().samples_of(&[&old])?.concat();
            change.note_relabelling(samples.iter().map(|sample| sample.id));
            Ok(change.writer.rename(&old, &new)?)
        })
    }
}

impl Change<'_> {
    fn note_relabelling(&mut self, mut samples: impl Iterator<Item = u64>) {
        if let Some(layer) = &mut self.state.layer {
            layer.holds_relabelled |= samples.any(|id| id <= layer.last_sample);
        }
    }

    fn note_removal(&mut self, mut samples: impl Iterator<Item = u64>) {
        self.state.removals += 1;
        if let Some(layer) = &mut self.state.layer {
            layer.holds_removed |= samples.any(|id| id <= layer.last_sample);
        }
    }
}
