//! Approvals and hooks for the calls that a plugin or the shell makes inside a call.
//!
//! Those calls run inside a transaction, which holds the sandbox's lock, so none of them can wait.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use toolcell::{Content, Error, ErrorKind, Interceptor, Output, Proceed, Result, Tool};

use super::{catch_panic, hook::hook_context};
use crate::{
    hooks::{Context, Flow, Verdict},
    message::{Part, ToolCall, ToolResult},
    run::RunContext,
    thread::{Thread, check_depth},
};

/// Intercepts the calls inside one of the model's calls.
pub(super) struct NestedCalls {
    run: Arc<RunContext>,
    outer_id: String,
    /// The number of calls so far, from which their ids are made.
    count: AtomicU32,
    /// It has the state as the hooks have left it.
    context: Mutex<Context>,
    has_changed_state: Mutex<bool>,
    /// If a hook has failed, the error that the run ends with.
    failure: Mutex<Option<String>>,
}

impl NestedCalls {
    /// Returns `None` if there are neither hooks nor rules on approval.
    pub(super) fn new(run: &Arc<RunContext>, thread: &Thread, outer: &ToolCall) -> Option<Self> {
        if run.agent.approve.is_none() && run.services.hooks.is_none() {
            return None;
        }
        let mut context = hook_context(run, thread, thread.sender.member.as_deref());
        context.outer_call = Some(outer.clone());
        Some(Self {
            run: Arc::clone(run),
            outer_id: outer.id.clone(),
            count: AtomicU32::new(0),
            context: context.into(),
            has_changed_state: Mutex::default(),
            failure: Mutex::default(),
        })
    }

    /// The hooks' state, if they have changed it.
    pub(super) fn new_state(&self) -> Option<Value> {
        self.has_changed_state.lock().then(|| self.context.lock().state.clone())
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    async fn run_with_hooks(
        &self,
        tool: &Tool,
        arguments: String,
        proceed: Proceed<'_>,
    ) -> Result<Output> {
        if let Some(failure) = self.failure() {
            return Err(Error::new(ErrorKind::Interrupted, failure));
        }
        let name = tool.name();
        let id = format!("{}.{}", self.outer_id, self.count.fetch_add(1, Relaxed) + 1);
        let mut call = ToolCall::new(id, name, arguments);
        let result = match self.before(&call).await? {
            Verdict::Deny(why) => {
                Err(denied(format!("the call of `{name}` was denied, and has not run: {why}")))
            }
            verdict if verdict == Verdict::Wait || self.run.agent.needs_approval(name) => {
                Err(denied(format!(
                    "`{name}` has not run: it needs approval, which a call inside another can't wait for; call it directly"
                )))
            }
            verdict => {
                if let Verdict::Change(arguments) = verdict {
                    call.arguments = arguments.to_string();
                }
                proceed(call.arguments.clone()).await
            }
        };
        match result {
            Err(error) if ends_outer_call(&error) => Err(error),
            result => self.after(tool, &call, result).await,
        }
    }

    async fn before(&self, call: &ToolCall) -> Result<Verdict> {
        let Some(hooks) = &self.run.services.hooks else {
            return Ok(Verdict::Allow);
        };
        let mut context = self.context.lock().clone();
        let verdict = catch_panic("it", hooks.before_tool(&mut context, call)).await;
        self.finish_hook("before_tool", verdict, context.state)
    }

    async fn after(&self, tool: &Tool, call: &ToolCall, result: Result<Output>) -> Result<Output> {
        let Some(hooks) = &self.run.services.hooks else { return result };
        let original = ToolResult::of_call(&call.id, result.clone());
        let mut shown = original.clone();
        let mut context = self.context.lock().clone();
        let flow = catch_panic("it", hooks.after_tool(&mut context, call, &mut shown)).await;
        if self.finish_hook("after_tool", flow, context.state)? == Flow::Wait {
            let advice = if tool.uses_network() {
                "but what it may have done elsewhere is not, so check that before you call it directly"
            } else {
                "so call it directly"
            };
            return Err(denied(format!(
                "the result of `{}` is withheld: a hook has the session wait after it, which a call inside another can't; \
                 its changes to files and stores are undone, {advice}",
                call.tool
            )));
        }
        if shown == original { result } else { changed(shown, result) }
    }

    /// Keeps the state that a hook has left, or notes that the hook has failed.
    fn finish_hook<T>(&self, hook: &str, outcome: Result<T>, state: Value) -> Result<T> {
        match outcome.and_then(|value| check_depth(&state).map(|()| value)) {
            Ok(value) => {
                let mut context = self.context.lock();
                *self.has_changed_state.lock() |= context.state != state;
                context.state = state;
                Ok(value)
            }
            Err(error) => {
                *self.failure.lock() = Some(format!("the hook {hook} failed: {error}"));
                // A guest can't catch this kind of error, so the outer call ends too.
                Err(Error::new(ErrorKind::Interrupted, format!("the hook {hook} failed")))
            }
        }
    }
}

impl Interceptor for NestedCalls {
    fn intercept<'a>(
        &'a self,
        tool: &'a Tool,
        arguments: String,
        proceed: Proceed<'a>,
    ) -> BoxFuture<'a, Result<Output>> {
        Box::pin(self.run_with_hooks(tool, arguments, proceed))
    }
}

fn denied(why: String) -> Error {
    Error::new(ErrorKind::Denied, why)
}

/// Whether an error, such as that of a limit, ends the outer call whatever a hook would make of it.
fn ends_outer_call(error: &Error) -> bool {
    use ErrorKind::{Denied, InvalidArguments, Plugin, Tool, Trap};
    !matches!(error.kind(), Tool | Trap | Plugin | Denied | InvalidArguments)
}

/// Converts a result that a hook has changed. A block that the hook has left alone keeps its kind.
fn changed(result: ToolResult, original: Result<Output>) -> Result<Output> {
    if result.is_error {
        let kind = original.err().map_or(ErrorKind::Tool, |error| error.kind());
        return Err(Error::new(kind, result.text()));
    }
    let original = original.map(|output| output.content).unwrap_or_default();
    let content = |part: Part| match part {
        Part::Text(text) => {
            let is_same = |block: &&Content| matches!(block, Content::Json(old) | Content::Note(old) if *old == text);
            Some(original.iter().find(is_same).cloned().unwrap_or(Content::Text(text)))
        }
        Part::File(file) => Some(Content::File {
            bytes: BASE64_STANDARD.decode(&*file.base64).ok()?,
            name: file.name,
            media_type: file.media_type,
        }),
        _ => None,
    };
    Ok(Output::new(result.parts.into_iter().filter_map(content).collect()))
}
