//! Reading a gallery of format 1, which has no ids, no counts and one index, as if it had format 2.

use crate::entry::Entry;
use crate::error::{Problem, StoreResult};
use crate::sample::Counts;
use crate::store::{Address, Filter, Transaction};

/// The address of every sample in rising order. A sample's id is its position, counted from 1, as after a migration.
pub(crate) struct Directory {
    addresses: Vec<Address>,
    pub counts: Counts,
}

impl Directory {
    pub fn read(transaction: &dyn Transaction) -> StoreResult<Self> {
        let addresses = transaction.format1_addresses()?;
        if !addresses.is_sorted_by(|a, b| a < b) {
            return Err(Problem::damaged("its names are out of order"));
        }
        let identities = addresses.chunk_by(|a, b| a.0 == b.0).count();
        Ok(Self { counts: Counts { identities, samples: addresses.len(), strangers: 0 }, addresses })
    }

    pub fn entries(&self, transaction: &dyn Transaction, filter: Filter<'_>) -> StoreResult<Vec<Entry>> {
        let positions = self.positions(filter);
        let addresses: Vec<Address> = positions.iter().map(|&position| self.addresses[position]).collect();
        let mut entries = transaction.format1_entries(&addresses)?;
        if entries.len() != positions.len() {
            return Err(Problem::lost_name());
        }
        for (entry, position) in entries.iter_mut().zip(positions) {
            entry.id = position as i64 + 1;
        }
        Ok(entries)
    }

    fn positions(&self, filter: Filter<'_>) -> Vec<usize> {
        let addresses = &self.addresses;
        let all = 0..addresses.len();
        let of_key = |key: &i64| {
            addresses.partition_point(|address| address.0 < *key)
                ..addresses.partition_point(|address| address.0 <= *key)
        };
        let is_first = |&position: &usize| position == 0 || addresses[position - 1].0 != addresses[position].0;
        match filter {
            Filter::Ids(ids) => {
                ids.iter().map(|&id| (id as usize).wrapping_sub(1)).filter(|position| all.contains(position)).collect()
            }
            Filter::After { id, limit } => (id as usize..all.end).take(limit).collect(),
            Filter::Digests(digests) => {
                all.filter(|&position| digests.binary_search(&addresses[position].1).is_ok()).collect()
            }
            Filter::Keys(keys) => keys.iter().flat_map(of_key).collect(),
            Filter::FirstOfKeys(keys) => keys.iter().filter_map(|key| of_key(key).next()).collect(),
            Filter::FirstOfLeastKeys(limit) => all.filter(is_first).take(limit).collect(),
            Filter::Strangers => Vec::new(),
        }
    }
}
