//! Running a tool that is a function of the embedder.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Weak},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::Mutex;

use super::nested;
use crate::{
    Error, ErrorKind, Result,
    call::CallContext,
    plugin::{NativeCall, NativeContext, NativeTool},
    policy::{Access, Permission},
    tool::{Output, check_result_size},
    wasm::Limiter,
};

/// Emptied when the function returns, so that a [`NativeCall`] which outlives it can do nothing.
struct SharedState(Mutex<Option<NativeCallState>>);

struct NativeCallState {
    context: CallContext,
    limiter: Limiter,
    /// Why the call fails, whatever its function returns.
    fault: Option<Error>,
}

/// The outer error stops the call, as a trap does. The inner one is the tool's own.
pub(super) async fn run(
    tool: &NativeTool,
    context: CallContext,
    arguments: &str,
    limiter: Limiter,
) -> Result<Result<Output>> {
    let CallContext { services, sandbox, name, .. } = context.clone();
    let member = context.grant.member().map(String::from);
    let session = context.info.options.session.clone();
    let state =
        Arc::new(SharedState(Some(NativeCallState { context, limiter, fault: None }).into()));
    let handle: Weak<SharedState> = Arc::downgrade(&state);
    let call = NativeCall::new(arguments, member, session, handle)?;
    if let Some(name) = name
        && !tool.is_repeatable()
    {
        name.start().await?;
    }

    let result =
        sandbox.inside(AssertUnwindSafe(async { tool.start(call).await }).catch_unwind()).await;
    if let Some(fault) = state.0.lock().await.take().and_then(|state| state.fault) {
        return Err(fault);
    }
    match result.map_err(|_| Error::new(ErrorKind::Trap, "its function panicked"))? {
        Ok(output) => output.check(services.limits()).map(Ok),
        Err(error) => {
            let why = error.to_string();
            check_result_size(why.len(), services.limits())?;
            Ok(Err(Error::new(ErrorKind::Tool, why).with_boxed_source(error)))
        }
    }
}

impl NativeContext for SharedState {
    fn call<'a>(&'a self, name: &'a str, arguments: String) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            let mut state = self.0.lock().await;
            let NativeCallState { context, limiter, fault } =
                state.as_mut().ok_or_else(NativeCall::has_ended)?;
            if let Some(fault) = fault {
                return Err(fault.clone());
            }
            // This stays set if the future is dropped, since the inner call may have had effects.
            *fault =
                Some(Error::new(ErrorKind::Trap, format!("it gave up on `{name:.100}` midway")));
            let result = nested::call_tool(context, name, arguments, limiter).await;
            *fault = match &result {
                Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unavailable) => {
                    Some(error.clone())
                }
                _ => None,
            };
            result
        })
    }

    fn read<'a>(&'a self, path: &'a str, most: u64) -> BoxFuture<'a, Result<Option<Vec<u8>>>> {
        Box::pin(async move {
            let state = self.0.lock().await;
            let context = &state.as_ref().ok_or_else(NativeCall::has_ended)?.context;
            context.grant.check(Permission::Files(Access::Read)).map_err(Error::denied)?;
            let mut transaction = context.transaction.read().await?;
            let range = transaction.fs.read(path, 0, u64::MAX, most).await?;
            Ok(range.map(|range| range.bytes))
        })
    }
}
