//! Hooks, approvals and waits.

mod nested;

use toolcell::{Error, Result};
use toolcell_agent::{Context, Decision, Flow, Hooks, ToolCall, Verdict, async_trait};

use super::*;

/// Logs each call in the state, and does at each point what the metadata says.
pub(super) struct Told;

fn told(context: &mut Context, point: &str, line: String) -> Result<Flow> {
    context.state["log"] =
        format!("{}{line} ", context.state["log"].as_str().unwrap_or_default()).into();
    match context.metadata[point].as_str() {
        Some("wait") => Ok(Flow::Wait),
        Some("fail") => Err(Error::new(ErrorKind::Invalid, "on purpose")),
        _ => Ok(Flow::Continue),
    }
}

#[async_trait]
impl Hooks for Told {
    async fn session_start(&self, context: &mut Context) -> Result<Flow> {
        told(context, "start", "start".into())
    }

    async fn before_tool(&self, context: &mut Context, call: &ToolCall) -> Result<Verdict> {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
        told(context, "before", format!("before:{}", call.tool))?;
        Ok(match arguments["path"].as_str() {
            Some("change") => Verdict::Change(json!({ "path": "changed", "content": "" })),
            Some("deny") => Verdict::Deny("not that one".into()),
            Some(path) if path.starts_with("ask") => Verdict::Wait,
            _ => Verdict::Allow,
        })
    }

