//! Sessions end as they do on one machine, whatever is killed meanwhile.

use std::{
    fs,
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const SESSIONS: usize = 100;

const AGENTS: &str = "[agents.default]\nmodel = 'openai/test'\nprompt = 'Work.'\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'\n\
                      [plugins.store]\nstores = ['counts']\n";

/// What the model says follows from what it has been told, so a repeated request gets the same.
fn script(body: &Value) -> Reply {
    let messages = body["messages"].as_array().unwrap();
    let task = messages[1]["content"].as_str().unwrap();
    let (number, turn) = (
        task.rsplit(' ').next().unwrap(),
        messages.iter().filter(|message| message["role"] == "assistant").count(),
    );
    let bash = |command: String| ("bash".to_owned(), json!({ "command": command }).to_string());
    let read = || ("read_file".to_owned(), json!({ "path": "log" }).to_string());
    let key = format!(r#""store":"counts","key":"{number}""#);
    // Made twice, or in part, it would leave the file and the store apart.
    let count = || {
        bash(format!(
            r#"n=$(cat n)x; echo -n $n > n; tool store_put '{{{key},"value":"'$n'"}}' > /dev/null; echo $n >> log"#
        ))
    };
    let calls = match (task.starts_with("help"), turn) {
        (true, 0) => vec![bash("echo helper >> log".into())],
        (false, 0) => vec![count(), read(), read()],
        (false, 1) if number.ends_with(['0', '5']) => {
            vec![("helper".into(), json!({ "prompt": format!("help {number}") }).to_string())]
        }
        (false, 1) => vec![bash(format!("seq {number} 9000 | tee numbers"))],
        (false, 2) => vec![count()],
        (false, 3) => vec![bash(format!("cat log; tool store_get '{{{key}}}' | grep -o 'xx*\"'"))],
        _ => vec![],
    };
    Reply::Say(format!("Turn {turn} of {task}."), calls)
}

/// Makes all the sessions and sends each its task.
fn begin(host: &Host, provider: &Provider) -> Vec<Session> {
    let model = toolcell_agent::Provider::new(
        "openai/test",
        Some(&provider.base_url()),
        Some("test-key-0123"),
    )
    .unwrap();
    let sessions =
        Cell::wait(Sessions::builder(host).clustered().model("openai/test", model).build())
            .unwrap();
    Vec::from_iter((0..SESSIONS).map(|number| {
        Cell::wait(async {
            let sandbox = host.sandbox().name(format!("s{number}")).file("n", "").create().await?;
            let session =
                sessions.session("default").id(sandbox.name()).sandbox(&sandbox).create().await?;
            session.send(format!("task {number}")).await.map(|_| session)
        })
        .unwrap()
    }))
}

/// Its thread and its files, without times and the names of spills.
fn ending(session: &Session) -> String {
    let mut events = json!(Cell::wait(session.events(None, 999)).unwrap());
    let list = events.as_array_mut().unwrap();
    let ids = Vec::from_iter(list.iter().map(|event| event["id"].clone()));
    // Calls that run side by side end in any order, on one machine too.
    let results =
        list.chunk_by_mut(|one, next| one["type"] == "result" && next["type"] == "result");
    results.for_each(|results| results.sort_by_key(|event| event["result"]["id"].to_string()));
    list.iter_mut().zip(ids).for_each(|(event, id)| (event["id"], event["time"]) = (id, 0.into()));
    let sandbox = Cell::wait(session.sandbox()).unwrap().unwrap();
    let (files, revisions) = (
        String::from_utf8(Cell::patch(sandbox.diff())).unwrap(),
        Cell::wait(sandbox.revision()).unwrap(),
    );
    let all = format!("{events:#}\n{revisions} revisions\n{files}");
    let mut parts = all.split("__tool_chain_spill__/");
    String::from_iter(parts.next().into_iter().chain(parts.map(|part| &part[32..])))
}

#[test]
fn workers_are_killed_and_temporal_and_s3_restart_and_every_session_ends_as_on_one_machine() {
    let provider = Provider::answering(Api::OpenAi, script);
    let alone =
        Cell::wait(Host::builder().in_memory().cache_dir(cache_dir()).config(AGENTS).build())
            .unwrap();
    let expected = Vec::from_iter(begin(&alone, &provider).iter().map(|session| {
        assert_eq!(Cell::wait(session.run().into_future()).unwrap().reason, Reason::Completed);
        ending(session)
    }));
    assert_has!(expected[0], r#"x\nhelper\nxx\nxx\""#, "3 revisions");
    assert_has!(expected[1], "All of it is saved");
    let requests = provider.requests();

    let (mut temporal, mut s3, provider) =
        (server("temporal"), server("s3"), Provider::answering(Api::OpenAi, script));
    let cluster = Cluster::new((temporal.port, s3.port));
    let config = format!("{AGENTS}{}lost_after = '5s'\nsteps = 8\n", cluster.config);
    let homes = [(); 3].map(|()| World::new());
    let hire = |home: &World| {
        fs::write(home.home.join("config.toml"), &config).unwrap();
        let log = fs::File::options().create(true).append(true).open(home.beside("log")).unwrap();
        let mut command = home.command(&["worker"]);
        command.env("OPENAI_BASE_URL", provider.base_url()).env("OPENAI_API_KEY", "test-key-0123");
        Process(command.stdout(Stdio::null()).stderr(log).spawn().unwrap())
    };
    let mut workers = homes.each_ref().map(hire);
    let client = || {
        Cell::wait(
            Host::builder().clustered().in_memory().cache_dir(cache_dir()).config(&config).build(),
        )
        .unwrap()
    };
    let sessions = begin(&client(), &provider);
    let runs = Vec::from_iter(sessions.iter().cloned().map(|session| {
        Cell::spawn(async move {
            loop {
                match session.run().await {
                    Err(error) if error.kind() == ErrorKind::Unavailable => {
                        tokio::time::sleep(Duration::from_secs(1)).await
                    }
                    ended => return ended,
                }
            }
        })
    }));

    // Twelve kills and the two restarts, each when the model has had so many requests.
    let mut random = StdRng::seed_from_u64(1);
    let mut faults =
        Vec::from_iter((0..14).map(|fault| (random.random_range(1..requests * 9 / 10), fault)));
    faults.sort_unstable_by(|one, other| other.cmp(one));
    let start = Instant::now();
    while !runs.iter().all(|run| run.is_finished()) {
        let logs = || {
            homes.each_ref().map(|home| fs::read_to_string(home.beside("log")).unwrap()).concat()
        };
        assert!(
            start.elapsed() < Duration::from_secs(600),
            "{} of {requests} requests\n{}",
            provider.requests(),
            logs()
        );
        match faults.pop_if(|(at, _)| *at <= provider.requests()) {
            Some((_, fault @ (0 | 1))) => {
                let server = if fault == 0 { &mut temporal } else { &mut s3 };
                server.stop();
                sleep(Duration::from_secs(3));
                server.start();
            }
            Some(_) => {
                sleep(Duration::from_millis(random.random_range(0..100)));
                drop(workers[random.random_range(0..3)].0.kill());
            }
            None => sleep(Duration::from_millis(10)),
        }
        // As a supervisor would. One that starts while a server is away ends at once.
        for (worker, home) in workers.iter_mut().zip(&homes) {
            if worker.0.try_wait().unwrap().is_some() {
                *worker = hire(home);
            }
        }
    }
    assert_eq!(faults, []);
    for ((run, session), expected) in runs.into_iter().zip(&sessions).zip(expected) {
        assert_eq!(Cell::wait(run).unwrap().unwrap().reason, Reason::Completed);
        let found = ending(session);
        let same =
            found.bytes().zip(expected.bytes()).take_while(|(one, other)| one == other).count();
        let [found, expected] = [&found, &expected]
            .map(|all| &all[all.floor_char_boundary(same.saturating_sub(300))..]);
        assert!(
            found == expected,
            "{}: {found:.1000}\n\nand on one machine: {expected:.1000}",
            session.id()
        );
    }
}
