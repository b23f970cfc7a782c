//! Things have owners: what one user of a tenant reaches of another's.

use std::cell::Cell as Counter;

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

/// Two users of the tenant `acme`, and a model whose first step in each task waits for approval.
struct Office {
    served: Served,
    alice: String,
    bob: String,
    provider: Provider,
    world: World,
    made: Counter<u32>,
}

fn serve(world: &World, provider: &Provider) -> Served {
    let mut command =
        command(world, "[agents.default]\nmodel = 'openai/test'\napprove = ['read_file']");
    command.env("OPENAI_BASE_URL", provider.base_url()).env("OPENAI_API_KEY", "test-key-0123");
    Served::start(world, &mut command)
}

fn token(served: &Served, tenant: &str, new: Value) -> String {
    let made = served.json(ADMIN, &format!("POST /v1/tenants/{tenant}/tokens"), new).ok();
    made["token"].as_str().unwrap().into()
}

impl Office {
    fn new() -> Self {
        let provider = Provider::answering(Api::OpenAi, |request| {
            if request["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
                Reply::text("done")
            } else {
                Reply::call("read_file", json!({ "path": "a" }))
            }
        });
        let world = World::new();
        let served = serve(&world, &provider);
        for tenant in ["acme", "rival"] {
            served.json(ADMIN, "POST /v1/tenants", json!({ "name": tenant })).ok();
        }
        let alice = token(&served, "acme", json!({ "user": "alice" }));
        let bob = token(&served, "acme", json!({ "user": "bob" }));
        Self { served, alice, bob, provider, world, made: 0.into() }
    }

    fn new_name(&self) -> String {
        self.made.set(self.made.get() + 1);
        format!("thing{}", self.made.get())
    }

    /// Makes a sandbox that has the file `a`, in a project of the same name.
    fn sandbox(&self, token: &str) -> String {
        let name = self.new_name();
        let new = json!({ "name": name, "project": name, "files": { "a": "private" } });
        self.served.json(token, "POST /v1/sandboxes", new).ok();
        name
    }

    /// Makes a session in a sandbox of the same name.
    fn session(&self, token: &str) -> String {
        let name = self.sandbox(token);
        self.served.json(token, "POST /v1/sessions", json!({ "id": name, "sandbox": name })).ok();
        name
    }

    fn attachment(&self, token: &str) -> String {
        let made = self.served.send(token, "POST /v1/attachments?file_name=a", &[], "private").ok();
        made["id"].as_str().unwrap().into()
    }

    /// Makes a project whose store `memory` has the key `k`.
    fn project(&self, token: &str) -> String {
        let name = self.new_name();
        let route = format!("PUT /v1/stores/memory/entry?key=k&project={name}");
        self.served.json(token, &route, json!({ "value": "private" })).ok();
        name
    }

    fn say(&self, token: &str, session: &str) -> Got {
        let route = format!("POST /v1/sessions/{session}/messages");
        self.served.json(token, &route, json!({ "text": "go" }))
    }

    fn await_status(&self, session: &str, status: &str) -> Value {
        let get = || self.served.bare(ACME, &format!("GET /v1/sessions/{session}")).ok();
        eventually(status, || get()["status"] == status);
        get()
    }

    /// Approves the call that a session comes to wait for, and waits for the session's end.
    fn approve(&self, token: &str, session: &str) {
        let call = self.await_status(session, "waiting")["approvals"][0]["call"]["id"].take();
        let route = format!("POST /v1/sessions/{session}/approvals");
        self.served.json(token, &route, json!({ "call_id": call, "approved": true })).ok();
        self.await_status(session, "completed");
    }

    /// `thing` is a path beneath `/v1`, such as `sandboxes/box`.
    fn change(&self, token: &str, thing: &str, change: Value) -> Got {
        self.served.json(token, &format!("PATCH /v1/{thing}/ownership"), change)
    }

    /// Has Alice share a thing with Bob, and with nobody else.
    fn share(&self, thing: &str, access: &str) {
        self.change(&self.alice, thing, json!({ "shared": { "bob": access } })).ok();
    }

