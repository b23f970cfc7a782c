//! `wasi:filesystem`, over the same transaction and under the same grants as `fs`.

use std::{
    time::{SystemTime, UNIX_EPOCH},
    vec,
};

use toolcell_sandbox::{DirEntry, FileType, Metadata};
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
    descriptor::{Handle, Refused, add_handle, at_offset, errno, handle, io_errno, path_at},
    streams::{Reader, Writer},
};
use crate::{
    Error,
    call::process::{self, OpenOptions, Opened, set_new_mode},
    policy::Access::{Read, Write},
};

type Fd = Resource<Descriptor>;

/// What is left of a directory's entries, and the bytes that it is charged.
struct Listing(vec::IntoIter<DirEntry>, u64);

const NANOSECONDS: i64 = 1_000_000_000;

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let Some(context) = &self.context else { return Ok(Vec::new()) };
        let open = context.transaction.open_files().add(context.cwd(), None, true);
        let flags = DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY;
        match add_handle(self, Handle { open, flags, special: None }) {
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

fn output_stream(
    guest: &mut Guest,
    fd: &Fd,
    offset: Option<u64>,
) -> FsResult<Resource<DynOutputStream>> {
    let descriptor = at_offset(guest, fd, DescriptorFlags::WRITE, offset)?;
    let process = guest.context().map_err(errno)?.process.clone();
    Ok(guest.table.push::<DynOutputStream>(Box::new(Writer::new(descriptor, process)))?)
}

async fn remove(guest: &mut Guest, path: &str) -> FsResult<()> {
    let context = guest.context().map_err(errno)?;
    let mut fs = context.files(Write).await.map_err(errno)?;
    context.transaction.open_files().remove(&mut fs, path, false, false).await.map_err(errno)
}

async fn metadata(guest: &mut Guest, path: &str, flags: PathFlags) -> FsResult<Metadata> {
    let mut fs = guest.files(Read).await.map_err(errno)?;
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
    guest.files(Write).await.map_err(errno)?.set_mtime(path, mtime).await.map_err(errno)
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
        let context = self.context().map_err(errno)?;
        let wants_dir = how.contains(OpenFlags::DIRECTORY);
        let creates = how.contains(OpenFlags::CREATE) && !wants_dir;
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE) && !wants_dir,
            append: false,
            truncate: how.contains(OpenFlags::TRUNCATE) && !wants_dir,
            create: creates.then(|| 0o666 & !context.umask()),
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
        };
        let opened = match process::open(context, &path, options).await.map_err(io_errno)? {
            Opened::Path(open) => Handle { open, flags, special: None },
            Opened::Special(descriptor) => {
                let open = context.transaction.open_files().add(&path, None, false);
                Handle { open, flags, special: Some(descriptor) }
            }
        };
        if wants_dir && !opened.open.is_dir {
            return Err(ErrorCode::NotDirectory.into());
        }
        add_handle(self, opened)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Handle>::new_own(fd.rep()))?;
        Ok(())
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let descriptor = at_offset(self, &fd, DescriptorFlags::READ, Some(offset))?;
        Ok(self.table.push::<DynInputStream>(Box::new(Reader::new(descriptor)))?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        output_stream(self, &fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        output_stream(self, &fd, None)
    }

    async fn read(&mut self, fd: Fd, len: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let descriptor = at_offset(self, &fd, DescriptorFlags::READ, Some(offset))?;
        let most = len.try_into().unwrap_or(usize::MAX);
        let bytes = descriptor.read(most, None).await.map_err(io_errno)?;
        let at_end = bytes.is_empty() && len > 0;
        Ok((bytes, at_end))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        let descriptor = at_offset(self, &fd, DescriptorFlags::WRITE, Some(offset))?;
        descriptor.write(&bytes).await.map_err(io_errno)?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        let Handle { open, flags, special } = handle(self, &fd)?;
        if !flags.contains(DescriptorFlags::WRITE) || special.is_some() {
            return Err(ErrorCode::Invalid.into());
        }
        self.files(Write).await.map_err(errno)?.truncate(&open.path(), size).await.map_err(errno)
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        let Handle { open, special, .. } = handle(self, &fd)?;
        if special.is_some() {
            return Ok(stat(Metadata { file_type: FileType::Other, size: 0, mode: 0, mtime: 0 }));
        }
        let mut fs = self.files(Read).await.map_err(errno)?;
        let meta = match open.id {
            Some(id) => fs.stat_opened(id, &open.path()).await,
            None => fs.stat(&open.path()).await,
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
        Ok(identity(&handle(self, &fd)?.open.path()))
    }

    async fn metadata_hash_at(
        &mut self,
        dir: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let is_entry = !path.contains('/')
            && !matches!(path.as_str(), "." | "..")
            && !flags.contains(PathFlags::SYMLINK_FOLLOW)
            && handle(self, &dir)?.open.id.is_some();
        let path = path_at(self, &dir, &path).await?;
        // The C library asks this of each entry that it lists, so that case looks nothing up.
        if is_entry || metadata(self, &path, flags).await?.file_type == FileType::Symlink {
            return Ok(identity(&path));
        }
        Ok(identity(&self.files(Read).await.map_err(errno)?.resolve(&path).await.map_err(errno)?))
    }

    async fn is_same_object(&mut self, one: Fd, other: Fd) -> wasmtime::Result<bool> {
        let path = |fd| handle(self, fd).map(|found| found.open.path()).ok();
        Ok(path(&one) == path(&other))
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        Ok(handle(self, &fd)?.flags)
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(match handle(self, &fd)? {
            Handle { special: Some(_), .. } => DescriptorType::Unknown,
            Handle { open, .. } if open.is_dir => DescriptorType::Directory,
            _ => DescriptorType::RegularFile,
        })
    }

    async fn set_times(&mut self, fd: Fd, _: NewTimestamp, mtime: NewTimestamp) -> FsResult<()> {
        let path = handle(self, &fd)?.open.path();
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
        let path = handle(self, &fd)?.open.path();
        let entries = self.files(Read).await.map_err(errno)?.readdir(&path).await.map_err(errno)?;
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
        let mode = 0o777 & !self.context().map_err(errno)?.umask();
        let mut fs = self.files(Write).await.map_err(errno)?;
        fs.mkdir(&path, false).await.map_err(errno)?;
        set_new_mode(&mut fs, &path, mode).await.map_err(errno)
    }

    async fn remove_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        if metadata(self, &path, PathFlags::empty()).await?.file_type != FileType::Directory {
            return Err(ErrorCode::NotDirectory.into());
        }
        remove(self, &path).await
    }

    async fn unlink_file_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        if metadata(self, &path, PathFlags::empty()).await?.file_type == FileType::Directory {
            return Err(ErrorCode::IsDirectory.into());
        }
        remove(self, &path).await
    }

    async fn rename_at(&mut self, dir: Fd, from: String, to_dir: Fd, to: String) -> FsResult<()> {
        let from = path_at(self, &dir, &from).await?;
        let to = path_at(self, &to_dir, &to).await?;
        let context = self.context().map_err(errno)?;
        let mut fs = context.files(Write).await.map_err(errno)?;
        context.transaction.open_files().rename(&mut fs, &from, &to).await.map_err(errno)
    }

    async fn symlink_at(&mut self, dir: Fd, target: String, path: String) -> FsResult<()> {
        let path = path_at(self, &dir, &path).await?;
        self.files(Write).await.map_err(errno)?.symlink(&target, &path).await.map_err(errno)
    }

    async fn readlink_at(&mut self, dir: Fd, path: String) -> FsResult<String> {
        let path = path_at(self, &dir, &path).await?;
        self.files(Read).await.map_err(errno)?.readlink(&path).await.map_err(errno)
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
