//! What goes into a recording.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde_json::{json, value::RawValue};
use toolcell::Result;

use super::writer::Writer;
use crate::{
    Outcome,
    provider::Api,
    thread::Log,
    util::{now, storage},
};

/// What the note of a failure starts with.
pub(super) const BROKEN: &str = "response failed: ";
pub(super) const TRUNCATED: &str = "request truncated: ";

pub(crate) struct Recorder {
    /// None for a host that lives in memory.
    dir: Option<PathBuf>,
    is_on: AtomicBool,
    writer: Writer,
}

impl Recorder {
    pub(crate) fn is_wanted() -> bool {
        let wanted = env::var("TOOLCELL_PROVIDER_EVENTS").unwrap_or_default().trim().to_lowercase();
        !["", "0", "false", "no", "off"].contains(&wanted.as_str())
    }

    pub(crate) fn new(state_dir: Option<&Path>) -> Arc<Self> {
        Arc::new(Self {
            dir: state_dir.map(|dir| dir.join("provider-events")),
            is_on: Self::is_wanted().into(),
            writer: Writer::default(),
        })
    }

    pub(crate) fn switch(&self, on: bool) {
        self.is_on.store(on, Relaxed);
    }

    /// Ids and tenants are safe as names of files, and have no `@` or `^`. A capital is marked, for
    /// the filesystems that would take it for its small letter.
    pub(crate) fn file(&self, Log { tenant, id, .. }: &Log) -> Option<PathBuf> {
        let name = if &**tenant == "local" { id.to_string() } else { format!("{tenant}@{id}") };
        let is_fit = name.len() <= 200 && !name.contains(|c: char| c.is_ascii_uppercase());
        let mark =
            if is_fit { String::new() } else { format!("^{}", crate::util::name_for(&name)) };
        Some(self.dir.as_ref()?.join(format!("{name:.200}{mark}.jsonl")))
    }

    pub(crate) fn track(self: &Arc<Self>, log: &Log, agent: &str) -> Track {
        Track {
            recorder: Arc::clone(self),
            file: self.file(log).map(Arc::from),
            ctx: agent.into(),
            is_root: true,
        }
    }

    pub(crate) fn remove(&self, log: &Log) -> Result<()> {
        match self.file(log).map(fs::remove_file) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => {
                Err(storage("can't remove the session's recording")(error))
            }
            _ => Ok(()),
        }
    }
}

/// One agent's lines of one file.
#[derive(Clone)]
pub(crate) struct Track {
    recorder: Arc<Recorder>,
    file: Option<Arc<Path>>,
    ctx: String,
    is_root: bool,
}

/// Notes an abort if it is dropped before its end.
pub(crate) struct Take<'a>(Option<&'a Track>);

impl Track {
    /// Subagents may run side by side, so each is named with the call that it answers:
    /// `researcher@2.0`, and inside that `researcher@2.0/reader@1.3`.
    pub(crate) fn of_subagent(&self, agent: &str, turn: u64, call: usize) -> Self {
        let outer = if self.is_root { String::new() } else { format!("{}/", self.ctx) };
        Self { ctx: format!("{outer}{agent}@{turn}.{call}"), is_root: false, ..self.clone() }
    }

    pub(super) fn ctx(&self) -> &str {
        &self.ctx
    }

    fn write(&self, fields: impl FnOnce() -> String) {
        if let Some(file) = self.file.as_ref().filter(|_| self.recorder.is_on.load(Relaxed)) {
            self.recorder.writer.push(
                file,
                &self.ctx,
                format!("{{\"t\":{},\"ctx\":{},{}}}\n", now(), json!(self.ctx), fields()),
            );
        }
    }

    /// An object or a list stands as it came, but for line breaks; anything else, as a string.
    pub(crate) fn event(&self, api: Api, model: &str, data: &str) {
        self.write(|| {
            let event = match serde_json::from_str::<&RawValue>(data) {
                Ok(raw) if raw.get().starts_with(['{', '[']) => {
                    raw.get().replace(['\n', '\r'], " ")
                }
                _ => json!(data).to_string(),
            };
            format!("\"provider\":\"{}\",\"model\":{},\"event\":{event}", api.name(), json!(model))
        });
    }

    fn note(&self, note: &str) {
        self.write(|| format!("\"note\":{}", json!(note)));
    }

    /// Notes that a response has failed in a way that its events don't show.
    pub(crate) fn broken(&self, why: &str) {
        self.note(&format!("{BROKEN}{why}"));
    }

    /// Notes that the last response is discarded, since the server has read only part of the request.
    pub(crate) fn truncated(&self, why: &str) {
        self.note(&format!("{TRUNCATED}{why}"));
    }

    /// Notes what the provider has said of the model, so that a replay compacts at the same turn.
    pub(crate) fn context_window(&self, tokens: u32) {
        self.write(|| format!(r#""note":"limits","context_window":{tokens}"#));
    }

    pub(crate) fn start(&self) -> Take<'_> {
        self.write(|| format!(r#""note":"run start","format":{}"#, super::FORMAT));
        Take(Some(self))
    }
}

impl Take<'_> {
    pub(crate) async fn end(mut self, outcome: Option<&Outcome>) {
        let Some(track) = self.0.take() else { return };
        match outcome.map(|outcome| outcome.reason) {
            Some(crate::Reason::Cancelled) | None => track.note("run abort: cancelled"),
            Some(reason) => track.note(&format!("run end: {reason}")),
        }
        if track.is_root {
            track.recorder.writer.flush().await;
        }
    }
}

impl Drop for Take<'_> {
    fn drop(&mut self) {
        self.0.inspect(|track| track.note("run abort: interrupted"));
    }
}