    fn mcp(&self, token: &str, path: &str, tool: &str, arguments: Value) -> Got {
        let params = json!({ "name": tool, "arguments": arguments });
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        self.served.send(token, &format!("POST {path}"), &MCP_HEADERS, body.to_string())
    }

    fn list(&self, token: &str, route: &str) -> Vec<Value> {
        self.served.bare(token, route).ok()["items"].as_array().unwrap().clone()
    }
}

const MCP_HEADERS: [(&str, &str); 3] = [
    JSON,
    ("accept", "application/json, text/event-stream"),
    ("mcp-protocol-version", "2025-11-25"),
];

/// Whom a route serves.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Rule {
    /// The owner of the thing that it names, and those who have a share for reading.
    Read,
    /// The owner, and those who have a share for writing.
    Write,
    /// The owner alone.
    Owner,
    /// Anyone, with only what they reach.
    List,
    /// Anyone. What it makes is theirs.
    Create,
    /// Anyone in the tenant who has the ref.
    Spill,
    WhoAmI,
    DefaultMcp,
    Admin,
}

/// A new route needs a line here. Before you add it, think about who else could ask.
fn rule_of(route: &str) -> Rule {
    match route {
        "GET /v1/sandboxes/{sandbox}"
        | "GET /v1/sandboxes/{sandbox}/revisions"
        | "GET /v1/sandboxes/{sandbox}/diff"
        | "GET /v1/sandboxes/{sandbox}/file"
        | "GET /v1/sandboxes/{sandbox}/tools"
        | "GET /v1/sandboxes/{sandbox}/ownership"
        | "POST /v1/sandboxes/{sandbox}/fork"
        | "POST /v1/sandboxes/{sandbox}/calls"
        | "POST /v1/sandboxes/{sandbox}/exec"
        | "POST /sandboxes/{sandbox}/mcp"
        | "GET /v1/stores/{store}/entries"
        | "GET /v1/stores/{store}/entry"
        | "GET /v1/projects/{project}/ownership"
        | "GET /v1/attachments/{attachment}"
        | "GET /v1/attachments/{attachment}/ownership"
        | "GET /v1/sessions/{session}"
        | "GET /v1/sessions/{session}/events"
        | "GET /v1/sessions/{session}/ownership"
        | "POST /v1/sessions/{session}/fork" => Rule::Read,
        "PUT /v1/sandboxes/{sandbox}/file"
        | "POST /v1/sandboxes/{sandbox}/snapshot"
        | "POST /v1/sandboxes/{sandbox}/rewind"
        | "PUT /v1/stores/{store}/entry"
        | "DELETE /v1/stores/{store}/entry"
        | "POST /v1/sessions/{session}/messages"
        | "POST /v1/sessions/{session}/approvals"
        | "POST /v1/sessions/{session}/resume"
        | "POST /v1/sessions/{session}/cancel" => Rule::Write,
        "DELETE /v1/sandboxes/{sandbox}"
        | "DELETE /v1/sessions/{session}"
        | "PATCH /v1/sandboxes/{sandbox}/ownership"
        | "PATCH /v1/sessions/{session}/ownership"
        | "PATCH /v1/attachments/{attachment}/ownership"
        | "PATCH /v1/projects/{project}/ownership" => Rule::Owner,
        "GET /v1/sandboxes" | "GET /v1/sessions" => Rule::List,
        "POST /v1/sandboxes" | "POST /v1/sessions" | "POST /v1/attachments" => Rule::Create,
        "GET /v1/spills/{spill}" => Rule::Spill,
        "GET /v1/whoami" => Rule::WhoAmI,
        "POST /mcp" => Rule::DefaultMcp,
        "GET /v1/tenants"
        | "POST /v1/tenants"
        | "GET /v1/tenants/{tenant}"
        | "DELETE /v1/tenants/{tenant}"
        | "PUT /v1/tenants/{tenant}/grants"
        | "PUT /v1/tenants/{tenant}/connections/{connection}"
        | "DELETE /v1/tenants/{tenant}/connections/{connection}"
        | "GET /v1/tenants/{tenant}/tokens"
        | "POST /v1/tenants/{tenant}/tokens"
        | "DELETE /v1/tenants/{tenant}/tokens/{token}"
        | "GET /v1/tenants/{tenant}/usage"
        | "GET /v1/tenants/{tenant}/export"
        | "GET /metrics" => Rule::Admin,
        _ => panic!("this test does not know whom `{route}` serves; add it to `rule_of`"),
    }
}

