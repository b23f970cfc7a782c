//! From a plugin's bytes to code that is linked and ready to instantiate, once.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
    thread,
};

use parking_lot::Mutex;
use tokio::sync::SetOnce;
use toolcell_sandbox::Exceeded;
use wasmtime::{
    Store,
    component::{Component, Instance, InstancePre},
};
use wasmtime_wasi::p2::bindings::{Command, CommandIndices};

use super::Engine;
use crate::{
    Error, ErrorKind, Result,
    capability::{
        Guest,
        backend_bindings::{StoreBackend, StoreBackendIndices},
        bindings::{Tool, ToolIndices},
    },
    plugin::{Plugin, Role, Source, check_imports, fault},
};

/// A component of this size takes seconds to compile, and makes way for all other work meanwhile.
const LARGE: usize = 4 << 20;

/// What the compiler is doing. It runs once for each build of a plugin, and takes seconds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Compilation<'a> {
    /// It has begun.
    #[non_exhaustive]
    Started {
        /// The plugin's name.
        plugin: &'a str,
    },
    /// It is done, for better or worse.
    #[non_exhaustive]
    Finished {
        /// The plugin's name.
        plugin: &'a str,
    },
}

/// A plugin's linked code, once it has been asked for.
#[derive(Default)]
pub(crate) struct Code {
    linked: OnceLock<Linked>,
    /// The latest attempt to link it.
    attempt: Mutex<Option<Attempt>>,
}

/// Set when the attempt has ended.
type Attempt = Arc<SetOnce<Result<()>>>;

pub(super) struct Linked {
    pub(super) pre: InstancePre<Guest>,
    tool: Option<ToolIndices>,
    command: Option<CommandIndices>,
    backend: Option<StoreBackendIndices>,
}

impl Linked {
    pub(super) fn tool(
        &self,
        store: &mut Store<Guest>,
        instance: &Instance,
    ) -> wasmtime::Result<Tool> {
        self.tool
            .as_ref()
            .ok_or_else(|| wasmtime::format_err!("it has no tools"))?
            .load(store, instance)
    }

    pub(super) fn backend(
        &self,
        store: &mut Store<Guest>,
        instance: &Instance,
    ) -> wasmtime::Result<StoreBackend> {
        self.backend
            .as_ref()
            .ok_or_else(|| wasmtime::format_err!("it is no backend"))?
            .load(store, instance)
    }

    pub(super) fn command(
        &self,
        store: &mut Store<Guest>,
        instance: &Instance,
    ) -> wasmtime::Result<Command> {
        self.command
            .as_ref()
            .ok_or_else(|| wasmtime::format_err!("it is no command"))?
            .load(store, instance)
    }
}

impl Engine {
    /// Starts loading a plugin's code on a thread of its own, which goes on if its caller gives
    /// up and does not hold up the process's exit.
    pub(crate) fn prepare(&self, plugin: &Arc<Plugin>) {
        self.attempt(plugin);
    }

