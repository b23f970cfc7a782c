//! Other MCP servers' tools.

mod programs;
mod protocol;

use super::*;

fn staged(url: &str, answer: Answer) -> Stage {
    let config = format!(
        "[connections.up]\nurl = '{url}'\nheaders = {{ Authorization = 'Bearer ${{callback:token}}' }}\n[agents.main]\nmcp_servers = ['up']"
    );
    let cell = World::new().with_config(&config).hosted(Held, |host| {
        host.secrets(async |wanted| Some(format!("token-of-{}", wanted.member?)))
    });
    let model = move |asked: &Asked| {
        if asked.messages.last().unwrap().text() == "go" { answer.clone() } else { say("done") }
    };
    Stage::with(cell, model, |sessions| sessions)
}

fn offers(stage: &Stage) -> usize {
    stage.last().tools.iter().filter(|tool| tool.name().starts_with("up__")).count()
}

/// Of a run that completes.
fn notices(session: &Session, input: impl Into<Input>) -> String {
    let notices = Arc::new(Mutex::new(String::new()));
    let own = Arc::clone(&notices);
    let run = session.run().message(input).on_event(move |event| {
        if let EventKind::Notice { text, .. } = event.kind {
            *own.lock().unwrap() += &text;
        }
    });
    assert_eq!(Cell::wait(run.into_future()).unwrap().reason, Reason::Completed);
    notices.lock().unwrap().clone()
}

