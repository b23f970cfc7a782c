//! Helpers for this crate's unit tests.

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};

use crate::{sqlite::SqliteStorage, storage::Storage, tree::Objects};

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub(crate) fn objects() -> Objects {
    let storage: &dyn Storage = &SqliteStorage::open(None, Arc::default()).unwrap();
    Objects::new(Arc::clone(storage.objects()))
}
