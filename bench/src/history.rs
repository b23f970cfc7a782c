//! History: that its cost does not follow a sandbox's size.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use serde_json::json;
use toolcell::{Call, Host, MountMode, Sandbox};

use crate::{
    measure::{Samples, alternate, resident, time},
    report::{Target, Unit, line, row, row_in},
    setup::{Setup, text},
};

/// A sandbox with files of its own, in a state directory of its own.
struct Filled {
    setup: Setup,
    sandbox: Sandbox,
    files: usize,
    per_dir: usize,
}

/// Gets the sample's number, and times one operation.
type Operation = fn(&Filled, usize) -> Result<f64>;

impl Filled {
    fn new(files: usize, per_dir: usize) -> Result<Self> {
        let setup = Setup::new()?;
        let add =
            |new: toolcell::SandboxBuilder, file| new.file(path(file, per_dir), file.to_string());
        let sandbox = setup.wait((0..files).fold(setup.host.sandbox(), add).create())?;
        Ok(Self { setup, sandbox, files, per_dir })
    }

    /// Each write goes to another file, far from the one before.
    fn write(&self, number: usize) -> Result<f64> {
        let (path, content) = (path(number * 7919 % self.files, self.per_dir), text(fresh()));
        time(|| {
            self.setup.call(
                &self.sandbox,
                "write_file",
                json!({ "path": path, "content": content }),
            )
        })
    }

    /// Returns the revision before the write.
    fn change(&self, number: usize) -> Result<u64> {
        let before = self.setup.wait(self.sandbox.snapshot())?;
        self.write(number).map(|_| before)
    }

    fn snapshot(&self, number: usize) -> Result<f64> {
        self.write(number)?;
        time(|| self.setup.wait(self.sandbox.snapshot()))
    }

    fn fork(&self, number: usize) -> Result<f64> {
        time(|| self.setup.wait(self.sandbox.fork(format!("fork-{number}"))))
    }

    fn rewind(&self, number: usize) -> Result<f64> {
        let before = self.change(number)?;
        time(|| self.setup.wait(self.sandbox.rewind(before)))
    }

    fn diff(&self, number: usize) -> Result<f64> {
        let before = self.change(number)?;
        time(|| {
            let mut diff = self.setup.wait(self.sandbox.diff_between(before, None))?;
            ensure!(
                self.setup.wait(diff.next())?.is_some() && self.setup.wait(diff.next())?.is_none()
            );
            Ok(())
        })
    }
}

fn path(file: usize, per_dir: usize) -> String {
    format!("dir-{}/file-{file}.txt", file / per_dir)
}

