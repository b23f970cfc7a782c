//! Opening a path, for WASI and for `exec` alike.

use std::sync::Arc;

use bytes::Bytes;
use toolcell_sandbox::{self as sandbox, FileType, Fs};

use super::{Descriptor, Device, IoFault};
use crate::{
    call::{CallContext, transaction::Open},
    policy::Access::{Read, Write},
};

/// The fields mean what the flags of `open(2)` do.
#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) append: bool,
    pub(crate) truncate: bool,
    /// The permission bits with which a missing file is created.
    pub(crate) create: Option<u32>,
    pub(crate) exclusive: bool,
}

pub(crate) enum Opened {
    Path(Arc<Open>),
    /// A device, or one of the process's own descriptors.
    Special(Descriptor),
}

/// `path` is absolute, or relative to `/workspace`.
pub(crate) async fn open(
    context: &CallContext,
    path: &str,
    how: OpenOptions,
) -> Result<Opened, IoFault> {
    // This comes first, so that `> /dev/null` needs no grant and takes no lock.
    if let Some(special) = open_special(context, path) {
        return special.map(Opened::Special);
    }
    let fault = match open_path(context, path, how).await {
        Ok(open) => return Ok(Opened::Path(open)),
        Err(fault) => fault,
    };
    // The path may lead to a device through `..` or a symlink.
    if context.may_read_files()
        && let Ok(mut fs) = context.files(Read).await
        && fs.stat(path).await.is_ok_and(|found| found.file_type == FileType::Other)
        && let Some(special) = open_special(context, &fs.resolve(path).await?)
    {
        return special.map(Opened::Special);
    }
    Err(fault)
}

/// What a path in `/dev` stands for.
enum Special {
    Device(Device),
    Descriptor(u32),
}

impl Special {
    fn at(path: &str) -> Option<Self> {
        Some(match path.strip_prefix("/dev/")? {
            "null" => Self::Device(Device::Null),
            "zero" => Self::Device(Device::Zero),
            "random" | "urandom" => Self::Device(Device::Random),
            "stdin" => Self::Descriptor(0),
            "stdout" => Self::Descriptor(1),
            "stderr" => Self::Descriptor(2),
            other => Self::Descriptor(other.strip_prefix("fd/")?.parse().ok()?),
        })
    }
}

/// Whether `path` is the plain name of a device or of one of a process's own descriptors.
pub(crate) fn is_special(path: &str) -> bool {
    Special::at(path).is_some()
}

fn open_special(context: &CallContext, path: &str) -> Option<Result<Descriptor, IoFault>> {
    let found = match Special::at(path)? {
        Special::Device(device) => Some(Descriptor::device(device)),
        Special::Descriptor(number) => {
            context.process.as_ref().and_then(|own| own.descriptor(number))
        }
    };
    Some(found.ok_or_else(|| sandbox::Error::NotFound(path.into()).into()))
}

async fn open_path(
    context: &CallContext,
    path: &str,
    how: OpenOptions,
) -> Result<Arc<Open>, IoFault> {
    let changes = how.write || how.truncate || how.create.is_some();
    let mut fs = context.files(if changes { Write } else { Read }).await?;
    let is_new = changes && prepare(&mut fs, path, how).await?;
    let (id, found, metadata) = fs.open_path(path).await?;
    if how.read && !is_new && metadata.mode & 0o400 == 0 {
        let why = "its mode has no read permission".into();
        return Err(sandbox::Error::Denied { path: path.into(), why }.into());
    }
    let is_dir = metadata.file_type == FileType::Directory;
    Ok(context.transaction.open_files().add(&found, Some(id), is_dir))
}

/// Makes or empties a file, as far as `how` asks for that. Returns whether the file is new.
async fn prepare(fs: &mut Fs, path: &str, how: OpenOptions) -> sandbox::Result<bool> {
    let is_exclusive = how.exclusive && how.create.is_some();
    let found = if is_exclusive { fs.lstat(path).await } else { fs.stat(path).await };
    match (found, how.create) {
        (Ok(_), _) if is_exclusive => return Err(sandbox::Error::AlreadyExists(path.into())),
        (Ok(_), _) if how.truncate => fs.truncate(path, 0).await?,
        (Ok(_), _) => fs.check_file_writable(path).await?,
        (Err(sandbox::Error::NotFound(_)), Some(mode)) => {
            // An append does not depend on what the file has, so it merges with a file that somebody
            // else makes meanwhile.
            if how.truncate || is_exclusive {
                fs.write(path, Bytes::new()).await?;
            } else {
                fs.write_at(path, None, Bytes::new()).await?;
            }
            set_new_mode(fs, path, mode).await?;
            return Ok(true);
        }
        (Err(error), _) => return Err(error),
    }
    Ok(false)
}

/// Gives a file or directory that has just been made the permission bits `mode`.
pub(crate) async fn set_new_mode(fs: &mut Fs, path: &str, mode: u32) -> sandbox::Result<()> {
    if fs.stat(path).await?.mode & 0o777 != mode & 0o777 {
        fs.chmod(path, mode).await?;
    }
    Ok(())
}
