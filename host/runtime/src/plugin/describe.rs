//! Finding out which tools a plugin has.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolcell_sandbox::Exceeded;
use wasmtime::component::Component;

use super::Plugin;
use crate::{
    Error, Remedy, Result,
    tool::Description,
    wasm::{ComponentInterface, Engine, PluginKind, component_tools},
};

/// The largest description, which is more than any model could be shown.
const MAX_DESCRIPTION: usize = 4 << 20;

/// Links and runs plugins, which loading them needs. The part `call` implements it.
pub(crate) trait Runner: Sync {
    fn engine(&self) -> &Engine;

    /// Waits until the plugin is compiled and linked.
    fn load<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<&'a Component>>;

    /// Runs the plugin's `describe`, outside any call.
    fn describe<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<String>>;
}

/// Checks a plugin that is not bundled, and finds out which tools it has. The answer is cached by
/// the component's hash.
pub(crate) async fn describe_plugin(
    plugin: &Arc<Plugin>,
    runner: &dyn Runner,
) -> Result<Description> {
    let engine = runner.engine();
    let (wasm, digest) = plugin.source.read(engine.limits())?;
    let interface = ComponentInterface::read(&wasm).map_err(Error::plugin)?;
    let cache_entry = format!("{digest}.json");
    if let Some(cached) = engine.cache().read(&cache_entry) {
        return Description::parse(&cached);
    }
    let has_handler = interface.has_entry(PluginKind::Tools);
    let description = if has_handler {
        ask_handler(plugin, runner).await?
    } else {
        describe_exports(runner.load(plugin).await?, &wasm, &interface)?
    };
    let json =
        serde_json::to_vec(&description).map_err(|error| Error::plugin(error.to_string()))?;
    if !has_handler {
        check_size(json.len())?;
    }
    description.check()?;
    engine.cache().write(&cache_entry, &json);
    Ok(description)
}

async fn ask_handler(plugin: &Arc<Plugin>, runner: &dyn Runner) -> Result<Description> {
    let json = runner.describe(plugin).await?;
    check_size(json.len())?;
    let mut tools = Description::parse(json.as_bytes())?.tools;
    for tool in &mut tools {
        // Only the host may say that a tool is an exported function.
        tool.export = None;
    }
    Ok(Description { tools, skipped: Vec::new() })
}

/// Makes a tool of each function that a component without `handler` exports.
fn describe_exports(
    component: &Component,
    wasm: &[u8],
    interface: &ComponentInterface,
) -> Result<Description> {
    let (tools, skipped) = component_tools::describe(component, wasm, &interface.imports);
    if tools.is_empty() && skipped.is_empty() && !interface.has_entry(PluginKind::Backend) {
        if interface.has_entry(PluginKind::Command) {
            let error = Error::plugin("it is a program and has no tools");
            return Err(error.with_remedy(Remedy::AddCommand));
        }
        interface.require(PluginKind::Tools).map_err(Error::plugin)?;
    }
    Ok(Description { tools, skipped })
}

fn check_size(size: usize) -> Result<()> {
    if size > MAX_DESCRIPTION {
        return Err(Error::limit(Exceeded::bytes(
            "its description",
            MAX_DESCRIPTION as u64,
            "fixed",
        )));
    }
    Ok(())
}
