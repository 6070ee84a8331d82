use std::path::PathBuf;

use crosspose_core::Progress;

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
}

impl Default for Job<'_> {
    fn default() -> Self {
        Self { progress: Progress::SILENT, weights: None, skip_broken: None }
    }
}

impl Job<'_> {
    /// Ends the job with `error`, unless broken samples are skipped.
    pub(crate) fn skip(&self, error: Error) -> Result<(), Error> {
        match self.skip_broken {
            Some(report) => report(&error),
            None => return Err(error),
        }
        Ok(())
    }
}
