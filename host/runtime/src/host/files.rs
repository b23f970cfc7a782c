//! A sandbox's files, as an embedder reads and changes them.

use std::pin::{Pin, pin};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncReadExt};
use toolcell_sandbox::{DirEntry, Metadata, Purpose, Usage};

use crate::{
    Error, Result,
    call::{Action, FileOp, SharedTransaction, bytes_in, bytes_out, run_file_op},
    host::{Reader, Sandbox, Upload},
};

/// How much of a stream is written at a time.
const CHUNK_SIZE: u64 = 1 << 20;

/// The files of a [`Sandbox`]. It comes from [`Sandbox::files`].
///
/// Each method is one transaction under the rules that a tool has: hidden paths stay hidden,
/// protected ones can't be changed, and a change is a revision. A path is absolute, or relative to
/// `/workspace`. Under `:rw`, `Ok` means that the mounted directory has the change.
///
/// ```
/// # async fn example(sandbox: toolcell::Sandbox) -> toolcell::Result<()> {
/// let files = sandbox.files();
/// files.write("notes/today.md", "# Today\n").await?;
/// files.rename("notes", "archive").await?;
/// assert_eq!(files.list("archive").await?[0].name, "today.md");
/// # Ok(()) }
/// ```
///
/// # Errors
/// [`NotFound`](crate::ErrorKind::NotFound) for a path that does not exist, [`Denied`](crate::ErrorKind::Denied)
/// for one that may not be used so, [`Invalid`](crate::ErrorKind::Invalid) for one of the wrong type, and
/// [`Conflict`](crate::ErrorKind::Conflict) for a write that overlaps the user's edit.
#[derive(Clone, Copy, Debug)]
pub struct Files<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> Files<'a> {
    pub(super) fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox }
    }

    /// Reads a whole file, or a spill by its ref. For a large one, use [`open`](Self::open).
    pub fn read(self, path: &'a str) -> BoxFuture<'a, Result<Vec<u8>>> {
        self.run(reading("read", path, Purpose::Show), move |transaction| async move {
            let range = transaction.borrow()?.fs.read(path, 0, u64::MAX, u64::MAX).await?;
            let bytes = range.map(|range| range.bytes).unwrap_or_default();
            let usage = bytes_out(bytes.len());
            Ok((bytes, usage))
        })
    }

    /// Opens a file to read it in parts. Later changes to the sandbox don't show in them, but those
    /// of the user to a file of the mounted directory do.
    pub fn open(self, path: &'a str) -> BoxFuture<'a, Result<Reader>> {
        self.run(reading("open", path, Purpose::Show), move |transaction| async move {
            let range = transaction.borrow()?.fs.read(path, 0, 0, 0).await?;
            let size = range.map_or(0, |range| range.size);
            Ok((Reader::of_file(self.sandbox.host(), transaction, path, size), Usage::default()))
        })
    }

    /// Lists a directory.
    pub fn list(self, dir: &'a str) -> BoxFuture<'a, Result<Vec<DirEntry>>> {
        self.run(reading("list", dir, Purpose::Inspect), move |transaction| async move {
            Ok((transaction.borrow()?.fs.readdir(dir).await?, Usage::default()))
        })
    }

    /// Describes what a path leads to, following symlinks.
    pub fn stat(self, path: &'a str) -> BoxFuture<'a, Result<Metadata>> {
        self.run(reading("stat", path, Purpose::Inspect), move |transaction| async move {
            Ok((transaction.borrow()?.fs.stat(path).await?, Usage::default()))
        })
    }

    /// Whether a path leads to anything.
    pub fn exists(self, path: &'a str) -> BoxFuture<'a, Result<bool>> {
        self.run(reading("exists", path, Purpose::Inspect), move |transaction| async move {
            Ok((transaction.borrow()?.fs.exists(path).await?, Usage::default()))
        })
    }

    /// Creates a file or replaces its content, and makes its directories.
    pub async fn write(self, path: &'a str, content: impl Into<Vec<u8>>) -> Result<()> {
        self.write_bytes(path, content.into().into()).await
    }

    /// As [`write`](Self::write), from a stream of any size. If the stream fails, nothing is
    /// written. Other writers wait meanwhile, so use [`upload`](Self::upload) for one that is slow.
    pub async fn write_from(self, path: &str, content: impl AsyncRead + Send) -> Result<()> {
        Files::new(self.sandbox).write_stream(path, pin!(content)).await
    }

    /// Starts to write a file whose content comes in parts. Someone who may not write is refused
    /// here, before they have sent any.
    pub fn upload(self, path: &'a str) -> BoxFuture<'a, Result<Upload<'a>>> {
        Box::pin(async move {
            self.sandbox.authorize(Action::WriteFiles).await?;
            Upload::new(self.sandbox, path)
        })
    }

    /// Adds to the end of a file, which is created if its directory exists.
    pub async fn append(self, path: &'a str, content: impl Into<Vec<u8>>) -> Result<()> {
        self.append_bytes(path, content.into().into()).await
    }

    /// Makes a directory and those above it. It is no error if it exists.
    pub fn create_dir(self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        self.run(writing("mkdir", path, Purpose::Work), move |transaction| async move {
            Ok((transaction.borrow()?.fs.mkdir(path, true).await?, Usage::default()))
        })
    }

    /// Removes a file, a symlink or an empty directory.
    pub fn remove(self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        self.remove_path(path, false)
    }

    /// Removes a path with all that is beneath it.
    pub fn remove_all(self, path: &'a str) -> BoxFuture<'a, Result<()>> {
        self.remove_path(path, true)
    }

    /// Gives a file or a directory another path. A file that is at `to` is replaced.
    pub fn rename(self, from: &'a str, to: &'a str) -> BoxFuture<'a, Result<()>> {
        self.run(writing("rename", from, Purpose::Work), move |transaction| async move {
            Ok((transaction.borrow()?.fs.mv(from, to).await?, Usage::default()))
        })
    }

    /// Copies a file, or a directory with all that is beneath it.
    pub fn copy(self, from: &'a str, to: &'a str) -> BoxFuture<'a, Result<()>> {
        self.run(writing("copy", from, Purpose::Work), move |transaction| async move {
            Ok((transaction.borrow()?.fs.cp(from, to, true).await?, Usage::default()))
        })
    }

    fn write_bytes(self, path: &'a str, content: Bytes) -> BoxFuture<'a, Result<()>> {
        self.run(writing("write", path, Purpose::Inspect), move |transaction| async move {
            let usage = bytes_in(content.len());
            Ok((transaction.borrow()?.fs.write_with_parents(path, content).await?, usage))
        })
    }

    fn append_bytes(self, path: &'a str, content: Bytes) -> BoxFuture<'a, Result<()>> {
        self.run(writing("append", path, Purpose::Work), move |transaction| async move {
            let usage = bytes_in(content.len());
            Ok((transaction.borrow()?.fs.write_at(path, None, content).await?, usage))
        })
    }

    fn write_stream(
        self,
        path: &'a str,
        mut content: Pin<&'a mut (dyn AsyncRead + Send + 'a)>,
    ) -> BoxFuture<'a, Result<()>> {
        self.run(writing("write", path, Purpose::Inspect), move |transaction| async move {
            let mut transaction = transaction.borrow()?;
            transaction.fs.write_with_parents(path, Bytes::new()).await?;
            let mut size = 0;
            loop {
                let mut chunk = Vec::new();
                let read = content.as_mut().take(CHUNK_SIZE).read_to_end(&mut chunk).await;
                size += read.map_err(|error| {
                    Error::io(format_args!("can't read what goes to `{path}`"), error)
                })?;
                if chunk.is_empty() {
                    return Ok(((), bytes_in(size)));
                }
                transaction.fs.write_at(path, None, chunk.into()).await?;
            }
        })
    }

    fn remove_path(self, path: &'a str, recursive: bool) -> BoxFuture<'a, Result<()>> {
        self.run(writing("remove", path, Purpose::Work), move |transaction| async move {
            Ok((transaction.borrow()?.fs.rm(path, recursive, false).await?, Usage::default()))
        })
    }

    fn run<T: Send + 'a, F>(
        self,
        op: FileOp<'a>,
        body: impl FnOnce(SharedTransaction) -> F + Send + 'a,
    ) -> BoxFuture<'a, Result<T>>
    where
        F: Future<Output = Result<(T, Usage)>> + Send + 'a,
    {
        let Sandbox { host, inner } = self.sandbox;
        Box::pin(run_file_op(&host.services, &host.principal, inner, op, body))
    }
}

fn reading<'a>(name: &'static str, path: &'a str, purpose: Purpose) -> FileOp<'a> {
    FileOp { name, path, writes: false, purpose }
}

fn writing<'a>(name: &'static str, path: &'a str, purpose: Purpose) -> FileOp<'a> {
    FileOp { name, path, writes: true, purpose }
}
