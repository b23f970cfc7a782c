//! Finding out which tools a plugin has.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolcell_sandbox::Exceeded;
use wasmtime::component::Component;

use super::Plugin;
use crate::{
    Error, Result,
    tool::Description,
    wasm::{ComponentInterface, Engine, PluginKind, component_tools},
};

/// More than a model could be shown.
const MAX_DESCRIPTION: usize = 4 << 20;

/// Links and runs plugins, which loading them needs. The part `call` implements it.
pub(crate) trait Runner: Sync {
    fn engine(&self) -> &Engine;

    /// Waits until the plugin is compiled and linked.
    fn load<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<&'a Component>>;

    /// Runs the plugin's `describe`, outside any call.
    fn describe<'a>(&'a self, plugin: &'a Arc<Plugin>) -> BoxFuture<'a, Result<String>>;
}

/// Checks a stranger's plugin and asks it for its tools, unless this build was asked before.
pub(crate) async fn describe_plugin(
    plugin: &Arc<Plugin>,
    runner: &dyn Runner,
) -> Result<Description> {
    let engine = runner.engine();
    let (wasm, digest) = plugin.source.read(engine.limits())?;
    let (interface, entry) =
        (ComponentInterface::read(&wasm).map_err(Error::plugin)?, format!("{digest}.json"));
    if let Some(cached) = engine.cache().read(&entry) {
        return Description::parse(&cached);
    }
    let too_large =
        || Error::limit(Exceeded::bytes("its description", MAX_DESCRIPTION as u64, "fixed"));
    let describes_itself = interface.has_entry(PluginKind::Tools);
    let description = if describes_itself {
        let json =
            Some(runner.describe(plugin).await?).filter(|json| json.len() <= MAX_DESCRIPTION);
        let mut tools = Description::parse(json.ok_or_else(too_large)?.as_bytes())?.tools;
        tools.iter_mut().for_each(|tool| tool.export = None);
        Description { tools, skipped: Vec::new() }
    } else {
        let (tools, skipped) =
            component_tools::describe(runner.load(plugin).await?, &wasm, &interface.imports);
        match () {
            _ if !tools.is_empty()
                || !skipped.is_empty()
                || interface.has_entry(PluginKind::Backend) => {}
            _ if interface.has_entry(PluginKind::Command) => {
                return Err(Error::plugin(
                    "it is a program and has no tools; add it to the shell with --command NAME=FILE",
                ));
            }
            _ => interface.require(PluginKind::Tools).map_err(Error::plugin)?,
        }
        Description { tools, skipped }
    };
    let json = serde_json::to_vec(&description)
        .ok()
        .filter(|json| describes_itself || json.len() <= MAX_DESCRIPTION)
        .ok_or_else(too_large)?;
    description.check()?;
    engine.cache().write(&entry, &json);
    Ok(description)
}
