//! Making and finding sandboxes.

use std::{io::Read, path::PathBuf};

use futures_util::future::BoxFuture;
use toolcell_sandbox::{IfExists, Import, Mount, MountMode, SandboxSpec};

use super::backend_projects;
use crate::{
    Result,
    call::{Action, Caller, Target, bytes_in, ownership},
    host::{Host, Sandbox, Store},
};

/// Describes a sandbox, to make or to find. It comes from [`Host::sandbox`].
#[derive(Debug)]
#[must_use]
pub struct SandboxBuilder {
    host: Host,
    spec: SandboxSpec,
    mount: Option<(PathBuf, MountMode)>,
    /// The project's name is a new, random one, so it is certainly free.
    is_project_new: bool,
}

impl SandboxBuilder {
    pub(crate) fn new(host: Host) -> Self {
        Self { host, spec: SandboxSpec::default(), mount: None, is_project_new: false }
    }

    /// Its name: up to 128 letters, digits, `.`, `_` and `-`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.spec.name = Some(name.into());
        self
    }

    /// Shows a directory of the host at `/workspace`. Nothing in it is read until a tool asks.
    pub fn mount(self, dir: impl Into<PathBuf>, mode: MountMode) -> Self {
        Self { mount: Some((dir.into(), mode)), ..self }
    }

    /// Whose stores it shares, for good. Default: its mounted directory, else the user's own
    /// project, else `default`.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.spec.project = Some(project.into());
        self.is_project_new = false;
        self
    }

    /// Puts it in a project of its own, so that it shares no stores.
    pub fn new_project(self) -> Self {
        Self { is_project_new: true, ..self.project(ownership::new_project()) }
    }

    /// A file that a new sandbox starts with. Its directories are made too.
    pub fn file(mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.spec.files.push((path.into(), content.into().into()));
        self
    }

    /// A variable of a new sandbox's environment. Every tool that may read files can read it.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.spec.env.insert(name.into(), value.into());
        self
    }

    /// Makes a new sandbox. Without a name it gets a random one; a name that is taken is an error.
    pub async fn create(self) -> Result<Sandbox> {
        self.make(IfExists::Fail, Some(Action::WriteFiles)).await
    }

    /// As [`create`](Self::create), but the right to read is enough as long as the sandbox starts
    /// empty. Someone who only reads still needs a sandbox for a session of theirs.
    pub async fn create_empty(self) -> Result<Sandbox> {
        self.make(IfExists::Fail, Some(Action::ReadFiles)).await
    }

    /// Opens the sandbox, making it if it is not there. Without a name, there is one for each
    /// mounted directory, mode and project.
    ///
    /// A sandbox remembers the mount that it was made with. Another mode for it holds for this
    /// handle alone, which can't write through while changes are held for review.
    pub async fn open(self) -> Result<Sandbox> {
        // Anyone needs a sandbox to call a tool in.
        self.make(IfExists::Open, None).await
    }

    /// Finds the sandbox that [`open`](Self::open) would, or else the directory's first.
    /// If there is none, the error is
    /// [`NotFound`](crate::ErrorKind::NotFound).
    pub fn get(self) -> BoxFuture<'static, Result<Sandbox>> {
        Box::pin(async move {
            let (host, mut spec) = self.finish()?;
            name_default_sandbox(&host, &mut spec);
            let found = host.services.state.get_as(&host.principal.tenant, &spec).await?;
            host.authorized(None, Target::Sandbox(&found)).await?;
            Ok(Sandbox::new(host, found))
        })
    }

    /// As [`create`](Self::create), with the files of an [export](Sandbox::export) or of any other
    /// tar, gzipped or not. One that is damaged, leads outside or passes a quota makes nothing.
    /// `archive` is read on a thread that may block. The sandbox can have no mount.
    pub async fn import(self, archive: impl Read + Send + 'static) -> Result<Sandbox> {
        self.fill(Import::Tar(Box::new(archive))).await
    }

    /// As [`import`](Self::import), with a copy of what a mount of `dir` would show.
    pub async fn import_dir(self, dir: impl Into<PathBuf>) -> Result<Sandbox> {
        self.fill(Import::Dir(dir.into())).await
    }

    /// A store of the sandbox's project. Unless it is named, the sandbox need not exist.
    pub async fn store(self, name: impl Into<String>) -> Result<Store> {
        self.find_store(name.into()).await
    }

    /// `if_empty` is what it takes to make a sandbox without files or an environment.
    fn make(
        self,
        if_exists: IfExists,
        if_empty: Option<Action<'static>>,
    ) -> BoxFuture<'static, Result<Sandbox>> {
        Box::pin(async move {
            let is_project_new = self.is_project_new;
            let (host, mut spec) = self.finish()?;
            let state = &host.services.state;
            let is_empty = spec.files.is_empty() && spec.env.is_empty();
            let action = if is_empty { if_empty } else { Some(Action::WriteFiles) };
            let mut existing = None;
            if host.user().is_some() && if_exists == IfExists::Open {
                name_default_sandbox(&host, &mut spec);
                existing = state.find(&host.principal.tenant, &spec).await?;
            }
            let caller = if let Some(existing) = &existing {
                let caller = host.authorized(action, Target::Sandbox(existing)).await?;
                // If it is removed right now, opening it makes it again, in this project.
                spec.project.get_or_insert_with(|| existing.project().into());
                spec.name = Some(existing.name().into());
                caller
            } else {
                authorize_new(&host, &mut spec, action, is_project_new).await?
            };
            let size = spec.files.iter().map(|(_, content)| content.len()).sum();
            let made = state.create(&host.principal.tenant, spec, if_exists).await?;
            // Someone else may have made it first.
            host.authorized(None, Target::Sandbox(&made)).await?;
            caller.count(&host.services, bytes_in(size));
            Ok(Sandbox::new(host, made))
        })
    }

    fn fill(self, from: Import) -> BoxFuture<'static, Result<Sandbox>> {
        Box::pin(async move {
            let is_project_new = self.is_project_new;
            let (host, mut spec) = self.finish()?;
            authorize_new(&host, &mut spec, Some(Action::WriteFiles), is_project_new).await?;
            let made = host.services.state.import(&host.principal.tenant, spec, from).await?;
            Ok(Sandbox::new(host, made))
        })
    }

    fn find_store(self, name: String) -> BoxFuture<'static, Result<Store>> {
        Box::pin(async move {
            let (host, spec) = self.finish()?;
            let project = match (&spec.name, &spec.project) {
                (Some(sandbox), None) => {
                    let found = host.services.state.get(&host.principal.tenant, sandbox).await?;
                    host.authorized(None, Target::Sandbox(&found)).await?;
                    found.project().into()
                }
                _ => spec.project(),
            };
            Ok(Store { host, project: project.into(), name })
        })
    }

    fn finish(self) -> Result<(Host, SandboxSpec)> {
        let mount = self.mount.map(|(dir, mode)| Mount::new(&dir, mode)).transpose()?;
        let mut spec =
            SandboxSpec { mount, owner: self.host.user().map(String::from), ..self.spec };
        // Without a name, the project decides which sandbox is meant. With one, the sandbox may exist
        // already and have any project.
        if spec.name.is_none() {
            use_default_project(&self.host, &mut spec);
        }
        Ok((self.host, spec))
    }
}

