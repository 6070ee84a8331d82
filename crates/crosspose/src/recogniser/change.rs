//! One change to a gallery, with the upkeep that every change needs.

use std::sync::Arc;

use crosspose_core::Progress;
use crosspose_dataset::canonical_name;
use crosspose_gallery::Writer;

use super::Recogniser;
use super::state::State;
use crate::error::Result;
use crate::identification::{gather_evidence, stranger_templates};
use crate::job::gallery_progress;
use crate::model::Model;

/// Up to this many identities, every change gathers the evidence again, since each one then counts and it costs little.
const SMALL_GALLERY: usize = 64;

/// A change that is under way. No other writer can change the model or the state before it ends.
pub(super) struct Change<'a> {
    pub writer: Writer<'a>,
    pub model: Arc<Model>,
    pub state: State,
}

impl Recogniser {
    /// Does all of `work` or none of it, and brings the decision's state up to date in the same commit.
    pub(super) fn change<T>(
        &self,
        progress: Progress<'_>,
        work: impl FnOnce(&mut Change<'_>) -> Result<T>,
    ) -> Result<T> {
        let storing = gallery_progress(progress, "storing templates");
        let writer = self.gallery.write(&storing)?;
        let model = self.model_of(writer.snapshot())?;
        let state = State::of(writer.snapshot(), self.gallery.location())?;
        let mut change = Change { writer, model, state };
        change.make_names_canonical()?;
        let result = work(&mut change)?;
        change.refresh_evidence()?;
        change.writer.set_decision(&change.state.to_bytes())?;
        change.writer.commit()?;
        Ok(result)
    }
}

impl Change<'_> {
    /// Format 1 kept names as they were written, so one name may be there in two Unicode forms. Those are merged.
    fn make_names_canonical(&mut self) -> Result<()> {
        if !self.state.has_canonical_names {
            for (name, _) in self.writer.snapshot().identities()? {
                if canonical_name(&name) != name {
                    self.writer.rename(&name, &canonical_name(&name))?;
                }
            }
            self.state.has_canonical_names = true;
        }
        Ok(())
    }

    fn refresh_evidence(&mut self) -> Result<()> {
        let snapshot = self.writer.snapshot();
        let counts = snapshot.counts();
        if counts.identities <= SMALL_GALLERY || self.state.evidence_for(counts).is_none() {
            let strangers = stranger_templates(&self.model, snapshot)?;
            self.state.evidence = Some((counts, gather_evidence(&self.model, snapshot, strangers.rows())?));
        }
        Ok(())
    }
}
