//! The tools of one sandbox as an MCP server, for clients of 2025-11-25 and of 2026-07-28.

mod convert;
mod frame;
mod handler;
mod id;
mod instructions;
mod progress;
mod protocol_thread;
mod skills;
mod stdio;
mod transport;
mod upstream;

use std::{io, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use rmcp::{ServiceExt, service::ServerInitializeError};
use serde_json::{Value, json};
use tokio::{
    runtime::Handle,
    sync::{Semaphore, watch},
};
use toolcell::{Call, Host, Output, Sandbox, Tool};
use tracing::Span;

pub(crate) use self::frame::Frame;
use self::{
    frame::ArgumentText, protocol_thread::ProtocolThread, transport::LineTransport,
    upstream::Upstream,
};

/// A call's result as the JSON of MCP's `CallToolResult`.
pub fn result_json(result: toolcell::Result<Output>) -> Value {
    json!(convert::result(result))
}

/// Tools as the JSON of MCP's `ListToolsResult`.
pub fn tools_json(tools: impl IntoIterator<Item = Tool>) -> Value {
    json!({ "tools": convert::tools(tools) })
}

/// An MCP server whose calls all go to one sandbox.
#[derive(Clone, Debug)]
#[must_use]
pub struct Server {
    host: Host,
    sandbox: Sandbox,
    timeout: Option<Duration>,
    /// Signals that the list of tools has changed.
    changes: watch::Sender<()>,
    /// Set if this server answers one request over HTTP.
    http: Option<HttpRequest>,
    /// The runtime to which a call moves from the [`ProtocolThread`], if there is such a thread.
    runtime: Option<Handle>,
    upstream: Option<Upstream>,
}

/// What a request over HTTP brings with it.
#[derive(Clone, Debug)]
pub(crate) struct HttpRequest {
    pub(crate) arguments: ArgumentText,
    /// The tenant's share of calls.
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) is_closing: watch::Receiver<bool>,
    pub(crate) span: Span,
}

/// Reloads plugins as their files change, and signals each change of the tools. It never ends.
pub(crate) async fn keep_reloading(host: Host, changes: watch::Sender<()>) {
    let mut watcher = host.watch_plugins();
    loop {
        watcher.changed().await;
        changes.send_replace(());
    }
}

impl Server {
    /// Offers the host's tools, as far as the sandbox's handle may call them.
    pub fn new(host: Host, sandbox: Sandbox) -> Self {
        let changes = watch::Sender::new(());
        Self { host, sandbox, timeout: None, changes, http: None, runtime: None, upstream: None }
    }

    /// Sets how long each call may run, in place of what is configured.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Serves on stdin and stdout until the client hangs up. Nothing else may write to stdout.
    /// Meanwhile it [reloads](Host::reload) changed plugins, and tells the client.
    ///
    /// It also offers the tools of the MCP servers that the config names under `[mcp]`.
    pub async fn serve_stdio(self) -> io::Result<()> {
        self.serve_stdio_boxed().await
    }

    #[inline(never)]
    fn serve_stdio_boxed(mut self) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(async move {
            let upstream =
                Upstream::from_config(&self.host, &self.changes).map_err(io::Error::other)?;
            self.upstream = upstream.clone();
            self.runtime = Some(Handle::current());
            let reloading = keep_reloading(self.host.clone(), self.changes.clone());
            let served = tokio::select! {
                served = ProtocolThread::new()?.run(self.serve_client()) => served?,
                () = reloading => Ok(()),
            };
            if let Some(upstream) = upstream {
                upstream.servers.close().await;
            }
            served
        })
    }

    async fn serve_client(self) -> io::Result<()> {
        // The other servers' instructions go out with the first answer, so they are fetched first.
        if let Some(upstream) = &self.upstream {
            upstream.refresh().await;
        }
        // Arguments that are somewhat too large are let in, since their own limit gives the better error.
        let max_arguments = self.host.configuration().limits.arguments.0;
        let max_line = max_arguments.saturating_mul(2).saturating_add(1 << 20);
        let (input, output) = stdio::open();
        let transport =
            LineTransport::new(input, output, max_line.try_into().unwrap_or(usize::MAX));
        match self.serve(transport).await {
            Ok(running) => {
                running.waiting().await?;
                Ok(())
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    pub(crate) fn over_http(self, request: HttpRequest, changes: watch::Sender<()>) -> Self {
        Self { http: Some(request), changes, ..self }
    }

    async fn call(&self, mut call: Call) -> toolcell::Result<Output> {
        if let Some(upstream) = &self.upstream {
            call = call.more_tools(upstream.servers.clone());
        }
        let host = self.host.clone();
        let sandbox = self.sandbox.clone();
        let work = Box::pin(async move { host.call(&sandbox, call).await });
        let result = match &self.runtime {
            Some(runtime) => protocol_thread::begin_here(work, runtime).await,
            None => work.await,
        };
        if let Some(upstream) = &self.upstream {
            upstream.refresh_called();
        }
        result
    }
}
