//! Writes the wire log: providers' events as they came, to tell their faults from ours.
//!
//! `provider::wire` reads such a recording back.

mod writer;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde_json::{json, value::RawValue};
use toolcell::Result;

pub(crate) use self::writer::MARKER;
use self::writer::Writer;
use crate::{
    machine::Reason,
    util::{hash_name, ignore_missing, now, storage},
};

/// The format of a recording, which the start of each run names. Format 2 adds the Responses API
/// and two notes, and its sessions act on the reason why an answer has stopped.
pub(crate) const FORMAT: u32 = 2;

/// The note of a failure starts with one of these.
pub(crate) const BROKEN: &str = "response failed: ";
pub(crate) const TRUNCATED: &str = "request truncated: ";

/// Writes the recordings of all sessions. The default one records nothing.
#[derive(Default)]
pub(crate) struct Recorder {
    /// Without a directory, nothing is recorded.
    dir: Option<PathBuf>,
    is_on: AtomicBool,
    writer: Writer,
}

impl Recorder {
    /// Whether the environment asks for recordings.
    pub(crate) fn is_wanted() -> bool {
        let wanted = env::var("TOOLCELL_PROVIDER_EVENTS").unwrap_or_default().trim().to_lowercase();
        !["", "0", "false", "no", "off"].contains(&wanted.as_str())
    }

    pub(crate) fn new(state_dir: Option<&Path>) -> Self {
        Self {
            dir: state_dir.map(|dir| dir.join("provider-events")),
            is_on: Self::is_wanted().into(),
            writer: Writer::default(),
        }
    }

    pub(crate) fn switch(&self, on: bool) {
        self.is_on.store(on, Relaxed);
    }

    /// Returns the path of a session's recording.
    ///
    /// Ids and tenants are safe as file names, and contain no `@` or `^`. A name that is too long
    /// gets a hash, and so does one with a capital letter, since some filesystems ignore case.
    pub(crate) fn file(&self, tenant: &str, id: &str) -> Option<PathBuf> {
        let dir = self.dir.as_ref()?;
        let name = if tenant == "local" { id.into() } else { format!("{tenant}@{id}") };
        if name.len() <= 200 && !name.contains(|c: char| c.is_ascii_uppercase()) {
            return Some(dir.join(format!("{name}.jsonl")));
        }
        Some(dir.join(format!("{name:.200}^{}.jsonl", hash_name(&name))))
    }

    pub(crate) fn open(self: &Arc<Self>, tenant: &str, id: &str, agent: &str) -> WireLog {
        WireLog {
            recorder: Arc::clone(self),
            file: self.file(tenant, id).map(Arc::from),
            ctx: agent.into(),
            is_root: true,
        }
    }

    pub(crate) fn remove(&self, tenant: &str, id: &str) -> Result<()> {
        let Some(file) = self.file(tenant, id) else { return Ok(()) };
        ignore_missing(fs::remove_file(file))
            .map_err(storage("can't remove the session's recording"))
    }
}

/// Writes one agent's lines of a recording. Subagents share their caller's file.
#[derive(Clone, Default)]
pub(crate) struct WireLog {
    recorder: Arc<Recorder>,
    file: Option<Arc<Path>>,
    /// The name that its lines have in the field `ctx`.
    ctx: String,
    is_root: bool,
}

impl WireLog {
    /// Subagents may run side by side, so each is named with the call that it answers:
    /// `researcher@2.0`, and inside that `researcher@2.0/reader@1.3`.
    pub(crate) fn of_subagent(&self, agent: &str, turn: u64, call: usize) -> Self {
        let outer = if self.is_root { String::new() } else { format!("{}/", self.ctx) };
        Self { ctx: format!("{outer}{agent}@{turn}.{call}"), is_root: false, ..self.clone() }
    }

    pub(crate) fn ctx(&self) -> &str {
        &self.ctx
    }

    fn write(&self, fields: impl FnOnce() -> String) {
        if let Some(file) = &self.file
            && self.recorder.is_on.load(Relaxed)
        {
            let line = format!("{{\"t\":{},\"ctx\":{},{}}}\n", now(), json!(self.ctx), fields());
            self.recorder.writer.push(file, &self.ctx, line);
        }
    }

    /// Records an event. A JSON object or list is written as it came, except for line breaks.
    /// Anything else is written as a string.
    pub(crate) fn event(&self, api: &str, model: &str, data: &str) {
        self.write(|| {
            let event = match serde_json::from_str::<&RawValue>(data) {
                Ok(raw) if raw.get().starts_with(['{', '[']) => {
                    raw.get().replace(['\n', '\r'], " ")
                }
                _ => json!(data).to_string(),
            };
            format!("\"provider\":\"{api}\",\"model\":{},\"event\":{event}", json!(model))
        });
    }

    fn note(&self, note: &str) {
        self.write(|| format!("\"note\":{}", json!(note)));
    }

    /// Notes that a response has failed in a way that its events don't show.
    pub(crate) fn broken(&self, why: &str) {
        self.note(&format!("{BROKEN}{why}"));
    }

    /// Notes that the last response is discarded, since the server read only part of the request.
    pub(crate) fn truncated(&self, why: &str) {
        self.note(&format!("{TRUNCATED}{why}"));
    }

    /// Notes the model's context window, so that a replay compacts at the same turn.
    pub(crate) fn context_window(&self, tokens: u32) {
        self.write(|| format!(r#""note":"limits","context_window":{tokens}"#));
    }

    pub(crate) fn start_run(&self) -> RecordedRun<'_> {
        self.write(|| format!(r#""note":"run start","format":{FORMAT}"#));
        RecordedRun { log: self, has_ended: false }
    }
}

/// A run whose start has been noted. If it is dropped before its end, it notes an abort.
pub(crate) struct RecordedRun<'a> {
    log: &'a WireLog,
    has_ended: bool,
}

impl RecordedRun<'_> {
    pub(crate) async fn end(mut self, reason: Option<Reason>) {
        self.has_ended = true;
        match reason {
            Some(Reason::Cancelled) | None => self.log.note("run abort: cancelled"),
            Some(reason) => self.log.note(&format!("run end: {reason}")),
        }
        if self.log.is_root {
            self.log.recorder.writer.flush().await;
        }
    }
}

impl Drop for RecordedRun<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.log.note("run abort: interrupted");
        }
    }
}
