//! Open files and directories, over a filesystem that knows only paths.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use toolcell_sandbox::{self as sandbox, OpenFileId};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    FsError, FsResult,
    bindings::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode},
};

use super::Guest;
use crate::{
    call::guest::Fault,
    policy::Access::{Read, Write},
};

/// What a descriptor and its streams refer to.
pub(super) struct Open {
    /// Without symlinks. It follows the guest's renames.
    path: Mutex<String>,
    /// None for the preopened directory.
    pub(super) opening: Option<OpenFileId>,
    pub(super) is_dir: bool,
    /// The size of a file when it was opened.
    pub(super) size: u64,
    pub(super) flags: DescriptorFlags,
    /// Set once the file has been removed. It lives on as a copy at this path, until it is closed.
    unlinked: OnceLock<Arc<str>>,
}

impl Open {
    pub(super) fn new(
        path: String,
        opening: Option<OpenFileId>,
        is_dir: bool,
        size: u64,
        flags: DescriptorFlags,
    ) -> Self {
        Self { path: path.into(), opening, is_dir, size, flags, unlinked: OnceLock::new() }
    }

    pub(super) fn path(&self) -> String {
        self.path.lock().clone()
    }

    /// The opening of a file that is open for `use`.
    pub(super) fn for_use(&self, flag: DescriptorFlags) -> Result<OpenFileId, ErrorCode> {
        match self.opening {
            _ if self.is_dir => Err(ErrorCode::IsDirectory),
            Some(opening) if self.flags.contains(flag) => Ok(opening),
            _ => Err(ErrorCode::BadDescriptor),
        }
    }
}

/// Removes the copies of unlinked files that no descriptor or stream refers to any more.
async fn remove_closed_copies(guest: &mut Guest) -> Result<(), Fault> {
    while let Some(index) = guest.wasi.unlinked.iter().position(|copy| Arc::strong_count(copy) == 1)
    {
        let copy = guest.wasi.unlinked.swap_remove(index);
        guest.files(Write)?.rm(&copy, false, true).await?;
    }
    Ok(())
}

/// Removes all copies of unlinked files, so that none is committed.
pub(super) async fn remove_copies(guest: &mut Guest) -> Result<(), Fault> {
    while let Some(copy) = guest.wasi.unlinked.pop() {
        guest.files(Write)?.rm(&copy, false, true).await?;
    }
    Ok(())
}

/// The bindings name wasmtime-wasi's type for the resource, of which only the number is used.
pub(super) fn add_open(guest: &mut Guest, open: Open) -> FsResult<Resource<Descriptor>> {
    let open = Arc::new(open);
    guest.wasi.open.retain(|other| other.strong_count() > 0);
    guest.wasi.open.push(Arc::downgrade(&open));
    Ok(Resource::new_own(guest.table.push(open)?.rep()))
}

pub(super) fn opened(guest: &Guest, descriptor: &Resource<Descriptor>) -> FsResult<Arc<Open>> {
    Ok(Arc::clone(guest.table.get(&Resource::new_borrow(descriptor.rep()))?))
}

/// The absolute path that `path` names in a directory.
pub(super) async fn path_at(
    guest: &mut Guest,
    dir: &Resource<Descriptor>,
    path: &str,
) -> FsResult<String> {
    // Closing a descriptor can't wait for storage, so its copy goes at the next use of a path.
    remove_closed_copies(guest).await.map_err(errno)?;
    let dir = opened(guest, dir)?;
    match path.bytes().next() {
        _ if !dir.is_dir => return Err(ErrorCode::NotDirectory.into()),
        None => return Err(ErrorCode::NoEntry.into()),
        Some(b'/') => return Err(ErrorCode::NotPermitted.into()),
        Some(_) => {}
    }
    let path = path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path);
    let from_root =
        dir.opening.is_none() && starts_at_root(guest, &dir.path(), path).await.map_err(errno)?;
    let start = dir.path.lock();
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
    let first = path.split('/').next().unwrap_or_default();
    let mut fs = guest.files(Read)?;
    let may_be = ["workspace", "tmp", "skills", "packages"].contains(&first)
        || fs.dealias(&absolute).is_some();
    let mut exists = async |path: &str| match fs.exists(path).await {
        Err(sandbox::Error::Denied { .. }) => Ok(false),
        found => found,
    };
    Ok(may_be && (!exists(&format!("{cwd}/{first}")).await? || exists(&absolute).await?))
}

/// Renames, and takes along the descriptors at and beneath `from`.
pub(super) async fn rename(guest: &mut Guest, from: &str, to: &str) -> Result<(), Fault> {
    let source = name_of(guest, from).await?;
    let target = name_of(guest, to).await?;
    let replaced = if source == target { None } else { copy_if_open(guest, &target).await? };
    let moved = guest.files(Write)?.mv(from, to).await;
    if moved.is_ok() {
        redirect(guest, &target, replaced);
        for open in guest.wasi.open.iter().filter_map(Weak::upgrade) {
            let mut path = open.path.lock();
            if let Some(rest) =
                path.strip_prefix(&source).filter(|rest| rest.is_empty() || rest.starts_with('/'))
            {
                *path = [&target, rest].concat();
            }
        }
    }
    Ok(moved?)
}

/// Removes a file. Its descriptors go on working, as those of temporary files must.
pub(super) async fn unlink(guest: &mut Guest, path: &str) -> Result<(), Fault> {
    let name = name_of(guest, path).await?;
    let copy = copy_if_open(guest, &name).await?;
    guest.files(Write)?.rm(path, false, false).await?;
    redirect(guest, &name, copy);
    Ok(())
}

/// `path` with the symlinks before its last name followed.
async fn name_of(guest: &mut Guest, path: &str) -> Result<String, Fault> {
    let (dir, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let dir = guest.files(Write)?.resolve(&format!("{dir}/")).await?;
    Ok([dir.trim_end_matches('/'), "/", name].concat())
}

fn open_at_path(guest: &Guest, path: &str) -> impl Iterator<Item = Arc<Open>> {
    let all = guest.wasi.open.iter().filter_map(Weak::upgrade);
    all.filter(move |open| !open.is_dir && *open.path.lock() == path)
}

async fn copy_if_open(guest: &mut Guest, path: &str) -> Result<Option<Arc<str>>, Fault> {
    if open_at_path(guest, path).next().is_none() {
        return Ok(None);
    }
    let copy = format!("/tmp/.unlinked-{:016x}", rand::random::<u64>());
    guest.files(Write)?.cp(path, &copy, false).await?;
    let copy: Arc<str> = copy.into();
    guest.wasi.unlinked.push(Arc::clone(&copy));
    Ok(Some(copy))
}

fn redirect(guest: &Guest, path: &str, copy: Option<Arc<str>>) {
    let Some(copy) = copy else { return };
    for open in open_at_path(guest, path) {
        *open.path.lock() = copy.to_string();
        open.unlinked.get_or_init(|| Arc::clone(&copy));
    }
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
