//! The descriptors of `toolcell:plugin/exec`.

use std::io::SeekFrom;

use toolcell_sandbox::{FileType, Metadata};
use wasmtime::{Result, component::Resource};

use super::{
    Guest,
    bindings::toolcell::plugin::exec::{
        DescriptorStat, DescriptorType, HostDescriptor, OpenFlags, Whence,
    },
    exec::within,
};
use crate::call::process::{self, Descriptor, IoFault, OpenFile, OpenOptions, Opened, Stat};

type IoResult<T> = std::result::Result<T, IoFault>;
type Handle = Resource<Descriptor>;

impl HostDescriptor for Guest {
    async fn open(&mut self, path: String, flags: OpenFlags, mode: u32) -> IoResult<Handle> {
        let how = OpenOptions {
            read: flags.contains(OpenFlags::READ),
            write: flags.contains(OpenFlags::WRITE),
            append: flags.contains(OpenFlags::APPEND),
            truncate: flags.contains(OpenFlags::TRUNCATE),
            create: flags.contains(OpenFlags::CREATE).then_some(mode),
            exclusive: flags.contains(OpenFlags::EXCLUSIVE),
        };
        let context = self.context()?;
        let descriptor = match process::open(context, &path, how).await? {
            Opened::Special(descriptor) => descriptor,
            Opened::Path(open) => {
                Descriptor::file(OpenFile::new(context.transaction.clone(), open, how, 0))
            }
        };
        Ok(self.table.push(descriptor)?)
    }

    async fn pipe(&mut self, is_bounded: bool) -> Result<(Handle, Handle)> {
        let (reader, writer) = Descriptor::pipe(is_bounded, self.limiter.reservation());
        Ok((self.table.push(reader)?, self.table.push(writer)?))
    }

    async fn read(
        &mut self,
        handle: Handle,
        length: u32,
        delimiter: Option<u8>,
    ) -> IoResult<Vec<u8>> {
        let descriptor = self.table.get(&handle)?;
        descriptor.read(length as usize, delimiter).await
    }

    async fn write(&mut self, handle: Handle, bytes: Vec<u8>) -> IoResult<()> {
        let descriptor = self.table.get(&handle)?;
        descriptor.write(&bytes).await
    }

    async fn seek(&mut self, handle: Handle, offset: i64, whence: Whence) -> IoResult<u64> {
        let descriptor = self.table.get(&handle)?;
        let to = match whence {
            Whence::Start => SeekFrom::Start(offset.max(0).unsigned_abs()),
            Whence::Current => SeekFrom::Current(offset),
            Whence::End => SeekFrom::End(offset),
        };
        descriptor.seek(to).await
    }

    async fn wait_readable(&mut self, handle: Handle, timeout_ms: u64) -> Result<bool> {
        let descriptor = self.table.get(&handle)?;
        if descriptor.is_file() {
            return Ok(true);
        }
        let context = self.context()?;
        // A failure is the next read's to report.
        Ok(within(context, Some(timeout_ms), descriptor.wait_readable()).await.is_some())
    }

    async fn stat(&mut self, handle: Handle) -> IoResult<DescriptorStat> {
        let descriptor = self.table.get(&handle)?;
        let special = |descriptor_type, mode| DescriptorStat {
            descriptor_type,
            path: None,
            size: 0,
            mode,
            mtime: 0,
        };
        Ok(match descriptor.stat().await? {
            Stat::Pipe => special(DescriptorType::Pipe, 0o600),
            Stat::Device(device) => DescriptorStat {
                path: Some(device.path().into()),
                ..special(DescriptorType::Device, 0o666)
            },
            Stat::File(path, Metadata { file_type, size, mode, mtime }) => {
                let descriptor_type = match file_type {
                    FileType::Directory => DescriptorType::Directory,
                    _ => DescriptorType::File,
                };
                DescriptorStat { descriptor_type, path: Some(path.to_string()), size, mode, mtime }
            }
        })
    }

    async fn drop(&mut self, handle: Handle) -> Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}
