//! Every route, as the owner, another user and another tenant.

use super::*;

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
