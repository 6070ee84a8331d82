//! Identities, poses and cameras as the numbers that the metrics take.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crosspose_core::{Progress, wrap_degrees};
use crosspose_dataset::{Pose, PoseNames, Record};
use crosspose_eval::{Assessment, Cameras, Label, MAX_POSE_GROUPS, Protocol};

use super::distance_matrix::DistanceMatrix;
use crate::error::Result;
use crate::input::Input;

/// With more distinct angles than this, they are rounded to multiples of [`BIN_DEGREES`].
const MAX_EXACT_ANGLES: usize = 40;
const BIN_DEGREES: f64 = 15.0;

/// The labels of all of an input's samples.
pub(super) struct Labels {
    /// Each sample's identity and pose group.
    pub of_rows: Vec<Label>,
    /// The identities' names, by number.
    pub identities: Vec<String>,
    /// The pose groups' names, in order.
    pub poses: Vec<String>,
    /// Each sample's camera.
    cameras: Vec<Option<usize>>,
}

/// Numbers names from 0, in order of appearance.
#[derive(Default)]
struct Numbering<'a> {
    numbers: HashMap<&'a str, usize>,
    names: Vec<String>,
}

impl<'a> Numbering<'a> {
    fn number(&mut self, name: &'a str) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }
}

impl Labels {
    pub fn new(input: &Input, names: &PoseNames) -> Result<Self> {
        let records = input.listing.records();
        let (poses, pose_of_rows) = pose_groups(records, names);
        let mut identities = Numbering::default();
        let mut of_rows = Vec::with_capacity(records.len());
        for (row, pose) in pose_of_rows.into_iter().enumerate() {
            of_rows.push(Label { identity: identities.number(input.listing.identity(row)?), pose });
        }
        let mut cameras = Numbering::default();
        let cameras = records.iter().map(|record| Some(cameras.number(record.camera.as_deref()?))).collect();
        Ok(Self { of_rows, identities: identities.names, poses, cameras })
    }

    pub fn select(&self, rows: &[usize]) -> Vec<Label> {
        rows.iter().map(|&row| self.of_rows[row]).collect()
    }

    /// Whether the camera rule applies.
    pub fn has_cameras(&self) -> bool {
        self.cameras.iter().any(Option::is_some)
    }

    /// A sample's identity and camera, if its camera is known.
    fn sighting(&self, row: usize) -> Option<(usize, usize)> {
        Some((self.of_rows[row].identity, self.cameras[row]?))
    }

    /// Whether the camera rule leaves out the comparison of two samples.
    pub fn is_left_out(&self, probe: usize, enrolled: usize) -> bool {
        self.sighting(probe).is_some() && self.sighting(probe) == self.sighting(enrolled)
    }

    /// The number of a protocol's comparisons that the camera rule leaves out.
    pub fn same_camera_comparisons(&self, protocol: &Protocol) -> usize {
        let mut enrolled: HashMap<(usize, usize), usize> = HashMap::new();
        for sighting in protocol.gallery.iter().filter_map(|&row| self.sighting(row)) {
            *enrolled.entry(sighting).or_default() += 1;
        }
        protocol.probes.iter().filter_map(|&row| enrolled.get(&self.sighting(row)?)).sum()
    }

    /// Scores the distances of a protocol's probes to its gallery, and times one pass over them.
    pub fn assess(
        &self,
        protocol: &Protocol,
        matrix: &DistanceMatrix<'_>,
        progress: Progress<'_>,
    ) -> Result<(Assessment, Duration)> {
        let Protocol { gallery, probes, .. } = protocol;
        let cameras_of = |rows: &[usize]| rows.iter().map(|&row| self.cameras[row]).collect();
        let cameras = self.has_cameras().then(|| Cameras { gallery: cameras_of(gallery), probes: cameras_of(probes) });
        matrix.assess(&self.select(gallery), &self.select(probes), cameras.as_ref(), progress)
    }
}

/// The names of the pose groups in order, and each record's group. There are none if they would be too many.
fn pose_groups(records: &[Record], names: &PoseNames) -> (Vec<String>, Vec<Option<usize>>) {
    let angles = records.iter().filter_map(|record| match record.pose {
        Some(Pose::Degrees(degrees)) => Some(degrees.to_bits()),
        _ => None,
    });
    let is_binned = angles.collect::<HashSet<_>>().len() > MAX_EXACT_ANGLES;
    // A group is the angle that it sorts by, and its name.
    let group = |pose: &Pose| match *pose {
        Pose::Degrees(degrees) if names.order().is_empty() => {
            let degrees = if is_binned { wrap_degrees((degrees / BIN_DEGREES).round() * BIN_DEGREES) } else { degrees };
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
    let number = |own: &Option<(f64, String)>| groups.iter().position(|&group| Some(group) == own.as_ref());
    let numbers = of_records.iter().map(number).collect();
    (groups.into_iter().map(|(_, name)| name.clone()).collect(), numbers)
}
