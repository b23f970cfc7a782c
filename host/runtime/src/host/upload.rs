//! A file whose content arrives slowly.

use std::io;

use futures_util::future::BoxFuture;
use tokio::{
    fs::File,
    io::{AsyncSeekExt, AsyncWriteExt},
};

use crate::{Error, Result, host::Sandbox};

/// A file on its way into a sandbox. It comes from [`Files::upload`](crate::Files::upload).
///
/// Its content waits in a nameless file until it is whole, so a slow sender keeps no other writer
/// waiting. Dropping it writes nothing.
#[derive(Debug)]
#[must_use]
pub struct Upload<'a> {
    sandbox: &'a Sandbox,
    path: &'a str,
    received: File,
}

impl<'a> Upload<'a> {
    pub(super) fn new(sandbox: &'a Sandbox, path: &'a str) -> Result<Self> {
        let file = match sandbox.host().local_dir() {
            Some(dir) => tempfile::tempfile_in(dir),
            None => tempfile::tempfile(),
        };
        Ok(Self { sandbox, path, received: File::from_std(file.map_err(failed)?) })
    }

    /// Adds the next part of the content.
    pub async fn write(&mut self, part: &[u8]) -> Result<()> {
        self.received.write_all(part).await.map_err(failed)
    }

    /// Writes the file to the sandbox, as [`Files::write`](crate::Files::write) does.
    pub fn finish(mut self) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.received.flush().await.map_err(failed)?;
            self.received.rewind().await.map_err(failed)?;
            self.sandbox.files().write_from(self.path, self.received).await
        })
    }
}

fn failed(error: io::Error) -> Error {
    Error::io("can't keep an upload until it is whole", error)
}
