//! `toolcell:plugin/fs`.

use toolcell_sandbox::{self as sandbox, Walker};
use wasmtime::component::Resource;

use super::{
    Fault, Guest,
    bindings::toolcell::plugin::fs::{
        DirEntry, Error, FileType, Host, HostWalker, Metadata, Range, WalkEntry,
    },
    check_open, outside_a_call,
};
use crate::{
    call::process::command_at,
    policy::Access::{Read, Write},
};

const WALK_PAGE: u32 = 4096;

/// What each answer of a batch is charged, so that errors and empty files are not free.
const BATCH_OVERHEAD: u64 = 256;

type Result<T> = std::result::Result<T, Fault>;

async fn read_within(
    guest: &mut Guest,
    path: &str,
    offset: u64,
    length: u64,
    most: u64,
) -> Result<Range> {
    let range = guest.files(Read).await?.read(path, offset, length, most).await?;
    match range {
        Some(sandbox::Range { bytes, size }) => Ok(Range { bytes, size }),
        None => Err(guest.too_large(&format!("reading this much of `{path}` at once"))),
    }
}

impl Host for Guest {
    async fn read(&mut self, path: String) -> Result<Vec<u8>> {
        Ok(self.read_range(path, 0, u64::MAX).await?.bytes)
    }

    async fn read_range(&mut self, path: String, offset: u64, length: u64) -> Result<Range> {
        let most = self.limiter.capacity();
        read_within(self, &path, offset, length, most).await
    }

    async fn read_batch(
        &mut self,
        paths: Vec<String>,
        length: u64,
    ) -> wasmtime::Result<Vec<std::result::Result<Range, Error>>> {
        let charge = (paths.len() as u64).saturating_mul(BATCH_OVERHEAD);
        let too_many = || crate::Error::limit(self.limiter.exceeded("a batch of reads"));
        let mut room = self.limiter.capacity().checked_sub(charge).ok_or_else(too_many)?;
        let mut ranges = Vec::with_capacity(paths.len());
        for path in paths {
            ranges.push(match read_within(self, &path, 0, length, room).await {
                Ok(range) => {
                    room = room.saturating_sub(range.bytes.len() as u64);
                    Ok(range)
                }
                Err(fault) => Err(Host::convert_error(self, fault)?),
            });
        }
        Ok(ranges)
    }

    async fn write(&mut self, path: String, bytes: Vec<u8>) -> Result<()> {
        Ok(self.files(Write).await?.write(&path, bytes.into()).await?)
    }

    async fn write_at(&mut self, path: String, offset: u64, bytes: Vec<u8>) -> Result<()> {
        Ok(self.files(Write).await?.write_at(&path, Some(offset), bytes.into()).await?)
    }

    async fn append(&mut self, path: String, bytes: Vec<u8>) -> Result<()> {
        Ok(self.files(Write).await?.write_at(&path, None, bytes.into()).await?)
    }

    async fn truncate(&mut self, path: String, size: u64) -> Result<()> {
        Ok(self.files(Write).await?.truncate(&path, size).await?)
    }

    async fn exists(&mut self, path: String) -> Result<bool> {
        Ok(self.files(Read).await?.exists(&path).await?)
    }

    async fn stat(&mut self, path: String) -> Result<Metadata> {
        let context = self.context()?;
        // A shell must find the commands even if its call may read no files.
        if context.process.is_some() && command_at(context, &path).is_some() {
            return Ok(metadata(context.transaction.read().await?.fs.stat(&path).await?));
        }
        Ok(metadata(context.files(Read).await?.stat(&path).await?))
    }

    async fn lstat(&mut self, path: String) -> Result<Metadata> {
        Ok(metadata(self.files(Read).await?.lstat(&path).await?))
    }

    async fn mkdir(&mut self, path: String, recursive: bool) -> Result<()> {
        Ok(self.files(Write).await?.mkdir(&path, recursive).await?)
    }

    async fn cp(&mut self, from: String, to: String, recursive: bool) -> Result<()> {
        Ok(self.files(Write).await?.cp(&from, &to, recursive).await?)
    }

    async fn readdir(&mut self, path: String) -> Result<Vec<DirEntry>> {
        let entries = self.files(Read).await?.readdir(&path).await?.into_iter();
        Ok(entries
            .map(|entry| DirEntry { name: entry.name, file_type: file_type(entry.file_type) })
            .collect())
    }

