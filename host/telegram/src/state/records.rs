//! Typed records in the stores of a project that no chat's sandbox has.

use std::{
    marker::PhantomData,
    time::{Duration, SystemTime},
};

use serde::{Serialize, de::DeserializeOwned};
use toolcell::{Condition, Error, ErrorKind, Host, Result, Store};

const PROJECT: &str = "toolcell:telegram";
const FORMAT: u32 = 2;

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Marks the state with its format, or refuses a newer one.
pub(crate) async fn check_format(host: &Host) -> Result<()> {
    let about = Records::<u32>::open(host, "about").await?;
    match about.get("format").await? {
        // Records of an older format are read as they are.
        None | Some(..FORMAT) => about.put("format", &FORMAT).await,
        Some(FORMAT) => Ok(()),
        Some(format) => Err(Error::new(
            ErrorKind::Storage,
            format!(
                "the Telegram channel's state is of format {format}, and this toolcell reads up to {FORMAT}; upgrade it"
            ),
        )),
    }
}

/// One store, whose values are all of one type.
pub(crate) struct Records<T> {
    store: Store,
    kind: PhantomData<fn() -> T>,
}

fn damaged(error: serde_json::Error) -> Error {
    Error::new(
        ErrorKind::Storage,
        format!("a record of the project `{PROJECT}` is damaged: {error}"),
    )
}

impl<T: Serialize + DeserializeOwned> Records<T> {
    pub(crate) async fn open(host: &Host, name: &str) -> Result<Self> {
        Ok(Self {
            store: host.sandbox().project(PROJECT).store(format!("telegram-{name}")).await?,
            kind: PhantomData,
        })
    }

    pub(crate) async fn get(&self, key: impl ToString) -> Result<Option<T>> {
        let key = key.to_string();
        match self.store.get(&key).await? {
            Some(entry) => serde_json::from_str(&entry.value).map(Some).map_err(damaged),
            None => Ok(None),
        }
    }

    pub(crate) async fn put(&self, key: impl ToString, value: &T) -> Result<()> {
        let key = key.to_string();
        let json = serde_json::to_string(value).map_err(damaged)?;
        self.store.put(&key, json, Condition::Always).await?;
        Ok(())
    }

    pub(crate) async fn delete(&self, key: impl ToString) -> Result<bool> {
        let key = key.to_string();
        self.store.delete(&key).await
    }

    /// Changes a record by compare-and-swap, so `change` runs again if someone else writes first.
    /// Nothing is written if `change` leaves the record as it was, or leaves `None`.
    pub(crate) async fn update<R>(
        &self,
        key: impl ToString,
        mut change: impl FnMut(&mut Option<T>) -> R,
    ) -> Result<R> {
        let key = key.to_string();
        loop {
            let old = self.store.get(&key).await?;
            let mut value = match &old {
                Some(old) => Some(serde_json::from_str(&old.value).map_err(damaged)?),
                None => None,
            };
            let result = change(&mut value);
            let Some(value) = value else { return Ok(result) };
            let json = serde_json::to_string(&value).map_err(damaged)?;
            let condition = match old {
                Some(old) if old.value == json => return Ok(result),
                Some(old) => Condition::Version(old.version),
                None => Condition::Absent,
            };
            match self.store.put(&key, json, condition).await {
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                saved => return saved.map(|_| result),
            }
        }
    }

    /// Changes a record if there is one, and returns it as changed.
    pub(crate) async fn update_existing(
        &self,
        key: impl ToString,
        change: impl Fn(&mut T),
    ) -> Result<Option<T>>
    where
        T: Clone,
    {
        let change = |record: &mut Option<T>| {
            let record = record.as_mut()?;
            change(record);
            Some(record.clone())
        };
        self.update(key, change).await
    }

    /// Lists all records in key order. A damaged record is logged and left out.
    pub(crate) async fn all(&self) -> Result<Vec<(String, T)>> {
        let mut all = Vec::new();
        let mut cursor = None;
        loop {
            let page = self.store.list("", cursor.as_deref(), 1000).await?;
            for entry in page.entries {
                match serde_json::from_str(&entry.value) {
                    Ok(value) => all.push((entry.key, value)),
                    Err(error) => tracing::warn!(key = entry.key, "{}", damaged(error)),
                }
            }
            cursor = page.cursor;
            if cursor.is_none() {
                return Ok(all);
            }
        }
    }

    /// Deletes the records that were last written over `days` ago.
    pub(crate) async fn prune(&self, days: u32) -> Result<()> {
        self.store.prune(None, Some(days)).await?;
        Ok(())
    }
}
