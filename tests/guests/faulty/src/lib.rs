//! A store's backend that keeps entries in its instance's memory, and misbehaves for some keys.

use std::collections::BTreeMap;

use toolcell_sdk::{
    backend::{Backend, Entry, Error, Page, Result, Scope, Write},
    context, export_backend, fs, store,
};

#[derive(Default)]
struct Faulty(BTreeMap<(String, String), Entry>);

export_backend!(Faulty);

fn entry(key: &str, value: impl Into<String>) -> Entry {
    Entry {
        key: key.into(),
        value: value.into(),
        version: "1".into(),
        task_id: String::new(),
        updated_at: 1,
    }
}

fn misbehave(key: &str) -> Result<()> {
    match key {
        "trap" => panic!("the backend's own bug"),
        "hang" => loop {
            std::hint::spin_loop();
        },
        "refuse" => Err(Error::Other("the disk is full".into())),
        "leak" => Err(context::config().into()),
        "files" => Ok(fs::write("f", b"")?),
        "store" => Ok(store::get("memory", "k").map(drop)?),
        _ => Ok(()),
    }
}

impl Backend for Faulty {
    fn open() -> Result<Self> {
        Ok(Self::default())
    }

    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>> {
        misbehave(key)?;
        Ok(match key {
            "not json" => Some(entry(key, "{oops")),
            "another" => Some(entry("key", "1")),
            "huge" => Some(entry(key, "1".repeat(2 << 20))),
            "project" => Some(entry(key, format!("{:?}", scope.project))),
            _ => self.0.get(&(scope.project.clone(), key.into())).cloned(),
        })
    }

    fn list(&mut self, scope: &Scope, prefix: &str, _: Option<&str>, limit: usize) -> Result<Page> {
        match prefix {
            "endless" => Ok(Page { entries: Vec::new(), more: true }),
            "b" => Ok(Page { entries: vec![entry("b2", "1"), entry("b1", "1")], more: false }),
            // It ignores the cursor.
            _ => {
                let own = self.0.iter().filter(|((project, _), _)| *project == scope.project);
                Page::fill(limit, own.map(|(_, entry)| Ok(entry.clone())))
            }
        }
    }

    /// It ignores what writes expect.
    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()> {
        writes.iter().try_for_each(|write| misbehave(&write.key))?;
        for Write { key, entry, .. } in writes {
            match entry {
                Some(entry) => self.0.insert((scope.project.clone(), key), entry),
                None => self.0.remove(&(scope.project.clone(), key)),
            };
        }
        Ok(())
    }
}
