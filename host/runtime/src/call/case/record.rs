//! Making a case of a real call.

use std::{sync::Arc, time::SystemTime};

use toolcell_sandbox::{Entries, Exceeded, Item, Sandbox, Trace};

use super::{
    Case, CaseFile, FORMAT, File, Files, MAX_RECORDED, Outcome, Recording, Stored, Stores,
    content::Time, redact::redact,
};
use crate::{
    Error, Result,
    call::{Call, Caller, Principal, Services, call_tool, fit_for_model, unknown_tool},
    plugin::{Plugin, sha256},
    tool::{Content, Output},
};

/// What came of [recording](crate::Host::record) a call.
#[derive(Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// As [`Host::call`](crate::Host::call) returns it.
    pub result: Result<Output>,
    /// The call as a test case, or why there is none.
    pub case: Result<Case>,
}

/// Makes a real call, and returns it as a case too.
pub(crate) async fn record(
    services: &Arc<Services>,
    principal: &Principal,
    sandbox: &Sandbox,
    mut call: Call,
) -> Recorded {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let start = CaseFile {
        format: FORMAT,
        tool: call.tool.clone(),
        clock: Some(Time(now)),
        seed: rand::random(),
        task: call.options.task.as_deref().map(String::from),
        session: call.options.session.clone(),
        ..CaseFile::default()
    };
    let recording = Recording::new(start, false);
    recording.attach(&mut call.options);
    let tool = services.tool(&call.tool);
    let for_model = std::mem::take(&mut call.for_model);
    let mut result = call_tool(services, principal, sandbox, call).await;

    let case = match tool {
        Some(tool) => finish_case(services, sandbox, &tool.0.plugin, &recording, &result),
        None => Caller::identify(services, principal)
            .and_then(|caller| Err(unknown_tool(services, &caller, &recording.case_file.tool))),
    };
    if for_model {
        result = fit_for_model(services, &principal.tenant, result, false).await;
    }
    Recorded { result, case }
}

fn finish_case(
    services: &Services,
    sandbox: &Sandbox,
    plugin: &Plugin,
    recording: &Recording,
    result: &Result<Output>,
) -> Result<Case> {
    let log = std::mem::take(&mut *recording.log.lock());
    let trace = log.trace.ok_or_else(|| Error::invalid("the tool did not run"))??;
    if log.body_bytes > MAX_RECORDED {
        return Err(Error::limit(Exceeded::bytes(
            "the size of its HTTP bodies",
            MAX_RECORDED,
            "fixed",
        )));
    }
    let mut env = sandbox.env().clone();
    env.extend(plugin.variables.clone());
    let mut case_file = CaseFile {
        arguments: log.arguments,
        config: (plugin.config != "{}").then(|| plugin.config.clone()),
        env,
        files: files(trace.files.iter().map(|(path, item)| (path.clone(), Some(item.clone())))),
        stores: stores(trace.entries.clone()),
        http: log.exchanges,
        expect: outcome_of(result, log.notes, trace),
        ..recording.case_file.clone()
    };
    let granted = plugin.variables.iter().map(|(_, value)| value.clone());
    redact(&mut case_file, services.known_secrets().chain(granted).chain(log.secrets));
    Ok(Case(case_file))
}

/// What a call has returned and written, as a case expects it.
pub(super) fn outcome_of(result: &Result<Output>, notes: Vec<String>, trace: Trace) -> Outcome {
    let output = match result {
        Ok(output) => output,
        Err(error) => {
            return Outcome {
                error: Some(stable_part(&error.to_string()).into()),
                ..Outcome::default()
            };
        }
    };
    let attached = output.content.iter().filter_map(|content| match content {
        Content::File { name, media_type, bytes } => {
            Some(format!("{name} {media_type} {}", sha256(bytes)))
        }
        _ => None,
    });
    Outcome {
        result: Some(output.text()),
        error: None,
        notes: Some(notes).filter(|notes| !notes.is_empty()),
        attached: attached.collect(),
        files: files(trace.written),
        stores: stores(trace.stored),
    }
}

/// An error without what changes from build to build: its backtrace, and where it panicked.
fn stable_part(error: &str) -> &str {
    let error = error.split("\n  at ").next().unwrap_or(error);
    let panic = error.split_once("panicked at ").and_then(|(_, rest)| rest.split_once('\n'));
    panic.map_or(error, |(_, message)| message)
}

/// Leaves out the directories that what is in them implies.
fn files(items: impl IntoIterator<Item = (String, Option<Item>)>) -> Files {
    let mut files = Files::from_iter(items.into_iter().map(|(path, item)| (path, File(item))));
    let parents: Vec<_> = files
        .iter()
        .filter(|(_, file)| file.0.is_some())
        .filter_map(|(path, _)| Some(path.rsplit_once('/')?.0.to_owned()))
        .collect();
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
