//! What a cluster adds to Temporal, and what it asks of S3.

mod empty;
mod servers;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::{runtime::Runtime, sync::oneshot};
use toolcell::{Call, Host, Sandbox};
use toolcell_agent::{Agent, Answer, Reason, Request, Sessions};
use toolcell_cluster::{Clustered, Worker};

use self::servers::{Servers, Traffic};
use crate::{
    measure::{Samples, alternate, cpu_seconds, time},
    report::{Target, Unit, row, row_in},
    setup::{FILE, Setup, text},
};

const TURNS: usize = 20;

type Figure = fn(Traffic) -> u64;

/// A machine with nothing on its disk. `is_metered` if it reaches S3 through the meter.
fn machine(setup: &Setup, servers: &Servers, is_metered: bool) -> Result<Host> {
    setup.wait(setup.builder()?.clustered().config(servers.config(is_metered)).build())
}

/// Sessions whose agents read or write a file in each turn, and a worker for as long as the sender lives.
fn staffed(
    setup: &Setup,
    runtime: &Runtime,
    servers: &Servers,
    is_metered: bool,
) -> Result<(Sessions, Sandbox, oneshot::Sender<()>)> {
    let host = &machine(setup, servers, is_metered)?;
    let model = async |request: Request| {
        Ok(match request.system.as_deref() {
            Some("read") => Answer::new().call("read_file", json!({ "path": FILE, "limit": 64 })),
            _ => Answer::new().call(
                "write_file",
                json!({ "path": FILE, "content": format!("{:064x}", rand::random::<u128>()) }),
            ),
        })
    };
    let agent = |name| Agent::new(name).prompt(name).model("instant").max_turns(TURNS as u32);
    let sessions = Sessions::builder(host)
        .clustered()
        .agent(agent("read"))
        .agent(agent("write"))
        .model("instant", model);
    let (sessions, (stop, stopped)) = (runtime.block_on(sessions.build())?, oneshot::channel());
    runtime.spawn(runtime.block_on(Worker::connect(&sessions))?.run(async { drop(stopped.await) }));
    Ok((sessions, setup.wait(host.sandbox().file(FILE, text(0)).create())?, stop))
}

