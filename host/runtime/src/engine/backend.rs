//! A store backend's instance, which may outlast an operation.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use wasmtime::Store;

use super::{Engine, Limiter};
use crate::{
    Result,
    capability::{
        Guest,
        backend_bindings::{StoreBackend, exports::toolcell::plugin::backend},
    },
    lent::Lent,
    plugin::Plugin,
};

/// One call of one of a backend's exports.
pub(crate) trait Operation<T>:
    for<'a> FnOnce(&'a backend::Guest, &'a mut Store<Guest>) -> BoxFuture<'a, wasmtime::Result<T>>
    + Send
{
}

impl<T, F> Operation<T> for F where
    F: for<'a> FnOnce(
            &'a backend::Guest,
            &'a mut Store<Guest>,
        ) -> BoxFuture<'a, wasmtime::Result<T>>
        + Send
{
}

/// Between operations it is lent nothing, and so keeps no host alive.
pub(crate) struct BackendInstance {
    store: Store<Guest>,
    exports: StoreBackend,
}

impl Engine {
    /// Runs an operation in the instance that was `kept`, or else in a new one. Returns its
    /// answer, the host's last refusal of it, and the instance.
    pub(crate) async fn operate<T>(
        &self,
        plugin: &Arc<Plugin>,
        lent: Lent,
        kept: Option<BackendInstance>,
        operation: impl Operation<T>,
    ) -> Result<(T, String, BackendInstance)> {
        let (linked, origin) = (self.linked(plugin).await?, Arc::clone(&lent.origin));
        let _running = self.runtime()?.ticker.run();
        let (mut store, exports) = match kept {
            Some(BackendInstance { store, exports }) => (store, Some(exports)),
            None => (self.store(linked, plugin, Limiter::new(plugin.memory.clone()), None), None),
        };
        store.data_mut().lend(Some(lent));
        store.set_epoch_deadline(1);
        let work = async {
            let exports = match exports {
                Some(exports) => exports,
                None => {
                    let instance = linked.pre.instantiate_async(&mut store).await?;
                    linked.backend(&mut store, &instance)?
                }
            };
            Ok((operation(exports.toolcell_plugin_backend(), &mut store).await?, exports))
        };
        let outcome = origin.clock.within(plugin.timeout.limit, work).await;
        let (answer, exports) = self.conclude(outcome, &plugin.timeout, store.data())?;
        let guest = store.data_mut();
        let refusal = guest.refusal("");
        guest.log_output();
        guest.forget_output();
        guest.lend(None);
        Ok((answer, refusal, BackendInstance { store, exports }))
    }
}
