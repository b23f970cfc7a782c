//! What becomes of sessions when their server stops.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

const CONFIG: &str =
    "[server]\ndrain = '100ms'\n[agents.default]\nmodel = 'openai/test'\napprove = ['glob']\n";

/// A model that counts in the file `log`, and then hangs until it is released.
struct Scene {
    world: World,
    provider: Provider,
    is_released: Arc<AtomicBool>,
}

impl Scene {
    fn new() -> Self {
        let is_released = Arc::new(AtomicBool::new(false));
        let released = Arc::clone(&is_released);
        let provider = Provider::answering(Api::OpenAi, move |request| {
            let messages = request["messages"].as_array().unwrap();
            let has_answered = messages.iter().any(|message| message["role"] == "assistant");
            if !has_answered && messages[1]["content"] == "ask first" {
                Reply::call("glob", json!({ "pattern": "*" }))
            } else if !has_answered {
                Reply::call("bash", json!({ "command": "echo once >> log" }))
            } else if released.load(SeqCst) {
                Reply::text("done")
            } else {
                Reply::Stall(String::new())
            }
        });
        Self { world: World::new(), provider, is_released }
    }

    fn serve(&self) -> Served {
        self.serve_with(CONFIG)
    }

    fn serve_with(&self, config: &str) -> Served {
        let mut command = command(&self.world, config);
        command.env("OPENAI_BASE_URL", self.provider.base_url());
        Served::start(&self.world, command.env("OPENAI_API_KEY", "test-key-0123"))
    }

    /// Returns what `act` does, once the model has had `count` more requests.
    fn until_asked<T>(&self, count: usize, act: impl FnOnce() -> T) -> T {
        let expected = self.provider.bodies().len() + count;
        let done = act();
        eventually("the model is asked", || self.provider.bodies().len() == expected);
        done
    }

    /// Makes a session, and returns when it hangs.
    fn hang(&self, served: &Served, token: &str, id: &str) {
        self.until_asked(2, || served.task(token, id, "count"));
    }

    fn release(&self) {
        self.is_released.store(true, SeqCst);
    }

    /// How many runs the servers have a record of.
    fn records(&self) -> usize {
        let files = |dir: std::fs::DirEntry| dir.path().read_dir().map_or(0, Iterator::count);
        self.world.home.join("served").read_dir().unwrap().flatten().map(files).sum()
    }
}

impl Served {
    fn task(&self, token: &str, id: &str, text: &str) {
        self.json(token, "POST /v1/sessions", json!({ "id": id })).ok();
        self.json(token, &format!("POST /v1/sessions/{id}/messages"), json!({ "text": text })).ok();
    }

    fn status(&self, token: &str, id: &str) -> Value {
        self.bare(token, &format!("GET /v1/sessions/{id}")).ok()["status"].take()
    }

    fn reach(&self, token: &str, id: &str, status: &str) {
        eventually(&format!("{id} is {status}"), || self.status(token, id) == status);
    }

    fn events(&self, id: &str) -> String {
        self.bare(ACME, &format!("GET /v1/sessions/{id}/events?follow=false")).text()
    }

    fn stop_gracefully(mut self) {
        self.terminate();
        assert!(self.child.wait().unwrap().success());
    }
}

#[test]
fn every_tenants_sessions_go_on_after_sigkill_and_after_sigterm() {
    for stop in [drop::<Served>, Served::stop_gracefully] {
        let scene = Scene::new();
        let first = scene.serve();
        for token in [ACME, RIVAL, LOCAL] {
            scene.hang(&first, token, "talk");
        }
        stop(first);

        scene.release();
        let second = scene.serve();
        for token in [ACME, RIVAL, LOCAL] {
            second.reach(token, "talk", "completed");
            assert_eq!(second.bare(token, "GET /v1/sandboxes/talk/file?path=log").text(), "once\n");
        }
        eventually("nothing is kept of a run that has ended", || scene.records() == 0);
        assert_eq!(scene.provider.bodies().len(), 9);
    }
}

