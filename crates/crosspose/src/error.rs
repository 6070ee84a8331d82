//! Why a job cannot be done.

use crosspose_dataset::Place;

/// Why a job cannot be done. Each message names the file, the row where there is one, the cause and the mend. An option
/// is named in backticks, so that a front end can give it its own spelling.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A manifest, folder, vector file, model file or output cannot be used.
    #[error(transparent)]
    File(#[from] crosspose_dataset::Error),
    /// An image, a recipe or a network cannot be used.
    #[error(transparent)]
    Features(#[from] crosspose_features::Error),
    /// Fitting or matching failed.
    #[error(transparent)]
    Method(#[from] crosspose_core::Error),
    /// A gallery cannot be used.
    #[error(transparent)]
    Gallery(#[from] crosspose_gallery::Error),
    /// A protocol or its scores cannot be used.
    #[error(transparent)]
    Evaluation(#[from] crosspose_eval::Error),
    /// An option cannot be used.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// Names of poses cannot be turned into angles, for this reason.
    #[error("{0}")]
    Poses(String),
    /// Images were given with nothing to compare them by.
    #[error(
        "say what to compare: `faces` for people, `objects` for things, `vectors` for your own features, or `model` for a \
         model that you trained"
    )]
    NoModel,
    /// Images were to be enrolled, with no gallery yet and no model.
    #[error("there is no gallery here yet, so {}", Error::NoModel)]
    NoGalleryOrModel,
    /// Faces or objects were asked for, and the gallery compares these features instead.
    #[error("this gallery compares {features}, so it cannot take `{wanted}`; leave that out, or start another gallery")]
    OtherSubjects {
        /// The gallery's features.
        features: String,
        /// The option that was given.
        wanted: &'static str,
    },
    /// Images were given to a model that knows no way to compute its features.
    #[error("this model was made for ready vectors, so it needs `vectors`, not images")]
    NeedsVectors,
    /// Ready vectors were given to a step that works on images.
    #[error("{0} needs images, not `vectors`")]
    NeedsImages(&'static str),
    /// A sample has neither an image nor a vector.
    #[error("there is no image; fill in the \"path\" column, or give ready features with `vectors`")]
    NoImage,
    /// A network gave infinite values, or ones that are not numbers.
    #[error("its features are not finite")]
    NotFinite,
    /// A template overflowed.
    #[error("a sample is too far from the training data to compare; check that its features have the same units")]
    TooFar,
    /// A picture of nothing was to be enrolled.
    #[error("the picture is blank, so there is nothing to enrol")]
    Blank,
    /// A sample was to be enrolled under a second name.
    #[error("the same sample is enrolled as \"{identity}\"; one sample cannot have two names, so correct one of them")]
    SecondName {
        /// The name that it has.
        identity: String,
    },
    /// More known strangers were given than a gallery may have.
    #[error("a gallery keeps at most {limit} samples of known strangers; a few hundred are enough")]
    TooManyStrangers {
        /// The most that it may have.
        limit: usize,
    },
    /// Vectors were asked of the method with this name, whose distance is not Euclidean.
    #[error("{0}'s templates are not plain vectors, so it has no embedding; use another method")]
    NoEmbedding(&'static str),
    /// The method could be fitted on all training identities, but not on a part of them.
    #[error(
        "calibration fits on two thirds of the identities, and that failed: {0}. To do without calibration, give \
         `closed_set` or `threshold`"
    )]
    Fold(Box<Error>),
    /// A gallery was to learn, and has samples whose features it did not keep.
    #[error(
        "some samples were enrolled before galleries kept features; enrol them into a new gallery, and let that learn"
    )]
    NoStoredFeatures,
    /// A gallery was to learn, and too few of its samples could be held out to check the result.
    #[error(
        "there is too little to learn from; it takes {identities} identities with two samples or more, and {samples} \
         samples beyond their first ones"
    )]
    TooFewToLearn {
        /// The least number of identities with two samples.
        identities: usize,
        /// The least number of samples beyond each identity's first.
        samples: usize,
    },
    /// Another error, and the input that it came from.
    #[error("{place}: {cause}")]
    At {
        /// The manifest's row, or the file.
        place: Place,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

/// Why an option cannot be used. Names are in snake case.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum OptionError {
    #[error("there is no option `{name}` here{}", similar.as_ref().map_or_default(|similar| format!("; did you mean `{similar}`?")))]
    Unknown { name: String, similar: Option<String> },
    #[error("`{name}` is {value}, but must be {expected}")]
    Invalid { name: String, value: String, expected: String },
    #[error("`{name}` has no effect {reason}; leave it out")]
    Unused { name: String, reason: String },
    #[error("`{name}` and `{other}` cannot be used together")]
    Conflict { name: &'static str, other: &'static str },
}

/// The result of a job.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An option whose value is not one of those `expected`.
    pub fn invalid_option(name: &str, value: impl ToString, expected: impl ToString) -> Self {
        OptionError::Invalid { name: name.into(), value: value.to_string(), expected: expected.to_string() }.into()
    }

    pub(crate) fn unused_option(name: &str, reason: impl ToString) -> Self {
        OptionError::Unused { name: name.into(), reason: reason.to_string() }.into()
    }

    /// Adds where it happened, unless the message begins with that already or the place is not to blame.
    pub(crate) fn at(self, place: Place) -> Self {
        use crosspose_core::Error::{Cancelled, Parameter, UnusedParameter};
        match &self {
            Self::Features(error) if error.image_file() == Some(&place.file) => self,
            Self::Method(Cancelled | Parameter { .. } | UnusedParameter { .. }) | Self::At { .. } => self,
            _ => Self::At { place, cause: Box::new(self) },
        }
    }
}
