//! What Temporal is told, and that running workflows outlast a change to the code.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowExecutionInfo};
use tokio::sync::Semaphore;
use toolcell_agent::{Request, Role};
use toolcell_cluster::Worker;

use super::*;

const PRIVATE: &str = "private-words";

fn temporal(arguments: &[&str]) -> Value {
    let mut command = Command::new("temporal");
    command.args(arguments).args([
        "--output",
        "json",
        "--address",
        &format!("127.0.0.1:{}", ports().0),
    ]);
    serde_json::from_str(&Ran::of(&mut command, b"").ok()).unwrap()
}

/// The executions of a world's sessions, oldest first, each as its id and its run's.
fn executions(world: &World, count: usize) -> Vec<[String; 2]> {
    let prefix = &world.cluster.as_ref().unwrap().prefix;
    let query = format!(
        "TaskQueue = 'toolcell/toolcell/{prefix}' AND WorkflowType = 'toolcell.session' AND ExecutionStatus != 'Running'"
    );
    let list = || temporal(&["workflow", "list", "--query", &query]).as_array().unwrap().clone();
    eventually("the workflows have ended", || list().len() == count);
    let mut all = list();
    all.sort_by_key(|found| found["startTime"].to_string());
    Vec::from_iter(all.iter().map(|found| {
        ["workflowId", "runId"].map(|key| found["execution"][key].as_str().unwrap().into())
    }))
}

/// As the SDK saves it, but without the names of machines.
fn history([id, run]: &[String; 2]) -> Value {
    fn scrub(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                for (key, field) in fields.iter_mut() {
                    scrub(field);
                    if key == "identity"
                        || field.as_str().is_some_and(|text| text.starts_with("toolcell "))
                    {
                        *field = "".into();
                    }
                }
            }
            Value::Array(items) => items.iter_mut().for_each(scrub),
            _ => {}
        }
    }
    let address = Url::parse(&format!("http://127.0.0.1:{}", ports().0)).unwrap();
    let client = Cell::wait(Client::connect(
        ConnectionOptions::new(address).build(),
        ClientOptions::new("default").build(),
    ));
    let info =
        WorkflowExecutionInfo::builder().namespace("default").workflow_id(id).run_id(run).build();
    let saved =
        Cell::wait(info.bind_untyped(client.unwrap()).fetch_history(Default::default()).to_json());
    let mut history = serde_json::from_slice(&saved.unwrap()).unwrap();
    scrub(&mut history);
    history
}

/// All its text, with payloads decoded.
fn words(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| format!("{key} {} ", words(field))).collect()
        }
        Value::Array(items) => match serde_json::from_value::<Vec<u8>>(value.clone()) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into(),
            Err(_) => items.iter().map(words).collect(),
        },
        Value::String(text) => format!(
            "{text} {}",
            String::from_utf8_lossy(&BASE64_STANDARD.decode(text).unwrap_or_default())
        ),
        _ => String::new(),
    }
}

/// With `TOOLCELL_BLESS=RELEASE`, it is added to the recorded ones too.
fn replay(history: &Value, name: &str) {
    Cell::wait(Worker::replay(history.to_string().as_bytes())).unwrap();
    if let Ok(release) = std::env::var("TOOLCELL_BLESS") {
        let file = fs::File::create(fixtures().join(format!("{release}-{name}.json.gz"))).unwrap();
        write!(GzEncoder::new(file, Compression::best()), "{history}").unwrap();
    }
}

fn staged(
    world: &World,
    answer: fn(&Request, usize) -> Answer,
) -> (LocalWorker, Session, Sessions, Cell) {
    let machine = world.machine("[sessions]\nwait = '3s'");
    let model = move |request: Request| {
        let turn =
            request.messages.iter().filter(|message| message.role == Role::Assistant).count();
        std::future::ready(Ok(answer(&request, turn)))
    };
    let agent = |name| Agent::new(name).prompt(name).model("script");
    let main = agent("main").subagents(["helper"]).approve(["write_file"]);
    let builder = Sessions::builder(&machine.host)
        .clustered()
        .agent(main)
        .agent(agent("helper"))
        .agent(agent("plain"))
        .model("script", model);
    let sessions = Cell::wait(builder.build()).unwrap();
    let session =
        Cell::wait(sessions.session("main").id("talk").sandbox(&machine.sandbox).create()).unwrap();
    (LocalWorker::of(&sessions), session, sessions, machine)
}

fn fixtures() -> PathBuf {
    repository().join("tests/cluster/histories")
}

