//! One call of an answer: making it, or finding out what it has left.

use std::sync::Arc;

use tokio::task::JoinSet;
use toolcell::{
    Call, Error, ErrorKind, Output, Result, Tool,
    layers::{CallExt, HostExt, is_harmless, suggestion},
};

use super::{
    Runner, deferred,
    nested::Nested,
    toolbox::{Kind, Toolbox, Turn},
};
use crate::{
    EventKind, ToolCall, ToolResult, Usage, attachment,
    thread::{Entry, OpenCall, Thread},
};

const NOT_WHOLE: &str = "The arguments of this call were cut off or are not valid JSON, so it was not run. \
                         Make it again; if it was long, split it into smaller calls.";
const CANCELLED: &str =
    "The session was stopped before this call had ended. It has changed nothing.";
const SUPERSEDED: &str =
    "This call was not run, and has changed nothing: the user has sent a new message first.";

pub(super) struct Job {
    pub(super) runner: Arc<Runner>,
    pub(super) turn: Turn,
    pub(super) index: usize,
    pub(super) call: ToolCall,
    /// The model of the turn, for a subagent that has none.
    pub(super) model: Option<String>,
    refusal: Option<String>,
    is_ending: bool,
    nested: Option<Arc<Nested>>,
}

impl Job {
    pub(super) fn new(runner: Arc<Runner>, thread: &Thread, index: usize) -> Self {
        let OpenCall { call, refusal, .. } = thread.calls[index].clone();
        let call = deferred::unwrapped(call);
        let nested = Nested::new(&runner, thread, &call).map(Arc::new);
        let turn = Turn::new(&runner, thread, thread.turn, thread.sender.member.clone());
        let (model, is_ending) =
            (runner.model_name(thread, thread.sender.model.as_deref()), thread.machine.is_ending());
        Self { runner, turn, index, call, model, refusal, is_ending, nested }
    }

    /// What makes it happen once only.
    fn name(&self) -> String {
        format!("session/{}/{}/{}", self.runner.session.header.uid, self.turn.number, self.index)
    }

    pub(super) async fn run(self, is_alone: bool) -> Result<Vec<Entry>> {
        self.runner.tap.live(|| EventKind::Calling { call: self.call.clone() });
        let toolbox = self.runner.toolbox(&self.turn).await?;
        let (result, usage) = match toolbox.find(&self.call.tool) {
            Some((_, Kind::Subagent(agent))) => Box::pin(self.delegate(agent)).await?,
            Some((tool, Kind::Tool { .. })) => {
                (self.make(tool, &toolbox, is_alone).await, Usage::default())
            }
            Some((_, Kind::StandIn)) => {
                let answer = deferred::answer(&toolbox.deferred, &self.call);
                (self.runner.session.sessions.host.fit(answer).await, Usage::default())
            }
            // Before a restart it may have been there.
            None if let Some(ended) = Box::pin(self.recall_subagent()).await? => ended,
            None => (
                self.runner
                    .recall(&self.name())
                    .await
                    .unwrap_or_else(|| Err(self.unknown(&toolbox))),
                Usage::default(),
            ),
        };
        self.finish(result, usage).await
    }

    async fn make(&self, tool: &Tool, toolbox: &Toolbox, is_alone: bool) -> Result<Output> {
        let Runner { session, options, .. } = &*self.runner;
        let (host, sandbox) = (session.sessions.host.clone(), self.runner.sandbox().await?);
        let call = Call::of(tool.clone(), self.call.arguments.clone())
            .session(session.id())
            .task(session.id());
        let call = call.only(toolbox.callable.clone()).attachments(toolbox.attachments.clone());
        let mut call = call.more_tools(toolbox.mcp_tools.clone());
        if let Some(nested) = &self.nested {
            call = call.intercepted(nested.clone());
        }
        let call = self.turn.member.iter().cloned().fold(call, Call::member);
        let call = options.call_timeout.into_iter().fold(call, Call::timeout);
        let call = if tool.name() == attachment::READ { call } else { call.for_model() };
        let call = call.slots(options.permits.clone());
        match is_harmless(tool) {
            false => match host.call(&sandbox, call.named(self.name())).await {
                Err(error) if session.sessions.remote().is_some() => {
                    Box::pin(self.confirm(error)).await
                }
                result => result,
            },
            true if is_alone => host.call(&sandbox, call).await,
            // A task of its own can use another core. It is aborted with the set.
            true => {
                let mut task = JoinSet::new();
                task.spawn(async move { host.call(&sandbox, call).await });
                task.join_all().await.remove(0)
            }
        }
    }

