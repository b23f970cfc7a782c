//! One fresh instance, from its permit to its end.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::sync::{Semaphore, SemaphorePermit};
use toolcell_sandbox::Exceeded;
use wasmtime::{
    Store, Trap, UpdateDeadline,
    component::{Instance, ResourceTableError},
};
use wasmtime_wasi::I32Exit;

use super::{Engine, Limiter, backtrace, compile::Linked};
use crate::{
    Error, ErrorKind, ExecOutput, NativeTool, Output, Result,
    call::Origin,
    capability::{Guest, bindings::exports::toolcell::plugin::handler::Failure},
    lent::Lent,
    native::External,
    output,
    plugin::{Keyed, Plugin},
};

impl Engine {
    /// Runs `describe`, lending nothing.
    pub(crate) async fn describe(&self, plugin: &Arc<Plugin>) -> Result<String> {
        let describe = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
            linked.tool(store, &instance)?.toolcell_plugin_handler().call_describe(store).await
        };
        let limiter = Limiter::new(plugin.memory.clone());
        let described = self.run(plugin, None, &plugin.timeout, limiter, describe).await;
        Ok(described.map_err(|error| error.about("`describe` failed"))?.0)
    }

    /// Runs a tool.
    pub(crate) async fn call(
        &self,
        lent: Lent,
        arguments: &str,
        timeout: &Keyed<Duration>,
        limiter: Limiter,
    ) -> Result<Output> {
        let (tool, depth) = (lent.grant.tool.clone(), lent.depth);
        if let Some(native) = &tool.0.plugin.native {
            let ran = Box::pin(self.run_native(native, lent, arguments, timeout, limiter)).await;
            let stopped = |error: Error| match tool.external() {
                Some(External::Writes) => error.about(format_args!(
                    "`{}` was stopped, but may have had its effect",
                    tool.name()
                )),
                _ => stopped(tool.name(), depth, error),
            };
            return ran.map_err(stopped)?;
        }
        let call = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
            if let Some(export) = &tool.0.export {
                return Box::pin(export.call(store, instance, arguments)).await;
            }
            let exports = linked.tool(store, &instance)?;
            exports
                .toolcell_plugin_handler()
                .call_call(store, &tool.0.declared_name, arguments)
                .await
        };
        let refused = |error: Error| error.about(format_args!("`{}` changed nothing", tool.name()));
        let ran = self.run(&tool.0.plugin, Some(lent), timeout, limiter, call).await;
        let (result, guest) = ran.map_err(|error| stopped(tool.name(), depth, error))?;
        guest.log_output();
        match result {
            Ok(blocks) => Output::from_guest(blocks, self.limits()).map_err(refused),
            Err(Failure::InvalidArguments(why)) => {
                Err(tool.bad_arguments(Error::new(ErrorKind::InvalidArguments, why)))
            }
            Err(Failure::Other(why)) => {
                output::check_size(why.len(), self.limits()).map_err(refused)?;
                let refusal = guest.refusal(&why);
                Err(Error::new(ErrorKind::Tool, why + &refusal))
            }
        }
    }

    /// It takes a permit for the instances that it may call.
    async fn run_native(
        &self,
        native: &NativeTool,
        lent: Lent,
        arguments: &str,
        timeout: &Keyed<Duration>,
        limiter: Limiter,
    ) -> Result<Result<Output>> {
        let _permit = match lent.depth == 0 && !lent.grant.tool.0.requests.tools.is_empty() {
            true => Some(self.admit(&self.0.permits).await?),
            false => None,
        };
        let origin = Arc::clone(&lent.origin);
        let work: BoxFuture<'_, _> = Box::pin(native.run(lent, arguments, limiter));
        origin.clock.within(timeout.limit, work).await.ok_or_else(|| late(timeout))?
    }

    /// Runs a command.
    pub(crate) async fn exec(
        &self,
        command: &Arc<Plugin>,
        lent: Lent,
        timeout: &Keyed<Duration>,
        limiter: Limiter,
    ) -> Result<ExecOutput> {
        let run = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| match linked
            .command(store, &instance)?
            .wasi_cli_run()
            .call_run(store)
            .await
        {
            Ok(status) => Ok(u8::from(status.is_err())),
            Err(trap) => trap.downcast().map(|I32Exit(code)| code as u8),
        };
        let depth = lent.depth;
        let ran = self.run(command, Some(lent), timeout, limiter, run).await;
        let (exit_code, mut guest) = ran.map_err(|error| stopped(&command.name, depth, error))?;
        let (refusal, (stdout, mut stderr)) = (guest.refusal(""), guest.take_output());
        if exit_code != 0 && !refusal.is_empty() {
            stderr.extend(format!("{}\n", refusal.trim_start()).bytes());
        }
        Ok(ExecOutput { exit_code, stdout, stderr })
    }

    async fn run<T>(
        &self,
        plugin: &Arc<Plugin>,
        lent: Option<Lent>,
        timeout: &Keyed<Duration>,
        limiter: Limiter,
        enter: impl AsyncFnOnce(&Linked, Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<(T, Guest)> {
        let linked = self.linked(plugin).await?;
        // Declared before the store, so that its slots are free before the next call takes them.
        let _permit = match &lent {
            Some(Lent { depth: 1.., .. }) => None,
            _ => Some(self.admit(&self.0.permits).await?),
        };
        let _running = self.runtime()?.ticker.run();
        let origin =
            lent.as_ref().map_or_else(|| Origin::new().into(), |lent| Arc::clone(&lent.origin));
        let mut store = self.store(linked, plugin, limiter, lent);

        // Epochs only make the guest yield. This is what ends it, and its sleeps and host calls.
        let work = async {
            let instance = linked.pre.instantiate_async(&mut store).await?;
            let value = enter(linked, instance, &mut store).await?;
            store.data_mut().finish_writes().await.map(|()| value)
        };
        let outcome = origin.clock.within(timeout.limit, work).await;
        let guest = store.into_data();
        Ok((self.conclude(outcome, timeout, &guest)?, guest))
    }

    pub(crate) async fn admit<'a>(&self, permits: &'a Semaphore) -> Result<SemaphorePermit<'a>> {
        // This jumps no queue: a permit that comes back goes straight to whoever waits.
        if let Ok(permit) = permits.try_acquire() {
            return Ok(permit);
        }
        let patience = self.limits().queue_wait.0;
        let permit = tokio::time::timeout(patience, permits.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| {
            let wait =
                Exceeded::time("the wait for other calls to end", patience, "limits.queue_wait");
            Error::new(ErrorKind::Busy, wait.to_string())
        })
    }

    pub(super) fn store(
        &self,
        linked: &Linked,
        plugin: &Arc<Plugin>,
        limiter: Limiter,
        lent: Option<Lent>,
    ) -> Store<Guest> {
        let limits = &self.0.limits;
        // An honest guest can't pass more than its memory holds; lists that alias could.
        let fuel = limiter.capacity().try_into().unwrap_or(usize::MAX);
        let guest = Guest::new(Arc::clone(plugin), Arc::clone(limits), limiter, lent);
        let mut store = Store::new(linked.pre.engine(), guest);
        store.limiter(|guest| &mut guest.limiter);
        store.set_hostcall_fuel(fuel);
        store.set_max_component_handles(limits.handles as usize);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }

    /// An `outcome` of none is a timeout.
    pub(super) fn conclude<T>(
        &self,
        outcome: Option<wasmtime::Result<T>>,
        timeout: &Keyed<Duration>,
        guest: &Guest,
    ) -> Result<T> {
        let error = match outcome {
            Some(Ok(value)) => return Ok(value),
            Some(Err(trap)) => self.explain(&trap, guest),
            None => late(timeout),
        };
        guest.log_output();
        Err(error)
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
        let backtrace = backtrace::describe(trap);
        if trap.downcast_ref() == Some(&Trap::StackOverflow) {
            return Error::new(ErrorKind::Trap, format!("it overflowed its stack{backtrace}"));
        }
        let last_words = guest.last_words().unwrap_or(cause);
        Error::new(
            ErrorKind::Trap,
            format!(
                "{} crashed: {last_words}{}{backtrace}",
                guest.plugin,
                guest.refusal(&last_words)
            ),
        )
    }
}

fn late(timeout: &Keyed<Duration>) -> Error {
    let exceeded = Exceeded::time("its running time", timeout.limit, &timeout.key);
    Error::new(ErrorKind::Timeout, exceeded.to_string())
}

fn stopped(name: &str, depth: u32, error: Error) -> Error {
    match depth {
        0 => error.about(format_args!("`{name}` was stopped, and changed nothing")),
        _ => error.about(format_args!("in `{name}`")),
    }
}
