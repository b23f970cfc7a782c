//! `wasi:filesystem`, over the same transaction and under the same grants as `fs`.

use std::{
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
    vec,
};

use toolcell_sandbox::{self as sandbox, DirEntry, FileType, Metadata};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsError, FsResult,
    bindings::{
        clocks::wall_clock::Datetime,
        filesystem::{preopens, types::*},
    },
};

use super::{
    Guest,
    descriptor::{Open, Refused, add_open, errno, opened, path_at, rename, unlink},
    streams::{Deferred, FileStream, STEP},
};
use crate::{
    Error,
    call::guest::Fault,
    policy::Access::{Read, Write},
};

type Fd = Resource<Descriptor>;

/// What is left of a directory's entries, and the bytes that it is charged.
struct Listing(vec::IntoIter<DirEntry>, u64);

const NANOSECONDS: i64 = 1_000_000_000;

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let Some(cwd) = self.context.as_ref().map(|context| context.cwd().into()) else {
            return Ok(Vec::new());
        };
        let flags = DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY;
        match add_open(self, Open::new(cwd, None, true, 0, flags)) {
            Ok(root) => Ok(vec![(root, "/".into())]),
            Err(full) => Err(full.downcast()?.into()),
        }
    }
}

impl Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast().or_else(|error| {
            let Refused(code, why) = error.downcast()?;
            self.capture().refused(why);
            Ok(code)
        })
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().copied())
    }
}

fn stream(
    guest: &mut Guest,
    fd: &Fd,
    flag: DescriptorFlags,
    offset: Option<u64>,
) -> FsResult<Box<FileStream>> {
    let open = opened(guest, fd)?;
    let context = guest.context().map_err(errno)?;
    let transaction = context.transaction.clone();
    let is_remote = context.services.state.storage().is_shared();
    let opening = open.for_use(flag)?;
    let backlog = Arc::clone(guest.wasi.backlog.get_or_insert_default());
    let deferred = Deferred::Nothing;
    Ok(Box::new(FileStream { transaction, backlog, open, opening, offset, deferred, is_remote }))
}

async fn metadata(guest: &mut Guest, path: &str, flags: PathFlags) -> FsResult<Metadata> {
    let mut fs = guest.files(Read).map_err(errno)?;
    let follow = flags.contains(PathFlags::SYMLINK_FOLLOW);
    if follow { fs.stat(path).await } else { fs.lstat(path).await }.map_err(errno)
}

async fn set_mtime(guest: &mut Guest, path: &str, time: NewTimestamp) -> FsResult<()> {
    let nanoseconds = match time {
        NewTimestamp::NoChange => return Ok(()),
        NewTimestamp::Now => {
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
        }
        NewTimestamp::Timestamp(time) => {
            u128::from(time.seconds) * NANOSECONDS as u128 + u128::from(time.nanoseconds)
        }
    };
    let mtime = nanoseconds.try_into().map_err(|_| ErrorCode::Overflow)?;
    guest.files(Write).map_err(errno)?.set_mtime(path, mtime).await.map_err(errno)
}

/// Makes or empties a file, as far as `how` asks for that.
async fn prepare(guest: &mut Guest, path: &str, how: OpenFlags) -> Result<(), Fault> {
    let mut fs = guest.files(Write)?;
    let exclusive = how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
    Ok(match if exclusive { fs.lstat(path).await } else { fs.stat(path).await } {
        Ok(_) if exclusive => Err(sandbox::Error::AlreadyExists(path.into())),
        Ok(_) if how.contains(OpenFlags::TRUNCATE) => fs.truncate(path, 0).await,
        Ok(_) => fs.check_file_writable(path).await,
        Err(sandbox::Error::NotFound(_)) if how.contains(OpenFlags::CREATE) => {
            fs.write(path, Default::default()).await
        }
        Err(error) => Err(error),
    }?)
}

