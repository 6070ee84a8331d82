//! An input's protocols: its own `split` column, or random splits by identity.

use std::collections::BTreeMap;

use crosspose_core::{SAME_POSE, wrap_degrees};
use crosspose_dataset::{Pose, PoseNames, Split};
use crosspose_eval::{Protocol, RandomSplits};

use super::labels::Labels;
use crate::error::{Error, Result};
use crate::input::Input;

/// Which of a test identity's samples are enrolled in a random split.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum GalleryPose {
    /// The most frontal one, or a random one if there are no poses.
    #[default]
    Frontal,
    /// The one nearest to this pose.
    Nearest(Pose),
    /// One in each pose, which fills the whole pose matrix.
    All,
}

impl GalleryPose {
    /// Reads `all`, or a pose.
    pub fn parse(text: &str) -> Self {
        if text.eq_ignore_ascii_case("all") { Self::All } else { Self::Nearest(Pose::parse(text)) }
    }
}

/// How to split an input that has no `split` column.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Splitting {
    /// How identities are drawn.
    pub random: RandomSplits,
    /// What is enrolled of each.
    pub gallery: GalleryPose,
}

impl Splitting {
    /// At least one protocol, each with a gallery and probes.
    pub fn protocols(&self, input: &Input, names: &PoseNames) -> Result<Vec<Protocol>> {
        let listing = &input.listing;
        // Test rows of identities that do not train are split into a gallery and probes, as a random split's are.
        let is_held_out = listing.has_splits() && listing.select(Split::Gallery).is_err();
        let held_out = if is_held_out { listing.select(Split::Test).ok() } else { None };
        let has_options = self.random != RandomSplits::default() || (held_out.is_none() && *self != Self::default());
        if listing.has_splits() && has_options {
            let problem = "this has its own \"split\" column; leave out the options for random splits";
            return Err(listing.whole().invalid(problem).into());
        }
        let train = || listing.select(Split::Train).unwrap_or_default();
        if listing.has_splits() && held_out.is_none() {
            return Ok(vec![Protocol {
                train: train(),
                gallery: listing.select(Split::Gallery)?,
                probes: listing.select(Split::Probe)?,
            }]);
        }
        let rows = 0..listing.records().len();
        let identities =
            rows.clone().map(|row| listing.identity(row)).collect::<crosspose_dataset::Result<Vec<_>>>()?;
        let wanted = match &self.gallery {
            GalleryPose::Nearest(pose) => names.degrees(pose).map_err(Error::Poses)?,
            _ => 0.0,
        };
        // Names with no order still show which is the front; a method that needs more says so itself.
        let is_front = |row: usize| {
            listing.records()[row]
                .pose
                .as_ref()
                .is_some_and(|pose| pose.to_string().to_lowercase().starts_with("front"))
        };
        let poses: Vec<Option<f64>> =
            rows.map(|row| input.pose(row, names).unwrap_or_else(|_| is_front(row).then_some(0.0))).collect();
        let away = |row: &&usize| poses[**row].map_or(f64::INFINITY, |pose| wrap_degrees(pose - wanted).abs());
        if matches!(self.gallery, GalleryPose::Nearest(_)) && !(0..poses.len()).any(|row| away(&&row) <= SAME_POSE) {
            return Err(listing.whole().invalid("no sample is in the pose that `gallery_pose` names").into());
        }
        let labels = Labels::new(input, names)?;
        let enrol = |rows: &[usize]| {
            if self.gallery != GalleryPose::All {
                return rows.iter().min_by(|a, b| away(a).total_cmp(&away(b))).copied().into_iter().collect();
            }
            let mut seen = std::collections::HashSet::new();
            rows.iter().copied().filter(|&row| seen.insert(labels.of_rows[row].pose)).collect()
        };
        let protocols = match held_out {
            Some(test) => vec![split_test_rows(train(), test, &identities, enrol)],
            None => self.random.draw(&identities, enrol).map_err(|error| Error::from(error).at(listing.whole()))?,
        };
        if protocols.iter().any(|protocol| protocol.probes.is_empty()) {
            return Err(listing
                .whole()
                .invalid("no sample is left to be a probe once the gallery is chosen; add more of each identity")
                .into());
        }
        Ok(protocols)
    }
}

/// The protocol whose gallery is what `enrol` picks of each identity's test rows, and whose probes are the others.
fn split_test_rows(
    train: Vec<usize>,
    test: Vec<usize>,
    identities: &[&str],
    enrol: impl Fn(&[usize]) -> Vec<usize>,
) -> Protocol {
    let mut by_identity = BTreeMap::<&str, Vec<usize>>::new();
    for &row in &test {
        by_identity.entry(identities[row]).or_default().push(row);
    }
    let mut gallery: Vec<usize> = by_identity.values().flat_map(|rows| enrol(rows)).collect();
    gallery.sort_unstable();
    let probes = test.into_iter().filter(|row| gallery.binary_search(row).is_err()).collect();
    Protocol { train, gallery, probes }
}
