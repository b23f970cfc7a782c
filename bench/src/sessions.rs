//! What a durable turn costs, with a model that answers at once and a trivial tool.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::{Arc, Barrier, Mutex},
    thread,
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::task::JoinSet;
use toolcell::Host;
use toolcell_agent::{Agent, Answer, Model, Provider, Reason, Session, Sessions};

use crate::{
    download::peak,
    measure::{Samples, alternate, time},
    plugins::{GREETED, greet},
    report::{Target, Unit, line, row, row_in},
    setup::Setup,
};

/// An agent with all the bundled tools beside `hello`, that takes so many turns.
pub(crate) fn open(setup: &Setup, model: impl Model, turns: usize) -> Result<(Host, Sessions)> {
    let host = setup.wait(setup.builder()?.plugin_bytes("hello", setup.guest("hello")?).build())?;
    let agent =
        Agent::new("greeter").prompt("Greet.").model("instant").max_turns(turns.try_into()?);
    let sessions =
        setup.wait(Sessions::builder(&host).agent(agent).model("instant", model).build())?;
    Ok((host, sessions))
}

pub(crate) async fn run(session: Session) -> toolcell::Result<Session> {
    let outcome = session.run().message("Go.").await?;
    assert_eq!(outcome.reason, Reason::MaxTurns, "{outcome:?}");
    Ok(session)
}

fn check(setup: &Setup, session: &Session, turns: usize) -> Result<()> {
    let thread = json!(setup.wait(session.events(None, usize::MAX))?).to_string();
    ensure!(thread.matches("Hello, you!").count() == turns, "{thread:.2000}");
    Ok(())
}

pub(crate) fn turn(setup: &Setup) -> Result<()> {
    const TURNS: usize = 20;
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let first = Arc::clone(&bodies);
    let url = serve(move |body| {
        first
            .lock()
            .iter_mut()
            .filter(|first| first.len() < TURNS)
            .for_each(|first| first.push(body.to_vec()))
    })?;
    let (host, sessions) = open(setup, Provider::new("openai/instant", Some(&url), None)?, TURNS)?;
    let sandbox = setup.wait(host.sandbox().create())?;
    let mut ours = |_| {
        let session = setup.wait(sessions.session("greeter").sandbox(&sandbox).create())?;
        let seconds = time(|| setup.wait(run(session.clone())))?;
        check(setup, &session, TURNS).map(|()| seconds / TURNS as f64)
    };
    ours(0)?;
    let bodies = bodies.lock().ok().context("the server has failed")?.clone();
    let client = reqwest::Client::builder().no_proxy().build()?;
    let mut bare = |_| {
        let mut seconds = 0.0;
        for body in bodies.clone() {
            let post = async {
                Ok(async { client.post(&url).body(body).send().await?.bytes().await }.await)
            };
            seconds += time(|| Ok(setup.wait(post)??))? + greet(setup, &host, &sandbox)?;
        }
        Ok(seconds / TURNS as f64)
    };
    let [ours, bare] = alternate(400, [&mut ours, &mut bare])?;
    row(
        "a durable turn of a session",
        &ours,
        "the bare HTTP round trip + the call",
        &bare,
        Target::AtMost(3.0),
    );
    Ok(())
}

pub(crate) fn written(setup: &Setup) -> Result<()> {
    let totals = Arc::new(Mutex::new(Vec::new()));
    let own = Arc::clone(&totals);
    let model = move |_| {
        let io = fs::read_to_string("/proc/thread-self/io").unwrap_or_default();
        let total = io.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<f64>().ok());
        own.lock().iter_mut().for_each(|totals| totals.extend(total));
        std::future::ready(Ok(Answer::new().call("hello", GREETED)))
    };
    let (_host, sessions) = open(setup, model, 1006)?;
    let session = setup.wait(async { run(sessions.session("greeter").create().await?).await })?;
    check(setup, &session, 1006)?;
    let totals = totals
        .lock()
        .ok()
        .filter(|totals| totals.len() == 1006)
        .context("no /proc/thread-self/io")?;
    let around = |turn: usize| {
        Samples(
            totals[turn - 6..turn + 6]
                .array_windows()
                .map(|[before, after]| after - before)
                .collect(),
        )
    };
    row_in(
        Unit::Bytes,
        "bytes written for turn 1,000",
        &around(1000),
        "for turn 10",
        &around(10),
        Target::AtMost(2.0),
    );
    Ok(())
}

/// In a process of its own. The server answers no request until it has one of every session.
pub(crate) fn thousand(setup: &Setup) -> Result<()> {
    const SESSIONS: usize = 1000;
    const TURNS: usize = 10;
    let Ok(url) = env::var("SESSIONS_URL") else {
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(Some(4096)), ..limit })?;
        let (host, _) = open(setup, async |_| Ok(Answer::new()), 1)?;
        greet(setup, &host, &setup.wait(host.sandbox().create())?)?;
        let all = Barrier::new(SESSIONS);
        let url = serve(move |_| _ = all.wait())?;
        let child = Command::new(env::current_exe()?)
            .arg("session-memory")
            .env("SESSIONS_URL", url)
            .output()?;
        ensure!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
        line(String::from_utf8(child.stdout)?.lines().last().unwrap_or_default());
        return Ok(());
    };
    let (_host, sessions) = open(setup, Provider::new("openai/instant", Some(&url), None)?, TURNS)?;
    let ended = setup.wait(async {
        let mut running = JoinSet::new();
        for _ in 0..SESSIONS {
            running.spawn(run(sessions.session("greeter").create().await?));
        }
        running.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()
    })?;
    let (ours, budget) = (Samples(vec![peak("/proc/self")?]), Samples(vec![f64::from(300 << 20)]));
    ended.iter().try_for_each(|session| check(setup, session, TURNS))?;
    row_in(
        Unit::Bytes,
        "peak memory of 1,000 sessions at once",
        &ours,
        "the budget",
        &budget,
        Target::AtMost(1.0),
    );
    Ok(())
}

/// Answers every request with a call of `hello`, after `hear` has had its body. Returns its URL.
fn serve(hear: impl Fn(&[u8]) + Send + Sync + 'static) -> Result<String> {
    let call = json!({ "index": 0, "id": "call_0", "function": { "name": "hello", "arguments": GREETED } });
    let chunks = [
        json!({ "choices": [{ "delta": { "role": "assistant", "tool_calls": [call] } }] }),
        json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] }),
        json!({ "choices": [], "usage": { "prompt_tokens": 100, "completion_tokens": 10 } }),
    ];
    let events = chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n";
    let response = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n{events}",
        events.len()
    );
    let answer = Arc::new(move |socket: TcpStream| -> io::Result<()> {
        socket.set_nodelay(true)?;
        let (mut reader, mut body) = (BufReader::with_capacity(64 << 10, &socket), Vec::new());
        loop {
            let head =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            // A request without a body asks for the model's limits, and gets no answer.
            let length =
                head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
            body.resize(length.ok_or(io::ErrorKind::UnexpectedEof)?, 0);
            reader.read_exact(&mut body)?;
            hear(&body);
            (&socket).write_all(response.as_bytes())?;
        }
    });
    let listener = TcpListener::bind("127.0.0.1:0")?;
    rustix::net::listen(&listener, 4096)?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || {
        for (socket, answer) in listener.incoming().flatten().zip(std::iter::repeat(answer)) {
            thread::spawn(move || answer(socket));
        }
    });
    Ok(url)
}
