//! What can go wrong in fitting and matching, and the limits on values and parameters.

/// The largest feature value that is accepted. Sums of its squares still fit in an f32.
pub const MAX_MAGNITUDE: f64 = 1e15;

/// Why a method cannot learn from, or match, what it was given. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("there are {rows} samples but {labels} {what}")]
    LabelCount { what: &'static str, rows: usize, labels: usize },
    #[error("row {row}, column {column} is {value:e}; values must be finite and within ±{MAX_MAGNITUDE:e}")]
    BadValue { row: usize, column: usize, value: f64 },
    #[error("the pose of row {row} is not a finite number")]
    BadPose { row: usize },
    #[error("the model takes {expected} values a sample, but these have {found}; use the features it was trained on")]
    Width { expected: usize, found: usize },
    #[error("training needs at least 2 identities, but there is {}", if *.0 == 0 { "none" } else { "only one identity" })]
    TooFewIdentities(usize),
    #[error("no identity has two training samples, so there is no matched pair to learn from; add more views of each")]
    NoMatchedPairs,
    #[error("no identity is seen in two poses, so nothing links one pose to another; add more poses of each identity")]
    NoCrossPosePairs,
    #[error("no identity is seen both in the frontal pose and in another; add a frontal view of each identity")]
    NoFrontalPairs,
    #[error("this method needs the pose of every training sample; add poses, or use the method kissme")]
    NoPoses,
    #[error(
        "this method needs at least 2 training poses with 2 samples each, but there is only one pose; add another, or use the method kissme"
    )]
    OnePose,
    #[error(
        "there is no frontal pose: the training pose nearest to 0 is {nearest} degrees; add frontal samples, or say which pose is frontal"
    )]
    NoFrontalPose { nearest: f64 },
    #[error("the training samples{} are all the same, so there is nothing to learn", at_pose(*.pose))]
    NoVariation { pose: Option<f64> },
    #[error("nothing in these features tells the training identities apart; check the labels, or use other features")]
    NothingLearned,
    #[error("the model collapsed: its maps keep {kept:.1e} of the variance; raise `anchor`, or lower `iterations`")]
    Collapsed { kept: f64 },
    #[error(
        "a model for each pair of poses has no one space to map samples to; compare them by distance, or turn `pairwise` off"
    )]
    NoCommonSpace,
    /// A parameter is out of range. `name` is its key, in snake case.
    #[error("`{name}` is {value}, but must be {bound}")]
    Parameter { name: &'static str, value: f64, bound: String },
    /// A parameter was given that the other parameters leave unread. `name` is its key, in snake case.
    #[error("`{name}` has no effect, since {reason}; leave it out")]
    UnusedParameter { name: &'static str, reason: String },
    #[error("the samples have no features")]
    NoFeatures,
    #[error("a pair names row {row}, but there are only {rows} samples")]
    PairOutOfRange { row: usize, rows: usize },
    #[error("there are {matched} matched and {mismatched} mismatched pairs, but learning needs at least one of each")]
    TooFewPairs { matched: usize, mismatched: usize },
    #[error("the gallery is empty")]
    EmptyGallery,
    #[error("cancelled")]
    Cancelled,
    #[error(transparent)]
    Numeric(#[from] crosspose_linalg::Error),
}

/// The result of fitting or matching.
pub type Result<T> = std::result::Result<T, Error>;

fn at_pose(pose: Option<f64>) -> String {
    pose.map_or_else(String::new, |pose| format!(" at pose {pose}"))
}

/// Returns the parameter `name` if it is finite and not negative, as a weight or a ridge must be.
pub fn require_non_negative(name: &'static str, value: f64) -> Result<f64> {
    if value.is_finite() && value >= 0.0 {
        return Ok(value);
    }
    Err(Error::Parameter { name, value, bound: "a finite number, 0 or more".into() })
}

/// Returns the parameter `name`, which is a count, if it is `least` or more.
pub fn require_at_least(name: &'static str, value: usize, least: usize) -> Result<usize> {
    if value >= least {
        return Ok(value);
    }
    Err(Error::Parameter { name, value: value as f64, bound: format!("at least {least}") })
}