/// A number that has not been given before.
fn fresh() -> usize {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

pub(crate) fn scaling(_: &Setup) -> Result<()> {
    let operations: [(&str, Operation); 5] = [
        ("snapshot", Filled::snapshot),
        ("fork", Filled::fork),
        ("rewind", Filled::rewind),
        ("one write", Filled::write),
        ("diff of one change", Filled::diff),
    ];
    let sizes =
        [Filled::new(1000, 100)?, Filled::new(100_000, 100)?, Filled::new(100_000, 10_000)?];
    for (name, operation) in operations {
        let [mut small, mut large, mut wide] =
            sizes.each_ref().map(|size| move |number| operation(size, number));
        let [small, large, wide] = alternate(1000, [&mut small, &mut large, &mut wide])?;
        row(&format!("{name}, 100,000 files"), &large, "1,000 files", &small, Target::AtMost(2.0));
        row("the same, 10,000 to a directory", &wide, "1,000 files", &small, Target::AtMost(2.0));
    }
    Ok(())
}

pub(crate) fn fork(setup: &Setup) -> Result<()> {
    let dir = setup.dir()?;
    for file in 0..10_000 {
        let path = dir.join(path(file, 100));
        fs::create_dir_all(path.parent().unwrap_or(&dir))?;
        fs::write(path, text(file))?;
    }
    let sandbox = setup.wait(setup.host.sandbox().import_dir(&dir))?;
    let mut copy = |_| {
        let to = setup.dir()?.join("copy");
        time(|| {
            ensure!(Command::new("cp").arg("-r").args([&dir, &to]).status()?.success());
            Ok(())
        })
    };
    let mut fork = |number| time(|| setup.wait(sandbox.fork(format!("fork-{number}"))));
    let [ours, theirs] = alternate(20, [&mut fork, &mut copy])?;
    row(
        "durable fork, 10,000 files of 4 KiB",
        &ours,
        "`cp -r`",
        &theirs,
        Target::TimesFaster(500.0),
    );
    Ok(())
}

/// Each append is a call of its own, and every revision is kept.
pub(crate) fn appends(setup: &Setup) -> Result<()> {
    let run = |count: usize| {
        let state = setup.dir()?;
        let host = Host::builder().state_dir(&state).cache_dir(setup.target.join("code-cache"));
        let host = setup.wait(
            host.plugin_bytes("probe", setup.guest("probe")?).grant("probe.files=write").build(),
        )?;
        let sandbox = setup.wait(host.sandbox().create())?;
        let steps =
            |steps| setup.wait(host.call(&sandbox, Call::new("run", json!({ "steps": steps }))));
        let append = |line| steps(json!([["append", "log", format!("{line:.<99}\n")]])).map(drop);
        steps(json!([]))?;
        let seconds = time(|| (0..count).try_for_each(append))?;
        ensure!(setup.wait(sandbox.read("log"))?.len() == count * 100);
        // Closing the database empties its log.
        drop((sandbox, host));
        anyhow::Ok([seconds, disk_use(&state)?])
    };
    let [mut many, mut few] = [(); 2].map(|()| [Samples::default(), Samples::default()]);
    for _ in 0..5 {
        for (samples, count) in [(&mut many, 10_000), (&mut few, 1000)] {
            samples
                .iter_mut()
                .zip(run(count)?)
                .for_each(|(samples, figure)| samples.0.push(figure));
        }
    }
    row("10,000 appends of 100 bytes", &many[0], "1,000 appends", &few[0], Target::AtMost(12.0));
    row_in(
        Unit::Bytes,
        "the disk that they take",
        &many[1],
        "1,000 appends",
        &few[1],
        Target::AtMost(12.0),
    );
    Ok(())
}

fn disk_use(dir: &Path) -> Result<f64> {
    let du = String::from_utf8(Command::new("du").arg("-sk").arg(dir).output()?.stdout)?;
    Ok(du.split_whitespace().next().unwrap_or_default().parse::<f64>()? * 1024.0)
}

/// In a new process, whose heap has no room left over, under the usual limit on open files.
pub(crate) fn idle(setup: &Setup) -> Result<()> {
    const SANDBOXES: usize = 10_000;
    if env::var_os("IDLE_CHILD").is_none() {
        let mut child = Command::new("sh");
        child.args(["-c", r#"ulimit -n 1024; exec "$0" idle"#]).arg(env::current_exe()?);
        let table = String::from_utf8(child.env("IDLE_CHILD", "1").output()?.stdout)?;
        ensure!(table.contains("idle"), "the sandboxes could not be opened");
        line(table.lines().last().unwrap_or_default());
        return Ok(());
    }
    let dir = setup.dir()?;
    let used = |number| {
        let sandbox = setup.mount(&dir, MountMode::Held)?;
        setup
            .call(&sandbox, "write_file", json!({ "path": "f", "content": text(number) }))
            .map(|_| sandbox)
    };
    used(0)?;
    let before = resident(std::process::id())?;
    let _open = (0..SANDBOXES).map(used).collect::<Result<Vec<_>>>()?;
    let each = Samples(vec![(resident(std::process::id())? - before) / SANDBOXES as f64]);
    let (work, budget) =
        ("memory for each of 10,000 open idle sandboxes", Samples(vec![20.0 * 1024.0]));
    row_in(Unit::Bytes, work, &each, "the budget", &budget, Target::AtMost(1.0));
    Ok(())
}
