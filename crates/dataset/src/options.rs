//! What a user can say about files that could be read in more than one way.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// Settles how files are read where they do not show it themselves. An error names the option that it needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadOptions {
    /// What columns or arrays hold, each as HEADING=ROLE: who=identity, turn=pose, age=ignore. A column with no heading
    /// goes by its number, and * stands for every column that is not understood.
    #[schemars(with = "Vec<String>")]
    pub columns: Vec<ColumnRole>,
    /// Takes labels from the ends of the images' paths, as in {identity}_# or {identity}/{pose}/*. Here # stands for
    /// digits and * for any text.
    pub path_pattern: Option<String>,
    /// The names of folders to pass over.
    pub ignore_folders: Vec<String>,
    /// The sheet to take from a workbook.
    pub sheet: Option<String>,
    /// The array to take as the features, from a file that holds several.
    pub variable: Option<String>,
    /// Whether that array has its samples in rows or in columns.
    pub samples_in: Option<Orientation>,
    /// Whether imported scores are similarities or distances.
    pub scores_are: Option<ScoreKind>,
}

/// Which way samples run in an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Orientation {
    /// Along the first axis.
    Rows,
    /// Along the last axis.
    Columns,
}

impl FromStr for Orientation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_variant(text)
    }
}

/// Which way a score runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScoreKind {
    /// Higher for a better match.
    Similarities,
    /// Lower for a better match.
    Distances,
}

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// An image's path.
    Path,
    /// Who or what the sample shows.
    Identity,
    /// An angle in degrees, or a pose's name.
    Pose,
    /// The name of a [`Split`](crate::Split).
    Split,
    /// True for a training sample and false for a test sample.
    IsTrain,
    /// True for a test sample and false for a training sample.
    IsTest,
    /// The camera that took the image.
    Camera,
    /// The fold of a cross-validation.
    Fold,
    /// The path of a file of points.
    Landmarks,
    /// A box's left edge.
    X,
    /// A box's top edge.
    Y,
    /// A box's width.
    Width,
    /// A box's height.
    Height,
    /// A box's right edge.
    Right,
    /// A box's bottom edge.
    Bottom,
    /// The horizontal position of a box's centre.
    CentreX,
    /// The vertical position of a box's centre.
    CentreY,
    /// A box in one cell: left, top, width and height.
    Xywh,
    /// A box in one cell: left, top, right and bottom.
    Xyxy,
    /// A value of a feature vector, or a list of them.
    Feature,
    /// The name of a scored probe.
    Probe,
    /// A scored probe's true identity.
    ProbeIdentity,
    /// The enrolled identity that a probe was compared with.
    ReferenceIdentity,
    /// A comparison's similarity.
    Score,
    /// A comparison's distance.
    Distance,
    /// True where the two samples of a pair or a comparison show one identity.
    Same,
    /// The path of a pair's first image.
    A,
    /// The path of a pair's second image.
    B,
    /// Nothing that matters.
    Ignore,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A user's statement of what one column holds, written `HEADING=ROLE`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ColumnRole {
    /// The column's heading, its number from 1 if it has none, or `*` for every column that is not understood.
    pub heading: String,
    /// What the column holds.
    pub role: Role,
}

impl FromStr for ColumnRole {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (heading, role) =
            text.rsplit_once('=').ok_or_else(|| format!("\"{text}\" must be HEADING=ROLE, as in who=identity"))?;
        Ok(Self { heading: heading.trim().into(), role: parse_variant(role)? })
    }
}

impl TryFrom<String> for ColumnRole {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ColumnRole> for String {
    fn from(column: ColumnRole) -> Self {
        format!("{}={}", column.heading, column.role)
    }
}

/// Parses an enum's variant by its serde name, in any letter case.
fn parse_variant<T: for<'de> Deserialize<'de>>(text: &str) -> Result<T, String> {
    let name = text.trim().to_lowercase().replace('-', "_");
    // Backticks are kept for the names of options.
    T::deserialize(name.into_deserializer())
        .map_err(|error: serde::de::value::Error| error.to_string().replace('`', "\""))
}