    async fn walk(&mut self, path: String, depth: Option<u32>) -> Result<Resource<Walker>> {
        check_open(self.open_walkers, "walkers")?;
        let walker = self
            .files(Read)
            .await?
            .walk(&path, depth.map_or(usize::MAX, |depth| depth as usize))
            .await?;
        self.open_walkers += 1;
        Ok(self.table.push(walker)?)
    }

    async fn rm(&mut self, path: String, recursive: bool, force: bool) -> Result<()> {
        let context = self.context()?;
        let mut fs = context.files(Write).await?;
        Ok(context.transaction.open_files().remove(&mut fs, &path, recursive, force).await?)
    }

    async fn mv(&mut self, from: String, to: String) -> Result<()> {
        let context = self.context()?;
        let mut fs = context.files(Write).await?;
        Ok(context.transaction.open_files().rename(&mut fs, &from, &to).await?)
    }

    async fn symlink(&mut self, target: String, path: String) -> Result<()> {
        Ok(self.files(Write).await?.symlink(&target, &path).await?)
    }

    async fn readlink(&mut self, path: String) -> Result<String> {
        Ok(self.files(Read).await?.readlink(&path).await?)
    }

    async fn chmod(&mut self, path: String, mode: u32) -> Result<()> {
        Ok(self.files(Write).await?.chmod(&path, mode).await?)
    }

    async fn set_times(&mut self, path: String, mtime: i64) -> Result<()> {
        Ok(self.files(Write).await?.set_mtime(&path, mtime).await?)
    }

    async fn resolve(&mut self, path: String) -> Result<String> {
        Ok(self.files(Read).await?.resolve(&path).await?)
    }

    fn convert_error(&mut self, fault: Fault) -> wasmtime::Result<Error> {
        use sandbox::Error as Failed;
        let error = match fault {
            Fault::Failed(error) => error,
            Fault::Denied(why) => return Ok(Error::Denied(why)),
            Fault::Trap(trap) => return Err(trap),
        };
        let case = match error {
            Failed::NotFound(_) | Failed::Outside(_) => Error::NotFound,
            Failed::AlreadyExists(_) => Error::AlreadyExists,
            Failed::NotADirectory(_) => Error::NotADirectory,
            Failed::IsADirectory(_) => Error::IsADirectory,
            Failed::NotEmpty(_) => Error::NotEmpty,
            Failed::ReadOnly { .. } => Error::ReadOnly,
            Failed::Denied { .. } => Error::Denied,
            Failed::Invalid(_) => Error::Invalid,
            Failed::SymlinkLoop(_) => Error::SymlinkLoop,
            Failed::TooLarge(_) => Error::Limit,
            Failed::MalformedRef(_) => Error::MalformedRef,
            Failed::ExpiredRef(_) => Error::ExpiredRef,
            _ => Error::Other,
        };
        Ok(case(error.to_string()))
    }
}

impl HostWalker for Guest {
    async fn next(&mut self, walker: Resource<Walker>, limit: u32) -> Result<Vec<WalkEntry>> {
        let context = self.context.as_ref().ok_or_else(outside_a_call)?;
        let fs = &mut context.transaction.read().await?.fs;
        let entries = fs
            .walk_on(self.table.get_mut(&walker)?, limit.clamp(1, WALK_PAGE) as usize)
            .await?
            .into_iter();
        Ok(entries
            .map(|entry| WalkEntry { path: entry.name, file_type: file_type(entry.file_type) })
            .collect())
    }

    async fn drop(&mut self, walker: Resource<Walker>) -> wasmtime::Result<()> {
        self.table.delete(walker)?;
        self.open_walkers -= 1;
        Ok(())
    }
}

fn file_type(file_type: sandbox::FileType) -> FileType {
    match file_type {
        sandbox::FileType::File => FileType::File,
        sandbox::FileType::Directory => FileType::Directory,
        sandbox::FileType::Symlink => FileType::Symlink,
        sandbox::FileType::Other => FileType::Other,
    }
}

fn metadata(meta: sandbox::Metadata) -> Metadata {
    Metadata {
        file_type: file_type(meta.file_type),
        size: meta.size,
        mode: meta.mode,
        mtime: meta.mtime,
    }
}
