//! Section 2.1: finding the identity that a sample is most alike, and that identity's nearest image.

use std::ops::Range;

use crosspose_core::{Rows, Vectors, View};
use crosspose_linalg::{Mat, gather_rows};
use crosspose_search::{Distance, Euclidean, squared_distance};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The number of queries whose distances a thread holds at once, so that memory does not grow with the batch.
const QUERIES_PER_TASK: usize = 32;

/// One pose's training images, grouped by identity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuxiliarySet {
    /// The reduced features of each image, not centred.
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
        let first_image_of = |identity| view.identities.partition_point(|&other| other < identity);
        let starts = (0..=view.classes.counts.len()).map(first_image_of).collect();
        Self { images: Vectors::from_f64(images.transpose()), starts }
    }

    /// The number of training identities, including any with no image in this pose.
    pub fn identity_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The indices of one identity's images.
    pub fn images_of(&self, identity: usize) -> Range<usize> {
        self.starts[identity]..self.starts[identity + 1]
    }

    /// Calls `read` with each query's index and its squared distance to every image.
    pub fn map_distances<T: Send>(&self, queries: Rows<'_>, read: impl Fn(usize, &[f32]) -> T + Sync) -> Vec<T> {
        let task = |start: usize| {
            let queries = queries.slice(start..start + QUERIES_PER_TASK);
            let mut distances = Vectors::zeros(queries.len(), self.images.len());
            Euclidean.fill(queries, self.images.rows(), distances.values_mut());
            distances.rows().iter().zip(start..).map(|(distances, query)| read(query, distances)).collect::<Vec<_>>()
        };
        (0..queries.len()).into_par_iter().step_by(QUERIES_PER_TASK).flat_map_iter(task).collect()
    }

    /// Given a query's squared distance to every image, finds the identity at the least mean distance, other than
    /// `own`, and that identity's nearest image.
    pub fn associate(&self, squared_distances: &[f32], own: Option<usize>) -> Option<Associate> {
        let mean_distance = |identity: usize| {
            let to_images = &squared_distances[self.images_of(identity)];
            to_images.iter().map(|&squared| f64::from(squared.sqrt())).sum::<f64>() / to_images.len() as f64
        };
        let candidates =
            (0..self.identity_count()).filter(|&other| Some(other) != own && !self.images_of(other).is_empty());
        let identity = argmin(candidates, mean_distance)?;
        let image = self.nearest_of(identity, squared_distances)?;
        Some(Associate { identity, image })
    }

    /// Given a query's squared distance to every image, finds the nearest image of `identity`, if it has any.
    pub fn nearest_of(&self, identity: usize, squared_distances: &[f32]) -> Option<usize> {
        argmin(self.images_of(identity), |image| squared_distances[image].into())
    }

    /// The image of `identity` that is nearest to the image `query` of this set, if it has any.
    pub fn nearest_to_image(&self, identity: usize, query: usize) -> Option<usize> {
        let query = self.images.row(query);
        argmin(self.images_of(identity), |image| squared_distance(query, self.images.row(image)).into())
    }
}

/// The first of `indices` with the least `cost`.
fn argmin(indices: impl Iterator<Item = usize>, cost: impl Fn(usize) -> f64) -> Option<usize> {
    let costs = indices.map(|index| (index, cost(index)));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}
