//! `toolcell serve`, with a tenant's token and its usual log.

mod bare;
mod served;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use anyhow::{Result, ensure};
pub(crate) use bare::{BARE, serve as serve_bare};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use toolcell::Host;

use self::served::{Client, Served};
use crate::{
    measure::{Samples, alternate, resident},
    report::{Target, Unit, row, row_in},
    setup::{FILE, Setup, text},
};

const CONNECTIONS: usize = 64;

fn read_file() -> Value {
    json!({ "tool": "read_file", "arguments": { "path": FILE } })
}

async fn read(client: &Client) -> Result<()> {
    ensure!(client.call("box", &read_file(), None).await?["content"][0]["text"] == text(0));
    Ok(())
}

pub(crate) fn cpu(setup: &Setup) -> Result<()> {
    const EACH: usize = 100;
    let (ours, bare) = (Served::toolcell(setup, "")?, Served::bare(setup)?);
    let (our_client, bare_client) = (ours.tenant(setup, "reader", &["box"])?, bare.client("")?);
    let burst = |served: &Served, client: &Client| {
        let before = served.cpu_seconds()?;
        setup.run(try_join_all((0..CONNECTIONS).map(async |_| {
            for _ in 0..EACH {
                read(client).await?;
            }
            anyhow::Ok(())
        })))?;
        Ok((served.cpu_seconds()? - before) / (CONNECTIONS * EACH) as f64)
    };
    let [ours, bare] =
        alternate(20, [&mut |_| burst(&ours, &our_client), &mut |_| burst(&bare, &bare_client)])?;
    row(
        "CPU for `read_file` over HTTP, 64 connections",
        &ours,
        "a bare axum route + `Host::call`",
        &bare,
        Target::AtMost(1.5),
    );
    Ok(())
}

/// The spinning tenant asks for more calls at once than it may have.
pub(crate) fn fairness(setup: &Setup) -> Result<()> {
    let names = Vec::from_iter((0..16).map(|number| format!("box{number}")));
    let served = Served::toolcell(setup, "")?;
    let greedy =
        served.tenant(setup, "greedy", &Vec::from_iter(names.iter().map(String::as_str)))?;
    let (modest, is_done) = (served.tenant(setup, "modest", &["box"])?, AtomicBool::new(false));
    let spin = json!({ "tool": "run", "arguments": { "steps": [["spin"]] } });
    let spinning = try_join_all(names.iter().map(async |name| {
        while !is_done.load(Relaxed) {
            let error = greedy.call(name, &spin, None).await.err().map(|error| error.to_string());
            ensure!(
                error.as_ref().is_some_and(|error| error.contains("timeout")),
                "the spin ended as {error:?}"
            );
        }
        Ok(())
    }));
    let reading = async {
        let (mut times, start, before) =
            (Samples::default(), Instant::now(), served.cpu_seconds()?);
        for _ in 0..2000 {
            let start = Instant::now();
            read(&modest).await?;
            times.0.push(start.elapsed().as_secs_f64());
        }
        let cores = std::thread::available_parallelism()?.get().min(8) as f64;
        ensure!(
            served.cpu_seconds()? - before > 0.8 * cores * start.elapsed().as_secs_f64(),
            "the cores were not all busy"
        );
        is_done.store(true, Relaxed);
        Ok(times)
    };
    let (_, times) = setup.run(async { tokio::try_join!(spinning, reading) })?;
    let (p99, budget) = (Samples(vec![times.percentile(99)]), Samples(vec![0.025]));
    row(
        "a tenant's p99 call while another spins on every core",
        &p99,
        "the budget",
        &budget,
        Target::AtMost(1.0),
    );
    Ok(())
}

/// What the `number`th call of a hundred is, its idempotency key, and whether it should succeed.
fn mixed_call(number: usize) -> (Value, Option<String>, bool) {
    let write = json!({ "path": format!("{}.txt", number / 100 % 10), "content": text(number) });
    let (tool, arguments) = match number % 100 {
        0 if number.is_multiple_of(1000) => ("bash", json!({ "command": "seq 10000" })),
        0..2 => ("bash", json!({ "command": "sort notes.txt | uniq -c > count" })),
        2..12 => ("write_file", write),
        12..17 => (
            "store_put",
            json!({ "store": "memory", "key": format!("k{}", number % 5000), "value": number }),
        ),
        17..22 => ("store_get", json!({ "store": "memory", "key": "k12" })),
        22..27 => ("grep", json!({ "pattern": "^0", "path": FILE })),
        27..30 => ("read_file", json!({ "path": "missing" })),
        30 => ("run", json!({ "steps": [["allocate", 1 << 30]] })),
        _ => ("read_file", json!({ "path": FILE })),
    };
    let key = (number % 100 == 2).then(|| number.to_string());
    (
        json!({ "tool": tool, "arguments": arguments, "for_model": true }),
        key,
        !(27..31).contains(&(number % 100)),
    )
}

/// Retention is shortened to fit the run, and a round of tidying after each 50,000 calls stands for
/// the one that comes every ten minutes.
pub(crate) fn million(setup: &Setup) -> Result<()> {
    const LAP: usize = 50_000;
    let config = "limits = { spill_ttl = '10s', named_call_ttl = '10s' }\nsandbox = { keep_revisions = 100 }";
    let served = Served::toolcell(setup, config)?;
    let clients = (0..16)
        .map(|number| served.tenant(setup, &format!("t{number}"), &["box"]))
        .collect::<Result<Vec<_>>>()?;
    let tidier = setup.wait(Host::builder().state_dir(&served.home).config(config).build())?;
    let mut laps = Vec::new();
    for first in (0..1_000_000).step_by(LAP) {
        setup.run(try_join_all(clients.iter().enumerate().map(async |(index, client)| {
            let each = LAP / clients.len();
            for number in (first + index * each..).take(each) {
                let (call, key, should_succeed) = mixed_call(number);
                let answer = client.call("box", &call, key).await;
                ensure!(
                    answer.as_ref().map_or_else(
                        |error| !should_succeed && error.to_string().starts_with("422"),
                        |_| should_succeed
                    ),
                    "{call}: {answer:?}"
                );
            }
            Ok(())
        })))?;
        laps.push([resident(served.id())?, served.open_files()?, served.disk()?]);
        setup.wait(tidier.tidy())?;
    }
    let figures = [
        ("memory after 1,000,000 mixed calls over HTTP", Unit::Bytes),
        ("its open files", Unit::Count),
        ("its disk", Unit::Bytes),
    ];
    for (index, (work, unit)) in figures.into_iter().enumerate() {
        let [late, early] = [&laps[16..], &laps[4..8]]
            .map(|laps| Samples(laps.iter().map(|lap| lap[index]).collect()));
        row_in(unit, work, &late, "after 400,000", &early, Target::AtMost(1.1));
    }
    Ok(())
}
