//! The tools of one sandbox as an MCP server, for clients of 2025-11-25 and of 2026-07-28.

mod convert;
mod progress;
mod skills;
mod stdio;

use std::{io, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, GetSkillRequestParams, GetSkillResult,
        Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
    transport::async_rw::AsyncRwTransport,
};
use serde_json::Value;
use tokio::sync::watch;
use toolcell::{Call, ErrorKind, Host, MountMode, Output, Sandbox, Tool};

const RELOAD_EVERY: Duration = Duration::from_millis(300);

/// A call's result as MCP's `CallToolResult`.
pub fn result_json(result: toolcell::Result<Output>) -> Value {
    serde_json::json!(convert::result(result))
}

/// Tools as MCP's `ListToolsResult`.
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
}

impl Server {
    /// Offers all of the host's tools.
    pub fn new(host: Host, sandbox: Sandbox) -> Self {
        Self { host, sandbox, timeout: None, changes: watch::Sender::new(()) }
    }

    /// How long each call may run, in place of what is configured.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Serves on stdin and stdout until the client hangs up. Nothing else may write to stdout.
    /// Meanwhile it [reloads](Host::reload) changed plugins, and tells the client.
    pub async fn serve_stdio(self) -> io::Result<()> {
        // Escapes can make arguments six times their size. Their own limit gives the better error.
        let longest =
            usize::try_from(self.host.max_arguments().saturating_mul(6).saturating_add(1 << 20));
        let (input, output) = stdio::open();
        let transport = AsyncRwTransport::new(input, output)
            .with_max_line_length(longest.unwrap_or(usize::MAX));
        let reloading = tokio::spawn(self.clone().keep_reloading());
        let served = match self.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        };
        reloading.abort();
        served
    }

    async fn keep_reloading(self) {
        loop {
            tokio::time::sleep(RELOAD_EVERY).await;
            if self.host.reload().await {
                self.changes.send_replace(());
            }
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
        format!(
            "{files} Paths are relative to the workspace, and /tmp is scratch space. A call that fails changes nothing."
        )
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

    /// A client of 2025-11-25 hears of changes unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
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
        loop {
            tokio::select! {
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
        let tools = convert::tools(self.sandbox.tools().await.map_err(failed)?);
        // The model needs a moment to think, which is enough to get ready for its first call.
        let host = self.host.clone();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(10)).await;
            host.warm();
        });
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn list_skills(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListSkillsResult, ErrorData> {
        skills::list(&self.sandbox).await.map(ListSkillsResult::with_all_items)
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetSkillResult, ErrorData> {
        skills::get(&self.sandbox, &request.uri).await.map(GetSkillResult::new)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        skills::resources(&self.sandbox).await.map(ListResourcesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        skills::read(&self.sandbox, request.uri).await.map(Into::into)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut call =
            Call::new(request.name, request.arguments.unwrap_or_default().into()).for_model();
        if let Some(timeout) = self.timeout {
            call = call.timeout(timeout);
        }
        let work = async {
            let Some(token) = context.meta.get_progress_token() else {
                return self.host.call(&self.sandbox, call).await;
            };
            let (report, forward) = progress::channel(context.peer.clone(), token);
            tokio::join!(self.host.call(&self.sandbox, call.on_progress(report)), forward).0
        };
        match context.ct.run_until_cancelled(work).await {
            // The protocol layer sends no answer to a cancelled request.
            None => Err(ErrorData::internal_error("cancelled", None)),
            Some(Err(error)) if error.kind() == ErrorKind::UnknownTool => {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            Some(result) => Ok(convert::result(result).into()),
        }
    }
}
