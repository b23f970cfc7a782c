//! The handles through which a request reaches sandboxes, stores and sessions.

use std::sync::Arc;

use axum::http::HeaderValue;
use toolcell::{Host, MountMode, Result, Sandbox, SandboxBuilder};
use toolcell_agent::Sessions;

use super::app::App;
use crate::{auth::Identity, quota::Quota};

/// Who makes a request. A route takes all that it touches from `host` and `sessions`, which act for the
/// caller's tenant, user and member, and refuse what those may not do. So no route checks a right.
pub(super) struct Caller {
    pub(super) host: Host,
    pub(super) sessions: Sessions,
    pub(super) identity: Identity,
    pub(super) quota: Arc<Quota>,
    /// The operator's handle on the sandbox that the server was started with, if it is this tenant's.
    served: Option<Sandbox>,
    authorization: Option<HeaderValue>,
}

impl Caller {
    /// `host` is that of the identity's tenant, and has been admitted.
    pub(super) fn new(
        app: &App,
        mut host: Host,
        identity: Identity,
        quota: Arc<Quota>,
        authorization: Option<HeaderValue>,
    ) -> Result<Self> {
        let served = app.served_sandbox.clone().filter(|sandbox| host.check_owns(sandbox).is_ok());
        if let Some(user) = identity.user() {
            host = host.as_user(user)?;
        }
        if let Some(member) = &identity.member {
            host = host.as_member(Arc::clone(member))?;
        }
        let sessions = app.sessions.on(&host)?;
        Ok(Self { host, sessions, identity, quota, served, authorization })
    }

    /// Describes a sandbox to make. Unless it asks to share a project's stores, it gets its own.
    pub(super) fn new_sandbox(&self, project: Option<&str>) -> SandboxBuilder {
        match project {
            Some(project) => self.host.sandbox().project(project),
            None => self.host.sandbox().new_project(),
        }
    }

    pub(super) async fn sandbox(&self, name: &str) -> Result<Sandbox> {
        self.prepare(self.host.sandbox().name(name).get().await?)
    }

    /// The sandbox that the server was started with, or else the default one of the user or tenant.
    pub(super) async fn default_sandbox(&self) -> Result<Sandbox> {
        match &self.served {
            // The operator's handle will do for the operator, and saves opening the mount again.
            Some(served) if self.host.is_local() && self.identity.user().is_none() => {
                self.prepare(served.clone())
            }
            Some(served) => self.sandbox(served.name()).await,
            None => self.host.sandbox().open().await,
        }
    }

    /// Puts a sandbox's mount in the mode that this server has for it, and makes the caller the client
    /// whose reads of the mount are remembered.
    fn prepare(&self, sandbox: Sandbox) -> Result<Sandbox> {
        let Some(mode) = self.mount_mode(&sandbox) else { return Ok(sandbox) };
        let client = match (self.identity.user(), &self.authorization) {
            (Some(user), _) => format!("member {user}"),
            (None, token) => {
                let token = token.as_ref().map(HeaderValue::as_bytes).unwrap_or_default();
                format!("token {}", token.escape_ascii())
            }
        };
        Ok(sandbox.in_mode(mode)?.for_client(&client))
    }

    /// Another sandbox over the served directory gets no more than the server was started with.
    fn mount_mode(&self, sandbox: &Sandbox) -> Option<MountMode> {
        let (dir, own_mode) = sandbox.mount()?;
        let Some(served) = &self.served else { return Some(own_mode) };
        let Some((served_dir, served_mode)) = served.mount() else { return Some(own_mode) };
        if served.name() == sandbox.name() {
            return Some(served_mode);
        }
        let overlaps = dir.starts_with(served_dir) || served_dir.starts_with(dir);
        let allows_more = match served_mode {
            MountMode::ReadWrite => false,
            MountMode::ReadOnly => true,
            _ => own_mode == MountMode::ReadWrite,
        };
        Some(if overlaps && allows_more { MountMode::ReadOnly } else { own_mode })
    }
}
