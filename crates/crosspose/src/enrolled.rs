//! Enrolled samples, whether they are in a stored gallery or in memory.

use std::collections::BTreeMap;

use crosspose_core::{Rows, Vectors};
use crosspose_gallery::{Counts, Query, Sample, Snapshot};
use crosspose_search::Search;

use crate::error::Result;
use crate::name::key;
use crate::observation::Observation;

/// What identification reads of a gallery. The methods are those of [`Snapshot`].
pub(crate) trait Enrolled {
    fn counts(&self) -> Counts;
    fn search(&self, query: &Query<'_>) -> Result<Vec<Vec<(String, f32)>>>;
    fn samples_of(&self, identities: &[&str]) -> Result<Vec<Vec<Sample<'static>>>>;
    fn first_samples(&self, limit: usize) -> Result<Vec<Sample<'static>>>;
    fn strangers(&self) -> Result<Vec<Sample<'static>>>;
    /// For each row, an identity that has that very template.
    fn owners_of(&self, templates: Rows<'_>) -> Result<Vec<Option<String>>>;
}

impl Enrolled for Snapshot<'_> {
    fn counts(&self) -> Counts {
        self.counts()
    }

    fn search(&self, query: &Query<'_>) -> Result<Vec<Vec<(String, f32)>>> {
        Ok(self.search(query)?)
    }

    fn samples_of(&self, identities: &[&str]) -> Result<Vec<Vec<Sample<'static>>>> {
        Ok(self.samples_of(identities)?)
    }

    fn first_samples(&self, limit: usize) -> Result<Vec<Sample<'static>>> {
        Ok(self.first_samples(limit)?)
    }

    fn strangers(&self) -> Result<Vec<Sample<'static>>> {
        Ok(self.strangers()?)
    }

    fn owners_of(&self, templates: Rows<'_>) -> Result<Vec<Option<String>>> {
        let first_owner = |copies: Vec<(u64, String)>| copies.into_iter().next().map(|(_, identity)| identity);
        Ok(self.copies_of(templates)?.into_iter().map(first_owner).collect())
    }
}

/// A gallery that lasts for one verification or one trial. It has no known strangers, and does not look for copies.
pub(crate) struct MemoryGallery<'a> {
    templates: Vectors,
    /// The key of each template's identity.
    keys: Vec<u64>,
    identities: BTreeMap<u64, Identity<'a>>,
}

struct Identity<'a> {
    name: &'a str,
    /// Each sample's row among the templates, and what was seen of it.
    samples: Vec<(usize, Observation)>,
}

impl<'a> MemoryGallery<'a> {
    /// `labels` has each template's identity, and what was seen of it.
    pub fn new(templates: Vectors, labels: impl Iterator<Item = (&'a str, Observation)>) -> Self {
        let mut gallery = Self { templates, keys: Vec::new(), identities: BTreeMap::new() };
        for (row, (name, observation)) in labels.enumerate() {
            gallery.keys.push(key(name));
            let identity = gallery.identities.entry(key(name)).or_insert(Identity { name, samples: Vec::new() });
            identity.samples.push((row, observation));
        }
        gallery
    }

    fn samples<'s>(&'s self, identity: &'s Identity<'_>) -> impl Iterator<Item = Sample<'static>> + 's {
        identity.samples.iter().map(|(row, observation)| Sample {
            identity: identity.name.to_owned().into(),
            quality: observation.stored_quality().into(),
            template: self.templates.row(*row).to_vec().into(),
            ..Sample::default()
        })
    }
}

impl Enrolled for MemoryGallery<'_> {
    fn counts(&self) -> Counts {
        Counts { identities: self.identities.len(), samples: self.keys.len(), strangers: 0 }
    }

    fn search(&self, query: &Query<'_>) -> Result<Vec<Vec<(String, f32)>>> {
        let mut search = Search::new(query.distance, query.probes, query.k);
        search.scan(self.templates.rows(), &self.keys);
        let named =
            |found: crosspose_search::Neighbour| (self.identities[&found.identity].name.to_owned(), found.distance);
        Ok(search.finish().into_iter().map(|found| found.into_iter().map(named).collect()).collect())
    }

    fn samples_of(&self, identities: &[&str]) -> Result<Vec<Vec<Sample<'static>>>> {
        Ok(identities.iter().map(|name| self.samples(&self.identities[&key(name)]).collect()).collect())
    }

    fn first_samples(&self, limit: usize) -> Result<Vec<Sample<'static>>> {
        Ok(self.identities.values().take(limit).filter_map(|identity| self.samples(identity).next()).collect())
    }

    fn strangers(&self) -> Result<Vec<Sample<'static>>> {
        Ok(Vec::new())
    }

    fn owners_of(&self, templates: Rows<'_>) -> Result<Vec<Option<String>>> {
        Ok(vec![None; templates.len()])
    }
}

/// The samples' templates, which have `width` values each, as rows.
pub(crate) fn templates_of(samples: &[Sample<'_>], width: usize) -> Vectors {
    Vectors::new(samples.iter().map(|sample| &sample.template[..]).collect::<Vec<_>>().concat(), width)
}
