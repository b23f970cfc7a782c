//! A store backend's instance, which may outlast an operation.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use wasmtime::Store;

use crate::{
    Result,
    call::{
        CallContext, GuestRunner,
        guest::Guest,
        imports::backend_bindings::{StoreBackend, exports::toolcell::plugin::backend},
        instance::{explain, new_store, timed_out},
    },
    wasm::Limiter,
};

/// One call of one of a backend's exports.
pub(super) trait Operation<T>:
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

/// Between operations it has no context, and so keeps no host alive.
pub(super) struct BackendInstance {
    store: Store<Guest>,
    exports: StoreBackend,
}

/// What an operation has left.
pub(super) struct Operated<T> {
    pub(super) answer: T,
    /// The host's last refusal of the guest as a line to add to an error, or nothing.
    pub(super) refusal: String,
    pub(super) instance: BackendInstance,
}

/// Runs an operation in the instance that was `kept`, or else in a new one.
pub(super) async fn operate<T>(
    runner: &GuestRunner,
    context: CallContext,
    kept: Option<BackendInstance>,
    operation: impl Operation<T>,
) -> Result<Operated<T>> {
    let plugin = Arc::clone(&context.tool.0.plugin);
    let info = Arc::clone(&context.info);
    let group = Arc::clone(&context.group);
    let transaction = context.transaction.clone();
    let linked = runner.linked(&plugin).await?;
    let _ticking = runner.engine.keep_ticking()?;
    let (mut store, exports) = match kept {
        Some(BackendInstance { store, exports }) => (store, Some(exports)),
        None => {
            let limiter = Limiter::new(plugin.memory.clone());
            (new_store(&runner.engine, linked, &plugin, limiter, None), None)
        }
    };
    store.data_mut().context = Some(context);
    store.set_epoch_deadline(1);
    let work = async {
        let exports = match exports {
            Some(exports) => exports,
            None => {
                let instance = linked.pre.instantiate_async(&mut store).await?;
                linked.backend(&mut store, &instance)?
            }
        };
        let answer = operation(exports.toolcell_plugin_backend(), &mut store).await?;
        transaction.flush().await?;
        wasmtime::Result::Ok((answer, exports))
    };
    let outcome = info.clock.within(plugin.timeout.limit, group.drive(work.map(Ok))).await;
    let outcome = outcome.ok_or_else(|| timed_out(&plugin.timeout))??;
    let (answer, exports) = outcome.map_err(|trap| explain(&trap, store.data()))?;

    let guest = store.data_mut();
    let refusal = guest.refusal("");
    guest.log_output();
    guest.context = None;
    Ok(Operated { answer, refusal, instance: BackendInstance { store, exports } })
}
