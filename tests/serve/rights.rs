//! Whose rights a turn has, and what one member's agent can see of another's.

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

const ALICE: &str = "TOKEN_OF_ALICE_0123";
const BOB: &str = "TOKEN_OF_BOB_012345";

/// Alice's rights beyond files are given. Bob has every tool, and no connection.
fn serve(world: &World, provider: &Provider, api: &Web, alice: Option<&str>) -> Served {
    let member = |name: &str, token: &str, rights: &str| {
        format!(
            "[[server.tokens]]\nenv = '{token}'\ntenant = 'acme'\nmember = '{name}'\n\
             [members.{name}]\nfiles = 'write'\n{rights}\n"
        )
    };
    let config = format!(
        "[agents.default]\nmodel = 'openai/test'\nsubagents = ['helper']\napprove = ['glob']\n\
         [agents.helper]\nprompt = 'Help.'\n\
         [plugins.fetch]\nconnections = ['api']\n[connections.api]\nurl = '{}'\n{}{}",
        api.url("/"),
        member("bob", BOB, "tools = ['*']\nstores = ['*']"),
        alice.map(|rights| member("alice", ALICE, rights)).unwrap_or_default(),
    );
    let mut command = command(world, &config);
    command.envs([(ALICE, ALICE), (BOB, BOB), ("OPENAI_API_KEY", "test-key-0123")]);
    // In a cluster, a worker is started anew when its variables change.
    command.env("RIGHTS_OF_ALICE", alice.unwrap_or_default());
    Served::start(world, command.env("OPENAI_BASE_URL", provider.base_url()))
}

const CONNECTED: Option<&str> = Some("tools = ['*']\nstores = ['*']\nconnections = ['api']");

fn api() -> Web {
    Web::new(|_, wire| wire.reply(200, "", b"reached"))
}

fn fetch() -> Reply {
    Reply::call("fetch", json!({ "url": "connection://api/" }))
}

fn stall() -> Reply {
    Reply::Stall(String::new())
}

impl Served {
    /// Makes a session that Alice and Bob share, and sends it a message.
    fn begin(&self, token: &str, session: &str) {
        self.json(token, "POST /v1/sessions", json!({ "id": session })).ok();
        self.share(token, session);
        self.say(token, session);
    }

    /// Shares a session and its sandbox with everyone, for writing.
    fn share(&self, token: &str, session: &str) {
        let sandbox =
            self.bare(token, &format!("GET /v1/sessions/{session}")).ok()["sandbox"].take();
        let sandbox = sandbox.as_str().unwrap();
        for thing in [format!("sessions/{session}"), format!("sandboxes/{sandbox}")] {
            let shares = json!({ "shared": { "*": "write" } });
            self.json(token, &format!("PATCH /v1/{thing}/ownership"), shares).ok();
        }
    }

    fn say(&self, token: &str, session: &str) {
        self.json(token, &format!("POST /v1/sessions/{session}/messages"), json!({ "text": "go" }))
            .ok();
    }

    fn wait_until(&self, session: &str, status: &str) -> Value {
        let get = || self.bare(ACME, &format!("GET /v1/sessions/{session}")).ok();
        eventually(status, || {
            let now = get();
            now["status"] == status && now["unread"] == 0
        });
        get()
    }
}

#[test]
fn a_fork_goes_on_with_the_rights_of_whoever_resumes_it() {
    let provider = Provider::answering(Api::OpenAi, |request| {
        let messages = request["messages"].as_array().unwrap();
        match messages.iter().filter(|message| message["role"] == "assistant").count() {
            0 => Reply::call("tree", "{}"),
            1 => fetch(),
            _ => Reply::text("done"),
        }
    });
    let (world, api) = (World::new(), api());
    let served = serve(&world, &provider, &api, CONNECTED);
    served.begin(ALICE, "talk");
    served.wait_until("talk", "completed");
    assert_eq!(api.count(), 1);

    for (token, fork, said) in
        [(BOB, "his", "the member `bob` may not"), (ALICE, "hers", "reached")]
    {
        served.json(BOB, "POST /v1/sessions/talk/fork", json!({ "id": fork, "turn": 1 })).ok();
        served.share(BOB, fork);
        served.bare(token, &format!("POST /v1/sessions/{fork}/resume")).ok();
        served.wait_until(fork, "completed");
        assert_has!(provider.messages(), said);
    }
    assert_eq!(api.count(), 2);
}

#[test]
fn an_unread_message_lends_a_fork_no_rights() {
    let provider = Provider::new(Api::OpenAi, [stall(), fetch()]);
    let (world, api) = (World::new(), api());
    let served = serve(&world, &provider, &api, CONNECTED);
    served.begin(ALICE, "talk");
    eventually("the model is asked", || provider.bodies().len() == 1);
    served.json(BOB, "POST /v1/sessions/talk/fork", json!({ "id": "copy" })).ok();
    served.say(BOB, "copy");
    served.wait_until("copy", "completed");
    assert_has!(provider.messages(), "the member `bob` may not");
    assert_eq!(api.count(), 0);
}

