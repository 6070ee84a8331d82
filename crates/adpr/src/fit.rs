//! The steps of the paper's section 2, in order.

use crosspose_core::{Error, Fit, Fitted, LinearMap, PoseRegions, Progress, Projection, Report, Result, TrainingSet};
use crosspose_linalg::column_means;

use crate::descriptor::Descriptor;
use crate::metrics::learn_metrics;
use crate::params::{Adpr, DEFAULT_DIMENSION};
use crate::subspaces::{Bases, align_to_frontal, pose_subspaces, sample_geodesics, transport};

impl Fit for Adpr {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.validate()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        let Fitted { model: descriptors, report } = self.descriptors(data, progress)?;
        let to_map = |block: &Descriptor| if self.unfolded { Ok(block.unfolded()) } else { block.folded() };
        let maps = descriptors.iter().map(to_map).collect::<Result<Vec<_>>>()?;
        let map = LinearMap::block_diagonal(&column_means(data.samples()), &maps)?;
        let unfolded_width: usize = descriptors.iter().map(Descriptor::unfolded_width).sum();
        Ok(Fitted { model: Projection::Shared(map), report: report.with("unfolded values", unfolded_width) })
    }
}

impl Adpr {
    /// Learns the descriptor of one block of features.
    fn learn_block(&self, data: &TrainingSet<'_>, regions: &PoseRegions, bases: Bases) -> Result<Descriptor> {
        let dimension = self.dimension.unwrap_or(DEFAULT_DIMENSION);
        let mut poses = pose_subspaces(data.samples(), regions, dimension, bases)?; // section 2.1
        if bases == Bases::Transported {
            transport(&mut poses.bases)?;
        }
        let mut path = sample_geodesics(&poses.bases, self.intermediates)?; // eq. 1-3
        if bases == Bases::Aligned {
            path = align_to_frontal(&path, &poses.bases[regions.frontal()?]); // eq. 4-5
        }
        let sets = learn_metrics(path, &poses, data, self)?; // eq. 6-7
        Ok(Descriptor { span: poses.span, sets })
    }

    /// Learns the descriptor of each block of features, in f64 and with its subspaces and metrics still apart.
    pub fn descriptors(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Vec<Descriptor>>> {
        self.descriptors_with(if self.alignment { Bases::Aligned } else { Bases::Principal }, data, progress)
    }

    /// Learns the descriptor of each block of features, with `bases` in place of [`Self::alignment`].
    pub fn descriptors_with(
        &self,
        bases: Bases,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
    ) -> Result<Fitted<Vec<Descriptor>>> {
        self.check()?;
        let blocks = self.blocks.unwrap_or(1);
        if !data.width().is_multiple_of(blocks) {
            let bound = format!("a divisor of the {} features", data.width());
            return Err(Error::Parameter { name: "blocks", value: blocks as f64, bound });
        }
        data.require_matched_pairs()?;
        let regions = data.regions()?;
        regions.frontal()?;

        let width = data.width() / blocks;
        let mut descriptors = Vec::new();
        let mut no_variation = None;
        for block in 0..blocks {
            progress.step("learning subspaces and metrics", block, blocks)?;
            let features = data.columns(block * width..(block + 1) * width);
            match self.learn_block(&features, &regions, bases) {
                Ok(descriptor) => descriptors.push(descriptor),
                // One blank landmark should not stop the others from being used.
                Err(error @ Error::NoVariation { .. }) => {
                    no_variation = Some(error);
                    descriptors.push(Descriptor::empty(width));
                }
                Err(error) => return Err(error),
            }
        }
        let learned = descriptors.iter().filter(|descriptor| !descriptor.sets.is_empty());
        let Some(largest) = learned.max_by_key(|descriptor| descriptor.dimension()) else {
            return Err(no_variation.unwrap_or(Error::NothingLearned));
        };
        let report = Report::default()
            .with("poses", regions.to_string())
            .with("dimension", largest.dimension())
            .with("subspaces", largest.subspace_count())
            .with("sets", largest.sets.len())
            .with("set metric", if self.concatenate { "concatenated" } else { "pooled" })
            .with("ridge", self.ridge)
            .with("blocks", blocks)
            .with("aligned", bases == Bases::Aligned);
        Ok(Fitted { model: descriptors, report })
    }
}
