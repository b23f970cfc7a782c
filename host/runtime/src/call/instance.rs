//! One fresh instance, from its permit to its end.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use toolcell_sandbox::Exceeded;
use wasmtime::{
    Store, Trap, UpdateDeadline,
    component::{Instance, ResourceTableError},
};
use wasmtime_wasi::I32Exit;

use super::{
    guest::Guest,
    imports, native,
    process::{Killed, Status},
    runner::Linked,
};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, GuestRunner},
    plugin::{NativeTool, Plugin, ToolImpl},
    policy::Limit,
    tool::{External, Output, ToolFailure, check_result_size},
    wasm::{Clock, Engine, Limiter, component_tools, describe_backtrace},
};

/// Runs a plugin's `describe`, outside any call.
pub(super) async fn describe(runner: &GuestRunner, plugin: &Arc<Plugin>) -> Result<String> {
    let enter = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
        linked.tool(store, &instance)?.toolcell_plugin_handler().call_describe(store).await
    };
    let limiter = Limiter::new(plugin.memory.clone());
    let describing = async {
        runner.linked(plugin).await?;
        let _permit = runner.engine.admit().await?;
        let _ticking = runner.engine.keep_ticking()?;
        let work = run(runner, plugin, None, limiter, enter);
        let ran = Clock::default().within(plugin.timeout.limit, work).await;
        Ok(ran.ok_or_else(|| timed_out(&plugin.timeout))??.0)
    };
    describing.await.map_err(|error: Error| error.about("`describe` failed"))
}

/// Runs the tool of `context`, which is compiled already.
pub(super) async fn run_tool(
    runner: &GuestRunner,
    context: CallContext,
    arguments: &str,
    timeout: &Limit<Duration>,
    limiter: Limiter,
) -> Result<Output> {
    let tool = context.tool.clone();
    let depth = context.depth;
    if let ToolImpl::Native(native) = &tool.0.implementation {
        let ran = Box::pin(run_native(runner, native, context, arguments, timeout, limiter)).await;
        return ran.map_err(|error| match tool.external() {
            Some(External::Writes) => error
                .about(format_args!("`{}` was stopped, but may have had its effect", tool.name())),
            _ => stopped(tool.name(), depth, error),
        })?;
    }

    let enter = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
        if let ToolImpl::Export(export) = &tool.0.implementation {
            return Box::pin(component_tools::call(export, store, instance, arguments)).await;
        }
        let exports = linked.tool(store, &instance)?;
        let handler = exports.toolcell_plugin_handler();
        handler.call_call(store, &tool.0.declared_name, arguments).await.map(imports::from_handler)
    };
    let leader = async {
        let (result, guest) =
            run(runner, &tool.0.plugin, Some(context.clone()), limiter, enter).await?;
        Ok(result.map_err(|failure| {
            // Their writes are dropped with the tool's, so there is nothing to wait for.
            context.group.kill_all();
            match failure {
                ToolFailure::Other(why) => {
                    ToolFailure::Other(format!("{why}{}", guest.refusal(&why)))
                }
                other => other,
            }
        }))
    };
    let with_output = |error: Error| match context.group.printed() {
        Some(printed) => error.quoting_output(printed.take()),
        None => error,
    };
    let ran = lead(&context, timeout, leader).await;
    let result = ran.map_err(|error| with_output(stopped(tool.name(), depth, error)))?;

    let limits = runner.engine.limits();
    let refused = |error: Error| error.about(format_args!("`{}` changed nothing", tool.name()));
    match result {
        Ok(content) => Output::new(content).check(limits).map_err(refused),
        Err(ToolFailure::InvalidArguments(why)) => {
            Err(tool.bad_arguments(Error::new(ErrorKind::InvalidArguments, why)))
        }
        Err(ToolFailure::Other(why)) => {
            check_result_size(why.len(), limits).map_err(refused)?;
            Err(with_output(Error::new(ErrorKind::Tool, why)))
        }
    }
}

async fn run_native(
    runner: &GuestRunner,
    tool: &NativeTool,
    context: CallContext,
    arguments: &str,
    timeout: &Limit<Duration>,
    limiter: Limiter,
) -> Result<Result<Output>> {
    // A function needs no instance itself, but the tools that it may call do.
    let needs_permit = context.depth == 0 && context.tool.may_call_tools();
    let _permit = if needs_permit { Some(runner.engine.admit().await?) } else { None };
    let info = Arc::clone(&context.info);
    let work: BoxFuture<'_, _> = Box::pin(native::run(tool, context, arguments, limiter));
    info.clock.within(timeout.limit, work).await.ok_or_else(|| timed_out(timeout))?
}

/// Runs the instance of the process that `context` has. Returns how it has ended, and the last
/// refusal that it was given only as an error code.
pub(super) async fn run_program(
    context: &CallContext,
    program: &Arc<Plugin>,
    limiter: Limiter,
) -> Result<(Status, Option<String>)> {
    let enter = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
        let exports = linked.command(store, &instance)?;
        match exports.wasi_cli_run().call_run(store).await {
            Ok(status) => Ok(Status::Exited(status.is_err().into())),
            Err(trap) => match trap.downcast() {
                Ok(I32Exit(code)) => Ok(Status::Exited(code as u8)),
                Err(trap) => trap.downcast().map(|Killed(signal)| Status::Signaled(signal)),
            },
        }
    };
    let runner = &context.services.runner;
    let (status, guest) = run(runner, program, Some(context.clone()), limiter, enter).await?;
    Ok((status, guest.last_refusal()))
}

