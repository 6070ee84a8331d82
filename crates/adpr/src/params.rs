//! The method's parameters, and its steps in order.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, PoseRegions, Progress, Projection, Report, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::{Mat, column_means};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::descriptor::Descriptor;
use crate::metrics::learn_metrics;
use crate::subspaces::{align_to_frontal, pose_subspaces, sample_geodesics};

/// The paper's descriptor sizes imply subspaces of this dimension.
const DEFAULT_DIMENSION: usize = 128;
/// Far above the point where more subspaces stop changing the result.
const MAX_INTERMEDIATES: usize = 1000;

/// How the subspaces of one set share a metric. The paper allows both readings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SetMetric {
    /// Each projection is one more sample, and one metric serves them all.
    #[default]
    Pooled,
    /// A sample's projections are joined into one vector, and the metric is learned on that.
    Concatenated,
}

/// ADPR's parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Adpr {
    /// The dimension m of each subspace. By default the most that every pose can supply, up to 128.
    pub dimension: Option<usize>,
    /// The number of virtual subspaces between each two neighbouring poses.
    pub intermediates: usize,
    /// The number of sets of consecutive subspaces, each with its own metric.
    pub sets: usize,
    /// Regularisation, relative to the mean variance of matched pairs.
    pub ridge: f64,
    /// Learn apart on this many equal runs of the features, such as one for each landmark. None means one.
    pub blocks: Option<usize>,
    /// Learn each set's metric on its projections joined into one vector. Otherwise they are pooled as more samples.
    pub concatenate: bool,
    /// Align the subspaces to the frontal one. Turning this off is an ablation.
    pub alignment: bool,
    /// Keep the paper's long descriptor. Otherwise it is folded to its rank, which gives the same distances.
    pub unfolded: bool,
}

impl Default for Adpr {
    fn default() -> Self {
        Self {
            dimension: None,
            intermediates: 4,
            sets: 3,
            ridge: 0.03,
            blocks: None,
            concatenate: false,
            alignment: true,
            unfolded: false,
        }
    }
}

impl Adpr {
    /// The descriptor of each block of features, in f64 and with its parts still apart.
    pub fn descriptors(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Vec<Descriptor>>> {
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
        let mut flat_block = None;
        for block in 0..blocks {
            progress.step("learning subspaces and metrics", block, blocks)?;
            descriptors.push(match self.describe(&data.columns(block * width..(block + 1) * width), &regions) {
                // One blank landmark should not stop the others from being used.
                Err(error @ Error::NoVariation { .. }) => {
                    flat_block = Some(error);
                    Descriptor { span: Mat::zeros(width, 0), sets: Vec::new() }
                }
                other => other?,
            });
        }
        let Some(largest) = descriptors.iter().filter(|d| !d.sets.is_empty()).max_by_key(|d| d.dimension()) else {
            return Err(flat_block.unwrap_or(Error::NothingLearned));
        };
        let report = Report::default()
            .with("poses", regions.to_string())
            .with("dimension", largest.dimension())
            .with("subspaces", largest.subspace_count())
            .with("sets", largest.sets.len())
            .with("set metric", if self.concatenate { "concatenated" } else { "pooled" })
            .with("ridge", self.ridge)
            .with("blocks", blocks)
            .with("aligned", self.alignment);
        Ok(Fitted { model: descriptors, report })
    }

    fn describe(&self, data: &TrainingSet<'_>, regions: &PoseRegions) -> Result<Descriptor> {
        let poses = pose_subspaces(data, regions, self.dimension.unwrap_or(DEFAULT_DIMENSION))?; // section 2.1
        let mut path = sample_geodesics(&poses.bases, self.intermediates)?; // eq. 1-3
        if self.alignment {
            path = align_to_frontal(&path, &poses.bases[regions.frontal()?]); // eq. 4-5
        }
        let sets = learn_metrics(path, &poses.span, data, self)?; // eq. 6-7
        Ok(Descriptor { span: poses.span, sets })
    }
}

impl Fit for Adpr {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        if let Some(dimension) = self.dimension {
            require_at_least("dimension", dimension, 1)?;
        }
        require_at_least("sets", self.sets, 1)?;
        require_non_negative("ridge", self.ridge)?;
        if let Some(blocks) = self.blocks {
            require_at_least("blocks", blocks, 1)?;
        }
        if self.intermediates > MAX_INTERMEDIATES {
            let bound = format!("at most {MAX_INTERMEDIATES}");
            return Err(Error::Parameter { name: "intermediates", value: self.intermediates as f64, bound });
        }
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        let Fitted { model: descriptors, report } = self.descriptors(data, progress)?;
        let finish = |block: &Descriptor| if self.unfolded { Ok(block.unfolded()) } else { block.folded() };
        let maps = descriptors.iter().map(finish).collect::<Result<Vec<_>>>()?;
        let model = Projection::Shared(LinearMap::block_diagonal(&column_means(data.samples()), &maps)?);
        let unfolded: usize = descriptors.iter().map(Descriptor::unfolded_width).sum();
        Ok(Fitted { model, report: report.with("unfolded values", unfolded) })
    }
}
