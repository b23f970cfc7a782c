//! Chooses among a directory's sandboxes for a command that names none.

use std::{path::Path, time::SystemTime};

use anyhow::Result;
use toolcell::{ErrorKind, Host, MountMode, Sandbox, SandboxBuilder};

use crate::{error::usage, terminal};

/// What a command works on, and so which sandbox it means if the directory has one for each mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    /// Held changes: the sandbox that has some.
    Held,
    /// The history: the sandbox that was written to last.
    History,
}

/// The sandbox of the nearest mounted directory that `start` lies in.
pub(super) async fn nearest(
    host: &Host,
    start: &Path,
    subject: Subject,
) -> Result<Option<Sandbox>> {
    let all = host.sandboxes().await?;
    let mounting = |dir: &Path| {
        all.iter()
            .filter(|sandbox| sandbox.mount().is_some_and(|(own, _)| own == dir))
            .collect::<Vec<_>>()
    };
    let Some((dir, found)) =
        start.ancestors().map(|dir| (dir, mounting(dir))).find(|(_, found)| !found.is_empty())
    else {
        return Ok(None);
    };
    if let [only] = found.as_slice() {
        return Ok(Some((*only).clone()));
    }
    let Some(chosen) = unnamed(host, dir, || host.sandbox(), subject).await? else {
        let names = found.iter().map(|sandbox| sandbox.name()).collect::<Vec<_>>().join(", ");
        return Err(usage(format!(
            "several sandboxes have this directory mounted; name one of {names}"
        )));
    };
    for other in found.into_iter().filter(|other| other.name() != chosen.name()) {
        let remark = if other.held().await? > 0 {
            "holds changes to this directory too"
        } else if other.mount().is_some_and(|(_, mode)| mode == MountMode::ReadWrite)
            && other.revision().await? > 0
        {
            "has written to this directory too"
        } else {
            continue;
        };
        terminal::say(format_args!(
            "note: this is about `{}`; `{}` {remark}",
            chosen.name(),
            other.name()
        ));
    }
    Ok(Some(chosen))
}

/// Chooses one of the sandboxes that `--mount` makes for `dir` without `--sandbox`.
pub(super) async fn unnamed(
    host: &Host,
    dir: &Path,
    builder: impl Fn() -> SandboxBuilder,
    subject: Subject,
) -> Result<Option<Sandbox>> {
    let mut ranked = Vec::new();
    for mode in [MountMode::ReadOnly, MountMode::ReadWrite, MountMode::Held] {
        let sandbox = match builder().mount(dir, mode).get().await {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            found => host.sandbox().name(found?.name()).get().await?,
        };
        let holds = subject == Subject::Held && sandbox.held().await? > 0;
        let can_write = sandbox.mount().is_some_and(|(_, mode)| mode != MountMode::ReadOnly);
        ranked.push(((holds, can_write, last_written(&sandbox).await?), sandbox));
    }
    Ok(ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, sandbox)| sandbox))
}

/// Returns the time of the last write. Revision 0 is the creation, which does not count.
async fn last_written(sandbox: &Sandbox) -> Result<Option<SystemTime>> {
    let newest = sandbox.log(None, 1).await?.pop();
    Ok(newest.filter(|newest| newest.id > 0).map(|newest| newest.time))
}
