//! Things have owners: what one user of a tenant reaches of another's.

mod routes;
mod sharing;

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
