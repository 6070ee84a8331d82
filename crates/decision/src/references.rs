//! Templates of several identities, and searches among them by strangers.

use crosspose_linalg::{Rows, Vectors};
use crosspose_search::{Distance, distances};

use crate::gap::Nearest;

/// Templates with the key of each one's identity. An identity's templates are consecutive.
#[derive(Debug, Clone, PartialEq)]
pub struct References {
    /// The templates. An identity's first should be of the kind that is enrolled first.
    pub templates: Vectors,
    /// For each template, a number that stands for its identity's name.
    pub keys: Vec<u64>,
}

/// One probe's distances to the references of other identities, with their rows.
pub(crate) type Search = Vec<(usize, f32)>;

impl References {
    /// Each identity's key and templates.
    pub(crate) fn identities(&self) -> impl Iterator<Item = (u64, Rows<'_>)> {
        let mut end = 0;
        self.keys.chunk_by(|a, b| a == b).map(move |keys| {
            end += keys.len();
            (keys[0], self.templates.rows().slice(end - keys.len()..end))
        })
    }

    pub(crate) fn from_identities<'a>(width: usize, identities: impl IntoIterator<Item = (u64, Rows<'a>)>) -> Self {
        let mut references = Self { templates: Vectors::zeros(0, width), keys: Vec::new() };
        for (key, templates) in identities {
            references.push(key, templates);
        }
        references
    }

    pub(crate) fn push(&mut self, key: u64, templates: Rows<'_>) {
        self.templates.extend(templates);
        self.keys.extend(std::iter::repeat_n(key, templates.len()));
    }

    pub(crate) fn joined(&self, other: &Self) -> Self {
        Self::from_identities(self.templates.width(), self.identities().chain(other.identities()))
    }

    /// At most `depth` templates of each identity, evenly spaced from its first.
    pub(crate) fn thinned(&self, depth: usize) -> Self {
        let mut thinned = Self::from_identities(self.templates.width(), []);
        for (key, templates) in self.identities() {
            let count = depth.min(templates.len());
            let rows: Vec<usize> = (0..count).map(|index| index * templates.len() / count).collect();
            thinned.push(key, templates.select(&rows).rows());
        }
        thinned
    }

    /// The mean number of templates of an identity, and 1 if there are none.
    pub(crate) fn depth(&self) -> f64 {
        (self.keys.len() as f64 / self.identities().count() as f64).max(1.0)
    }

    /// Searches for probes as strangers: each one's own identity, which is its entry in `keys`, is left out.
    pub(crate) fn search(&self, distance: &dyn Distance, probes: Rows<'_>, keys: &[u64]) -> Vec<Search> {
        if self.keys.is_empty() {
            return Vec::new();
        }
        let others = |(distances, key): (&[f32], &u64)| {
            distances.iter().copied().enumerate().filter(|&(row, _)| self.keys[row] != *key).collect()
        };
        distances(distance, probes, self.templates.rows()).rows().iter().zip(keys).map(others).collect()
    }

    /// The nearest identity of each search that found any.
    pub(crate) fn nearest(&self, searches: &[Search]) -> Vec<Nearest> {
        searches.iter().filter_map(|search| Nearest::among(search, |row| self.keys[row])).collect()
    }

    /// The gaps of `probes`, searched as strangers.
    pub(crate) fn gaps(&self, distance: &dyn Distance, probes: &Self) -> Vec<f64> {
        let searches = self.search(distance, probes.templates.rows(), &probes.keys);
        self.nearest(&searches).iter().filter_map(|nearest| nearest.gap).collect()
    }
}
