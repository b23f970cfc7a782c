//! Taking turns within one process.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use tokio::sync::Mutex;

/// One fair queue for each key that is in use.
pub struct Queues<K>(parking_lot::Mutex<HashMap<K, Weak<Mutex<()>>>>);

impl<K> Default for Queues<K> {
    fn default() -> Self {
        Self(parking_lot::Mutex::default())
    }
}

impl<K: Hash + Eq> Queues<K> {
    /// The queue for a key. It is the same one for as long as anybody holds it.
    pub fn get(&self, key: K) -> Arc<Mutex<()>> {
        let mut queues = self.0.lock();
        if let Some(queue) = queues.get(&key).and_then(Weak::upgrade) {
            return queue;
        }
        // Unused queues are removed only when the map is about to grow. Leaving it half empty then
        // keeps the cost constant for each insertion.
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let live = queues.len();
            queues.reserve(live);
        }
        let queue = Arc::default();
        queues.insert(key, Arc::downgrade(&queue));
        queue
    }
}
