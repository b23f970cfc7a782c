//! Makes one call of an answer, or recovers the result of an earlier attempt at it.

use std::sync::Arc;

use tokio::task::JoinSet;
use toolcell::{Call, Error, ErrorKind, Output, Result, Tool, names::suggestion};

use super::{nested::NestedCalls, subagent};
use crate::{
    attachment,
    event::EventKind,
    message::{ToolCall, ToolResult, Usage},
    run::{
        RunContext, deferred,
        toolbox::{Offer, OfferKind, Toolbox, Turn},
    },
    thread::{Entry, OpenCall, Thread},
};

const NOT_WHOLE: &str = "The arguments of this call were cut off or are not valid JSON, so it was not run. \
                         Make it again; if it was long, split it into smaller calls.";
const CANCELLED: &str =
    "The session was stopped before this call had ended. It has changed nothing.";
const SUPERSEDED: &str =
    "This call was not run, and has changed nothing: the user has sent a new message first.";

/// A call of the last answer that has no result in the thread yet.
pub(super) struct PendingCall {
    pub(super) context: Arc<RunContext>,
    pub(super) turn: Turn,
    /// The call's index in the answer.
    pub(super) index: usize,
    pub(super) call: ToolCall,
    /// The turn's model, which a subagent uses if it has none of its own.
    pub(super) model: Option<String>,
    refusal: Option<String>,
    is_run_ending: bool,
    nested: Option<Arc<NestedCalls>>,
}

/// What has come of a call.
pub(super) struct CallOutcome {
    pub(super) result: Result<Output>,
    /// The tokens that a subagent has spent.
    pub(super) usage: Usage,
}

impl From<Result<Output>> for CallOutcome {
    fn from(result: Result<Output>) -> Self {
        Self { result, usage: Usage::default() }
    }
}

impl PendingCall {
    pub(super) fn new(context: Arc<RunContext>, thread: &Thread, index: usize) -> Self {
        let OpenCall { call, refusal, .. } = thread.calls[index].clone();
        let call = deferred::unwrapped(call);
        Self {
            turn: Turn::new(&context, thread, thread.turn, thread.sender.member.clone()),
            model: context.model_name(thread, thread.sender.model.as_deref()),
            nested: NestedCalls::new(&context, thread, &call).map(Arc::new),
            is_run_ending: thread.machine.is_ending(),
            context,
            index,
            call,
            refusal,
        }
    }

    /// The host commits a call of this name at most once.
    fn name(&self) -> String {
        format!("session/{}/{}/{}", self.context.session.header.uid, self.turn.number, self.index)
    }

    pub(super) async fn run(self, is_alone: bool) -> Result<Vec<Entry>> {
        self.context.events.emit_live(|| EventKind::Calling { call: self.call.clone() });
        let toolbox = self.context.toolbox(&self.turn).await?;
        let outcome = match toolbox.find(&self.call.tool) {
            Some(Offer { tool, kind: OfferKind::Tool { .. } }) => {
                self.call_tool(tool, &toolbox, is_alone).await.into()
            }
            Some(Offer { kind: OfferKind::Subagent(agent), .. }) => {
                Box::pin(subagent::delegate(&self, agent)).await?
            }
            Some(Offer { kind: OfferKind::StandIn, .. }) => {
                let answer = deferred::answer(&toolbox.deferred, &self.call);
                self.context.session.host.fit_for_model(answer).await.into()
            }
            // The tool may have existed before a restart, and may have been called then.
            None => match self.earlier_outcome().await? {
                Some(outcome) => outcome,
                None => Err(unknown_tool(&self.call.tool, &toolbox)).into(),
            },
        };
        self.finish(outcome).await
    }

    /// Gives the call a result without making it.
    pub(super) async fn recover(self) -> Result<Vec<Entry>> {
        let not_run = |why: &str| CallOutcome::from(Err(Error::new(ErrorKind::Denied, why)));
        let outcome = if let Some(why) = &self.refusal {
            not_run(&format!("This call was denied, and has not run: {why}"))
        } else if self.call.is_broken {
            not_run(NOT_WHOLE)
        } else if let Some(outcome) = self.earlier_outcome().await? {
            outcome
        } else {
            not_run(if self.is_run_ending { CANCELLED } else { SUPERSEDED })
        };
        self.finish(outcome).await
    }

    async fn call_tool(&self, tool: &Tool, toolbox: &Toolbox, is_alone: bool) -> Result<Output> {
        let sandbox = self.context.sandbox().await?;
        let call = self.describe(tool, toolbox);
        if !tool.is_idempotent() {
            return match sandbox.call(call.named(self.name())).await {
                Err(error) if self.context.options.may_overlap => {
                    Box::pin(self.confirm_failure(error)).await
                }
                result => result,
            };
        }
        if is_alone {
            return sandbox.call(call).await;
        }
        // A task of its own can use another core. Dropping the set aborts it.
        let mut task = JoinSet::new();
        task.spawn(async move { sandbox.call(call).await });
        task.join_all().await.remove(0)
    }