/// A request that would succeed, about something that Alice has just made.
struct Attempt {
    route: String,
    body: Value,
    /// What must be shared for someone else to make the request.
    things: Vec<String>,
}

impl Attempt {
    fn new(office: &Office, template: &str) -> Self {
        let alice = &office.alice;
        let (kind, name) = if template.contains("{sandbox}") {
            ("sandboxes", office.sandbox(alice))
        } else if template.contains("{session}") {
            ("sessions", office.session(alice))
        } else if template.contains("{attachment}") {
            ("attachments", office.attachment(alice))
        } else {
            ("projects", office.project(alice))
        };
        let mut things = vec![format!("{kind}/{name}")];
        let mut route = template.replace("{store}", "memory");
        for parameter in ["{sandbox}", "{session}", "{attachment}", "{project}"] {
            route = route.replace(parameter, &name);
        }
        let await_call = || {
            office.say(alice, &name).ok();
            office.await_status(&name, "waiting")["approvals"][0]["call"]["id"].take()
        };
        let mut body = json!({});
        match template.rsplit('/').next().unwrap() {
            "file" => route += "?path=a",
            "events" => route += "?follow=false",
            "entries" => route += &format!("?project={name}"),
            "entry" => {
                route += &format!("?key=k&project={name}");
                body = json!({ "value": 1 });
            }
            "fork" if kind == "sessions" => things.push(format!("sandboxes/{name}")),
            "fork" => body = json!({ "name": office.new_name() }),
            "rewind" => body = json!({ "revision": 0 }),
            "calls" => body = json!({ "tool": "read_file", "arguments": { "path": "a" } }),
            "exec" => body = json!({ "command": "cat a" }),
            "mcp" => body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }),
            "ownership" => body = json!({ "shared": { "carol": "read" } }),
            "messages" => body = json!({ "text": "go" }),
            "approvals" => body = json!({ "call_id": await_call(), "approved": true }),
            "resume" | "cancel" => _ = await_call(),
            _ => {}
        }
        Self { route, body, things }
    }

    fn by(&self, office: &Office, token: &str) -> Got {
        office.served.send(token, &self.route, &MCP_HEADERS, self.body.to_string())
    }
}

/// `outsiders` are tokens of another tenant.
fn check_route_of_one_thing(office: &Office, route: &str, rule: Rule, outsiders: [&str; 2]) {
    let attempt = Attempt::new(office, route);
    let refusal = attempt.by(office, &office.bob).fails(404, "not_found");
    assert!(!refusal.contains("alice"), "the refusal names the owner: {refusal}");
    for outsider in outsiders {
        // In another tenant the project's name is free, and names a store that is empty.
        let got = attempt.by(office, outsider);
        match route {
            "GET /v1/stores/{store}/entries" => assert_eq!(got.ok()["items"], json!([])),
            "PUT /v1/stores/{store}/entry" => {
                got.ok();
                let read = attempt.route.replace("PUT", "GET");
                assert_eq!(office.served.bare(&office.alice, &read).ok()["value"], "private");
            }
            _ => _ = got.fails(404, "not_found"),
        }
    }
    attempt.by(office, &office.alice).ok();
    Attempt::new(office, route).by(office, ACME).ok();
    for (access, allows) in [("read", Rule::Read), ("write", Rule::Write)] {
        let attempt = Attempt::new(office, route);
        for thing in &attempt.things {
            office.share(thing, access);
        }
        let got = attempt.by(office, &office.bob);
        if rule <= allows {
            got.ok();
        } else {
            got.fails(403, "denied");
        }
    }
}

