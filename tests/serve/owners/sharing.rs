//! What a share gives, and what it does not.

use super::*;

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