    async fn after_tool(
        &self,
        context: &mut Context,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> Result<Flow> {
        if result.text() == "secret" {
            result.parts = vec![Part::Text("redacted".into())];
        }
        told(context, "after", format!("after:{}", call.tool))
    }

    async fn session_end(&self, context: &mut Context, reason: Reason, turns: u32) -> Result<Flow> {
        told(context, "end", format!("end:{reason}:{turns}"))
    }
}

fn hooked(config: &str, answers: impl Into<Vec<Answer>>, metadata: Value) -> (Stage, Session) {
    let stage = Stage::with(
        World::new().file("s", "secret").configured(config, Held),
        script(answers),
        |sessions| sessions.hooks(Told),
    );
    let session = stage
        .sessions
        .session("main")
        .sandbox(&stage.sandbox)
        .metadata(metadata)
        .state(json!({ "log": "> " }));
    let session = Cell::wait(session.create()).unwrap();
    (stage, session)
}

fn log(session: &Session) -> String {
    info(session).state["log"].as_str().unwrap().trim().into()
}

#[test]
fn hooks_allow_change_deny_redact_and_keep_state() {
    let (stage, session) = hooked(
        "",
        [write("change", ""), write("deny", ""), call("read_file", json!({ "path": "s" }))],
        json!({}),
    );
    assert_eq!(run(&session, "go").reason, Reason::Completed);
    let writes = "before:write_file after:write_file ".repeat(2);
    assert_eq!(
        log(&session),
        format!("> start {writes}before:read_file after:read_file end:completed:4")
    );
    assert_eq!(
        (stage.read("changed"), stage.held(), &*stage.results()[2]),
        (String::new(), 1, "redacted")
    );
    assert_has!(stage.results()[1], "denied", "not that one");
}

#[test]
fn a_call_waits_for_approval_with_no_lock_and_across_a_restart() {
    let (stage, session) = hooked(
        "",
        [
            write("ask1", "").call("write_file", json!({ "path": "later", "content": "" })),
            write("ask2", ""),
            write("ask3", ""),
        ],
        json!({}),
    );
    let running = start(&session, "go");
    await_status(&session, Status::Waiting);
    stage.ok("write_file", json!({ "path": "/tmp/meanwhile", "content": "" }));
    assert_eq!(stage.held(), 0, "a later write waits too");
    running.abort();
    assert!(Cell::wait(running).is_err());

    let waiting = || info(&session).approvals.first().map(|approval| approval.call.id.clone());
    assert_has!(Cell::wait(session.approve("other")).unwrap_err(), "no call `other`");
    Cell::wait(session.decide(&waiting().unwrap(), Decision::approve().by("ada"))).unwrap();
    let running = Cell::spawn(session.run().into_future());
    eventually("the second waits", || waiting().is_some());
    Cell::wait(session.deny(&waiting().unwrap(), "too risky")).unwrap();
    eventually("the third waits", || waiting().is_some());
    Cell::wait(session.send("never mind")).unwrap();
    assert_eq!(
        (Cell::wait(running).unwrap().unwrap().reason, stage.held()),
        (Reason::Completed, 2)
    );
    assert_has!(stage.results()[2..].join("|"), "too risky|", "a new message");
    let decisions = events(&session).into_iter().filter_map(|event| match event {
        EventKind::Decided { approved, member, .. } => Some((approved, member)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(decisions), [(true, Some("ada".into())), (false, None)]);
    assert_eq!(
        (log(&session).matches("start").count(), log(&session).matches("before").count()),
        (1, 4)
    );
}

#[test]
fn any_hook_can_wait_for_a_message() {
    for (point, asked_by_then) in [("start", 0), ("after", 1), ("end", 2)] {
        let (stage, session) = hooked("", [write("a", "")], json!({ point: "wait" }));
        let running = start(&session, "go");
        await_status(&session, Status::Waiting);
        assert_eq!(stage.asked().len(), asked_by_then);
        Cell::wait(session.send("more")).unwrap();
        eventually("it has answered", || info(&session).turns == 2.max(asked_by_then as u64 + 1));
        assert_eq!(stage.asked()[asked_by_then].messages.last().unwrap().text(), "more");
        if point == "end" {
            await_status(&session, Status::Waiting);
            Cell::wait(session.cancel()).unwrap();
        }
        let reason = Cell::wait(running).unwrap().reason;
        assert_eq!(reason, if point == "end" { Reason::Cancelled } else { Reason::Completed });
    }
}

#[test]
fn a_wait_that_runs_out_cancels() {
    let (stage, session) =
        hooked("[sessions]\nwait = '100ms'", [write("ask", "")], json!({ "end": "wait" }));
    let outcome = run(&session, "go");
    assert_eq!((outcome.reason, stage.held()), (Reason::Cancelled, 0));
    assert_has!(outcome.error.unwrap(), "100ms", "`wait` under [sessions]");
    assert!(log(&session).ends_with("end:cancelled:1"));
}

#[test]
fn a_hook_that_fails_fails_the_run_and_lets_nothing_through() {
    for (point, end) in [
        ("start", "end:failed:0"),
        ("before", "end:failed:1"),
        ("after", "end:failed:1"),
        ("end", "after:write_file"),
    ] {
        let answer = call("read_file", json!({ "path": "s" }))
            .call("write_file", json!({ "path": "a", "content": "" }));
        let (stage, session) = hooked("", [answer], json!({ point: "fail" }));
        let outcome = run(&session, "go");
        assert_eq!((outcome.reason, stage.held()), (Reason::Failed, u64::from(point == "end")));
        assert_has!(outcome.error.unwrap(), point, "on purpose");
        assert!(log(&session).ends_with(end), "{}", log(&session));
        run(&session, "again");
        assert!(stage.asked().iter().flat_map(results).all(|result| result.text() != "secret"));
    }
}

#[test]
fn another_members_message_ends_no_wait_and_holds_up_none() {
    let (stage, session) = hooked("", [write("a", ""), write("b", "")], json!({ "after": "wait" }));
    let from = |member: &str, text: &str| Input::new(text).member(everything(member));
    let running = start(&session, from("a", "go"));
    await_status(&session, Status::Waiting);
    Cell::wait(session.send(from("b", "mine"))).unwrap();
    for turns in [1, 2] {
        eventually("it waits", || {
            (info(&session).status, info(&session).turns) == (Status::Waiting, turns)
        });
        Cell::wait(session.send(from("a", "on"))).unwrap();
    }
    Cell::wait(running).unwrap();
    assert_eq!(
        Vec::from_iter(stage.asked().iter().map(|asked| asked.messages.last().unwrap().text())),
        ["go", "on", "on", "mine"]
    );
}