/// Runs the `leader` of the process group that `context` has, and waits for the rest of that group.
pub(super) async fn lead<T>(
    context: &CallContext,
    timeout: &Limit<Duration>,
    leader: impl Future<Output = Result<T>>,
) -> Result<T> {
    let engine = &context.services.runner.engine;
    // The permit outlives the instances, so that their slots in the pool are free before the next
    // call is admitted.
    let _permit = if context.depth == 0 { Some(engine.admit().await?) } else { None };
    let _ticking = engine.keep_ticking()?;
    // Epochs only make a guest yield. The clock is what ends it, its sleeps and its host calls.
    let work = async {
        let value = context.group.drive(leader).await?;
        context.transaction.flush().await?;
        Ok(value)
    };
    let outcome = context.info.clock.within(timeout.limit, work).await;
    outcome.ok_or_else(|| timed_out(timeout))?
}

/// Instantiates `plugin` and calls `enter`. Returns its value, and the host's side of the instance.
async fn run<T>(
    runner: &GuestRunner,
    plugin: &Arc<Plugin>,
    context: Option<CallContext>,
    limiter: Limiter,
    enter: impl AsyncFnOnce(&Linked, Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
) -> Result<(T, Guest)> {
    let engine = &runner.engine;
    let linked = runner.linked(plugin).await?;
    let inner = context.as_ref().filter(|context| !context.is_outermost());
    let inner = inner.map(|context| (Arc::clone(&context.group), context.caller.tenant.clone()));
    let _permit = match &inner {
        Some((group, tenant)) => Some(Box::pin(group.admit_instance(engine, tenant)).await?),
        None => None,
    };
    let mut store = new_store(engine, linked, plugin, limiter, context);
    let outcome = match linked.pre.instantiate_async(&mut store).await {
        Ok(instance) => enter(linked, instance, &mut store).await,
        Err(error) => Err(error),
    };
    let guest = store.into_data();
    Ok((outcome.map_err(|trap| explain(&trap, &guest))?, guest))
}

pub(super) fn new_store(
    engine: &Engine,
    linked: &Linked,
    plugin: &Arc<Plugin>,
    limiter: Limiter,
    context: Option<CallContext>,
) -> Store<Guest> {
    // An honest guest can't pass more than its memory holds, but lists that overlap could.
    let fuel = limiter.capacity().try_into().unwrap_or(usize::MAX);
    let guest = Guest::new(Arc::clone(plugin), engine.shared_limits(), limiter, context);
    let mut store = Store::new(linked.pre.engine(), guest);
    store.limiter(|guest| &mut guest.limiter);
    store.set_hostcall_fuel(fuel);
    store.set_max_component_handles(engine.limits().handles as usize);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|_| {
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    store
}

/// Turns a trap into an error.
pub(super) fn explain(trap: &wasmtime::Error, guest: &Guest) -> Error {
    if let Some(ours) = trap.downcast_ref::<Error>() {
        return ours.clone();
    }
    tracing::debug!(plugin = guest.plugin.name, "{trap:?}");
    // Wasmtime's types for running out of handles and of fuel are private, so only their text tells
    // them from a crash. The tests of those two limits fail if it changes.
    let cause = trap.root_cause().to_string();
    if matches!(trap.downcast_ref(), Some(ResourceTableError::Full))
        || cause.contains("component handles")
    {
        let limit = guest.limits.handles;
        return Error::limit(Exceeded::count(
            "the number of its open handles",
            limit,
            "limits.handles",
        ));
    }
    if cause.contains("fuel allocated for hostcalls") {
        return Error::limit(guest.limiter.exceeded("what it passed to the host at once"));
    }
    let backtrace = describe_backtrace(trap);
    let who = match guest.process() {
        Some(process) => format!("the command `{}`", process.name),
        None => guest.plugin.to_string(),
    };
    if trap.downcast_ref() == Some(&Trap::StackOverflow) {
        return Error::new(ErrorKind::Trap, format!("{who} overflowed its stack{backtrace}"));
    }
    let why = guest.stderr_tail().unwrap_or(cause);
    let refusal = guest.refusal(&why);
    Error::new(ErrorKind::Trap, format!("{who} crashed: {why}{refusal}{backtrace}"))
}

pub(super) fn timed_out(timeout: &Limit<Duration>) -> Error {
    Error::exceeded(
        ErrorKind::Timeout,
        &Exceeded::time("its running time", timeout.limit, &timeout.key),
    )
}

pub(super) fn stopped(name: &str, depth: u32, error: Error) -> Error {
    if depth == 0 {
        error.about(format_args!("`{name}` was stopped, and changed nothing"))
    } else {
        error.about(format_args!("in `{name}`"))
    }
}
