//! Poses as angles or names.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::headings::{is_among, words};
use crate::names::canonical_name;
use crate::text::parse_number;

/// A viewpoint, as the user wrote it.
#[derive(Debug, Clone, PartialEq)]
pub enum Pose {
    /// A finite angle.
    Degrees(f64),
    /// A name such as `left`, which [`PoseNames`] puts in order.
    Named(Box<str>),
}

impl Pose {
    /// Reads `-45`, `+22,5°` or `30 deg` as an angle, and anything else as a name.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let bare = ["°", "º", "degrees", "deg"].iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
        match parse_number(bare) {
            Some(degrees) if degrees.is_finite() => Self::Degrees(degrees),
            _ => Self::Named(canonical_name(text).into()),
        }
    }

    /// Whether text names a direction, as `left_profile` does.
    pub(crate) fn is_direction(text: &str) -> bool {
        const DIRECTIONS: &str = "front frontal profile left right side back rear";
        words(text).iter().any(|word| is_among(word, DIRECTIONS))
    }
}

impl fmt::Display for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Degrees(degrees) => write!(f, "{}", degrees + 0.0),
            Self::Named(name) => f.write_str(name),
        }
    }
}

/// How a user's poses become angles with 0 frontal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PoseNames {
    /// Names from one side to the other; empty if poses are angles.
    order: Vec<String>,
    /// The frontal pose: its position in `order`, or its angle.
    frontal: f64,
}

impl PoseNames {
    /// Named poses are spaced evenly in the given order. The frontal pose defaults to the one called `front`,
    /// `frontal` or `0`, else to the middle name; with no names, to the angle 0.
    pub fn new(order: &[String], frontal: Option<&str>) -> Result<Self, String> {
        let order: Vec<String> = order.iter().map(|name| comparable(&Pose::parse(name))).collect();
        if let Some(twice) = order.iter().enumerate().find(|(index, name)| order[..*index].contains(name)) {
            return Err(format!("the pose order names \"{}\" twice", twice.1));
        }
        let position = |name: &str| order.iter().position(|known| known == name).map(|index| index as f64);
        let frontal = match frontal.map(Pose::parse) {
            None => ["front", "frontal", "0"].into_iter().find_map(position).unwrap_or((order.len() / 2) as f64),
            Some(Pose::Degrees(degrees)) if order.is_empty() => degrees,
            Some(pose) => position(&comparable(&pose))
                .ok_or_else(|| format!("the frontal pose \"{pose}\" is not named in `pose_order`"))?,
        };
        Ok(Self { order, frontal })
    }

    /// The angle of `pose`, or why it has none.
    pub fn degrees(&self, pose: &Pose) -> Result<f64, String> {
        match pose {
            Pose::Degrees(degrees) if self.order.is_empty() => Ok(degrees - self.frontal),
            Pose::Named(name) if self.order.is_empty() => Err(format!(
                "the pose \"{name}\" is not an angle; use degrees, or train with the names in order in \
                 `pose_order`, as in left,front,right"
            )),
            _ => match self.order.iter().position(|known| canonical_name(known) == comparable(pose)) {
                Some(position) => Ok((position as f64 - self.frontal) * 180.0 / self.order.len().max(4) as f64),
                None => Err(format!("the pose \"{pose}\" is not in the pose order ({})", self.order.join(", "))),
            },
        }
    }

    /// The names in order; empty if poses are angles.
    pub fn order(&self) -> &[String] {
        &self.order
    }
}

/// A pose's text in the one spelling by which names are compared.
fn comparable(pose: &Pose) -> String {
    canonical_name(&pose.to_string()).to_lowercase()
}
