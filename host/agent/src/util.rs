//! Times, names and files, as several modules need them.

use std::{
    borrow::Cow,
    fs::{DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use toolcell::{Error, ErrorKind, Result, layers::is_plain};

const PATIENCE: Duration = Duration::from_mins(2);
pub(crate) const PAUSE: Duration = Duration::from_millis(250);

/// Milliseconds since 1970.
pub(crate) fn now() -> u64 {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// In RFC 3339, whose years end at 9999.
pub(crate) fn timestamp(millis: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(millis.min(253_402_300_799_000));
    humantime::format_rfc3339_seconds(time).to_string()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// 24 hex digits that stand for these parts.
pub(crate) fn name_for(parts: impl serde::Serialize) -> String {
    sha256(to_json(&parts).as_bytes())[..24].into()
}

pub(crate) fn random_name() -> String {
    format!("{:024x}", rand::random::<u128>() >> 32)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data with text for keys encodes without fail")
}

/// The name itself if every model API takes it, and else one that they do and no other name has.
pub(crate) fn api_safe(name: &str) -> Cow<'_, str> {
    if (1..=64).contains(&name.len()) && name.chars().all(is_plain) {
        return name.into();
    }
    format!("{:.40}_{:.8}", name.replace(|c| !is_plain(c), "_"), name_for(name)).into()
}

/// JSON that can stand inside a block of a prompt, since it has no `<` to close one with.
pub(crate) fn quoted(value: &impl serde::Serialize) -> String {
    to_json(value).replace('<', "\\u003c")
}

pub(crate) fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, why)
}

pub(crate) fn storage(what: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(ErrorKind::Storage, format!("{what}: {error}"))
}

pub(crate) fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Makes a directory, and keeps all others who lock it out until the handle is dropped.
pub(crate) fn lock_dir(dir: &Path) -> io::Result<File> {
    let handle =
        File::open(dir).or_else(|_| create_private_dir(dir).and_then(|()| File::open(dir)))?;
    handle.lock().map(|()| handle)
}

/// Tries on for a while if a cluster's bucket is away.
pub(crate) async fn patiently<T, F: Future<Output = Result<T>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Err(error) if error.kind() == ErrorKind::Unavailable && start.elapsed() < PATIENCE => {
                sleep(PAUSE).await
            }
            result => return result,
        }
    }
}

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::new(ErrorKind::Storage, error.to_string()))?
}
