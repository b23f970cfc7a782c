//! The old names of what is now public, until the other crates have moved.
#![allow(missing_docs, non_upper_case_globals)]

use std::{convert::Infallible, path::PathBuf};

use futures_util::StreamExt;
use toolcell::{Error, ErrorKind, Host, Result};

pub use crate::{DEFAULT_AGENT, DEFAULT_DENIAL, McpServers, Starter};
use crate::{Event, Provider, Run, Session, Sessions, SessionsBuilder};

pub fn new_id() -> String {
    Session::random_id()
}

pub fn without_tool_check(builder: SessionsBuilder) -> SessionsBuilder {
    builder.check_tool_names(false)
}

pub fn without_background_expiry(builder: SessionsBuilder) -> SessionsBuilder {
    builder.background_expiry(false)
}

pub fn provider_of(host: &Host, model: &str) -> Result<Provider> {
    Provider::from_config(host, model)
}

pub async fn post_to(provider: &Provider, path: &[&str]) -> Result<reqwest::RequestBuilder> {
    provider.post(path).await
}

pub async fn watch(session: Session, listener: impl Fn(Event)) -> Result<Infallible> {
    let mut events = session.follow(Some(session.length().await? - 1));
    while let Some(event) = events.next().await {
        listener(event);
    }
    Err(Error::new(ErrorKind::NotFound, "the session has been removed"))
}

impl Starter {
    pub const Server: Self = Self::Supervisor;
}

impl Run {
    pub fn served(self) -> Self {
        self.supervised()
    }

    pub fn permits(self, permits: std::sync::Arc<tokio::sync::Semaphore>) -> Self {
        self.call_permits(permits)
    }
}

pub trait SessionExt {
    fn is_claimed(&self) -> bool;
    fn fail_to_start(&self, error: &Error) -> impl Future<Output = ()> + Send;
}

impl SessionExt for Session {
    fn is_claimed(&self) -> bool {
        self.is_locked()
    }

    async fn fail_to_start(&self, error: &Error) {
        self.report_start_failure(error).await;
    }
}

pub trait SessionsExt {
    fn rule_names(&self) -> toolcell::layers::RuleNames;
    fn stored(
        &self,
        id: &str,
    ) -> impl Future<Output = Result<(Vec<String>, Option<PathBuf>)>> + Send;
    fn erase(&self) -> impl Future<Output = Result<()>> + Send;
}

impl SessionsExt for Sessions {
    fn rule_names(&self) -> toolcell::layers::RuleNames {
        let mut names = toolcell::layers::RuleNames::of(self.host());
        *names = self.known_names();
        names
    }

    async fn stored(&self, id: &str) -> Result<(Vec<String>, Option<PathBuf>)> {
        self.export_session(id).await.map(|export| (export.entries, export.recording))
    }

    async fn erase(&self) -> Result<()> {
        self.remove_all().await
    }
}
