//! Views of the features, and the orthonormal coordinates that each is learned in.

use std::ops::Range;

use crosspose_core::{LinearMap, Result, Rows, Vectors};
use crosspose_linalg::{Eigen, Mat, Pca, column_means, product, scale_columns};
use crosspose_search::{Euclidean, distances};
use serde::{Deserialize, Serialize};

use crate::histograms::{Bins, Histograms};

/// Rows that principal directions are found from, and kernel landmarks, next to the directions kept.
const ROWS_PER_DIRECTION: usize = 2;
/// Kernel values are f32, so weaker directions than this are rounding.
const KERNEL_RANK: f64 = 1e-7;
/// Beside other blocks, one longer than this is not also given a kernel, which would double the work for little.
const LONG_BLOCK: usize = 1024;

/// The layout of an image's values: plane after plane, each row after row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Its width and height.
    pub side: usize,
    /// 1, or 3 for red, green and blue.
    pub planes: usize,
}

/// A run of the features that are of one kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// For reports.
    pub name: String,
    /// The number of values.
    pub length: usize,
    /// If they are the pixels of an image.
    pub image: Option<ImageShape>,
}

/// A block's values, or their histograms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    columns: Range<usize>,
    histograms: Option<Histograms>,
}

impl Source {
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = Vec::with_capacity(rows.len() * self.columns.len());
        rows.iter().for_each(|row| values.extend_from_slice(&row[self.columns.clone()]));
        let block = Vectors::new(values, self.columns.len());
        self.histograms.as_ref().map(|histograms| histograms.apply(block.rows())).unwrap_or(block)
    }
}

/// A channel that has not been fitted.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub name: String,
    pub source: Source,
    pub kernel: bool,
}

impl Candidate {
    /// Every view of `blocks`; with no blocks, of all the features as one. `training` sets the images' range.
    pub fn all(blocks: &[Block], training: Rows<'_>) -> Result<Vec<Self>> {
        let whole = [Block { name: "features".into(), length: training.width(), image: None }];
        let blocks = if blocks.is_empty() { &whole } else { blocks };
        let is_sound = |block: &Block| {
            block.length > 0 && block.image.is_none_or(|image| image.side.pow(2) * image.planes == block.length)
        };
        let expected = blocks.iter().filter(|block| is_sound(block)).map(|block| block.length).sum();
        if expected != training.width() {
            return Err(crosspose_core::Error::Width { expected, found: training.width() });
        }
        let (mut all, mut start) = (Vec::new(), 0);
        let mut add = |name: String, source: Source, with_kernel: bool| {
            all.push(Self { name: name.clone(), source: source.clone(), kernel: false });
            all.extend(with_kernel.then(|| Self { name: format!("{name}, kernel"), source, kernel: true }));
        };
        for Block { name, length, image } in blocks {
            let plain = Source { columns: start..start + length, histograms: None };
            add(name.clone(), plain.clone(), blocks.len() == 1 || *length <= LONG_BLOCK);
            for (image, (kind, bins, with_kernel)) in
                image.iter().flat_map(|&image| Bins::kinds(image).map(move |kind| (image, kind)))
            {
                let histograms = Some(Histograms::new(bins, image, plain.apply(training).rows()));
                add(format!("{name}, {kind}"), Source { histograms, ..plain.clone() }, with_kernel);
            }
            start += length;
        }
        Ok(all)
    }

    pub fn shares_block(&self, other: &Self) -> bool {
        self.source.columns == other.source.columns
    }

    pub fn has_histograms(&self) -> bool {
        self.source.histograms.is_some()
    }
}

/// `exp(-|x - landmark|² / their mean squared distance)` for each of some training samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Kernel {
    landmarks: Vectors,
    spread: f32,
}

impl Kernel {
    fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = distances(&Euclidean, rows, self.landmarks.rows());
        values.values_mut().iter_mut().for_each(|value| *value = (-*value / self.spread).exp());
        values
    }
}

/// Orthonormal coordinates of a source: its principal components, or those of its kernel (Nyström's method).
#[derive(Debug, Clone)]
pub(crate) struct Frame {
    kernel: Option<Kernel>,
    centre: Vec<f64>,
    basis: Mat<f64>,
    map: LinearMap,
}

