//! Tools and commands that a running call makes from inside.
//!
//! Each gets a fresh instance on its caller's task, a process group of its own, and a scope of its
//! caller's transaction, which is rolled back if it fails. It is not counted, and commits with the
//! outermost call.

use std::{sync::Arc, time::Duration};

use toolcell_sandbox::Exceeded;
use tracing::field::Empty;

use super::{
    instance,
    pipeline::in_span,
    process::{self, Descriptor, Invocation, Program, may_run},
    store_backend::run_natively,
    transaction::ScopeGuard,
};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, Proceed, find_tool, list_tools},
    plugin::{Plugin, Tool},
    policy::{Limit, Permission},
    tool::{Arguments, ExecOutput, External, Output},
    wasm::{Limiter, MAX_DEPTH},
};

/// The argument of `exec.run`. What is `None` is inherited.
pub(super) struct NestedCommand {
    pub(super) argv: Vec<String>,
    pub(super) cwd: Option<String>,
    pub(super) env: Option<Vec<(String, String)>>,
    pub(super) stdin: Vec<u8>,
    pub(super) timeout: Option<Duration>,
}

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
        .filter(|(name, command)| may_run(context, name, command))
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
    // What reads nothing but files can be done again, and so can wait for the lock like its caller.
    if !tool.is_idempotent() || !tool.0.grantee.requests.stores.is_empty() {
        context.transaction.lock_sandbox().await?;
    }

    let Some(interceptor) = &info.options.interceptor else {
        return run_tool(context, &tool, &arguments, memory).await;
    };
    // The interceptor may refuse the result, after the tool has written.
    let scope = context.transaction.begin_scope();
    let context = &CallContext { transaction: scope.transaction(), ..context.clone() };
    let proceed: Proceed<'_> = Box::new(|arguments| {
        Box::pin(async {
            let arguments = tool.check(Arguments::Text(arguments), services.limits())?;
            run_tool(context, &tool, &arguments, memory).await
        })
    });
    let intercepted = interceptor.intercept(&tool, arguments, proceed);
    let output = context.sandbox.refusing_writes(intercepted).await?;
    scope.keep();
    Ok(output)
}

async fn run_tool(
    context: &CallContext,
    tool: &Tool,
    arguments: &str,
    memory: &Limiter,
) -> Result<Output> {
    let plugin = &tool.0.plugin;
    let (inner, scope) = descend(context, plugin).await?;
    let grant = context.grant.for_callee(Arc::clone(&tool.0.grantee));
    let transaction = inner.transaction.for_tool(grant.paths());
    let inner = CallContext { tool: tool.clone(), grant, transaction, process: None, ..inner };
    let limiter = memory.nested(Some(&plugin.memory));
    let running =
        instance::run_tool(&context.services.runner, inner, arguments, &plugin.timeout, limiter);
    match run(context, tool.name(), scope, Box::pin(running)).await {
        // A guest takes a timeout for one that it has set itself, and might carry on after it.
        Err(error) if error.kind() == ErrorKind::Timeout => Err(error.with_kind(ErrorKind::Limit)),
        result => result,
    }
}

pub(super) async fn run_command(
    context: &CallContext,
    command: NestedCommand,
    limiter: Limiter,
) -> Result<ExecOutput> {
    let NestedCommand { argv, cwd, env, stdin, timeout } = command;
    let env = env.unwrap_or_else(|| context.env());
    if let Some(dir) = context.backend.as_ref().and_then(|backend| backend.native_dir.as_ref()) {
        return Box::pin(run_natively(argv, env, dir, context.services.limits().result.0)).await;
    }
    let Some(name) = argv.first().cloned() else {
        return Err(Error::invalid("argv is empty, and must start with the command's name"));
    };
    let program = Program::named(context, &name)?;
    let (inner, scope) = descend(context, &program.plugin).await?;
    let invocation = Invocation::from_text(argv, env, cwd.unwrap_or_default(), context.umask());
    let stdin = Descriptor::from_bytes(stdin.into());
    let timeout =
        Limit { limit: timeout.unwrap_or(Duration::MAX), key: "its caller's timeout".into() };
    let running = process::run_to_end(inner, program, invocation, stdin, &timeout, limiter);
    run(context, &name, scope, Box::pin(running)).await
}

/// Returns the context one level down and its scope, once `plugin` is ready to run there.
async fn descend(context: &CallContext, plugin: &Arc<Plugin>) -> Result<(CallContext, ScopeGuard)> {
    if context.depth + 1 >= MAX_DEPTH {
        let exceeded = Exceeded::count("the nesting of tools and commands", MAX_DEPTH, "fixed");
        return Err(Error::limit(exceeded));
    }
    context.compile(plugin).await?;
    let scope = context.transaction.begin_scope();
    let inner = CallContext {
        transaction: scope.transaction(),
        depth: context.depth + 1,
        group: context.group.nested(),
        backend: None,
        ..context.clone()
    };
    Ok((inner, scope))
}

/// Runs an inner call in a span of its own, and keeps its scope if it succeeds.
async fn run<T>(
    outer: &CallContext,
    name: &str,
    scope: ScopeGuard,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    let depth = outer.depth + 1;
    let span = tracing::debug_span!(target: "toolcell::call", "call", name, depth, outcome = Empty);
    let result = in_span(span, call).await?;
    scope.keep();
    Ok(result)
}
