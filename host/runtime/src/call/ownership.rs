//! The rules of ownership within a tenant.
//!
//! A sandbox, a project or a session belongs to the user who made it, and may be shared with other
//! users. One that has no owner belongs to the tenant, and all of its users reach it. A handle that
//! has no user is the tenant itself, and reaches everything.

use toolcell_sandbox::{Ownership, Sandbox, Share};

use crate::{
    Error, Result,
    call::{Principal, Services},
    policy::Access,
};

/// Stands for every user in a list of shares.
const EVERY_USER: &str = "*";

/// A user's default project is this prefix and then their name.
const USER_PROJECTS: &str = "toolcell-user:";

/// A user's default sandbox, and a user's named call, are stored under these and a digest of the name.
const USER_SANDBOXES: &str = "user-";
const USER_CALLS: &str = "toolcell-call:";

const MAX_USER_NAME: usize = 512;
const MAX_SHARES: usize = 256;

pub(crate) fn check_user_name(name: &str) -> Result<()> {
    if name.is_empty()
        || name.len() > MAX_USER_NAME
        || name == EVERY_USER
        || name.contains(char::is_control)
    {
        return Err(Error::invalid(format!(
            "{:.100} can't name a user: use 1 to {MAX_USER_NAME} bytes with no control character, and not `*`",
            format!("{name:?}")
        )));
    }
    Ok(())
}

pub(crate) fn default_project(user: &str) -> String {
    format!("{USER_PROJECTS}{user}")
}

/// A project that nothing else is in. It is not named after its sandbox, since a later sandbox may
/// get that name.
pub(crate) fn new_project() -> String {
    format!("project-{:016x}", rand::random::<u64>())
}

/// The name of a user's default sandbox.
pub(crate) fn default_sandbox(user: &str) -> String {
    format!("{USER_SANDBOXES}{}", digest_of(user))
}

/// Keeps a user from taking the name of another's default sandbox.
pub(crate) fn check_new_sandbox_name(principal: &Principal, name: &str) -> Result<()> {
    let is_digest =
        |text: &str| text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Some(user) = &principal.user
        && name.strip_prefix(USER_SANDBOXES).is_some_and(is_digest)
        && name != default_sandbox(user)
    {
        return Err(Error::denied(format!(
            "names like `{name}` are for users' default sandboxes; choose another"
        )));
    }
    Ok(())
}

/// The name under which a named call is stored.
///
/// An outcome may hold what only its user can read. So in a sandbox that has an owner, each user
/// has names of their own, and the tenant uses the owner's. In any other sandbox the names are
/// common to all who can read its project.
pub(super) async fn stored_call_name(
    services: &Services,
    principal: &Principal,
    sandbox: &Sandbox,
    name: &str,
) -> Result<String> {
    if name.starts_with(USER_CALLS) {
        return Err(Error::invalid(format!("a call's name can't start with `{USER_CALLS}`")));
    }
    let owner = sandbox.ownership().owner.as_deref();
    let Some(user) = principal.user.as_deref().or(owner) else { return Ok(name.into()) };
    if owner.is_none()
        && access_to_project(services, principal, sandbox.project()).await? != Some(Access::None)
    {
        return Ok(name.into());
    }
    Ok(format!("{USER_CALLS}{}:{name}", digest_of(user)))
}

fn digest_of(user: &str) -> String {
    format!("{:.32}", blake3::hash(user.as_bytes()).to_hex().as_str())
}

/// What ownership lets `principal` do. The rights of its tenant and member may allow less.
pub(crate) fn access_to(principal: &Principal, ownership: &Ownership) -> Access {
    let Some(user) = principal.user.as_deref() else { return Access::Write };
    if is_owner(principal, ownership) {
        return Access::Write;
    }
    match ownership.shared.get(user).max(ownership.shared.get(EVERY_USER)) {
        Some(Share::Write) => Access::Write,
        Some(Share::Read) => Access::Read,
        None => Access::None,
    }
}

