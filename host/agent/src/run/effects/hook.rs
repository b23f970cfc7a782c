//! Calls one hook, and applies the agent's rules on approval.

use std::sync::Arc;

use toolcell::{Member, Result};

use super::{Work, catch_panic};
use crate::{
    hooks::{Context, Flow, Hooks, Verdict},
    machine::Point,
    message::{ToolCall, ToolResult},
    run::{RunContext, deferred, toolbox::Turn},
    thread::{Entry, Hooked, OpenCall, Thread, check_depth},
};

/// Stands in for the hooks of a run that only has calls to approve, or had hooks before a restart.
struct NoHooks;

impl Hooks for NoHooks {}

pub(super) fn call(run: Arc<RunContext>, thread: &Thread, point: Point) -> Work {
    let turns = thread.machine.turns();
    let member = match point {
        Point::Start => thread.next_turn().1.member,
        _ => thread.sender.member.clone(),
    };
    let mut context = hook_context(&run, thread, member.as_deref());
    let open = match point {
        Point::Before(index) | Point::After(index) => thread.calls.get(index).cloned(),
        Point::Start | Point::End(_) => None,
    };
    let mut open = open.map(|open| OpenCall { call: deferred::unwrapped(open.call), ..open });
    let shows_call = open.is_some() && run.services.hooks.is_some();
    let turn = shows_call.then(|| Turn::new(&run, thread, thread.turn, member));
    Box::pin(async move {
        if let (Some(open), Some(turn)) = (&mut open, turn) {
            let renamed = Box::pin(restore_argument_names(&run, &turn, &mut open.call)).await;
            // A run whose tools are gone must still get through `after_tool` to reach its end.
            if let Point::Before(_) = point {
                renamed?;
            }
        }
        let hooks = run.services.hooks.as_deref().unwrap_or(&NoHooks);
        let old_state = context.state.clone();
        let called = catch_panic("it", invoke(hooks, &mut context, point, open.clone(), turns));
        let mut hooked = match called.await {
            Ok(hooked) => hooked,
            Err(error) => return Ok(failure(point, open, &error)),
        };
        if let Err(error) = check_depth(&context.state) {
            return Ok(failure(point, open, &error));
        }
        if let (Point::Before(_), Some(open)) = (point, open)
            && hooked.refusal.is_none()
            && run.agent.needs_approval(&open.call.tool)
        {
            hooked.wait = true;
            hooked.call.get_or_insert(open.call);
        }
        hooked.state = (context.state != old_state).then_some([context.state]);
        Ok(vec![Entry::Hooked(hooked)])
    })
}

/// Makes the entries for a hook that has failed. The hooks that a run passes on its way out also
/// count as called, or it would never end.
fn failure(point: Point, open: Option<OpenCall>, error: &toolcell::Error) -> Vec<Entry> {
    let failed = |name| Entry::failed(format!("the hook {name} failed: {error}"));
    match point {
        Point::Start => vec![failed("session_start")],
        Point::Before(_) => vec![failed("before_tool")],
        Point::After(_) => {
            let result = open.map(|open| {
                ToolResult::error(open.call.id, "The result of this call is withheld.")
            });
            vec![failed("after_tool"), Entry::Hooked(Hooked { result, ..unchanged(point) })]
        }
        Point::End(_) => vec![failed("session_end"), Entry::Hooked(unchanged(point))],
    }
}

/// The model is shown an alias for an argument whose name APIs refuse. A hook that looks for
/// `$filter` must find it even though the model has written `_filter`.
async fn restore_argument_names(run: &RunContext, turn: &Turn, call: &mut ToolCall) -> Result<()> {
    if let Some(offer) = run.toolbox(turn).await?.find(&call.tool)
        && let Some(arguments) = offer.tool.unalias(&call.arguments)
    {
        call.arguments = arguments;
    }
    Ok(())
}

pub(super) fn hook_context(run: &RunContext, thread: &Thread, member: Option<&Member>) -> Context {
    let header = &run.session.header;
    Context {
        session: run.session.id().into(),
        agent: header.agent.to_string(),
        parent: header.parent.clone(),
        member: member.map(|member| member.name().into()),
        outer_call: None,
        metadata: header.metadata.clone(),
        state: thread.state.clone(),
    }
}

/// Makes the entry of a hook that has changed nothing.
fn unchanged(point: Point) -> Hooked {
    Hooked { point, wait: false, call: None, refusal: None, result: None, state: None }
}

async fn invoke(
    hooks: &dyn Hooks,
    context: &mut Context,
    point: Point,
    open: Option<OpenCall>,
    turns: u32,
) -> Result<Hooked> {
    let mut hooked = unchanged(point);
    match (point, open) {
        (Point::Start, _) => hooked.wait = hooks.session_start(context).await? == Flow::Wait,
        (Point::End(reason), _) => {
            hooked.wait = hooks.session_end(context, reason, turns).await? == Flow::Wait;
        }
        (Point::Before(_), Some(OpenCall { call, .. })) => {
            match hooks.before_tool(context, &call).await? {
                Verdict::Allow => {}
                Verdict::Change(arguments) => {
                    hooked.call = Some(ToolCall { arguments: arguments.to_string(), ..call });
                }
                Verdict::Deny(why) => hooked.refusal = Some(why),
                Verdict::Wait => {
                    hooked.call = Some(call);
                    hooked.wait = true;
                }
            }
        }
        (Point::After(_), Some(OpenCall { call, result: Some(original), .. })) => {
            let mut result = original.clone();
            hooked.wait = hooks.after_tool(context, &call, &mut result).await? == Flow::Wait;
            result.id = call.id;
            hooked.result = (result != original).then_some(result);
        }
        (Point::Before(_) | Point::After(_), _) => {}
    }
    Ok(hooked)
}
