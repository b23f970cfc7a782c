//! Writing a plan's new files under temporary names. Nearly all that can fail in a landing fails
//! here.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    time::{Duration, UNIX_EPOCH},
};

use cap_std::fs::{MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags};

use super::{
    exchange::{Renamer, relative},
    manifest::{Header, Manifest, ManifestStep, Method, Outcome},
    plan::{Plan, Step},
    shutdown::check_not_stopping,
};
use crate::{
    Error, Result,
    fs::{Fs, Node, Source, host_error, read, records, reference},
    metadata::FileType,
    path::{GuestPath, TEMP_PREFIX, TEMP_SUFFIX, to_host},
    settings::Durability,
    tree::{Body, CHUNK, Entry},
    writer::Writer,
};

/// The modification time that a file gets on the host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mtime {
    /// The time that the call gave the file.
    Recorded,
    /// The time of writing, so that a build made since the change is known to be out of date.
    Now,
}

/// The new files of a plan, on the host's disk but not yet in place. Its lists have an item for
/// each of the plan's [pending](Plan::pending) steps.
pub(crate) struct TempFiles {
    pub(super) host: Renamer,
    pub(super) manifest: Manifest,
    pub(super) methods: Vec<Method>,
    pub(super) outcomes: Vec<Option<Outcome>>,
    pub(super) sync: bool,
    /// Once the revision has committed, a temporary name may hold a file of the user's.
    pub(super) is_committed: bool,
}

impl Drop for TempFiles {
    fn drop(&mut self) {
        if !self.is_committed {
            for name in self.methods.iter().filter_map(Method::temporary) {
                self.host.unlink(name);
            }
            // If the manifest stays, the next writer looks for its temporary files and finds none.
            let _ = self.manifest.clear();
        }
    }
}

impl TempFiles {
    /// With `may_stop`, it gives up if the process wants to end.
    pub(super) async fn write(
        writer: &mut Writer<'_>,
        plan: &Plan,
        time: Mtime,
        may_stop: bool,
    ) -> Result<Self> {
        let fs = &mut *writer.fs;
        let mut temp_files = Self {
            host: Renamer::new(fs)?,
            manifest: Manifest::of(writer.lock)?,
            methods: Vec::new(),
            outcomes: vec![None; plan.pending().count()],
            sync: fs.objects.source.settings().durability == Durability::Full,
            is_committed: false,
        };
        let token = rand::random::<u64>();
        let mut steps = Vec::new();
        for (index, step) in plan.pending().enumerate() {
            let name = format!("{TEMP_PREFIX}{token:x}-{index}{TEMP_SUFFIX}");
            let method = temp_files.choose_method(fs, step, &name).await?;
            steps.push(ManifestStep { path: step.path.clone(), method: method.clone() });
            temp_files.methods.push(method);
        }
        temp_files.manifest.begin(&Header { after: writer.start.number, steps })?;
        for (index, step) in plan.pending().enumerate() {
            if may_stop {
                check_not_stopping()?;
            }
            if let (Method::Create(temporary) | Method::Replace(temporary), Some(entry)) =
                (temp_files.methods[index].clone(), &step.change.now)
            {
                temp_files.write_one(fs, &temporary, &step.path, entry, time).await?;
            }
        }
        for (step, method) in plan.pending().zip(&temp_files.methods) {
            if *method != Method::Append && !step.is_still_valid(fs)? {
                let path = &step.path;
                return Err(Error::Conflict(format!(
                    "`{path}` changed on the host just now; try again"
                )));
            }
        }
        Ok(temp_files)
    }

    async fn choose_method(&mut self, fs: &mut Fs, step: &Step, name: &str) -> Result<Method> {
        if self.reserve_append(fs, step).await? {
            return Ok(Method::Append);
        }
        let temporary = GuestPath::from_parts(writable_dir(fs, step)?.as_str(), name);
        let had_file = step.seen.is_some_and(|meta| meta.file_type != FileType::Directory);
        let gets_file = step.change.now.as_ref().is_some_and(|entry| !entry.is_dir());
        Ok(match (had_file, gets_file) {
            (false, true) => Method::Create(temporary),
            (true, true) => Method::Replace(temporary),
            (true, false) => Method::Remove(temporary),
            (false, false) => Method::Directory,
        })
    }

