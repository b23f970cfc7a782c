//! Opens a host's state: in SQLite, or in a storage that the embedder supplies.

use std::{path::Path, sync::Arc};

use toolcell_sandbox::{Settings, State};

use crate::{
    Error, Result,
    call::{BackendClient, CallInfo, CallOptions, Services},
    config::Config,
    plugin::PluginSpec,
};

/// What a host tells the function that opens its [storage](crate::HostBuilder::storage).
#[non_exhaustive]
pub struct StorageRequest<'a> {
    /// The host's config.
    pub config: &'a Config,
    /// The plugins and store backends that the host will load, for a storage that refuses those
    /// which could differ between machines.
    pub plugins: Vec<&'a PluginSpec>,
    /// A directory of this machine for caches. `None` if the host lives in memory.
    pub state_dir: Option<&'a Path>,
    /// What to open the state with.
    pub settings: Settings,
}

type Open = dyn FnOnce(StorageRequest<'_>) -> Result<State> + Send + Sync;

/// A storage that several machines share. It is used if the config has its table.
pub(super) struct SharedStorage {
    pub(super) table: &'static str,
    pub(super) open: Box<Open>,
}

/// The table by which a config that is written for the `toolcell` command keeps its state elsewhere.
/// A program that ignored it, as it does other programs' tables, would silently open empty state.
pub(super) const CLUSTER: &str = "cluster";

/// Returns `storage` if `config` asks for it, or `None` if the state is in SQLite.
pub(super) fn choose(
    config: &Config,
    storage: Option<SharedStorage>,
) -> Result<Option<SharedStorage>> {
    let storage = storage.filter(|storage| config.has_table(storage.table));
    if storage.is_none() && config.has_table(CLUSTER) {
        return Err(Error::config(
            "the config has [cluster], which this program is built without; use a toolcell with the feature \
             `cluster`, or in a program of yours `toolcell_cluster::Clustered`",
        ));
    }
    Ok(storage)
}

pub(super) fn open(storage: Option<SharedStorage>, request: StorageRequest<'_>) -> Result<State> {
    match storage {
        Some(storage) => (storage.open)(request),
        None => State::open(request.state_dir, request.settings).map_err(misconfigured),
    }
}

/// Reports a setting that the state refuses, such as a malformed pattern, as an error of the config.
pub(super) fn misconfigured(error: toolcell_sandbox::Error) -> Error {
    match error {
        toolcell_sandbox::Error::Invalid(why) => Error::config(why),
        error => error.into(),
    }
}

/// Gives a shared storage the stores' backends, which it needs to finish the calls of a lost machine.
pub(super) fn connect_backends(services: &Arc<Services>) {
    let storage = services.state.storage();
    let services = Arc::downgrade(services);
    storage.connect_backends(Box::new(move |tenant| {
        let info = CallInfo::new(CallOptions::default());
        Some(Box::new(BackendClient::new(services.upgrade()?, tenant.clone(), info)))
    }));
}
