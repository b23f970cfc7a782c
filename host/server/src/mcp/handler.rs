//! Answers MCP's requests.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, GetSkillRequestParams, GetSkillResult,
        Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use toolcell::{Call, ErrorKind};
use tracing::{Instrument, Span};

use super::{Server, convert, frame::ArgumentText, instructions, progress, skills};

/// How long after listing the tools their plugins are loaded, so that the list goes out first.
const PREPARE_DELAY: Duration = Duration::from_millis(10);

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
        info.instructions = Some(instructions::text(&self.sandbox, self.upstream.as_ref()));
        info
    }

    /// A client of 2025-11-25 hears of changes unasked, if it has a connection that lasts.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.http.is_some() {
            return;
        }
        let mut changes = self.changes.subscribe();
        tokio::spawn(async move {
            while changes.changed().await.is_ok()
                && context.peer.notify_tool_list_changed().await.is_ok()
            {}
        });
    }

    /// A client of 2026-07-28 subscribes to changes.
    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.changes.subscribe();
        let mut is_closing = self.http.as_ref().map(|http| http.is_closing.clone());
        loop {
            let closing = async {
                is_closing.as_mut()?.wait_for(|is_closing| *is_closing).await.ok().map(|_| ())
            };
            tokio::select! {
                Some(()) = closing => return Ok(()),
                () = context.cancelled() => return Ok(()),
                Ok(()) = changes.changed() => {
                    // If the client has gone, the subscription is cancelled next.
                    let _ = context.sink().notify_tool_list_changed().await;
                }
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = self.sandbox.tools().await.map_err(convert::error)?;
        if let Some(upstream) = &self.upstream {
            upstream.refresh().await;
            tools.extend(upstream.servers.tools());
        }
        let tools = convert::tools(tools);
        // The model needs a moment to think, which is enough to get ready for its first call.
        let host = self.host.clone();
        tokio::spawn(async move {
            tokio::time::sleep(PREPARE_DELAY).await;
            host.prepare();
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
        let of_request = self.http.as_ref().map(|http| &http.arguments);
        let arguments = of_request.or(context.extensions.get()).and_then(ArgumentText::take);
        let call = match arguments {
            Some(text) => Call::from_json(request.name, text),
            None => Call::new(request.name, request.arguments.unwrap_or_default().into()),
        };
        let slots = self.http.as_ref().map(|http| Arc::clone(&http.slots));
        let mut call = call.for_model().slots(slots);
        if let Some(timeout) = self.timeout {
            call = call.timeout(timeout);
        }
        let work = async {
            let Some(token) = context.meta.get_progress_token() else {
                return self.call(call).await;
            };
            let (report, forward) = progress::channel(context.peer.clone(), token);
            tokio::join!(self.call(call.on_progress(report)), forward).0
        };
        let span = self.http.as_ref().map_or_else(Span::none, |http| http.span.clone());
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
