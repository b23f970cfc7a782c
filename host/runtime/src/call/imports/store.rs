//! `toolcell:plugin/store`.

use toolcell_sandbox::{self as sandbox, StoreEntry};

use super::{
    Fault, Guest,
    bindings::toolcell::plugin::store::{Condition, Entry, Error, Host, Page},
};
use crate::policy::Permission::{ReadStore, WriteStore};

type Result<T> = std::result::Result<T, Fault>;

impl Host for Guest {
    async fn get(&mut self, store: String, key: String) -> Result<Option<Entry>> {
        Ok(self.granted(ReadStore(&store)).await?.stores.get(&store, &key).await?.map(entry))
    }

    async fn put(
        &mut self,
        store: String,
        key: String,
        value: String,
        condition: Condition,
    ) -> Result<String> {
        let condition = match condition {
            Condition::Always => sandbox::Condition::Always,
            Condition::Absent => sandbox::Condition::Absent,
            Condition::Version(version) => sandbox::Condition::Version(version),
        };
        Ok(self
            .granted(WriteStore(&store))
            .await?
            .stores
            .put(&store, &key, value, condition)
            .await?)
    }

    async fn delete(&mut self, store: String, key: String) -> Result<bool> {
        Ok(self.granted(WriteStore(&store)).await?.stores.delete(&store, &key).await?)
    }

    async fn list(
        &mut self,
        store: String,
        prefix: String,
        cursor: Option<String>,
        limit: u32,
    ) -> Result<Page> {
        let page = self
            .granted(ReadStore(&store))
            .await?
            .stores
            .list(&store, &prefix, cursor.as_deref(), limit as usize)
            .await?;
        Ok(Page { entries: page.entries.into_iter().map(entry).collect(), cursor: page.cursor })
    }

    async fn prune(
        &mut self,
        store: String,
        max_entries: Option<u64>,
        days: Option<u32>,
    ) -> Result<u64> {
        Ok(self.granted(WriteStore(&store)).await?.stores.prune(&store, max_entries, days).await?)
    }

    fn convert_error(&mut self, fault: Fault) -> wasmtime::Result<Error> {
        Ok(match fault {
            Fault::Failed(sandbox::Error::Invalid(why)) => Error::Invalid(why),
            Fault::Failed(sandbox::Error::Conflict(why)) => Error::Conflict(why),
            Fault::Failed(sandbox::Error::TooLarge(exceeded)) => Error::Limit(exceeded.to_string()),
            Fault::Failed(sandbox::Error::BackendLimit(why)) => Error::Limit(why),
            Fault::Failed(sandbox::Error::NotSupported(why)) => Error::NotSupported(why),
            Fault::Failed(error) => Error::Other(error.to_string()),
            Fault::Denied(why) => Error::Denied(why),
            Fault::Trap(trap) => return Err(trap),
        })
    }
}

fn entry(StoreEntry { key, value, version, task_id, updated_at, .. }: StoreEntry) -> Entry {
    Entry { key, value, version, task_id, updated_at }
}
