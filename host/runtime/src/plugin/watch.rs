//! Waits until one of the plugins' files may have changed.

use std::{
    collections::BTreeSet,
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

/// How often the files are checked while the operating system watches all of them. It reports no
/// change that another machine makes to a network filesystem, and none to a directory further up.
const WATCHED_INTERVAL: Duration = Duration::from_secs(5);

/// How often the files are checked while one of them can't be watched.
const UNWATCHED_INTERVAL: Duration = Duration::from_millis(300);

/// How long to wait after a change, so that a file is seldom read while it is still being written.
const SETTLE_TIME: Duration = Duration::from_millis(100);

/// Watches some files. It watches their directories, because a file is often replaced by a rename.
pub(crate) struct FileWatcher {
    files: Vec<PathBuf>,
    /// `None` if the operating system refuses a watcher, as it does past a limit for each user.
    watcher: Option<RecommendedWatcher>,
    shared: Arc<Shared>,
    is_watching_all: bool,
}

/// What the watcher's thread shares with the waiting task.
#[derive(Default)]
struct Shared {
    /// The files and their directories, as events spell them.
    paths: Mutex<BTreeSet<PathBuf>>,
    changed: Notify,
}

impl FileWatcher {
    pub(crate) fn new(files: Vec<PathBuf>) -> Self {
        let shared = Arc::<Shared>::default();
        let on_event = {
            let shared = Arc::clone(&shared);
            move |event: notify::Result<Event>| {
                let paths = shared.paths.lock();
                let is_relevant = |event: &Event| {
                    event.need_rescan() || event.paths.iter().any(|path| paths.contains(path))
                };
                if event.as_ref().ok().is_none_or(is_relevant) {
                    shared.changed.notify_one();
                }
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, config).ok();
        let mut this = Self { files, watcher, shared, is_watching_all: false };
        this.watch();
        this
    }

    /// Returns when a file may have changed since the last call. A change after that wakes the next
    /// call, so the caller can read the files without missing one.
    pub(crate) async fn changed(&mut self) {
        let interval = if self.is_watching_all { WATCHED_INTERVAL } else { UNWATCHED_INTERVAL };
        if timeout(interval, self.shared.changed.notified()).await.is_ok() {
            sleep(SETTLE_TIME).await;
        }
        // A directory may have been made or replaced, and a symlink may lead elsewhere.
        self.watch();
    }

    fn watch(&mut self) {
        let Some(watcher) = &mut self.watcher else { return };
        let files: BTreeSet<_> = self.files.iter().flat_map(|file| spellings(file)).collect();
        let dirs: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        *self.shared.paths.lock() =
            files.iter().cloned().chain(dirs.iter().map(PathBuf::from)).collect();
        self.is_watching_all = true;
        for dir in dirs {
            self.is_watching_all &= watcher.watch(dir, RecursiveMode::NonRecursive).is_ok();
        }
    }
}

/// Returns the absolute path of `file`, and that of its target if it is a symlink.
fn spellings(file: &Path) -> Vec<PathBuf> {
    let file = path::absolute(file).unwrap_or_else(|_| file.into());
    let dir = file.parent().and_then(|dir| dir.canonicalize().ok());
    let mut spellings: Vec<_> = file.canonicalize().into_iter().collect();
    spellings.push(match (dir, file.file_name()) {
        (Some(dir), Some(name)) => dir.join(name),
        _ => file,
    });
    spellings
}
