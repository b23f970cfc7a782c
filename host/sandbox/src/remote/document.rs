//! Small values that are replaced by compare-and-swap.
//!
//! Each is a byte for its format, the random marks of its last few writes, and its body. When the
//! reply to a write is lost, the marks tell whether it was made.

use std::time::Duration;

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep};

use super::{Remote, When};
use crate::{
    Error, Result,
    tree::{decode, encode},
};

const FORMAT: u8 = 1;
const MARKS: usize = 16;

/// How long a write is tried, unless it is worth more.
pub(super) const BRIEFLY: Duration = Duration::from_secs(2);

/// Stands for one version of a document.
#[derive(Clone, Debug)]
pub struct Stamp {
    version: String,
    /// Newest first.
    marks: Vec<u64>,
}

/// A document as it was read or written.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Document<T> {
    pub body: T,
    pub stamp: Stamp,
}

impl Remote {
    /// The document under a key.
    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Document<T>>> {
        let Some((bytes, version)) = self.request(self.bucket.get(key)).await? else {
            return Ok(None);
        };
        let what = || format!("`{key}` in the cluster's bucket");
        if let Some(&found) = bytes.first().filter(|found| **found > FORMAT) {
            return Err(Error::NewerFormat {
                what: what(),
                found: found.into(),
                supported: FORMAT.into(),
            });
        }
        let (_, marks, body): (u8, _, _) = decode(&bytes, what())?;
        Ok(Some(Document { body, stamp: Stamp { version, marks } }))
    }

    /// Replaces the version `old`, or without one makes the document. None if that is too late.
    pub async fn swap(
        &self,
        key: &str,
        old: Option<&Stamp>,
        body: &(impl Serialize + Sync),
    ) -> Result<Option<Stamp>> {
        self.swap_within(BRIEFLY, key, old, body).await
    }

    /// The same, trying on through an outage, for what would be a pity to do again.
    pub(super) async fn swap_within(
        &self,
        patience: Duration,
        key: &str,
        old: Option<&Stamp>,
        body: &(impl Serialize + Sync),
    ) -> Result<Option<Stamp>> {
        let (mark, deadline) = (rand::random(), Instant::now() + patience);
        let earlier = old.iter().flat_map(|old| old.marks.iter().copied());
        let marks = Vec::from_iter([mark].into_iter().chain(earlier).take(MARKS));
        let bytes = Bytes::from(encode(&(FORMAT, &marks, body)));
        let when = old.map_or(When::Absent, |old| When::Version(old.version.clone()));
        let mut attempts = 0;
        loop {
            let failure =
                match self.request(self.bucket.put(key, bytes.clone(), when.clone())).await {
                    Ok(None) if attempts > 0 => unknown(key),
                    Ok(written) => return Ok(written.map(|version| Stamp { version, marks })),
                    Err(failure) => failure,
                };
            attempts += 1;
            match self.read::<()>(key).await.map(|found| found.map(|found| found.stamp)) {
                Ok(Some(found)) if found.marks.first() == Some(&mark) => return Ok(Some(found)),
                // It was made, and has been replaced since, so its version is of no use.
                Ok(Some(found)) if found.marks.contains(&mark) => {
                    return Ok(Some(Stamp { version: format!("\"{mark:032x}\""), marks }));
                }
                Ok(found)
                    if found.as_ref().map(|found| &found.version)
                        != old.map(|old| &old.version) =>
                {
                    let tells_all = |found: Stamp| {
                        found.marks.len() < MARKS
                            || marks.get(1).is_some_and(|old| found.marks.contains(old))
                    };
                    return if found.is_none_or(tells_all) { Ok(None) } else { Err(unknown(key)) };
                }
                _ if Instant::now() >= deadline => return Err(failure),
                _ => sleep(jitter(attempts + 3)).await,
            }
        }
    }

    /// Replaces a document with what `change` makes of it, if anything. Returns whether it did.
    pub async fn update<T: Serialize + DeserializeOwned + Sync>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> Option<T>,
    ) -> Result<bool> {
        for attempt in 1.. {
            let (body, stamp) =
                self.read(key).await?.map(|found| (found.body, found.stamp)).unzip();
            let Some(body) = change(body) else { return Ok(false) };
            if self.swap(key, stamp.as_ref(), &body).await?.is_some() {
                break;
            }
            sleep(jitter(attempt)).await;
        }
        Ok(true)
    }

    /// Fails unless the bucket keeps to the conditions of writes, which some that speak S3 ignore.
    pub async fn check(&self) -> Result<()> {
        let key = format!("probes/{:016x}", rand::random::<u64>());
        // Some servers would make a missing bucket for a write.
        self.get(&key).await?;
        let first = self.swap(&key, None, &()).await?;
        let mut made = vec![first.is_some()];
        for old in [None, first.as_ref(), first.as_ref()] {
            made.push(self.swap(&key, old, &()).await?.is_some());
        }
        self.delete(&key).await?;
        if made != [true, false, true, false] {
            let why = "the cluster's bucket does not keep to If-Match and If-None-Match, without which writes would be lost; use storage that has conditional writes";
            return Err(Error::NotSupported(why.into()));
        }
        Ok(())
    }
}

fn unknown(key: &str) -> Error {
    Error::Unavailable(format!("the cluster's bucket has not said whether it has written `{key}`"))
}

/// A pause that grows, and parts those who have collided.
pub(super) fn jitter(attempt: u32) -> Duration {
    Duration::from_millis(2 << attempt.min(7)).mul_f64(rand::random_range(0.5..1.0))
}
