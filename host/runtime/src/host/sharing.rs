//! Reading and changing who owns a sandbox or a project.

use futures_util::future::BoxFuture;
use toolcell_sandbox::{self as sandbox, Ownership};

use super::backend_projects;
use crate::{
    Result,
    call::{
        Target, no_project,
        ownership::{self, ProjectOwnership},
    },
    host::{Host, Sandbox},
    policy::Access,
};

type Change<'a> = &'a (dyn Fn(&mut Ownership) + Sync);

pub(super) async fn of_project(host: &Host, project: &str) -> Result<ProjectOwnership> {
    backend_projects::record_if_used(host, project, None).await?;
    host.authorized(None, Target::Project(project)).await?;
    match ownership::project_ownership(&host.services, &host.principal, project).await? {
        Some(found) if host.access_to(&found.ownership) > Access::None => Ok(found),
        _ => Err(no_project(project)),
    }
}

pub(super) fn change_project<'a>(
    host: &'a Host,
    project: &'a str,
    change: Change<'a>,
) -> BoxFuture<'a, Result<Ownership>> {
    Box::pin(async move {
        loop {
            let old = of_project(host, project).await?;
            let new = changed(host, &old.ownership, change).await?;
            if ownership::swap_project_ownership(
                &host.services,
                &host.principal,
                project,
                Some(&old),
                &new,
            )
            .await?
            {
                return Ok(new);
            }
        }
    })
}

pub(super) fn change_sandbox<'a>(
    handle: &'a Sandbox,
    change: Change<'a>,
) -> BoxFuture<'a, Result<Ownership>> {
    Box::pin(async move {
        let Sandbox { host, inner } = handle;
        let mut refused = None;
        loop {
            // The handle has the ownership that it was opened with, which may be out of date.
            let current = host.services.state.get(&host.principal.tenant, inner.name()).await?;
            host.authorized(None, Target::Sandbox(&current)).await?;
            let old = current.ownership();
            // The same ownership can be refused twice only if the name is another sandbox's by now.
            if refused.as_ref() == Some(old) {
                return Err(sandbox::Error::NoSandbox(inner.name().into()).into());
            }
            let new = changed(host, old, change).await?;
            if inner.swap_ownership(old, &new).await? {
                return Ok(new);
            }
            refused = Some(old.clone());
        }
    })
}

async fn changed(host: &Host, old: &Ownership, change: Change<'_>) -> Result<Ownership> {
    let mut new = old.clone();
    change(&mut new);
    host.check_change(old, &new).await?;
    Ok(new)
}
