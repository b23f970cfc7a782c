//! Documents: small values that are replaced by compare-and-swap.
//!
//! A document is a byte for its format, the random marks of its last few writes, and its body. When
//! the reply to a write is lost, the marks tell whether the write was made.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use toolcell_sandbox::{
    Error, Result,
    storage::{decode, encode},
};

use super::{client::Precondition, handle::Bucket};

/// Format 2 has a sandbox's ownership and a token's user at the ends of their documents.
const FORMAT: u8 = 2;

/// How those fields are encoded when they are empty. It is appended to a document of format 1.
const EMPTY_FIELDS: [u8; 2] = [0, 0];

/// How many marks a document keeps.
const MARKS: usize = 16;

/// How long most writes are tried.
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(2);

/// How long the writes of a commit are tried, since a call is costly to repeat.
pub(super) const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);

/// Identifies one version of a document.
#[derive(Clone, Debug)]
pub(crate) struct Etag {
    version: String,
    /// The newest is first.
    marks: Vec<u64>,
}

/// A document as it was read or written.
#[derive(Clone, Debug)]
pub(crate) struct Document<T> {
    /// Its content.
    pub(crate) body: T,
    /// Its version, which a write must give to replace it.
    pub(crate) etag: Etag,
}

impl<T> Document<T> {
    /// The body and the version of a document that may not exist.
    pub(super) fn split(found: Option<Self>) -> (Option<T>, Option<Etag>) {
        found.map(|found| (found.body, found.etag)).unzip()
    }
}

pub(super) async fn read<T: DeserializeOwned>(
    bucket: &Bucket,
    key: &str,
) -> Result<Option<Document<T>>> {
    let Some((mut bytes, version)) = bucket.get_versioned(key).await? else { return Ok(None) };
    let what = || format!("`{key}` in the cluster's bucket");
    match bytes.first() {
        Some(&found) if found > FORMAT => {
            return Err(Error::NewerFormat {
                what: what(),
                found: found.into(),
                supported: FORMAT.into(),
            });
        }
        Some(1) => bytes = [&bytes[..], &EMPTY_FIELDS].concat().into(),
        _ => {}
    }
    let (_format, marks, body): (u8, _, _) = decode(&bytes, what())?;
    Ok(Some(Document { body, etag: Etag { version, marks } }))
}

/// Writes an encoded body in place of the version `old`. Returns `None` if somebody else has written
/// first. After a failed request, it reads the document to find out whether the write was made, and
/// tries again until `timeout`.
pub(super) async fn swap(
    bucket: &Bucket,
    key: &str,
    old: Option<&Etag>,
    body: Vec<u8>,
    timeout: Duration,
) -> Result<Option<Etag>> {
    let deadline = Instant::now() + timeout;
    let mark = rand::random();
    let mut marks = vec![mark];
    if let Some(old) = old {
        marks.extend(old.marks.iter().take(MARKS - 1));
    }
    let bytes = Bytes::from([encode(&(FORMAT, &marks)), body].concat());
    let old_version = old.map(|old| &old.version);
    let condition = old_version.cloned().map_or(Precondition::Absent, Precondition::Version);
    let mut attempts = 0;
    loop {
        let failure = match bucket.put_if(key, bytes.clone(), condition.clone()).await {
            // An earlier attempt may have arrived late, and be the reason for this refusal.
            Ok(None) if attempts > 0 => unconfirmed(key),
            Ok(written) => return Ok(written.map(|version| Etag { version, marks })),
            Err(failure) => failure,
        };
        attempts += 1;
        match read::<()>(bucket, key).await.map(|found| found.map(|found| found.etag)) {
            Ok(Some(found)) if found.marks.first() == Some(&mark) => return Ok(Some(found)),
            // The write was made and has been replaced since. A version that no document has makes
            // the caller's next write fail, as it should.
            Ok(Some(found)) if found.marks.contains(&mark) => {
                return Ok(Some(Etag { version: format!("\"{mark:032x}\""), marks }));
            }
            Ok(found) if found.as_ref().map(|found| &found.version) != old_version => {
                // The write was not made, provided that the marks reach back to before it.
                let reaches_back = |found: Etag| {
                    found.marks.len() < MARKS
                        || marks.get(1).is_some_and(|old| found.marks.contains(old))
                };
                return if found.is_none_or(reaches_back) {
                    Ok(None)
                } else {
                    Err(unconfirmed(key))
                };
            }
            _ if Instant::now() >= deadline => return Err(failure),
            _ => sleep(jitter(attempts + 3)).await,
        }
    }
}

fn unconfirmed(key: &str) -> Error {
    Error::Unavailable(format!("the cluster's bucket has not said whether it has written `{key}`"))
}

/// A pause that doubles with each attempt. It is random, so that writers who have collided part.
pub(super) fn jitter(attempt: u32) -> Duration {
    Duration::from_millis(2 << attempt.min(7)).mul_f64(rand::random_range(0.5..1.0))
}
