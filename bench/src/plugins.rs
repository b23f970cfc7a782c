//! A stranger's trivial tool, alone and among a hundred others.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use toolcell::{Call, Host, Sandbox};

use crate::{
    mcp::Server,
    measure::{alternate, time},
    report::{Target, row},
    script::timed_by,
    setup::Setup,
};

pub(crate) const GREETED: &str = r#"{"name":"you"}"#;

const CALLS: usize = 10_000;

pub(crate) fn greet(setup: &Setup, host: &Host, sandbox: &Sandbox) -> Result<f64> {
    time(|| {
        let call = Call::from_json("hello", GREETED);
        ensure!(setup.wait(host.call(sandbox, call))?.text() == "Hello, you!");
        Ok(())
    })
}

pub(crate) fn trivial(setup: &Setup) -> Result<()> {
    let host = setup.wait(setup.builder()?.plugin_bytes("hello", setup.guest("hello")?).build())?;
    let sandbox = setup.wait(host.sandbox().create())?;
    let mut extism = timed_by(setup, include_str!("../extism_call.py"), &[], CALLS / 20)?;
    let mut spawn = |_| time(|| Ok(Command::new("/bin/true").status()?));

    let [ours, spawned, extism] =
        alternate(CALLS, [&mut |_| greet(setup, &host, &sandbox), &mut spawn, &mut extism])?;
    row(
        "a trivial Rust tool, fresh instance",
        &ours,
        "spawning `/bin/true`",
        &spawned,
        Target::TimesFaster(15.0),
    );
    row("the same", &ours, "a running Extism plugin, from Python", &extism, Target::AtMost(1.5));
    Ok(())
}

/// Each of the hundred is another component, with another tool.
pub(crate) fn hundred(setup: &Setup) -> Result<()> {
    let (full, empty, file) = (setup.dir()?, setup.dir()?, setup.dir()?.join("hello.wasm"));
    let cache = setup.target.join("code-cache");
    let host_in = |home: &Path| Host::builder().state_dir(home).cache_dir(&cache);
    let installer = setup.wait(host_in(&full).build())?;
    for name in (1..100).map(|number| format!("h{number:04}")).chain(["hello".into()]) {
        let mut wasm = setup.guest("hello")?;
        let at = wasm
            .windows(10)
            .position(|text| text == b"helloGreet")
            .context("the tool's name is not where it was")?;
        wasm[at..at + 5].copy_from_slice(name.as_bytes());
        fs::write(&file, wasm)?;
        let package = setup.wait(installer.package(&file.to_string_lossy(), |_| {}))?;
        setup.wait(package.named(name).install())?;
    }

    let start = |home: &Path| {
        let mut server = Command::new(setup.target.join("release/toolcell"));
        server.arg("mcp").env("TOOLCELL_HOME", home).env("TOOLCELL_CACHE", &cache);
        time(|| Server::start(&mut server, "read_file"))
    };
    let [many, none] = alternate(200, [&mut |_| start(&full), &mut |_| start(&empty)])?;
    row(
        "start to `tools/list`, 100 plugins installed",
        &many,
        "none installed",
        &none,
        Target::AtMost(2.0),
    );

    let (many, none) =
        (setup.wait(host_in(&full).build())?, setup.wait(host_in(&empty).plugin(&file).build())?);
    ensure!(many.tools()?.len() == none.tools()?.len() + 99);
    let (in_many, in_none) =
        (setup.wait(many.sandbox().create())?, setup.wait(none.sandbox().create())?);
    let [many, none] = alternate(
        CALLS,
        [&mut |_| greet(setup, &many, &in_many), &mut |_| greet(setup, &none, &in_none)],
    )?;
    row("a call of one of them", &many, "as the only plugin", &none, Target::AtMost(2.0));
    Ok(())
}
