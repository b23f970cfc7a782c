//! `Host::call`, in this process.

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use serde_json::json;
use toolcell::{Call, MountMode};

use crate::{
    floor::Floor,
    measure::{alternate, time},
    report::{Target, row},
    script::timed_by,
    setup::{FILE, Setup, text},
};

const CALLS: usize = 20_000;

pub(crate) fn read(setup: &Setup) -> Result<()> {
    let dir = setup.dir_with_file()?;
    let (sandbox, floor) = (setup.mount(&dir, MountMode::Held)?, Floor::new(setup, &dir)?);
    let arguments = json!({ "path": FILE });
    let (ours, as_text) =
        (|| setup.call(&sandbox, "read_file", arguments.clone()), arguments.to_string());
    ensure!(ours()?.text() == text(0) && floor.call(&as_text)? == text(0));

    let [ours, floor] =
        alternate(CALLS, [&mut |_| time(ours), &mut |_| time(|| floor.call(&as_text))])?;
    row("`read_file`, 4 KiB, fresh instance", &ours, "bare wasmtime", &floor, Target::AtMost(1.75));
    Ok(())
}

pub(crate) fn from_python(setup: &Setup) -> Result<()> {
    let dir = setup.dir_with_file()?;
    let (sandbox, state, cache) =
        (setup.mount(&dir, MountMode::Held)?, setup.dir()?, setup.target.join("code-cache"));
    let mut python = timed_by(
        setup,
        include_str!("../python_call.py"),
        &[&state, &cache, &dir, FILE.as_ref()],
        CALLS / 20,
    )?;
    let mut rust = |_| time(|| setup.call(&sandbox, "read_file", json!({ "path": FILE })));
    let [python, rust] = alternate(CALLS, [&mut python, &mut rust])?;
    row("`read_file` from Python", &python, "from Rust", &rust, Target::AtMost(1.5));
    Ok(())
}

/// Every write has new bytes, and goes to the next of 100 files.
pub(crate) fn write(setup: &Setup) -> Result<()> {
    let dir = setup.dir_with_file()?;
    let (floor, read) = (Floor::new(setup, &dir)?, json!({ "path": FILE }).to_string());
    let database = Connection::open(setup.dir()?.join("bare.db"))?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE files (data BLOB)",
    )?;
    let mut insert = database.prepare("INSERT INTO files VALUES (?)")?;
    let held = setup.mount(&dir, MountMode::Held)?;
    let on_disk = setup.mount(&setup.dir()?, MountMode::ReadWrite)?;
    let write = |sandbox, number: usize, seed: usize| {
        let arguments = json!({ "path": format!("{}.txt", number % 100), "content": text(seed) });
        time(|| setup.call(sandbox, "write_file", arguments))
    };

    let [ours, through, floor, commit] = alternate(
        CALLS / 4,
        [
            &mut |number| write(&held, number, number),
            &mut |number| write(&on_disk, number, CALLS + number),
            &mut |_| time(|| floor.call(&read)),
            &mut |number| {
                let bytes = text(number).into_bytes();
                time(|| Ok(insert.execute([bytes])?))
            },
        ],
    )?;
    ensure!(setup.wait(held.held())? == 100 && setup.wait(on_disk.held())? == 0);
    let (peer, theirs) = ("bare wasmtime + a bare SQLite commit", floor.plus(&commit));
    row("durable `write_file`, 4 KiB", &ours, peer, &theirs, Target::AtMost(1.5));
    row("the same under `:rw`, through to the directory", &through, peer, &theirs, Target::None);
    Ok(())
}

/// Windows are spread over the whole spill.
pub(crate) fn spill_window(setup: &Setup) -> Result<()> {
    let window_of = |size: usize| {
        // A spill is what a model gets of a large result, so the limits have to admit one.
        let config = "limits = { result = '1GB', memory = '2GB' }";
        let host = setup.wait(setup.builder()?.config(config).build())?;
        let lines = format!("{:.<399}\n", "").repeat(size / 400);
        let sandbox = setup.wait(host.sandbox().file("f", lines).create())?;
        let grep = Call::new("grep", json!({ "pattern": "^", "limit": size })).for_model();
        let spill = setup.wait(host.call(&sandbox, grep))?.spill.context("nothing was spilled")?;
        anyhow::Ok(move |number: usize| {
            let offset = number * 1_234_567 % (size - 4096);
            let call =
                Call::new("read_file", json!({ "path": spill, "offset": offset, "limit": 4096 }));
            time(|| {
                ensure!(setup.wait(host.call(&sandbox, call))?.text().len() == 4096);
                Ok(())
            })
        })
    };
    let [large, small] =
        alternate(CALLS / 4, [&mut window_of(200_000_000)?, &mut window_of(200_000)?])?;
    row("4 KiB window of a 200 MB spill", &large, "of a 200 KB spill", &small, Target::AtMost(1.5));
    Ok(())
}
