//! Sanyal, Mudunuri and Biswas, "Discriminative pose-free descriptors for face and object matching", ICCV 2015,
//! reconstructed from the ADPR paper's account of it.

use std::ops::{Not, Range};

use crosspose_adpr::{Adpr, Bases, Descriptor};
use crosspose_core::{Fit, Fitted, LinearMap, Matcher, Progress, Result, Rows, Samples, Side, Templates, TrainingSet};
use crosspose_linalg::{Cholesky, Mat, add_ridge, gram, join_columns, product, scale_columns, scaled, trace};
use crosspose_search::{Distance, dot_products, squared_norm};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// When projections are orthonormalised, directions weaker than this share of the whole are faded out, since f32
/// rounding decides where they point.
const RANK_TOLERANCE: f64 = 1e-6;

/// The number of gallery rows that are compared in one matrix product.
const TILE_ROWS: usize = 64;

/// ADPR's predecessor. A sample's transformed projections on one set of subspaces, scaled to a total length of 1, are
/// the columns of `Y`. Samples are compared by `|Y Y' - Z Z'|² / 2`, summed over the sets. `Y Y'` is the projector onto
/// the projections' span, with each direction weighted by its share of their energy.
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
    /// The ADPR parameters that give the same subspaces and sets.
    fn adpr(&self) -> Adpr {
        let Self { dimension, intermediates, sets, ridge, blocks } = *self;
        Adpr { dimension, intermediates, sets, ridge, blocks, concatenate: false, alignment: false, unfolded: true }
    }
}

/// The shape of one set's projections: `count` vectors of `length` values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Shape {
    count: usize,
    length: usize,
}

/// A fitted DPFD. A template holds each set's `Y` and, last, the squared length of the explicit descriptor, which
/// gives the same distances from far fewer values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DpfdModel {
    /// From features to the transformed projections of every set in turn.
    map: LinearMap,
    sets: Vec<Shape>,
    /// Whether the directions of `Y` keep their weights. Models of format 1 orthonormalise `Y` instead.
    #[serde(default, skip_serializing_if = "Not::not")]
    weighted: bool,
}

impl Fit for Dpfd {
    type Model = DpfdModel;

    fn check(&self) -> Result<()> {
        self.adpr().check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<DpfdModel>> {
        let Fitted { model: descriptors, report } = self.adpr().descriptors_with(Bases::Transported, data, progress)?;
        let (maps, shapes): (Vec<_>, Vec<_>) = descriptors.iter().map(block_map).unzip();
        // Y Y' is the same for Y and -Y, so centring would make a sample match its opposite.
        let map = LinearMap::block_diagonal(&vec![0.0; data.width()], &maps)?;
        let model = DpfdModel { map, sets: shapes.concat(), weighted: true };
        let report = report.with("explicit values", model.explicit_width());
        Ok(Fitted { model, report })
    }
}

/// The map from one block of features to its transformed projections, and the shape of each of its sets.
fn block_map(block: &Descriptor) -> (Mat<f64>, Vec<Shape>) {
    if block.sets.is_empty() {
        return (Mat::zeros(block.span.nrows(), 1), vec![Shape { count: 1, length: 1 }]);
    }
    let mut projections = Vec::new();
    let mut shapes = Vec::new();
    for set in &block.sets {
        // The metric's symmetric square root keeps all m values, as the descriptor sizes in the ADPR paper imply.
        let eigenvectors = scale_columns(set.factor.as_ref(), |j| set.factor.col(j).norm_l2().recip());
        let root = product(set.factor.as_ref(), eigenvectors.transpose());
        projections.extend(set.subspaces.iter().map(|subspace| product(subspace.as_ref(), root.as_ref())));
        shapes.push(Shape { count: set.subspaces.len(), length: root.ncols() });
    }
    (product(block.span.as_ref(), join_columns(&projections).as_ref()), shapes)
}

impl DpfdModel {
    /// Each set's range of values in a template, and its shape.
    fn layout(&self) -> impl Iterator<Item = (Range<usize>, Shape)> {
        let mut end = 0;
        self.sets.iter().map(move |&shape| {
            let start = end;
            end += shape.count * shape.length;
            (start..end, shape)
        })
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
            for (range, Shape { length, .. }) in self.layout() {
                let y = Rows::new(&template[range], length).matrix().transpose();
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

    /// Writes the template of one sample's transformed projections.
    fn write_template(&self, projections: &[f32], template: &mut [f32]) -> Result<()> {
        let mut descriptor_norm = 0.0;
        for (range, Shape { length, .. }) in self.layout() {
            let vectors = Rows::new(&projections[range.clone()], length).to_f64();
            let y = if self.weighted { to_unit_norm(&vectors) } else { orthonormalise(&vectors)? };
            descriptor_norm += gram(y.transpose()).squared_norm_l2() / 2.0;
            template[range].copy_from_slice(&Templates::from_f64(y.as_ref()).into_values());
        }
        template[projections.len()] = descriptor_norm as f32;
        Ok(())
    }
}

/// Scales a matrix to a Frobenius norm of 1. Zeros stay zeros.
fn to_unit_norm(vectors: &Mat<f64>) -> Mat<f64> {
    scaled(vectors.as_ref(), vectors.norm_l2().max(f64::MIN_POSITIVE).recip())
}

/// Orthonormal rows with the same span as the rows of `vectors`.
fn orthonormalise(vectors: &Mat<f64>) -> Result<Mat<f64>> {
    let mut products = gram(vectors.transpose());
    let shift = (RANK_TOLERANCE * trace(products.as_ref())).max(f64::MIN_POSITIVE);
    add_ridge(&mut products, shift);
    Ok(Cholesky::new(products)?.whiten(vectors.as_ref()))
}

impl Matcher for DpfdModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let projections = self.map.apply(samples.features(self.map.input_width())?);
        let width = self.template_width(side);
        let mut templates = Templates::zeros(projections.len(), width);
        let rows = templates.values_mut().par_chunks_mut(width).enumerate();
        rows.try_for_each(|(row, template)| self.write_template(projections.row(row), template))?;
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
        for (probe, distances) in probes.iter().zip(out.chunks_exact_mut(gallery.len())) {
            for (distance, row) in distances.iter_mut().zip(gallery.iter()) {
                *distance = probe[last] + row[last];
            }
        }
        for (range, Shape { count, length }) in self.layout() {
            // This set's vectors of every template, one to a row.
            let vectors_of = |templates: Rows<'_>| {
                Templates::new(templates.iter().flat_map(|row| &row[range.clone()]).copied().collect(), length)
            };
            let ys = vectors_of(probes);
            for first in (0..gallery.len()).step_by(TILE_ROWS) {
                let zs = vectors_of(gallery.slice(first..first + TILE_ROWS));
                let mut dots = vec![0.0; ys.len() * zs.len()];
                dot_products(ys.rows().matrix(), zs.rows().matrix(), &mut dots);
                for (vector, dots) in dots.chunks_exact(zs.len()).enumerate() {
                    let probe = vector / count;
                    let distances = &mut out[probe * gallery.len() + first..];
                    for (distance, dots) in distances.iter_mut().zip(dots.chunks_exact(count)) {
                        *distance -= squared_norm(dots);
                    }
                }
            }
        }
        out.iter_mut().for_each(|distance| *distance = distance.max(0.0));
    }
}
