//! From labelled samples to a model.

use crosspose_core::{Fitted, Mat, MatRef, Progress, Report, Rows, TrainingSet};
use crosspose_dataset::{PoseNames, Split};
use crosspose_decision::Rule;
use crosspose_features::Part;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calibration::{calibrate, keep_cohort};
use crate::encoder::{Encoder, Metric};
use crate::error::{Error, Result};
use crate::examples::{Example, Examples};
use crate::extraction::{Purpose, read};
use crate::feature_choice::FeatureChoice;
use crate::feature_layout::FeatureLayout;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
use crate::observation::Observation;
use crate::options::{Declaration, Declared, Options, declarations_of};
use crate::rule::{RuleOptions, checked};
use crate::settings::Settings;

/// Everything that decides a model, apart from its data.
#[derive(Debug, Clone, PartialEq)]
pub struct Training {
    /// What to learn.
    pub method: Method,
    /// The methods' parameters.
    pub settings: Settings,
    /// The features.
    pub features: FeatureChoice,
    /// How poses become angles.
    pub poses: PoseNames,
    /// The rule that the model's decisions follow.
    pub rule: Rule,
    /// Whether a false accept rate is calibrated on held-out identities, which takes three more fits. Without that,
    /// decisions are more cautious.
    pub calibrate: bool,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            method: Method::default(),
            settings: Settings::default(),
            features: FeatureChoice::default(),
            poses: PoseNames::default(),
            rule: Rule::default(),
            calibrate: true,
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct PoseOptions {
    /// Named poses from one side to the other, such as left,front,right.
    pose_order: Vec<String>,
    /// The frontal pose. By default 0 degrees, or of named poses "front", "frontal" or the middle one.
    frontal: Option<String>,
}

impl Declared for Training {
    fn declarations() -> Vec<Declaration> {
        let poses = declarations_of::<PoseOptions>("Pose options");
        [RuleOptions::declarations(), poses, FeatureChoice::declarations(), Settings::declarations()].concat()
    }
}

impl Training {
    /// The training that options choose, with settings for all of `methods`. Its own method is the first.
    pub fn configure(methods: &[Method], options: &Options) -> Result<Self> {
        let PoseOptions { pose_order, frontal } = options.read()?;
        Ok(Self {
            method: methods.first().copied().unwrap_or_default(),
            settings: Settings::configure(methods, options)?,
            features: options.read()?,
            poses: PoseNames::new(&pose_order, frontal.as_deref()).map_err(Error::Poses)?,
            rule: RuleOptions::configure(options)?.unwrap_or_default(),
            calibrate: true,
        })
    }

    /// Learns from the input's training rows, or from all of them if it has no splits. Where faces are looked for, a
    /// picture in which none stands out is left out, and the report counts it.
    pub fn train(&self, input: &Input, job: &Job<'_>) -> Result<Model> {
        let rows = input.listing.select(Split::Train)?;
        self.check(input, &rows)?;
        input.require_images(&rows, job)?;
        let features = self.features.or_default_for(self.method, input);
        let (layout, extractor) = features.open(input, &rows, job)?;
        let batch =
            read(input, &rows, extractor.as_deref(), Purpose::Study, &|row| features.resolution(input, row), job)?;
        if batch.rows.is_empty() {
            return Err(input.listing.whole().invalid("no picture has one face that stands out").into());
        }
        let label = |(subject, &row)| Example::of_row(input, row, &self.poses, batch.observation(input, subject));
        let labels = batch.rows.iter().enumerate().map(label).collect::<Result<_>>()?;
        let examples = Examples { features: batch.features.rows().into(), labels };

        let fit = || self.with_decisions(self.fit(&layout, &examples, job.progress)?, &layout, &examples, job.progress);
        let mut model = fit().map_err(|error| error.at(input.listing.whole()))?;
        if let Some(&row) = batch.faceless.first() {
            let left_out = format!("{}, such as {}", batch.faceless.len(), input.listing.name(row));
            model.report = model.report.with("pictures with no clear face", left_out);
        }
        let unposed = examples.poses(true).iter().position(Option::is_none);
        if let Some(subject) = unposed.filter(|_| rows.iter().any(|&row| input.listing.records()[row].pose.is_some())) {
            let reason = format!("ignored, since {} has no angle", input.listing.name(batch.rows[subject]));
            model.report = model.report.with("poses", reason);
        }
        Ok(model)
    }

