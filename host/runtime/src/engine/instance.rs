//! One fresh instance, from its permit to its end.

use std::{sync::Arc, time::Duration};

use toolcell_sandbox::{Exceeded, Transaction};
use wasmtime::{Store, Trap, UpdateDeadline, component::ResourceTableError};

use super::Engine;
use crate::{
    Error, ErrorKind, Result,
    capability::{
        Guest, Lent,
        bindings::{
            Tool,
            exports::toolcell::plugin::handler::{Content, Failure},
        },
    },
    plugin::{Keyed, Plugin},
};

impl Engine {
    /// Runs `describe`, lending nothing.
    pub(crate) async fn describe(&self, plugin: &Arc<Plugin>) -> Result<String> {
        let describe = async |tool: Tool, store: &mut Store<Guest>| {
            tool.toolcell_plugin_handler().call_describe(store).await
        };
        Ok(self
            .run(plugin, None, &plugin.timeout, describe)
            .await
            .map_err(|error| error.about("`describe` failed"))?
            .0)
    }

    /// Runs a tool. The transaction comes back only with a result.
    pub(crate) async fn call(
        &self,
        lent: Lent,
        arguments: &str,
        timeout: &Keyed<Duration>,
    ) -> Result<(Vec<Content>, Transaction)> {
        let declared = lent.grant.tool.clone();
        let name = &declared.0.declared_name;
        let call = async |tool: Tool, store: &mut Store<Guest>| {
            tool.toolcell_plugin_handler().call_call(store, name, arguments).await
        };
        let stopped = |error: Error| {
            error.about(format_args!("`{}` was stopped, and changed nothing", declared.name()))
        };
        let (result, guest) =
            self.run(&declared.0.plugin, Some(lent), timeout, call).await.map_err(stopped)?;
        let refusal = guest.refusal();
        match (result, guest.into_transaction()) {
            (Ok(content), Some(transaction)) => Ok((content, transaction)),
            (Ok(_), None) => unreachable!("a guest keeps what it was lent"),
            (Err(Failure::InvalidArguments(why)), _) => {
                Err(Error::new(ErrorKind::InvalidArguments, why))
            }
            (Err(Failure::Other(why)), _) => Err(Error::new(ErrorKind::Tool, why + &refusal)),
        }
    }

    async fn run<T>(
        &self,
        plugin: &Arc<Plugin>,
        lent: Option<Lent>,
        timeout: &Keyed<Duration>,
        enter: impl AsyncFnOnce(Tool, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<(T, Guest)> {
        let (linked, limits) = (self.linked(plugin).await?, &self.0.limits);
        let busy = |_| {
            Error::new(
                ErrorKind::Busy,
                Exceeded::time(
                    "the wait for other calls to end",
                    limits.queue_wait.0,
                    "limits.queue_wait",
                )
                .to_string(),
            )
        };
        // Declared before the store, so that its slots are free before the next call takes them.
        let _permit = tokio::time::timeout(limits.queue_wait.0, self.0.permits.acquire())
            .await
            .map_err(busy)?;
        let _running = self.runtime()?.ticker.run();

        let mut store =
            Store::new(linked.engine(), Guest::new(Arc::clone(plugin), Arc::clone(limits), lent));
        store.limiter(|guest| &mut guest.limiter);
        // An honest guest can't pass more than its memory holds; lists that alias could.
        store.set_hostcall_fuel(plugin.memory.limit.try_into().unwrap_or(usize::MAX));
        store.set_max_component_handles(limits.handles as usize);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });

        // Epochs only make the guest yield. This is what ends it, and its sleeps and host calls.
        let work = async { enter(linked.instantiate_async(&mut store).await?, &mut store).await };
        let outcome = tokio::time::timeout(timeout.limit, work).await;
        let guest = store.into_data();
        guest.log_output();
        match outcome {
            Ok(Ok(value)) => Ok((value, guest)),
            Ok(Err(trap)) => Err(self.explain(&trap, &guest)),
            Err(_) => Err(Error::new(
                ErrorKind::Timeout,
                Exceeded::time("its running time", timeout.limit, &timeout.key).to_string(),
            )),
        }
    }

    fn explain(&self, trap: &wasmtime::Error, guest: &Guest) -> Error {
        if let Some(ours) = trap.downcast_ref::<Error>() {
            return ours.clone();
        }
        tracing::debug!(plugin = guest.plugin.name, "{trap:?}");
        // Wasmtime's types for running out of handles and of fuel are private.
        let cause = trap.root_cause().to_string();
        if matches!(trap.downcast_ref(), Some(ResourceTableError::Full))
            || cause.contains("component handles")
        {
            return Error::limit(Exceeded::count(
                "the number of its open handles",
                self.limits().handles,
                "limits.handles",
            ));
        }
        if cause.contains("fuel allocated for hostcalls") {
            return Error::limit(guest.limiter.exceeded("what it passed to the host at once"));
        }
        if trap.downcast_ref() == Some(&Trap::StackOverflow) {
            return Error::new(ErrorKind::Trap, "it overflowed its stack");
        }
        let last_words = guest.last_words().unwrap_or(cause);
        Error::new(
            ErrorKind::Trap,
            format!("the plugin `{}` crashed: {last_words}{}", guest.plugin.name, guest.refusal()),
        )
    }
}