    /// In a cluster, another attempt at a call that has failed may have committed, or be about to.
    async fn confirm(&self, error: Error) -> Result<Output> {
        if matches!(
            error.kind(),
            ErrorKind::Unavailable | ErrorKind::Tool | ErrorKind::InvalidArguments
        ) {
            return Err(error);
        }
        let is_news = |left: &Result<Output>| {
            !left.as_ref().is_err_and(|left| left.kind() == ErrorKind::Interrupted)
        };
        self.runner.recall(&self.name()).await.filter(is_news).unwrap_or(Err(error))
    }

    fn unknown(&self, toolbox: &Toolbox) -> Error {
        let (name, names) =
            (&self.call.tool, Vec::from_iter(toolbox.offers.iter().map(|(tool, _)| tool.name())));
        let deferred = toolbox.deferred.iter().map(|(tool, _)| tool.name());
        let hint = match suggestion(name, names.iter().copied().chain(deferred)) {
            _ if names.is_empty() => "; you have none".into(),
            none if none.is_empty() => format!("; the tools are {}", names.join(", ")),
            nearest => nearest,
        };
        Error::new(ErrorKind::UnknownTool, format!("there is no tool named `{name:.100}`{hint}"))
    }

    pub(super) async fn settle(self) -> Result<Vec<Entry>> {
        let not_run = |why: &str| Err(Error::new(ErrorKind::Denied, why));
        let (result, usage) = match &self.refusal {
            Some(why) => (
                not_run(&format!("This call was denied, and has not run: {why}")),
                Usage::default(),
            ),
            None if self.call.is_broken => (not_run(NOT_WHOLE), Usage::default()),
            None if let Some(ended) = Box::pin(self.recall_subagent()).await? => ended,
            None => {
                let left = self.runner.recall(&self.name()).await;
                (
                    left.unwrap_or_else(|| {
                        not_run(if self.is_ending { CANCELLED } else { SUPERSEDED })
                    }),
                    Usage::default(),
                )
            }
        };
        self.finish(result, usage).await
    }

    async fn finish(&self, result: Result<Output>, usage: Usage) -> Result<Vec<Entry>> {
        // That says nothing of the call, and a cluster makes it again.
        let is_outage = |error: &Error| error.kind() == ErrorKind::Unavailable;
        if let Some(outage) = result.as_ref().err().filter(|error| is_outage(error)) {
            return Err(outage.clone());
        }
        if let Some((holding, sandbox)) = self.turn.attachments.as_ref().zip(self.runner.opened()) {
            let vault = &self.runner.session.sessions.shared.vault;
            match Box::pin(vault.absorb(holding, &sandbox)).await {
                Err(error) if is_outage(&error) => return Err(error),
                Err(error) => self
                    .runner
                    .tap
                    .notice(format!("can't note what has become of attachments: {error}")),
                Ok(()) => {}
            }
        }
        let (result, revision) =
            (ToolResult::new(&self.call.id, result), self.runner.revision().await?);
        let state = self.nested.as_ref().and_then(|nested| nested.new_state()).map(|state| [state]);
        let mut entries = vec![Entry::Result { call: self.index, result, usage, revision, state }];
        entries.extend(self.nested.as_ref().and_then(|nested| nested.failure()).map(Entry::failed));
        Ok(entries)
    }
}
