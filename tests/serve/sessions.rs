//! Sessions over REST.

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

const MESSAGES: &str = "POST /v1/sessions/talk/messages";

fn served(world: &World, provider: &Provider) -> Served {
    let mut command = command(
        world,
        "[server]\nmodels = ['openai/other']\ntenant_sessions = 1\n[agents.default]\nmodel = 'openai/test'\napprove = ['write_file']\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'\n\
         [[server.tokens]]\nsha256 = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'\ntenant = 'acme'\nmember = 'abc'\n\
         [members.abc]\nfiles = 'write'\ntools = ['grep']",
    );
    Served::start(
        world,
        command.env("OPENAI_BASE_URL", provider.base_url()).env("OPENAI_API_KEY", "test-key-0123"),
    )
}

fn await_status(served: &Served, status: &str) -> Value {
    let get = || served.bare(ACME, "GET /v1/sessions/talk").ok();
    eventually(status, || get()["status"] == status && get()["unread"] == 0);
    get()
}

/// The ids and types of a stream's events.
fn parse(stream: &str) -> Vec<(Option<u64>, String)> {
    let event = |line: &str| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok();
    stream
        .lines()
        .filter_map(event)
        .map(|event| (event["id"].as_u64(), event["type"].as_str().unwrap().into()))
        .collect()
}

#[test]
fn a_session_waits_for_approval_across_a_restart_and_its_events_resume() {
    let write = Reply::call("write_file", json!({ "path": "a", "content": "approved" }));
    let sneak = Reply::call(
        "bash",
        json!({ "command": r#"tool write_file '{"path":"a","content":"sneaked"}'"# }),
    );
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, [sneak, write]));
    let mut first = served(&world, &provider).with_box();
    first.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    let attachment =
        first.send(ACME, "POST /v1/attachments?file_name=notes.txt", &[], "hi").ok()["id"].take();
    let keyed = |text: &str| {
        first.send(
            ACME,
            MESSAGES,
            &[JSON, ("idempotency-key", "k")],
            json!({ "text": text, "attachments": [attachment] }).to_string(),
        )
    };
    let live = first.open(ACME, "GET /v1/sessions/talk/events", "", "");
    keyed("go").ok();
    let call = await_status(&first, "waiting")["approvals"][0]["call"]["id"].take();
    keyed("go").ok();
    assert_has!(keyed("other").fails(400, "invalid"), "another message");
    assert_eq!(first.bare(ACME, "GET /v1/sandboxes/box/file?path=a").text(), "private");
    first.json(ACME, "POST /v1/sessions", json!({ "id": "second" })).ok();
    assert_has!(
        first
            .json(ACME, "POST /v1/sessions/second/messages", json!({ "text": "go" }))
            .fails(429, "busy"),
        "tenant_sessions"
    );
    first.terminate();
    let before = parse(&rest(live));
    assert!(first.child.wait().unwrap().success() && !first.log().contains("drain"));

    let second = served(&world, &provider);
    let last = before.iter().filter_map(|(id, _)| *id).next_back().unwrap();
    let mut resumed = BufReader::new(second.open(
        ACME,
        "GET /v1/sessions/talk/events",
        &format!("last-event-id: {last}\r\n"),
        "",
    ))
    .lines()
    .map(Result::unwrap);
    resumed.next();
    second
        .json(
            READER,
            "POST /v1/sessions/talk/approvals",
            json!({ "call_id": call, "approved": true }),
        )
        .fails(403, "denied");
    second
        .json(
            ACME,
            "POST /v1/sessions/talk/approvals",
            json!({ "call_id": call, "approved": true }),
        )
        .ok();
    let after =
        parse(&Vec::from_iter(resumed.take_while(|line| !line.contains("\"ended\""))).join("\n"));
    assert!(after.contains(&(None, "text".into())), "{after:?}");
    let mut all = parse(&second.bare(ACME, "GET /v1/sessions/talk/events?follow=false").text());
    assert_eq!(all.pop().unwrap().1, "ended");
    assert_eq!(Vec::from_iter(before.into_iter().chain(after).filter(|(id, _)| id.is_some())), all);
    assert_eq!(all.iter().filter(|(_, kind)| kind == "message").count(), 1);
    assert_eq!(second.bare(ACME, "GET /v1/sandboxes/box/file?path=a").text(), "approved");
    assert_has!(provider.messages(), "notes.txt");

    second.json(ACME, "POST /v1/sessions/talk/fork", json!({ "id": "copy", "turn": 1 })).ok();
    assert_eq!(second.bare(ACME, "GET /v1/sandboxes/copy/file?path=a").text(), "private");
}

