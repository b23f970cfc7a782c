//! Renames that never destroy what they displace.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    thread,
    time::{Duration, Instant},
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::OpenOptions;
use rustix::{
    fs::{RenameFlags, renameat_with},
    io::Errno,
};

use crate::{
    Result,
    fs::{Fs, HostDir, Source, host_error, read, records},
    path::{GuestPath, TEMP_SUFFIX},
    tree::Entry,
};

/// How long one landing waits, in all, for programs to close the files that it has displaced.
const WRITERS_TIMEOUT: Duration = Duration::from_millis(250);

/// The mounted directory, with a handle for each end of a rename.
pub(super) struct Renamer {
    pub(super) places: HostDir,
    temporaries: HostDir,
    waited: Duration,
}

pub(super) fn relative(path: &GuestPath) -> &str {
    path.in_workspace().unwrap_or_default()
}

impl Renamer {
    pub(super) fn new(fs: &mut Fs) -> Result<Self> {
        let workspace = GuestPath::workspace();
        let mut open = || fs.host()?.try_clone().map_err(host_error(&workspace));
        Ok(Self { places: open()?, temporaries: open()?, waited: Duration::ZERO })
    }

    fn rename(
        &mut self,
        temporary: &GuestPath,
        path: &GuestPath,
        flags: RenameFlags,
    ) -> io::Result<()> {
        let (from_dir, from) = self.temporaries.entry(relative(temporary))?;
        let (to_dir, to) = self.places.entry(relative(path))?;
        match renameat_with(from_dir, &*from, to_dir, &*to, flags) {
            // NFS and some FUSE filesystems take no flags, so the exchange is done in three
            // renames.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if flags == RenameFlags::EXCHANGE => {
                let mut aside = from.to_os_string();
                aside.push(TEMP_SUFFIX);
                to_dir.rename(&to, from_dir, &aside)?;
                from_dir.rename(&from, to_dir, &to)?;
                from_dir.rename(&aside, from_dir, &from)
            }
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                match to_dir.symlink_metadata(&to) {
                    Ok(_) => Err(Errno::EXIST.into()),
                    Err(_) => from_dir.rename(&from, to_dir, &to),
                }
            }
            renamed => Ok(renamed?),
        }
    }

    /// Renames a temporary file to `path`. It fails if something has that name.
    pub(super) fn create(&mut self, temporary: &GuestPath, path: &GuestPath) -> io::Result<()> {
        self.rename(temporary, path, RenameFlags::NOREPLACE)
    }

    pub(super) fn exchange(&mut self, temporary: &GuestPath, path: &GuestPath) -> io::Result<()> {
        self.rename(temporary, path, RenameFlags::EXCHANGE)
    }

    pub(super) fn set_aside(&mut self, path: &GuestPath, temporary: &GuestPath) -> io::Result<()> {
        let (to_dir, to) = self.temporaries.entry(relative(temporary))?;
        let (from_dir, from) = self.places.entry(relative(path))?;
        from_dir.rename(from, to_dir, to)
    }

    /// Removes a temporary file, if it is there.
    pub(super) fn unlink(&mut self, temporary: &GuestPath) {
        // If this fails the file stays, but no sandbox can see it.
        let _ = self
            .temporaries
            .entry(relative(temporary))
            .and_then(|(dir, name)| dir.remove_file(name));
    }

    /// Waits for programs that have a displaced file open for writing, since they may be in the
    /// middle of a save. Returns false if one keeps it open, as a program does with its log.
    pub(super) fn wait_for_writers(&mut self, temporary: &GuestPath) -> bool {
        let Ok((file, _)) = self.temporaries.open(relative(temporary)) else { return true };
        let start = Instant::now();
        let is_closed = loop {
            if !is_open_for_writing(&file) {
                break true;
            }
            if self.waited + start.elapsed() > WRITERS_TIMEOUT {
                break false;
            }
            thread::sleep(Duration::from_micros(200));
        };
        self.waited += start.elapsed();
        is_closed
    }

    pub(super) fn open_to_append(&mut self, path: &GuestPath) -> io::Result<File> {
        let (dir, name) = self.places.entry(relative(path))?;
        let mut options = OpenOptions::new();
        options.append(true).follow(FollowSymlinks::No).nonblock(true);
        Ok(dir.open_with(name, &options)?.into_std())
    }

    /// Returns to `path` what a step has displaced to `temporary`. `ours` is what the step put there.
    ///
    /// If the user has saved there once more meanwhile, both saves are kept, and a note says where.
    pub(super) async fn put_back(
        &mut self,
        fs: &mut Fs,
        temporary: &GuestPath,
        path: &GuestPath,
        ours: Option<&Entry>,
    ) -> Result<Option<String>> {
        match self.create(temporary, path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            returned => return returned.map(|()| None).map_err(host_error(path)),
        }
        if let Some(ours) = ours {
            self.exchange(temporary, path).map_err(host_error(path))?;
            self.wait_for_writers(temporary);
            if records::host_has(fs, temporary, Some(ours)).await?
                || self.carry_appended(fs, temporary, path, ours).await?
            {
                return Ok(None);
            }
            // The later of the user's two saves gets the file's name.
            self.exchange(temporary, path).map_err(host_error(path))?;
        }
        let (dir, name) = path.split();
        let name = &name[..name.floor_char_boundary(200)];
        let beside =
            GuestPath::from_parts(dir, &format!("{name}.saved-{:08x}", rand::random::<u32>()));
        self.create(temporary, &beside).map_err(host_error(path))?;
        Ok(Some(format!(
            "`{path}` was saved twice while it was being written. It has the later save, and `{beside}` the earlier."
        )))
    }

    /// If `temporary` is `ours` with something appended, appends that to `path` and returns true.
    async fn carry_appended(
        &mut self,
        fs: &mut Fs,
        temporary: &GuestPath,
        path: &GuestPath,
        ours: &Entry,
    ) -> Result<bool> {
        let (Some(content), Ok(found)) =
            (ours.content(), read::open_on_host(fs, temporary.clone()))
        else {
            return Ok(false);
        };
        if !read::starts_with(fs, &found, &Source::Own(content.clone())).await? {
            return Ok(false);
        }
        let mut carry = || {
            let (mut from, _) = self.temporaries.open(relative(temporary))?;
            from.seek(SeekFrom::Start(content.size()))?;
            io::copy(&mut from, &mut self.open_to_append(path)?)
        };
        Ok(carry().is_ok())
    }
}

/// Linux refuses a read lease on a file that any process has open for writing.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe wrapper has leases")]
fn is_open_for_writing(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    /// From `asm-generic/fcntl.h`.
    const F_SETSIG: libc::c_int = 10;
    let fd = file.as_raw_fd();
    // SAFETY: `fd` is open, and these commands take an integer and touch no memory of ours.
    let fcntl = |command, argument: libc::c_int| unsafe { libc::fcntl(fd, command, argument) };
    // OpenFileId the file during the lease signals us. SIGIO would end the process, and SIGURG won't.
    if fcntl(F_SETSIG, libc::SIGURG) != 0 {
        return false;
    }
    if fcntl(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        fcntl(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock && has_true_leases(file)
}

/// NFS and SMB refuse a lease whenever the server has not delegated the file.
#[cfg(target_os = "linux")]
fn has_true_leases(file: &File) -> bool {
    const NETWORKED: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    rustix::fs::fstatfs(file)
        .is_ok_and(|filesystem| !NETWORKED.contains(&(filesystem.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_open_for_writing(_: &File) -> bool {
    false
}
