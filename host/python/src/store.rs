//! The native half of the Python class `Store`.

use pyo3::prelude::*;
use toolcell::{Condition, StoreEntry};

use crate::{op::Op, process::ProcessLocal};

#[pyclass(frozen)]
pub(crate) struct Store(ProcessLocal<toolcell::Store>);

impl Store {
    pub(crate) fn new(store: toolcell::Store) -> Self {
        Self(ProcessLocal::new(store))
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
        let condition = match if_version {
            Some(version) => Condition::Version(version),
            None if if_absent => Condition::Absent,
            None => Condition::Always,
        };
        Ok(Op::new(async move { store.put(&key, json, condition).await }))
    }

    fn delete(&self, key: String) -> PyResult<Op> {
        let store = self.0.get()?.clone();
        Ok(Op::new(async move { store.delete(&key).await }))
    }

    fn list(&self, prefix: String, limit: Option<usize>) -> PyResult<Op> {
        let store = self.0.get()?.clone();
        let limit = limit.unwrap_or(usize::MAX);
        Ok(Op::new(async move {
            let mut entries = Vec::new();
            let mut cursor = None;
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
