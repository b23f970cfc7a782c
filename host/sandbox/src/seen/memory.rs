//! What one client has seen of one sandbox's mounted directory.

use std::{collections::HashMap, mem, path::PathBuf, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::{Version, hash_name, log::Log, remember::Updates};
use crate::path::GuestPath;

/// Beyond either limit, the older half is forgotten: first its content, and then its paths.
const MAX_PATHS: usize = 20_000;
const MAX_WEIGHT: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Memory(Mutex<Versions>);

#[derive(Default)]
pub(crate) struct Versions {
    /// Each version has the tick at which it was last seen.
    by_path: HashMap<GuestPath, (Version, u64)>,
    tick: u64,
    weight: usize,
    /// Where a named client's versions are shared with other processes.
    log: Option<Log>,
}

impl Memory {
    /// Locks the versions, and first reads what other processes have added.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Versions> {
        let mut versions = self.0.lock();
        for (path, version) in versions.log.as_mut().map(Log::read_new).unwrap_or_default() {
            versions.insert(path, version);
        }
        versions
    }

    /// Remembers versions, and forgets the paths that have none.
    pub(crate) fn update(&self, updates: Updates) {
        if !updates.is_empty() {
            self.lock().update(updates);
        }
    }

    /// Gives another client all that this one knows.
    pub(crate) fn copy_to(&self, other: &Self) {
        let versions = self.lock();
        let mut all: Vec<_> = versions.by_path.iter().collect();
        all.sort_unstable_by_key(|(_, (_, tick))| *tick);
        let all: Vec<_> = all
            .into_iter()
            .map(|(path, (version, _))| (path.clone(), Some(version.clone())))
            .collect();
        drop(versions);
        other.lock().update(all);
    }

    /// The [belief](Versions::belief) about each of some paths.
    pub(crate) fn beliefs<'a>(
        &self,
        paths: impl Iterator<Item = &'a GuestPath>,
    ) -> Vec<Option<Version>> {
        let versions = self.lock();
        paths.map(|path| versions.belief(path)).collect()
    }
}

impl Versions {
    pub(crate) fn is_empty(&self) -> bool {
        self.by_path.is_empty()
    }

    pub(crate) fn get(&self, path: &GuestPath) -> Option<&Version> {
        self.by_path.get(path).map(|(version, _)| version)
    }

    /// The file that the client believes to be at `path`, or its absence.
    pub(crate) fn belief(&self, path: &GuestPath) -> Option<Version> {
        match (self.get(path), self.get(&path.parent())) {
            (Some(Version::Listed(_)), _) => None,
            (Some(version), _) => Some(version.clone()),
            (None, Some(Version::Listed(names))) => {
                names.binary_search(&hash_name(path.split().1)).is_err().then_some(Version::Absent)
            }
            (None, _) => None,
        }
    }

    /// Like [`Self::get`], but it also makes the path the last to be forgotten.
    pub(crate) fn refresh(&mut self, path: &GuestPath) -> Option<&Version> {
        let (version, tick) = self.by_path.get_mut(path)?;
        // A listing must be forgotten before the files that were written after it.
        if !matches!(version, Version::Listed(_)) {
            self.tick += 1;
            *tick = self.tick;
        }
        Some(version)
    }

    /// Remembers versions, and forgets the paths that have none.
    pub(crate) fn update(
        &mut self,
        updates: impl IntoIterator<Item = (GuestPath, Option<Version>)>,
    ) {
        for (path, version) in updates {
            if let Some(log) = &mut self.log
                && self.by_path.get(&path).map(|(known, _)| known) != version.as_ref()
            {
                log.push(&path, version.as_ref());
            }
            self.insert(path, version);
        }
        if let Some(log) = &mut self.log {
            log.flush(|| {
                let mut all: Vec<_> = self.by_path.iter().collect();
                all.sort_unstable_by_key(|(_, (_, tick))| *tick);
                all.into_iter().map(|(path, (version, _))| (path, version))
            });
        }
    }

    fn insert(&mut self, path: GuestPath, version: Option<Version>) {
        self.tick += 1;
        let old = match version {
            Some(version) => {
                self.weight += version.weight();
                self.by_path.insert(path, (version, self.tick))
            }
            None => self.by_path.remove(&path),
        };
        self.weight -= old.map_or(0, |(old, _)| old.weight());
        if self.by_path.len() > MAX_PATHS || self.weight > MAX_WEIGHT {
            self.trim();
        }
    }

    /// Forgets the older half. A listing never outlasts the files that were written into its
    /// directory after it, because those would then be taken for somebody else's.
    fn trim(&mut self) {
        let mut all: Vec<_> = mem::take(&mut self.by_path).into_iter().collect();
        all.sort_unstable_by_key(|(_, (_, tick))| std::cmp::Reverse(*tick));
        if all.len() > MAX_PATHS {
            all.truncate(MAX_PATHS / 2);
        }
        self.weight = 0;
        for (path, (mut version, tick)) in all {
            if self.weight + version.weight() > MAX_WEIGHT / 2 {
                match &mut version {
                    Version::Host { bytes, .. } => *bytes = Vec::new(),
                    Version::Listed(_) => continue,
                    Version::Absent | Version::Stored(_) | Version::Made(_) => {}
                }
            }
            self.weight += version.weight();
            self.by_path.insert(path, (version, tick));
        }
    }
}

/// The memories of the named clients that were used last, by sandbox and name.
#[derive(Default)]
pub(crate) struct NamedMemories(Mutex<HashMap<(i64, String), Arc<Memory>>>);

impl NamedMemories {
    /// Beyond this many, the memories that are not in use are dropped. They can be read from their
    /// logs again.
    const CACHED: usize = 64;

    /// `log_dir` gives the sandbox's directory for logs. Memories without a log are never dropped.
    pub(crate) fn get(
        &self,
        sandbox: i64,
        client: &str,
        log_dir: impl FnOnce() -> Option<PathBuf>,
    ) -> Arc<Memory> {
        let mut memories = self.0.lock();
        let key = (sandbox, client.to_owned());
        if let Some(known) = memories.get(&key) {
            return Arc::clone(known);
        }
        let log = log_dir().map(|dir| Log::new(&dir, client));
        if log.is_some() && memories.len() > Self::CACHED {
            memories.retain(|_, memory| Arc::strong_count(memory) > 1);
        }
        let memory = Arc::new(Memory(Mutex::new(Versions { log, ..Versions::default() })));
        memories.insert(key, Arc::clone(&memory));
        memory
    }
}