#[test]
fn every_route_is_walked_as_the_owner_another_user_and_another_tenant() {
    let office = Office::new();
    let served = &office.served;
    let alice = office.alice.as_str();
    let bob = office.bob.as_str();
    // The same name in another tenant is another user.
    let namesake = token(served, "rival", json!({ "user": "alice" }));
    let outsiders = [&*namesake, RIVAL];
    for route in access::routes(served, &[]) {
        println!("{route}");
        match rule_of(&route) {
            rule @ (Rule::Read | Rule::Write | Rule::Owner) => {
                check_route_of_one_thing(&office, &route, rule, outsiders);
            }
            Rule::List => {
                let name = office.session(alice);
                let lists = |token: &str| {
                    let items = office.list(token, &format!("{route}?limit=1000"));
                    items.iter().any(|item| item["name"] == *name || item["id"] == *name)
                };
                assert!(lists(alice) && lists(ACME));
                assert!(!lists(bob) && !outsiders.into_iter().any(lists));
                office.share(&format!("{}/{name}", &route["GET /v1/".len()..]), "read");
                assert!(lists(bob));
            }
            Rule::Create => {
                let query = if route.ends_with("attachments") { "?file_name=a" } else { "" };
                let made = served.json(alice, &format!("{route}{query}"), json!({})).ok();
                let name = made["id"].as_str().or(made["name"].as_str()).unwrap();
                let get = format!("{}/{name}/ownership", route.replace("POST", "GET"));
                assert_eq!(
                    served.bare(alice, &get).ok(),
                    json!({ "owner": "alice", "shared": {} })
                );
                for other in [bob, outsiders[0], outsiders[1]] {
                    served.bare(other, &get).fails(404, "not_found");
                }
            }
            Rule::Spill => {
                let seq = json!({ "command": "seq 20000" });
                let call = json!({ "tool": "bash", "arguments": seq, "for_model": true });
                let calls = format!("POST /v1/sandboxes/{}/calls", office.sandbox(alice));
                let output = served.json(alice, &calls, call).ok();
                let (_, id) = output["spill"].as_str().unwrap().split_once('/').unwrap();
                let get = route.replace("{spill}", id);
                for insider in [alice, bob] {
                    assert_has!(served.bare(insider, &get).text(), "19999");
                }
                for outsider in outsiders {
                    served.bare(outsider, &get).fails(404, "not_found");
                }
            }
            Rule::WhoAmI => {
                for (token, tenant, user) in
                    [(alice, "acme", "alice"), (bob, "acme", "bob"), (&*namesake, "rival", "alice")]
                {
                    let expected = json!({ "tenant": tenant, "user": user, "member": null });
                    assert_eq!(served.bare(token, &route).ok(), expected);
                }
            }
            Rule::DefaultMcp => {
                let file = json!({ "path": "a", "content": "private" });
                office.mcp(alice, "/mcp", "write_file", file).ok();
                let read =
                    |token| office.mcp(token, "/mcp", "read_file", json!({ "path": "a" })).ok();
                assert_has!(read(alice), "private");
                for other in [bob, outsiders[0], outsiders[1]] {
                    assert_eq!(read(other)["result"]["isError"], true);
                }
            }
            Rule::Admin => {
                let route = route.replace("{tenant}", "acme").replace(['{', '}'], "");
                for token in [alice, bob, outsiders[0], outsiders[1]] {
                    served.json(token, &route, json!({})).fails(403, "denied");
                }
            }
        }
    }
}

