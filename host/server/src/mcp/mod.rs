//! The tools of one sandbox as an MCP server, for clients of 2025-11-25 and of 2026-07-28.

mod convert;
mod frame;
mod id;
mod lane;
mod progress;
mod skills;
mod stdio;
mod transport;
mod upstream;

use std::{io, sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, GetSkillRequestParams, GetSkillResult,
        Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use serde_json::Value;
use tokio::{
    runtime::Handle,
    sync::{Semaphore, watch},
};
use toolcell::{
    Call, ErrorKind, Host, Member, MountMode, Output, Sandbox, Tool,
    layers::{CallExt, HostExt},
};
use tracing::{Instrument, Span};

pub(crate) use self::frame::Frame;
use self::{frame::ArgumentText, lane::Lane, transport::LineTransport, upstream::Upstream};

const RELOAD_EVERY: Duration = Duration::from_millis(300);

/// A call's result as MCP's `CallToolResult`, for the command line.
#[doc(hidden)]
pub fn result_json(result: toolcell::Result<Output>) -> Value {
    serde_json::json!(convert::result(result))
}

/// Tools as MCP's `ListToolsResult`, likewise.
#[doc(hidden)]
pub fn tools_json(tools: impl IntoIterator<Item = Tool>) -> Value {
    serde_json::json!({ "tools": convert::tools(tools) })
}

/// An MCP server whose calls all go to one sandbox.
#[derive(Clone, Debug)]
#[must_use]
pub struct Server {
    host: Host,
    sandbox: Sandbox,
    timeout: Option<Duration>,
    /// Signals that the tools are others than before.
    changes: watch::Sender<()>,
    remote: Option<Remote>,
    /// Where calls go on, if the protocol has a [`Lane`].
    runtime: Option<Handle>,
    upstream: Option<Upstream>,
}

/// What a request over HTTP brings with it.
#[derive(Clone, Debug)]
pub(crate) struct Remote {
    pub(crate) member: Option<Arc<Member>>,
    /// Why it may read no files, if it may not.
    pub(crate) no_files: Option<String>,
    pub(crate) arguments: ArgumentText,
    /// The tenant's share of calls.
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) is_closing: watch::Receiver<bool>,
    pub(crate) span: Span,
}

pub(crate) async fn keep_reloading(host: Host, changes: watch::Sender<()>) {
    loop {
        tokio::time::sleep(RELOAD_EVERY).await;
        if host.reload().await {
            changes.send_replace(());
        }
    }
}

impl Server {
    /// Offers all of the host's tools.
    pub fn new(host: Host, sandbox: Sandbox) -> Self {
        let changes = watch::Sender::new(());
        Self { host, sandbox, timeout: None, changes, remote: None, runtime: None, upstream: None }
    }

    /// How long each call may run, in place of what is configured.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Serves on stdin and stdout until the client hangs up. Nothing else may write to stdout.
    /// Meanwhile it [reloads](Host::reload) changed plugins, and tells the client.
    ///
    /// It also offers the tools of the MCP servers that the config names under `[mcp]`.
    pub async fn serve_stdio(mut self) -> io::Result<()> {
        self.upstream = Upstream::of(&self.host, &self.changes).map_err(io::Error::other)?;
        let upstream = self.upstream.clone();
        let reloading = keep_reloading(self.host.clone(), self.changes.clone());
        let (lane, server) = (Lane::new()?, Self { runtime: Some(Handle::current()), ..self });
        let served = tokio::select! {
            served = lane.run(server.converse()) => served?,
            () = reloading => Ok(()),
        };
        if let Some(upstream) = upstream {
            upstream.servers.close().await;
        }
        served
    }