#[test]
fn a_real_server_is_called_with_each_turns_own_credentials() {
    for form in ["json", "sse"] {
        let python = target_dir().join("clients/python/bin/python");
        let server = Server::new(python.to_str().unwrap(), |command, port, _| {
            command
                .arg(repository().join("tests/sessions/upstream.py"))
                .args([&port.to_string(), form]);
        });
        let calls = call("up__whoami", json!({}))
            .call("up__picture", "{}")
            .call("up__divide", r#"{"by":"2"}"#)
            .call("up__divide", r#"{"by":0}"#);
        let stage = staged(&format!("http://127.0.0.1:{}/mcp", server.port), calls);
        let session = stage.session();
        Cell::wait(session.send(Input::new("go").member(everything("a")))).unwrap();
        assert_eq!(run(&session, Input::new("go").member(everything("b"))).turns, 4);
        let results = results(&stage.last());
        assert!(
            results[0].text().starts_with("a sent") && results[4].text().starts_with("b sent"),
            "{results:?}"
        );
        assert!(!format!("{results:?}").contains("token-of"), "secrets are masked");
        assert!(
            matches!(&results[1].parts[..], [Part::File(file)] if file.media_type == "image/png")
        );
        assert_eq!((results[2].text(), results[3].is_error, offers(&stage)), ("3".into(), true, 3));

        assert_has!(notices(&session, "go"), "there is no secret `token` for `local`");
        assert_eq!(offers(&stage), 0);
        run(&session, Input::new("go").member(Member::new("c").tools(["*"])));
        assert_eq!(offers(&stage), 0);
        assert_has!(stage.results().pop().unwrap(), "no tool named");
    }
}

/// Speaks only 2025-11-25, and ties a session to the credentials that opened it.
fn older_server(request: &Request, wire: &mut dyn Wire) -> std::io::Result<()> {
    let header = |name: &str| request.headers.lines().find_map(|line| line.strip_prefix(name));
    let (message, owner) = (
        serde_json::from_slice::<Value>(&request.body).unwrap_or_default(),
        header("authorization: Bearer token-of-").unwrap(),
    );
    let result = match message["method"].as_str() {
        Some("initialize") => {
            json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": { "name": "old", "version": "1" } })
        }
        _ if header("mcp-session-id: ") != Some(owner) => {
            return wire.reply(400, "", b"no session");
        }
        Some("tools/list") => {
            json!({ "tools": [{ "name": "pay.now", "inputSchema": { "type": "object" } }, { "name": "hang", "inputSchema": { "type": "object" } }] })
        }
        Some("tools/call") if message["params"]["name"] == "hang" => {
            return wire.read(&mut [0]).map(drop);
        }
        _ => return wire.reply(202, "", b""),
    };
    let body = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string();
    wire.reply(
        200,
        &format!("content-type: application/json\r\nmcp-session-id: {owner}\r\n"),
        body.as_bytes(),
    )
}

#[test]
fn two_members_never_share_a_client_and_each_is_closed() {
    let web = Web::new(older_server);
    let stage = staged(&web.url("/mcp/"), say("hi"));
    let session = stage.session();
    for member in ["a", "b", "a"] {
        Cell::wait(session.send(Input::new("go").member(everything(member)))).unwrap();
    }
    Cell::wait(session.run().into_future()).unwrap();
    let count = |sign: &str| {
        web.seen()
            .iter()
            .filter(|request| {
                request.method == sign || String::from_utf8_lossy(&request.body).contains(sign)
            })
            .count()
    };
    assert_eq!((offers(&stage), count("\"initialize\""), count("tools/list")), (2, 2, 3));
    eventually("both sessions are ended", || count("DELETE") == 2);
    assert!(web.seen().iter().all(|request| ["/mcp/", ""].contains(&&*request.target)));
}

#[test]
fn an_agent_that_names_some_of_a_servers_tools_gets_no_others() {
    let web = Web::new(older_server);
    for (tools, count) in
        [(["grep", "glob"], 2), (["grep", "up__hang"], 1), (["grep", "up__pay.now"], 1)]
    {
        let stage = Stage::with(staged(&web.url("/mcp"), say("hi")).cell, script([]), |sessions| {
            sessions.agent(agent("main").tools(tools))
        });
        run(&stage.session(), Input::new("go").member(everything("a")));
        assert_eq!(offers(&stage), count);
    }
}

#[test]
fn a_guard_follows_a_tool_that_is_renamed() {
    let web = Web::new(older_server);
    let pay = |asked: &Asked| {
        let renamed = asked.tools.iter().find(|tool| tool.name().starts_with("up__pay_now_"));
        call(renamed.unwrap().name(), json!({}))
    };
    let stage = Stage::with(staged(&web.url("/mcp"), say("hi")).cell, pay, |sessions| {
        sessions.agent(agent("main").approve(["up__pay.now"]))
    });
    let session = stage.session();
    let running = start(
        &session,
        Input::new("go").member(Member::new("a").tools(["up__pay.now"]).connections(["up"])),
    );
    await_status(&session, Status::Waiting);
    Cell::wait(session.cancel()).unwrap();
    Cell::wait(running).unwrap();
    assert!(!web.seen().iter().any(is_call));
}

fn is_call(request: &Request) -> bool {
    String::from_utf8_lossy(&request.body).contains("tools/call")
}

#[test]
fn a_rule_that_names_none_of_a_servers_tools_fails_the_run() {
    let web = Web::new(older_server);
    for main in [agent("main").approve(["up__hnag"]), agent("main").tools(["up__hnag"])] {
        let cell = staged(&web.url("/mcp"), say("hi")).cell;
        let stage = Stage::with(cell, script([]), |sessions| sessions.agent(main));
        let outcome = run(&stage.session(), Input::new("go").member(everything("a")));
        assert_eq!((outcome.reason, stage.asked().len()), (Reason::Failed, 0));
        assert_has!(outcome.error.unwrap(), "lists no tool `up__hnag`", "did you mean `up__hang`");
    }
}

#[test]
fn a_server_gets_every_digit_of_an_integer() {
    let (web, arguments) = (Web::new(older_server), r#"{"n":123456789012345678901234567890}"#);
    let stage = staged(&web.url("/mcp"), Answer::new().call("up__hang", arguments));
    let session = stage.session();
    let running = start(&session, Input::new("go").member(everything("a")));
    eventually("the call arrives", || web.seen().iter().any(is_call));
    Cell::wait(session.cancel()).unwrap();
    Cell::wait(running).unwrap();
    let sent = String::from_utf8(web.seen().into_iter().find(is_call).unwrap().body).unwrap();
    assert_has!(sent, &format!(r#""arguments":{arguments}"#));
    assert_eq!(sent.matches("arguments").count(), 1, "{sent}");
}

#[test]
fn a_call_that_is_cut_off_is_not_made_again() {
    let web = Web::new(older_server);
    let stage = staged(&web.url("/mcp"), call("up__hang", json!({})));
    let session = stage.session();
    let calls = || {
        web.seen()
            .iter()
            .filter(|request| String::from_utf8_lossy(&request.body).contains("tools/call"))
            .count()
    };
    let running = start(&session, Input::new("go").member(everything("a")));
    eventually("the call arrives", || calls() == 1);
    running.abort();
    Cell::wait(session.run().into_future()).unwrap();
    assert_has!(stage.results()[0], "interrupted");
    assert_eq!(calls(), 1);
}

#[test]
fn a_server_that_fails_is_left_out_with_a_notice() {
    let web = Web::new(|_, wire| wire.reply(401, "", b"bad token-of-a"));
    let stage = staged(&web.url("/mcp"), say("hi"));
    let notices = notices(&stage.session(), Input::new("go").member(everything("a")));
    assert_eq!(offers(&stage), 0);
    assert_has!(notices, "`up` is left out of this turn: HTTP 401");
    assert!(!notices.contains("token-of-a"));
}
