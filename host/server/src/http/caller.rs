//! What a request's caller may do outside a tool.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::HeaderValue;
use toolcell::{
    Access, Host, Member, MountMode, Sandbox, SandboxBuilder,
    layers::{Tenancy, TenantExt, Used},
};
use toolcell_agent::Sessions;

use super::{
    error::{Failure, Result},
    quota::Quota,
};

/// For this long, what has been read of a tenant counts as current. No removal fits into it.
pub(super) const FRESH: Duration = Duration::from_micros(500);

/// Who makes a request. All that a handler touches comes from here, and so is the tenant's.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) host: Host,
    pub(super) sessions: Sessions,
    pub(super) tenant: Arc<str>,
    pub(super) member: Option<Arc<Member>>,
    pub(super) tenancy: Option<Arc<Tenancy>>,
    pub(super) admitted: Instant,
    pub(super) quota: Arc<Quota>,
    /// The sandbox that the server was started with.
    pub(super) served: Option<Sandbox>,
    pub(super) authorization: Option<HeaderValue>,
}

impl Caller {
    pub(super) fn need(&self, access: Access) -> Result<()> {
        self.check(
            format_args!("{access} files"),
            |own| own.may_use_files(access),
            |own| own.may_use_files(access),
        )
    }

    pub(super) fn need_store(&self, store: &str) -> Result<()> {
        self.check(
            format_args!("use the store `{store:.128}`"),
            |own| own.may_use_store(store),
            |own| own.may_use_store(store),
        )
    }

    fn check(
        &self,
        what: std::fmt::Arguments<'_>,
        tenant_may: impl Fn(&Tenancy) -> bool,
        member_may: impl Fn(&Member) -> bool,
    ) -> Result<()> {
        match (self.tenancy.as_deref(), self.member.as_deref()) {
            (Some(tenancy), _) if !tenant_may(tenancy) => {
                Err(Failure::denied(format!("the tenant `{}` may not {what}", self.tenant)))
            }
            (_, Some(member)) if !member_may(member) => {
                Err(Failure::denied(format!("the member `{}` may not {what}", member.name())))
            }
            _ => Ok(()),
        }
    }

    /// Its tenant's terms, unless a slow body has made them old.
    pub(super) fn fresh_tenancy(&self) -> Option<Arc<Tenancy>> {
        self.tenancy.clone().filter(|_| self.admitted.elapsed() <= FRESH)
    }

    /// Adds what has passed outside any call to the tenant's usage.
    pub(super) fn count(&self, bytes_in: usize, bytes_out: usize) {
        self.host.count(Used {
            bytes_in: bytes_in as u64,
            bytes_out: bytes_out as u64,
            ..Used::default()
        });
    }

    /// Describes a sandbox to make. Unless it asks to share a project's stores, it gets its own.
    pub(super) fn new_sandbox(&self, project: Option<&str>) -> Result<SandboxBuilder> {
        check_project(project)?;
        // Not after the sandbox's name, which a later sandbox of someone else's may have.
        let own = || format!("project-{:016x}", rand::random::<u64>());
        Ok(self.host.sandbox().project(project.map_or_else(own, String::from)))
    }

    pub(super) async fn sandbox(&self, name: &str, access: Access) -> Result<Sandbox> {
        self.need(access)?;
        let sandbox = self.host.sandbox().name(name).get().await?;
        check_project(Some(sandbox.project()))?;
        self.as_served(sandbox)
    }

    /// A sandbox in the mode that this server has its directory in, and with the caller as the
    /// client whose reads are remembered: the member, or else the token.
    pub(super) fn as_served(&self, sandbox: Sandbox) -> Result<Sandbox> {
        let Some((dir, own_mode)) = sandbox.mount() else { return Ok(sandbox) };
        let served = self.served.as_ref().and_then(|served| Some((served.name(), served.mount()?)));
        let mode = match served {
            Some((name, (_, mode))) if name == sandbox.name() => mode,
            // Another sandbox of the same files gets no more than the server was started with.
            Some((_, (served_dir, mode)))
                if (dir.starts_with(served_dir) || served_dir.starts_with(dir))
                    && mode != MountMode::ReadWrite
                    && (mode == MountMode::ReadOnly || own_mode == MountMode::ReadWrite) =>
            {
                MountMode::ReadOnly
            }
            _ => own_mode,
        };
        let client = match &self.member {
            Some(member) => format!("member {}", member.name()),
            None => format!(
                "token {}",
                self.authorization.as_ref().map_or(&b""[..], HeaderValue::as_bytes).escape_ascii()
            ),
        };
        Ok(sandbox.in_mode(mode)?.for_client(&client))
    }
}

/// Such a project's stores say who may do what, as the Telegram channel's do.
pub(super) fn check_project(project: Option<&str>) -> Result<()> {
    match project.is_some_and(|project| project.starts_with("toolcell:")) {
        true => Err(Failure::denied(
            "the projects that start with `toolcell:` are the host's own; choose another name",
        )),
        false => Ok(()),
    }
}
