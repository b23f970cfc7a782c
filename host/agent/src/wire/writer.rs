//! Writing recordings on a thread of their own, so that no disk can harm or stall a run.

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

/// With its marker, a file stays under this.
const LARGEST_FILE: u64 = 20_000_000;
const MARKER_ROOM: u64 = 4096;
pub(super) const MARKER: &str = "truncated: the recording has reached 20 MB, and stops here";

/// How much may wait for the disk. Past that, lines are dropped.
const LARGEST_BACKLOG: usize = 32 << 20;

/// How long the end of a run waits for its lines, so that a process that exits then has them.
const PATIENCE: Duration = Duration::from_millis(500);

enum Job {
    /// The file, the line's `ctx`, and the line.
    Line(Arc<Path>, String, String),
    Tell(oneshot::Sender<()>),
}

#[derive(Default)]
pub(super) struct Writer {
    jobs: OnceLock<mpsc::Sender<Job>>,
    backlog: Arc<AtomicUsize>,
    has_dropped: AtomicBool,
}

impl Writer {
    pub(super) fn push(&self, file: &Arc<Path>, ctx: &str, line: String) {
        if self.backlog.load(Relaxed) > LARGEST_BACKLOG {
            if !self.has_dropped.swap(true, Relaxed) {
                tracing::warn!("the wire recorder drops events, since the disk does not keep up");
            }
            return;
        }
        let jobs = self.jobs.get_or_init(|| {
            let ((sender, jobs), backlog) = (mpsc::channel(), Arc::clone(&self.backlog));
            drop(
                thread::Builder::new()
                    .name("toolcell-wire".into())
                    .spawn(move || work(&jobs, &backlog)),
            );
            sender
        });
        self.backlog.fetch_add(line.len(), Relaxed);
        drop(jobs.send(Job::Line(Arc::clone(file), ctx.into(), line)));
    }

    pub(super) async fn flush(&self) {
        let (tell, told) = oneshot::channel();
        if self.jobs.get().is_some_and(|jobs| jobs.send(Job::Tell(tell)).is_ok()) {
            drop(tokio::time::timeout(PATIENCE, told).await);
        }
    }
}

fn work(jobs: &mpsc::Receiver<Job>, backlog: &AtomicUsize) {
    let mut has_warned = false;
    while let Ok(first) = jobs.recv() {
        let (mut files, mut waiting) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for job in [first].into_iter().chain(jobs.try_iter().take(4096)) {
            match job {
                Job::Line(file, ctx, line) => files.entry(file).or_default().push((ctx, line)),
                Job::Tell(tell) => waiting.push(tell),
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
        waiting.into_iter().for_each(|tell| _ = tell.send(()));
    }
}

/// All that it needs to know is in the file, so it holds across restarts.
fn append(path: &Path, lines: &[(String, String)]) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let mut file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(flags)
        .open(path)?;
    let (meta, ending) = (file.metadata()?, format!(",\"note\":\"{MARKER}\"}}\n"));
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
        if meta.len() + (text.len() + line.len()) as u64 > LARGEST_FILE - MARKER_ROOM {
            text += &format!("{{\"t\":{},\"ctx\":{}{ending}", now(), json!(ctx));
            break;
        }
        text += line;
    }
    file.write_all(text.as_bytes())
}
