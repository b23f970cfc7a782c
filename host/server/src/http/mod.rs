//! A host as a service: MCP over streamable HTTP and a REST API, for the tenants and users that
//! tokens name.
//!
//! From the outside in, a request passes the log, the check of `Host` and `Origin`, and admission,
//! which finds its caller and counts it against the tenant's quota. Then it reaches its route.

mod admission;
mod app;
mod caller;
pub(crate) mod extension;
mod listen;
mod logging;
mod mcp;
mod metrics;
mod open_files;
mod routes;
mod site;

use std::{fmt, io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    middleware::from_fn_with_state,
    routing::{any, get},
};
use futures_util::future::BoxFuture;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;
use toolcell::{Host, Result, Sandbox};
use toolcell_agent::Sessions;

use self::{
    app::{App, Reservation},
    extension::Routes,
    metrics::Metrics,
};
use crate::{
    auth::Authenticator,
    config::{self, Settings},
    error::HttpError,
    quota::Quotas,
    runs::{Journal, Runs, recovery},
};

/// Serves a host and its sessions over HTTP, as `[server]` and `[members]` of its config say.
#[must_use]
pub struct Server {
    host: Host,
    sessions: Sessions,
    settings: Settings,
    authenticator: Authenticator,
    journal: Journal,
    sandbox: Option<Sandbox>,
    timeout: Option<Duration>,
    added_routes: Routes,
}

impl Server {
    /// Reads the config, `TOOLCELL_TOKEN` and `TOOLCELL_ADMIN_TOKEN`. If none has a way in, it makes a token.
    ///
    /// It raises the process's limit on open files to what `max_connections` needs.
    ///
    /// # Errors
    /// [`Config`](toolcell::ErrorKind::Config) if a token is unusable, or if the config names a model,
    /// a member, a tool, a store or a connection that does not exist.
    pub fn new(host: Host, sessions: Sessions) -> Result<Self> {
        let mut settings = config::load(host.configuration())?;
        settings.check_names(&sessions)?;
        settings.max_connections = open_files::make_room(settings.max_connections);
        Ok(Self {
            authenticator: Authenticator::new(&host, &settings)?,
            journal: Journal::open(&host)?,
            sandbox: None,
            timeout: None,
            added_routes: Routes::default(),
            host,
            sessions,
            settings,
        })
    }

    /// The token that it has made, if it has. Show it to whoever runs the server.
    pub fn made_token(&self) -> Option<&str> {
        self.authenticator.made_token.as_deref()
    }

    /// Sets the sandbox that `/mcp` serves to the host's own tenant, in place of its default one.
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        Self { sandbox: Some(sandbox), ..self }
    }

    /// Sets how long each call may run, in place of what is configured.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Serves more routes, such as those of `toolcell-telegram`.
    pub fn merge(self, routes: Routes) -> Self {
        Self { added_routes: self.added_routes.merge(routes), ..self }
    }

    /// Serves until `stop` ends, and then lets what is under way finish, for `drain` at most.
    /// Meanwhile it [reloads](Host::reload) changed plugins, and resumes the sessions that a server
    /// of this state directory was running when it stopped.
    pub async fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let stopped = CancellationToken::new();
        let signal = async {
            stop.await;
            stopped.cancel();
        };
        tokio::join!(self.serve_until(listener, &stopped), signal);
        Ok(())
    }

    #[inline(never)]
    fn serve_until(self, listener: TcpListener, stopped: &CancellationToken) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let (app, added_routes) = self.into_app();
            let reloading = tokio::spawn(crate::mcp::keep_reloading(
                app.host.clone(),
                app.tool_changes.clone(),
            ));
            let recovering = recovery::keep_recovering(Arc::clone(&app.runs));
            tokio::spawn(stopped.clone().run_until_cancelled_owned(recovering));
            listen::serve(&app, listener, router(&app, added_routes), stopped).await;
            reloading.abort();
            app.runs.abort();
        })
    }

    fn into_app(self) -> (Arc<App>, Routes) {
        let settings = Arc::new(self.settings);
        let quotas = Arc::new(Quotas::new(Arc::clone(&settings)));
        let runs =
            Runs::new(self.sessions.clone(), Arc::clone(&quotas), self.journal, self.timeout);
        let reservation = self.added_routes.reservation.clone().map(|reason| Reservation {
            reason,
            paths: self.added_routes.document.paths.paths.keys().cloned().collect(),
        });
        let app = App {
            host: self.host,
            sessions: self.sessions,
            settings,
            authenticator: self.authenticator,
            quotas,
            runs: Arc::new(runs),
            metrics: Metrics::new(),
            served_sandbox: self.sandbox,
            call_timeout: self.timeout,
            reservation,
            tool_changes: watch::Sender::new(()),
            is_closing: watch::Sender::new(false),
        };
        (Arc::new(app), self.added_routes)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("host", &self.host).finish_non_exhaustive()
    }
}

/// Each layer applies to the routes that come before it here, and to none that come after.
fn router(app: &Arc<App>, added: Routes) -> Router {
    let routes::Api { for_tenants, for_admin, document } = routes::api(added.document);
    let show_metrics = async |State(app): State<Arc<App>>| app.metrics.render(app.runs.count());
    let for_admin = for_admin
        .route("/metrics", get(show_metrics))
        .layer(from_fn_with_state(Arc::clone(app), admission::admit_admin));
    for_tenants
        .merge(added.with_token.with_state(()))
        .route("/mcp", any(mcp::serve_default_sandbox))
        .route("/sandboxes/{sandbox}/mcp", any(mcp::serve_named_sandbox))
        .fallback(async || {
            let message = "there is no such route; /v1/openapi.json lists them";
            HttpError::new(StatusCode::NOT_FOUND, message)
        })
        .layer(DefaultBodyLimit::max(app.max_body_size()))
        .layer(from_fn_with_state(Arc::clone(app), admission::admit))
        .merge(for_admin)
        .route("/v1/openapi.json", get(async move || Json(document)))
        .layer(from_fn_with_state(Arc::clone(app), site::check))
        .merge(added.without_token.with_state(()))
        .route("/healthz", get(async || "ok\n"))
        .layer(from_fn_with_state(Arc::clone(app), logging::log_request))
        .with_state(Arc::clone(app))
}
