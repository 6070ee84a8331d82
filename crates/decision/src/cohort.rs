//! Templates of training identities, which compete with a gallery's identities for a probe.

use crosspose_linalg::{Rows, Vectors};
use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::gap::{Nearest, References};

/// Templates of identities that a probe is not expected to be. A stranger is as likely to be nearest to one of them as
/// to an enrolled identity, so they give even a gallery of one a second nearest identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cohort {
    /// In tiers: every identity's first template, then every second template, and so on.
    templates: Vectors,
    /// For each template, its identity's place in `keys`.
    members: Vec<usize>,
    /// The row after each tier's last.
    tier_ends: Vec<usize>,
    keys: Vec<u64>,
}

impl Cohort {
    /// The most identities that a cohort is worth having.
    pub const MAX_IDENTITIES: usize = 128;
    /// The most templates that a cohort is worth having.
    pub const MAX_TEMPLATES: usize = 640;

    /// Keeps the first identities of `references`, and as many of each one's first templates as there is room for. An
    /// identity's first template should be the kind that is enrolled. None if there are no references.
    pub fn new(references: References<'_>) -> Option<Self> {
        let mut keys = Vec::new();
        let mut rows_of_members: Vec<Vec<usize>> = Vec::new();
        for (row, key) in references.keys.iter().enumerate() {
            match keys.iter().position(|known| known == key) {
                Some(member) => rows_of_members[member].push(row),
                None if keys.len() < Self::MAX_IDENTITIES => {
                    keys.push(*key);
                    rows_of_members.push(vec![row]);
                }
                None => {}
            }
        }
        let mut rows = Vec::new();
        let mut members = Vec::new();
        let mut tier_ends = Vec::new();
        for tier in 0..rows_of_members.iter().map(Vec::len).max()? {
            let in_tier = (0..keys.len()).filter(|&member| tier < rows_of_members[member].len());
            if rows.len() + in_tier.clone().count() > Self::MAX_TEMPLATES {
                break;
            }
            rows.extend(in_tier.clone().map(|member| rows_of_members[member][tier]));
            members.extend(in_tier);
            tier_ends.push(rows.len());
        }
        Some(Self { templates: references.templates.select(&rows), members, tier_ends, keys })
    }

    /// The first template of each identity.
    pub(crate) fn references(&self) -> References<'_> {
        References { templates: self.templates.rows().slice(0..self.keys.len()), keys: &self.keys }
    }

    /// A template's distance to each identity, by the nearest of that identity's first `depth` templates.
    pub(crate) fn distances(&self, distance: &dyn Distance, template: &[f32], depth: usize) -> Vec<f32> {
        let mut to_rows = vec![0.0; self.rows_within(depth)];
        distance.fill(Rows::new(template, template.len()), self.templates.rows().slice(0..to_rows.len()), &mut to_rows);
        let mut to_members = vec![f32::INFINITY; self.keys.len()];
        for (&member, distance) in self.members.iter().zip(to_rows) {
            to_members[member] = to_members[member].min(distance);
        }
        to_members
    }

    /// The share of `depth` templates for each identity that it has.
    pub(crate) fn coverage(&self, depth: usize) -> f64 {
        self.rows_within(depth) as f64 / (depth * self.keys.len()) as f64
    }

    /// The member that is the same identity as an enrolled template: the one with its key, or else one that it is
    /// nearer to than to any other by `min_gap`.
    pub(crate) fn find(&self, distance: &dyn Distance, key: u64, template: &[f32], min_gap: f64) -> Option<usize> {
        self.keys.iter().position(|&own| own == key).or_else(|| {
            let nearest = Nearest::among(self.distances(distance, template, 1).into_iter().enumerate())?;
            (nearest.gap? >= min_gap).then_some(nearest.row)
        })
    }

    fn rows_within(&self, depth: usize) -> usize {
        self.tier_ends[depth.clamp(1, self.tier_ends.len()) - 1]
    }
}