    /// The attempt that is under way or has ended, or else a new one. After a failure, a file that
    /// is read on first use is read again, since it may have been put back or repaired.
    fn attempt(&self, plugin: &Arc<Plugin>) -> Attempt {
        let mut latest = plugin.code.attempt.lock();
        if let Some(attempt) = &*latest {
            let has_failed = attempt.get().is_some_and(Result::is_err);
            if !has_failed || matches!(plugin.source, Source::Bytes(..)) {
                return Arc::clone(attempt);
            }
        }
        let attempt = Arc::clone(latest.insert(Attempt::default()));
        let (engine, own, ended) = (self.clone(), Arc::clone(plugin), Arc::clone(&attempt));
        let load = move || {
            let link = || {
                let linked = engine.link(&own)?;
                own.code.linked.get_or_init(|| linked);
                Ok(())
            };
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(link));
            // Nothing else sets it once this thread has started.
            let _ = ended.set(outcome.unwrap_or_else(|_| Err(fault("the compiler crashed"))));
        };
        let compiler = thread::Builder::new().name("toolcell-compile".into()).stack_size(8 << 20);
        if let Err(error) = compiler.spawn(load) {
            // No thread has started that could have set it.
            let _ = attempt.set(Err(fault(format!("can't start the compiler: {error}"))));
        }
        attempt
    }

    /// Waits until a plugin can run.
    pub(crate) async fn ready(&self, plugin: &Arc<Plugin>) -> Result<()> {
        if plugin.native.is_some() {
            return Ok(());
        }
        self.linked(plugin).await.map(drop).map_err(|error| error.about(plugin))
    }

    pub(crate) async fn component_of<'a>(&self, plugin: &'a Arc<Plugin>) -> Result<&'a Component> {
        Ok(self.linked(plugin).await?.pre.component())
    }

    pub(super) async fn linked<'a>(&self, plugin: &'a Arc<Plugin>) -> Result<&'a Linked> {
        if let Some(linked) = plugin.code.linked.get() {
            return Ok(linked);
        }
        let attempt = self.attempt(plugin);
        let limit = self.limits().compile_timeout.0;
        let late = |_| {
            Error::limit(Exceeded::time("the time to compile it", limit, "limits.compile_timeout"))
        };
        tokio::time::timeout(limit, attempt.wait()).await.map_err(late)?.clone()?;
        Ok(plugin.code.linked.get().expect("an attempt that succeeds has set it"))
    }

    fn link(&self, plugin: &Plugin) -> Result<Linked> {
        let runtime = self.runtime()?;
        let component = self.component(&runtime.engine, plugin)?;
        check_imports(&component, plugin.role).map_err(fault)?;
        let pre = runtime.linker.instantiate_pre(&component).map_err(unusable)?;
        let exports = |name| {
            component
                .component_type()
                .exports(&runtime.engine)
                .any(|(own, _)| own.starts_with(name))
        };
        let (tool, command) = (ToolIndices::new(&pre), CommandIndices::new(&pre));
        match (plugin.role, tool, command, StoreBackendIndices::new(&pre)) {
            (Role::Tools, Err(error), ..) if exports("toolcell:plugin/handler") => {
                Err(unusable(error))
            }
            (Role::Backend, .., Err(error)) => Err(unusable(error)),
            (Role::Command, _, Err(error), _) => {
                Err(unusable(error.context("it does not export wasi:cli/run")))
            }
            (_, tool, command, backend) => {
                Ok(Linked { pre, tool: tool.ok(), command: command.ok(), backend: backend.ok() })
            }
        }
    }

    fn component(&self, engine: &wasmtime::Engine, plugin: &Plugin) -> Result<Component> {
        let mut compatibility = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compatibility);
        let (wasm, digest) = plugin.source.read(self.limits())?;
        let entry = format!("{digest}-{:016x}.cwasm", compatibility.finish());
        if let Some(component) = self.cached(engine, &entry) {
            return Ok(component);
        }
        let is_large = wasm.len() > LARGE;
        let _alone = (self.0.compilers[usize::from(is_large)].lock(), self.cache().lock(&entry));
        if let Some(component) = self.cached(engine, &entry) {
            return Ok(component);
        }
        let wasm = plugin.as_component(wasm)?;
        // Its own threads, which end with it.
        let threads =
            rayon::ThreadPoolBuilder::new().stack_size(8 << 20).start_handler(move |_| {
                if is_large {
                    make_way();
                }
            });
        let threads = threads.build().map_err(|error| unusable(error.into()))?;
        let report = |event| self.0.on_compile.iter().for_each(|report| report(event));
        report(Compilation::Started { plugin: &plugin.name });
        let compiled = threads.install(|| Component::from_binary(engine, &wasm));
        report(Compilation::Finished { plugin: &plugin.name });
        let compiled = compiled.map_err(unusable)?;
        self.cache().write(&entry, &compiled.serialize().map_err(unusable)?);
        // From the file, its code is shared with other processes and read only where it runs.
        Ok(self.cached(engine, &entry).unwrap_or(compiled))
    }

    #[expect(unsafe_code, reason = "loading cached code")]
    fn cached(&self, engine: &wasmtime::Engine, entry: &str) -> Option<Component> {
        let path = self.cache().verified(entry)?;
        // SAFETY: only this user can write to the cache, no sandbox can reach it, the checksum
        // shows the file to be what `serialize` made, and entries are replaced, never rewritten.
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }
}

fn unusable(error: wasmtime::Error) -> Error {
    Error::new(ErrorKind::Plugin, format!("{error:#}"))
}

/// Lowers this thread's priority. Elsewhere than on Linux, that would lower the whole process's.
fn make_way() {
    #[cfg(target_os = "linux")]
    let _unchanged = rustix::process::nice(5);
}