#[test]
fn a_server_takes_over_from_another_only_once_that_has_stopped() {
    let scene = Scene::new();
    let old = scene.serve();
    scene.hang(&old, ACME, "talk");
    let new = scene.serve();
    scene.release();
    new.task(ACME, "other", "count");
    new.reach(ACME, "other", "completed");
    assert_eq!(new.events("talk").matches(r#""started""#).count(), 1);
    old.stop_gracefully();
    new.reach(ACME, "talk", "completed");
}

#[test]
fn sessions_past_a_tenants_quota_are_resumed_in_turn() {
    let scene = Scene::new();
    let first = scene.serve();
    let ids = ["a", "b", "c"];
    ids.iter().for_each(|id| scene.hang(&first, ACME, id));
    drop(first);

    let config = CONFIG.replace("[server]", "[server]\ntenant_sessions = 1");
    let second = scene.until_asked(1, || scene.serve_with(&config));
    let running = Vec::from_iter(ids.iter().filter(|id| second.status(ACME, id) == "running"));
    assert_eq!(running.len(), 1);
    scene.release();
    second.bare(ACME, &format!("POST /v1/sessions/{}/cancel", running[0])).ok();
    for id in ids.iter().filter(|id| *id != running[0]) {
        second.reach(ACME, id, "completed");
    }
}

#[test]
fn a_session_that_is_removed_while_it_waits_its_turn_does_not_run_another_of_its_id() {
    let scene = Scene::new();
    let first = scene.serve();
    scene.hang(&first, ACME, "a");
    scene.hang(&first, ACME, "b");
    drop(first);

    let config = CONFIG.replace("[server]", "[server]\ntenant_sessions = 1");
    let second = scene.until_asked(1, || scene.serve_with(&config));
    let [running, queued] =
        if second.status(ACME, "a") == "running" { ["a", "b"] } else { ["b", "a"] };
    second.bare(ACME, &format!("DELETE /v1/sessions/{queued}")).ok();
    second.json(ACME, "POST /v1/sessions", json!({ "id": queued })).ok();
    second.bare(ACME, &format!("POST /v1/sessions/{running}/cancel")).ok();
    eventually("both records are dealt with", || scene.records() == 0);
    assert_eq!(second.status(ACME, queued), "new");
}

#[test]
fn what_a_person_has_stopped_or_never_started_is_left_alone() {
    let scene = Scene::new();
    let run_and_kill = |requests, arguments: &[&str]| {
        let mut command = scene.provider.command(&scene.world, arguments);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        scene.until_asked(requests, || Process(command.spawn().unwrap()));
    };
    let first = scene.serve();
    for id in ["served", "cancelled", "taken", "replaced"] {
        scene.hang(&first, LOCAL, id);
    }
    first.json(LOCAL, "POST /v1/sessions/served/fork", json!({ "id": "fork" })).ok();
    drop(first);
    scene.world.cli(&["session", "cancel", "cancelled"]).ok();
    run_and_kill(1, &["--session", "taken", "--model", "openai/test"]);
    run_and_kill(2, &["count"]);
    scene.world.cli(&["session", "rm", "replaced"]).ok();
    scene.world.cli(&["sandbox", "remove", "replaced"]).ok();
    scene.world.cli(&["session", "fork", "s", "--id", "replaced"]).ok();

    scene.release();
    let asked = scene.provider.bodies().len();
    let second = scene.serve();
    second.reach(LOCAL, "served", "completed");
    eventually("all records are dealt with", || scene.records() == 0);
    assert_eq!(
        ["cancelled", "taken", "s", "fork", "replaced"].map(|id| second.status(LOCAL, id)),
        ["cancelled", "interrupted", "interrupted", "new", "new"]
    );
    assert_eq!(scene.provider.bodies().len(), asked + 1);
}

#[test]
fn a_session_that_the_server_keeps_dying_with_is_given_up_until_someone_resumes_it() {
    let scene = Scene::new();
    let first = scene.serve();
    scene.hang(&first, ACME, "fatal");
    first.task(ACME, "patient", "ask first");
    first.reach(ACME, "patient", "waiting");
    drop(first);
    for starts in 2..=4 {
        let doomed = scene.until_asked(1, || scene.serve());
        eventually("the one that waits is resumed too", || {
            doomed.events("patient").matches(r#""started""#).count() == starts
        });
    }

    scene.release();
    let asked = scene.provider.bodies().len();
    let last = scene.serve();
    eventually("it is given up", || last.events("fatal").contains("has died 3 times"));
    assert_eq!(last.status(ACME, "fatal"), "interrupted");
    assert_eq!(scene.provider.bodies().len(), asked);
    eventually("the one that waits is resumed", || {
        last.events("patient").matches(r#""started""#).count() == 5
    });
    last.bare(ACME, "POST /v1/sessions/fatal/resume").ok();
    last.reach(ACME, "fatal", "completed");
}

#[test]
fn an_orderly_stop_is_not_held_against_a_session() {
    let scene = Scene::new();
    let mut served = scene.serve();
    scene.hang(&served, ACME, "talk");
    for _ in 0..5 {
        served.stop_gracefully();
        served = scene.until_asked(1, || scene.serve());
    }
    assert_eq!(served.status(ACME, "talk"), "running");
}

#[test]
fn a_session_whose_agent_or_model_is_gone_says_so_and_loses_nothing() {
    let agent = format!("{CONFIG}[agents.extra]\nprompt = 'Count.'\n");
    let whole = format!("{agent}model = 'openai/test'");
    for (later, why) in [(CONFIG, "there is no agent `extra`"), (agent.as_str(), "has no model")] {
        let scene = Scene::new();
        let first = scene.serve_with(&whole);
        first.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "agent": "extra" })).ok();
        let message = json!({ "text": "count" });
        scene.until_asked(2, || first.json(ACME, "POST /v1/sessions/talk/messages", message).ok());
        drop(first);

        let second = scene.serve_with(later);
        eventually("its events say why", || second.events("talk").contains(why));
        assert_has!(second.events("talk"), r#""type":"ended","reason":"failed""#);
        second.stop_gracefully();

        scene.release();
        let third = scene.serve_with(&whole);
        third.bare(ACME, "POST /v1/sessions/talk/resume").ok();
        third.reach(ACME, "talk", "completed");
        assert_eq!(third.bare(ACME, "GET /v1/sandboxes/talk/file?path=log").text(), "once\n");
    }
}

#[test]
fn a_record_of_a_newer_format_is_kept_and_stops_no_other() {
    let scene = Scene::new();
    let first = scene.serve();
    scene.hang(&first, ACME, "talk");
    drop(first);
    let dir = scene.world.home.join("served/stopped");
    std::fs::create_dir(&dir).unwrap();
    std::fs::write(dir.join("newer.json"), r#"{"format": 1000}"#).unwrap();
    std::fs::write(dir.join("empty.json"), "").unwrap();

    scene.release();
    let second = scene.serve();
    second.reach(ACME, "talk", "completed");
    eventually("only that is left", || !dir.exists() && scene.records() == 1);
    assert_has!(second.log(), "format 1000", "upgrade");
}

#[test]
fn a_server_lets_every_tenants_idle_sessions_expire() {
    let scene = Scene::new();
    scene.release();
    let first = scene.serve();
    first.task(ACME, "talk", "count");
    first.reach(ACME, "talk", "completed");
    first.stop_gracefully();
    let second = scene.serve_with(&format!("{CONFIG}[sessions]\nexpire_after = '1s'"));
    eventually("it expires", || second.bare(ACME, "GET /v1/sessions/talk").status == 404);
    assert_eq!(second.bare(ACME, "GET /v1/sandboxes/talk/file?path=log").text(), "once\n");
}
