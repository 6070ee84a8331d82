//! Scoring with a model for each pair of poses, as in the paper's Table 1.
//!
//! When a sample is encoded, the pose that it will be compared with is not known. So its template is its own pose,
//! followed by one part for each pose of the other side: its template under the model of that pair.

use crosspose_core::{Rows, Side, Templates, Vectors};

use crate::recognition::Scorer;

/// The score of each ordered pair of poses.
pub(crate) struct PairwiseScorer<'a> {
    /// Ordered by the probe's pose, and then by the gallery's.
    pairs: Vec<Scorer<'a>>,
    pose_count: usize,
}

impl<'a> PairwiseScorer<'a> {
    /// Takes a score for every pair, ordered by the probe's pose and then by the gallery's.
    pub fn new(pairs: Vec<Scorer<'a>>) -> Self {
        Self { pose_count: pairs.len().isqrt(), pairs }
    }

    fn pair(&self, probe_pose: usize, gallery_pose: usize) -> &Scorer<'a> {
        &self.pairs[probe_pose * self.pose_count + gallery_pose]
    }

    /// The number of values in one part of a template. Pairs that need fewer leave zeros.
    fn part_width(&self, side: Side) -> usize {
        self.pairs.iter().map(|pair| pair.template_width(side)).max().unwrap_or(0)
    }

    /// The number of values in a template.
    pub fn template_width(&self, side: Side) -> usize {
        1 + self.pose_count * self.part_width(side)
    }

    /// Where a gallery template holds its mapped vectors, each cut to the length that every pair has.
    pub fn mapped_ranges(&self) -> Vec<std::ops::Range<usize>> {
        let dimension = self.pairs.iter().map(Scorer::dimension).min().unwrap_or(0);
        let starts = (0..self.pose_count).map(|pose| 1 + pose * self.part_width(Side::Gallery));
        starts.map(|start| start..start + dimension).collect()
    }

    /// Encodes reduced samples that are all in one pose.
    pub fn encode(&self, pose: usize, side: Side, rows: Rows<'_>) -> Templates {
        let part_width = self.part_width(side);
        let mut templates = Templates::zeros(rows.len(), self.template_width(side));
        for row in 0..rows.len() {
            templates.row_mut(row)[0] = pose as f32;
        }
        for other_pose in 0..self.pose_count {
            let pair = match side {
                Side::Probe => self.pair(pose, other_pose),
                Side::Gallery => self.pair(other_pose, pose),
            };
            for (row, part) in pair.encode_side(side, rows).rows().iter().enumerate() {
                templates.row_mut(row)[1 + other_pose * part_width..][..part.len()].copy_from_slice(part);
            }
        }
        templates
    }

    /// Writes each probe's scores against the gallery as a row of `out`.
    pub fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        let gallery_by_pose = self.rows_by_pose(gallery);
        for (probe_pose, probe_rows) in self.rows_by_pose(probes) {
            for (gallery_pose, gallery_rows) in &gallery_by_pose {
                let probe_parts = self.parts(probes, &probe_rows, *gallery_pose);
                let gallery_parts = self.parts(gallery, gallery_rows, probe_pose);
                let mut scores = Vectors::zeros(probe_rows.len(), gallery_rows.len());
                self.pair(probe_pose, *gallery_pose).fill(
                    probe_parts.rows(),
                    gallery_parts.rows(),
                    scores.values_mut(),
                );
                for (probe, scores) in probe_rows.iter().zip(scores.rows().iter()) {
                    for (row, &score) in gallery_rows.iter().zip(scores) {
                        out[probe * gallery.len() + row] = score;
                    }
                }
            }
        }
    }

    /// Each pose that occurs among `templates`, with its rows.
    fn rows_by_pose(&self, templates: Rows<'_>) -> Vec<(usize, Vec<usize>)> {
        let mut rows = vec![Vec::new(); self.pose_count];
        for (row, template) in templates.iter().enumerate() {
            rows[template[0] as usize].push(row);
        }
        rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).collect()
    }

    /// Of each of `rows`, the part for comparing with `other_pose`.
    fn parts(&self, templates: Rows<'_>, rows: &[usize], other_pose: usize) -> Vectors {
        let width = (templates.width() - 1) / self.pose_count;
        let part = |&row: &usize| &templates.row(row)[1 + other_pose * width..][..width];
        Vectors::new(rows.iter().flat_map(part).copied().collect(), width)
    }
}
