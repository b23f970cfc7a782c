//! Rules and hooks on the calls that a plugin or the shell makes.

use super::*;
use crate::mcp::catalog::{catalog, tool};

fn shell(line: &str) -> Answer {
    call("bash", json!({ "command": line }))
}

#[test]
fn hooks_allow_change_deny_and_redact_the_shells_calls() {
    let line = r#"for path in plain change deny ask; do
            tool write_file "{\"path\": \"$path\", \"content\": \"\"}" >/dev/null; echo -n "$? "
        done; ls | xargs; tool read_file '{"path": "s"}' | tr a-z A-Z"#;
    let (stage, session) = hooked("", [shell(line)], json!({}));
    assert_eq!(run(&session, "go").reason, Reason::Completed);
    assert_has!(
        stage.results()[0],
        "0 0 126 126 changed plain s\nREDACTED",
        "denied, and has not run: not that one",
        "needs approval, which a call inside another can't wait for; call it directly"
    );
    let writes = "before:write_file after:write_file ".repeat(4);
    assert_eq!(
        log(&session),
        format!(
            "> start before:bash {writes}before:read_file after:read_file after:bash end:completed:2"
        )
    );
}

#[test]
fn approve_holds_for_a_plugin_that_is_granted_the_tool_by_name() {
    let inner =
        json!([["call", "write_file", { "path": "a", "content": "" }], ["call", "tree", {}]]);
    let cell =
        World::new().file("s", "").hosted(Held, |host| host.grant("probe.tools=write_file,tree"));
    let stage = Stage::with(cell, script([call("run", json!({ "steps": inner }))]), |sessions| {
        sessions.agent(agent("main").approve(["write_file"]))
    });
    assert_eq!(run(&stage.session(), "go").reason, Reason::Completed);
    assert_has!(stage.results()[0], "Denied", "`write_file` has not run: it needs approval");
    assert_eq!(stage.results()[0].matches("Denied").count(), 1);
    assert_eq!(stage.held(), 0);
}

/// Does to the calls inside a call what the metadata says, and notes where each is.
struct Inner;

#[async_trait]
impl Hooks for Inner {
    async fn before_tool(&self, context: &mut Context, call: &ToolCall) -> Result<Verdict> {
        if let Some(outer) = context.outer_call.clone() {
            assert!(call.id.starts_with(&format!("{}.", outer.id)));
            tokio::task::yield_now().await;
            told(context, "before", format!("{}>{}", outer.tool, call.tool))?;
        }
        Ok(Verdict::Allow)
    }

    async fn after_tool(
        &self,
        context: &mut Context,
        _: &ToolCall,
        _: &mut ToolResult,
    ) -> Result<Flow> {
        if context.outer_call.is_none() {
            return Ok(Flow::Continue);
        }
        told(context, "after", "after".into())
    }
}

fn with_inner(answer: Answer, metadata: Value) -> (Stage, Session) {
    let cell = World::new().hosted(Held, |host| host.grant("probe.tools=*"));
    let stage = Stage::with(cell, script([answer]), |sessions| sessions.hooks(Inner));
    let session = stage.sessions.session("main").sandbox(&stage.sandbox).metadata(metadata);
    let session = Cell::wait(session.create()).unwrap();
    (stage, session)
}

const WRITE: &str =
    r#"echo >outer; tool write_file '{"path": "inner", "content": ""}'; echo $?; ls"#;

#[test]
fn a_hook_that_fails_inside_a_call_fails_the_run_and_the_call() {
    for point in ["before", "after"] {
        let (stage, session) = with_inner(shell(WRITE), json!({ point: "fail" }));
        let outcome = run(&session, "go");
        assert_eq!(outcome.reason, Reason::Failed);
        assert_has!(outcome.error.unwrap(), format!("{point}_tool failed: on purpose"));
        assert_eq!(stage.sh("ls"), "");
    }
}

#[test]
fn a_wait_after_a_call_inside_a_call_refuses_it() {
    let (stage, session) = with_inner(shell(WRITE), json!({ "after": "wait" }));
    assert_eq!(run(&session, "go").reason, Reason::Completed);
    assert_has!(
        stage.results()[0],
        "126\nouter\n",
        "`write_file` is withheld",
        "so call it directly"
    );
}

#[test]
fn a_wait_after_a_call_to_a_server_does_not_ask_for_that_call_again() {
    let web = Web::new(catalog(vec![tool("pay")]));
    let config =
        format!("connections.up.url = '{}'\nagents.main.mcp_servers = ['up']", web.url("/mcp"));
    let cell = World::new().configured(&config, Held);
    let stage =
        Stage::with(cell, script([shell("tool up__pay")]), |sessions| sessions.hooks(Inner));
    let session = stage.sessions.session("main").metadata(json!({ "after": "wait" }));
    run(&Cell::wait(session.create()).unwrap(), "go");
    assert_has!(
        stage.results()[0],
        "`up__pay` is withheld",
        "what it may have done elsewhere is not"
    );
}

#[test]
fn no_change_of_the_state_is_lost_at_any_depth_or_between_readers() {
    let tree = json!({ "steps": [["call", "tree", {}]] });
    let deeper = json!({ "steps": [["call", "look", tree]] });
    let (_stage, session) = with_inner(call("look", tree).call("look", deeper), json!({}));
    run(&session, "go");
    assert_eq!(log(&session), "look>tree after look>look look>tree after after");
}

/// Reads the sandbox and writes to it before each call inside a call.
struct Meddler(toolcell::Host, toolcell::Sandbox);

#[async_trait]
impl Hooks for Meddler {
    async fn before_tool(&self, context: &mut Context, _: &ToolCall) -> Result<Verdict> {
        let Self(host, sandbox) = self;
        if context.outer_call.is_some() {
            let read = toolcell::Call::new("read_file", json!({ "path": "s" }));
            context.state["read"] = host.call(sandbox, read).await?.text().into();
            let write = toolcell::Call::new("write_file", json!({ "path": "a", "content": "" }));
            context.state["write"] =
                host.call(sandbox, write).await.unwrap_err().to_string().into();
        }
        Ok(Verdict::Allow)
    }
}

#[test]
fn a_hook_inside_a_call_reads_the_sandbox_and_its_write_fails_without_waiting() {
    let cell = World::new().file("s", "secret").mount(Held);
    let hooks = Meddler(cell.host.clone(), cell.sandbox.clone());
    let stage = Stage::with(cell, script([shell("tool tree")]), |sessions| sessions.hooks(hooks));
    let session = stage.session();
    assert_eq!(run(&session, "go").reason, Reason::Completed);
    let state = info(&session).state;
    assert_eq!(state["read"], "secret");
    assert_has!(state["write"], "waits for this hook", "Context::outer_call");
}
