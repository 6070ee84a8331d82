//! The method's parameters, and its steps in order.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, PoseRegions, Progress, Projection, Report, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::{Mat, column_means};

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
#[derive(Debug, Clone, PartialEq)]
pub struct Adpr {
    /// The dimension m of each subspace. By default the most that every pose can supply, up to 128.
    pub dimension: Option<usize>,
    /// Virtual subspaces between each two neighbouring poses.
    pub intermediates: usize,
    /// The number of runs of consecutive subspaces that each get a metric.
    pub sets: usize,
    /// How a set shares its metric.
    pub set_metric: SetMetric,
    /// KISSME's ridge, relative to the mean matched variance.
    pub ridge: f64,
    /// Learn apart on this many equal runs of the features, such as one for each landmark.
    pub blocks: usize,
    /// Align the subspaces to the frontal one. Turning this off is an ablation.
    pub align: bool,
    /// Fold the descriptor to its rank. Distances stay the same.
    pub fold: bool,
}

impl Default for Adpr {
    fn default() -> Self {
        Self {
            dimension: None,
            intermediates: 4,
            sets: 3,
            set_metric: SetMetric::Pooled,
            ridge: 0.03,
            blocks: 1,
            align: true,
            fold: true,
        }
    }
}

impl Adpr {
    /// The descriptor of each block of features, in f64 and with its parts still apart.
    pub fn descriptors(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Vec<Descriptor>>> {
        self.check(data)?;
        let regions = data.regions()?;
        regions.frontal()?;
        let width = data.width() / self.blocks;
        let mut descriptors = Vec::new();
        let mut flat_block = None;
        for block in 0..self.blocks {
            progress.step("learning subspaces and metrics", block, self.blocks)?;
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
            .with("poses", &regions)
            .with("dimension", largest.dimension())
            .with("subspaces", largest.subspace_count())
            .with("sets", largest.sets.len())
            .with("set metric", format!("{:?}", self.set_metric).to_lowercase())
            .with("ridge", self.ridge)
            .with("blocks", self.blocks)
            .with("aligned", self.align);
        Ok(Fitted { model: descriptors, report })
    }

    fn describe(&self, data: &TrainingSet<'_>, regions: &PoseRegions) -> Result<Descriptor> {
        let poses = pose_subspaces(data, regions, self.dimension.unwrap_or(DEFAULT_DIMENSION))?; // section 2.1
        let mut path = sample_geodesics(&poses.bases, self.intermediates)?; // eq. 1-3
        if self.align {
            path = align_to_frontal(&path, &poses.bases[regions.frontal()?]); // eq. 4-5
        }
        let sets = learn_metrics(path, &poses.span, data, self)?; // eq. 6-7
        Ok(Descriptor { span: poses.span, sets })
    }

    fn check(&self, data: &TrainingSet<'_>) -> Result<()> {
        require_at_least("the dimension", self.dimension.unwrap_or(1), 1)?;
        require_at_least("the number of sets", self.sets, 1)?;
        require_non_negative("the ridge", self.ridge)?;
        let refuse = |name, value: usize, bound| Err(Error::Parameter { name, value: value as f64, bound });
        if self.intermediates > MAX_INTERMEDIATES {
            return refuse("the number of intermediates", self.intermediates, format!("at most {MAX_INTERMEDIATES}"));
        }
        if !data.width().is_multiple_of(self.blocks) {
            return refuse("the number of blocks", self.blocks, format!("a divisor of the {} features", data.width()));
        }
        data.require_matched_pairs()
    }
}

impl Fit for Adpr {
    type Model = Projection;

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        let Fitted { model: descriptors, report } = self.descriptors(data, progress)?;
        let finish = |block: &Descriptor| if self.fold { block.folded() } else { Ok(block.unfolded()) };
        let maps = descriptors.iter().map(finish).collect::<Result<Vec<_>>>()?;
        let model = Projection::Shared(LinearMap::block_diagonal(&column_means(data.samples()), &maps)?);
        let unfolded: usize = descriptors.iter().map(Descriptor::unfolded_width).sum();
        Ok(Fitted { model, report: report.with("unfolded values", unfolded) })
    }
}
