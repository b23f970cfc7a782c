//! Whether a principal may do something. Every operation of the public API asks here first.
//!
//! What a guest does once it runs is checked against its [`Grant`](crate::policy::Grant), which is
//! made from the [`Caller`] that this returns.

use toolcell_sandbox::Sandbox;

use crate::{
    Error, Result,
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
    /// The project of a store, or of a sandbox that is about to be made.
    Project(&'a str),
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
    let caller = Caller::fetch(services, principal).await?;
    if let Some(action) = action {
        check_action(&caller, action)?;
    }
    check_target(principal, target)?;
    Ok(caller)
}

/// Whether a listing shows `sandbox` to `principal`.
pub(crate) fn may_see(principal: &Principal, sandbox: &Sandbox) -> bool {
    check_target(principal, Target::Sandbox(sandbox)).is_ok()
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

fn check_target(principal: &Principal, target: Target<'_>) -> Result<()> {
    let project = match target {
        Target::Tenant => return Ok(()),
        Target::Sandbox(sandbox) => sandbox.project(),
        Target::Project(project) => project,
    };
    if principal.is_restricted && project.starts_with(RESERVED_PROJECTS) {
        return Err(Error::denied(format!(
            "the projects that start with `{RESERVED_PROJECTS}` are the host's own; choose another name"
        )));
    }
    Ok(())
}
