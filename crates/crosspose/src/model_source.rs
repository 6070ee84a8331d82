//! Which model to use: a trained one, or one that needs no training.

use std::borrow::Cow;

use crosspose_core::{Report, Rows};
use crosspose_dataset::PoseNames;
use crosspose_features::{Part, Pooling};

use crate::encoder::{Encoder, Metric};
use crate::error::{Error, OptionError, Result};
use crate::feature_choice::FeatureChoice;
use crate::feature_layout::FeatureLayout;
use crate::input::{Input, unlabelled};
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;

/// The model to create a gallery with, or to compare samples by.
#[derive(Debug, Clone, Copy, Default)]
pub enum ModelSource<'a> {
    /// The gallery's own. Where there is none yet, ready vectors are compared by cosine.
    #[default]
    Default,
    /// A model that was trained.
    Trained(&'a Model),
    /// Faces are found, aligned and embedded by a face network, with no training.
    Faces,
    /// Whole pictures are compared by the cosine of DINOv2's class token, with no training. The rest of `auto`'s
    /// features are computed too, so that a gallery can learn from them later.
    Objects,
}

impl<'a> From<Option<&'a Model>> for ModelSource<'a> {
    fn from(model: Option<&'a Model>) -> Self {
        model.map_or(Self::Default, Self::Trained)
    }
}

impl<'a> ModelSource<'a> {
    /// The source that a user's options choose. At most one may be given.
    pub fn choose(model: Option<&'a Model>, faces: bool, objects: bool) -> Result<Self> {
        match (model, faces, objects) {
            (_, false, false) => Ok(model.into()),
            (None, true, false) => Ok(Self::Faces),
            (None, false, true) => Ok(Self::Objects),
            (None, true, true) => Err(OptionError::Conflict { name: "faces", other: "objects" }.into()),
            (Some(_), ..) => {
                Err(OptionError::Conflict { name: "model", other: if faces { "faces" } else { "objects" } }.into())
            }
        }
    }

    /// The model for images, or for ready vectors of `vector_width` values.
    pub fn model(self, vector_width: Option<usize>, job: &Job<'_>) -> Result<Cow<'a, Model>> {
        let mut features = match self {
            Self::Trained(model) => return Ok(Cow::Borrowed(model)),
            Self::Default if vector_width.is_none() => return Err(Error::NoModel),
            Self::Default => FeatureChoice::default(),
            Self::Faces => FeatureChoice::named("face"),
            Self::Objects => FeatureChoice::named("dinov2"),
        };
        let no_samples = match vector_width {
            Some(0) => return Err(crosspose_core::Error::NoFeatures.into()),
            Some(width) => Input::with_vectors(unlabelled(0), Rows::new(&[], width))?,
            None => Input::images(unlabelled(0)),
        };
        if matches!(self, Self::Objects) && vector_width.is_none() {
            features.options.pooling = Some(Pooling::Stripes);
        }
        let (layout, _) = features.open(&no_samples, &[], job)?;
        Ok(Cow::Owned(untrained(&layout, PoseNames::default())))
    }

    /// Fails if a gallery whose model is `own` does not compare the subjects that this source names.
    pub(crate) fn require_subjects(self, own: &Model) -> Result<()> {
        let features = own.features();
        let has_dinov2 =
            features.recipe().is_some_and(|recipe| recipe.parts.iter().any(|part| matches!(part, Part::Dinov2 { .. })));
        let wanted = match self {
            Self::Faces if !features.finds_faces() => "faces",
            Self::Objects if features.finds_faces() || !has_dinov2 => "objects",
            _ => return Ok(()),
        };
        Err(Error::OtherSubjects { features: features.to_string(), wanted })
    }
}

/// The model that compares these features by cosine.
pub(crate) fn untrained(layout: &FeatureLayout, poses: PoseNames) -> Model {
    let features = layout.space(Rows::new(&[], layout.width()));
    let encoder =
        Encoder { features, poses, estimates_poses: false, layer: None, metric: Metric::Cosine(layout.cosine_width) };
    Model::new(Method::Cosine, encoder, Report::default())
}
