//! The files that a case starts with, and those that it leaves.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    time::SystemTime,
};

use bstr::BString;

#[derive(Debug, PartialEq)]
enum Content {
    File(BString),
    Directory,
    Symlink(PathBuf),
    Other,
}

struct Entry {
    content: Content,
    mode: u32,
    /// It is restored, but not compared.
    modified: SystemTime,
}

/// Everything beneath a directory.
pub(crate) struct Files(BTreeMap<PathBuf, Entry>);

impl Files {
    pub(crate) fn read(top: &Path) -> Self {
        let mut entries = BTreeMap::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(dir) = pending.pop() {
            for entry in fs::read_dir(top.join(&dir)).into_iter().flatten().flatten() {
                let path = dir.join(entry.file_name());
                let found = entry.metadata().unwrap();
                let content = if found.is_dir() {
                    pending.push(path.clone());
                    Content::Directory
                } else if found.is_symlink() {
                    Content::Symlink(fs::read_link(entry.path()).unwrap())
                } else if found.is_file() {
                    Content::File(fs::read(entry.path()).unwrap_or_default().into())
                } else {
                    Content::Other
                };
                let mode = found.permissions().mode() & 0o777;
                entries.insert(path, Entry { content, mode, modified: found.modified().unwrap() });
            }
        }
        Self(entries)
    }

    /// Runs `work` on a fresh copy, and returns the files afterwards too.
    pub(crate) fn lend<T>(&self, work: impl FnOnce(&Path) -> T) -> (T, Self) {
        let parent = tempfile::tempdir().unwrap();
        // The name that the directory has in a sandbox.
        let dir = parent.path().join("workspace");
        self.write(&dir);
        (work(&dir), Self::read(&dir))
    }

    fn write(&self, top: &Path) {
        fs::create_dir(top).unwrap();
        for (path, entry) in &self.0 {
            match &entry.content {
                Content::File(bytes) => fs::write(top.join(path), bytes).unwrap(),
                Content::Directory => fs::create_dir(top.join(path)).unwrap(),
                Content::Symlink(target) => symlink(target, top.join(path)).unwrap(),
                Content::Other => panic!("a sandbox can't have {path:?}"),
            }
        }
        for (path, entry) in self.0.iter().rev() {
            if !matches!(entry.content, Content::Symlink(_)) {
                let file = File::open(top.join(path)).unwrap();
                file.set_modified(entry.modified).unwrap();
                file.set_permissions(Permissions::from_mode(entry.mode)).unwrap();
            }
        }
    }

    /// Describes the entries that differ between ours, which is `self`, and the real ones.
    pub(crate) fn difference(&self, real: &Self) -> Option<String> {
        let mut text = String::new();
        for (whose, one, other) in [("ours", self, real), ("real", real, self)] {
            for (path, Entry { content, mode, .. }) in &one.0 {
                let counterpart = other.0.get(path).map(|entry| (&entry.content, &entry.mode));
                if counterpart != Some((content, mode)) {
                    let content = format!("{content:?}");
                    writeln!(text, "  {whose} {path:?} {mode:o} {content:.300}").unwrap();
                }
            }
        }
        (!text.is_empty()).then(|| text.trim_end().to_owned())
    }
}
