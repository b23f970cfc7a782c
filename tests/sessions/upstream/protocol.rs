//! What a server may answer, and what a model is shown of it.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use toolcell_agent::{Context, Flow, Hooks, ToolCall, Verdict, async_trait};

use super::*;
use crate::mcp::catalog::{catalog, tool};

fn unfinished(version: &str, calls: Answer) -> (Server, Stage) {
    let python = target_dir().join("clients/python/bin/python");
    let server = Server::new(python.to_str().unwrap(), |command, port, _| {
        command.arg(repository().join("tests/sessions/upstream/unfinished.py"));
        command.args([&port.to_string(), version]);
    });
    let stage = staged(&format!("http://127.0.0.1:{}/mcp", server.port), calls);
    run(&stage.session(), Input::new("go").member(everything("a")));
    (server, stage)
}

#[test]
fn a_call_is_sent_again_with_the_servers_state_and_its_instructions_are_in_the_prompt() {
    let calls = call("up__count", json!({ "to": 3 })).call("up__ask", "{}");
    let (_server, stage) = unfinished("new", calls);
    assert_eq!(stage.results()[0], "reached 3");
    assert!(results(&stage.last())[1].is_error);
    assert_has!(stage.results()[1], "the MCP server `up`", "roots");
    let system = stage.last().system.unwrap();
    assert_has!(system, "You are main.\n\n<mcp_servers>", r#""server":"up""#, "Be patient.");
    assert_eq!(system.matches("</mcp_servers>").count(), 1);
}

#[test]
fn a_stream_that_the_server_closes_is_resumed() {
    let (_server, stage) = unfinished("old", call("up__poll", json!({})));
    assert_eq!(stage.results(), ["runs: 1, resumed: True"]);
}

#[test]
fn structured_content_is_shown_unless_the_text_has_it() {
    let web = Web::new(catalog(vec![tool("answer")]));
    let text = |text: &str| json!({ "type": "text", "text": text });
    let cases = [
        (json!([text("Found 1.")]), json!({ "ids": [7] }), "Found 1.\n{\"ids\":[7]}"),
        (json!([text("Found 1.")]), json!({ "result": [7] }), "Found 1.\n{\"result\":[7]}"),
        (json!([text("7")]), json!({ "celsius": 7 }), "7\n{\"celsius\":7}"),
        (json!([]), json!({ "result": [] }), "{\"result\":[]}"),
        (
            json!([text("{ \"b\": 1, \"a\": 2 }")]),
            json!({ "a": 2, "b": 1 }),
            "{ \"b\": 1, \"a\": 2 }",
        ),
        (json!([text("a file")]), json!({ "content": "a file" }), "a file"),
        (json!([text("1"), text("two")]), json!({ "result": [1, "two"] }), "1\ntwo"),
    ];
    let mut calls = Answer::new();
    for (content, structured, _) in &cases {
        let result = json!({ "content": content, "structuredContent": structured });
        calls = calls.call("up__answer", json!({ "result": result }));
    }
    let failure =
        json!({ "content": [text("No.")], "structuredContent": { "code": 4 }, "isError": true });
    let stage = staged(&web.url("/mcp"), calls.call("up__answer", json!({ "result": failure })));
    run(&stage.session(), Input::new("go").member(everything("a")));
    assert_eq!(stage.results()[..cases.len()], cases.map(|(.., shown)| shown));
    assert_eq!(stage.results().pop().unwrap(), "No.\n{\"code\":4}");
}

#[test]
fn an_argument_with_a_name_that_providers_refuse_has_an_alias() {
    let long = "x".repeat(70);
    let text = json!({ "type": "string" });
    let properties = json!({
        "$filter": text, "$top": { "type": "integer" }, "_top": text, &long: text, "id": { "type": "integer" },
        "mail": { "type": "string", "pattern": "^(?!\\.).*$" },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["$filter"] });
    let web = Web::new(catalog(vec![json!({ "name": "query", "inputSchema": schema })]));
    let model = |asked: &Asked| {
        let schema = asked.tools.last().unwrap().input_schema();
        let names = Vec::from_iter(schema["properties"].as_object().unwrap().keys());
        let arguments = format!(
            r#"{{"{}":"a","{}":"2","{}":"b","{}":"c","id":123456789012345678901234567890}}"#,
            names[0], names[1], names[2], names[3]
        );
        if turn(asked) == 0 { Answer::new().call("up__query", arguments) } else { say("done") }
    };
    let stage = Stage::with(staged(&web.url("/mcp"), say("")).cell, model, |sessions| sessions);
    run(&stage.session(), Input::new("go").member(everything("a")));

    let schema = stage.last().tools.last().unwrap().input_schema().clone();
    for name in schema["properties"].as_object().unwrap().keys() {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        assert!(is_plain && name.len() <= 64, "{name}");
    }
    assert_eq!(schema["required"], json!(["_filter"]));
    assert_eq!(schema["properties"]["_filter"]["description"], "Stands for `$filter`.");
    assert_has!(
        stage.results()[0],
        format!(
            r#"{{"$filter":"a","$top":2,"_top":"b","{long}":"c","id":123456789012345678901234567890}}"#
        )
    );
}

/// Denies the calls whose `$filter` is `all`, and withholds the results of those that have none.
struct FilterGuard;

fn filter_of(call: &ToolCall) -> Value {
    serde_json::from_str::<Value>(&call.arguments).unwrap()["$filter"].take()
}

#[async_trait]
impl Hooks for FilterGuard {
    async fn before_tool(&self, _: &mut Context, call: &ToolCall) -> toolcell::Result<Verdict> {
        Ok(if filter_of(call) == "all" { Verdict::Deny("too wide".into()) } else { Verdict::Allow })
    }

    async fn after_tool(
        &self,
        _: &mut Context,
        call: &ToolCall,
        result: &mut ToolResult,
    ) -> toolcell::Result<Flow> {
        if filter_of(call).is_null() {
            result.parts = vec![Part::Text("withheld".into())];
        }
        Ok(Flow::Continue)
    }
}

#[test]
fn hooks_see_an_argument_under_its_own_name() {
    let schema = json!({ "type": "object", "properties": { "$filter": { "type": "string" } } });
    let web = Web::new(catalog(vec![json!({ "name": "query", "inputSchema": schema })]));
    let answers = ["all", "some"].map(|filter| call("up__query", json!({ "_filter": filter })));
    let cell = staged(&web.url("/mcp"), say("")).cell;
    let stage = Stage::with(cell, script(answers), |sessions| sessions.hooks(FilterGuard));
    run(&stage.session(), Input::new("go").member(everything("a")));
    assert_has!(stage.results()[0], "too wide");
    assert_has!(stage.results()[1], r#"{"$filter":"some"}"#);
    assert_eq!(web.seen().into_iter().filter(is_call).count(), 1);
}

fn numbered(count: usize) -> Web {
    Web::new(catalog((0..count).map(|number| tool(&format!("t{number:03}"))).collect()))
}

#[test]
fn tools_past_128_are_found_and_called_under_their_own_rules() {
    let large = numbered(200);
    let small = numbered(3);
    let config = format!(
        "connections.large.url = '{}'\nconnections.small.url = '{}'\n\
         [agents.main]\nmcp_servers = ['large', 'small']\napprove = ['large__t199']",
        large.url("/mcp"),
        small.url("/mcp")
    );
    let deferred = |name: &str, arguments: Value| {
        call("call_deferred_tool", json!({ "name": name, "arguments": arguments }))
    };
    let answers = [
        call("find_deferred_tools", json!({})),
        call("find_deferred_tools", json!({ "query": "T150" })),
        deferred("large__t150", json!({ "n": 1 })),
        call("bash", json!({ "command": "tool large__t151" })),
        deferred("call_deferred_tool", json!({ "name": "large__t199" })),
        deferred("large__t199", json!({})),
    ];
    let cell = World::new().configured(&config, Held);
    let stage = Stage::with(cell, script(answers), |sessions| sessions);
    let session = stage.session();
    let running = start(&session, "go");
    await_status(&session, Status::Waiting);
    let waiting = info(&session).approvals.remove(0).call;
    assert_eq!(waiting.tool, "large__t199");
    assert_eq!(large.seen().into_iter().filter(is_call).count(), 2);
    Cell::wait(session.approve(&waiting.id)).unwrap();
    assert_eq!(Cell::wait(running).unwrap().reason, Reason::Completed);

    let results = stage.results();
    assert_eq!(results[0].matches("large__t").count(), 200);
    assert_has!(results[1], "large__t150", "input_schema");
    assert_has!(results[2], r#""name":"t150""#, r#""arguments":{"n":1}"#);
    assert_has!(results[3], r#""name":"t151""#);
    assert_has!(results[4], "must be that of another tool");
    assert_has!(results[5], r#""name":"t199""#);
    let tools = stage.last().tools;
    let count = |prefix| tools.iter().filter(|tool| tool.name().starts_with(prefix)).count();
    assert_eq!([count("small__"), count("large__")], [3, 0]);
}

#[test]
fn no_api_refuses_odd_names_or_many_tools() {
    let schema = json!({ "type": "object", "properties": { "$filter": { "type": "string" } } });
    let odd = Web::new(catalog(vec![json!({ "name": "query", "inputSchema": schema })]));
    let many = numbered(200);
    let config = format!(
        "connections.odd.url = '{}'\nconnections.many.url = '{}'\nagents.default.mcp_servers = ['odd', 'many']",
        odd.url("/mcp"),
        many.url("/mcp")
    );
    for api in Api::ALL {
        let replies = [
            Reply::call("odd__query", json!({ "_filter": "a" })),
            Reply::call("call_deferred_tool", json!({ "name": "many__t199" })),
        ];
        let provider = Provider::new(api, replies);
        provider.run(&World::new().with_config(&config), &["go"]).ok();
        assert_has!(provider.messages(), r#"{\"$filter\":\"a\"}"#, r#"\"name\":\"t199\""#);
    }
}

#[test]
fn a_request_holds_128_tools_and_no_more() {
    let shown = |count: usize| {
        let web = numbered(count);
        let stage = staged(&web.url("/mcp"), say("hi"));
        let notices = notices(&stage.session(), Input::new("go").member(everything("a")));
        (stage.last().tools.len(), notices)
    };
    let (own, _) = shown(0);
    assert_eq!(shown(128 - own), (128, String::new()));
    let (count, notices) = shown(129 - own);
    assert_eq!(count, own + 2);
    assert_has!(notices, "up to 128 tools", "find_deferred_tools");
}

#[test]
fn the_prefix_stays_while_a_server_shuffles_its_tools_or_fails() {
    let is_down = Arc::new(AtomicBool::new(false));
    let is_reversed = AtomicBool::new(false);
    let web = Web::new({
        let is_down = Arc::clone(&is_down);
        move |request, wire| {
            if is_down.load(SeqCst) {
                return wire.reply(503, "", b"away");
            }
            let mut tools = vec![tool("a"), tool("b")];
            let is_listing = String::from_utf8_lossy(&request.body).contains("tools/list");
            if is_listing && is_reversed.fetch_not(SeqCst) {
                tools.reverse();
            }
            catalog(tools)(request, wire)
        }
    });
    let stage = staged(&web.url("/mcp"), call("up__a", json!({})));
    let session = stage.session();
    let mut told = Vec::new();
    for down in [false, true, false] {
        is_down.store(down, SeqCst);
        told.push(notices(&session, Input::new("go").member(everything("a"))));
    }
    let prefixes = Vec::from_iter(
        stage.asked().iter().map(|asked| format!("{:?} {:?}", asked.system, asked.tools)),
    );
    assert_eq!(prefixes, vec![prefixes[0].clone(); 6]);
    assert_has!(prefixes[0], "up__a", "up__b", "Use a first.");
    assert_eq!(
        Vec::from_iter(results(&stage.last()).iter().map(|result| result.is_error)),
        [false, true, false]
    );
    assert_has!(stage.results()[1], "`up` can't be reached, so the call was not made: HTTP 503");
    assert_has!(told[1], "`up` keeps the tools that it last listed");

    is_down.store(true, SeqCst);
    run(&session, Input::new("hello").member(everything("b")));
    assert_eq!(offers(&stage), 0, "one member's listing is not another's");
}

#[test]
fn a_server_that_hangs_holds_up_one_turn_and_not_each() {
    let web = Web::new(|_, wire| wire.read(&mut [0]).map(drop));
    let config = format!(
        "limits.http_timeout = '5s'\nconnections.up.url = '{}'\nagents.main.mcp_servers = ['up']",
        web.url("/mcp")
    );
    let answers = [call("tree", json!({})), call("tree", json!({}))];
    let cell = World::new().configured(&config, Held);
    let stage = Stage::with(cell, script(answers), |sessions| sessions);
    assert_has!(notices(&stage.session(), "go"), "`up` is left out", "limits.http_timeout");
    assert_eq!([stage.asked().len(), web.count()], [3, 1]);
    assert_has!(notices(&stage.session(), "go"), "`up` is left out");
    assert_eq!(web.count(), 1, "nor does it hold up the next run");
}

#[test]
fn a_server_is_told_the_tenant_and_the_member_if_there_is_one() {
    let web = Web::new(catalog(vec![tool("a")]));
    let config = format!(
        "[connections.up]\nurl = '{}'\ntenant_header = 'X-Tenant'\nmember_header = 'X-Member'\n\
         [agents.main]\nmcp_servers = ['up']",
        web.url("/mcp")
    );
    let cell = World::new().configured(&config, Held);
    let stage = Stage::with(cell, script([call("up__a", json!({}))]), |sessions| sessions);
    let headers = || web.seen().into_iter().rfind(is_call).unwrap().headers;

    run(&stage.session(), "go");
    assert_has!(headers(), "x-tenant: local\n");
    assert!(!headers().contains("x-member"));

    let acme = stage.sessions.tenant("acme").unwrap();
    let session = Cell::wait(acme.session("main").create()).unwrap();
    run(&session, Input::new("go").member(everything("Zoë\r\nx: y")));
    assert_has!(headers(), "x-tenant: acme\n", "x-member: Zo%C3%AB%0D%0Ax:%20y\n");
}

#[test]
fn the_shell_calls_the_tools_that_its_turn_has_and_no_others() {
    let mut reader = tool("read");
    reader["annotations"] = json!({ "readOnlyHint": true });
    let web = Web::new(catalog(vec![reader, tool("write"), tool("pay"), tool("other")]));
    let script_line = r#"tool up__write '{"n": 1}' | jq -c .params.arguments
        for name in pay other; do tool up__$name; echo $?; done; tool | grep -o 'up__[a-z]*' | xargs"#;
    let from_reader = json!([["call", "up__read", {}], ["call", "up__write", {}]]);
    let answers = [
        call("bash", json!({ "command": script_line })),
        call("look", json!({ "steps": from_reader })),
    ];
    let config = format!("connections.up.url = '{}'", web.url("/mcp"));
    let cell = World::new().with_config(&config).hosted(Held, |host| host.grant("probe.tools=*"));
    let main = agent("main")
        .mcp_servers(["up"])
        .tools(["bash", "look", "up__read", "up__write", "up__pay"])
        .approve(["up__pay"]);
    let stage = Stage::with(cell, script(answers), |sessions| sessions.agent(main));
    run(&stage.session(), "go");
    let results = stage.results();
    assert_has!(results[0], "{\"n\":1}\n126\n127\nup__pay up__read up__write\n", "needs approval");
    assert_has!(
        results[1],
        "tools/call",
        "`look` is declared read-only, and `up__write` may write"
    );
    assert_eq!(web.seen().into_iter().filter(is_call).count(), 2);
}

#[test]
fn a_list_of_tools_is_bounded_over_all_its_pages() {
    let listed = |count: usize| {
        let wordy = |number| {
            let mut tool = tool(&format!("t{number}"));
            tool["description"] = "x".repeat(100 << 10).into();
            tool
        };
        let web = Web::new(catalog((0..count).map(wordy).collect()));
        let config = format!("mcp.servers = ['up']\nconnections.up.url = '{}'", web.url("/mcp"));
        World::new().with_config(&config).cli(&["call", "up__t0"])
    };
    assert_has!(listed(80).ok(), "tools/call");
    assert_has!(listed(85).fails(1), "its list of tools is over 8 MiB");
}

#[test]
fn an_answer_far_over_the_limit_is_not_read_to_its_end() {
    let web = Web::new(|request, wire| {
        if is_call(request) {
            return wire.reply(200, "content-type: application/json\r\n", &vec![b' '; 20 << 20]);
        }
        catalog(vec![tool("a")])(request, wire)
    });
    let config = format!(
        "limits.result = '1MiB'\nmcp.servers = ['up']\nconnections.up.url = '{}'",
        web.url("/mcp")
    );
    let ran = World::new().with_config(&config).cli(&["call", "up__a"]);
    assert_has!(ran.fails(1), "its answer is far larger than `limits.result`");
}
