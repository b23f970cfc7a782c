//! What every benchmark starts from.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use toolcell::{Call, Host, HostBuilder, MountMode, Output, Sandbox};

/// A host with the default configuration and a new state directory, on the build's disk.
pub(crate) struct Setup {
    pub(crate) host: Host,
    /// Cargo's target directory.
    pub(crate) target: PathBuf,
    runtime: Runtime,
    scratch: TempDir,
}

impl Setup {
    pub(crate) fn new() -> Result<Self> {
        let target = env::current_exe()?.ancestors().nth(2).context("no target")?.to_owned();
        let scratch = tempfile::tempdir_in(&target)?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let host = Host::builder().state_dir(scratch.path().join("state"));
        let host = runtime.block_on(host.cache_dir(target.join("code-cache")).build())?;
        Ok(Self { host, target, runtime, scratch })
    }

    pub(crate) fn wait<T>(&self, work: impl Future<Output = toolcell::Result<T>>) -> Result<T> {
        Ok(self.runtime.block_on(work)?)
    }

    pub(crate) fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(work)
    }

    /// For another host, with a state directory of its own.
    pub(crate) fn builder(&self) -> Result<HostBuilder> {
        Ok(Host::builder().state_dir(self.dir()?).cache_dir(self.target.join("code-cache")))
    }

    /// A component that `make bench` has built.
    pub(crate) fn guest(&self, name: &str) -> Result<Vec<u8>> {
        let file = self.target.join(format!("bench-guests/{name}.wasm"));
        fs::read(&file).with_context(|| format!("no {}; run `make bench`", file.display()))
    }

    /// A new, empty directory.
    pub(crate) fn dir(&self) -> Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }

    /// A new directory that holds [`FILE`].
    pub(crate) fn dir_with_file(&self) -> Result<PathBuf> {
        let dir = self.dir()?;
        fs::write(dir.join(FILE), text(0))?;
        Ok(dir)
    }

    pub(crate) fn mount(&self, dir: &Path, mode: MountMode) -> Result<Sandbox> {
        self.wait(self.host.sandbox().mount(dir, mode).create())
    }

    pub(crate) fn call(&self, sandbox: &Sandbox, tool: &str, arguments: Value) -> Result<Output> {
        self.wait(self.host.call(sandbox, Call::new(tool, arguments)))
    }
}

pub(crate) const FILE: &str = "notes.txt";

/// 4 KiB in lines of 64 bytes, different for each `number`.
pub(crate) fn text(number: usize) -> String {
    format!("{number:.<63}\n").repeat(64)
}
