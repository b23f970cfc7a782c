//! A host as a service: MCP over streamable HTTP and a REST API, for tenants that tokens name.

pub(crate) mod access;
mod caller;
pub(crate) mod config;
pub(crate) mod error;
mod guard;
pub(crate) mod idempotency;
mod journal;
mod listen;
mod mcp;
mod metrics;
mod oidc;
mod open_files;
mod quota;
mod recovery;
mod routes;
mod runs;

use std::{fmt, io, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::from_fn_with_state,
    routing::{any, get},
};
use tokio::{net::TcpListener, sync::watch};
use toolcell::{Host, Result, Sandbox, layers::HostExt};
use toolcell_agent::Sessions;

use self::{access::Keys, config::Settings, metrics::Metrics, quota::Quotas, runs::Runs};
use crate::extension::Routes;

/// Serves a host and its sessions over HTTP, as `[server]` and `[members]` of its config say.
#[must_use]
pub struct Server(App, Routes);

/// What all requests share.
struct App {
    host: Host,
    sessions: Sessions,
    settings: Settings,
    keys: Keys,
    quotas: Quotas,
    runs: Runs,
    metrics: Metrics,
    /// What `/mcp` serves to the host's own tenant.
    sandbox: Option<Sandbox>,
    timeout: Option<Duration>,
    /// The routes of a channel, whose chats are among the sessions of the host's own tenant.
    channel_paths: Vec<String>,
    /// Signals that the tools are others than before.
    changes: watch::Sender<()>,
    is_closing: watch::Sender<bool>,
}

impl Server {
    /// Reads the config, `TOOLCELL_TOKEN` and `TOOLCELL_ADMIN_TOKEN`. If none has a way in, it makes a token.
    ///
    /// It raises the process's limit on open files to what `max_connections` needs.
    pub fn new(host: Host, sessions: Sessions) -> Result<Self> {
        let mut settings = config::load(&host)?;
        settings.check_names(&sessions)?;
        settings.max_connections = open_files::make_room(settings.max_connections);
        Ok(Self(
            App {
                keys: Keys::new(&host, &settings)?,
                quotas: Quotas::default(),
                runs: Runs::new(&host)?,
                metrics: Metrics::new(),
                sandbox: None,
                timeout: None,
                channel_paths: Vec::new(),
                changes: watch::Sender::new(()),
                is_closing: watch::Sender::new(false),
                host,
                sessions,
                settings,
            },
            Routes::default(),
        ))
    }

    /// The token that it has made, for its owner to be told.
    pub fn made_token(&self) -> Option<&str> {
        self.0.keys.made.as_deref()
    }

    /// The sandbox that `/mcp` serves to the host's own tenant, in place of its default one.
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        Self(App { sandbox: Some(sandbox), ..self.0 }, self.1)
    }

    /// How long each call may run, in place of what is configured.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(App { timeout: Some(timeout), ..self.0 }, self.1)
    }

    /// Serves a channel's routes too, such as those of `toolcell-telegram`. They are then all that a
    /// member's token of the host's own tenant opens, since that tenant has everyone's chats.
    pub fn merge(mut self, more: Routes) -> Self {
        self.0.channel_paths.extend(more.document.paths.paths.keys().cloned());
        self.1.document.merge(more.document);
        Self(
            self.0,
            Routes::new(
                self.1.guarded.merge(more.guarded),
                self.1.document,
                self.1.open.merge(more.open),
            ),
        )
    }

    /// Serves until `stop` ends, and then lets what is under way finish, for `drain` at most.
    /// Meanwhile it [reloads](Host::reload) changed plugins, and resumes the sessions that a server
    /// of this state directory was running when it stopped.
    pub async fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let app = Arc::new(self.0);
        let reloading =
            tokio::spawn(crate::mcp::keep_reloading(app.host.clone(), app.changes.clone()));
        let recovering = tokio::spawn(recovery::keep_recovering(Arc::clone(&app)));
        let stop = async {
            stop.await;
            recovering.abort();
        };
        listen::serve(&app, listener, router(&app, self.1), stop).await;
        reloading.abort();
        app.runs.abort();
        Ok(())
    }
}

fn router(app: &Arc<App>, more: Routes) -> Router {
    let (api, admin, document) = routes::all(more.document);
    let admin = admin
        .route("/metrics", get(metrics::show))
        .layer(from_fn_with_state(Arc::clone(app), guard::admit_admin));
    api.merge(more.guarded.with_state(()))
        .route("/mcp", any(mcp::of_default))
        .route("/sandboxes/{sandbox}/mcp", any(mcp::of_named))
        .fallback(async || {
            error::Failure::new(
                axum::http::StatusCode::NOT_FOUND,
                "there is no such route; /v1/openapi.json lists them",
            )
        })
        .layer(DefaultBodyLimit::max(app.largest_body()))
        .layer(from_fn_with_state(Arc::clone(app), guard::admit))
        .merge(admin)
        .route("/v1/openapi.json", get(async move || axum::Json(document)))
        .layer(from_fn_with_state(Arc::clone(app), guard::check_site))
        .merge(more.open.with_state(()))
        .route("/healthz", get(async || "ok\n"))
        .layer(from_fn_with_state(Arc::clone(app), guard::observe))
        .with_state(Arc::clone(app))
}

impl App {
    /// Room for the largest arguments, whose own limit gives the better error.
    fn largest_body(&self) -> usize {
        self.host.max_arguments().saturating_add(1 << 20).try_into().unwrap_or(usize::MAX)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("host", &self.0.host).finish_non_exhaustive()
    }
}
