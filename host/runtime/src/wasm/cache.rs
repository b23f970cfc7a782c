//! Compiled code and descriptions, kept between runs.
//!
//! Loading compiled code is running native code. So the directory must be this user's alone, and
//! each entry ends in a checksum of its name and content. The cache is never needed: whatever goes
//! wrong with it is a miss.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::{Duration, SystemTime},
};

/// Entries unused for this long are removed when a new one is written.
const UNUSED: Duration = Duration::from_hours(30 * 24);

pub(crate) struct Cache {
    wanted: Option<PathBuf>,
    usable: OnceLock<Result<PathBuf, String>>,
}

impl Cache {
    pub(crate) fn new(dir: Option<PathBuf>) -> Self {
        Self { wanted: dir, usable: OnceLock::new() }
    }

    fn dir(&self) -> Option<&Path> {
        self.usable().ok()
    }

    /// Its directory with the bytes in it, or why it is not used.
    pub(crate) fn usage(&self) -> Result<(PathBuf, u64), String> {
        let entries = fs::read_dir(self.usable()?).into_iter().flatten().flatten();
        let bytes = entries.filter_map(|entry| entry.metadata().ok()).map(|meta| meta.len()).sum();
        Ok((self.wanted.clone().unwrap_or_default(), bytes))
    }

    fn usable(&self) -> Result<&Path, &String> {
        let prepare = |dir: &PathBuf| {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
            let meta = dir.metadata()?;
            if meta.uid() != rustix::process::geteuid().as_raw() || meta.mode() & 0o022 != 0 {
                return Err(io::Error::other(
                    "others can write to it; make it yours, with mode 700",
                ));
            }
            // The version of the entries' format. Another version's are simply not found.
            let entries = dir.join("v1");
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&entries).map(|()| entries)
        };
        let usable = self.usable.get_or_init(|| {
            let dir =
                self.wanted.as_ref().ok_or("there is no home directory; set TOOLCELL_CACHE")?;
            prepare(dir)
                .map_err(|error| format!("{}: {error}", dir.display()))
                .inspect_err(|why| tracing::warn!("not using the cache {why}"))
        });
        usable.as_deref()
    }

    /// The path of an entry, if the checksum at its end matches its content.
    pub(super) fn verified(&self, name: &str) -> Option<PathBuf> {
        let path = self.dir()?.join(name);
        let mut file = File::open(&path).ok()?;
        let len = file.metadata().ok()?.len().checked_sub(blake3::OUT_LEN as u64)?;
        let actual = hasher(name).update_reader((&file).take(len)).ok()?.finalize();
        let mut expected = [0; blake3::OUT_LEN];
        file.read_exact(&mut expected).ok()?;
        // This marks the entry as used. If it fails, the entry only expires sooner.
        let _ = file.set_modified(SystemTime::now());
        (actual == expected).then_some(path)
    }

    pub(crate) fn read(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.verified(name)?).ok()?;
        bytes.truncate(bytes.len().checked_sub(blake3::OUT_LEN)?);
        Some(bytes)
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) {
        let Some(dir) = self.dir() else { return };
        // The entry is replaced by a rename, since another process may have the old file mapped.
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            file.write_all(bytes)?;
            file.write_all(hasher(name).update(bytes).finalize().as_bytes())?;
            io::Result::Ok(file.persist(dir.join(name))?)
        };
        if let Err(error) = write() {
            tracing::warn!("can't write to the cache {}: {error}", dir.display());
        }
        let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            if age(&entry).is_some_and(|age| age > UNUSED) {
                // Another process may have removed it first.
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Waits until no other process is making this entry, and keeps them waiting in turn.
    pub(super) fn lock(&self, name: &str) -> Option<File> {
        let file = File::create(self.dir()?.join(format!("{name}.lock"))).ok()?;
        file.lock().ok().map(|()| file)
    }
}

fn hasher(name: &str) -> blake3::Hasher {
    blake3::Hasher::new_keyed(blake3::hash(name.as_bytes()).as_bytes())
}
