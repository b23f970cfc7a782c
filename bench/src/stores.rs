//! Stores, in SQLite and in Redis.

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use redis::Commands;
use serde_json::json;
use toolcell::{Call, Condition};

use crate::{
    measure::{alternate, time},
    report::{Target, row},
    setup::Setup,
};

/// It is killed when it is dropped.
pub(crate) struct Server(pub(crate) Child);

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// The native client reads the very bytes that the component does.
pub(crate) fn redis(setup: &Setup) -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut server = Command::new("redis-server");
    server
        .args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()])
        .stdout(Stdio::null());
    let (_server, url) = (Server(server.spawn()?), format!("redis://127.0.0.1:{port}"));
    let client = redis::Client::open(url.as_str())?;
    let connect =
        |_| client.get_connection().inspect_err(|_| sleep(Duration::from_millis(10))).ok();
    let mut native = (0..500).find_map(connect).context("Redis did not start")?;

    let config = format!("stores.memory = {{ backend = 'redis', url = '{url}' }}");
    let host = setup.wait(setup.builder()?.config(config).build())?;
    let sandbox = setup.wait(host.sandbox().create())?;
    let (store, value) = (sandbox.store("memory"), json!("x".repeat(100)).to_string());
    setup.wait(store.put("key", &value, Condition::Always))?;
    let tool = || Call::new("store_get", json!({ "store": "memory", "key": "key" }));
    let found = |text: String| text.contains(&value).then_some(()).context("the value is wrong");

    let [ours, through_tool, theirs] = alternate(
        20_000,
        [
            &mut |_| time(|| found(setup.wait(store.get("key"))?.unwrap_or_default().value)),
            &mut |_| time(|| found(setup.wait(host.call(&sandbox, tool()))?.text())),
            &mut |_| time(|| found(native.hget("toolcell:{memory:default}:entries", "key")?)),
        ],
    )?;
    row("a get through the `redis` component", &ours, "redis-rs", &theirs, Target::AtMost(3.0));
    row(
        "the same from a fresh `store_get` instance",
        &through_tool,
        "redis-rs",
        &theirs,
        Target::None,
    );
    Ok(())
}

/// Pages of 100 start all over the store.
pub(crate) fn listing(setup: &Setup) -> Result<()> {
    let page_of = |keys: usize| {
        let host = setup
            .builder()?
            .plugin_bytes("probe", setup.guest("probe")?)
            .grant("probe.stores=notes");
        let host = setup.wait(host.build())?;
        let sandbox = setup.wait(host.sandbox().create())?;
        for first in (0..keys).step_by(1000) {
            let puts = (first..first + 1000)
                .map(|key| json!(["put", "notes", format!("{key:07}"), "[1, 2, 3]"]));
            setup.wait(
                host.call(&sandbox, Call::new("run", json!({ "steps": Vec::from_iter(puts) }))),
            )?;
        }
        let store = sandbox.store("notes");
        anyhow::Ok(move |number: usize| {
            let cursor = format!("{:07}", number * 123_457 % (keys - 101));
            time(|| {
                ensure!(setup.wait(store.list("", Some(&cursor), 100))?.entries.len() == 100);
                Ok(())
            })
        })
    };
    let [large, small] = alternate(5000, [&mut page_of(1_000_000)?, &mut page_of(1000)?])?;
    row(
        "100 entries of a 1,000,000-key store",
        &large,
        "of a 1,000-key one",
        &small,
        Target::AtMost(2.0),
    );
    Ok(())
}
