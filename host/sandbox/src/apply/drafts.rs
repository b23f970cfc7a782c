//! Carrying out a plan: new files are written under temporary names, then renamed into place.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::{self, Read, Seek, Write},
    os::unix::fs::{FileExt, PermissionsExt},
    time::{Duration, UNIX_EPOCH},
};

use cap_std::fs::{MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags};

use super::plan::{Plan, Step};
use crate::{
    Durability, Error, FileType, Fs, Result,
    fs::{HostDir, host_error},
    lock::WriteLock,
    path::{GuestPath, to_host},
    tree::{Body, CHUNK, Entry},
};

const PREFIX: &str = ".toolcell-";
const SUFFIX: &str = ".tmp";

/// Whether a name is that of a draft, which no sandbox sees or makes.
pub(crate) fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// Removes the drafts that a crash left. They are listed in the sandbox's lock file.
pub(crate) fn remove_drafts(fs: &mut Fs, lock: Option<&WriteLock>) -> Result<()> {
    let Some(mut file) = lock.and_then(|lock| lock.file.as_ref()) else { return Ok(()) };
    let mut list = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut list))
        .map_err(Error::io("reading the sandbox's lock"))?;
    if !list.is_empty() {
        let host = fs.host()?;
        String::from_utf8_lossy(&list).split('\0').for_each(|draft| remove_draft(host, draft));
        file.set_len(0).map_err(Error::io("writing the sandbox's lock"))?;
    }
    Ok(())
}

fn remove_draft(host: &mut HostDir, draft: &str) {
    if draft.rsplit('/').next().is_some_and(is_draft) {
        drop(host.entry(draft).and_then(|(dir, name)| dir.remove_file(name)));
    }
}

/// The modification time that a file gets on the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Time {
    /// The one that the call gave it.
    Recorded,
    /// The time of writing, so that a build made since the change is known to be out of date.
    Now,
}

/// The new files of a plan, on the host's disk but not yet in place. Dropping it removes them.
pub(crate) struct Drafts {
    host: HostDir,
    /// Each draft's path in the mounted directory, by its step.
    paths: HashMap<usize, String>,
    list: Option<File>,
    sync: bool,
}

impl Drop for Drafts {
    fn drop(&mut self) {
        self.paths.values().for_each(|draft| remove_draft(&mut self.host, draft));
        drop(self.list.as_ref().map(|list| list.set_len(0)));
    }
}

impl Drafts {
    pub(crate) async fn write(
        fs: &mut Fs,
        plan: &Plan,
        lock: Option<&WriteLock>,
        time: Time,
    ) -> Result<Self> {
        let list = lock.and_then(|lock| lock.file.as_ref()).map(File::try_clone).transpose();
        let mut drafts = Self {
            host: fs.host()?.try_clone().map_err(Error::io("opening the mounted directory"))?,
            paths: HashMap::new(),
            list: list.map_err(Error::io("opening the sandbox's lock"))?,
            sync: fs.objects.storage.settings.durability == Durability::Full,
        };
        let token = rand::random::<u64>();
        for (index, step) in plan.pending() {
            let dir = writable_dir(fs, step)?;
            if step.change.now.as_ref().is_some_and(|entry| !entry.is_dir()) {
                let draft = GuestPath::from_parts(
                    dir.as_str(),
                    &format!("{PREFIX}{token:x}-{index}{SUFFIX}"),
                );
                drafts.paths.insert(index, relative(&draft).to_owned());
            }
        }
        if let Some(list) = &drafts.list {
            let paths = Vec::from_iter(drafts.paths.values().map(String::as_str)).join("\0");
            list.write_all_at(paths.as_bytes(), 0)
                .map_err(Error::io("writing the sandbox's lock"))?;
        }
        for (index, step) in plan.pending() {
            if let (Some(draft), Some(entry)) = (drafts.paths.get(&index), &step.change.now) {
                write_draft(fs, &mut drafts.host, draft, &step.path, entry, time, drafts.sync)
                    .await?;
            }
        }
        plan.check_still_valid(fs)?;
        Ok(drafts)
    }

