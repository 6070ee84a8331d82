//! Runs of values that are of one kind.

/// A run of a part's values that are of one kind, such as a class token beside a pooled one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// What reports call it.
    pub name: String,
    /// The number of values.
    pub length: usize,
    /// The side of the square planes that the values fill, if they are an image.
    pub side: Option<usize>,
}
