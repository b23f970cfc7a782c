//! What a group of processes prints for whoever has started it.

use std::{io, mem, sync::Arc};

use parking_lot::Mutex;
use toolcell_sandbox::Exceeded;

use super::IoFault;
use crate::{
    Error,
    call::{CallContext, CallInfo, Progress},
    wasm::{Limiter, Reservation},
};

/// The most text in one report of progress.
const MAX_PROGRESS: usize = 8 << 10;

/// One of a command's two streams of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

pub(crate) type OnOutput = Arc<dyn Fn(OutputStream, &[u8]) -> io::Result<()> + Send + Sync>;

/// Keeps stdout and stderr, and passes those of an outermost call on as they come.
pub(crate) struct Printed {
    streams: Mutex<Streams>,
    limit: u64,
    listener: Option<Arc<CallInfo>>,
}

#[derive(Default)]
struct Streams {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// All that has been written, including what has been taken.
    total: u64,
    /// A call has one outermost group, and any number of others, whose output counts as its memory.
    memory: Option<Reservation>,
}

impl Printed {
    pub(super) fn new(context: &CallContext, limiter: &Limiter) -> Self {
        let is_outermost = context.depth == 0 && context.backend.is_none();
        let memory = (!is_outermost).then(|| limiter.reservation());
        Self {
            streams: Mutex::new(Streams { memory, ..Streams::default() }),
            limit: context.services.limits().result.0,
            listener: is_outermost.then(|| Arc::clone(&context.info)),
        }
    }

    pub(super) fn write(&self, stream: OutputStream, bytes: &[u8]) -> Result<(), IoFault> {
        let mut streams = self.streams.lock();
        let room = self.limit.saturating_sub((streams.stdout.len() + streams.stderr.len()) as u64);
        let kept = bytes.get(..room.try_into().unwrap_or(usize::MAX)).unwrap_or(bytes);
        streams.total += kept.len() as u64;
        if let Some(listener) = &self.listener {
            pass_on(listener, stream, kept, streams.total)?;
        }
        let size = streams.stdout.len() + streams.stderr.len() + kept.len();
        if let Some(memory) = &mut streams.memory {
            memory.raise_to(size)?;
        }
        match stream {
            OutputStream::Stdout => streams.stdout.extend_from_slice(kept),
            OutputStream::Stderr => streams.stderr.extend_from_slice(kept),
        }
        if kept.len() < bytes.len() {
            let exceeded = Exceeded::bytes("what it printed", self.limit, "limits.result");
            return Err(Error::limit(exceeded).into());
        }
        Ok(())
    }

    /// Returns stdout and stderr, and forgets them.
    pub(crate) fn take(&self) -> (Vec<u8>, Vec<u8>) {
        let mut streams = self.streams.lock();
        if let Some(memory) = &mut streams.memory {
            memory.release();
        }
        (mem::take(&mut streams.stdout), mem::take(&mut streams.stderr))
    }

    /// The last `length` bytes of stderr, or all that it has.
    pub(crate) fn end_of_stderr(&self, length: usize) -> Vec<u8> {
        let stderr = &self.streams.lock().stderr;
        stderr.get(stderr.len().saturating_sub(length)..).unwrap_or_default().to_vec()
    }
}

fn pass_on(info: &CallInfo, stream: OutputStream, bytes: &[u8], total: u64) -> Result<(), IoFault> {
    if let Some(on_output) = &info.options.on_output {
        info.restart.rule_out()?;
        return on_output(stream, bytes).map_err(|_| IoFault::BrokenPipe);
    }
    // Progress is only for show, so a call that has reported some can still start again.
    if let Some(on_progress) = &info.options.on_progress {
        let end = bytes.get(bytes.len().saturating_sub(MAX_PROGRESS)..).unwrap_or_default();
        let message = Some(String::from_utf8_lossy(end).into_owned());
        on_progress(Progress { done: total as f64, total: None, message });
    }
    Ok(())
}
