//! Filling a new sandbox.

use std::{io::Read, path::PathBuf};

use super::{Everything, unpack::unpack};
use crate::{
    Error, FileType, Fs, Label, Mount, MountMode, Result, Sandbox, SandboxSpec, State, Tenant,
    fs::Node,
    path::GuestPath,
    storage::blocking,
    tree::{Body, Entry, Record},
};

/// What a sandbox is imported from.
pub enum Import {
    /// An export or any other tar, perhaps gzipped.
    Tar(Box<dyn Read + Send>),
    /// A directory of the host, as a mount would show it.
    Dir(PathBuf),
}

impl State {
    /// Makes a sandbox with a copy of some files, whole or not at all.
    pub async fn import(
        &self,
        tenant: &Tenant,
        mut spec: SandboxSpec,
        from: Import,
    ) -> Result<Sandbox> {
        if spec.mount.is_some() {
            return Err(Error::Invalid(
                "an imported sandbox has files of its own, and no mount".into(),
            ));
        }
        self.check_new(tenant, &spec).await?;
        let (state, owner, runtime) =
            (self.clone(), tenant.clone(), tokio::runtime::Handle::current());
        // A tar's reader can't move between threads, so the work is made where it runs.
        let fill = move || {
            let mut fs = state.blank(&owner, None)?;
            let env = match from {
                Import::Tar(input) => runtime.block_on(unpack(&mut fs, input))?,
                Import::Dir(dir) => {
                    let mount = Mount::new(&dir, MountMode::ReadOnly)?;
                    runtime.block_on(copy(&mut state.blank(&owner, Some(mount))?, &mut fs))?;
                    Default::default()
                }
            };
            Ok((fs, env))
        };
        let (mut fs, env) = blocking(fill).await?;
        for (path, bytes) in &spec.files {
            fs.write_with_parents(path, bytes.clone()).await?;
        }
        spec.env = env.into_iter().chain(spec.env).collect();
        self.create_from(tenant, &spec, fs, Label::new("import", "")).await
    }
}

async fn copy(from: &mut Fs, to: &mut Fs) -> Result<()> {
    let mut all = Everything(vec![GuestPath::workspace()]);
    while let Some((path, node)) = all.next(from).await? {
        let body = match node.meta.file_type {
            FileType::Directory => Body::Dir,
            FileType::Symlink => Body::Symlink(from.portable_target(&path, &node)?.into()),
            _ => Body::File(to.import(from.open_on_host(path.clone())?).await?),
        };
        to.place(&path, Entry { mode: node.meta.mode, mtime: node.meta.mtime, body }).await?;
    }
    Ok(())
}

impl Fs {
    /// A symlink's target, without the host path of a directory that will be mounted no more.
    pub(super) fn portable_target(&mut self, path: &GuestPath, node: &Node) -> Result<String> {
        let target = self.target(path, node)?;
        Ok(self
            .dealias(&target)
            .map_or_else(|| target.clone(), |rest| format!("/workspace/{rest}")))
    }

    /// Puts an entry in a sandbox that has no mount, with the directories above it. A symlink on
    /// the way is never followed.
    pub(super) async fn place(&mut self, path: &GuestPath, entry: Entry) -> Result<()> {
        let own = |entry| Some(Record { base: None, now: Some(entry) });
        let mut above = path.parent();
        while !above.is_fixed() {
            match self.node(&above).await? {
                Some(node) if node.is_dir() => break,
                Some(_) => return Err(Error::NotADirectory(above.to_string())),
                None => {
                    self.replace(&above, own(Entry { mtime: entry.mtime, ..Entry::DIR })).await?
                }
            }
            above = above.parent();
        }
        match self.node(path).await? {
            Some(there) if there.is_dir() && !entry.is_dir() => {
                Err(Error::IsADirectory(path.to_string()))
            }
            _ if path.is_fixed() => Ok(()),
            _ => self.replace(path, own(entry)).await,
        }
    }
}