#[test]
fn a_share_for_reading_lets_no_call_write_and_ends_when_it_is_taken_back() {
    let office = Office::new();
    let served = &office.served;
    let alice = office.alice.as_str();
    let bob = office.bob.as_str();
    let name = office.sandbox(alice);
    let thing = format!("sandboxes/{name}");
    let file = format!("GET /v1/{thing}/file?path=a");
    let write_in_every_way = || {
        let arguments = json!({ "path": "a", "content": "his" });
        let call = json!({ "tool": "write_file", "arguments": arguments });
        served.json(bob, &format!("POST /v1/{thing}/calls"), call);
        office.mcp(bob, &format!("/{thing}/mcp"), "write_file", arguments);
        served.json(
            bob,
            &format!("POST /v1/{thing}/exec"),
            json!({ "command": "printf '!' >> a" }),
        );
    };
    office.share(&thing, "read");
    write_in_every_way();
    assert_eq!(served.bare(bob, &file).text(), "private");
    office.share(&thing, "write");
    write_in_every_way();
    assert_eq!(served.bare(alice, &file).text(), "his!");

    office.change(alice, &thing, json!({ "shared": { "*": "read" } })).ok();
    served.bare(READER, &file).ok();
    office.change(alice, &thing, json!({ "shared": {} })).ok();
    let hidden = served.bare(bob, &file).fails(404, "not_found");
    served.bare(alice, &format!("DELETE /v1/{thing}")).ok();
    assert_eq!(served.bare(bob, &file).fails(404, "not_found"), hidden);
}

#[test]
fn a_projects_stores_come_with_neither_a_shared_sandbox_nor_its_fork() {
    let office = Office::new();
    let served = &office.served;
    let alice = office.alice.as_str();
    let bob = office.bob.as_str();
    let name = office.sandbox(alice);
    let call = |token: &str, sandbox: &str, tool: &str, arguments: Value| {
        let body = json!({ "tool": tool, "arguments": arguments });
        served.json(token, &format!("POST /v1/sandboxes/{sandbox}/calls"), body).text()
    };
    let knows = |token: &str, sandbox: &str| {
        call(token, sandbox, "store_get", json!({ "store": "memory", "key": "k" }))
            .contains("diary")
    };
    call(alice, &name, "store_put", json!({ "store": "memory", "key": "k", "value": "diary" }));
    office.share(&format!("sandboxes/{name}"), "write");
    let fork = format!("POST /v1/sandboxes/{name}/fork");
    assert_eq!(served.json(bob, &fork, json!({ "name": "his" })).ok()["owner"], "bob");
    served.json(alice, &fork, json!({ "name": "hers" })).ok();
    assert!(knows(alice, &name) && knows(alice, "hers"));
    assert!(!knows(bob, &name) && !knows(bob, "his"));
    served.bare(alice, "GET /v1/sandboxes/his").fails(404, "not_found");
    served.bare(bob, "GET /v1/sandboxes/hers").fails(404, "not_found");
    for route in ["POST /v1/sandboxes", "POST /v1/sessions"] {
        served.json(bob, route, json!({ "project": name })).fails(404, "not_found");
    }
    office.share(&format!("projects/{name}"), "write");
    assert!(knows(bob, &name));

    served.json(alice, "PUT /v1/stores/memory/entry?key=k", json!({ "value": 1 })).ok();
    served.bare(alice, "GET /v1/stores/memory/entry?key=k").ok();
    served.bare(bob, "GET /v1/stores/memory/entry?key=k").fails(404, "not_found");
}

#[test]
fn what_has_no_owner_stays_visible_until_the_tenant_assigns_it() {
    let office = Office::new();
    let served = &office.served;
    let alice = office.alice.as_str();
    let bob = office.bob.as_str();
    let session = office.session(ACME);
    let project = office.project(ACME);
    for (thing, look) in [
        (format!("sessions/{session}"), format!("GET /v1/sessions/{session}")),
        (format!("sandboxes/{session}"), format!("GET /v1/sandboxes/{session}")),
        (
            format!("projects/{project}"),
            format!("GET /v1/stores/memory/entry?key=k&project={project}"),
        ),
    ] {
        served.bare(bob, &look).ok();
        office.change(bob, &thing, json!({ "owner": "bob" })).fails(403, "denied");
        office.change(ACME, &thing, json!({ "owner": "" })).fails(400, "invalid");
        office.change(ACME, &thing, json!({ "owner": "alice" })).ok();
        served.bare(alice, &look).ok();
        served.bare(bob, &look).fails(404, "not_found");
        office.change(alice, &thing, json!({ "owner": "bob" })).fails(403, "denied");
        office.share(&thing, "read");
        let returned = office.change(ACME, &thing, json!({ "owner": null })).ok();
        assert_eq!(returned, json!({ "owner": null, "shared": {} }));
        served.bare(READER, &format!("GET /v1/{thing}/ownership")).ok();
    }

    // A session that is open to all is no way into a sandbox that is not.
    office.change(ACME, &format!("sandboxes/{session}"), json!({ "owner": "alice" })).ok();
    office.say(bob, &session).fails(404, "not_found");
    office.say(alice, &session).ok();
}