/// Puts a user's sandbox into their own project, unless it has a project or a mount.
fn use_default_project(host: &Host, spec: &mut SandboxSpec) {
    if spec.project.is_none() && spec.mount.is_none() {
        spec.project = host.user().map(ownership::default_project);
    }
}

/// Gives a user's default sandbox its name, which no other user can take.
fn name_default_sandbox(host: &Host, spec: &mut SandboxSpec) {
    if let Some(user) = host.user()
        && spec.name.is_none()
        && spec.mount.is_none()
        && spec.project == Some(ownership::default_project(user))
    {
        spec.name = Some(ownership::default_sandbox(user));
    }
}

/// Checks that `host` may make this sandbox, and claims its project for the user if that is free.
async fn authorize_new(
    host: &Host,
    spec: &mut SandboxSpec,
    action: Option<Action<'_>>,
    is_project_new: bool,
) -> Result<Caller> {
    if let Some(name) = &spec.name {
        ownership::check_new_sandbox_name(&host.principal, name)?;
    }
    use_default_project(host, spec);
    let project = spec.project();
    if host.user().is_some() && !is_project_new {
        host.authorized(action, Target::Tenant).await?;
        backend_projects::record_if_used(host, &project, None).await?;
    }
    host.authorized(action, Target::ProjectToWrite(&project)).await
}
