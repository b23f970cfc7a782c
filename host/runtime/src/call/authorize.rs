//! Whether a principal may do something. Every operation of the public API asks here first.
//!
//! Two things must allow it: the rights of the tenant and the member, and the ownership of what it
//! is done to. What a guest does once it runs is checked against its [`Grant`](crate::policy::Grant), which is
//! made from the [`Caller`] that this returns.

use toolcell_sandbox::{self as sandbox, Sandbox};

use super::ownership;
use crate::{
    Error, ErrorKind, Result,
    call::{Caller, Principal, Services},
    policy::{Access, Permission},
};

/// Projects with this prefix hold the host's own stores, such as those that say who may do what.
const RESERVED_PROJECTS: &str = "toolcell:";

/// Something that a tenant or a member may be refused, for
/// [`Host::authorize`](crate::Host::authorize).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action<'a> {
    /// Anything at all. Only a tenant that is being removed is refused.
    Enter,
    /// Reading files, spills or history, or listing sandboxes.
    ReadFiles,
    /// Changing files or history, or making or removing a sandbox.
    WriteFiles,
    /// Reading the store of this name.
    ReadStore(&'a str),
    /// Writing to the store of this name.
    WriteStore(&'a str),
    /// Calling the tool of this name.
    CallTool(&'a str),
}

/// What an action is done to.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    /// Something that all of the tenant shares, such as a spill or the list of its sandboxes.
    Tenant,
    Sandbox(&'a Sandbox),
    /// A sandbox together with the stores of its project.
    SandboxAndStores(&'a Sandbox),
    /// A project whose stores are read.
    Project(&'a str),
    /// A project that gets a store's entry or a new sandbox. If it is free, it becomes the user's.
    ProjectToWrite(&'a str),
}

/// Fails unless `principal` may see `target` and do `action` to it.
pub(crate) async fn authorize(
    services: &Services,
    principal: &Principal,
    action: Option<Action<'_>>,
    target: Target<'_>,
) -> Result<Caller> {
    // The operator may reach the data of any tenant, even to finish removing it.
    let binds_operator = matches!(action, Some(Action::Enter | Action::CallTool(_)));
    if !principal.is_restricted && !binds_operator {
        return Ok(Caller::new(principal, None));
    }
    let mut caller = Caller::fetch(services, principal).await?;
    if let Target::Sandbox(sandbox) | Target::SandboxAndStores(sandbox) = target {
        caller.file_share = check_sandbox(principal, sandbox)?;
        if action == Some(Action::WriteFiles) {
            caller.check_share(Permission::Files(Access::Write)).map_err(Error::denied)?;
        }
    }
    if let Some(action) = action {
        check_action(&caller, action)?;
    }
    if principal.is_restricted {
        let stores = check_project(services, principal, target).await?;
        // A write to a store is a revision of the sandbox, so it takes a write share of that too.
        caller.store_share = stores.min(caller.file_share);
    }
    Ok(caller)
}

/// Whether a listing shows `sandbox` to `principal`.
pub(crate) fn may_see(principal: &Principal, sandbox: &Sandbox) -> bool {
    check_sandbox(principal, sandbox).is_ok()
}

/// Refuses a narrowed handle something that concerns the whole host. `what` names that.
pub(crate) fn require_operator(principal: &Principal, what: &str) -> Result<()> {
    if principal.is_restricted {
        return Err(Error::denied(format!("only the operator may {what}")));
    }
    Ok(())
}

fn check_action(caller: &Caller, action: Action<'_>) -> Result<()> {
    let permission = match action {
        Action::Enter => return Ok(()),
        Action::ReadFiles => Permission::Files(Access::Read),
        Action::WriteFiles => Permission::Files(Access::Write),
        Action::ReadStore(store) => Permission::ReadStore(store),
        Action::WriteStore(store) => Permission::WriteStore(store),
        Action::CallTool(tool) => Permission::Call(tool),
    };
    let Some(who) = caller.who_refuses(permission) else { return Ok(()) };
    let what = match action {
        Action::ReadStore(store) | Action::WriteStore(store) => {
            format!("use the store `{store:.128}`")
        }
        _ => permission.describe().0,
    };
    Err(Error::denied(format!("{who} may not {what}")))
}

/// Returns what ownership allows. A sandbox that is not shared gets the error of a missing one.
fn check_sandbox(principal: &Principal, sandbox: &Sandbox) -> Result<Access> {
    let access = ownership::access_to(principal, sandbox.ownership());
    if access == Access::None {
        return Err(sandbox::Error::NoSandbox(sandbox.name().into()).into());
    }
    check_not_reserved(principal, sandbox.project())?;
    Ok(access)
}

/// Returns what ownership allows of the stores that `target` includes.
async fn check_project(
    services: &Services,
    principal: &Principal,
    target: Target<'_>,
) -> Result<Access> {
    let (project, needed, access) = match target {
        Target::Tenant => return Ok(Access::None),
        // Reading a project's ownership is spared where no store can be used.
        Target::Sandbox(_) => return Ok(Access::None),
        Target::SandboxAndStores(sandbox) => {
            let access =
                ownership::access_to_project(services, principal, sandbox.project()).await?;
            return Ok(access.unwrap_or(Access::None));
        }
        Target::Project(project) => {
            check_not_reserved(principal, project)?;
            // A free project reads as empty, even if someone claims it and writes to it meanwhile.
            let Some(access) = ownership::access_to_project(services, principal, project).await?
            else {
                return Ok(Access::None);
            };
            (project, Access::Read, access)
        }
        Target::ProjectToWrite(project) => {
            check_not_reserved(principal, project)?;
            (
                project,
                Access::Write,
                Box::pin(ownership::claim_project(services, principal, project)).await?,
            )
        }
    };
    if access == Access::None {
        return Err(no_project(project));
    }
    if access < needed {
        return Err(Error::denied(format!(
            "the project `{project:.200}` is shared for reading only"
        )));
    }
    Ok(access)
}

pub(crate) fn no_project(project: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no project `{project:.200}`"))
}

fn check_not_reserved(principal: &Principal, project: &str) -> Result<()> {
    if principal.is_restricted && project.starts_with(RESERVED_PROJECTS) {
        return Err(Error::denied(format!(
            "the projects that start with `{RESERVED_PROJECTS}` are the host's own; choose another name"
        )));
    }
    Ok(())
}