#[test]
fn a_cancelled_session_stays_so_until_it_is_resumed_and_models_are_the_operators_choice() {
    let (world, provider) =
        (World::new(), Provider::new(Api::OpenAi, [Reply::Stall(String::new())]));
    let served = served(&world, &provider);
    served.json(ACME, "POST /v1/sessions", json!({ "id": "talk" })).ok();
    assert_has!(
        served
            .json(ACME, MESSAGES, json!({ "text": "go", "model": "openai/dear" }))
            .fails(403, "denied"),
        "`models`"
    );
    served.json(ACME, MESSAGES, json!({})).fails(400, "invalid");
    for text in ["go", "and this"] {
        served.json(ACME, MESSAGES, json!({ "text": text, "model": "openai/other" })).ok();
        eventually("the model is asked", || provider.bodies().len() == 1);
    }
    served.bare(ACME, "POST /v1/sessions/talk/cancel").ok();
    eventually("the run is over", || {
        served.bare(LOCAL, "GET /metrics").text().contains("toolcell_sessions 0")
    });
    assert_eq!(
        (await_status(&served, "cancelled")["turns"].as_u64(), provider.bodies().len()),
        (Some(0), 1)
    );
    served.bare(ACME, "POST /v1/sessions/talk/resume").ok();
    assert_eq!(await_status(&served, "completed")["usage"]["output"], 2);
    assert_eq!(provider.bodies()[1]["model"], "other");
    eventually("it can be removed", || served.bare(ACME, "DELETE /v1/sessions/talk").status == 204);
}

#[test]
fn a_subagent_needs_its_callers_approvals_which_show_at_the_top() {
    let replies = [
        Reply::call("helper", json!({ "prompt": "x" })),
        Reply::call("write_file", json!({ "path": "a", "content": "" })),
    ];
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, replies));
    let served = served(&world, &provider).with_box();
    served.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    served.bare(ACME, "POST /v1/sessions/talk/resume").fails(400, "invalid");
    served.json(ACME, MESSAGES, json!({ "text": "go" })).ok();
    let approval = await_status(&served, "waiting")["approvals"][0].take();
    served.bare(ACME, "DELETE /v1/sessions/talk").fails(409, "conflict");
    let decide = |token| {
        served.json(
            token,
            &format!("POST /v1/sessions/{}/approvals", approval["session"].as_str().unwrap()),
            json!({ "call_id": approval["call"]["id"], "approved": false }),
        )
    };
    assert_has!(decide("abc").fails(403, "denied"), "may not call `write_file`");
    decide(ACME).ok();
    await_status(&served, "completed");
    assert_eq!(served.bare(ACME, "GET /v1/sandboxes/box/file?path=a").text(), "private");

    let mut following =
        served.open(ACME, "GET /v1/sessions/talk/events", "connection: close\r\n", "");
    following.read_exact(&mut [0]).unwrap();
    eventually("it can be removed", || served.bare(ACME, "DELETE /v1/sessions/talk").status == 204);
    assert_has!(rest(following), "\r\n0\r\n\r\n");
}

#[test]
fn a_server_that_has_not_taken_the_message_shows_its_events_too() {
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, [Reply::call("tree", "{}")]));
    let (one, other) = (served(&world, &provider).with_box(), served(&world, &provider));
    one.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    let mut lines = BufReader::new(other.open(ACME, "GET /v1/sessions/talk/events", "", ""))
        .lines()
        .map(Result::unwrap);
    assert_has!(lines.next().unwrap(), "200");
    one.json(ACME, MESSAGES, json!({ "text": "go" })).ok();
    let stream =
        Vec::from_iter(lines.take_while(|line| !line.contains(r#""type":"ended""#))).join("\n");
    let types = Vec::from_iter(parse(&stream).into_iter().map(|(_, kind)| kind)).join(" ");
    // Processes that share only a state directory share only what is saved.
    let expected = if in_cluster() {
        "message started answer calling result text answer"
    } else {
        "message started answer result answer"
    };
    assert_eq!(types, expected);
}
