//! Deciding what an apply has to do, and whether it may.

use std::collections::HashSet;

use crate::{
    Error, FileType, Fs, Result,
    fs::host_error,
    path::GuestPath,
    tree::{Entry, Record, Table},
};

/// One held path.
pub(super) struct Step {
    pub(super) path: GuestPath,
    /// What the host had, and what it gets.
    pub(super) change: Record,
    /// Whether the host has the latter already.
    pub(super) done: bool,
}

pub(crate) struct Plan {
    /// Each directory before what is in it.
    pub(super) steps: Vec<Step>,
}

impl Plan {
    /// Plans to apply all that is held. Fails if the user has changed one of those paths.
    pub(crate) async fn of_everything(fs: &mut Fs) -> Result<Self> {
        let records = fs.head.table.descendants(&mut fs.objects, &GuestPath::workspace()).await?;
        let removed: HashSet<_> = records
            .iter()
            .filter(|(_, record)| record.now.is_none())
            .map(|(path, _)| path.clone())
            .collect();
        let (mut steps, mut conflicts) = (Vec::new(), Vec::new());
        for (path, change) in records {
            let (base, now) = (change.base.as_ref(), change.now.as_ref());
            let on_host = fs.host_stat(&path)?.map(|meta| meta.file_type);
            let is_dir = |entry: Option<&Entry>| entry.is_some_and(Entry::is_dir);
            let done = if change.is_passage() && matches!(on_host, None | Some(FileType::Directory))
            {
                true
            } else if fs.host_has(&path, base).await?
                && (!is_dir(base) || is_dir(now) || empties(fs, &path, &removed)?)
            {
                false
            } else if fs.host_has(&path, now).await? {
                !is_dir(now)
            } else if on_host.is_none() && is_dir(base) != is_dir(now) {
                // A crash came between removing the one and making the other.
                false
            } else {
                conflicts.push(format!("`{path}`"));
                continue;
            };
            steps.push(Step { path, change, done });
        }
        if !conflicts.is_empty() {
            return Err(Error::Conflict(format!(
                "{} changed on the host meanwhile; read it again and retry",
                conflicts.join(", ")
            )));
        }
        Ok(Self { steps })
    }

    /// Drops the records that the host now has. Returns them as the account of what was applied.
    pub(crate) async fn release(&self, fs: &mut Fs) -> Result<Table> {
        let mut applied = Table::default();
        for Step { path, change, .. } in &self.steps {
            fs.replace(path, None).await?;
            if !change.is_passage() {
                applied.set(&mut fs.objects, path, Some(change.clone())).await?;
            }
        }
        Ok(applied)
    }
}

/// Whether removing those paths leaves the host's directory `dir` empty.
fn empties(fs: &mut Fs, dir: &GuestPath, removed: &HashSet<GuestPath>) -> Result<bool> {
    for entry in fs.host()?.list(dir.in_workspace().unwrap_or_default()).map_err(host_error(dir))? {
        if !removed
            .contains(&GuestPath::from_parts(dir.as_str(), &entry.map_err(host_error(dir))?.name))
        {
            return Ok(false);
        }
    }
    Ok(true)
}
