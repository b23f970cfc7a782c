//! `Store`.

use pyo3::prelude::*;
use toolcell::{Condition, StoreEntry};

use crate::{op::Op, process::Owned};

#[pyclass(frozen)]
pub(crate) struct Store(Owned<toolcell::Store>);

impl Store {
    pub(crate) fn new(store: toolcell::Store) -> Self {
        Self(Owned::new(store))
    }
}

fn row(
    StoreEntry { key, value, version, updated_at, .. }: StoreEntry,
) -> (String, String, String, u64) {
    (key, value, version, updated_at)
}

#[pymethods]
impl Store {
    fn get(&self, key: String) -> PyResult<Op> {
        let store = self.0.get()?.clone();
        Ok(Op::new(async move { Ok(store.get(&key).await?.map(row)) }))
    }

    fn put(
        &self,
        key: String,
        json: String,
        if_version: Option<String>,
        if_absent: bool,
    ) -> PyResult<Op> {
        let store = self.0.get()?.clone();
        let condition = if_version.map_or(
            if if_absent { Condition::Absent } else { Condition::Always },
            Condition::Version,
        );
        Ok(Op::new(async move { store.put(&key, json, condition).await }))
    }

    fn delete(&self, key: String) -> PyResult<Op> {
        let store = self.0.get()?.clone();
        Ok(Op::new(async move { store.delete(&key).await }))
    }

    fn list(&self, prefix: String, limit: Option<usize>) -> PyResult<Op> {
        let (store, limit) = (self.0.get()?.clone(), limit.unwrap_or(usize::MAX));
        Ok(Op::new(async move {
            let (mut entries, mut cursor) = (Vec::new(), None);
            while entries.len() < limit {
                let page = store
                    .list(&prefix, cursor.as_deref(), (limit - entries.len()).min(1000))
                    .await?;
                entries.extend(page.entries.into_iter().map(row));
                cursor = page.cursor;
                if cursor.is_none() {
                    break;
                }
                tokio::task::yield_now().await;
            }
            Ok(entries)
        }))
    }
}