impl HostDescriptor for Guest {
    async fn open_at(
        &mut self,
        dir: Fd,
        path_flags: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let path = path_at(self, &dir, &path).await?;
        if !path_flags.contains(PathFlags::SYMLINK_FOLLOW)
            && !how.contains(OpenFlags::EXCLUSIVE)
            && metadata(self, &path, path_flags)
                .await
                .is_ok_and(|meta| meta.file_type == FileType::Symlink)
        {
            return Err(ErrorCode::Loop.into());
        }
        let writes = flags.contains(DescriptorFlags::WRITE)
            || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        if writes && !how.contains(OpenFlags::DIRECTORY) {
            prepare(self, &path, how).await.map_err(errno)?;
        }
        let (opening, path, meta) =
            self.files(Read).map_err(errno)?.open_path(&path).await.map_err(errno)?;
        let is_dir = meta.file_type == FileType::Directory;
        if how.contains(OpenFlags::DIRECTORY) && !is_dir {
            return Err(ErrorCode::NotDirectory.into());
        }
        add_open(self, Open::new(path, Some(opening), is_dir, meta.size, flags))
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        Ok(self.table.delete(Resource::<Arc<Open>>::new_own(fd.rep())).map(drop)?)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream = stream(self, &fd, DescriptorFlags::READ, Some(offset))?;
        Ok(self.table.push::<DynInputStream>(stream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let stream = stream(self, &fd, DescriptorFlags::WRITE, Some(offset))?;
        Ok(self.table.push::<DynOutputStream>(stream)?)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = stream(self, &fd, DescriptorFlags::WRITE, None)?;
        Ok(self.table.push::<DynOutputStream>(stream)?)
    }

    async fn read(&mut self, fd: Fd, len: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let open = opened(self, &fd)?;
        let len = len.min(STEP as u64);
        let opening = open.for_use(DescriptorFlags::READ)?;
        let mut fs = self.files(Read).map_err(errno)?;
        let bytes = fs.read_opened(opening, &open.path(), offset, len).await.map_err(errno)?;
        let at_end = bytes.is_empty() && len > 0;
        Ok((bytes, at_end))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        let open = opened(self, &fd)?;
        let len = bytes.len() as u64;
        open.for_use(DescriptorFlags::WRITE)?;
        let mut fs = self.files(Write).map_err(errno)?;
        fs.write_at(&open.path(), Some(offset), bytes.into()).await.map(|()| len).map_err(errno)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        let open = opened(self, &fd)?;
        open.for_use(DescriptorFlags::WRITE)?;
        self.files(Write).map_err(errno)?.truncate(&open.path(), size).await.map_err(errno)
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        let open = opened(self, &fd)?;
        let path = open.path();
        let mut fs = self.files(Read).map_err(errno)?;
        let meta = match open.opening {
            Some(opening) => fs.stat_opened(opening, &path).await,
            None => fs.stat(&path).await,
        };
        meta.map(stat).map_err(errno)
    }

    async fn stat_at(
        &mut self,
        dir: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let path = path_at(self, &dir, &path).await?;
        metadata(self, &path, flags).await.map(stat)
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(identity(&opened(self, &fd)?.path()))
    }

    async fn metadata_hash_at(
        &mut self,
        dir: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = path_at(self, &dir, &path).await?;
        if metadata(self, &path, flags).await?.file_type == FileType::Symlink {
            return Ok(identity(&path));
        }
        Ok(identity(&self.files(Read).map_err(errno)?.resolve(&path).await.map_err(errno)?))
    }

    async fn is_same_object(&mut self, one: Fd, other: Fd) -> wasmtime::Result<bool> {
        let path = |fd| opened(self, fd).map(|open| open.path()).ok();
        Ok(path(&one) == path(&other))
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(opened(self, &fd)?.flags)
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(if opened(self, &fd)?.is_dir {
            DescriptorType::Directory
        } else {
            DescriptorType::RegularFile
        })
    }

    async fn set_times(&mut self, fd: Fd, _: NewTimestamp, mtime: NewTimestamp) -> FsResult<()> {
        let path = opened(self, &fd)?.path();
        set_mtime(self, &path, mtime).await
    }

    async fn set_times_at(
        &mut self,
        dir: Fd,
        flags: PathFlags,
        path: String,
        _: NewTimestamp,
        mtime: NewTimestamp,
    ) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        match metadata(self, &path, flags).await?.file_type {
            // A symlink keeps the time of its making.
            FileType::Symlink => Ok(()),
            _ => set_mtime(self, &path, mtime).await,
        }
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = opened(self, &fd)?.path();
        let entries = self.files(Read).map_err(errno)?.readdir(&path).await.map_err(errno)?;
        let bytes =
            entries.iter().map(|entry| (size_of::<DirEntry>() + entry.name.len()) as u64).sum();
        self.wasi.listed += bytes;
        if self.wasi.listed > self.limiter.capacity() {
            return Err(errno(Error::limit(self.limiter.exceeded("what its open listings hold"))));
        }
        Ok(Resource::new_own(self.table.push(Listing(entries.into_iter(), bytes))?.rep()))
    }

    async fn create_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        self.files(Write).map_err(errno)?.mkdir(&path, false).await.map_err(errno)
    }