    fn describe(&self, tool: &Tool, toolbox: &Toolbox) -> Call {
        let RunContext { session, options, .. } = &*self.context;
        let mut call = Call::of(tool.clone(), self.call.arguments.clone())
            .session(session.id())
            .task(session.id())
            .more_tools(toolbox.mcp_tools.clone())
            .slots(options.call_permits.clone());
        if let Some(callable) = &toolbox.callable {
            call = call.only_tools(Arc::clone(callable));
        }
        if let Some(dir) = &toolbox.attachments {
            call = call.read_only_mount("attachments", dir);
        }
        if let Some(nested) = &self.nested {
            call = call.interceptor(nested.clone());
        }
        if let Some(member) = &self.turn.member {
            call = call.member(Arc::clone(member));
        }
        if let Some(timeout) = options.call_timeout {
            call = call.timeout(timeout);
        }
        if tool.name() != attachment::READ {
            call = call.for_model();
        }
        call
    }

    /// This attempt has failed, but another process's may have committed, or be about to.
    async fn confirm_failure(&self, error: Error) -> Result<Output> {
        use ErrorKind::{Interrupted, InvalidArguments, Tool, Unavailable};
        if matches!(error.kind(), Unavailable | Tool | InvalidArguments) {
            return Err(error);
        }
        match self.recall().await {
            Some(Err(earlier)) if earlier.kind() == Interrupted => Err(error),
            Some(result) => result,
            None => Err(error),
        }
    }

    /// Finds what an attempt that was cut off has left, be it a subagent or a committed call.
    async fn earlier_outcome(&self) -> Result<Option<CallOutcome>> {
        if let Some(outcome) = Box::pin(subagent::cancel(self)).await? {
            return Ok(Some(outcome));
        }
        Ok(Box::pin(self.recall()).await.map(CallOutcome::from))
    }

    /// Asks the host for the result of the named call. That also stops an attempt that is still
    /// under way from committing.
    async fn recall(&self) -> Option<Result<Output>> {
        let RunContext { session, options, .. } = &*self.context;
        match session.sandbox().await {
            Ok(Some(_)) => {}
            // Another process may be about to make the sandbox and the call.
            Ok(None) if options.may_overlap => {}
            Err(error) if error.kind() != ErrorKind::NotFound => return Some(Err(error)),
            Ok(None) | Err(_) => return None,
        }
        let sandbox = match self.context.sandbox().await {
            Ok(sandbox) => sandbox,
            Err(error) if error.kind() == ErrorKind::Unavailable => return Some(Err(error)),
            Err(_) => return None,
        };
        let result = sandbox.recall(&self.name()).await.transpose()?;
        Some(session.host.fit_for_model(result).await)
    }

    async fn finish(&self, CallOutcome { result, usage }: CallOutcome) -> Result<Vec<Entry>> {
        let result = match result {
            // An outage of the storage is not the call's result. The effect is performed again.
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            result => ToolResult::of_call(&self.call.id, result),
        };
        self.apply_attachment_decisions().await?;
        let revision = self.context.revision().await?;
        let state = self.nested.as_ref().and_then(|nested| nested.new_state()).map(|state| [state]);
        let mut entries = vec![Entry::Result { call: self.index, result, usage, revision, state }];
        entries.extend(self.nested.as_ref().and_then(|nested| nested.failure()).map(Entry::failed));
        Ok(entries)
    }

    /// Only an outage is an error. After any other failure, the next call tries again.
    async fn apply_attachment_decisions(&self) -> Result<()> {
        let RunContext { services, events, .. } = &*self.context;
        let Some(attachments) = &self.turn.attachments else { return Ok(()) };
        let Some(sandbox) = self.context.opened_sandbox() else { return Ok(()) };
        let applied = async {
            let sandbox = self.context.as_tenant(sandbox).await?;
            services.attachments.apply_decisions(attachments, &sandbox).await
        };
        match Box::pin(applied).await {
            Err(error) if error.kind() != ErrorKind::Unavailable => {
                events.notice(format!("can't note what has become of attachments: {error}"));
                Ok(())
            }
            applied => applied,
        }
    }
}

fn unknown_tool(name: &str, toolbox: &Toolbox) -> Error {
    let shown: Vec<_> = toolbox.offers.iter().map(|offer| offer.tool.name()).collect();
    let deferred = toolbox.deferred.iter().map(|offer| offer.tool.name());
    let nearest = suggestion(name, shown.iter().copied().chain(deferred));
    let hint = if shown.is_empty() {
        "; you have none".into()
    } else if nearest.is_empty() {
        format!("; the tools are {}", shown.join(", "))
    } else {
        nearest
    };
    Error::new(ErrorKind::UnknownTool, format!("there is no tool named `{name:.100}`{hint}"))
}
