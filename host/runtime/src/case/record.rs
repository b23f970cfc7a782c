//! Making a case of a real call.

use std::{sync::Arc, time::SystemTime};

use toolcell_sandbox::{Entries, Exceeded, Item, Trace};

use super::{
    Case, FORMAT, File, Files, MAX_RECORDED, Outcome, Script, Stored, Stores, Tape, content::Time,
};
use crate::{Call, Content, Error, ErrorKind, Host, Output, Result, Sandbox, package::sha256};

/// What came of [recording](Host::record) a call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// As [`Host::call`] returns it.
    pub result: Result<Output>,
    /// The call as a test case, or why there is none.
    pub case: Result<Case>,
}

impl Host {
    /// As [`Host::call`], and also returns the call as a test case, with its secrets masked.
    ///
    /// The call is real and commits as usual. But so that a replay can see the same, its wall clock
    /// stands almost still and its randomness follows from the case's 32-bit seed: don't record a
    /// call that makes keys. There is no case if the tool did not run, or used more than 16 MiB of
    /// files or of HTTP bodies.
    pub async fn record(&self, sandbox: &Sandbox, mut call: Call) -> Recorded {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let (origin, tool) = (&mut call.origin, self.find(&call.tool));
        let task = Some(origin.task.to_string()).filter(|task| **task != *origin.id);
        let start = Script {
            format: FORMAT,
            tool: call.tool.clone(),
            clock: Some(Time(now)),
            seed: rand::random(),
            task,
            session: origin.session.clone(),
            ..Script::default()
        };
        let tape = Tape::new(start, false);
        tape.attach(&mut call);
        let for_model = std::mem::take(&mut call.for_model);
        let result = self.call(sandbox, call).await;

        let case = tool.and_then(|tool| {
            let (mut log, plugin) = (std::mem::take(&mut *tape.log.lock()), &tool.0.plugin);
            let trace = log
                .trace
                .take()
                .ok_or_else(|| Error::new(ErrorKind::Invalid, "the tool did not run"))??;
            if log.body_bytes > MAX_RECORDED {
                return Err(Error::limit(Exceeded::bytes(
                    "the size of its HTTP bodies",
                    MAX_RECORDED,
                    "fixed",
                )));
            }
            let mut script = Script {
                arguments: log.arguments,
                config: Some(plugin.config.clone()).filter(|config| config != "{}"),
                env: sandbox
                    .inner
                    .env()
                    .clone()
                    .into_iter()
                    .chain(plugin.variables.clone())
                    .collect(),
                files: files(
                    trace.files.iter().map(|(path, item)| (path.clone(), Some(item.clone()))),
                ),
                stores: stores(trace.entries.clone()),
                http: log.exchanges,
                expect: Outcome::of(&result, log.notes, trace),
                ..tape.script.clone()
            };
            let granted = plugin.variables.iter().map(|(_, value)| value.clone());
            script.redact(self.known_secrets().chain(granted).chain(log.secrets));
            Ok(Case(script))
        });
        let result = if for_model { self.fit_for_model(result, false).await } else { result };
        Recorded { result, case }
    }
}

impl Tape {
    pub(super) fn attach(self: &Arc<Self>, call: &mut Call) {
        let origin = &mut call.origin;
        (origin.id, origin.session) = (self.call_id(), self.script.session.clone());
        origin.task = self.script.task.as_deref().map_or_else(|| self.call_id(), Into::into);
        origin.tape = Some(Arc::clone(self));
    }
}

impl Outcome {
    pub(super) fn of(result: &Result<Output>, notes: Vec<String>, trace: Trace) -> Self {
        let output = match result {
            Ok(output) => output,
            Err(error) => {
                return Self { error: Some(lasting(&error.to_string()).into()), ..Self::default() };
            }
        };
        let attached = output.content.iter().filter_map(|content| match content {
            Content::File { name, media_type, bytes } => {
                Some(format!("{name} {media_type} {}", sha256(bytes)))
            }
            _ => None,
        });
        Self {
            result: Some(output.text()),
            error: None,
            notes: Some(notes).filter(|notes| !notes.is_empty()),
            attached: attached.collect(),
            files: files(trace.written),
            stores: stores(trace.stored),
        }
    }
}

/// An error without what changes from build to build: its backtrace, and where it panicked.
fn lasting(error: &str) -> &str {
    let error = error.split("\n  at ").next().unwrap_or(error);
    let panic = error.split_once("panicked at ").and_then(|(_, rest)| rest.split_once('\n'));
    panic.map_or(error, |(_, message)| message)
}

/// Leaves out the directories that what is in them implies.
fn files(items: impl IntoIterator<Item = (String, Option<Item>)>) -> Files {
    let mut files = Files::from_iter(items.into_iter().map(|(path, item)| (path, File(item))));
    let parents = Vec::from_iter(
        files
            .iter()
            .filter(|(_, file)| file.0.is_some())
            .filter_map(|(path, _)| Some(path.rsplit_once('/')?.0.to_owned())),
    );
    for parent in parents {
        if files.get(&parent) == Some(&File(Some(Item::Directory))) {
            files.remove(&parent);
        }
    }
    files
}

fn stores(entries: Entries<impl Into<Stored>>) -> Stores {
    let mut stores = Stores::new();
    for ((store, key), entry) in entries {
        stores.entry(store).or_default().insert(key, entry.into());
    }
    stores
}
