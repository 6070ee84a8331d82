//! From labelled samples to a model.

use crosspose_auto::Calibration;
use crosspose_core::{CowRows, Fitted, Mat, MatRef, TrainingSet};
use crosspose_dataset::{PoseNames, Split};
use crosspose_features::Part;

use crate::decision::Rule;
use crate::error::{Error, Result};
use crate::feature_choice::FeatureChoice;
use crate::feature_space::FeatureReader;
use crate::input::Input;
use crate::job::Job;
use crate::learned::Learned;
use crate::method::Method;
use crate::model::Model;
use crate::settings::Settings;

/// Everything that decides a model, apart from its data.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Training {
    /// What to learn.
    pub method: Method,
    /// The method's options.
    pub settings: Settings,
    /// The features.
    pub features: FeatureChoice,
    /// How poses become angles.
    pub poses: PoseNames,
    /// By default [`Rule::USUAL`] for `auto`, and none for the other methods, which a false accept rate makes fit
    /// several times more.
    pub rule: Option<Rule>,
}

impl Training {
    /// Learns from the input's training rows, or from all of them if it has no splits.
    pub fn train(&self, input: &Input, job: &Job<'_>) -> Result<Model> {
        let (method, rows) = (self.method, input.listing.select(Split::Train)?);
        self.settings.check(&[method])?;
        self.check_labels(method, input, &rows)?;
        input.check(&rows, job)?;
        let features = self.features.or_default_for(method, input);
        let reader = features.open(input, &rows, job)?;
        let batch = reader.read(input, &rows, &|row| features.treatment(input, row), job)?;
        self.fit(method, input, &reader, &batch.rows, batch.features, job)
    }

    /// Finds what would stop the fit and needs no features to find.
    pub(crate) fn check_labels(&self, method: Method, input: &Input, rows: &[usize]) -> Result<()> {
        self.rule.map(Rule::checked).transpose()?;
        if matches!(self.rule, Some(Rule::FalseAcceptRate(_))) && !method.has_steady_scale(&self.settings) {
            let mend = if self.settings.no_unit_length { "without --no-unit-length" } else { "--with unit-length" };
            return Err(Error::Options(format!(
                "{method}'s distances grow with its training set, so a threshold found on part of it would be wrong; with --far, \
                 keep templates at unit length ({mend}), or use auto"
            )));
        }
        if method == Method::Nearest {
            return Ok(());
        }
        let blank = Mat::zeros(rows.len(), 1);
        let data = self.label(method, input, rows, blank.as_ref())?;
        let check = || {
            if method.pose_use().required {
                let regions = self.settings.limit_regions(&data)?.regions()?;
                method.pose_use().frontal.then(|| regions.frontal()).transpose()?;
            }
            if method == Method::Pca { Ok(()) } else { data.require_matched_pairs() }
        };
        check().map_err(|error| Error::from(error).at(input.listing.whole()))
    }

    fn label<'a>(
        &self,
        method: Method,
        input: &Input,
        rows: &[usize],
        samples: MatRef<'a, f64>,
    ) -> Result<TrainingSet<'a>> {
        let identities =
            rows.iter().map(|&row| input.listing.identity(row)).collect::<crosspose_dataset::Result<Vec<_>>>()?;
        let blame = |error| Error::from(error).at(input.listing.whole());
        let data = TrainingSet::new(samples, identities).map_err(blame)?;
        let poses = match rows.iter().map(|&row| input.pose(row, &self.poses)).collect::<Result<Vec<_>>>() {
            Err(_) if !method.pose_use().required => return Ok(data),
            poses => poses?,
        };
        match poses.iter().position(Option::is_none) {
            None => data.with_poses(&poses.into_iter().flatten().collect::<Vec<_>>()).map_err(blame),
            Some(missing) if method.pose_use().required && poses.iter().any(Option::is_some) => {
                let problem = format!("there is no pose, and {method} needs that of every training sample");
                Err(input.listing.place(rows[missing]).invalid(problem).into())
            }
            Some(_) => Ok(data),
        }
    }

    pub(crate) fn fit(
        &self,
        method: Method,
        input: &Input,
        reader: &FeatureReader,
        rows: &[usize],
        features: CowRows<'_>,
        job: &Job<'_>,
    ) -> Result<Model> {
        let (space, calibrates) = (reader.space(features.rows()), matches!(self.rule, Some(Rule::FalseAcceptRate(_))));
        if method == Method::Nearest && (!calibrates || rows.is_empty()) {
            let mut model = Model::new(method, space.clone(), self.poses.clone(), Learned::nearest(space.width()));
            model.decision.rule = self.rule;
            return Ok(model);
        }
        let samples = space.weigh(features).rows().to_f64();
        // As in the paper, each landmark's descriptor is learned apart.
        let landmarks = match space.recipe().map(|recipe| &recipe.parts[..]) {
            Some([Part::Sift { landmarks, .. }]) => *landmarks,
            _ => None,
        };
        let settings =
            Settings { blocks: self.settings.blocks.or(landmarks), layout: reader.layout(), ..self.settings.clone() };
        let (data, blame) =
            (self.label(method, input, rows, samples.as_ref())?, |error| Error::from(error).at(input.listing.whole()));
        let fit = |data: &TrainingSet<'_>| method.fit(&settings, data, job.progress);
        let Fitted { model, report } = fit(&data).map_err(blame)?;
        let mut report = report.with("training samples", data.len()).with("training identities", data.identity_count());
        let unplaced = rows.iter().find(|&&row| !matches!(input.pose(row, &self.poses), Ok(Some(_))));
        if let Some(&row) = unplaced.filter(|_| rows.iter().any(|&row| input.listing.records()[row].pose.is_some())) {
            report = report.with("poses", format_args!("ignored, since {} has no angle", input.listing.name(row)));
        }

        let mut model = Model::new(method, space, self.poses.clone(), Fitted { model, report });
        model.decision.rule = self.rule.or(model.decision.rule);
        if calibrates && method != Method::Auto {
            model.decision.calibration =
                Calibration::by_validation(&data, |fold| Ok(fit(fold)?.model)).map_err(blame)?;
        }
        Ok(model)
    }
}
