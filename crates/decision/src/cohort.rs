//! Templates of training identities, which compete with a gallery's identities for a probe.

use crosspose_linalg::{Rows, Vectors};
use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::gap::Nearest;
use crate::references::References;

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

    /// Keeps the first identities of `references`, and as many of each one's first templates as there is room for. None if
    /// there are no references.
    pub fn new(references: &References) -> Option<Self> {
        let identities: Vec<(u64, Rows<'_>)> = references.identities().take(Self::MAX_IDENTITIES).collect();
        let mut cohort = Self {
            templates: Vectors::zeros(0, references.templates.width()),
            members: Vec::new(),
            tier_ends: Vec::new(),
            keys: identities.iter().map(|(key, _)| *key).collect(),
        };
        for tier in 0..identities.iter().map(|(_, templates)| templates.len()).max()? {
            let members: Vec<usize> =
                (0..identities.len()).filter(|&member| tier < identities[member].1.len()).collect();
            if cohort.members.len() + members.len() > Self::MAX_TEMPLATES {
                break;
            }
            members.iter().for_each(|&member| cohort.templates.extend(identities[member].1.slice(tier..tier + 1)));
            cohort.members.extend(members);
            cohort.tier_ends.push(cohort.members.len());
        }
        Some(cohort)
    }

    /// The keys of its identities.
    pub fn keys(&self) -> &[u64] {
        &self.keys
    }

    /// Every member but those `left_out`, with all its templates.
    pub(crate) fn references(&self, left_out: &[usize]) -> References {
        let mut rows: Vec<usize> =
            (0..self.members.len()).filter(|&row| !left_out.contains(&self.members[row])).collect();
        rows.sort_by_key(|&row| self.members[row]);
        let keys = rows.iter().map(|&row| self.keys[self.members[row]]).collect();
        References { templates: self.templates.rows().select(&rows), keys }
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
            let members: Vec<_> = self.distances(distance, template, 1).into_iter().enumerate().collect();
            let nearest = Nearest::among(&members, |member| member as u64)?;
            (nearest.gap? >= min_gap).then_some(nearest.row)
        })
    }

    fn rows_within(&self, depth: usize) -> usize {
        self.tier_ends[depth.clamp(1, self.tier_ends.len()) - 1]
    }
}