#[test]
fn a_message_that_is_sent_again_does_not_resume_a_fork() {
    let replies = [Reply::text("hello"), Reply::call("tree", "{}"), Reply::text("done"), fetch()];
    let provider = Provider::new(Api::OpenAi, replies);
    let (world, api) = (World::new(), api());
    let served = serve(&world, &provider, &api, CONNECTED);
    let send_once = |session: &str| {
        let route = format!("POST /v1/sessions/{session}/messages");
        served.send(BOB, &route, &[JSON, ("idempotency-key", "k")], r#"{"text":"hi"}"#).ok();
    };
    served.json(BOB, "POST /v1/sessions", json!({ "id": "talk" })).ok();
    served.share(BOB, "talk");
    send_once("talk");
    served.wait_until("talk", "completed");
    served.say(ALICE, "talk");
    served.wait_until("talk", "completed");
    served.json(BOB, "POST /v1/sessions/talk/fork", json!({ "id": "copy", "turn": 2 })).ok();
    send_once("copy");
    eventually("nothing runs", || served.log().contains("no message to answer"));
    assert_eq!((provider.bodies().len(), api.count()), (3, 0));
}

#[test]
fn a_cancelled_task_goes_on_with_the_rights_of_whoever_resumes_it() {
    let provider = Provider::new(Api::OpenAi, [stall(), fetch()]);
    let (world, api) = (World::new(), api());
    let served = serve(&world, &provider, &api, CONNECTED);
    served.begin(ALICE, "talk");
    eventually("the model is asked", || provider.bodies().len() == 1);
    served.bare(BOB, "POST /v1/sessions/talk/cancel").ok();
    served.wait_until("talk", "cancelled");
    served.bare(BOB, "POST /v1/sessions/talk/resume").ok();
    served.wait_until("talk", "completed");
    assert_has!(provider.messages(), "the member `bob` may not");
    assert_eq!(api.count(), 0);
}

#[test]
fn a_killed_task_and_its_subagent_go_on_with_the_rights_of_whoever_resumes_them() {
    let delegate = Reply::call("helper", json!({ "prompt": "fetch it" }));
    let provider =
        Provider::new(Api::OpenAi, [delegate, stall(), fetch(), Reply::text("done"), fetch()]);
    let (world, api) = (World::new(), api());
    let first = serve(&world, &provider, &api, CONNECTED);
    first.begin(ALICE, "talk");
    eventually("the subagent asks the model", || provider.bodies().len() == 2);
    drop(first);
    // As in a restored backup, where no server takes it up by itself.
    std::fs::remove_dir_all(world.home.join("served")).unwrap();

    let second = serve(&world, &provider, &api, CONNECTED);
    second.bare(BOB, "POST /v1/sessions/talk/resume").ok();
    second.wait_until("talk", "completed");
    assert_has!(provider.bodies()[3], "the member `bob` may not");
    assert_has!(provider.bodies()[5], "the member `bob` may not");
    assert_eq!(api.count(), 0);
}

#[test]
fn a_task_that_a_restart_resumes_has_only_the_rights_that_its_sender_has_by_then() {
    for (later, said) in [
        (CONNECTED, "reached"),
        (Some("tools = ['*']"), "the member `alice` may not"),
        (None, "there is no tool named `fetch`"),
    ] {
        let provider = Provider::new(Api::OpenAi, [stall(), fetch()]);
        let (world, api) = (World::new(), api());
        let first = serve(&world, &provider, &api, CONNECTED);
        first.begin(ALICE, "talk");
        eventually("the model is asked", || provider.bodies().len() == 1);
        drop(first);

        serve(&world, &provider, &api, later).wait_until("talk", "completed");
        assert_has!(provider.messages(), said);
        assert_eq!(api.count(), usize::from(later == CONNECTED));
    }
}

#[test]
fn a_task_that_waits_has_only_the_rights_that_its_sender_has_by_then() {
    for (later, said) in [
        (CONNECTED, "reached"),
        (Some("tools = ['*']"), "the member `alice` may not"),
        (None, "there is no tool named `fetch`"),
    ] {
        let guarded = Reply::call("glob", json!({ "pattern": "*" }));
        let provider = Provider::new(Api::OpenAi, [guarded, fetch()]);
        let (world, api) = (World::new(), api());
        let first = serve(&world, &provider, &api, CONNECTED);
        first.begin(ALICE, "talk");
        let call = first.wait_until("talk", "waiting")["approvals"][0]["call"]["id"].take();
        drop(first);

        let second = serve(&world, &provider, &api, later);
        let approval = json!({ "call_id": call, "approved": true });
        second.json(BOB, "POST /v1/sessions/talk/approvals", approval).ok();
        second.wait_until("talk", "completed");
        let events = second.bare(BOB, "GET /v1/sessions/talk/events?follow=false").text();
        assert_has!(events, r#""approved":true,"member":"bob""#);
        assert_has!(provider.messages(), said);
        assert_eq!(api.count(), usize::from(later == CONNECTED));
    }
}

#[test]
fn a_sandbox_has_its_own_stores_unless_it_asks_to_share() {
    let world = World::new();
    let served = Served::new(&world, "");
    let make = |new: Value| served.json(ACME, "POST /v1/sandboxes", new).ok();
    let call = |sandbox: &str, tool: &str, arguments: Value| {
        let body = json!({ "tool": tool, "arguments": arguments });
        served.json(ACME, &format!("POST /v1/sandboxes/{sandbox}/calls"), body).ok().to_string()
    };
    let knows =
        |sandbox| call(sandbox, "store_list", json!({ "store": "memory" })).contains("diary");
    let project = make(json!({ "name": "hers" }))["project"].as_str().unwrap().to_owned();
    call("hers", "store_put", json!({ "store": "memory", "key": "diary", "value": 1 }));
    make(json!({ "name": "his" }));
    make(json!({ "name": "shared", "project": project }));
    assert_eq!(["hers", "his", "shared"].map(knows), [true, false, true]);
    served.bare(ACME, &format!("GET /v1/stores/memory/entry?key=diary&project={project}")).ok();

    served.bare(ACME, "DELETE /v1/sandboxes/hers").ok();
    make(json!({ "name": "hers" }));
    assert!(!knows("hers"), "a later sandbox of that name starts empty");
}

#[test]
fn a_session_without_a_sandbox_gets_one_that_is_its_own_and_is_kept() {
    let replies = [
        Reply::call("write_file", json!({ "path": "a", "content": "kept text" })),
        Reply::call("store_put", json!({ "store": "memory", "key": "diary", "value": 1 })),
        Reply::text("done"),
        Reply::call("read_file", json!({ "path": "a" })),
        Reply::text("done"),
        Reply::call("store_list", json!({ "store": "memory" })),
    ];
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, replies));
    let served = serve(&world, &provider, &api(), CONNECTED);
    let last_result = || provider.messages().as_array().unwrap().last().unwrap()["content"].clone();
    served.begin(ALICE, "talk");
    assert_eq!(served.wait_until("talk", "completed")["sandbox"], "talk");
    served.say(ALICE, "talk");
    served.wait_until("talk", "completed");
    assert_has!(last_result(), "kept text");

    eventually("it can be removed", || served.bare(ACME, "DELETE /v1/sessions/talk").status == 204);
    assert_eq!(served.bare(ALICE, "GET /v1/sandboxes/talk/file?path=a").text(), "kept text");
    served.begin(BOB, "talk");
    assert_ne!(served.wait_until("talk", "completed")["sandbox"], "talk");
    assert!(!last_result().to_string().contains("diary"), "{}", last_result());

    let create = |new: Value| served.json(ACME, "POST /v1/sessions", new);
    create(json!({ "id": "talk" })).fails(409, "already_exists");
    assert_has!(create(json!({ "id": "a b" })).fails(400, "invalid"), "can't name a session");
    create(json!({ "agent": "nobody" })).fails(400, "invalid");
    create(json!({ "sandbox": "talk", "project": "p" })).fails(400, "invalid");
    create(json!({ "project": "toolcell:telegram" })).fails(403, "denied");
    let sandboxes = served.bare(ACME, "GET /v1/sandboxes").ok();
    assert_eq!(sandboxes["items"].as_array().unwrap().len(), 2, "a refusal leaves no sandbox");
    create(json!({ "id": "team", "project": "p" })).ok();
    assert_eq!(served.bare(ACME, "GET /v1/sandboxes/team").ok()["project"], "p");
}

#[test]
fn only_its_uploader_and_the_tenant_can_look_an_attachment_up() {
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, []));
    let served = serve(&world, &provider, &api(), CONNECTED);
    for (uploader, query) in [(ALICE, ""), (ALICE, "&conversation=c"), (ACME, "&conversation=c")] {
        let upload = format!("POST /v1/attachments?file_name=salaries.csv{query}");
        let id = served.send(uploader, &upload, &[], "private").ok()["id"].take();
        for token in [ALICE, BOB, ACME] {
            let got = served.bare(token, &format!("GET /v1/attachments/{}", id.as_str().unwrap()));
            assert_eq!(
                got.status,
                if [uploader, ACME].contains(&token) { 200 } else { 404 },
                "{}",
                got.text()
            );
        }
    }
}
