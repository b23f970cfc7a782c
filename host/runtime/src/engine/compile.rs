//! From a plugin's bytes to code that is linked and ready to instantiate, once.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
    thread,
};

use tokio::sync::SetOnce;
use toolcell_sandbox::Exceeded;
use wasmtime::component::Component;

use super::Engine;
use crate::{
    Error, ErrorKind, Result,
    capability::{Guest, bindings::ToolPre},
    plugin::Plugin,
};

/// What the compiler is doing. It runs once for each build of a plugin, and takes seconds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Compilation<'a> {
    /// It has begun on the plugin of this name.
    Started(&'a str),
    /// It is done with it, for better or worse.
    Finished(&'a str),
}

/// A plugin's linked code, once it has been asked for.
#[derive(Default)]
pub(crate) struct Code {
    started: OnceLock<()>,
    linked: SetOnce<Result<ToolPre<Guest>>>,
}

impl Engine {
    /// Starts loading a plugin's code on a thread of its own, which goes on if its caller gives
    /// up and does not hold up the process's exit.
    pub(crate) fn prepare(&self, plugin: &Arc<Plugin>) {
        plugin.code.started.get_or_init(|| {
            let (engine, own) = (self.clone(), Arc::clone(plugin));
            let load = move || {
                let linked =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| engine.link(&own)));
                drop(own.code.linked.set(linked.unwrap_or_else(|_| {
                    Err(Error::new(ErrorKind::Plugin, "the compiler crashed"))
                })));
            };
            if let Err(error) = thread::Builder::new()
                .name("toolcell-compile".into())
                .stack_size(8 << 20)
                .spawn(load)
            {
                drop(plugin.code.linked.set(Err(Error::new(
                    ErrorKind::Plugin,
                    format!("can't start the compiler: {error}"),
                ))));
            }
        });
    }

    pub(crate) async fn linked<'a>(&self, plugin: &'a Arc<Plugin>) -> Result<&'a ToolPre<Guest>> {
        let linked = match plugin.code.linked.get() {
            Some(linked) => linked,
            None => {
                self.prepare(plugin);
                let limit = self.limits().compile_time.0;
                let late = |_| {
                    Error::limit(Exceeded::time(
                        "the time to compile it",
                        limit,
                        "limits.compile_time",
                    ))
                };
                tokio::time::timeout(limit, plugin.code.linked.wait()).await.map_err(late)?
            }
        };
        linked.as_ref().map_err(Clone::clone)
    }

    fn link(&self, plugin: &Plugin) -> Result<ToolPre<Guest>> {
        let runtime = self.runtime()?;
        let link = || {
            ToolPre::new(runtime.linker.instantiate_pre(&self.component(&runtime.engine, plugin)?)?)
        };
        link().map_err(|error| Error::new(ErrorKind::Plugin, format!("{error:#}")))
    }

    fn component(&self, engine: &wasmtime::Engine, plugin: &Plugin) -> wasmtime::Result<Component> {
        let mut compatibility = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compatibility);
        let entry = format!("{}-{:016x}.cwasm", plugin.digest(), compatibility.finish());
        if let Some(component) = self.cached(engine, &entry) {
            return Ok(component);
        }
        let (_alone, _among_processes) = (self.0.compiler.lock(), self.cache().lock(&entry));
        if let Some(component) = self.cached(engine, &entry) {
            return Ok(component);
        }
        let report = |event| self.0.on_compile.iter().for_each(|report| report(event));
        report(Compilation::Started(&plugin.name));
        let compiled = Component::from_binary(engine, plugin.wasm());
        report(Compilation::Finished(&plugin.name));
        let compiled = compiled?;
        self.cache().write(&entry, &compiled.serialize()?);
        Ok(compiled)
    }

    #[expect(unsafe_code, reason = "loading cached code")]
    fn cached(&self, engine: &wasmtime::Engine, entry: &str) -> Option<Component> {
        let path = self.cache().verified(entry)?;
        // SAFETY: only this user can write to the cache, no sandbox can reach it, the checksum
        // shows the file to be what `serialize` made, and entries are replaced, never rewritten.
        unsafe { Component::deserialize_file(engine, path) }.ok()
    }
}
