//! What a second core adds.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::{runtime::Builder, task::JoinSet};
use toolcell::{Call, MountMode};

use crate::{
    floor::Floor,
    measure::{alternate, time},
    report::{Target, Unit, row_in},
    setup::{FILE, Setup, text},
};

const WINDOW: Duration = Duration::from_millis(50);

/// One host, on a runtime with one thread or two. Each thread's task has a sandbox of its own.
pub(crate) fn calls(setup: &Setup) -> Result<()> {
    let ours = || {
        let sandbox = setup.mount(&setup.dir_with_file()?, MountMode::Held)?;
        let host = setup.host.clone();
        Ok(move || {
            let (host, sandbox) = (host.clone(), sandbox.clone());
            let call = Call::new("read_file", json!({ "path": FILE }));
            async move { Ok(host.call(&sandbox, call).await?.text()) }
        })
    };
    let floor = Floor::new(setup, &setup.dir_with_file()?)?;
    let bare = || {
        let floor = floor.on(&setup.dir_with_file()?)?;
        let arguments = json!({ "path": FILE }).to_string();
        Ok(move || std::future::ready(floor.call(&arguments)))
    };
    let [two, one, bare_two, bare_one] = alternate(
        100,
        [&mut rate(2, ours)?, &mut rate(1, ours)?, &mut rate(2, bare)?, &mut rate(1, bare)?],
    )?;
    let work = "`read_file` calls a second on two cores";
    row_in(Unit::Count, work, &two, "on one", &one, Target::AtLeast(1.8));
    row_in(Unit::Count, "the same for bare wasmtime", &bare_two, "on one", &bare_one, Target::None);
    Ok(())
}

/// Reads a second, while a task for each thread keeps making them with a `reader` of its own.
fn rate<Read, Reading>(
    threads: usize,
    reader: impl Fn() -> Result<Read>,
) -> Result<impl FnMut(usize) -> Result<f64>>
where
    Read: Fn() -> Reading + Send + Sync + 'static,
    Reading: Future<Output = Result<String>> + Send,
{
    let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let readers = (0..threads).map(|_| reader().map(Arc::new)).collect::<Result<Vec<_>>>()?;
    Ok(move |_| {
        let (mut tasks, mut calls, end) = (JoinSet::new(), 0, Instant::now() + WINDOW);
        let seconds = time(|| {
            for read in readers.iter().cloned() {
                let work = async move {
                    let (expected, mut calls) = (text(0), 0);
                    while Instant::now() < end {
                        ensure!(read().await? == expected);
                        calls += 1;
                    }
                    Ok(calls)
                };
                tasks.spawn_on(work, runtime.handle());
            }
            calls = runtime.block_on(tasks.join_all()).into_iter().sum::<Result<u32>>()?;
            Ok(())
        })?;
        Ok((f64::from(calls) / seconds).round())
    })
}
