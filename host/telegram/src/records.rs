//! The channel's state: JSON in stores of a project that no chat's sandbox has.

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
        self.store
            .get(&key)
            .await?
            .map(|entry| serde_json::from_str(&entry.value).map_err(damaged))
            .transpose()
    }

    pub(crate) async fn put(&self, key: impl ToString, value: &T) -> Result<()> {
        let (key, json) = (key.to_string(), serde_json::to_string(value).map_err(damaged)?);
        self.store.put(&key, json, Condition::Always).await.map(drop)
    }

    pub(crate) async fn delete(&self, key: impl ToString) -> Result<bool> {
        let key = key.to_string();
        self.store.delete(&key).await
    }

    /// Changes a record, or leaves it, whatever others do to it meanwhile. `change` may run again.
    pub(crate) async fn update<R>(
        &self,
        key: impl ToString,
        mut change: impl FnMut(&mut Option<T>) -> R,
    ) -> Result<R> {
        let key = key.to_string();
        loop {
            let old = self.store.get(&key).await?;
            let mut value = old
                .as_ref()
                .map(|old| serde_json::from_str(&old.value))
                .transpose()
                .map_err(damaged)?;
            let result = change(&mut value);
            let Some(json) =
                value.map(|value| serde_json::to_string(&value)).transpose().map_err(damaged)?
            else {
                return Ok(result);
            };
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

    /// In key order. One that is damaged is logged and left.
    pub(crate) async fn all(&self) -> Result<Vec<(String, T)>> {
        let (mut all, mut cursor) = (Vec::new(), None);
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

    /// Deletes those that were last written over `days` ago.
    pub(crate) async fn prune(&self, days: u32) -> Result<()> {
        self.store.prune(None, Some(days)).await.map(drop)
    }
}
