use crosspose_dataset::Place;

/// Why a job cannot be done. Each message names the file, the row where there is one, the cause and the mend.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A manifest, folder, vector file, model file or output.
    #[error(transparent)]
    File(#[from] crosspose_dataset::Error),
    /// An image, a recipe or a network.
    #[error(transparent)]
    Features(#[from] crosspose_features::Error),
    /// Fitting or matching.
    #[error(transparent)]
    Method(#[from] crosspose_core::Error),
    /// A gallery.
    #[error(transparent)]
    Gallery(#[from] crosspose_gallery::Error),
    /// A protocol or its scores.
    #[error(transparent)]
    Evaluation(#[from] crosspose_eval::Error),
    /// Options that do not go together.
    #[error("{0}")]
    Options(String),
    /// Another error, and the input that it came from.
    #[error("{place}: {cause}")]
    At {
        /// The manifest's row, or the file.
        place: Place,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

/// The result of a job.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Adds where it happened, unless the message begins with that already.
    pub(crate) fn at(self, place: Place) -> Self {
        match self {
            Self::Features(crosspose_features::Error::File { ref file, .. }) if *file == place.file => self,
            Self::Method(crosspose_core::Error::Cancelled | crosspose_core::Error::Parameter { .. }) => self,
            cause => Self::At { place, cause: Box::new(cause) },
        }
    }
}
