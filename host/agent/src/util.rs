//! Helpers for times, names, errors and files that several modules need.

use std::{
    borrow::Cow,
    fs::{DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use sha2::{Digest, Sha256};
use toolcell::{Error, ErrorKind, Result, names::is_name_char};

/// The current time, in milliseconds since 1970.
pub(crate) fn now() -> u64 {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Formats a time as in RFC 3339. Its years end at 9999, so a later time is clamped.
pub(crate) fn timestamp(millis: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(millis.min(253_402_300_799_000));
    humantime::format_rfc3339_seconds(time).to_string()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Hashes `parts` into 24 hex digits. Stored names depend on this, so it must never change.
pub(crate) fn hash_name(parts: impl serde::Serialize) -> String {
    sha256(to_json(&parts).as_bytes())[..24].into()
}

/// Returns 24 random hex digits.
pub(crate) fn random_name() -> String {
    hex::encode(rand::random::<[u8; 12]>())
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data with text for keys encodes without fail")
}

/// Returns `name` if every model API accepts it, and otherwise a unique substitute that they do.
pub(crate) fn api_safe(name: &str) -> Cow<'_, str> {
    if (1..=64).contains(&name.len()) && name.chars().all(is_name_char) {
        return name.into();
    }
    format!("{:.40}_{:.8}", name.replace(|c| !is_name_char(c), "_"), hash_name(name)).into()
}

/// Encodes JSON for use inside a tagged block of a prompt. It has no `<`, so it can't close one.
pub(crate) fn quoted(value: &impl serde::Serialize) -> String {
    to_json(value).replace('<', "\\u003c")
}

pub(crate) fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, why)
}

/// Returns a function that turns an I/O error into a storage error about `what`.
pub(crate) fn storage(what: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(ErrorKind::Storage, format!("{what}: {error}")).with_source(error)
}

/// Turns a [`NotFound`](ErrorKind::NotFound) error into `None`.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Treats the removal of something that is not there as a success.
pub(crate) fn ignore_missing(removal: io::Result<()>) -> io::Result<()> {
    match removal {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removal => removal,
    }
}

pub(crate) fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a directory in order to lock it, and makes it first if it is missing.
pub(crate) fn open_dir(dir: &Path) -> io::Result<File> {
    File::open(dir).or_else(|_| {
        create_private_dir(dir)?;
        File::open(dir)
    })
}

/// Takes an exclusive lock on a directory, which lasts until the returned handle is dropped.
pub(crate) fn lock_dir(dir: &Path) -> io::Result<File> {
    let handle = open_dir(dir)?;
    handle.lock()?;
    Ok(handle)
}

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::new(ErrorKind::Storage, error.to_string()).with_source(error))?
}
