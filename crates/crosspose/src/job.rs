//! What a job needs from its caller, apart from its input.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crosspose_core::{Progress, Step};
use crosspose_features::{Extractor, Recipe, Weights};

use crate::error::{Error, Result};

/// The stage at which a change is made, but what it removed cannot be erased yet.
pub const WAITING_TO_ERASE: &str = "the change is made; waiting for earlier searches to end, to erase what it removed";
/// Enough for a service that alternates between a few models.
const KEPT_RECIPES: usize = 4;

/// Where a job reports, where it finds its networks, and what it does with a broken sample.
#[derive(Clone)]
pub struct Job<'a> {
    /// Is told of each step, and can cancel.
    pub progress: Progress<'a>,
    /// The user's own files of weights. By default those that the variables `CROSSPOSE_WEIGHTS`,
    /// `CROSSPOSE_FACE_DETECTOR` and `CROSSPOSE_FACE_NETWORK` name.
    pub weights: Weights,
    /// If given, a sample that cannot be read is passed here and left out, instead of ending the job.
    pub skip_broken: Option<&'a (dyn Fn(&Error) + Sync)>,
    /// The networks that are loaded already.
    pub networks: Networks,
}

/// The networks that were last loaded, so that the same features do not load them again. Clones share them.
#[derive(Clone, Default)]
pub struct Networks(Arc<Mutex<Vec<Arc<Extractor>>>>);

impl Default for Job<'_> {
    fn default() -> Self {
        let path = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let weights = Weights {
            paths: path("CROSSPOSE_WEIGHTS").into_iter().collect(),
            face_detector: path("CROSSPOSE_FACE_DETECTOR"),
            face_network: path("CROSSPOSE_FACE_NETWORK"),
        };
        Self { progress: Progress::SILENT, weights, skip_broken: None, networks: Networks::default() }
    }
}

impl Job<'_> {
    /// Uses these files of weights, and keeps its own where none is given.
    #[must_use]
    pub fn with_weights(self, given: Weights) -> Self {
        let weights = Weights {
            paths: if given.paths.is_empty() { self.weights.paths } else { given.paths },
            face_detector: given.face_detector.or(self.weights.face_detector),
            face_network: given.face_network.or(self.weights.face_network),
        };
        Self { weights, ..self }
    }

    pub(crate) fn extractor(&self, recipe: &Recipe) -> Result<Arc<Extractor>> {
        let lock = || self.networks.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(extractor) = lock().iter().find(|extractor| extractor.recipe() == recipe) {
            return Ok(extractor.clone());
        }
        // No lock is held while loading, since a thread that waits for rayon meanwhile may take up another job.
        let extractor = Arc::new(Extractor::new(recipe, Some(&self.weights), &download_progress(self.progress))?);
        let mut kept = lock();
        kept.retain(|other| other.recipe() != recipe);
        kept.insert(0, extractor.clone());
        kept.truncate(KEPT_RECIPES);
        Ok(extractor)
    }

    /// Ends the job with `error`, unless broken samples are skipped.
    pub(crate) fn skip(&self, error: Error) -> Result<()> {
        match self.skip_broken {
            Some(report) => report(&error),
            None => return Err(error),
        }
        Ok(())
    }
}

/// Passes on the bytes of a download.
pub(crate) fn download_progress(progress: Progress<'_>) -> impl Fn(u64, u64) -> ControlFlow<()> {
    move |done, total| {
        let [done, total] = [done, total].map(|bytes| (bytes >> 10) as usize);
        (progress.0)(Step { stage: "downloading weights (KiB)", done, total })
    }
}

/// Passes on a gallery's steps. Its work is called `stage`.
pub(crate) fn gallery_progress(
    progress: Progress<'_>,
    stage: &'static str,
) -> impl Fn(crosspose_gallery::Step) -> ControlFlow<()> {
    use crosspose_gallery::Step::{WaitingForReaders, WaitingForWriter, Working};
    move |step| {
        (progress.0)(match step {
            Working { done, total } => Step { stage, done, total },
            WaitingForWriter => Step { stage: "waiting for another change to end", done: 0, total: 0 },
            WaitingForReaders => Step { stage: WAITING_TO_ERASE, done: 0, total: 0 },
        })
    }
}
