//! A session that is stopped at any step ends as one that is not.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    ops::Range,
    process::Stdio,
};

use toolcell::{Error, Result};
use toolcell_agent::{Threads, async_trait};

use super::*;

/// Threads in memory, whose append of some number fails, before or after it takes effect.
#[derive(Clone, Default)]
struct Fragile(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    threads: BTreeMap<String, Vec<String>>,
    appends: usize,
    fails_at: Option<(usize, bool)>,
}

#[async_trait]
impl Threads for Fragile {
    async fn append(&self, _: &str, id: &str, at: u64, entries: Vec<String>) -> Result<bool> {
        let kept = &mut *self.0.lock().unwrap();
        kept.appends += 1;
        let fault = kept
            .fails_at
            .filter(|(number, _)| *number == kept.appends)
            .map(|(_, is_after)| is_after);
        let thread = kept.threads.entry(id.into()).or_default();
        let fits = thread.len() as u64 == at;
        if fits && fault != Some(false) {
            thread.extend(entries);
        }
        fault.map_or(Ok(fits), |_| Err(Error::new(ErrorKind::Storage, "crash")))
    }

    async fn length(&self, _: &str, id: &str) -> Result<u64> {
        Ok(self.0.lock().unwrap().threads.get(id).map_or(0, Vec::len) as u64)
    }

    async fn read(&self, _: &str, id: &str, range: Range<u64>) -> Result<Vec<String>> {
        let thread = self.0.lock().unwrap().threads.get(id).cloned().unwrap_or_default();
        Ok(thread.into_iter().take(range.end as usize).skip(range.start as usize).collect())
    }

    async fn list(&self, _: &str, _: Option<&str>, _: u64) -> Result<Vec<String>> {
        Ok(self.0.lock().unwrap().threads.keys().cloned().collect())
    }

    async fn remove(&self, _: &str, id: &str) -> Result<()> {
        self.0.lock().unwrap().threads.remove(id);
        Ok(())
    }
}

fn append(text: &str) -> Value {
    json!({ "steps": [["append", "log", text]] })
}

fn unmounted() -> Cell {
    let world = World::new();
    let host = world.granted();
    world.cell(host, |sandbox| sandbox.file("log", ""))
}

#[test]
fn a_crash_on_either_side_of_any_save_changes_nothing() {
    let cell = unmounted();
    let attempt = |fails_at: Option<(usize, bool)>| {
        let (threads, read) = (Fragile::default(), json!({ "path": "log" }));
        let first = call("run", append("a"))
            .call("read_file", &read)
            .call("read_file", &read)
            .call("run", append("b"));
        let (main, helper) = (
            script([first, call("helper", json!({ "prompt": "help" })), call("read_file", read)]),
            script([call("run", append("c"))]),
        );
        let model = move |asked: &Asked| {
            if asked.messages[0].text() == "help" { helper(asked) } else { main(asked) }
        };
        let sandbox = Cell::wait(cell.host.sandbox().file("log", "").create()).unwrap();
        let stage = Stage::with(cell.with(sandbox), model, |sessions| {
            sessions
                .agent(agent("main").subagents(["helper"]))
                .agent(agent("helper"))
                .hooks(hooks::Told)
                .threads(threads.clone())
        });
        let session = stage.session();
        Cell::wait(session.send("go")).unwrap();
        threads.0.lock().unwrap().fails_at = fails_at;
        let first = Cell::wait(session.run().into_future());
        // A cluster makes some steps again by itself.
        assert!(first.is_err() == fails_at.is_some() || (in_cluster() && first.is_ok()));
        let outcome = Cell::wait(session.run().into_future()).unwrap();
        let appends = threads.0.lock().unwrap().appends;
        (
            (
                stage.read("log"),
                stage.last().messages,
                info(&session).state,
                outcome.reason,
                outcome.turns,
                outcome.usage,
            ),
            appends,
        )
    };
    let (expected, appends) = attempt(None);
    assert!(expected.0 == "abc" && appends > 30, "{expected:?} {appends}");
    let saves = (3..=appends).step_by(if in_cluster() { 4 } else { 1 });
    for fault in saves.flat_map(|number| [(number, false), (number, true)]) {
        assert_eq!(attempt(Some(fault)).0, expected, "at {fault:?}");
    }
}

#[test]
fn a_new_message_after_a_crash_gets_each_call_its_true_result() {
    let threads = Fragile::default();
    let stage = Stage::with(
        unmounted(),
        script([call("run", append("a")).call("run", append("b"))]),
        |sessions| sessions.threads(threads.clone()),
    );
    let session = stage.session();
    threads.0.lock().unwrap().fails_at = Some((5, false));
    assert_has!(Cell::wait(session.run().message("go").into_future()).unwrap_err(), "crash");
    assert_eq!((info(&session).status, stage.read("log")), (Status::Interrupted, "a".into()));
    run(&session, "stop that");
    assert_eq!(
        Vec::from_iter(results(&stage.last()).iter().map(|result| result.is_error)),
        [false, true]
    );
    assert_eq!(
        (stage.read("log"), stage.last().messages.last().unwrap().text()),
        ("a".into(), "stop that".into())
    );
    Cell::wait(session.remove()).unwrap();
    assert_eq!(Cell::wait(stage.sessions.list(None, 9)).unwrap(), [""; 0]);
}

