//! The paths that are protected because something protected points to them: a symlink, a `.git`
//! file or a git config.
//!
//! Nothing is searched until a sandbox writes. Then the search covers the directories above the
//! written path and those nearest the top of the mount, so its cost does not grow with the tree.
//! Only the user can make such a pointer, so a search's result may be used again for a short while.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    git::Repository,
    locations::{locations, locations_from},
    patterns::fold,
    rules::{Parents, Rules},
};
use crate::path::{from_host, to_host};

/// How many directories are searched from the top of the mount.
const NEAR_TOP: usize = 200;

/// How many directories of one protected directory are searched for symlinks.
const IN_PROTECTED: usize = 50;

/// How many entries of one directory are looked at.
const ENTRIES: usize = 5000;

/// A result is kept for this many times as long as its search took.
const REUSE: u32 = 100;

/// A result is kept no longer than this, unless searching would then take over a tenth of the time.
const MAX_AGE: Duration = Duration::from_secs(2);

/// A place in the mounted directory that something points to.
pub(super) struct Target {
    /// It is relative to the mounted directory, and folded. For a hard link it is only used in
    /// messages.
    pub(super) path: String,
    pub(super) pointer: Pointer,
}

pub(super) enum Pointer {
    /// All of the target is protected. The text says what points to it.
    Protected(String),
    /// A symlink such as `.cargo`, at this path, beneath which some paths are protected.
    Parent(String),
    /// The target is a protected file with other hard links, through which an append would reach it.
    HardLink { device: u64, inode: u64 },
}

/// Which directories a search covers.
#[derive(Clone, PartialEq, Eq, Hash)]
enum SearchScope {
    NearTop,
    Directory(String),
}

struct CachedSearch {
    targets: Arc<[Target]>,
    expires: Instant,
}

/// The recent searches of all mounted directories.
#[derive(Default)]
pub(super) struct Targets(Mutex<HashMap<(Arc<Path>, SearchScope), CachedSearch>>);

impl Targets {
    /// The first answer that `check` has for a target that could concern `path`.
    pub(super) fn find<T>(
        &self,
        root: &Arc<Path>,
        rules: &Rules,
        path: &str,
        check: impl Fn(&Target) -> Option<T>,
    ) -> Option<T> {
        let above = path.match_indices('/').map(|(at, _)| &path[..at]);
        let directories =
            [""].into_iter().chain(above).map(|dir| SearchScope::Directory(dir.into()));
        let mut scopes = directories.chain([SearchScope::NearTop]);
        scopes.find_map(|scope| self.get(root, rules, scope).iter().find_map(&check))
    }

    fn get(&self, root: &Arc<Path>, rules: &Rules, scope: SearchScope) -> Arc<[Target]> {
        let key = (Arc::clone(root), scope);
        let start = Instant::now();
        if let Some(cached) = self.0.lock().get(&key).filter(|cached| cached.expires > start) {
            return Arc::clone(&cached.targets);
        }
        let mut search =
            Search { root, rules, targets: Vec::new(), entered: HashSet::new(), listed: 0 };
        match &key.1 {
            SearchScope::NearTop => search.near_top(),
            SearchScope::Directory(dir) => search.above_write(dir),
        }
        let targets: Arc<[Target]> = search.targets.into();
        let took = start.elapsed();
        let expires = start + (took * REUSE).min(MAX_AGE.max(took * 10));
        let mut cache = self.0.lock();
        // Expired entries are removed only when the map is about to grow. Leaving it half empty
        // then keeps the cost constant for each insertion.
        if cache.len() == cache.capacity() {
            cache.retain(|_, cached| cached.expires > start);
            let live = cache.len();
            cache.reserve(live);
        }
        cache.insert(key, CachedSearch { targets: Arc::clone(&targets), expires });
        targets
    }
}

struct Search<'a> {
    root: &'a Path,
    rules: &'a Rules,
    targets: Vec<Target>,
    /// The protected directories that have been searched for symlinks.
    entered: HashSet<PathBuf>,
    /// How many directories have been listed.
    listed: usize,
}

