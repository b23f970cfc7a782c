//! The wire recorder: providers' events as they came, to tell their faults from ours.

mod recorder;
mod recording;
mod replay;
mod writer;

use std::{collections::HashMap, fs, io, path::PathBuf};

use toolcell::{Error, ErrorKind, Result};

use self::recording::Response;
pub(crate) use self::{
    recorder::{Recorder, Track},
    replay::Replay,
};
use crate::{Answer, Part, provider::Api, util::storage};

/// That of a recording, which the start of each run names.
/// Format 2 adds the Responses API and two notes, and its sessions heed why an answer has stopped.
const FORMAT: u32 = 2;

/// A session's recording, and what is amiss in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wire {
    /// Where it is. It has one JSON object a line.
    pub file: PathBuf,
    /// How many responses it holds.
    pub responses: usize,
    /// Cut-off arguments, call ids that are missing or used again, events that are not JSON, and
    /// responses that failed.
    pub findings: Vec<Finding>,
}

/// Something that is amiss in a recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The line that its response starts at, from 1.
    pub line: usize,
    /// What it is.
    pub text: String,
}

impl Wire {
    pub(crate) fn examine(id: &str, file: Option<PathBuf>) -> Result<Self> {
        let none = || {
            let why = format!(
                "nothing of the session `{id}` was recorded; set TOOLCELL_PROVIDER_EVENTS=1 when you run it"
            );
            Error::new(ErrorKind::NotFound, why)
        };
        let file = file.ok_or_else(none)?;
        let bytes = fs::read(&file).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => none(),
            _ => storage("can't read the recording")(error),
        })?;
        let (responses, mut findings) = recording::parse(&bytes).map_err(|why| {
            Error::new(ErrorKind::Storage, format!("can't read {}: {why}", file.display()))
        })?;
        let mut ids = HashMap::new();
        for response in &responses {
            findings.extend(
                faults(response, &mut ids)
                    .into_iter()
                    .map(|fault| (response.line, format!("{}: {fault}", response.ctx))),
            );
        }
        findings.sort_by_key(|(line, _)| *line);
        let findings = findings.into_iter().map(|(line, text)| Finding { line, text }).collect();
        Ok(Self { file, responses: responses.len(), findings })
    }
}

/// Each answer that can be made of some events, one a line, with the text that it streamed: as
/// each API's, and as a recording. For the fuzz target.
pub fn assemble(bytes: &[u8]) -> Vec<(String, Answer)> {
    let events = Vec::from_iter(String::from_utf8_lossy(bytes).lines().map(String::from));
    let raw = Api::ALL.map(|api| Response::of(api, events.clone()));
    let recorded = recording::parse(bytes).unwrap_or_default().0;
    let assemble = |response: &Response| {
        let mut streamed = String::new();
        faults(response, &mut HashMap::new());
        response.assemble(|text| streamed += text).ok().map(|answer| (streamed, answer))
    };
    raw.iter().chain(&recorded).filter_map(assemble).collect()
}

/// `ids` has the line at which each agent's call ids were first seen.
fn faults(response: &Response, ids: &mut HashMap<(String, String), usize>) -> Vec<String> {
    let is_garbled = |event: &&String| {
        event.trim() != "[DONE]" && serde_json::from_str::<serde::de::IgnoredAny>(event).is_err()
    };
    let mut faults = Vec::from_iter(
        response
            .events
            .iter()
            .filter(is_garbled)
            .map(|event| format!("an event is not JSON: {:?}", format!("{event:.100}"))),
    );
    let answer = match response.assemble(|_| {}) {
        Ok(answer) => answer,
        Err(failure) => {
            return faults
                .into_iter()
                .chain([format!("the response failed: {}", failure.why)])
                .collect();
        }
    };
    faults.extend(answer.cut_short.iter().map(|why| format!("the answer was cut short ({why})")));
    for part in &answer.parts {
        let Part::Call(call) = part else { continue };
        let tool = &call.tool;
        if !call.is_whole() && (answer.cut_short.is_some() || !call.arguments.trim().is_empty()) {
            let tail = &call.arguments
                [call.arguments.ceil_char_boundary(call.arguments.len().saturating_sub(40))..];
            faults.push(format!(
                "the arguments of `{tool}` are cut off, or not JSON: {} bytes, ending in {tail:?}",
                call.arguments.len()
            ));
        }
        let key = (response.ctx.clone(), call.id.clone());
        match ids.get(&key) {
            _ if call.id.is_empty() => faults.push(format!("a call of `{tool}` has no id")),
            Some(first) => faults.push(format!(
                "the call id `{}` is reused; it was first used at line {first}",
                call.id
            )),
            None => drop(ids.insert(key, response.line)),
        }
    }
    faults
}