#[test]
fn a_history_has_activities_signals_timers_and_a_child_but_no_content() {
    let world = World::new();
    let (_worker, session, _, _machine) =
        staged(&world, |request, turn| match (request.system.as_deref(), turn) {
            (Some("main"), 0 | 3) => Answer::new()
                .text(PRIVATE)
                .call("write_file", json!({ "path": PRIVATE, "content": PRIVATE })),
            (Some("main"), 1) => Answer::new()
                .call("read_file", json!({ "path": PRIVATE }))
                .call("read_file", json!({ "path": "private-none" })),
            (Some("main"), _) => Answer::new().call("helper", json!({ "prompt": PRIVATE })),
            _ => Answer::new().text(PRIVATE),
        });
    let running = Cell::spawn(session.run().message(Input::new(PRIVATE)).into_future());
    let info = || Cell::wait(session.info()).unwrap();
    eventually("it waits", || info().status == Status::Waiting);
    Cell::wait(session.approve(&info().approvals[0].call.id)).unwrap();
    let outcome = Cell::wait(running).unwrap().unwrap();
    assert_eq!((outcome.reason, outcome.turns), (Reason::Cancelled, 4), "the second wait runs out");

    let all = executions(&world, 2);
    assert_has!(
        words(&history(&all[0])),
        "ActivityTaskCompleted",
        "Signaled",
        "TimerCanceled",
        "TimerFired",
        "ChildWorkflowExecutionCompleted"
    );
    for (history, name) in all.iter().map(history).zip(["session", "subagent"]) {
        let told = words(&history);
        assert_has!(told, r#""tenant":"local""#, r#""answered":"#);
        assert!(!told.contains("private-") && !told.contains("toolcell-secret"), "{told}");
        replay(&history, name);
    }
}

#[test]
fn the_recorded_histories_replay_and_one_that_is_changed_does_not() {
    let files = Vec::from_iter(fs::read_dir(fixtures()).unwrap().map(|file| file.unwrap().path()));
    assert!(files.len() >= 4);
    for file in files {
        let recorded = io::read_to_string(GzDecoder::new(fs::File::open(&file).unwrap())).unwrap();
        Cell::wait(Worker::replay(recorded.as_bytes()))
            .unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let changed = recorded.replacen("toolcell.step", "toolcell.other", 1);
        assert_has!(Cell::wait(Worker::replay(changed.as_bytes())).unwrap_err(), "ondeterminism");
    }
}

#[test]
fn a_long_run_continues_as_new() {
    let world = World::new();
    let (_worker, _, sessions, _machine) = staged(&world, |_, turn| match turn {
        ..90 => Answer::new().call("run", json!({ "steps": [["append", "log", "x"]] })),
        90 => Answer::new().call("read_file", json!({ "path": "log" })),
        _ => Answer::new().text("done"),
    });
    let session = Cell::wait(sessions.session("plain").create()).unwrap();
    let outcome = Cell::wait(session.run().message("go").into_future()).unwrap();
    assert_eq!((outcome.reason, outcome.turns), (Reason::Completed, 92));
    assert_has!(
        json!(Cell::wait(session.events(None, 999)).unwrap()),
        format!("\"{}\"", "x".repeat(90))
    );
    let all = executions(&world, 2);
    assert_eq!(all[0][0], all[1][0]);
    replay(&history(&all[0]), "long");
    replay(&history(&all[1]), "continued");
}

#[test]
fn a_worker_has_no_more_under_way_than_its_steps() {
    let world = World::new();
    let machine = world.machine("steps = 2");
    let (asked, gate) = (Arc::new(AtomicUsize::new(0)), Arc::new(Semaphore::new(0)));
    let (count, own_gate) = (Arc::clone(&asked), Arc::clone(&gate));
    let model = move |_: Request| {
        count.fetch_add(1, SeqCst);
        let gate = Arc::clone(&own_gate);
        async move {
            drop(gate.acquire().await);
            Ok(Answer::new().text("done"))
        }
    };
    let agent = Agent::new("main").prompt("Work.").model("held");
    let sessions = Sessions::builder(&machine.host).clustered().agent(agent).model("held", model);
    let sessions = Cell::wait(sessions.build()).unwrap();
    let _worker = LocalWorker::of(&sessions);
    let runs = [(); 3].map(|()| {
        let session = Cell::wait(sessions.session("main").create()).unwrap();
        Cell::spawn(async move { session.run().message("go").await })
    });
    eventually("two are under way", || asked.load(SeqCst) >= 2);
    // Time for the third to begin, if it could.
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(asked.load(SeqCst), 2);
    gate.close();
    assert_eq!(runs.map(|run| Cell::wait(run).unwrap().unwrap().reason), [Reason::Completed; 3]);
}

#[test]
fn a_run_outlasts_whoever_asked_for_it_and_another_can_follow_it() {
    let slow = Reply::call("bash", json!({ "command": "sleep 2; echo 1 >> log" }));
    let (world, provider) = (World::new(), Provider::new(Api::OpenAi, [slow]));
    let first = Process(
        provider.command(&world, &["go"]).stderr(std::process::Stdio::null()).spawn().unwrap(),
    );
    eventually("it has begun", || provider.bodies().len() == 1);
    drop(first);
    assert_eq!(world.shown("s")["status"], "running");
    assert_has!(world.cli(&["session", "rm", "s"]).fails(1), "cancel it first");
    assert_has!(
        provider.run(&world, &["and then?", "--session", "s"]).ok(),
        "done",
        "@@ -0,0 +1 @@\n+1\n"
    );
    assert_has!(provider.messages(), "and then?");
    assert_eq!(provider.bodies().len(), 2);
}

#[test]
fn a_run_that_a_worker_cannot_start_says_so_in_the_events() {
    let world = World::new();
    let machine = world.machine("");
    let builder = || Sessions::builder(&machine.host).clustered();
    let main = || Agent::new("main").prompt("Work.").model("script");
    let whole = builder().agent(main()).model("script", async |_| Ok(Answer::new().text("done")));
    let whole = Cell::wait(whole.build()).unwrap();
    for (lacking, why) in [(builder(), "no agent `main`"), (builder().agent(main()), "script")] {
        let worker = LocalWorker::of(&Cell::wait(lacking.build()).unwrap());
        let session = Cell::wait(whole.session("main").create()).unwrap();
        assert_has!(Cell::wait(session.run().message("go").into_future()).unwrap_err(), why);
        let events = json!(Cell::wait(session.events(None, 9)).unwrap());
        assert_has!(events[1], r#""type":"ended","reason":"failed""#, why);
        assert_eq!(events.as_array().unwrap().len(), 2);
        assert_eq!(Cell::wait(session.info()).unwrap().status, Status::Ended(Reason::Failed));

        drop(worker);
        let _worker = LocalWorker::of(&whole);
        assert_eq!(Cell::wait(session.run().into_future()).unwrap().reason, Reason::Completed);
    }
}

#[test]
fn a_step_that_fails_for_good_says_so_in_the_events_even_if_it_is_a_subagents() {
    let world = World::new();
    let machine = world.machine("");
    let builder = || Sessions::builder(&machine.host).clustered();
    let agent = |name| Agent::new(name).prompt(name).model("script");
    let model = async |request: Request| {
        Ok(match (request.system.as_deref(), request.messages.len()) {
            (Some("main"), 1) => Answer::new().call("helper", json!({ "prompt": "look" })),
            (_, 1) => Answer::new().call("glob", json!({ "pattern": "*" })),
            _ => Answer::new().text("done"),
        })
    };
    let whole = builder().agent(agent("main").subagents(["helper"])).model("script", model);
    let whole = Cell::wait(whole.agent(agent("helper").approve(["glob"])).build()).unwrap();
    let lacking = Cell::wait(builder().build()).unwrap();
    let mut worker = LocalWorker::of(&whole);
    for name in ["helper", "main"] {
        let session = Cell::wait(whole.session(name).create()).unwrap();
        let info = || Cell::wait(session.info()).unwrap();
        let run = Cell::spawn(session.run().message("go").into_future());
        eventually("a call waits", || !info().approvals.is_empty());
        drop(worker);

        worker = LocalWorker::of(&lacking);
        let waiting = info().approvals.remove(0);
        let helper = Cell::wait(whole.get(&waiting.session)).unwrap();
        Cell::wait(helper.approve(&waiting.call.id)).unwrap();
        assert_has!(Cell::wait(run).unwrap().unwrap_err(), "no agent `helper`");
        let last = json!(Cell::wait(session.events(None, 99)).unwrap().pop());
        assert_has!(last, r#""type":"ended","reason":"failed""#, "no agent `helper`");
        assert_eq!(info().status, Status::Interrupted);
        drop(worker);

        worker = LocalWorker::of(&whole);
        assert_eq!(Cell::wait(session.run().into_future()).unwrap().reason, Reason::Completed);
    }
}
