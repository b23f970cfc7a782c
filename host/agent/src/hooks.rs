//! The hooks through which an embedder observes and steers sessions.

use async_trait::async_trait;
use serde_json::{Map, Value};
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

    /// After each call, whether it was made or not. The caller gets `result` as this hook leaves it,
    /// and no result if the hook fails. A wait begins once the turn's other calls have ended.
    async fn after_tool(
        &self,
        context: &mut Context,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> Result<Flow> {
        Ok(Flow::Continue)
    }

    /// On every exit, after `turns` turns of this run. If it has the session wait and a message
    /// comes, the run goes on, and this is called again at its next exit. A cancelled run does not wait.
    async fn session_end(&self, context: &mut Context, reason: Reason, turns: u32) -> Result<Flow> {
        Ok(Flow::Continue)
    }
}

/// The session that a hook is called for.
///
/// To test [`Hooks`] of your own, make one yourself:
///
/// ```
/// # use toolcell_agent::Context;
/// let mut context = Context::new("s-1", "default");
/// context.member = Some("ada".into());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// Its id.
    pub session: String,
    /// The name of its agent.
    pub agent: String,
    /// For a subagent, the id of the session that called it.
    pub parent: Option<String>,
    /// The member that the turn acts for.
    pub member: Option<String>,
    /// For a call that a plugin or the shell makes, the model's call that it is inside.
    pub outer_call: Option<ToolCall>,
    /// The metadata that the session was made with. A subagent has its parent's.
    pub metadata: Value,
    /// State that the hooks may change. It is saved whole after each change, so keep it small.
    pub state: Value,
}

impl Context {
    /// Makes the context of a session with no parent and no member, whose metadata and state
    /// are `{}`.
    pub fn new(session: impl Into<String>, agent: impl Into<String>) -> Self {
        Self {
            session: session.into(),
            agent: agent.into(),
            parent: None,
            member: None,
            outer_call: None,
            metadata: Map::new().into(),
            state: Map::new().into(),
        }
    }
}

/// What a session does after a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// It goes on as it would have without the hook.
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
