//! Tools and commands that a running call makes from inside.
//!
//! Each gets a fresh instance on its caller's task, and a savepoint of its caller's transaction. It
//! takes no lock and no permit, is not counted, and commits with the outermost call.

use std::{sync::Arc, time::Duration};

use toolcell_sandbox::Exceeded;
use tracing::field::Empty;

use super::{instance, pipeline::in_span, store_backend::run_natively};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, Proceed, Process, find_tool, list_tools},
    plugin::{Plugin, Tool},
    policy::{Limit, Permission},
    tool::{Arguments, ExecOutput, External, Output},
    wasm::{Limiter, MAX_DEPTH},
};

/// The tools that the running call may call.
pub(super) async fn tools(context: &CallContext) -> Vec<Tool> {
    let mut tools = list_tools(&context.services, &context.caller, &context.services.skills);
    if let Some(source) = &context.info.options.more_tools {
        tools.extend(source.list().await);
    }
    tools.retain(|tool| context.grant.check_quietly(Permission::Call(tool.name())).is_ok());
    tools
}

/// The names of the commands that the running call may run.
pub(super) fn commands(context: &CallContext) -> Vec<String> {
    let commands = context.services.commands.iter();
    commands
        .filter(|(_, command)| context.grant.check_quietly(Permission::Run(&command.name)).is_ok())
        .map(|(name, _)| name.clone())
        .collect()
}

/// `memory` is the limiter of the instance that makes the call.
pub(super) async fn call_tool(
    context: &CallContext,
    name: &str,
    arguments: String,
    memory: &Limiter,
) -> Result<Output> {
    let CallContext { services, caller, info, .. } = context;
    let tool = find_tool(services, caller, info.options.more_tools.as_deref(), name).await?;
    let writes_elsewhere = tool.external() == Some(External::Writes);
    context.grant.check_call(tool.name(), writes_elsewhere).map_err(Error::denied)?;
    let arguments = tool.check(Arguments::Text(arguments), services.limits())?;

    let Some(interceptor) = &info.options.interceptor else {
        return run_tool(context, &tool, &arguments, memory).await;
    };
    let proceed: Proceed<'_> = Box::new(|arguments| {
        Box::pin(async {
            let arguments = tool.check(Arguments::Text(arguments), services.limits())?;
            run_tool(context, &tool, &arguments, memory).await
        })
    });
    let intercepted = interceptor.intercept(&tool, arguments, proceed);
    in_savepoint(context, context.sandbox.refusing_writes(intercepted)).await
}

async fn run_tool(
    context: &CallContext,
    tool: &Tool,
    arguments: &str,
    memory: &Limiter,
) -> Result<Output> {
    let plugin = &tool.0.plugin;
    let inner = CallContext {
        tool: tool.clone(),
        grant: context.grant.for_callee(Arc::clone(&tool.0.grantee)),
        process: None,
        ..descend(context, plugin).await?
    };
    let limiter = memory.nested(Some(&plugin.memory));
    let running =
        instance::run_tool(&context.services.runner, inner, arguments, &plugin.timeout, limiter);
    match run(context, tool.name(), Box::pin(running)).await {
        // A guest takes a timeout for one that it has set itself, and might carry on after it.
        Err(error) if error.kind() == ErrorKind::Timeout => Err(error.with_kind(ErrorKind::Limit)),
        result => result,
    }
}

pub(super) async fn run_command(
    context: &CallContext,
    process: Process,
    timeout: Option<Duration>,
    limiter: Limiter,
) -> Result<ExecOutput> {
    let services = &context.services;
    if let Some(dir) = context.backend.as_ref().and_then(|backend| backend.native_dir.as_ref()) {
        return Box::pin(run_natively(process, dir, services.limits().result.0)).await;
    }
    let Some(name) = process.argv.first() else {
        return Err(Error::invalid("argv is empty, and must start with the command's name"));
    };
    let command = services.command(name)?;
    // A plugin that runs itself gains nothing, and so needs no grant.
    if !Arc::ptr_eq(command, &context.tool.0.plugin) {
        context.grant.check(Permission::Run(&command.name)).map_err(Error::denied)?;
    }
    let inner = descend(context, command).await?.with_process(process).await?;
    let timeout =
        Limit { limit: timeout.unwrap_or(Duration::MAX), key: "its caller's timeout".into() };
    let running = instance::run_command(&services.runner, command, inner, &timeout, limiter);
    run(context, &command.name, Box::pin(running)).await
}

/// Returns the context one level down, once `plugin` is ready to run there.
async fn descend(context: &CallContext, plugin: &Arc<Plugin>) -> Result<CallContext> {
    if context.depth + 1 >= MAX_DEPTH {
        let exceeded = Exceeded::count("the nesting of tools and commands", MAX_DEPTH, "fixed");
        return Err(Error::limit(exceeded));
    }
    let _compiling = context.info.clock.pause();
    context.services.runner.ready(plugin).await?;
    Ok(CallContext { depth: context.depth + 1, backend: None, ..context.clone() })
}

/// Runs an inner call in a span and a savepoint of its own.
async fn run<T>(
    outer: &CallContext,
    name: &str,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    let depth = outer.depth + 1;
    let span = tracing::debug_span!(target: "toolcell::call", "call", name, depth, outcome = Empty);
    in_span(span, in_savepoint(outer, call)).await
}

/// Rolls back what `work` has written if it fails.
async fn in_savepoint<T>(
    context: &CallContext,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let savepoint = context.transaction.borrow()?.savepoint();
    let result = work.await;
    let mut transaction = context.transaction.borrow()?;
    if result.is_ok() {
        transaction.release(savepoint);
    } else {
        transaction.roll_back(savepoint);
    }
    result
}