    async fn remove_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        if metadata(self, &path, PathFlags::empty()).await?.file_type != FileType::Directory {
            return Err(ErrorCode::NotDirectory.into());
        }
        self.files(Write).map_err(errno)?.rm(&path, false, false).await.map_err(errno)
    }

    async fn unlink_file_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        if metadata(self, &path, PathFlags::empty()).await?.file_type == FileType::Directory {
            return Err(ErrorCode::IsDirectory.into());
        }
        unlink(self, &path).await.map_err(errno)
    }

    async fn rename_at(&mut self, dir: Fd, from: String, to_dir: Fd, to: String) -> FsResult<()> {
        let from = path_at(self, &dir, &from).await?;
        let to = path_at(self, &to_dir, &to).await?;
        rename(self, &from, &to).await.map_err(errno)
    }

    async fn symlink_at(&mut self, dir: Fd, target: String, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        self.files(Write).map_err(errno)?.symlink(&target, &path).await.map_err(errno)
    }

    async fn readlink_at(&mut self, dir: Fd, path: String) -> FsResult<String> {
        let path = path_at(self, &dir, &path).await?;
        self.files(Read).map_err(errno)?.readlink(&path).await.map_err(errno)
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        Err(FsError::trap(Refused(ErrorCode::Unsupported, "the sandbox has no hard links".into())))
    }

    async fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    /// Writes last when the call commits, and no sooner.
    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }
}

impl HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let next = self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?.0.next();
        Ok(next.map(|entry| DirectoryEntry {
            type_: descriptor_type(entry.file_type),
            name: entry.name,
        }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.wasi.listed -= self.table.delete(Resource::<Listing>::new_own(stream.rep()))?.1;
        Ok(())
    }
}

fn descriptor_type(file_type: FileType) -> DescriptorType {
    match file_type {
        FileType::File => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::Other => DescriptorType::Unknown,
    }
}

fn stat(Metadata { file_type, size, mtime, .. }: Metadata) -> DescriptorStat {
    let mtime = mtime.max(0);
    let time = Some(Datetime {
        seconds: (mtime / NANOSECONDS) as u64,
        nanoseconds: (mtime % NANOSECONDS) as u32,
    });
    DescriptorStat {
        type_: descriptor_type(file_type),
        link_count: 1,
        size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

/// Without hard links, a path is as good as an inode's number.
fn identity(path: &str) -> MetadataHashValue {
    let hash = blake3::hash(path.as_bytes());
    let mut words = hash.as_bytes().as_chunks().0.iter().copied().map(u64::from_le_bytes);
    MetadataHashValue { lower: words.next().unwrap_or(0), upper: words.next().unwrap_or(0) }
}
