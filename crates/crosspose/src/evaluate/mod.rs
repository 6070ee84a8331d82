//! Training and testing methods on a protocol, through the same code as `train`, `enroll` and `identify`.

mod comparison;
mod experiment;
mod labels;
mod leaks;
mod mistakes;
mod options;
mod readings;
mod scores;
mod splits;
mod trained;

use std::path::PathBuf;

use crosspose_eval::{Mistake, Summary};
use serde::Serialize;

pub(crate) use self::comparison::Comparison;
pub use self::experiment::{Conditions, Experiment, Run};
pub use self::scores::import_scores;
pub use self::splits::{GalleryPose, Splitting};
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::training::Training;

/// What to evaluate, and how.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// By default the one in `training`. The yardsticks `nearest` and `cosine` are always added.
    pub methods: Vec<Method>,
    /// The settings and features that all methods share.
    pub training: Training,
    /// For input with no `split` column.
    pub splitting: Splitting,
    /// What the probes are denied.
    pub conditions: Conditions,
    /// A folder to write every score to.
    pub scores: Option<PathBuf>,
    /// How many of the first method's worst mistakes to collect, with thumbnails.
    pub mistakes: usize,
}

/// The size of a protocol: of its first split, where there are several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Sizes {
    /// The number of splits.
    pub splits: usize,
    /// Training samples.
    pub train: usize,
    /// Enrolled samples.
    pub gallery: usize,
    /// Probes.
    pub probes: usize,
    /// Enrolled identities.
    pub gallery_identities: usize,
    /// Test identities that also train.
    pub shared_identities: usize,
}

/// Results for each method.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Evaluation {
    /// In the order asked for.
    pub results: Vec<Summary>,
    /// None for imported scores.
    pub protocol: Option<Sizes>,
    /// What a reader should know of the protocol.
    pub notes: Vec<String>,
    /// The first method's worst mistakes in the first split.
    #[serde(skip)]
    pub mistakes: Vec<Mistake>,
}

impl Plan {
    /// Checks the splits, reads the features once, and then trains and tests each method on each split.
    pub fn evaluate(&self, input: &Input, job: &Job<'_>) -> Result<Evaluation> {
        let protocols = self.splitting.protocols(input, &self.training.poses)?;
        let asked = if self.methods.is_empty() { &[self.training.method] } else { &self.methods[..] };
        let mut methods = Vec::new();
        for &method in asked.iter().chain(&[Method::Nearest, Method::Cosine]) {
            if !methods.contains(&method) {
                methods.push(method);
            }
        }
        for protocol in &protocols {
            for &method in &methods {
                if method.learns() && protocol.train.is_empty() {
                    let problem = format!("no row has the split \"train\", which {method} needs");
                    return Err(input.listing.whole().invalid(problem).into());
                }
                Training { method, ..self.training.clone() }.check(input, &protocol.train)?;
            }
        }
        if let Some(folder) = &self.scores {
            std::fs::create_dir_all(folder).map_err(crosspose_dataset::Error::io(folder))?;
        }

        // The methods share their features, which by default are those of `auto` if it is among them.
        let training = Training {
            method: if methods.contains(&Method::Auto) { Method::Auto } else { methods[0] },
            ..self.training.clone()
        };
        let experiment = Experiment::prepare(input, protocols, &training, self.conditions, job)?;
        let sizes = experiment.sizes();
        let mut evaluation =
            Evaluation { protocol: Some(sizes), notes: self.notes(input, sizes), ..Evaluation::default() };
        evaluation.notes.push(format!("Each sample is {}.", experiment.describe_features()));
        if experiment.faceless() > 0 {
            evaluation.notes.push(format!(
                "No face stood out in {} pictures. They do not train, and count as failures in the gallery and as probes.",
                experiment.faceless()
            ));
        }
        for method in methods {
            let run = experiment.run(method, &self.training.settings, self.scores.as_deref(), job)?;
            if evaluation.results.is_empty() {
                evaluation.mistakes = mistakes::worst(input, &experiment.protocols()[0], &run.trials[0], self.mistakes);
            }
            evaluation.results.push(run.summary);
        }
        let Summary { probes, probes_without_mate, .. } = evaluation.results[0];
        if probes_without_mate > 0 {
            evaluation.notes.push(format!(
                "{probes_without_mate} of {probes} probes have no mate in the gallery. They count in the verification \
                 and open-set rates, not in the ranks."
            ));
        } else {
            evaluation.notes.push(
                "Decisions are counted with each half of the gallery in turn, so that there are strangers.".into(),
            );
        }
        Ok(evaluation)
    }

    fn notes(&self, input: &Input, sizes: Sizes) -> Vec<String> {
        let Sizes { splits, train, gallery, probes, gallery_identities, shared_identities } = sizes;
        let counts = format!(
            "{train} training samples, a gallery of {gallery} ({gallery_identities} identities), {probes} probes."
        );
        let seed = self.splitting.random.seed;
        let random = format!("{splits} random splits by identity (seed {seed}). The first has {counts}");
        let low = |factor| format!("Probes and non-frontal training images are at 1/{factor} of their resolution.");
        [
            Some(if input.listing.has_splits() { counts } else { random }),
            (shared_identities > 0).then(|| format!("Training also sees {shared_identities} of the test identities.")),
            self.conditions.downscale.map(low),
            self.conditions.withhold_poses.then(|| "The probes' poses were withheld.".into()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}
