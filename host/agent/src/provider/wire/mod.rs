//! Reads recordings of the wire log, to point out what is amiss in them or to replay them.

mod recording;
mod replay;

use std::{collections::HashMap, fs, io, path::PathBuf};

use toolcell::{Error, ErrorKind, Result};

use self::recording::Response;
pub(crate) use self::replay::Replay;
use crate::{message::Part, model::Answer, util::storage};

/// A session's recording, and what is amiss in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wire {
    /// The path of the recording, which has one JSON object a line.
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

/// An answer of a recording, from [`Wire::answers`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecordedAnswer {
    /// The answer, as the session got it.
    pub answer: Answer,
    /// The text that was streamed while it came.
    pub streamed: String,
    /// What is amiss in its response, as in [`Finding::text`].
    pub faults: Vec<String>,
}

impl Wire {
    /// Decodes the answers in the content of a recording. Responses that have failed are skipped.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid) if the recording is of a newer format.
    pub fn answers(recording: &[u8]) -> Result<Vec<RecordedAnswer>> {
        let (responses, _) = recording::parse(recording).map_err(crate::util::invalid)?;
        let mut ids = HashMap::new();
        let mut answers = Vec::new();
        for response in &responses {
            let faults = faults(response, &mut ids);
            let mut streamed = String::new();
            if let Ok(answer) = response.decode(|text| streamed += text) {
                answers.push(RecordedAnswer { answer, streamed, faults });
            }
        }
        Ok(answers)
    }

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

/// Lists what is amiss in a response. `ids` has the line at which each agent first used a call id.
fn faults(response: &Response, ids: &mut HashMap<(String, String), usize>) -> Vec<String> {
    let is_garbled = |event: &&String| {
        event.trim() != "[DONE]" && serde_json::from_str::<serde::de::IgnoredAny>(event).is_err()
    };
    let mut faults: Vec<_> = response
        .events
        .iter()
        .filter(is_garbled)
        .map(|event| format!("an event is not JSON: {:?}", format!("{event:.100}")))
        .collect();
    let answer = match response.decode(|_| {}) {
        Ok(answer) => answer,
        Err(failure) => {
            faults.push(format!("the response failed: {}", failure.why));
            return faults;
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
            None => {
                ids.insert(key, response.line);
            }
        }
    }
    faults
}
