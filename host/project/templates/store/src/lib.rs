//! Keeps a store in one JSON file of the backend's own sandbox. Put your storage in its place.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolcell_sdk::{
    backend::{Backend, Entry, Page, Result, Scope, Write},
    export_backend, fs,
};

const FILE: &str = "store.json";

#[derive(Clone, Deserialize, Serialize)]
struct Row {
    value: String,
    version: String,
    task_id: String,
    updated_at: u64,
}

/// By project, and then by key.
struct Table(BTreeMap<String, BTreeMap<String, Row>>);

export_backend!(Table);

impl Backend for Table {
    fn open() -> Result<Self> {
        match fs::read(FILE) {
            Err(fs::Error::NotFound(_)) => Ok(Self(BTreeMap::new())),
            bytes => Ok(Self(serde_json::from_slice(&bytes?)?)),
        }
    }

    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>> {
        Ok(self.rows(scope).get_key_value(key).map(entry))
    }

    fn list(
        &mut self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page> {
        let is_wanted =
            |key: &str| key.starts_with(prefix) && after.is_none_or(|after| key > after);
        Page::fill(
            limit,
            self.rows(scope).iter().filter(|(key, _)| is_wanted(key)).map(entry).map(Ok),
        )
    }

    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()> {
        for write in &writes {
            write.check(self.get(scope, &write.key)?.as_ref())?;
        }
        for Write { key, entry, .. } in writes {
            match entry {
                Some(Entry { value, version, task_id, updated_at, .. }) => {
                    self.rows(scope).insert(key, Row { value, version, task_id, updated_at })
                }
                None => self.rows(scope).remove(&key),
            };
        }
        self.0.retain(|_, rows| !rows.is_empty());
        Ok(fs::write(FILE, &serde_json::to_vec(&self.0)?)?)
    }
}

impl Table {
    fn rows(&mut self, scope: &Scope) -> &mut BTreeMap<String, Row> {
        self.0.entry(scope.project.clone()).or_default()
    }
}

fn entry((key, row): (&String, &Row)) -> Entry {
    let Row { value, version, task_id, updated_at } = row.clone();
    Entry { key: key.clone(), value, version, task_id, updated_at }
}
