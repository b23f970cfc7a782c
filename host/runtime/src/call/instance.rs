//! One fresh instance, from its permit to its end.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use toolcell_sandbox::Exceeded;
use wasmtime::{
    Store, Trap, UpdateDeadline,
    component::{Instance, ResourceTableError},
};
use wasmtime_wasi::I32Exit;

use super::{guest::Guest, imports, native, runner::Linked, wasi};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, CallInfo, CallOptions, GuestRunner},
    plugin::{NativeTool, Plugin, ToolImpl},
    policy::Limit,
    tool::{ExecOutput, External, Output, ToolFailure, check_result_size},
    wasm::{Engine, Limiter, component_tools, describe_backtrace},
};

/// Runs a plugin's `describe`, outside any call.
pub(super) async fn describe(runner: &GuestRunner, plugin: &Arc<Plugin>) -> Result<String> {
    let enter = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
        linked.tool(store, &instance)?.toolcell_plugin_handler().call_describe(store).await
    };
    let limiter = Limiter::new(plugin.memory.clone());
    let ran = run(runner, plugin, None, &plugin.timeout, limiter, enter).await;
    let (description, _) = ran.map_err(|error| error.about("`describe` failed"))?;
    Ok(description)
}

/// Runs the tool of `context`.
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
    let ran = run(runner, &tool.0.plugin, Some(context), timeout, limiter, enter).await;
    let (result, guest) = ran.map_err(|error| stopped(tool.name(), depth, error))?;
    guest.log_output();

    let limits = runner.engine.limits();
    let refused = |error: Error| error.about(format_args!("`{}` changed nothing", tool.name()));
    match result {
        Ok(content) => Output::new(content).check(limits).map_err(refused),
        Err(ToolFailure::InvalidArguments(why)) => {
            Err(tool.bad_arguments(Error::new(ErrorKind::InvalidArguments, why)))
        }
        Err(ToolFailure::Other(why)) => {
            check_result_size(why.len(), limits).map_err(refused)?;
            let refusal = guest.refusal(&why);
            Err(Error::new(ErrorKind::Tool, why + &refusal))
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

/// Runs `command` with the process of `context`.
pub(super) async fn run_command(
    runner: &GuestRunner,
    command: &Arc<Plugin>,
    context: CallContext,
    timeout: &Limit<Duration>,
    limiter: Limiter,
) -> Result<ExecOutput> {
    let enter = async |linked: &Linked, instance: Instance, store: &mut Store<Guest>| {
        let exports = linked.command(store, &instance)?;
        match exports.wasi_cli_run().call_run(store).await {
            Ok(status) => Ok(u8::from(status.is_err())),
            Err(trap) => trap.downcast().map(|I32Exit(code)| code as u8),
        }
    };
    let depth = context.depth;
    let ran = run(runner, command, Some(context), timeout, limiter, enter).await;
    let (exit_code, guest) = ran.map_err(|error| stopped(&command.name, depth, error))?;
    let refusal = guest.refusal("");
    let (stdout, mut stderr) = guest.take_output();
    if exit_code != 0 && !refusal.is_empty() {
        stderr.extend(format!("{}\n", refusal.trim_start()).bytes());
    }
    Ok(ExecOutput { exit_code, stdout, stderr, notes: Vec::new() })
}

/// Instantiates `plugin` and calls `enter`. Returns its value, and the host's side of the instance.
async fn run<T>(
    runner: &GuestRunner,
    plugin: &Arc<Plugin>,
    context: Option<CallContext>,
    timeout: &Limit<Duration>,
    limiter: Limiter,
    enter: impl AsyncFnOnce(&Linked, Instance, &mut Store<Guest>) -> wasmtime::Result<T>,
) -> Result<(T, Guest)> {
    let engine = &runner.engine;
    let linked = runner.linked(plugin).await?;
    // The permit is declared before the store, so that the store's slots in the pool are free
    // before the next call is admitted.
    let is_nested = context.as_ref().is_some_and(|context| context.depth > 0);
    let _permit = if is_nested { None } else { Some(engine.admit().await?) };
    let _ticking = engine.keep_ticking()?;
    let info = match &context {
        Some(context) => Arc::clone(&context.info),
        None => CallInfo::new(CallOptions::default()),
    };
    let mut store = new_store(engine, linked, plugin, limiter, context);

    let work = async {
        let instance = linked.pre.instantiate_async(&mut store).await?;
        let value = enter(linked, instance, &mut store).await?;
        wasi::finish_writes(store.data_mut()).await.map(|()| value)
    };
    // Epochs only make the guest yield. The clock is what ends it, its sleeps and its host calls.
    let outcome = info.clock.within(timeout.limit, work).await;
    let guest = store.into_data();
    Ok((conclude(outcome, timeout, &guest)?, guest))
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

/// Turns a trap into an error. An `outcome` of `None` means that the time ran out.
pub(super) fn conclude<T>(
    outcome: Option<wasmtime::Result<T>>,
    timeout: &Limit<Duration>,
    guest: &Guest,
) -> Result<T> {
    let error = match outcome {
        Some(Ok(value)) => return Ok(value),
        Some(Err(trap)) => explain(&trap, guest),
        None => timed_out(timeout),
    };
    guest.log_output();
    Err(error)
}

fn explain(trap: &wasmtime::Error, guest: &Guest) -> Error {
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
    if trap.downcast_ref() == Some(&Trap::StackOverflow) {
        return Error::new(ErrorKind::Trap, format!("it overflowed its stack{backtrace}"));
    }
    let why = guest.stderr_tail().unwrap_or(cause);
    let refusal = guest.refusal(&why);
    Error::new(ErrorKind::Trap, format!("{} crashed: {why}{refusal}{backtrace}", guest.plugin))
}

fn timed_out(timeout: &Limit<Duration>) -> Error {
    Error::exceeded(
        ErrorKind::Timeout,
        &Exceeded::time("its running time", timeout.limit, &timeout.key),
    )
}

fn stopped(name: &str, depth: u32, error: Error) -> Error {
    if depth == 0 {
        error.about(format_args!("`{name}` was stopped, and changed nothing"))
    } else {
        error.about(format_args!("in `{name}`"))
    }
}
