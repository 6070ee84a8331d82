//! Sanyal, Mudunuri and Biswas, "Discriminative pose-free descriptors for face and object matching", ICCV 2015,
//! reconstructed from the ADPR paper's account of it.

use crosspose_adpr::{Adpr, Descriptor};
use crosspose_core::{Fit, Fitted, LinearMap, Matcher, Progress, Result, Rows, Samples, Side, Templates, TrainingSet};
use crosspose_linalg::{Cholesky, Mat, add_ridge, gram, join_columns, product, scale_columns, trace};
use crosspose_search::{Distance, dot_products, squared_norm};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Neighbouring subspaces give nearly dependent projections. Directions weaker than this share of the whole are
/// faded out, since f32 rounding decides where they point.
const RANK_TOLERANCE: f64 = 1e-6;

/// Gallery rows in one product.
const TILE_ROWS: usize = 64;

/// ADPR's predecessor. A sample's transformed projections on one set of subspaces, not aligned, span a small
/// subspace `Y`, and samples are compared by `|Y Y' - Z Z'|² / 2`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dpfd {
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
}

impl Default for Dpfd {
    fn default() -> Self {
        let Adpr { dimension, intermediates, sets, ridge, blocks, .. } = Adpr::default();
        Self { dimension, intermediates, sets, ridge, blocks }
    }
}

impl Dpfd {
    /// ADPR without alignment, which learns the same subspaces and metrics.
    fn unaligned_adpr(&self) -> Adpr {
        let Self { dimension, intermediates, sets, ridge, blocks } = *self;
        Adpr { dimension, intermediates, sets, ridge, blocks, concatenate: false, alignment: false, unfolded: true }
    }
}

/// The projections of one set: `count` vectors of `length` values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Shape {
    count: usize,
    length: usize,
}

/// A fitted DPFD. A template holds each set's `Y` and, last, the squared length of the explicit descriptor, which
/// gives the same distances from far fewer values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DpfdModel {
    map: LinearMap,
    sets: Vec<Shape>,
}

impl Fit for Dpfd {
    type Model = DpfdModel;

    fn check(&self) -> Result<()> {
        self.unaligned_adpr().check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DpfdModel>> {
        let Fitted { model: descriptors, report } = self.unaligned_adpr().descriptors(data, progress)?;
        let mut sets = Vec::new();
        let mut block_map = |block: &Descriptor| {
            let mut projections = Vec::new();
            for set in &block.sets {
                // The metric's square root keeps all m values, as the descriptor sizes in the ADPR paper imply.
                let axes = scale_columns(set.factor.as_ref(), |j| set.factor.col(j).norm_l2().recip());
                let root = product(set.factor.as_ref(), axes.transpose());
                projections.extend(set.subspaces.iter().map(|subspace| product(subspace.as_ref(), root.as_ref())));
                sets.push(Shape { count: set.subspaces.len(), length: root.ncols() });
            }
            if projections.is_empty() {
                sets.push(Shape { count: 1, length: 1 });
                return Mat::zeros(block.span.nrows(), 1);
            }
            product(block.span.as_ref(), join_columns(&projections).as_ref())
        };
        let blocks: Vec<_> = descriptors.iter().map(&mut block_map).collect();
        let model = DpfdModel { map: LinearMap::block_diagonal(&vec![0.0; data.width()], &blocks)?, sets };
        let report = report.with("explicit values", model.explicit_width());
        Ok(Fitted { model, report })
    }
}

impl DpfdModel {
    /// Each set's shape and where its values start.
    fn layout(&self) -> impl Iterator<Item = (usize, Shape)> {
        self.sets
            .iter()
            .scan(0, |next, &shape| Some((std::mem::replace(next, *next + shape.count * shape.length), shape)))
    }

    /// The number of values in an explicit descriptor.
    pub fn explicit_width(&self) -> usize {
        self.sets.iter().map(|set| set.length * (set.length + 1) / 2).sum()
    }

    /// The paper's descriptors: for each set, the upper triangle of `Y Y'` with the diagonal over root 2. Their
    /// squared Euclidean distances are this model's distances.
    pub fn explicit(&self, templates: &Templates) -> Templates {
        let mut values = Vec::with_capacity(templates.len() * self.explicit_width());
        for template in templates.rows().iter() {
            for (start, Shape { count, length }) in self.layout() {
                let y = Rows::new(&template[start..][..count * length], length).matrix().transpose();
                let mut projector = vec![0.0; length * length];
                dot_products(y, y, &mut projector);
                for (i, row) in projector.chunks_exact(length).enumerate() {
                    values.push(row[i] * std::f32::consts::FRAC_1_SQRT_2);
                    values.extend(&row[i + 1..]);
                }
            }
        }
        Templates::new(values, self.explicit_width())
    }

    fn orthonormalise(&self, projections: &[f32], template: &mut [f32]) -> Result<()> {
        let mut descriptor_norm = 0.0;
        for (start, Shape { count, length }) in self.layout() {
            let vectors = Rows::new(&projections[start..][..count * length], length).to_f64();
            let mut products = gram(vectors.transpose());
            let shift = (RANK_TOLERANCE * trace(products.as_ref())).max(f64::MIN_POSITIVE);
            add_ridge(&mut products, shift);
            let y = Cholesky::new(products)?.whiten(vectors.as_ref());
            descriptor_norm += gram(y.transpose()).squared_norm_l2() / 2.0;
            template[start..][..count * length].copy_from_slice(&Templates::from_f64(y.as_ref()).into_values());
        }
        template[projections.len()] = descriptor_norm as f32;
        Ok(())
    }
}

impl Matcher for DpfdModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let (projections, width) =
            (self.map.apply(samples.features(self.map.input_width())?), self.template_width(side));
        let mut templates = Templates::zeros(projections.len(), width);
        let rows = templates.values_mut().par_chunks_mut(width).enumerate();
        rows.try_for_each(|(row, template)| self.orthonormalise(projections.row(row), template))?;
        Ok(templates)
    }

    fn template_width(&self, _: Side) -> usize {
        self.map.output_width() + 1
    }

    fn distance(&self) -> &dyn Distance {
        self
    }
}

impl Distance for DpfdModel {
    /// `|Y Y' - Z Z'|² / 2 = |Y Y'|² / 2 + |Z Z'|² / 2 - |Y' Z|²`.
    fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        let last = self.map.output_width();
        for (probe, out) in probes.iter().zip(out.chunks_exact_mut(gallery.len())) {
            out.iter_mut().zip(gallery.iter()).for_each(|(out, row)| *out = probe[last] + row[last]);
        }
        for (start, Shape { count, length }) in self.layout() {
            let stack = |rows: Rows<'_>| rows.iter().flat_map(|row| &row[start..][..count * length]).copied().collect();
            let ys = Templates::new(stack(probes), length);
            for first in (0..gallery.len()).step_by(TILE_ROWS) {
                let zs = Templates::new(stack(gallery.slice(first..first + TILE_ROWS)), length);
                let mut dots = vec![0.0; ys.len() * zs.len()];
                dot_products(ys.rows().matrix(), zs.rows().matrix(), &mut dots);
                for (vector, dots) in dots.chunks_exact(zs.len()).enumerate() {
                    let out = &mut out[vector / count * gallery.len() + first..];
                    out.iter_mut().zip(dots.chunks_exact(count)).for_each(|(out, dots)| *out -= squared_norm(dots));
                }
            }
        }
        out.iter_mut().for_each(|distance| *distance = distance.max(0.0));
    }
}
