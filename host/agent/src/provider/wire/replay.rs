//! A recording, played back as the model.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    path::Path,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use toolcell::{Error, ErrorKind, Result};

use super::recording::{self, Response};
use crate::{Answer, Model, Request, provider::Recovery};

/// The responses that are left, by `ctx`. The top agent's are under an empty key, so that they can
/// be replayed for an agent of another name.
pub(crate) struct Replay(Mutex<HashMap<String, VecDeque<Response>>>);

fn key(ctx: &str) -> String {
    if ctx.contains('@') { ctx.into() } else { String::new() }
}

impl Replay {
    pub(crate) fn open(file: &Path) -> Result<Self> {
        let config_error = |why: String| {
            Error::new(ErrorKind::Config, format!("can't replay {}: {why}", file.display()))
        };
        let bytes = fs::read(file).map_err(|error| config_error(error.to_string()))?;
        let (responses, _) = recording::parse(&bytes).map_err(config_error)?;
        if responses.is_empty() {
            return Err(config_error("it has no provider's events; give a file of provider-events/ in the state directory".into()));
        }
        let mut by_agent = HashMap::<_, VecDeque<_>>::new();
        for response in responses {
            by_agent.entry(key(&response.ctx)).or_default().push_back(response);
        }
        Ok(Self(by_agent.into()))
    }
}

#[async_trait]
impl Model for Replay {
    /// A response that failed is skipped if its request, or its run, was tried again.
    async fn answer(&self, request: Request) -> Result<Answer> {
        let mut by_agent = self.0.lock();
        let ctx = request.events.wire.ctx();
        let responses = by_agent.entry(key(ctx)).or_default();
        while let Some(response) = responses.pop_front() {
            let mut pieces = Vec::new();
            let (kind, why) = match response.decode(|text| pieces.push(text.to_owned())) {
                Ok(answer) => {
                    for text in &pieces {
                        request.stream(text);
                    }
                    return Ok(answer);
                }
                Err(failure) if failure.recovery == Recovery::Compact => {
                    (ErrorKind::ContextFull, failure.why)
                }
                Err(failure) if response.is_fatal || responses.is_empty() => {
                    (ErrorKind::Model, failure.why)
                }
                Err(_) => continue,
            };
            return Err(Error::new(
                kind,
                format!("the response at line {} of the recording failed: {why}", response.line),
            ));
        }
        Err(Error::new(
            ErrorKind::Model,
            format!("the recording has no further response for `{ctx}`"),
        ))
    }
}
