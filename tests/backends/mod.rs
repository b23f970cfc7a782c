//! Stores that a backend keeps.

mod command;
mod every;
mod faults;
mod kept;
mod tls;

use crate::support::*;

/// The example of docs/stores.md, which runs in the sandboxed shell and in the host's.
fn command_lines() -> String {
    let page = std::fs::read_to_string(repository().join("docs/stores.md")).unwrap();
    let (_, example) = page.split_once("[stores.notes]\nbackend = \"command\"").unwrap();
    format!("backend = 'command'{}", example.split("```").next().unwrap())
}

/// `[stores.notes]` is open in its config.
fn with_store(config: &str) -> Cell {
    World::new()
        .configured(&format!("plugins.store.stores = ['*']\n[stores.notes]\n{config}"), ReadWrite)
}

impl Cell {
    fn stored(&self, key: &str) -> Result<Option<String>, toolcell::Error> {
        Ok(Self::wait(self.sandbox.store("notes").get(key))?.map(|entry| entry.value))
    }

    fn store(&self, key: &str, value: &str) -> Result<String, toolcell::Error> {
        Self::wait(self.sandbox.store("notes").put(key, value, toolcell::Condition::Always))
    }

    fn keys(&self) -> Value {
        self.step(json!(["list", "notes", "", null, 99]))[0].take()
    }
}
