//! Linking a plugin's compiled code to the host's imports, once for each plugin.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use toolcell_sandbox::Exceeded;
use wasmtime::{
    Store,
    component::{Component, Instance, InstancePre, Linker},
    format_err,
};
use wasmtime_wasi::p2::bindings::{Command, CommandIndices};

use super::{
    guest::Guest,
    imports::{
        self,
        backend_bindings::{StoreBackend, StoreBackendIndices},
        bindings::{Tool, ToolIndices},
    },
    instance, wasi,
};
use crate::{
    Error, Result,
    plugin::{Plugin, Runner, Source},
    wasm::{Attempt, Engine, PluginKind, check_imports, compile_component, unusable},
};

/// An engine together with everything that a guest may import. Cheap to clone.
#[derive(Clone)]
pub(crate) struct GuestRunner {
    pub(crate) engine: Engine,
    linker: Arc<OnceLock<Result<Linker<Guest>>>>,
}

/// A component that is ready to instantiate, and where its entry points are.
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
        self.tool.as_ref().ok_or_else(|| format_err!("it has no tools"))?.load(store, instance)
    }

    pub(super) fn command(
        &self,
        store: &mut Store<Guest>,
        instance: &Instance,
    ) -> wasmtime::Result<Command> {
        self.command.as_ref().ok_or_else(|| format_err!("it is no command"))?.load(store, instance)
    }

    pub(super) fn backend(
        &self,
        store: &mut Store<Guest>,
        instance: &Instance,
    ) -> wasmtime::Result<StoreBackend> {
        self.backend.as_ref().ok_or_else(|| format_err!("it is no backend"))?.load(store, instance)
    }
}

impl GuestRunner {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { engine, linker: Arc::default() }
    }

    /// Starts to compile and link a plugin in the background, unless that has begun already.
    pub(crate) fn prepare(&self, plugin: &Arc<Plugin>) -> Attempt {
        // A file that is read on first use may have been put back or repaired since a failure.
        let retry = !matches!(plugin.source, Source::Bytes(..));
        let runner = self.clone();
        let own = Arc::clone(plugin);
        plugin.code.start(retry, move || runner.link(&own).map(|linked| own.code.set(linked)))
    }

    /// Waits until a plugin can run. The error names the plugin.
    pub(crate) async fn ready(&self, plugin: &Arc<Plugin>) -> Result<()> {
        if plugin.has_component() {
            self.linked(plugin).await.map_err(|error| error.about(plugin))?;
        }
        Ok(())
    }

    /// As [`Self::ready`], and returns whether the plugin exports `wasi:cli/run`.
    pub(super) async fn is_program(&self, plugin: &Arc<Plugin>) -> Result<bool> {
        self.ready(plugin).await?;
        Ok(plugin.code.get::<Linked>().is_some_and(|linked| linked.command.is_some()))
    }

    pub(super) async fn linked<'a>(&self, plugin: &'a Arc<Plugin>) -> Result<&'a Linked> {
        if let Some(linked) = plugin.code.get() {
            return Ok(linked);
        }
        let attempt = self.prepare(plugin);
        let limit = self.engine.limits().compile_timeout.0;
        let Ok(outcome) = tokio::time::timeout(limit, attempt.wait()).await else {
            let exceeded =
                Exceeded::time("the time to compile it", limit, "limits.compile_timeout");
            return Err(Error::limit(exceeded));
        };
        outcome.clone()?;
        Ok(plugin.code.get().expect("an attempt that succeeds has set it"))
    }

    fn linker(&self) -> Result<&Linker<Guest>> {
        let linker = self.linker.get_or_init(|| {
            let mut linker = Linker::new(self.engine.wasmtime()?);
            wasi::add_to_linker(&mut linker).map_err(unusable)?;
            imports::add_to_linker(&mut linker).map_err(unusable)?;
            Ok(linker)
        });
        linker.as_ref().map_err(Clone::clone)
    }

    fn link(&self, plugin: &Plugin) -> Result<Linked> {
        let linker = self.linker()?;
        let (wasm, digest) = plugin.source.read(self.engine.limits())?;
        let component = compile_component(&self.engine, &plugin.name, plugin.kind, &wasm, digest)?;
        check_imports(&component, plugin.kind).map_err(Error::plugin)?;
        let pre = linker.instantiate_pre(&component).map_err(unusable)?;

        let exports_handler = component
            .component_type()
            .exports(linker.engine())
            .any(|(name, _)| name.starts_with("toolcell:plugin/handler"));
        let tool = entry(
            ToolIndices::new(&pre),
            matches!(plugin.kind, PluginKind::Tools | PluginKind::Skill) && exports_handler,
        )?;
        let command = CommandIndices::new(&pre)
            .map_err(|error| error.context("it does not export wasi:cli/run"));
        let command = entry(command, plugin.kind == PluginKind::Command)?;
        let backend = entry(StoreBackendIndices::new(&pre), plugin.kind == PluginKind::Backend)?;
        Ok(Linked { pre, tool, command, backend })
    }
}

/// An entry point that is missing is an error only if the plugin needs it.
fn entry<T>(found: wasmtime::Result<T>, is_required: bool) -> Result<Option<T>> {
    if is_required { found.map(Some).map_err(unusable) } else { Ok(found.ok()) }
}

impl Runner for GuestRunner {
    fn engine(&self) -> &Engine {
        &self.engine
    }

    fn load<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<&'a Component>> {
        Box::pin(async { Ok(self.linked(plugin).await?.pre.component()) })
    }

    fn describe<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<String>> {
        Box::pin(instance::describe(self, plugin))
    }
}

#[cfg(all(test, feature = "bundled"))]
mod tests {
    use std::{env, fs, path::PathBuf};

    use serde_json::Value;

    use super::*;
    use crate::{
        config::PluginConfig,
        plugin::{BUNDLED, Bundle},
        policy::Limits,
        wasm::Cache,
    };

    #[tokio::test]
    async fn committed_descriptions_are_what_the_plugins_return() {
        let limits = Limits::default();
        let engine = Engine::new(
            limits.clone(),
            Cache::new(env::var_os("TOOLCELL_CACHE").map(PathBuf::from)),
            None,
        );
        let runner = GuestRunner::new(engine);
        for bundled in &BUNDLED {
            let plugin = Plugin::new(
                bundled.name,
                PluginKind::Tools,
                Bundle::default().source(bundled.name).unwrap(),
                &PluginConfig::default(),
                &limits,
            );
            let actual: Value =
                serde_json::from_str(&runner.describe(&plugin).await.unwrap()).unwrap();
            if env::var_os("TOOLCELL_BLESS").is_some() {
                fs::write(
                    format!("../../plugins/{}/tools.json", bundled.name),
                    format!("{actual:#}\n"),
                )
                .unwrap();
            } else {
                let committed = Bundle::default().description(bundled.name).unwrap();
                let committed: Value = serde_json::from_slice(committed).unwrap();
                assert_eq!(actual, committed, "run `make descriptions`");
            }
        }
    }
}
