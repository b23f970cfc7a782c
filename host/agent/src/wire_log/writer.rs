//! Writes recordings on a separate thread, so that a slow or failing disk never affects a run.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use rustix::fs::OFlags;
use serde_json::json;
use tokio::sync::oneshot;

use crate::util::{create_private_dir, now};

/// A file stays under this many bytes, including the marker that ends a full one.
const MAX_FILE: u64 = 20_000_000;
const MARKER_ROOM: u64 = 4096;
pub(crate) const MARKER: &str = "truncated: the recording has reached 20 MB, and stops here";

/// How many bytes may wait for the disk. Past that, lines are dropped.
const MAX_BACKLOG: usize = 32 << 20;

/// How long the end of a run waits for its lines, so that a process that exits then has them.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

enum Job {
    /// The file, the line's `ctx`, and the line.
    Line(Arc<Path>, String, String),
    /// Asks to be told when all earlier lines are written.
    Flush(oneshot::Sender<()>),
}

#[derive(Default)]
pub(super) struct Writer {
    jobs: OnceLock<mpsc::Sender<Job>>,
    backlog: Arc<AtomicUsize>,
    has_dropped: AtomicBool,
}

impl Writer {
    pub(super) fn push(&self, file: &Arc<Path>, ctx: &str, line: String) {
        if self.backlog.load(Relaxed) > MAX_BACKLOG {
            if !self.has_dropped.swap(true, Relaxed) {
                tracing::warn!("the wire recorder drops events, since the disk does not keep up");
            }
            return;
        }
        let jobs = self.jobs.get_or_init(|| {
            let (sender, jobs) = mpsc::channel();
            let backlog = Arc::clone(&self.backlog);
            let thread = thread::Builder::new().name("toolcell-wire".into());
            if let Err(error) = thread.spawn(move || work(&jobs, &backlog)) {
                tracing::warn!("the wire recorder can't start its thread: {error}");
            }
            sender
        });
        self.backlog.fetch_add(line.len(), Relaxed);
        // This fails only if the thread has not started, which has been logged.
        let _ = jobs.send(Job::Line(Arc::clone(file), ctx.into(), line));
    }

    pub(super) async fn flush(&self) {
        let (flushed, wait) = oneshot::channel();
        if self.jobs.get().is_some_and(|jobs| jobs.send(Job::Flush(flushed)).is_ok()) {
            // The run ends whether or not its lines have been written.
            let _ = tokio::time::timeout(FLUSH_TIMEOUT, wait).await;
        }
    }
}

fn work(jobs: &mpsc::Receiver<Job>, backlog: &AtomicUsize) {
    let mut has_warned = false;
    while let Ok(first) = jobs.recv() {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let mut waiting = Vec::new();
        for job in [first].into_iter().chain(jobs.try_iter().take(4096)) {
            match job {
                Job::Line(file, ctx, line) => files.entry(file).or_default().push((ctx, line)),
                Job::Flush(flushed) => waiting.push(flushed),
            }
        }
        for (file, lines) in files {
            if let Err(error) = append(&file, &lines)
                && !std::mem::replace(&mut has_warned, true)
            {
                tracing::warn!("the wire recorder can't write {}: {error}", file.display());
            }
            backlog.fetch_sub(lines.iter().map(|(_, line)| line.len()).sum(), Relaxed);
        }
        for flushed in waiting {
            // The run may have stopped waiting.
            let _ = flushed.send(());
        }
    }
}

/// Appends lines up to the limit on the file's size. It reads all its state from the file, so the
/// limit holds across restarts.
fn append(path: &Path, lines: &[(String, String)]) -> io::Result<()> {
    if let Some(dir) = path.parent() {
        create_private_dir(dir)?;
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let mut file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(flags)
        .open(path)?;
    let meta = file.metadata()?;
    let ending = format!(",\"note\":\"{MARKER}\"}}\n");
    if !meta.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut tail = vec![0; ending.len().min(meta.len() as usize)];
    let start = meta.len() - tail.len() as u64;
    file.read_exact_at(&mut tail, start)?;
    if tail == ending.as_bytes() {
        return Ok(());
    }
    // A crash may have left half a line.
    let mut text =
        String::from(if tail.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" });
    for (ctx, line) in lines {
        if meta.len() + (text.len() + line.len()) as u64 > MAX_FILE - MARKER_ROOM {
            text += &format!("{{\"t\":{},\"ctx\":{}{ending}", now(), json!(ctx));
            break;
        }
        text += line;
    }
    file.write_all(text.as_bytes())
}
