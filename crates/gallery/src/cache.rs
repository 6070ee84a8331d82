//! Keeping what is costly to read for as long as it stays the same.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::error::StoreResult;

/// The value that was read last, with the key that it was read for. It has no lock that a fork could leave held.
pub(crate) struct Cache<K, V: ?Sized>(ArcSwapOption<(K, Arc<V>)>);

impl<K, V: ?Sized> Default for Cache<K, V> {
    fn default() -> Self {
        Self(ArcSwapOption::empty())
    }
}

impl<K: PartialEq, V: ?Sized> Cache<K, V> {
    /// The value that was read last, for whatever key.
    pub fn latest(&self) -> Option<Arc<V>> {
        self.0.load().as_deref().map(|(_, value)| Arc::clone(value))
    }

    /// The value for this key, if it was the last to be read.
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.load().as_deref().filter(|(cached, _)| cached == key).map(|(_, value)| Arc::clone(value))
    }

    pub fn get_or_read(&self, key: K, read: impl FnOnce() -> StoreResult<Arc<V>>) -> StoreResult<Arc<V>> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let value = read()?;
        self.0.store(Some(Arc::new((key, Arc::clone(&value)))));
        Ok(value)
    }
}