impl Search<'_> {
    fn above_write(&mut self, dir: &str) {
        self.directory(dir);
        if dir.is_empty() && self.is_protected(".git") {
            // The mount may be one part of a work tree.
            let root = self.root;
            for work_tree in root.ancestors().skip(1) {
                self.repository(work_tree);
            }
        }
    }

    fn near_top(&mut self) {
        let mut pending = VecDeque::from([String::new()]);
        while self.listed < NEAR_TOP
            && let Some(dir) = pending.pop_front()
        {
            let subdirectories = self.directory(&dir);
            // The packages in `node_modules` would use up the search.
            if !dir.ends_with("node_modules") {
                pending.extend(subdirectories);
            }
        }
    }

    /// Follows the pointers among a directory's entries. Returns its unprotected subdirectories.
    fn directory(&mut self, dir: &str) -> Vec<String> {
        let host_dir = self.root.join(to_host(dir));
        let in_dir =
            |name: &str| if dir.is_empty() { name.into() } else { [dir, "/", name].concat() };
        if self.is_protected(&in_dir(".git")) {
            self.repository(&host_dir);
        }
        let mut subdirectories = Vec::new();
        for (entry, file_type) in self.list(&host_dir) {
            let name = from_host(&entry.file_name());
            let path: String = in_dir(&name);
            if name == ".git" && file_type.is_dir() {
                continue;
            }
            let is_mentioned = self.rules.mentions(&name);
            if is_mentioned && self.is_protected(&path) {
                if file_type.is_symlink() {
                    self.protect_link(&entry.path());
                } else if file_type.is_dir() {
                    self.links_in(entry.path(), IN_PROTECTED);
                } else {
                    self.protect_hard_links(&entry.path());
                }
            } else if file_type.is_dir() {
                subdirectories.push(path);
            } else if is_mentioned && self.rules.rule_through(&path).is_some() {
                let end = locations_from(&host_dir, Path::new(&entry.file_name())).pop();
                if let Some(end) = end
                    && file_type.is_symlink()
                {
                    self.add(&end, Pointer::Parent(path));
                }
            }
        }
        subdirectories
    }

    fn is_protected(&self, path: &str) -> bool {
        self.rules.reason(path, Parents::NotLifted, || false).is_some()
    }

    fn repository(&mut self, work_tree: &Path) {
        let Some(repository) = Repository::at(work_tree) else { return };
        for dir in &repository.git_dirs {
            let dir = self.protect(locations(dir), "a `.git` file");
            self.links_in(dir.clone(), 1);
            let hooks = self.protect(locations_from(&dir, Path::new("hooks")), "`.git/hooks`");
            self.links_in(hooks, IN_PROTECTED);
        }
        for dir in &repository.hook_dirs {
            let hooks = self.protect(locations(dir), "git's `core.hooksPath`");
            self.links_in(hooks, IN_PROTECTED);
        }
        for file in &repository.files {
            self.protect(locations(file), "git's config");
        }
    }

    /// Protects what a symlink leads to. `link` has no other symlink in its path.
    fn protect_link(&mut self, link: &Path) {
        let (Some(dir), Some(name)) = (link.parent(), link.file_name()) else { return };
        let places = locations_from(dir, Path::new(name));
        // A link up to a directory that it lies in is a shortcut, and runs nothing.
        if places.last().is_some_and(|end| link.starts_with(end)) {
            return;
        }
        let shown = link.strip_prefix(self.root).unwrap_or(link).display();
        let end = self.protect(places, &format!("the symlink `{shown}`"));
        if end.starts_with(self.root) && end.is_dir() {
            self.links_in(end, IN_PROTECTED);
        }
    }

    /// Follows the symlinks and hard links in up to `most` directories, from `top` down.
    fn links_in(&mut self, top: PathBuf, most: usize) {
        if !self.entered.insert(top.clone()) {
            return;
        }
        let mut pending = VecDeque::from([top]);
        for _ in 0..most {
            let Some(dir) = pending.pop_front() else { return };
            for (entry, file_type) in self.list(&dir) {
                if file_type.is_dir() {
                    pending.push_back(entry.path());
                } else if self.is_lifted(&entry.path()) {
                    // The config lets it be changed.
                } else if file_type.is_symlink() {
                    self.protect_link(&entry.path());
                } else {
                    self.protect_hard_links(&entry.path());
                }
            }
        }
    }

    fn is_lifted(&self, place: &Path) -> bool {
        place
            .strip_prefix(self.root)
            .is_ok_and(|path| self.rules.lifts(&from_host(path.as_os_str())))
    }

    /// Protects the result of [`locations`], and returns where it ends.
    fn protect(&mut self, mut places: Vec<PathBuf>, pointer: &str) -> PathBuf {
        for place in &places {
            self.add(place, Pointer::Protected(pointer.into()));
        }
        let end = places.pop().unwrap_or_default();
        self.protect_hard_links(&end);
        end
    }

    fn protect_hard_links(&mut self, file: &Path) {
        if let Ok(meta) = file.symlink_metadata()
            && meta.is_file()
            && meta.nlink() > 1
        {
            let path = from_host(file.strip_prefix(self.root).unwrap_or(file).as_os_str());
            let pointer = Pointer::HardLink { device: meta.dev(), inode: meta.ino() };
            self.targets.push(Target { path, pointer });
        }
    }

    fn add(&mut self, place: &Path, pointer: Pointer) {
        if let Ok(path) = place.strip_prefix(self.root) {
            let path = fold(&from_host(path.as_os_str())).into_owned();
            self.targets.push(Target { path, pointer });
        }
    }

    /// A directory that is missing or can't be listed has nothing to follow.
    fn list(&mut self, dir: &Path) -> impl Iterator<Item = (fs::DirEntry, fs::FileType)> + use<> {
        self.listed += 1;
        let entries = fs::read_dir(dir).into_iter().flatten().take(ENTRIES).flatten();
        entries.filter_map(|entry| entry.file_type().ok().map(|file_type| (entry, file_type)))
    }
}
