//! Repeats one request until it has an answer. After each failure it changes the request, or waits.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use toolcell::{Error, ErrorKind, Result};

use super::{
    Api, Headers, Provider, Recovery, ResponseFailure, anthropic, chat,
    exchange::Exchange,
    files,
    limits::{self, Limits},
    reasoning::{self, Provenance},
    responses, truncation,
};
use crate::{Answer, EventKind, File, Message, Request, model::REFUSAL};

/// A provider that asks for a longer wait than this has failed.
const MAX_WAIT: Duration = Duration::from_mins(10);

pub(super) struct Attempts<'a> {
    provider: &'a Provider,
    request: &'a Request,
    headers: &'a Headers,
    limits: Limits,
    retries: u32,
    /// Whether the listener has been shown text of the last attempt.
    has_streamed: bool,
    /// The files that the next attempt leaves out.
    refused_files: Vec<File>,
    /// The sets of files that are left to try without, once one may have been refused.
    suspects: Option<Vec<Vec<File>>>,
    /// Whether the provider has refused the reasoning of earlier answers.
    is_reasoning_refused: bool,
    /// Whether the last attempt has named its bound `max_completion_tokens`.
    has_renamed_max_tokens: bool,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(
        provider: &'a Provider,
        request: &'a Request,
        headers: &'a Headers,
        limits: Limits,
    ) -> Self {
        Self {
            provider,
            request,
            headers,
            limits,
            retries: 0,
            has_streamed: false,
            refused_files: request.provider_state.refused_files.lock().clone(),
            suspects: None,
            is_reasoning_refused: false,
            has_renamed_max_tokens: provider.endpoint.is_vendor
                || provider.has_renamed_max_tokens.load(Relaxed),
        }
    }

    pub(super) async fn run(mut self) -> Result<Answer> {
        let events = &self.request.events;
        loop {
            let failure = match self.attempt().await {
                Ok(answer) => {
                    *self.request.provider_state.refused_files.lock() = self.refused_files;
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if !failure.is_recorded {
                events.wire.broken(&failure.why);
            }
            let why = format!("{} failed: {}", self.provider.name, failure.why);
            if let Some(change) = self.change_request(&failure) {
                events.notice(format!("{why}; trying again {change}"));
                self.restart_text();
                continue;
            }
            match failure.recovery {
                Recovery::Compact => {
                    self.restart_text();
                    return Err(Error::new(ErrorKind::ContextFull, why));
                }
                Recovery::Refusal => {
                    let cut_short = Some(REFUSAL.into());
                    return Ok(Answer {
                        cut_short,
                        stop_details: Some(failure.why),
                        ..Answer::new()
                    });
                }
                Recovery::Retry(asked) if self.retries < self.request.retries => {
                    self.wait(asked, why).await?;
                }
                _ if self.retries == 0 => return Err(Error::new(ErrorKind::Model, why)),
                _ => {
                    let why = format!("{why} (after {} attempts)", self.retries + 1);
                    return Err(Error::new(ErrorKind::Model, why));
                }
            }
        }
    }

    async fn attempt(&mut self) -> Result<Answer, ResponseFailure> {
        let Self { provider, request, headers, .. } = *self;
        let endpoint = &*provider.endpoint;
        let mut messages = files::fit(&request.messages, endpoint, &self.refused_files);
        let provenance = Provenance::new(&endpoint.id, self.is_reasoning_refused);
        let provenance =
            reasoning::select(&mut messages, request, provenance, provider.is_claude());

        let mut exchange = Exchange::new(endpoint, &provider.model, headers, request);
        let answered = exchange.run(self.encode(&messages)).await;
        self.has_streamed = exchange.has_streamed;
        let mut answer = answered?;

        provenance.attach_to(&mut answer);
        answer.context_window = self.limits.context_window;
        if exchange.is_ollama {
            answer.context_window = limits::of_ollama(endpoint, &provider.model, headers).await;
        }
        if !endpoint.is_vendor
            && let Err(failure) = truncation::check(request, &mut answer, exchange.is_ollama)
        {
            request.count_discarded(answer.usage);
            request.events.wire.truncated(&failure.why);
            request
                .events
                .notice(format!("the answer of {} is discarded: {}", provider.name, failure.why));
            return Err(ResponseFailure { is_recorded: true, ..failure });
        }
        if let Some(tokens) = answer.context_window {
            request.events.wire.context_window(tokens);
        }
        Ok(answer)
    }

    fn encode(&self, messages: &[Arc<Message>]) -> Vec<u8> {
        let Self { provider, request, .. } = *self;
        let model = &provider.model;
        let is_vendor = provider.endpoint.is_vendor;
        match provider.endpoint.api {
            Api::Chat => {
                chat::encode(model, request, messages, is_vendor, self.has_renamed_max_tokens)
            }
            Api::Responses => responses::encode(model, request, messages, is_vendor),
            Api::Anthropic => {
                let default = anthropic::default_max_tokens(provider.is_claude());
                let max_tokens = request.max_tokens.or(self.limits.max_tokens).unwrap_or(default);
                anthropic::encode(model, request, messages, max_tokens)
            }
        }
    }

    /// Changes the part of the request that may have caused the failure, and describes the change.
    /// Returns `None` if there is nothing to change.
    fn change_request(&mut self, failure: &ResponseFailure) -> Option<String> {
        match failure.recovery {
            Recovery::DropReasoning if !self.is_reasoning_refused => {
                self.is_reasoning_refused = true;
                Some("without the reasoning of earlier answers".into())
            }
            Recovery::RenameMaxTokens if !self.has_renamed_max_tokens => {
                self.has_renamed_max_tokens = true;
                self.provider.has_renamed_max_tokens.store(true, Relaxed);
                Some("with `max_completion_tokens`".into())
            }
            _ if failure.may_be_about_files => {
                let Request { messages, provider_state, .. } = self.request;
                let known = provider_state.refused_files.lock().clone();
                let files =
                    self.suspects.get_or_insert_with(|| files::suspects(messages, &known)).pop()?;
                let change = format!("without {} of its files", files.len());
                self.refused_files = [known, files].concat();
                Some(change)
            }
            _ => None,
        }
    }

    /// Waits before a retry, for as long as the provider has `asked` if it has.
    async fn wait(&mut self, asked: Option<Duration>, why: String) -> Result<()> {
        let wait = asked.unwrap_or_else(|| back_off(self.retries));
        if wait > MAX_WAIT {
            let why = format!("{why}; it asks for a wait of {} s", wait.as_secs());
            return Err(Error::new(ErrorKind::Model, why));
        }
        self.request.events.notice(format!("{why}; trying again in {:.1} s", wait.as_secs_f64()));
        self.restart_text();
        tokio::time::sleep(wait).await;
        self.retries += 1;
        Ok(())
    }

    fn restart_text(&mut self) {
        if std::mem::take(&mut self.has_streamed) {
            self.request.events.emit_live(|| EventKind::Restarted);
        }
    }
}

/// Doubles from half a second up to 32 seconds. Up to a quarter is taken off at random, so that
/// sessions do not all retry at once.
fn back_off(retries: u32) -> Duration {
    Duration::from_millis(500 << retries.min(6)).mul_f64(rand::random_range(0.75..1.0))
}
