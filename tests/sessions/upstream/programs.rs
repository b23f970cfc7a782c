//! Servers on stdin and stdout: the official ones from npm and PyPI.

use super::*;
use crate::mcp::upstream::{everything_server, is_running, official, pid_noting};

fn with_servers(config: &str, servers: &[&str], answers: impl Into<Vec<Answer>>) -> Stage {
    let main = agent("main").mcp_servers(servers.iter().copied());
    Stage::with(World::new().configured(config, Held), script(answers), |sessions| {
        sessions.agent(main)
    })
}

#[test]
fn the_official_servers_work_with_every_api() {
    for api in Api::ALL {
        let world = World::new().file("notes.txt", "from the disk");
        let config = format!(
            "{}\n[connections.files]\ncommand = {:?}\nargs = [{:?}]\n[connections.time]\ncommand = {:?}\n\
             [agents.default]\nmcp_servers = ['all', 'files', 'time']",
            everything_server("all"),
            official("filesystem"),
            world.dir,
            target_dir().join("clients/python/bin/mcp-server-time"),
        );
        let world = world.with_config(&config);
        let convert =
            r#"{"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}"#;
        let chain =
            format!("tool time__convert_time '{convert}' | jq -r '\"ahead \" + .time_difference'");
        let provider = Provider::new(
            api,
            [
                Reply::call("all__get-sum", json!({ "a": 40, "b": 2 })),
                Reply::call(
                    "files__read_text_file",
                    json!({ "path": world.dir.join("notes.txt") }),
                ),
                Reply::call("bash", json!({ "command": chain })),
            ],
        );
        let ran = provider.run(&world, &["go"]);
        assert!(ran.code == 0 && !ran.stderr.contains("MCP server"), "{ran:?}");
        let messages = provider.messages().to_string();
        assert_has!(messages, "is 42", "ahead +9.0h");
        assert_eq!(messages.matches("from the disk").count(), 1);
        assert_has!(provider.bodies()[0], "<mcp_servers>", "Everything Server");
    }
}

#[test]
fn a_program_outlasts_a_run_is_one_members_and_is_started_again_if_it_ends() {
    let scratch = World::new();
    let pids = || Vec::from_iter(scratch.text("pids").lines().map(String::from));
    let config = pid_noting("all", &scratch.dir.join("pids"), "");
    let echo = || call("all__echo", json!({ "message": "hi" }));
    let stage = with_servers(&config, &["all"], [say("1"), say("2"), say("3"), echo()]);
    let session = stage.session();
    let mut started = Vec::new();
    for member in ["a", "a", "b"] {
        run(&session, Input::new("go").member(everything(member)));
        started.push(pids().len());
    }
    assert_eq!(started, [1, 1, 2]);

    Ran::of(std::process::Command::new("kill").args(["-KILL", &pids()[0]]), b"").ok();
    eventually("it has ended", || !is_running(&pids()[0]));
    run(&session, Input::new("go").member(everything("a")));
    assert_eq!(stage.results(), ["Echo: hi"]);
    assert_eq!(pids().len(), 3);

    drop((session, stage));
    eventually("all have ended", || !pids().iter().any(|pid| is_running(pid)));
}

#[test]
fn a_program_that_is_not_used_is_stopped() {
    let scratch = World::new();
    let config = pid_noting("all", &scratch.dir.join("pids"), "") + "\nidle_timeout = '50ms'";
    let stage = with_servers(&config, &["all"], [call("all__echo", json!({ "message": "hi" }))]);
    run(&stage.session(), "go");
    assert_eq!(stage.results(), ["Echo: hi"]);
    assert_eq!(scratch.text("pids").lines().count(), 1, "not in the middle of a run");
    eventually("it has ended", || !is_running(scratch.text("pids").trim()));
}

#[test]
fn past_max_processes_an_idle_program_gives_way_and_one_in_a_run_does_not() {
    let scratch = World::new();
    let pids = || Vec::from_iter(scratch.text("pids").lines().map(String::from));
    let config = pid_noting("all", &scratch.dir.join("pids"), "")
        + "\nmax_processes = 1\n[agents.main]\nmcp_servers = ['all']\napprove = ['all__echo']";
    let model = |asked: &Asked| match &*asked.messages.last().unwrap().text() {
        "wait" => call("all__echo", json!({ "message": "hi" })),
        _ => say("done"),
    };
    let stage = Stage::with(World::new().configured(&config, Held), model, |sessions| sessions);
    let first = stage.session();
    let running = start(&first, Input::new("wait").member(everything("a")));
    await_status(&first, Status::Waiting);
    let told = notices(&stage.session(), Input::new("go").member(everything("b")));
    assert_has!(told, "`all` is left out", "raise `max_processes` under [connections.all]");
    assert!(pids().len() == 1 && is_running(&pids()[0]));

    Cell::wait(first.cancel()).unwrap();
    Cell::wait(running).unwrap();
    assert_eq!(notices(&stage.session(), Input::new("go").member(everything("b"))), "");
    assert_eq!(pids().len(), 2);
    eventually("the first has ended", || !is_running(&pids()[0]));
}

#[test]
fn a_program_is_for_the_tenant_local_and_members_who_may_use_it() {
    let scratch = World::new();
    let stage = with_servers(&pid_noting("all", &scratch.dir.join("pids"), ""), &["all"], []);
    let acme = stage.sessions.tenant("acme").unwrap();
    let session = Cell::wait(acme.session("main").create()).unwrap();
    assert_has!(notices(&session, "go"), "`all` is left out", "for the tenant `local` only");
    run(&stage.session(), Input::new("go").member(Member::new("guest").tools(["*"])));
    assert!(
        !format!("{:?}", Vec::from_iter(stage.asked().iter().map(|asked| &asked.tools)))
            .contains("all__")
    );
    assert_eq!(scratch.listing(), "");
}
