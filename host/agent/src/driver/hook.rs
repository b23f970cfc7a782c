//! Calling one hook.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use toolcell::{Error, ErrorKind, Member, Result, layers::unalias};

use super::{Runner, Work, deferred, toolbox::Turn};
use crate::{
    Context, Flow, Hooks, ToolCall, ToolResult, Verdict,
    machine::Point,
    session::check_depth,
    thread::{Entry, Hooked, OpenCall, Thread},
};

/// For a run that only has calls to approve, or that had hooks before a restart.
struct Absent;

impl Hooks for Absent {}

pub(super) fn call(runner: Arc<Runner>, thread: &Thread, point: Point) -> Work {
    let turns = thread.machine.turns();
    let member = if point == Point::Start {
        thread.next_turn().1.member
    } else {
        thread.sender.member.clone()
    };
    let mut context = context(&runner, thread, member.as_deref());
    let open = match point {
        Point::Before(index) | Point::After(index) => thread.calls.get(index).cloned(),
        Point::Start | Point::End(_) => None,
    };
    let mut open = open.map(|open| OpenCall { call: deferred::unwrapped(open.call), ..open });
    let shows_call = open.is_some() && runner.session.sessions.shared.hooks.is_some();
    let turn = shows_call.then(|| Turn::new(&runner, thread, thread.turn, member));
    Box::pin(async move {
        if let Some((open, turn)) = open.as_mut().zip(turn) {
            let renamed = Box::pin(use_own_names(&runner, &turn, &mut open.call)).await;
            // A run whose tools are gone must still get to its end, through `after_tool`.
            if let Point::Before(_) = point {
                renamed?;
            }
        }
        let hooks = runner.session.sessions.shared.hooks.as_deref().unwrap_or(&Absent);
        let (before, mut hooked) = (context.state.clone(), passed(point));
        let called =
            unwound("it", ask(hooks, &mut context, open.clone(), turns, &mut hooked)).await;
        let Err(error) = called.and_then(|()| check_depth(&context.state)) else {
            if let (Point::Before(_), None, Some(OpenCall { call, .. })) =
                (point, &hooked.refusal, open)
                && runner.agent.needs_approval(&call.tool)
            {
                (hooked.wait, hooked.call) = (true, hooked.call.or(Some(call)));
            }
            hooked.state = (context.state != before).then_some([context.state]);
            return Ok(vec![Entry::Hooked(hooked)]);
        };
        let failed = |name| Entry::failed(format!("the hook {name} failed: {error}"));
        Ok(match point {
            Point::Start => vec![failed("session_start")],
            Point::Before(_) => vec![failed("before_tool")],
            Point::After(_) => {
                let withheld = |open: OpenCall| {
                    ToolResult::error(&open.call.id, "The result of this call is withheld.".into())
                };
                vec![
                    failed("after_tool"),
                    Entry::Hooked(Hooked { result: open.map(withheld), ..passed(point) }),
                ]
            }
            Point::End(_) => vec![failed("session_end"), Entry::Hooked(passed(point))],
        })
    })
}

/// A hook that looks for the argument `$filter` must find it when the model has written `_filter`.
async fn use_own_names(runner: &Runner, turn: &Turn, call: &mut ToolCall) -> Result<()> {
    if let Some((tool, _)) = runner.toolbox(turn).await?.find(&call.tool)
        && let Some(arguments) = unalias(tool, &call.arguments)
    {
        call.arguments = arguments;
    }
    Ok(())
}

pub(super) fn context(runner: &Runner, thread: &Thread, member: Option<&Member>) -> Context {
    let header = &runner.session.header;
    Context {
        session: runner.session.id().into(),
        agent: header.agent.to_string(),
        parent: header.parent.clone(),
        member: member.map(|member| member.name().into()),
        outer_call: None,
        metadata: header.metadata.clone(),
        state: thread.state.clone(),
    }
}

fn passed(point: Point) -> Hooked {
    Hooked { point, wait: false, call: None, refusal: None, result: None, state: None }
}

async fn ask(
    hooks: &dyn Hooks,
    context: &mut Context,
    open: Option<OpenCall>,
    turns: u32,
    hooked: &mut Hooked,
) -> Result<()> {
    let flow = match (hooked.point, open) {
        (Point::Start, _) => hooks.session_start(context).await?,
        (Point::End(reason), _) => hooks.session_end(context, reason, turns).await?,
        (Point::Before(_), Some(OpenCall { call, .. })) => {
            match hooks.before_tool(context, &call).await? {
                Verdict::Allow => {}
                Verdict::Change(arguments) => {
                    hooked.call = Some(ToolCall { arguments: arguments.to_string(), ..call })
                }
                Verdict::Deny(why) => hooked.refusal = Some(why),
                Verdict::Wait => (hooked.call, hooked.wait) = (Some(call), true),
            }
            return Ok(());
        }
        (Point::After(_), Some(OpenCall { call, result: Some(original), .. })) => {
            let mut result = original.clone();
            let flow = hooks.after_tool(context, &call, &mut result).await?;
            result.id = call.id;
            hooked.result = (result != original).then_some(result);
            flow
        }
        _ => Flow::Continue,
    };
    hooked.wait = flow == Flow::Wait;
    Ok(())
}

/// Makes a panic in an embedder's code an error, so that the run still gets to its end.
pub(super) async fn unwound<T>(who: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let panicked = |_| Error::new(ErrorKind::Trap, format!("{who} panicked"));
    AssertUnwindSafe(work).catch_unwind().await.map_err(panicked)?
}
