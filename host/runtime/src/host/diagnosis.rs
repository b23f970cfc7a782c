//! What a host has found on its machine.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use toolcell_sandbox::{Backends, OTHER_STORES, Scope};

use crate::{
    Error, Result,
    call::{BackendClient, CallInfo, CallOptions},
    host::{Host, Sandbox},
    names::new_id,
    plugin::PYTHON,
};

/// What [`Host::diagnose`] reports.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The config file, if there is one.
    pub config: Option<String>,
    /// The directory of compiled code and its size, or why it is not used.
    pub cache: Result<(PathBuf, u64), String>,
    /// Why instances are not pooled, if they are not.
    pub on_demand: Option<String>,
    /// Whether the shell has Python.
    pub has_python: bool,
}

/// A path that a plugin's policy allows and a sandbox does not show, so that the rule has no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnreachablePath {
    /// The plugin's name.
    pub plugin: String,
    /// The path, as the policy has it after `fs://`.
    pub path: String,
}

pub(super) fn of_host(host: &Host) -> Result<Diagnosis> {
    let engine = &host.services.runner.engine;
    Ok(Diagnosis {
        config: host.config.file().map(|file| file.display().to_string()),
        cache: engine.cache().usage(),
        on_demand: engine.why_on_demand()?,
        has_python: host.services.commands.contains_key(PYTHON),
    })
}

/// Sends each backend an empty batch under an id.
pub(super) async fn check_stores(host: &Host) -> Result<()> {
    const SCRATCH: &str = "toolcell-check";
    let info = CallInfo::new(CallOptions::default());
    let client =
        BackendClient::new(Arc::clone(&host.services), host.principal.tenant.clone(), info);
    for store in host.services.backends.by_store.keys() {
        let scope =
            Scope { store: if store == OTHER_STORES { SCRATCH } else { store }, project: SCRATCH };
        let id = new_id();
        let applied = client.apply(scope, Vec::new(), Some(&id)).await;
        applied.map_err(|error| Error::from(error).about(format_args!("[stores.{store:?}]")))?;
    }
    Ok(())
}

pub(super) fn unreachable_paths(sandbox: &Sandbox) -> Vec<UnreachablePath> {
    let tools = sandbox.host.services.registry.current();
    let by_plugin: BTreeMap<_, _> =
        tools.listed.iter().map(|tool| (tool.plugin(), &tool.0.plugin)).collect();
    let mut unreachable = Vec::new();
    for (name, plugin) in by_plugin {
        let Some(rules) = &plugin.allowed.paths else { continue };
        for path in rules.out_of_reach(sandbox.inner.mount()) {
            unreachable.push(UnreachablePath { plugin: name.into(), path: path.to_string() });
        }
    }
    unreachable
}
