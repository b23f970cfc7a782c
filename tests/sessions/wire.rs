//! The wire recorder, and playing a recording back.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use super::{
    provider::{chunk, sse},
    *,
};

fn recorded(provider: &Provider, world: &World, arguments: &[&str]) -> Ran {
    Ran::of(provider.command(world, arguments).env("TOOLCELL_PROVIDER_EVENTS", "1"), b"")
}

fn file(world: &World) -> PathBuf {
    world.home.join("provider-events/s.jsonl")
}

fn lines(world: &World) -> Vec<Value> {
    fs::read_to_string(file(world))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn it_is_off_until_it_is_switched_on() {
    let provider = Provider::new(Api::OpenAi, []);
    let stage = provider.stage(World::new().mount(Held));
    let session = stage.session();
    run(&session, "go");
    assert_has!(Cell::wait(session.wire()).unwrap_err(), "TOOLCELL_PROVIDER_EVENTS");
    assert!(!stage.home.join("provider-events").exists());
    for on in [true, false] {
        stage.sessions.record_wire(on);
        run(&session, "go");
        eventually("it has one response", || {
            Cell::wait(session.wire()).is_ok_and(|wire| wire.responses == 1)
        });
    }
}

#[test]
fn it_keeps_each_event_as_it_came_and_no_key_and_faults_are_pointed_out() {
    let garbled =
        format!("data: not json\n\n{}", sse([chunk(json!({ "content": "hi" }), Some("stop"))]));
    let busy = Reply::Raw(
        503,
        "retry-after-ms: 1\r\n",
        r#"{"error":{"message":"test-key-0123 is busy"}}"#.into(),
    );
    let (world, provider) = (
        World::new(),
        Provider::new(
            Api::OpenAi,
            [busy, Reply::call("tree", "{\"pa"), Reply::call("tree", "{}"), Reply::stream(garbled)],
        ),
    );
    recorded(&provider, &world, &["go"]).ok();
    let lines = lines(&world);
    assert_eq!(file(&world).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(
        (&lines[0]["note"], &lines.last().unwrap()["note"]),
        (&json!("run start"), &json!("run end: completed"))
    );
    for line in &lines[1..lines.len() - 1] {
        assert_eq!(
            Vec::from_iter(line.as_object().unwrap().keys()),
            ["t", "ctx", "provider", "model", "event"]
        );
        assert!(
            line["t"].as_u64().unwrap() > 1_700_000_000_000
                && line["ctx"] == "default"
                && line["provider"] == "openai"
                && line["model"] == "test"
        );
    }
    assert_has!(json!(lines), r#""event":"not json""#, r#""event":"[DONE]""#, "[secret] is busy");
    let shown = world.cli(&["session", "show", "s", "--wire"]).ok();
    assert_has!(
        shown,
        "4 responses, 4 findings",
        "line 2: default: the response failed",
        "`tree` are cut off",
        "`call_0` is reused",
        "not JSON"
    );
}

#[test]
fn a_recording_plays_back_as_the_model_with_its_subagents() {
    let config = "[agents.default]\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'\nsandbox = 'Fork'\nmodel = 'MODEL'";
    for api in Api::ALL {
        let provider = Provider::answering(api, |body| match history(body).to_string() {
            all if all.contains("answer of") && all.contains("write_file") => {
                Reply::text("Wrote it.")
            }
            all if all.contains("answer of") => {
                Reply::call("write_file", json!({ "path": "a", "content": "1\n" }))
            }
            all if all.contains("task-") => {
                Reply::text(if all.contains("task-x") { "answer of x" } else { "answer of y" })
            }
            _ => Reply::Say(
                String::new(),
                ["x", "y"]
                    .map(|name| {
                        ("helper".into(), json!({ "prompt": format!("task-{name}") }).to_string())
                    })
                    .into(),
            ),
        });
        let world = World::new().with_config(&config.replace("MODEL", api.model()));
        let first = recorded(&provider, &world, &["go"]).ok();
        assert_has!(first, "Wrote it.", "+1");
        assert_has!(json!(lines(&world)), r#""ctx":"helper@1.0""#, r#""ctx":"helper@1.1""#);
        assert_eq!(fs::read_dir(file(&world).parent().unwrap()).unwrap().count(), 1);

        let (asked, file) = (provider.bodies().len(), file(&world).display().to_string());
        assert_eq!(world.cli(&["run", "go", "--replay", &file, "--id", "again"]).ok(), first);
        assert_has!(
            world.cli(&["session", "show", "again"]).ok(),
            "call_0:\n    answer of x",
            "call_1:\n    answer of y"
        );
        assert_eq!(provider.bodies().len(), asked);
        world.write(
            "short.jsonl",
            "\u{feff}".to_owned()
                + &fs::read_to_string(&file)
                    .unwrap()
                    .split("helper@")
                    .next()
                    .unwrap()
                    .replace('\n', "\r\n"),
        );
        assert_has!(
            world.cli(&["run", "go", "--replay", "short.jsonl"]).fails(1),
            "no further response"
        );
    }
}

#[test]
fn it_stops_at_20_mb_with_one_marker_across_restarts() {
    let (world, provider) =
        (World::new(), Provider::new(Api::OpenAi, [Reply::text(&"x".repeat(100_000))]));
    fs::create_dir_all(file(&world).parent().unwrap()).unwrap();
    fs::write(
        file(&world),
        json!({ "t": 1, "ctx": "default", "note": "x".repeat(19_950_000) }).to_string(),
    )
    .unwrap();
    recorded(&provider, &world, &["go"]).ok();
    let size = file(&world).metadata().unwrap().len();
    recorded(&provider, &world, &["more", "--session", "s"]).ok();
    let lines = lines(&world);
    let markers =
        Vec::from_iter(lines.iter().filter(|line| {
            line["note"].as_str().is_some_and(|note| note.starts_with("truncated"))
        }));
    assert!(
        markers == [lines.last().unwrap()]
            && size == file(&world).metadata().unwrap().len()
            && size <= 20_000_000
    );
}

#[test]
fn a_failing_disk_neither_harms_nor_stalls_the_run() {
    for spoil in [
        "touch provider-events",
        "mkdir provider-events; mkfifo provider-events/s.jsonl",
        "mkdir provider-events; ln -s ../../secret provider-events/s.jsonl",
    ] {
        let (world, provider) = (World::new().with_config(""), Provider::new(Api::OpenAi, []));
        Ran::of(world.program("sh").args(["-c", spoil]).current_dir(&world.home), b"").ok();
        let ran = recorded(&provider, &world, &["go"]);
        assert_eq!(
            (ran.code, &*ran.stdout, fs::read_to_string(world.beside("secret")).unwrap()),
            (0, "done\n", "outside".into())
        );
    }
}

#[test]
fn a_response_that_was_given_up_is_pointed_out_and_not_played_back() {
    let arguments = json!({ "command": "echo x >> log" }).to_string();
    let whole_call = chunk(
        json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "bash", "arguments": arguments } }] }),
        None,
    );
    let provider = Provider::new(
        Api::OpenAi,
        [
            Reply::Stall(sse([whole_call])),
            Reply::Raw(502, "retry-after-ms: 1\r\n", String::new()),
            Reply::call("bash", arguments),
        ],
    );
    let world = World::new().with_config("[sessions]\nstall_timeout = 2");
    let first = recorded(&provider, &world, &["go"]).ok();
    assert_has!(first, "+1 @@\n+x\n");
    assert_has!(
        world.cli(&["session", "show", "s", "--wire"]).ok(),
        "4 responses, 2 findings",
        "sent nothing for 2s",
        "HTTP 502"
    );
    assert_eq!(world.cli(&["run", "go", "--replay", file(&world).to_str().unwrap()]).ok(), first);
}

#[test]
fn a_recording_of_format_1_plays_back_as_its_session_went() {
    let arguments = json!({ "command": "echo x >log" }).to_string();
    let call = json!({ "role": "assistant", "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "bash", "arguments": arguments } }] });
    let broken_off = chunk(call, None);
    let mut cut_off = chunk(json!({ "role": "assistant", "content": "Half" }), Some("length"));
    cut_off["id"] = "next".into();
    let events = [broken_off, cut_off]
        .map(|event| json!({ "ctx": "default", "provider": "openai", "event": event }));
    let start = json!({ "ctx": "default", "note": "run start", "format": 1 });
    let world = World::new().file("old.jsonl", format!("{start}\n{}\n{}\n", events[0], events[1]));
    assert_has!(world.cli(&["run", "go", "--replay", "old.jsonl"]).ok(), "Half\n", "+x");
}
