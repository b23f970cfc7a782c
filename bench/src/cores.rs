//! What a second core adds.

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::{runtime::Builder, task::JoinSet};
use toolcell::{Call, MountMode, Sandbox};

use crate::{
    measure::{alternate, time},
    report::{Target, Unit, row_in},
    setup::{FILE, Setup, text},
};

const CALLS: usize = 2000;

/// One host, on a runtime with one thread or two. Each thread's task has a sandbox of its own.
pub(crate) fn calls(setup: &Setup) -> Result<()> {
    let rate = |threads: usize| {
        let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
        let mount = |_| setup.mount(&setup.dir_with_file()?, MountMode::Held);
        let sandboxes: Vec<Sandbox> = (0..threads).map(mount).collect::<Result<_>>()?;
        anyhow::Ok(move |_| {
            let mut tasks = JoinSet::new();
            let seconds = time(|| {
                for (host, sandbox) in sandboxes.iter().map(|own| (setup.host.clone(), own.clone()))
                {
                    let read = async move {
                        let expected = text(0);
                        for _ in 0..CALLS {
                            let call = Call::new("read_file", json!({ "path": FILE }));
                            ensure!(host.call(&sandbox, call).await?.text() == expected);
                        }
                        Ok(())
                    };
                    tasks.spawn_on(read, runtime.handle());
                }
                runtime.block_on(tasks.join_all()).into_iter().collect::<Result<()>>()
            })?;
            Ok(((threads * CALLS) as f64 / seconds).round())
        })
    };
    let [two, one] = alternate(60, [&mut rate(2)?, &mut rate(1)?])?;
    let work = "`read_file` calls a second on two cores";
    row_in(Unit::Count, work, &two, "on one", &one, Target::AtLeast(1.8));
    Ok(())
}
