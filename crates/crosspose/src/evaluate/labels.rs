//! Identities and poses as the numbers that the metrics take.

use std::collections::HashMap;

use crosspose_core::wrap_degrees;
use crosspose_dataset::{Pose, PoseNames};
use crosspose_eval::{Label, MAX_POSE_GROUPS};

use crate::error::Result;
use crate::input::Input;

/// With more distinct angles than fit in a table, they are rounded to multiples of this.
const BIN_DEGREES: f64 = 15.0;
const MAX_EXACT_ANGLES: usize = 40;

pub(super) struct Labels {
    /// For every sample of the input.
    pub of_rows: Vec<Label>,
    /// By number.
    pub identities: Vec<String>,
    /// The pose groups, in order.
    pub poses: Vec<String>,
}

impl Labels {
    pub fn new(input: &Input, names: &PoseNames) -> Result<Self> {
        let records = input.listing.records();
        let angles = records.iter().filter_map(|record| record.pose.as_ref()).filter_map(|pose| match pose {
            Pose::Degrees(degrees) => Some(degrees.to_bits()),
            Pose::Named(_) => None,
        });
        let binned = angles.collect::<std::collections::HashSet<_>>().len() > MAX_EXACT_ANGLES;
        // A group is its place in the order, and its name.
        let group = |pose: &Pose| match *pose {
            Pose::Degrees(degrees) if names.order().is_empty() => {
                let degrees =
                    if binned { wrap_degrees((degrees / BIN_DEGREES).round() * BIN_DEGREES) } else { degrees };
                (degrees, Pose::Degrees(degrees).to_string())
            }
            _ => (names.degrees(pose).unwrap_or(f64::INFINITY), pose.to_string().to_lowercase()),
        };
        let of_records: Vec<_> = records.iter().map(|record| record.pose.as_ref().map(group)).collect();
        let mut groups: Vec<&(f64, String)> = of_records.iter().flatten().collect();
        groups.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        groups.dedup();
        if groups.len() > MAX_POSE_GROUPS {
            groups.clear();
        }

        let (mut numbers, mut identities, mut of_rows) = (HashMap::new(), Vec::new(), Vec::new());
        for (row, own) in of_records.iter().enumerate() {
            let name = input.listing.identity(row)?;
            let identity = *numbers.entry(name).or_insert_with(|| {
                identities.push(name.to_owned());
                identities.len() - 1
            });
            of_rows.push(Label {
                identity,
                pose: own.as_ref().and_then(|own| groups.iter().position(|group| *group == own)),
            });
        }
        Ok(Self { of_rows, identities, poses: groups.into_iter().map(|(_, name)| name.clone()).collect() })
    }

    pub fn select(&self, rows: &[usize]) -> Vec<Label> {
        rows.iter().map(|&row| self.of_rows[row]).collect()
    }
}