/// At most `count` of `total` indices, evenly spaced.
pub(crate) fn spaced(total: usize, count: usize) -> Vec<usize> {
    (0..count.min(total)).map(|index| index * total / count.min(total)).collect()
}

impl Frame {
    /// The rows worth passing to [`Self::fit`], of `total`.
    pub fn sample(total: usize, dimension: usize) -> Vec<usize> {
        spaced(total, dimension.saturating_mul(ROWS_PER_DIRECTION).max(1024))
    }

    /// At most `dimension` directions; none if the rows are all the same.
    pub fn fit(rows: Rows<'_>, kernel: bool, dimension: usize) -> Result<Option<Self>> {
        if rows.iter().all(|row| row == rows.row(0)) {
            return Ok(None);
        }
        let (kernel, centre, basis) = if kernel {
            let apart = distances(&Euclidean, rows, rows).into_values();
            let spread = (apart.iter().map(|&value| f64::from(value)).sum::<f64>() / apart.len() as f64) as f32;
            let kernel = Kernel {
                landmarks: Vectors::new(rows.values().into(), rows.width()),
                spread: spread.max(f32::MIN_POSITIVE),
            };
            let products = Mat::from_fn(rows.len(), rows.len(), |i, j| {
                f64::from(-apart[j * rows.len() + i] / kernel.spread).exp()
            });
            let Eigen { values, vectors } = Eigen::symmetric(products.as_ref())?;
            let kept = values.iter().take(dimension).take_while(|&&value| value > KERNEL_RANK * values[0]).count();
            (
                Some(kernel),
                column_means(products.as_ref()),
                scale_columns(vectors.subcols(0, kept), |j| values[j].sqrt().recip()),
            )
        } else if rows.width() <= dimension && rows.width() < rows.len() {
            (None, column_means(rows.to_f64().as_ref()), Mat::identity(rows.width(), rows.width()))
        } else {
            let Pca { mean, basis, .. } = Pca::fit(rows.to_f64().as_ref(), dimension)?;
            (None, mean, basis)
        };
        Ok(LinearMap::new(&centre, basis.as_ref()).ok().map(|map| Self { kernel, centre, basis, map }))
    }

    pub fn dimension(&self) -> usize {
        self.basis.ncols()
    }

    pub fn coordinates(&self, rows: Rows<'_>) -> Mat<f64> {
        through(self.kernel.as_ref(), &self.map, rows).rows().to_f64()
    }

    /// The channel that applies `map` to these coordinates.
    pub fn into_channel(self, source: Source, map: &Mat<f64>) -> Result<Channel> {
        Ok(Channel {
            source,
            kernel: self.kernel,
            map: LinearMap::new(&self.centre, product(self.basis.as_ref(), map.as_ref()).as_ref())?,
        })
    }
}

fn through(kernel: Option<&Kernel>, map: &LinearMap, rows: Rows<'_>) -> Vectors {
    kernel.map_or_else(|| map.apply(rows), |kernel| map.apply(kernel.apply(rows).rows()))
}

/// A fitted view of the features.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Channel {
    source: Source,
    kernel: Option<Kernel>,
    map: LinearMap,
}

impl Channel {
    pub fn width(&self) -> usize {
        self.map.output_width()
    }

    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        through(self.kernel.as_ref(), &self.map, self.source.apply(rows).rows())
    }
}

/// Fills rows of `width` values a batch at a time, so that what is computed on the way stays small. `parts` gives
/// a batch's values as runs to set side by side.
pub(crate) fn side_by_side(rows: Rows<'_>, width: usize, parts: impl Fn(Rows<'_>) -> Vec<Vectors>) -> Vectors {
    const BATCH_ROWS: usize = 2048;
    let mut joined = Vectors::zeros(rows.len(), width);
    for first in (0..rows.len()).step_by(BATCH_ROWS) {
        let mut start = 0;
        for part in parts(rows.slice(first..first + BATCH_ROWS)) {
            (first..)
                .zip(part.rows().iter())
                .for_each(|(row, values)| joined.row_mut(row)[start..][..values.len()].copy_from_slice(values));
            start += part.width();
        }
    }
    joined
}