    async fn converse(self) -> io::Result<()> {
        // Their instructions go with the first answer.
        if let Some(upstream) = &self.upstream {
            upstream.refresh().await;
        }
        // Arguments that are somewhat too large are let in, since their own limit gives the better error.
        let longest =
            usize::try_from(self.host.max_arguments().saturating_mul(2).saturating_add(1 << 20));
        let (input, output) = stdio::open();
        let transport = LineTransport::new(input, output, longest.unwrap_or(usize::MAX));
        match self.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    pub(crate) fn remote(self, remote: Remote, changes: watch::Sender<()>) -> Self {
        Self { remote: Some(remote), changes, ..self }
    }

    async fn call(&self, call: Call) -> toolcell::Result<Output> {
        let Some(upstream) = &self.upstream else { return self.call_host(call).await };
        let result = self.call_host(call.more_tools(upstream.servers.clone())).await;
        upstream.refresh_called();
        result
    }

    async fn call_host(&self, call: Call) -> toolcell::Result<Output> {
        let (host, sandbox) = (self.host.clone(), self.sandbox.clone());
        let work = Box::pin(async move { host.call(&sandbox, call).await });
        match &self.runtime {
            Some(runtime) => lane::begin_here(work, runtime).await,
            None => work.await,
        }
    }

    fn member(&self) -> Option<&Arc<Member>> {
        self.remote.as_ref()?.member.as_ref()
    }

    /// Skills and resources are files.
    fn readable(&self) -> Result<&Sandbox, ErrorData> {
        match self.remote.as_ref().and_then(|remote| remote.no_files.clone()) {
            Some(why) => Err(ErrorData::invalid_request(why, None)),
            None => Ok(&self.sandbox),
        }
    }

    fn instructions(&self) -> String {
        let files = match self.sandbox.mount() {
            None => "The workspace is a private directory that only these tools can see.".into(),
            Some((dir, mode)) => format!(
                "The workspace is the user's directory {dir:?}. {}",
                match mode {
                    MountMode::ReadWrite =>
                        "Your edits are written to it at once, so the user's tests and git see them.",
                    MountMode::ReadOnly => "It is read-only.",
                    _ =>
                        "Your edits are held for the user's review: these tools see them, but nothing on the host does \
                          (tests, git, other tools) until the user runs `toolcell sandbox apply`.",
                }
            ),
        };
        let own = format!(
            "{files} Paths are relative to the workspace, and /tmp is scratch space. A call that returns an error \
             changes nothing. A shell command's exit code is no such error: what the command wrote stays, whatever the code."
        );
        match &self.upstream {
            Some(upstream) => format!("{own}\n\n{}", upstream.instructions()),
            None => own,
        }
    }
}

fn failed(error: toolcell::Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(
            ServerCapabilities::builder()
                .enable_resources()
                .enable_skills()
                .enable_tools()
                .enable_tool_list_changed()
                .build(),
        );
        info.server_info = Implementation::new("toolcell", env!("CARGO_PKG_VERSION"));
        info.instructions = Some(self.instructions());
        info
    }

    /// A client of 2025-11-25 hears of changes unasked, if it has a connection that lasts.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.remote.is_some() {
            return;
        }
        let mut changes = self.changes.subscribe();
        tokio::spawn(async move {
            while changes.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    /// One of 2026-07-28 subscribes to them.
    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.changes.subscribe();
        let mut is_closing = self.remote.as_ref().map(|remote| remote.is_closing.clone());
        loop {
            let closing = async {
                is_closing.as_mut()?.wait_for(|is_closing| *is_closing).await.ok().map(drop)
            };
            tokio::select! {
                Some(()) = closing => return Ok(()),
                () = context.cancelled() => return Ok(()),
                Ok(()) = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = self.sandbox.tools().await.map_err(failed)?;
        tools.retain(|tool| self.member().is_none_or(|member| member.may_call(tool.name())));
        if let Some(upstream) = &self.upstream {
            upstream.refresh().await;
            tools.extend(upstream.servers.tools());
        }
        let tools = convert::tools(tools);
        // The model needs a moment to think, which is enough to get ready for its first call.
        let host = self.host.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(10)).await;
            host.prepare();
        });
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn list_skills(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListSkillsResult, ErrorData> {
        skills::list(self.readable()?).await.map(ListSkillsResult::with_all_items)
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetSkillResult, ErrorData> {
        skills::get(self.readable()?, &request.uri).await.map(GetSkillResult::new)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        skills::resources(self.readable()?).await.map(ListResourcesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        skills::read(self.readable()?, request.uri).await.map(Into::into)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let of_request = self.remote.as_ref().map(|remote| &remote.arguments);
        let arguments = of_request.or(context.extensions.get()).and_then(ArgumentText::take);
        let call = match arguments {
            Some(text) => Call::from_json(request.name, text),
            None => Call::new(request.name, request.arguments.unwrap_or_default().into()),
        };
        let slots = self.remote.as_ref().map(|remote| Arc::clone(&remote.slots));
        let mut call = call.for_model().slots(slots);
        if let Some(timeout) = self.timeout {
            call = call.timeout(timeout);
        }
        let call = self.member().into_iter().cloned().fold(call, Call::member);
        let work = async {
            let Some(token) = context.meta.get_progress_token() else {
                return self.call(call).await;
            };
            let (report, forward) = progress::channel(context.peer.clone(), token);
            tokio::join!(self.call(call.on_progress(report)), forward).0
        };
        let span = self.remote.as_ref().map_or_else(Span::none, |remote| remote.span.clone());
        match context.ct.run_until_cancelled(work.instrument(span.clone())).await {
            // The protocol layer sends no answer to a cancelled request.
            None => Err(ErrorData::internal_error("cancelled", None)),
            Some(Err(error)) if error.kind() == ErrorKind::UnknownTool => {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            Some(Err(error)) if error.kind() == ErrorKind::Denied => {
                tracing::info!(target: "denied", parent: &span, "{error}");
                Ok(convert::result(Err(error)).into())
            }
            Some(result) => Ok(convert::result(result).into()),
        }
    }
}