pub(crate) fn check_removal(principal: &Principal, ownership: &Ownership) -> Result<()> {
    if !is_owner(principal, ownership) {
        return Err(Error::denied("only its owner may remove it"));
    }
    Ok(())
}

/// Checks that `principal` may replace `old` with `new`, and that `new` makes sense.
pub(crate) fn check_change(principal: &Principal, old: &Ownership, new: &Ownership) -> Result<()> {
    if principal.user.is_some() && new.owner != old.owner {
        return Err(Error::denied("only the tenant may change who owns something"));
    }
    if !is_owner(principal, old) {
        return Err(Error::denied("only its owner may share it"));
    }
    if new.owner.is_none() && !new.shared.is_empty() {
        return Err(Error::invalid(
            "it has no owner, so every user of the tenant reaches it already",
        ));
    }
    if new.shared.len() > MAX_SHARES {
        let why = format!("it can be shared with at most {MAX_SHARES} users; `*` stands for all");
        return Err(Error::invalid(why));
    }
    let sharers = new.shared.keys().filter(|user| *user != EVERY_USER);
    new.owner.iter().chain(sharers).try_for_each(|user| check_user_name(user))
}

/// Whether `principal` has an owner's say. Everyone has, over what has no owner.
fn is_owner(principal: &Principal, ownership: &Ownership) -> bool {
    match (&principal.user, &ownership.owner) {
        (Some(user), Some(owner)) => **user == **owner,
        _ => true,
    }
}

/// A project's ownership, and the record that it comes from.
pub(crate) struct ProjectOwnership {
    pub(crate) ownership: Ownership,
    has_record: bool,
}

/// Returns `None` for a project that is free: nobody has claimed it, and nothing is in it.
pub(crate) async fn project_ownership(
    services: &Services,
    principal: &Principal,
    project: &str,
) -> Result<Option<ProjectOwnership>> {
    let state = &services.state;
    let key = project_key(project);
    let mut record = state.ownership(&principal.tenant, &key).await?;
    let mut implied = Ownership::default();
    if let Some(user) = project.strip_prefix(USER_PROJECTS) {
        implied.owner = Some(user.into());
    } else if record.is_none() && project != "default" {
        if !state.project_in_use(&principal.tenant, project).await? {
            return Ok(None);
        }
        // A user may have claimed it and written to it between those two reads.
        record = state.ownership(&principal.tenant, &key).await?;
    }
    Ok(Some(ProjectOwnership {
        has_record: record.is_some(),
        ownership: record.unwrap_or(implied),
    }))
}

/// Replaces a project's ownership if it is still `old`, and returns whether it was.
pub(crate) async fn swap_project_ownership(
    services: &Services,
    principal: &Principal,
    project: &str,
    old: Option<&ProjectOwnership>,
    new: &Ownership,
) -> Result<bool> {
    let old = old.filter(|old| old.has_record).map(|old| &old.ownership);
    Ok(services
        .state
        .swap_ownership(&principal.tenant, &project_key(project), old, Some(new))
        .await?)
}

/// What `principal` may do in a project, or `None` if it is free.
pub(crate) async fn access_to_project(
    services: &Services,
    principal: &Principal,
    project: &str,
) -> Result<Option<Access>> {
    if principal.user.is_none() {
        return Ok(Some(Access::Write));
    }
    let found = Box::pin(project_ownership(services, principal, project)).await?;
    Ok(found.map(|found| access_to(principal, &found.ownership)))
}

/// As [`access_to_project`], but a free project becomes the user's. The claim is written before
/// any data is, so that no crash leaves the data without an owner.
pub(super) async fn claim_project(
    services: &Services,
    principal: &Principal,
    project: &str,
) -> Result<Access> {
    loop {
        if let Some(access) = access_to_project(services, principal, project).await? {
            return Ok(access);
        }
        let claim = Ownership {
            owner: principal.user.as_deref().map(String::from),
            ..Ownership::default()
        };
        if swap_project_ownership(services, principal, project, None, &claim).await? {
            return Ok(Access::Write);
        }
    }
}

fn project_key(project: &str) -> String {
    format!("project/{project}")
}
