//! What all requests share.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;
use toolcell::{Host, Sandbox};
use toolcell_agent::Sessions;

use super::metrics::Metrics;
use crate::{auth::Authenticator, config::Settings, quota::Quotas, runs::Runs};

pub(super) struct App {
    /// The operator's host and sessions, which may do everything. A tenant's routes use those of
    /// their [`Caller`](super::caller::Caller) instead.
    pub(super) host: Host,
    pub(super) sessions: Sessions,
    pub(super) settings: Arc<Settings>,
    pub(super) authenticator: Authenticator,
    pub(super) quotas: Arc<Quotas>,
    pub(super) runs: Arc<Runs>,
    pub(super) metrics: Metrics,
    /// The sandbox that `/mcp` serves to the host's own tenant.
    pub(super) served_sandbox: Option<Sandbox>,
    pub(super) call_timeout: Option<Duration>,
    pub(super) reservation: Option<Reservation>,
    /// Signals that the list of tools has changed.
    pub(super) tool_changes: watch::Sender<()>,
    pub(super) is_closing: watch::Sender<bool>,
}

/// Confines the users of the host's own tenant; see [`Routes::reserve_tenant`](crate::Routes::reserve_tenant).
pub(super) struct Reservation {
    pub(super) reason: String,
    /// The routes that stay open to those users.
    pub(super) paths: Vec<String>,
}

impl App {
    /// Leaves room beyond the largest arguments, since their own limit gives the better error.
    pub(super) fn max_body_size(&self) -> usize {
        let arguments = self.host.configuration().limits.arguments.0;
        arguments.saturating_add(1 << 20).try_into().unwrap_or(usize::MAX)
    }
}
