//! Channels: the representations of the features that are compared apart, and then fused.

use std::ops::Range;

use crosspose_core::{Error, LinearMap, Result, Rows, Vectors};
use crosspose_linalg::{MatRef, product};
use serde::{Deserialize, Serialize};

use crate::basis::{Basis, RbfKernel};
use crate::block::Block;
use crate::histograms::{Bins, Histograms};

/// What a channel reads: one block's values, or their histograms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub columns: Range<usize>,
    pub histograms: Option<Histograms>,
}

impl Descriptor {
    /// The descriptor of each row of features.
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = Vec::with_capacity(rows.len() * self.columns.len());
        for row in rows.iter() {
            values.extend_from_slice(&row[self.columns.clone()]);
        }
        let block = Vectors::new(values, self.columns.len());
        match &self.histograms {
            Some(histograms) => histograms.apply(block.rows()),
            None => block,
        }
    }

    /// Every descriptor of `blocks` with its name, the first block's own values first. With no blocks, all the
    /// features are one. The `sample` of training rows sets the range of an image's values.
    pub fn all(blocks: &[Block], sample: Rows<'_>) -> Result<Vec<(String, Self)>> {
        let whole = [Block { name: "features".into(), length: sample.width(), image: None }];
        let blocks = if blocks.is_empty() { &whole } else { blocks };
        let expected = blocks.iter().filter(|block| block.is_consistent()).map(|block| block.length).sum();
        if expected != sample.width() || !blocks.iter().all(Block::is_consistent) {
            return Err(Error::Width { expected, found: sample.width() });
        }
        let mut descriptors = Vec::new();
        let mut start = 0;
        for block in blocks {
            let values = Self { columns: start..start + block.length, histograms: None };
            descriptors.push((block.name.clone(), values.clone()));
            if let Some(image) = block.image {
                let images = values.apply(sample);
                for (kind, bins) in Bins::kinds(image) {
                    let histograms = Some(Histograms::new(bins, image, images.rows()));
                    descriptors.push((format!("{}, {kind}", block.name), Self { histograms, ..values.clone() }));
                }
            }
            start += block.length;
        }
        Ok(descriptors)
    }
}

/// A fitted channel: a descriptor, then a kernel if it has one, then a linear map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Channel {
    #[serde(rename = "source")]
    descriptor: Descriptor,
    kernel: Option<RbfKernel>,
    map: LinearMap,
}

impl Channel {
    /// The channel that applies `map` to a descriptor's coordinates in `basis`.
    pub fn new(descriptor: Descriptor, basis: Basis, map: MatRef<'_, f64>) -> Result<Self> {
        let map = LinearMap::new(&basis.centre, product(basis.directions.as_ref(), map).as_ref())?;
        Ok(Self { descriptor, kernel: basis.kernel, map })
    }

    /// The number of values that it gives.
    pub fn width(&self) -> usize {
        self.map.output_width()
    }

    /// The channel's values for each row of features.
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = self.descriptor.apply(rows);
        if let Some(kernel) = &self.kernel {
            values = kernel.apply(values.rows());
        }
        self.map.apply(values.rows())
    }
}
