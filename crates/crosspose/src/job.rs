use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crosspose_core::Progress;
use crosspose_features::{Extractor, Recipe};

use crate::error::Error;

/// How a job meets the world. Nothing here changes its results, apart from the samples that it may skip.
#[derive(Clone)]
pub struct Job<'a> {
    /// Told of each step.
    pub progress: Progress<'a>,
    /// A network's file or folder, in place of its usual place.
    pub weights: Option<PathBuf>,
    /// If given, a sample that cannot be read is passed here and left out, instead of ending the job.
    pub skip_broken: Option<&'a (dyn Fn(&Error) + Sync)>,
    /// Kept from one use of the job to the next.
    pub networks: Networks,
}

/// The networks that were last loaded, so that the same features do not load them again. Clones share them.
#[derive(Clone, Default)]
pub struct Networks(Arc<Mutex<Vec<Arc<Extractor>>>>);

/// Enough for a service that alternates between a few models.
const KEPT_RECIPES: usize = 4;

impl Default for Job<'_> {
    fn default() -> Self {
        Self { progress: Progress::SILENT, weights: None, skip_broken: None, networks: Networks::default() }
    }
}

impl Job<'_> {
    pub(crate) fn extractor(&self, recipe: &Recipe) -> Result<Arc<Extractor>, Error> {
        let last = || self.networks.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(extractor) = last().iter().find(|extractor| extractor.recipe() == recipe) {
            return Ok(extractor.clone());
        }
        let report = |done: u64, total: u64| {
            drop(self.progress.step("downloading weights (KiB)", done as usize >> 10, total as usize >> 10))
        };
        let extractor = Arc::new(Extractor::new(recipe, self.weights.as_deref(), &report)?);
        let mut kept = last();
        kept.insert(0, extractor.clone());
        kept.truncate(KEPT_RECIPES);
        Ok(extractor)
    }

    /// Ends the job with `error`, unless broken samples are skipped.
    pub(crate) fn skip(&self, error: Error) -> Result<(), Error> {
        match self.skip_broken {
            Some(report) => report(&error),
            None => return Err(error),
        }
        Ok(())
    }
}
