//! Compiling a component, or finding it in the cache.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use wasmtime::component::Component;

use super::{ComponentInterface, Engine, PluginKind, preview1};
use crate::{Error, Result};

/// A component above this size takes seconds to compile, and so compiles at a lower priority.
const LARGE: usize = 4 << 20;

pub(crate) type OnCompile = Arc<dyn Fn(Compilation<'_>) + Send + Sync>;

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

/// Returns the compiled form of `wasm`, whose BLAKE3 hash is `digest`. This blocks.
pub(crate) fn compile_component(
    engine: &Engine,
    plugin: &str,
    kind: PluginKind,
    wasm: &[u8],
    digest: blake3::Hash,
) -> Result<Component> {
    let wasmtime = engine.wasmtime()?;
    let mut compatibility = DefaultHasher::new();
    wasmtime.precompile_compatibility_hash().hash(&mut compatibility);
    let entry = format!("{digest}-{:016x}.cwasm", compatibility.finish());
    if let Some(component) = cached(engine, &entry) {
        return Ok(component);
    }

    let is_large = wasm.len() > LARGE;
    let _compiler = engine.lock_compiler(is_large);
    let _entry_lock = engine.cache().lock(&entry);
    // Another thread or process may have compiled it during the wait.
    if let Some(component) = cached(engine, &entry) {
        return Ok(component);
    }

    let wasm = if kind == PluginKind::Command { as_command(wasm)? } else { wasm.into() };
    // The compiler gets threads of its own, so that none stays behind.
    let threads = rayon::ThreadPoolBuilder::new().stack_size(8 << 20).start_handler(move |_| {
        if is_large {
            lower_priority();
        }
    });
    let threads = threads.build().map_err(|error| unusable(error.into()))?;
    engine.report(Compilation::Started { plugin });
    let compiled = threads.install(|| Component::from_binary(wasmtime, &wasm));
    engine.report(Compilation::Finished { plugin });
    let compiled = compiled.map_err(unusable)?;
    engine.cache().write(&entry, &compiled.serialize().map_err(unusable)?);
    // Code that is mapped from the file is shared with other processes, and read only where it runs.
    let component = cached(engine, &entry).unwrap_or(compiled);
    release_free_memory();
    Ok(component)
}

/// The compiler frees hundreds of megabytes, which glibc would keep for the life of the process.
fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "it has no safe wrapper")]
    // SAFETY: it takes no pointers, and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Checks that `wasm` is a program. A module for WASI preview 1 is turned into a component.
fn as_command(wasm: &[u8]) -> Result<Cow<'_, [u8]>> {
    let mut wasm = Cow::Borrowed(wasm);
    if wasmparser::Parser::is_core_wasm(&wasm) {
        let adapted = preview1::adapt(&wasm).map_err(|error| {
            Error::plugin(format!("it is a module, but no WASI program: {error:#}"))
        })?;
        wasm = adapted.into();
    }
    let interface = ComponentInterface::read(&wasm).map_err(Error::plugin)?;
    interface.require(PluginKind::Command).map_err(Error::plugin)?;
    Ok(wasm)
}

#[expect(unsafe_code, reason = "loading cached code")]
fn cached(engine: &Engine, entry: &str) -> Option<Component> {
    let path = engine.cache().verified(entry)?;
    let wasmtime = engine.wasmtime().ok()?;
    // SAFETY: only this user can write to the cache, no sandbox can reach it, the checksum
    // shows the file to be what `serialize` made, and entries are replaced, never rewritten.
    unsafe { Component::deserialize_file(wasmtime, path) }.ok()
}

/// The error for a component that wasmtime refuses.
pub(crate) fn unusable(error: wasmtime::Error) -> Error {
    Error::plugin(format!("{error:#}"))
}

/// Lowers this thread's priority. Outside Linux, the same call would lower the whole process's.
fn lower_priority() {
    // If this fails, the compiler only runs at the usual priority.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}
