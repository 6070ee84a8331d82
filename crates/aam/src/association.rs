//! Section 2.1: finding the identity that a sample is most alike, and that identity's nearest image.

use std::ops::Range;

use crosspose_core::{Rows, Vectors, View};
use crosspose_linalg::{Mat, gather_rows};
use crosspose_search::{Distance, Euclidean};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Queries in one task, so that memory does not grow with their number.
const QUERIES_PER_TASK: usize = 32;

/// One pose's training images, grouped by identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuxiliarySet {
    pub images: Vectors,
    /// Where each identity's images start, and where the last one's end.
    starts: Vec<usize>,
}

/// An alike identity, and the index of its image that is nearest to the query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Associate {
    pub identity: usize,
    pub image: usize,
}

impl AuxiliarySet {
    /// Sorts the view's samples by identity, so that an image's index is also its row in the view.
    pub fn new(view: &mut View) -> Self {
        let mut order: Vec<usize> = (0..view.identities.len()).collect();
        order.sort_by_key(|&row| view.identities[row]);
        view.samples = gather_rows(view.samples.as_ref(), &order);
        view.identities.sort_unstable();
        let centred = view.widen(view.samples.transpose());
        let images = Mat::from_fn(centred.nrows(), centred.ncols(), |j, i| centred[(j, i)] + view.mean[j]);
        let starts = (0..=view.classes.counts.len()).map(|c| view.identities.partition_point(|&own| own < c)).collect();
        Self { images: Vectors::from_f64(images.transpose()), starts }
    }

    pub fn identity_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn images_of(&self, identity: usize) -> Range<usize> {
        self.starts[identity]..self.starts[identity + 1]
    }

    /// Calls `read` with each query's index and its squared distance to every image.
    pub fn compare<T: Send>(&self, queries: Rows<'_>, read: impl Fn(usize, &[f32]) -> T + Sync) -> Vec<T> {
        let task = |start: usize| {
            let queries = queries.slice(start..start + QUERIES_PER_TASK);
            let mut distances = Vectors::zeros(queries.len(), self.images.len());
            Euclidean.fill(queries, self.images.rows(), distances.values_mut());
            distances.rows().iter().zip(start..).map(|(distances, query)| read(query, distances)).collect::<Vec<_>>()
        };
        (0..queries.len()).into_par_iter().step_by(QUERIES_PER_TASK).flat_map_iter(task).collect()
    }

    /// The identity at the least mean distance, other than `own`.
    pub fn associate(&self, distances: &[f32], own: Option<usize>) -> Option<Associate> {
        let mean_distance = |identity: usize| {
            let images = &distances[self.images_of(identity)];
            (identity, images.iter().map(|&squared| f64::from(squared.sqrt())).sum::<f64>() / images.len() as f64)
        };
        let others =
            (0..self.identity_count()).filter(|&other| Some(other) != own && !self.images_of(other).is_empty());
        let (identity, _) = others.map(mean_distance).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Associate { identity, image: self.nearest_of(identity, |image| distances[image])? })
    }

    /// The nearest of one identity's images, if it has any.
    pub fn nearest_of(&self, identity: usize, distance: impl Fn(usize) -> f32) -> Option<usize> {
        let measured = self.images_of(identity).map(|image| (image, distance(image)));
        measured.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(image, _)| image)
    }
}