/// The seconds of one turn.
fn run(runtime: &Runtime, (sessions, sandbox): (&Sessions, &Sandbox), agent: &str) -> Result<f64> {
    let session = runtime.block_on(sessions.session(agent).sandbox(sandbox).create())?;
    let seconds = time(|| {
        let outcome = runtime.block_on(session.run().message("Go.").into_future())?;
        ensure!(outcome.reason == Reason::MaxTurns, "{outcome:?}");
        Ok(())
    })?;
    let thread = json!(runtime.block_on(session.events(None, usize::MAX))?).to_string();
    ensure!(
        thread.matches(r#""type":"result""#).count() == TURNS
            && !thread.contains(r#""is_error":true"#),
        "{thread:.2000}"
    );
    Ok(seconds / TURNS as f64)
}

pub(crate) fn turn(setup: &Setup) -> Result<()> {
    let runtime = Runtime::new()?;
    let kinds = [
        (
            "stock-temporal",
            5,
            "a cluster's turn",
            "a workflow's turn of two empty activities",
            Target::AtMost(1.5),
        ),
        ("temporal", 20, "with Temporal's throttle lifted, a turn", "the same there", Target::None),
    ];
    for (temporal, rounds, work, peer_work, target) in kinds {
        let servers = Servers::start(setup, temporal)?;
        let ((sessions, sandbox, _worker), peer) = (
            staffed(setup, &runtime, &servers, false)?,
            empty::Peer::start(setup, servers.temporal)?,
        );
        let [reads, writes, theirs] = alternate(
            rounds,
            [
                &mut |_| run(&runtime, (&sessions, &sandbox), "read"),
                &mut |_| run(&runtime, (&sessions, &sandbox), "write"),
                &mut |number| Ok(time(|| setup.run(peer.run(number, TURNS)))? / TURNS as f64),
            ],
        )?;
        row(&format!("{work} with `read_file`"), &reads, peer_work, &theirs, target);
        row("with `write_file`", &writes, peer_work, &theirs, target);
    }
    Ok(())
}

pub(crate) fn requests(setup: &Setup) -> Result<()> {
    let (servers, runtime) = (Servers::start(setup, "temporal")?, Runtime::new()?);
    let (sessions, sandbox, _worker) = staffed(setup, &runtime, &servers, true)?;
    let count = |agent, of: Figure| {
        let traffic = servers.meter(|| run(&runtime, (&sessions, &sandbox), agent))?;
        anyhow::Ok(Samples(vec![of(traffic) as f64 / TURNS as f64]))
    };
    let kinds: [(_, _, Figure); 3] = [
        ("requests that write to S3, for a turn with `write_file`", Unit::Count, |traffic| {
            traffic.writes
        }),
        ("those that read", Unit::Count, |traffic| traffic.reads),
        ("the bytes that it sends S3", Unit::Bytes, |traffic| traffic.sent),
    ];
    for (work, unit, of) in kinds {
        row_in(
            unit,
            work,
            &count("write", of)?,
            "with `read_file`",
            &count("read", of)?,
            Target::None,
        );
    }
    let cpu = |agent| {
        let before = cpu_seconds(std::process::id())?;
        (0..10).try_for_each(|_| run(&runtime, (&sessions, &sandbox), agent).map(drop))?;
        anyhow::Ok(Samples(vec![(cpu_seconds(std::process::id())? - before) / (10 * TURNS) as f64]))
    };
    row(
        "the CPU of its worker, its client and the meter",
        &cpu("write")?,
        "with `read_file`",
        &cpu("read")?,
        Target::None,
    );
    Ok(())
}

pub(crate) fn traffic(setup: &Setup) -> Result<()> {
    let servers = Servers::start(setup, "temporal")?;
    let (loader, warm) = (machine(setup, &servers, false)?, machine(setup, &servers, true)?);
    let path = |file: usize| format!("d{}/f{file}", file / 100);
    for files in [100_000, 1000] {
        let sandbox = loader.sandbox().name(files.to_string());
        setup.wait(
            (0..files).fold(sandbox, |sandbox, file| sandbox.file(path(file), text(file))).create(),
        )?;
    }
    let call = |host: &Host, files: usize, tool, arguments| {
        let sandbox = setup.wait(host.sandbox().name(files.to_string()).get())?;
        Ok(setup.wait(host.call(&sandbox, Call::new(tool, arguments)))?.text())
    };
    // Ten at a time, since only some writes fold the latest changes into the tree.
    let write = |files: usize, round: usize| {
        let ten = || {
            (round * 10..round * 10 + 10).try_for_each(|number| {
                call(
                    &warm,
                    files,
                    "write_file",
                    json!({ "path": path(number * 7919 % files), "content": text(files + number) }),
                )
                .map(drop)
            })
        };
        Ok(servers.meter(ten)?.sent as f64 / 10.0)
    };
    let read = |files: usize, round: usize| {
        let (cold, file) = (machine(setup, &servers, true)?, round * 7919 % files);
        let traffic = servers.meter(|| {
            ensure!(call(&cold, files, "read_file", json!({ "path": path(file) }))? == text(file));
            Ok(())
        });
        Ok(traffic?.received as f64)
    };
    let [large, small] =
        alternate(20, [&mut |round| read(100_000, round), &mut |round| read(1000, round)])?;
    row_in(
        Unit::Bytes,
        "bytes that a cold machine fetches to read 4 KiB of 100,000 files",
        &large,
        "of 1,000",
        &small,
        Target::AtMost(2.0),
    );
    let [large, small] =
        alternate(20, [&mut |round| write(100_000, round), &mut |round| write(1000, round)])?;
    row_in(
        Unit::Bytes,
        "bytes uploaded to write 4 KiB among 100,000 files",
        &large,
        "among 1,000",
        &small,
        Target::AtMost(2.0),
    );
    Ok(())
}
