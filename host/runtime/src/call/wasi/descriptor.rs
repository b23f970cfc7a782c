//! WASI's descriptors, its paths and its error codes.

use std::sync::Arc;

use toolcell_sandbox as sandbox;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    FsError, FsResult,
    bindings::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode},
};

use super::Guest;
use crate::{
    call::{
        guest::Fault,
        process::{self, IoFault, OpenFile, OpenOptions},
        transaction::Open,
    },
    policy::Access::Read,
};

/// What one of the guest's descriptors refers to. It has no offset, since each stream has its own.
#[derive(Clone)]
pub(super) struct Handle {
    pub(super) open: Arc<Open>,
    pub(super) flags: DescriptorFlags,
    /// Set for a path in `/dev`.
    pub(super) special: Option<process::Descriptor>,
}

/// The bindings name wasmtime-wasi's type for the resource, of which only the number is used.
pub(super) fn add_handle(guest: &mut Guest, handle: Handle) -> FsResult<Resource<Descriptor>> {
    Ok(Resource::new_own(guest.table.push(handle)?.rep()))
}

pub(super) fn handle(guest: &Guest, descriptor: &Resource<Descriptor>) -> FsResult<Handle> {
    Ok(guest.table.get(&Resource::<Handle>::new_borrow(descriptor.rep()))?.clone())
}

/// A descriptor that reads or writes at `offset`, as `flag` says, or without an offset appends.
pub(super) fn at_offset(
    guest: &Guest,
    descriptor: &Resource<Descriptor>,
    flag: DescriptorFlags,
    offset: Option<u64>,
) -> FsResult<process::Descriptor> {
    let Handle { open, flags, special } = handle(guest, descriptor)?;
    match special {
        _ if open.is_dir => Err(ErrorCode::IsDirectory.into()),
        _ if !flags.contains(flag) => Err(ErrorCode::BadDescriptor.into()),
        Some(pipe) if offset > Some(0) && !pipe.is_device() => Err(ErrorCode::InvalidSeek.into()),
        Some(special) => Ok(special),
        None => {
            let write = flag == DescriptorFlags::WRITE;
            let append = offset.is_none();
            let how = OpenOptions { read: !write, write, append, ..OpenOptions::default() };
            let transaction = guest.context().map_err(errno)?.transaction.clone();
            Ok(process::Descriptor::file(OpenFile::new(
                transaction,
                open,
                how,
                offset.unwrap_or(0),
            )))
        }
    }
}

/// The absolute path that `path` names in a directory.
pub(super) async fn path_at(
    guest: &mut Guest,
    dir: &Resource<Descriptor>,
    path: &str,
) -> FsResult<String> {
    let dir = handle(guest, dir)?.open;
    match path.bytes().next() {
        _ if !dir.is_dir => return Err(ErrorCode::NotDirectory.into()),
        None => return Err(ErrorCode::NoEntry.into()),
        Some(b'/') => return Err(ErrorCode::NotPermitted.into()),
        Some(_) => {}
    }
    let path = path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path);
    let start = dir.path();
    let from_root = dir.id.is_none() && starts_at_root(guest, &start, path).await.map_err(errno)?;
    Ok([if from_root { "" } else { start.trim_end_matches('/') }, "/", path].concat())
}

/// Most toolchains never ask for the working directory, and pass `/tmp/a` and `tmp/a` alike as
/// `tmp/a` in the preopened one. For them, a path starts at the root if its first name is one
/// of the root's, unless only the other reading leads anywhere.
async fn starts_at_root(guest: &mut Guest, cwd: &str, path: &str) -> Result<bool, Fault> {
    if guest.wasi.knows_cwd {
        return Ok(true);
    }
    let absolute = format!("/{path}");
    if process::is_special(&absolute) {
        return Ok(true);
    }
    let first = path.split('/').next().unwrap_or_default();
    let mut fs = guest.files(Read).await?;
    let may_be = ["workspace", "tmp", "skills", "packages"].contains(&first)
        || fs.dealias(&absolute).is_some();
    let mut exists = async |path: &str| match fs.exists(path).await {
        Err(sandbox::Error::Denied { .. }) => Ok(false),
        found => found,
    };
    Ok(may_be && (!exists(&format!("{cwd}/{first}")).await? || exists(&absolute).await?))
}

/// An error code that has a reason, which WASI has no way to pass on.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub(super) struct Refused(pub(super) ErrorCode, pub(super) String);

/// For `map_err`.
pub(super) fn errno(fault: impl Into<Fault>) -> FsError {
    use sandbox::Error::*;
    let error = match fault.into() {
        Fault::Failed(error) => error,
        Fault::Denied(why) => return FsError::trap(Refused(ErrorCode::Access, why)),
        Fault::Trap(trap) => return FsError::trap(trap),
    };
    let refused = |code| FsError::trap(Refused(code, error.to_string()));
    match error {
        NotFound(_) | Outside(_) | MalformedRef(_) | ExpiredRef(_) => ErrorCode::NoEntry.into(),
        AlreadyExists(_) => ErrorCode::Exist.into(),
        NotADirectory(_) => ErrorCode::NotDirectory.into(),
        IsADirectory(_) => ErrorCode::IsDirectory.into(),
        NotEmpty(_) => ErrorCode::NotEmpty.into(),
        SymlinkLoop(_) => ErrorCode::Loop.into(),
        Invalid(_) => ErrorCode::Invalid.into(),
        TooLarge(_) => refused(ErrorCode::NameTooLong),
        ReadOnly { .. } | Denied { .. } => refused(ErrorCode::Access),
        _ => refused(ErrorCode::Io),
    }
}

pub(super) fn io_errno(fault: IoFault) -> FsError {
    match fault {
        IoFault::File(fault) => errno(fault),
        IoFault::BadDescriptor => ErrorCode::BadDescriptor.into(),
        IoFault::BrokenPipe => ErrorCode::Pipe.into(),
        IoFault::NotSeekable => ErrorCode::InvalidSeek.into(),
        IoFault::NoSuchProcess | IoFault::NoSuchCommand(_) => ErrorCode::NoEntry.into(),
    }
}