#[test]
fn kill_9_after_any_event_ends_with_the_same_files_and_thread() {
    let provider = Provider::answering(Api::Anthropic, |body| {
        match body["messages"].as_array().unwrap().len() / 2 {
            turn @ 0..2 => Reply::Say(
                "On it.".into(),
                ["x", "y"]
                    .map(|name| {
                        (
                            "bash".into(),
                            json!({ "command": format!("echo {name}{turn} >> log") }).to_string(),
                        )
                    })
                    .into(),
            ),
            _ => Reply::text("done"),
        }
    });
    let attempt = |lines: usize| {
        let world = World::new();
        let mut child = provider
            .command(&world, &["go", "--json", "--mount", ".:rw"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let seen = output.by_ref().take(lines).count();
        child.kill().and_then(|()| child.wait()).unwrap();
        provider.run(&world, &["--session", "s", "--model", "anthropic/test"]).ok();
        let mut events = world.shown("s")["events"].as_array().unwrap().clone();
        events.retain(|event| event["type"] != "started");
        events.iter_mut().for_each(|event| {
            event.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "time")
        });
        ((world.text("log"), events), seen)
    };
    let (expected, lines) = attempt(usize::MAX);
    assert_eq!(expected.0, "x0\ny0\nx1\ny1\n");
    for line in 1..lines {
        assert_eq!(attempt(line).0, expected, "after line {line}");
    }
}

#[test]
fn a_call_that_may_have_reached_the_network_is_not_repeated() {
    for resume in [&["--session", "s"][..], &["--session", "s", "well?"]] {
        let web = Web::new(|_, wire| wire.read(&mut [0]).map(drop));
        let world =
            World::new().with_config(&format!("[plugins.fetch]\nhosts = ['{}']", web.address()));
        let provider = Provider::new(
            Api::OpenAi,
            [Reply::call("fetch", json!({ "url": web.url("/pay"), "method": "POST" }))],
        );
        let mut child = provider.command(&world, &["go"]).stderr(Stdio::null()).spawn().unwrap();
        eventually("the request arrives", || {
            web.seen().iter().any(|request| request.target == "/pay")
        });
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_has!(world.cli(&["session", "list"]).ok(), "interrupted");
        provider.run(&world, resume).ok();
        assert_has!(provider.messages()[3], "interrupted", "not run again");
        assert_eq!(web.seen().len(), 1);
    }
}

#[test]
fn kills_in_the_middle_of_writes_to_a_directory_lose_and_repeat_none() {
    let provider =
        Provider::answering(Api::OpenAi, |body| match body["messages"].as_array().unwrap().len() {
            2 => Reply::Say(
                String::new(),
                Vec::from_iter((0..40).map(|line| {
                    (
                        "bash".into(),
                        json!({ "command": format!("echo {line} | tee -a a >> b") }).to_string(),
                    )
                })),
            ),
            _ => Reply::text("done"),
        });
    let world = World::new();
    for round in 0..25 {
        let arguments: &[&str] = if round == 0 {
            &["go", "--json", "--mount", ".:rw"]
        } else {
            &["--json", "--session", "s"]
        };
        let mut child = provider
            .command(&world, arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut lines, before) = (
            BufReader::new(child.stdout.take().unwrap()).lines(),
            std::fs::read(world.dir.join("a")).ok(),
        );
        lines.find(|line| line.as_ref().unwrap().contains("calling"));
        // The moment that the first of a call's two files reaches the directory.
        while std::fs::read(world.dir.join("a")).ok() == before
            && child.try_wait().unwrap().is_none()
        {}
        drop(child.kill().and_then(|()| child.wait()));
    }
    provider.run(&world, &["--session", "s"]).ok();
    let all = String::from_iter((0..40).map(|line| format!("{line}\n")));
    assert_eq!(
        (world.text("a"), world.text("b"), world.listing()),
        (all.clone(), all, "a b".into())
    );
}

#[test]
fn after_a_crash_a_new_message_is_answered_and_a_subagent_that_is_gone_is_ended() {
    let config = "[agents.default]\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'\nsandbox = 'own'";
    for resume in [&["well?", "--session", "s", "--max-turns", "1"][..], &["--session", "s"]] {
        let provider = Provider::new(
            Api::OpenAi,
            [
                Reply::call("helper", json!({ "prompt": "x" })),
                Reply::call("tree", "{}"),
                Reply::Stall(String::new()),
            ],
        );
        let world = World::new().with_config(config);
        let mut child = provider.command(&world, &["go"]).stderr(Stdio::null()).spawn().unwrap();
        eventually("the subagent has had a turn", || provider.bodies().len() == 3);
        child.kill().and_then(|()| child.wait()).unwrap();
        let world = world.with_config("");
        assert_eq!(provider.run(&world, resume).ok(), "done\n");
        assert_has!(world.cli(&["session", "list", "--all"]).ok(), "cancelled  helper");
        assert_eq!(world.cli(&["sandbox", "list"]).ok().lines().count(), 1);
    }
}