    /// Changes the host's directory: removals from the bottom up, then the rest from the top down.
    pub(crate) fn install(mut self, fs: &mut Fs, plan: &Plan) -> Result<()> {
        let pending = || plan.pending();
        for (_, Step { path, change, .. }) in pending().rev() {
            clear_place(&mut self.host, relative(path), change.now.as_ref())
                .map_err(host_error(path))?;
        }
        let drafts_dir = fs.host()?;
        for (index, Step { path, change, .. }) in pending() {
            let placed = match (self.paths.get(&index), &change.now) {
                (Some(draft), _) => {
                    make_dirs(&mut self.host, relative(&path.parent())).and_then(|()| {
                        let ((from_dir, from), (to_dir, to)) =
                            (drafts_dir.entry(draft)?, self.host.entry(relative(path))?);
                        from_dir.rename(from, to_dir, to)
                    })
                }
                (None, Some(_)) => make_dirs(&mut self.host, relative(path)),
                (None, None) => Ok(()),
            };
            placed.map_err(host_error(path))?;
            self.paths.remove(&index);
        }
        // Last, since a directory's new mode may forbid what went before.
        for (_, Step { path, change, .. }) in pending().rev() {
            if let Some(entry) = change.now.as_ref().filter(|entry| entry.is_dir()) {
                set_dir_mode(&mut self.host, relative(path), entry.mode)
                    .map_err(host_error(path))?;
            }
        }
        if self.sync {
            for dir in BTreeSet::from_iter(pending().map(|(_, step)| step.path.parent())) {
                match self.host.dir(relative(&dir)).and_then(|dir| dir.open(".")) {
                    Ok(opened) => opened.sync_all().map_err(host_error(&dir))?,
                    Err(_removed) => {}
                }
            }
        }
        Ok(())
    }
}

fn relative(path: &GuestPath) -> &str {
    path.in_workspace().unwrap_or_default()
}

/// The nearest directory above a step that the host has, once it is known to be writable.
fn writable_dir(fs: &mut Fs, step: &Step) -> Result<GuestPath> {
    let mut dir = step.path.parent();
    while !dir.is_fixed()
        && fs.host_stat(&dir)?.is_none_or(|meta| meta.file_type != FileType::Directory)
    {
        dir = dir.parent();
    }
    let check = |dir| {
        Ok(rustix::fs::accessat(dir, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS)?)
    };
    fs.host()?.dir(relative(&dir)).and_then(check).map_err(host_error(&step.path))?;
    Ok(dir)
}

async fn write_draft(
    fs: &mut Fs,
    host: &mut HostDir,
    draft: &str,
    path: &GuestPath,
    entry: &Entry,
    time: Time,
    sync: bool,
) -> Result<()> {
    let replaced = host.entry(relative(path)).and_then(|(dir, name)| dir.symlink_metadata(name));
    let (dir, name) = host.entry(draft).map_err(host_error(path))?;
    let content = match &entry.body {
        Body::File(content) => content,
        Body::Symlink(target) => {
            return dir.symlink_contents(to_host(target), name).map_err(host_error(path));
        }
        Body::Dir => return Ok(()),
    };
    let created = dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(0o600));
    let mut file = created.map_err(host_error(path))?.into_std();
    for offset in (0..content.size()).step_by(CHUNK) {
        let chunk = content
            .read(&mut fs.objects, offset, CHUNK as u64)
            .await
            .map_err(Error::in_file(path))?;
        file.write_all(&chunk).map_err(host_error(path))?;
    }
    if let Ok(replaced) = replaced {
        // Only root may give a file away, and only root needs to.
        drop(std::os::unix::fs::fchown(&file, Some(replaced.uid()), Some(replaced.gid())));
    }
    let finish = || {
        file.set_permissions(std::fs::Permissions::from_mode(entry.mode))?;
        if time == Time::Recorded {
            file.set_modified(
                UNIX_EPOCH + Duration::from_nanos(entry.mtime.try_into().unwrap_or(0)),
            )?;
        }
        if sync { file.sync_all() } else { Ok(()) }
    };
    finish().map_err(host_error(path))
}

/// Removes what is at `path`, unless a rename can replace it with `new` in one step.
fn clear_place(host: &mut HostDir, path: &str, new: Option<&Entry>) -> io::Result<()> {
    let Some(meta) = host.stat(path)? else { return Ok(()) };
    let (dir, name) = host.entry(path)?;
    match (meta.file_type == FileType::Directory, new.map(Entry::is_dir)) {
        (true, None | Some(false)) => dir.remove_dir(name),
        (false, None | Some(true)) => dir.remove_file(name),
        _ => Ok(()),
    }
}

fn make_dirs(host: &mut HostDir, path: &str) -> io::Result<()> {
    if host.dir(path).is_ok() {
        return Ok(());
    }
    make_dirs(host, path.rsplit_once('/').map_or("", |(parent, _)| parent))?;
    host.entry(path).and_then(|(dir, name)| dir.create_dir(name))
}

fn set_dir_mode(host: &mut HostDir, path: &str, mode: u32) -> io::Result<()> {
    let (dir, name) = host.entry(path)?;
    let old = dir.symlink_metadata(&name)?.mode() & 0o7777;
    if old & 0o777 == mode {
        return Ok(());
    }
    let permissions = std::fs::Permissions::from_mode(old & 0o7000 | mode);
    dir.set_permissions(name, cap_std::fs::Permissions::from_std(permissions))
}
