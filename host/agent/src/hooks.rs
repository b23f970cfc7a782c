//! Where an embedder has a say in a session.

use async_trait::async_trait;
use serde_json::Value;
use toolcell::Result;

use crate::{Reason, ToolCall, ToolResult};

/// Called at four points of every run, a subagent's too, and one at a time within a session.
///
/// What a hook decides is saved together with its changes to [`Context::state`], and is not asked
/// again. One that a crash or a cancellation cuts off has changed nothing, and may be called
/// again. An error ends the run as failed.
///
/// The two hooks on tools are also called for each call that a plugin or the shell makes inside a
/// call, with [`Context::outer_call`] set. Such a call holds the sandbox's lock and runs on the outer
/// call's clock, so a hook's own write to the sandbox fails then, and a wait refuses the call. The
/// state is saved with the outer call's result.
#[async_trait]
#[expect(unused_variables, reason = "the names are for those who implement it")]
pub trait Hooks: Send + Sync + 'static {
    /// Before a run's first turn.
    async fn session_start(&self, context: &mut Context) -> Result<Flow> {
        Ok(Flow::Continue)
    }

    /// Before each call.
    async fn before_tool(&self, context: &mut Context, call: &ToolCall) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// After each call, made or not. Its caller gets `result` as this leaves it, and not at all if
    /// this fails. A wait begins once the turn's other calls have ended.
    async fn after_tool(
        &self,
        context: &mut Context,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> Result<Flow> {
        Ok(Flow::Continue)
    }

    /// On every exit, after `turns` turns of this run. With a wait, a message takes the run on and
    /// this is called again at its next exit. A cancelled run does not wait.
    async fn session_end(&self, context: &mut Context, reason: Reason, turns: u32) -> Result<Flow> {
        Ok(Flow::Continue)
    }
}

/// The session that a hook is called for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// Its id.
    pub session: String,
    /// The name of its agent.
    pub agent: String,
    /// For a subagent, the id of the session that called it.
    pub parent: Option<String>,
    /// Whom the turn acts for.
    pub member: Option<String>,
    /// For a call that a plugin or the shell makes, the model's call that it is inside.
    pub outer_call: Option<ToolCall>,
    /// What it was made with. A subagent has its parent's.
    pub metadata: Value,
    /// Yours to change. It is saved whole when it has changed, so keep it small.
    pub state: Value,
}

/// What a session does after a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// What it would without it.
    Continue,
    /// It waits for a message, unless one has just come, and is cancelled if none comes in time.
    Wait,
}

/// What becomes of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It runs.
    Allow,
    /// It runs with these arguments.
    Change(Value),
    /// It does not run, and the model is told this.
    Deny(String),
    /// It waits for [`Session::approve`](crate::Session::approve) or
    /// [`deny`](crate::Session::deny). A message from the turn's member takes the place of a denial.
    /// A call inside another can't wait, and is denied.
    Wait,
}