    /// Learns from features that are in memory, with no calibration.
    pub fn fit_vectors(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> crosspose_core::Result<Model> {
        let layout = FeatureLayout::of_vectors(data.width());
        let Fitted { model: layer, report } = self.settings.fit(self.method, &[], data, progress)?;
        let encoder = Encoder { layer, ..self.unfitted(&layout, Rows::new(&[], data.width())) };
        Ok(Model::new(self.method, encoder, report))
    }

    /// Finds what would stop the fit on `rows` and needs no features to find.
    pub(crate) fn check(&self, input: &Input, rows: &[usize]) -> Result<()> {
        checked(self.rule)?;
        self.settings.check(self.method)?;
        let labels = rows
            .iter()
            .map(|&row| Example::of_row(input, row, &self.poses, Observation::default()))
            .collect::<Result<Vec<_>>>()?;
        if !self.method.learns() {
            return Ok(());
        }
        let pose_use = self.method.pose_use();
        let mut checks_poses = pose_use.required;
        if pose_use.required {
            rows.iter().try_for_each(|&row| input.pose(row, &self.poses).map(drop))?;
            match labels.iter().position(|label| label.pose.is_none()) {
                Some(_) if self.features.finds_faces(input) => checks_poses = false,
                Some(missing) if labels.iter().any(|label| label.pose.is_some()) => {
                    let problem = format!("there is no pose, and {} needs that of every training sample", self.method);
                    return Err(input.listing.place(rows[missing]).invalid(problem).into());
                }
                _ => {}
            }
        }
        let blank = Mat::zeros(rows.len(), 1);
        let check = || {
            let data = training_set(blank.as_ref(), &labels)?;
            if checks_poses {
                let regions = self.settings.limit_regions(&data)?.regions()?;
                pose_use.frontal.then(|| regions.frontal()).transpose()?;
            }
            if self.method == Method::Pca { Ok(()) } else { data.require_matched_pairs() }
        };
        check().map_err(|error| Error::from(error).at(input.listing.whole()))
    }

    /// Fits the method. The model knows nothing of strangers yet.
    pub(crate) fn fit(&self, layout: &FeatureLayout, examples: &Examples<'_>, progress: Progress<'_>) -> Result<Model> {
        let mut encoder = self.unfitted(layout, examples.features.rows());
        let mut report = Report::default();
        if self.method.learns() {
            let samples = encoder.features.weighted(examples.features.rows()).rows().to_f64();
            let data = training_set(samples.as_ref(), &examples.labels)?;
            let fitted = self.settings_for(layout).fit(self.method, &layout.blocks, &data, progress)?;
            encoder.layer = fitted.model;
            encoder.estimates_poses = examples.poses(true) != examples.poses(false);
            report =
                fitted.report.with("training samples", data.len()).with("training identities", data.identity_count());
        }
        let mut model = Model::new(self.method, encoder, report);
        model.rule = self.rule;
        Ok(model)
    }

    /// Adds what its rule needs to a model that [`Self::fit`] made of the same examples.
    pub(crate) fn with_decisions(
        &self,
        mut model: Model,
        layout: &FeatureLayout,
        examples: &Examples<'_>,
        progress: Progress<'_>,
    ) -> Result<Model> {
        if let Rule::FalseAcceptRate(_) = self.rule {
            keep_cohort(&mut model, examples)?;
            if self.calibrate {
                calibrate(&mut model, examples, |fold, progress| self.fit(layout, fold, progress), progress)?;
            }
        }
        Ok(model)
    }

    fn unfitted(&self, layout: &FeatureLayout, features: Rows<'_>) -> Encoder {
        let mut space = layout.space(features);
        let metric = if self.method == Method::Cosine { Metric::Cosine(layout.cosine_width) } else { Metric::Distance };
        // The angle within one run of values does not depend on its scale.
        if metric == Metric::Cosine(space.groups[0].length) {
            space.groups.iter_mut().for_each(|group| group.scale = 1.0);
        }
        Encoder { features: space, poses: self.poses.clone(), estimates_poses: false, layer: None, metric }
    }

    /// As in the ADPR paper, each landmark's descriptor is learned apart.
    fn settings_for(&self, layout: &FeatureLayout) -> Settings {
        let mut settings = self.settings.clone();
        if let Some([Part::Sift { landmarks, .. }]) = layout.recipe.as_ref().map(|recipe| &recipe.parts[..]) {
            settings.adpr.blocks = settings.adpr.blocks.or(*landmarks);
            settings.dpfd.blocks = settings.dpfd.blocks.or(*landmarks);
        }
        settings
    }
}

/// The samples with their identities, and with their poses if every one has a pose.
fn training_set<'a>(samples: MatRef<'a, f64>, labels: &[Example<'_>]) -> crosspose_core::Result<TrainingSet<'a>> {
    let data = TrainingSet::new(samples, labels.iter().map(|label| label.identity))?;
    match labels.iter().map(|label| label.degrees(true)).collect::<Option<Vec<f64>>>() {
        Some(poses) => data.with_poses(&poses),
        None => Ok(data),
    }
}