    /// Returns whether a step only appends and can do so in place, which keeps the file for whoever
    /// has it open or has a hard link to it. Fails if the disk has no room for the append.
    async fn reserve_append(&mut self, fs: &mut Fs, step: &Step) -> Result<bool> {
        let Some((base, now)) = step.change.base.as_ref().zip(step.change.now.as_ref()) else {
            return Ok(false);
        };
        let Some((old, new)) = base.content().zip(now.content()) else { return Ok(false) };
        if step.is_moved_away
            || base.mode != now.mode
            || old.size() >= new.size()
            || !read::starts_with(fs, &Source::Own(new.clone()), &Source::Own(old.clone())).await?
        {
            return Ok(false);
        }
        // A file that can't be opened, such as a running program, can still be replaced.
        let Ok(file) = self.host.open_to_append(&step.path) else { return Ok(false) };
        let meta = file.metadata().map_err(host_error(&step.path))?;
        // Such a file is replaced instead, which drops setuid and setgid. A write by root would
        // keep them.
        if !meta.is_file() || meta.permissions().mode() & 0o6000 != 0 {
            return Ok(false);
        }
        reserve(&file, meta.len(), new.size() - old.size()).map_err(host_error(&step.path))?;
        Ok(true)
    }

    async fn write_one(
        &mut self,
        fs: &mut Fs,
        temporary: &GuestPath,
        path: &GuestPath,
        entry: &Entry,
        time: Mtime,
    ) -> Result<()> {
        let replaced = reference::host_details(fs, path)?;
        let (dir, name) = self.host.places.entry(relative(temporary)).map_err(host_error(path))?;
        match &entry.body {
            Body::Symlink(target) => {
                return dir.symlink_contents(to_host(target), name).map_err(host_error(path));
            }
            Body::OnHost(file) => {
                let (from_dir, from) =
                    fs.host()?.entry(relative(&file.path)).map_err(host_error(path))?;
                // Where there are no hard links, or the move is to another filesystem, it is copied.
                if from_dir.hard_link(from, dir, &name).is_ok() {
                    return Ok(());
                }
            }
            Body::File(_) | Body::Dir => {}
        }
        let source = reference::open_node(fs, path, &Node::from(entry.clone()))?;
        let created =
            dir.open_with(name, OpenOptions::new().write(true).create_new(true).mode(0o600));
        let mut file = created.map_err(host_error(path))?.into_std();
        copy(fs, &source, 0, &mut file, path).await?;
        if let Some(replaced) = replaced {
            // Only root may give a file away, and only root needs to.
            let _ = std::os::unix::fs::fchown(&file, Some(replaced.uid()), Some(replaced.gid()));
        }
        let finish = || {
            file.set_permissions(std::fs::Permissions::from_mode(entry.permissions()))?;
            if time == Mtime::Recorded {
                file.set_modified(
                    UNIX_EPOCH + Duration::from_nanos(entry.mtime.try_into().unwrap_or(0)),
                )?;
            }
            if self.sync { file.sync_all() } else { Ok(()) }
        };
        finish().map_err(host_error(path))
    }
}

/// Writes `source` from `start` on to the host's file for `path`.
pub(super) async fn copy(
    fs: &mut Fs,
    source: &Source,
    start: u64,
    file: &mut File,
    path: &GuestPath,
) -> Result<()> {
    for offset in (start..source.size()).step_by(CHUNK) {
        let chunk = read::read_from(fs, source, offset, CHUNK as u64)
            .await
            .map_err(Error::in_file(path))?;
        file.write_all(&chunk).map_err(host_error(path))?;
    }
    Ok(())
}

/// The nearest directory above a step that the host has, once it is known to be writable.
fn writable_dir(fs: &mut Fs, step: &Step) -> Result<GuestPath> {
    let mut dir = step.path.parent();
    while !dir.is_fixed()
        && records::host_stat(fs, &dir)?.is_none_or(|meta| meta.file_type != FileType::Directory)
    {
        dir = dir.parent();
    }
    let check = |dir| {
        Ok(rustix::fs::accessat(dir, ".", Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS)?)
    };
    fs.host()?.dir(relative(&dir)).and_then(check).map_err(host_error(&step.path))?;
    Ok(dir)
}

/// Allocates space after a file's end, where the filesystem can.
#[cfg(target_os = "linux")]
fn reserve(file: &File, offset: u64, len: u64) -> io::Result<()> {
    use rustix::{fs::FallocateFlags, io::Errno};
    match rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, offset, len) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(full.into()),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn reserve(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}
