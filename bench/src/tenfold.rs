//! The other benchmarks' work at ten times its size, each size in a process of its own.

use std::{env, fs, process::Command, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::{sync::Barrier, task::JoinSet};
use toolcell::{Call, Exec, Host, MountMode, Sandbox};
use toolcell_agent::Answer;

use crate::{
    download::{self, peak},
    grep::PATTERN,
    measure::{Samples, time},
    plugins::GREETED,
    report::{Target, Unit, row, row_in},
    sessions,
    setup::{Setup, text},
    shell::{python_host, tree},
};

/// The argument that makes this process run one job.
pub(crate) const JOB: &str = "--job";

/// Gets the size, and returns the seconds of each time that it did the work.
type Job = fn(&Setup, usize) -> Result<Vec<f64>>;

/// What is done with ten times the size, that size, and how.
const JOBS: [(&str, usize, Job); 12] = [
    ("`read_file` of 40 KiB", 1, read),
    ("`write_file` of 40 KiB", 1, write),
    ("`grep` of ten copies of the larger tree", 1, grep),
    ("ten pipelines in a shell", 1, pipelines),
    ("`grep -r` in the shell, 20,000 files", 2000, shell_grep),
    ("ten runs of Python in a shell", 1, python),
    ("20,000 files through `wasi:filesystem`", 2000, wasi_files),
    ("importing and forking 100,000 files", 10_000, fork),
    ("opening and writing to 100,000 sandboxes", 10_000, sandboxes),
    ("a 2 GB download", 200_000_000, fetch),
    ("a run of 200 turns", 20, turns),
    ("10,000 sessions at once", 1000, many_sessions),
];

pub(crate) fn all(_: &Setup) -> Result<()> {
    for (index, (work, size, _)) in JOBS.into_iter().enumerate() {
        let run = |size: usize| {
            let mut child = Command::new(env::current_exe()?);
            let ran = child.args([JOB, &index.to_string(), &size.to_string()]).output()?;
            ensure!(ran.status.success(), "{work}: {}", String::from_utf8_lossy(&ran.stderr));
            let (seconds, bytes) = serde_json::from_slice(&ran.stdout)?;
            Ok((Samples(seconds), Samples(vec![bytes])))
        };
        let (small, large, target) = (run(size)?, run(size * 10)?, Target::AtMost(10.0));
        row(work, &large.0, "a tenth of it", &small.0, target);
        row_in(Unit::Bytes, "its peak memory", &large.1, "a tenth of it", &small.1, target);
    }
    Ok(())
}

pub(crate) fn run_job() -> Result<()> {
    let number = |place| anyhow::Ok(env::args().nth(place).context("no number")?.parse::<usize>()?);
    let seconds = JOBS[number(2)?].2(&Setup::new()?, number(3)?)?;
    println!("{}", json!([seconds, peak("/proc/self")?]));
    Ok(())
}

/// After one time that is not counted.
fn repeat<T>(times: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<Vec<f64>> {
    work(times)?;
    (0..times).map(|number| time(|| work(number))).collect()
}

fn shell(setup: &Setup, sandbox: &Sandbox, line: &str, lines: usize) -> Result<()> {
    let ran = setup.wait(sandbox.exec(Exec::from(line)))?;
    ensure!(ran.exit_code == 0 && str::from_utf8(&ran.stdout)?.lines().count() == lines);
    Ok(())
}

fn host_with(setup: &Setup, config: &str) -> Result<Host> {
    setup.wait(setup.builder()?.plugin_bytes("probe", setup.guest("probe")?).config(config).build())
}

fn read(setup: &Setup, size: usize) -> Result<Vec<f64>> {
    let (host, dir) = (host_with(setup, "limits.spill_threshold = '64KiB'")?, setup.dir()?);
    fs::write(dir.join("f"), text(0).repeat(size))?;
    let sandbox = setup.wait(host.sandbox().mount(dir, MountMode::Held).create())?;
    repeat(5000, |_| {
        let read =
            setup.wait(host.call(&sandbox, Call::new("read_file", json!({ "path": "f" }))))?;
        ensure!(read.text().len() == size * 4096);
        Ok(())
    })
}

fn write(setup: &Setup, size: usize) -> Result<Vec<f64>> {
    let sandbox = setup.mount(&setup.dir()?, MountMode::Held)?;
    repeat(2000, |number| {
        let arguments = json!({ "path": "f", "content": text(number).repeat(size) });
        setup.call(&sandbox, "write_file", arguments)
    })
}

fn grep(setup: &Setup, copies: usize) -> Result<Vec<f64>> {
    let (dir, peers) = (setup.dir()?, setup.target.join("peers"));
    for copy in 0..copies {
        let mut link = Command::new("cp");
        ensure!(link.arg("-al").arg(&peers).arg(dir.join(copy.to_string())).status()?.success());
    }
    let sandbox = setup.mount(&dir, MountMode::ReadOnly)?;
    repeat(3, |_| setup.call(&sandbox, "grep", json!({ "pattern": PATTERN, "limit": 1_000_000 })))
}

fn pipelines(setup: &Setup, count: usize) -> Result<Vec<f64>> {
    let sandbox = setup.mount(&setup.dir()?, MountMode::Held)?;
    repeat(500, |_| shell(setup, &sandbox, &"echo hi | wc -c\n".repeat(count), count))
}

fn shell_grep(setup: &Setup, files: usize) -> Result<Vec<f64>> {
    let sandbox = setup.mount(&tree(setup, files)?, MountMode::Held)?;
    repeat(3, |_| shell(setup, &sandbox, r"grep -rn '^[0-9]*007\.' .", (files / 1000 - 1) * 64))
}

fn python(setup: &Setup, runs: usize) -> Result<Vec<f64>> {
    let sandbox = setup.wait(python_host(setup)?.sandbox().open())?;
    repeat(30, |_| shell(setup, &sandbox, &"python -c 'print(1)'\n".repeat(runs), runs))
}

fn wasi_files(setup: &Setup, files: usize) -> Result<Vec<f64>> {
    let host = host_with(setup, "")?;
    let sandbox =
        setup.wait(host.sandbox().mount(tree(setup, files)?, MountMode::Held).create())?;
    let read = || Call::new("read_many", json!({ "count": files, "with_std": true }));
    repeat(10, |_| setup.wait(host.call(&sandbox, read())))
}

fn fork(setup: &Setup, files: usize) -> Result<Vec<f64>> {
    let dir = tree(setup, files)?;
    let once =
        || setup.wait(async { setup.host.sandbox().import_dir(&dir).await?.fork("copy").await });
    Ok(vec![time(once)?])
}

fn sandboxes(setup: &Setup, count: usize) -> Result<Vec<f64>> {
    let dir = setup.dir()?;
    let used = |number| {
        let sandbox = setup.mount(&dir, MountMode::Held)?;
        let arguments = json!({ "path": "f", "content": text(number) });
        setup.call(&sandbox, "write_file", arguments).map(|_| sandbox)
    };
    used(count)?;
    Ok(vec![time(|| (0..count).map(used).collect::<Result<Vec<_>>>())?])
}

fn fetch(setup: &Setup, bytes: usize) -> Result<Vec<f64>> {
    let address = download::server()?;
    let host = host_with(
        setup,
        &format!("limits.http_response = '3GB'\nplugins.fetch.hosts = ['{address}']"),
    )?;
    let sandbox = setup.wait(host.sandbox().create())?;
    let fetch = |bytes| {
        let arguments = json!({ "url": format!("http://{address}/{bytes}"), "save_to": "f" });
        setup.wait(host.call(&sandbox, Call::new("fetch", arguments)))
    };
    fetch(1000)?;
    Ok(vec![time(|| fetch(bytes))?])
}

fn turns(setup: &Setup, turns: usize) -> Result<Vec<f64>> {
    let (_host, all) =
        sessions::open(setup, async |_| Ok(Answer::new().call("hello", GREETED)), turns)?;
    repeat(30, |_| {
        setup.wait(async { sessions::run(all.session("greeter").create().await?).await })
    })
}

/// Each takes ten turns, and gets no answer until all have asked.
fn many_sessions(setup: &Setup, count: usize) -> Result<Vec<f64>> {
    let barrier = Arc::new(Barrier::new(count));
    let model = move |_| {
        let barrier = Arc::clone(&barrier);
        async move {
            barrier.wait().await;
            Ok(Answer::new().call("hello", GREETED))
        }
    };
    let (_host, all) = sessions::open(setup, model, 10)?;
    let run_all = async {
        let mut running = JoinSet::new();
        for _ in 0..count {
            running.spawn(sessions::run(all.session("greeter").create().await?));
        }
        running.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()
    };
    Ok(vec![time(|| setup.wait(run_all))?])
}
