//! Decides what the user and the member of a handle may do to a session.

use toolcell::{Access, Action, Error, ErrorKind, Host, Ownership, Result};

use super::Session;
use crate::{
    run::{Services, SessionHandle},
    thread::SandboxChoice,
    util::{if_found, invalid},
};

/// What a caller wants to do to a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    /// Look at it.
    Read,
    /// Send it a message, and have that answered.
    Talk,
    /// Have a task go on, by deciding on a call or by resuming it.
    Steer,
    /// Cancel or compact it.
    Change,
    Fork,
    Remove,
}

/// Fails unless the session's handle may do this. Every method of [`Session`] asks here first.
pub(super) async fn authorize(session: &Session, intent: Intent) -> Result<()> {
    let Session { caller, services, handle } = session;
    let needs_write = !matches!(intent, Intent::Read | Intent::Talk);
    let Some(user) = caller.user() else {
        let action = if needs_write { Action::WriteFiles } else { Action::ReadFiles };
        return caller.authorize(action).await;
    };
    // The thread is read by its id, which may by now be that of someone else's session.
    handle.check_exists().await?;
    let ownership = visible_ownership(caller, services, handle).await?;
    // A member who may only read can talk in a session of their own, and in no other.
    let is_guest = intent == Intent::Talk && ownership.owner.as_deref() != Some(user);
    let action = if needs_write || is_guest { Action::WriteFiles } else { Action::ReadFiles };
    caller.authorize(action).await?;
    match intent {
        Intent::Read | Intent::Fork => Ok(()),
        Intent::Remove => caller.check_removal(&ownership),
        _ if caller.access_to(&ownership) < Access::Write => {
            let why = format!("the session `{}` is shared with you only for reading", handle.id());
            Err(Error::new(ErrorKind::Denied, why))
        }
        Intent::Talk | Intent::Steer if ownership.owner.is_none() => {
            check_sandbox(caller, services, handle).await
        }
        Intent::Talk | Intent::Steer | Intent::Change => Ok(()),
    }
}

/// Reads a session's ownership. A session that is not shared with the caller does not exist for them.
async fn visible_ownership(
    caller: &Host,
    services: &Services,
    session: &SessionHandle,
) -> Result<Ownership> {
    let ownership = services.ownership(session).await?;
    if caller.access_to(&ownership) == Access::None {
        return Err(session.log.not_found());
    }
    Ok(ownership)
}

/// Opens a session that the caller may see.
pub(crate) async fn open_visible(
    caller: &Host,
    services: &Services,
    id: &str,
) -> Result<SessionHandle> {
    if caller.user().is_none() {
        return services.open(id).await;
    }
    let session = match services.open(id).await {
        // Nobody can tell whose session it is if its header is damaged, or of a newer format.
        Err(error) if error.kind() == ErrorKind::Storage => {
            tracing::warn!(session = id, "{error}");
            return Err(services.log(id)?.not_found());
        }
        opened => opened?,
    };
    visible_ownership(caller, services, &session).await?;
    Ok(session)
}

/// A session without an owner runs with the tenant's rights. So a user who sets it to work must be
/// able to write to its sandbox, and to that sandbox's stores, without it.
async fn check_sandbox(caller: &Host, services: &Services, session: &SessionHandle) -> Result<()> {
    let root = services.root_of(session).await?;
    let project = match &root.header.sandbox {
        SandboxChoice::Given { name, .. } => {
            let sandbox = caller.sandbox().name(name).get().await?;
            sandbox.authorize(Action::WriteFiles).await?;
            sandbox.project().to_owned()
        }
        SandboxChoice::Own { project, .. } => project.as_deref().unwrap_or("default").to_owned(),
    };
    let ownership = if_found(services.host.project_ownership(&project).await)?;
    if ownership.is_some_and(|ownership| caller.access_to(&ownership) < Access::Write) {
        let why = "the stores of this session's project are not shared with you for writing";
        return Err(Error::new(ErrorKind::Denied, why));
    }
    Ok(())
}

pub(super) async fn change_ownership(
    session: &Session,
    change: &(dyn Fn(&mut Ownership) + Sync),
) -> Result<Ownership> {
    authorize(session, Intent::Read).await?;
    let Session { caller, services, handle } = session;
    if let Some(parent) = &handle.header.parent {
        return Err(invalid(format!("this is a subagent; share or assign the session `{parent}`")));
    }
    let key = handle.header.ownership_key();
    let first = Ownership { owner: handle.header.owner.clone(), ..Ownership::default() };
    loop {
        let record = services.host.ownership_record(&key).await?;
        let old = record.as_ref().unwrap_or(&first);
        let mut new = old.clone();
        change(&mut new);
        caller.check_change(old, &new).await?;
        if services.host.swap_ownership_record(&key, record.as_ref(), Some(&new)).await? {
            return Ok(new);
        }
    }
}

/// Refuses a user an id of the form that subagents get, which could keep someone else's from starting.
pub(super) fn check_new_id(caller: &Host, id: &str) -> Result<()> {
    let is_hash =
        |rest: &str| rest.len() == 24 && rest.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_person(caller) && id.strip_prefix("sub-").is_some_and(is_hash) {
        return Err(invalid(format!("ids like `{id}` are for subagents; choose another")));
    }
    Ok(())
}

/// Whether a handle acts for a user, and not for the tenant as a whole. A handle that has a member
/// always has a user.
pub(crate) fn is_person(caller: &Host) -> bool {
    caller.user().is_some()
}