#[test]
fn a_tenants_token_acts_for_a_user_and_no_other_token_does() {
    let office = Office::new();
    let served = &office.served;
    let alice = office.alice.as_str();
    let bob = office.bob.as_str();
    let acting = |token: &str, user: &str, route: &str| {
        served.send(token, route, &[JSON, ("toolcell-user", user)], r#"{"name":"hers"}"#)
    };
    assert_eq!(acting(ACME, "alice", "POST /v1/sandboxes").ok()["owner"], "alice");
    served.bare(alice, "GET /v1/sandboxes/hers").ok();
    acting(ACME, "bob", "GET /v1/sandboxes/hers").fails(404, "not_found");
    acting(RIVAL, "alice", "GET /v1/sandboxes/hers").fails(404, "not_found");
    for token in [bob, READER] {
        acting(token, "alice", "GET /v1/sandboxes/hers").fails(403, "denied");
    }
    for name in ["", "*"] {
        acting(ACME, name, "GET /v1/sandboxes").fails(400, "invalid");
    }
    assert_eq!(served.bare(READER, "GET /v1/whoami").ok()["user"], "reader");
    let made = ["tenant", "token", "acme", "--user", "alice", "--config", "../config.toml"];
    served.bare(office.world.cli(&made).ok().trim(), "GET /v1/sandboxes/hers").ok();
}

#[test]
fn a_member_who_only_reads_posts_into_no_session_but_their_own() {
    let office = Office::new();
    let hers = office.session(&office.alice);
    office.say(READER, &hers).fails(404, "not_found");
    let shares = json!({ "shared": { "reader": "write" } });
    office.change(&office.alice, &format!("sessions/{hers}"), shares).ok();
    office.say(READER, &hers).fails(403, "denied");
    office.say(READER, &office.session(ACME)).fails(403, "denied");
    assert!(office.provider.bodies().is_empty());
    office.served.json(READER, "POST /v1/sessions", json!({ "id": "own" })).ok();
    office.say(READER, "own").ok();
    office.await_status("own", "waiting");
}

#[test]
fn a_session_reaches_its_sandbox_as_its_owner_does_also_after_a_restart() {
    let mut office = Office::new();
    let alice = office.alice.clone();
    let bob = office.bob.clone();
    let hers = office.session(&alice);
    office.share(&format!("sessions/{hers}"), "write");
    office.say(&bob, &hers).ok();
    office.approve(&bob, &hers);
    assert_has!(office.provider.messages(), "private");

    let lent = office.sandbox(&alice);
    let new = json!({ "id": "his", "sandbox": lent });
    office.served.json(&bob, "POST /v1/sessions", new.clone()).fails(404, "not_found");
    office.share(&format!("sandboxes/{lent}"), "read");
    office.served.json(&bob, "POST /v1/sessions", new).ok();
    office.say(&bob, "his").ok();
    let call = office.await_status("his", "waiting")["approvals"][0]["call"]["id"].take();
    office.change(&alice, &format!("sandboxes/{lent}"), json!({ "shared": {} })).ok();
    office.served.child.kill().unwrap();
    office.served = serve(&office.world, &office.provider);
    let approval = json!({ "call_id": call, "approved": true });
    for token in [&*bob, ACME] {
        let got = office.served.json(token, "POST /v1/sessions/his/approvals", approval.clone());
        got.fails(404, "not_found");
    }
    office.served.bare(&alice, "GET /v1/sessions/his").fails(404, "not_found");
}

#[test]
fn a_stream_of_events_ends_with_its_share() {
    let office = Office::new();
    let session = office.session(&office.alice);
    let thing = format!("sessions/{session}");
    office.share(&thing, "read");
    let route = format!("GET /v1/{thing}/events");
    let mut stream = office.served.open(&office.bob, &route, "connection: close\r\n", "");
    stream.set_read_timeout(Some(std::time::Duration::from_secs(10))).unwrap();
    stream.read_exact(&mut [0]).unwrap();
    office.change(&office.alice, &thing, json!({ "shared": {} })).ok();
    assert_has!(rest(stream), "200 OK", "\r\n0\r\n\r\n");
}

#[test]
fn users_of_one_role_share_no_idempotency_key_and_no_attachment() {
    let office = Office::new();
    let served = &office.served;
    let name = office.sandbox(ACME);
    let route = format!("POST /v1/sandboxes/{name}/exec");
    let body = json!({ "command": "printf '!' >> a; cat a" }).to_string();
    let append = |token: &str| {
        served.send(token, &route, &[JSON, ("idempotency-key", "k")], body.clone()).ok()["stdout"]
            .take()
    };
    let tokens = [&*office.alice, &office.alice, &office.bob, ACME, &office.bob];
    assert_eq!(
        tokens.map(append),
        ["private!", "private!", "private!!", "private!!!", "private!!"]
    );

    let carol = token(served, "acme", json!({ "user": "carol", "member": "reader" }));
    let upload = |token: &str| {
        served.send(token, "POST /v1/attachments?file_name=a&source=same", &[], token).ok()["id"]
            .take()
    };
    let hers = upload(&carol);
    assert_ne!(upload(READER), hers);
    served.json(READER, "POST /v1/sessions", json!({ "id": "talk" })).ok();
    let message = json!({ "text": "go", "attachments": [hers] });
    served.json(READER, "POST /v1/sessions/talk/messages", message).fails(404, "not_found");
}

#[test]
fn a_page_is_full_however_much_of_others_lies_between() {
    let office = Office::new();
    let mut his = Vec::new();
    for _ in 0..3 {
        his.push(office.session(&office.bob));
        office.session(&office.alice);
        office.session(&office.alice);
    }
    for (list, field, expected) in [("sandboxes", "name", [0, 1, 2]), ("sessions", "id", [2, 1, 0])]
    {
        let first = office.served.bare(&office.bob, &format!("GET /v1/{list}?limit=2")).ok();
        let next = format!("GET /v1/{list}?limit=2&cursor={}", first["next"].as_str().unwrap());
        let mut items = first["items"].as_array().unwrap().clone();
        items.extend(office.list(&office.bob, &next));
        let names: Vec<_> = items.iter().map(|item| item[field].as_str().unwrap()).collect();
        assert_eq!(names, expected.map(|index| his[index].as_str()));
    }
}

#[test]
fn the_tenants_default_sandbox_and_project_stay_open_to_users_by_name() {
    let office = Office::new();
    let served = &office.served;
    office.mcp(ACME, "/mcp", "write_file", json!({ "path": "a", "content": "earlier" })).ok();
    served.json(ACME, "PUT /v1/stores/memory/entry?key=k", json!({ "value": "earlier" })).ok();
    for token in [&office.alice, &office.bob] {
        let read = office.mcp(token, "/sandboxes/default/mcp", "read_file", json!({ "path": "a" }));
        assert_has!(read.text(), "earlier");
        let entry = served.bare(token, "GET /v1/stores/memory/entry?key=k&project=default").ok();
        assert_eq!(entry["value"], "earlier");
    }
}

#[test]
fn a_session_that_is_refused_leaves_no_sandbox_even_for_a_tenant_that_only_reads() {
    let office = Office::new();
    let served = &office.served;
    served.json(ADMIN, "PUT /v1/tenants/acme/grants", json!({ "files": "read" })).ok();
    served.json(ACME, "POST /v1/sessions", json!({ "agent": "nobody" })).fails(400, "invalid");
    assert!(office.list(ACME, "GET /v1/sandboxes").is_empty());
}
