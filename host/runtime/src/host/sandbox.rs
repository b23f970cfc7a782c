//! A sandbox, as an embedder holds it.

use std::{fmt, io::Write, path::Path, sync::Arc};

use futures_util::future::BoxFuture;
use toolcell_sandbox::{self as sandbox, Applied, Apply, Fork, MountMode, Ownership, Revision};

use super::{diagnosis, sharing};
use crate::{
    Error, Result,
    call::{
        Action, Call, Exec, Target, call_tool, client_of_session, exec, list_tools, may_see,
        ownership, recall,
    },
    host::{Diff, Files, Host, Store, UnreachablePath},
    plugin::{Skills, Tool, skills},
    policy::{Access, Member},
    tool::{ExecOutput, Output},
};

/// What a sandbox can do, for code that deals with other kinds of sandbox too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// It has files.
    pub filesystem: bool,
    /// It can [run](Sandbox::exec) shell commands.
    pub execution: bool,
    /// It outlasts the process.
    pub persistence: bool,
    /// It has a mounted directory. Without one, [`Sandbox::apply`] and [`Sandbox::discard`] fail
    /// as [`NotSupported`](crate::ErrorKind::NotSupported).
    pub mount: bool,
}

/// A filesystem that tools work in. The handle is cheap to clone, and holds no file open.
///
/// A handle and its clones are one *client* of a mounted directory: they remember which version of
/// each file they have seen, and a write from an older one is merged with the user's edit, or
/// refused as a [`Conflict`](crate::ErrorKind::Conflict). Each [session](crate::Call::session) is a
/// client too.
#[derive(Clone)]
pub struct Sandbox {
    pub(crate) inner: sandbox::Sandbox,
    pub(crate) host: Host,
}

impl Sandbox {
    pub(super) fn new(host: Host, inner: sandbox::Sandbox) -> Self {
        Self { inner, host }
    }

    /// Unique within its tenant.
    pub fn name(&self) -> &str {
        self.inner.name()
    }

    /// Whose stores it shares.
    pub fn project(&self) -> &str {
        self.inner.project()
    }

    /// The directory at its `/workspace`, with symlinks resolved, and what becomes of writes.
    pub fn mount(&self) -> Option<(&Path, MountMode)> {
        self.inner.mount().map(|mount| (mount.dir.as_path(), mount.mode))
    }

    /// What it can do.
    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            filesystem: true,
            execution: true,
            persistence: self.inner.is_persistent(),
            mount: self.mount().is_some(),
        }
    }

    /// Its host, acting for whomever this handle does.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Checks that this handle may do `action` here. Every method checks for itself; this is for
    /// things that your program keeps beside the sandbox, such as sessions.
    pub fn authorize<'a>(&'a self, action: Action<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { self.authorized(Some(action)).await.map(|_| ()) })
    }

    /// As [`Host::as_user`].
    pub fn as_user(&self, user: &str) -> Result<Self> {
        Ok(Self::new(self.host.as_user(user)?, self.inner.clone()))
    }

    /// As [`Host::as_member`].
    pub fn as_member(&self, member: impl Into<Arc<Member>>) -> Result<Self> {
        Ok(Self::new(self.host.as_member(member)?, self.inner.clone()))
    }

    /// Who owns it and whom it is shared with, as that was when it was opened. A handle keeps the
    /// access that it was opened with, so open the sandbox anew for each request.
    pub fn ownership(&self) -> BoxFuture<'_, Result<Ownership>> {
        Box::pin(async move { Ok(self.authorized(None).await?.ownership().clone()) })
    }

    /// Shares or assigns it, and returns its new ownership. Its project is shared separately.
    /// `change` runs again if someone else changes the ownership at the same moment.
    ///
    /// # Errors
    /// Those of [`Host::check_change`].
    pub async fn change_ownership(
        &self,
        change: impl Fn(&mut Ownership) + Send + Sync,
    ) -> Result<Ownership> {
        sharing::change_sandbox(self, &change).await
    }

    /// The same sandbox for the client of that name. What it has read is remembered for every
    /// handle with that name, also in other processes.
    #[must_use]
    pub fn for_client(&self, name: &str) -> Self {
        Self::new(self.host.clone(), self.inner.for_client(name))
    }

    /// The same sandbox with its mount, if it has one, in another mode. No other handle changes.
    pub fn in_mode(&self, mode: MountMode) -> Result<Self> {
        Ok(Self::new(self.host.clone(), self.inner.in_mode(mode)?))
    }

    /// Removes the sandbox with all that it holds. Its directory and its project's stores stay.
    #[doc(alias = "destroy")]
    pub fn remove(self) -> BoxFuture<'static, Result<()>> {
        Box::pin(async move {
            // Whoever may make an empty sandbox may take it back.
            if let Err(refusal) = self.for_writing().await
                && !self.is_own_and_empty().await
            {
                return Err(refusal);
            }
            self.host.check_removal(self.inner.ownership())?;
            Ok(self.inner.remove().await?)
        })
    }

    async fn is_own_and_empty(&self) -> bool {
        self.host.user().is_some_and(|user| self.inner.ownership().owner.as_deref() == Some(user))
            && self.revision().await.is_ok_and(|revision| revision == 0)
            && self.files().list(".").await.is_ok_and(|entries| entries.is_empty())
    }

    async fn for_reading(&self) -> Result<&sandbox::Sandbox> {
        self.authorized(Some(Action::ReadFiles)).await
    }

    async fn for_writing(&self) -> Result<&sandbox::Sandbox> {
        self.authorized(Some(Action::WriteFiles)).await
    }

    async fn authorized(&self, action: Option<Action<'_>>) -> Result<&sandbox::Sandbox> {
        self.host.authorized(action, Target::Sandbox(&self.inner)).await?;
        Ok(&self.inner)
    }
}

/// Tools and commands.
impl Sandbox {
    /// Runs a tool in a fresh instance, as one transaction.
    ///
    /// `Ok` means that all its file and store writes are committed; `Err`, that none is. Read-only
    /// tools run side by side, and writing ones take turns on a sandbox in the order they came.
    ///
    /// To cancel the call, drop the future. Once the commit has begun it goes on to its end, so a
    /// caller who must know whether it did should [name](Call::named) the call.
    ///
    /// # Errors
    /// [`UnknownTool`](crate::ErrorKind::UnknownTool), [`Denied`](crate::ErrorKind::Denied) or
    /// [`InvalidArguments`](crate::ErrorKind::InvalidArguments) before the tool runs, and
    /// [`Tool`](crate::ErrorKind::Tool) for a failure that it reports itself. [`ErrorKind`](crate::ErrorKind)
    /// has the ways in which it can be stopped.
    pub fn call(&self, call: Call) -> BoxFuture<'_, Result<Output>> {
        Box::pin(call_tool(&self.host.services, &self.host.principal, &self.inner, call))
    }

    /// Runs a command line in the sandboxed shell, as one transaction with the grants of the tool
    /// `bash`. If the operator has replaced that tool, the replacement runs it.
    ///
    /// `Ok` means that its writes are committed, whatever its exit code.
    ///
    /// # Errors
    /// After a timeout, a crash or a limit, the error says so and nothing has changed. Under `:rw`
    /// it is also an error if a write has not reached the directory.
    pub async fn exec(&self, exec: impl Into<Exec>) -> Result<ExecOutput> {
        self.run_shell(exec.into()).await
    }

    /// Returns what the [named](Call::named) call of a tool has left, without making the call.
    /// `None` means that it has left nothing, and would run if it were made.
    ///
    /// # Errors
    /// The failure that the tool reported, or [`Interrupted`](crate::ErrorKind::Interrupted).
    pub fn recall<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Output>>> {
        Box::pin(async move {
            // A name does not say which tool ran, so a member's right to that can't be checked.
            if let Some(member) = self.host.member() {
                return Err(Error::denied(format!(
                    "the member `{}` may not recall a named call",
                    member.name()
                )));
            }
            self.authorized(None).await?;
            recall(&self.host.services, &self.host.principal, &self.inner, name).await
        })
    }

    /// The [host's tools](Host::tools), with `read_skill` describing this sandbox's skills.
    pub fn tools(&self) -> BoxFuture<'_, Result<Vec<Tool>>> {
        Box::pin(async move {
            let services = &self.host.services;
            let caller =
                self.host.authorized(Some(Action::Enter), Target::Sandbox(&self.inner)).await?;
            Ok(list_tools(services, &caller, &services.skills_in(&self.inner).await?))
        })
    }

    /// The host's skills, and those that this sandbox has now in the directories that were given to
    /// [`skills`](crate::HostBuilder::skills) as `sandbox:PATH`.
    pub fn skills(&self) -> BoxFuture<'_, Result<Skills>> {
        Box::pin(async move { self.host.services.skills_in(self.for_reading().await?).await })
    }

    /// A skill's files, each as its path from `/skills/NAME` and its size. Those beneath a name
    /// that starts with a dot are left out.
    pub fn skill_files<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Vec<(String, u64)>>> {
        Box::pin(async move { skills::files_of(self.skills().await?, &self.inner, name).await })
    }

    /// The paths that plugins' policies allow and this sandbox does not show.
    pub fn unreachable_policy_paths(&self) -> Vec<UnreachablePath> {
        diagnosis::unreachable_paths(self)
    }

    fn run_shell(&self, command: Exec) -> BoxFuture<'_, Result<ExecOutput>> {
        Box::pin(exec(&self.host.services, &self.host.principal, &self.inner, command))
    }
}

/// Files and stores.
impl Sandbox {
    /// Its files, for your program to read and change without a tool.
    pub fn files(&self) -> Files<'_> {
        Files::new(self)
    }

    /// Short for [`Files::read`].
    pub fn read<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Vec<u8>>> {
        self.files().read(path)
    }

    /// Short for [`Files::write`].
    pub async fn write(&self, path: &str, content: impl Into<Vec<u8>>) -> Result<()> {
        self.files().write(path, content).await
    }

    /// A store of its project.
    pub fn store(&self, name: impl Into<String>) -> Store {
        Store { host: self.host.clone(), project: self.project().into(), name: name.into() }
    }
}

/// Every committed change to a sandbox is a revision, with an id that counts up from 0.
///
/// Only files have a history. Stores are shared by a project, and are never rewound, forked or
/// exported. A mounted directory stays live: a revision pins what the sandbox changed, not what
/// the user edits outside it.
impl Sandbox {
    /// Up to `limit` revisions, newest first: the newest of all, or those `before` an id.
    ///
    /// Their `arguments` may hold the values of any store. So those are empty for a member, and for a
    /// user who can't read the sandbox's project.
    pub fn log(&self, before: Option<u64>, limit: usize) -> BoxFuture<'_, Result<Vec<Revision>>> {
        Box::pin(async move {
            let target = Target::SandboxAndStores(&self.inner);
            let caller = self.host.authorized(Some(Action::ReadFiles), target).await?;
            let mut log = self.inner.log(before, limit).await?;
            if caller.member.is_some() || caller.store_share == Access::None {
                for revision in &mut log {
                    revision.arguments.clear();
                }
            }
            Ok(log)
        })
    }

    /// The id of the newest revision.
    pub fn revision(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_reading().await?.newest().await?) })
    }

    /// Pins the newest revision, so that retention spares it, and returns its id.
    pub fn snapshot(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_writing().await?.snapshot().await?) })
    }

    /// Makes a snapshot an ordinary revision again.
    pub fn unpin(&self, id: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move { Ok(self.for_writing().await?.unpin(id).await?) })
    }

    /// Brings back the files of any revision, with their modes and times, as a new revision.
    /// Returns the id to rewind to, to undo that.
    ///
    /// If later changes have already reached the mounted directory, this reverses them too, and
    /// keeps the user's edits. Like any change, the reversal is held until [`apply`](Self::apply),
    /// or under `:rw` written at once. Files written to the directory get the time of writing, so
    /// that builds notice.
    ///
    /// # Errors
    /// [`Conflict`](crate::ErrorKind::Conflict) if an edit of the user's overlaps the reversal, or if
    /// the history has not kept a removed file. Nothing is done then.
    #[doc(alias = "restore")]
    pub fn rewind(&self, id: u64) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_writing().await?.rewind(id, false).await?) })
    }

    /// As [`rewind`](Self::rewind), but it replaces the user's overlapping edits and leaves out the
    /// files that the history has not kept. Undoing it brings the edits back.
    pub fn force_rewind(&self, id: u64) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_writing().await?.rewind(id, true).await?) })
    }

    /// Makes an independent sandbox with these files, this environment and this project, at a cost
    /// that does not depend on their size. A fork of an `:rw` sandbox holds its writes.
    ///
    /// The fork belongs to the handle's user, or else to this sandbox's owner, and has no shares. It
    /// gets a new project if the user may not write to this one. A read share is enough to fork,
    /// unless the sandbox has a mount.
    pub async fn fork(&self, name: impl Into<String>) -> Result<Self> {
        self.fork_from(name.into(), None).await
    }

    /// As [`fork`](Self::fork), from an earlier revision.
    pub async fn fork_at(&self, name: impl Into<String>, id: u64) -> Result<Self> {
        self.fork_from(name.into(), Some(id)).await
    }

    /// Has `forked_session` know the files of `fork` as `session` knows this sandbox's, so that its
    /// stale writes are merged in the same way. `at` is the revision that `fork` was made from.
    pub fn copy_reads<'a>(
        &'a self,
        session: &'a str,
        fork: &'a Self,
        forked_session: &'a str,
        at: Option<u64>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let own = self.for_reading().await?.for_client(&client_of_session(session));
            let fork = fork.for_writing().await?.for_client(&client_of_session(forked_session));
            Ok(own.copy_reads_to(&fork, at).await?)
        })
    }

    /// The number of paths at which it differs from its mounted directory.
    pub fn held(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_reading().await?.held().await?) })
    }

    /// What [`apply`](Self::apply) would do to the mounted directory as it is now; where changes
    /// conflict, what it would do if forced. Without a mount, every file is an addition.
    pub fn diff(&self) -> BoxFuture<'_, Result<Diff>> {
        Box::pin(async move { Ok(Diff(self.for_reading().await?.diff().await?)) })
    }

    /// What leads from one revision to another, by default the newest.
    pub fn diff_between(&self, from: u64, to: Option<u64>) -> BoxFuture<'_, Result<Diff>> {
        Box::pin(async move { Ok(Diff(self.for_reading().await?.diff_between(from, to).await?)) })
    }

    /// Writes held changes to the mounted directory, each file atomically, as a new revision.
    ///
    /// A file that the user has changed too is merged three ways. An apply that was interrupted
    /// finishes when it is made again.
    ///
    /// # Errors
    /// [`Conflict`](crate::ErrorKind::Conflict), with the [paths](crate::Error::conflicts), if changes
    /// overlap; nothing is written then. It is also a `Conflict` if the user saves a file during the
    /// apply. That file is left as it is, and its change stays held.
    pub fn apply(&self, how: Apply) -> BoxFuture<'_, Result<Applied>> {
        Box::pin(async move { Ok(self.for_writing().await?.apply(how).await?) })
    }

    /// Drops what is held at or beneath some paths. Returns the id to rewind to, to undo that.
    pub async fn discard(&self, paths: impl IntoIterator<Item: Into<String>>) -> Result<u64> {
        self.discard_paths(paths.into_iter().map(Into::into).collect()).await
    }

    /// Writes one checksummed tar, for [`import`](crate::SandboxBuilder::import). It has the
    /// environment and every file that a tool could see, including the mounted directory's, but no
    /// history. `out` is used on a thread that may block, and handed back.
    pub async fn export<W: Write + Send + 'static>(&self, out: W) -> Result<W> {
        Ok(self.for_reading().await?.export(out).await?)
    }

    fn fork_from(&self, name: String, at: Option<u64>) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let Self { host, inner } = self;
            // A fork keeps the mount, and so could read the directory and write to it for good.
            self.authorized(inner.mount().map(|_| Action::WriteFiles)).await?;
            ownership::check_new_sandbox_name(&host.principal, &name)?;
            host.authorized(Some(Action::WriteFiles), Target::Tenant).await?;
            let mut project = None;
            let access =
                ownership::access_to_project(&host.services, &host.principal, inner.project())
                    .await?;
            if access != Some(Access::Write) {
                let own = project.insert(ownership::new_project());
                host.authorized(None, Target::ProjectToWrite(own)).await?;
            }
            let owner = host.user().or(inner.ownership().owner.as_deref()).map(String::from);
            Ok(Self::new(host.clone(), inner.fork(Fork { name, at, owner, project }).await?))
        })
    }

    fn discard_paths(&self, paths: Vec<String>) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move { Ok(self.for_writing().await?.discard(&paths).await?) })
    }
}

/// Up to `limit` of the sandboxes that `host` may see, in name order and starting after `after`.
pub(super) async fn list(host: &Host, after: &str, limit: u32) -> Result<Vec<Sandbox>> {
    host.authorized(Some(Action::ReadFiles), Target::Tenant).await?;
    let mut visible = Vec::new();
    let mut after = after.to_owned();
    loop {
        let wanted = limit - visible.len() as u32;
        let page = host.services.state.list(&host.principal.tenant, &after, wanted).await?;
        let is_last = page.len() < wanted as usize;
        for found in page {
            after = found.name().into();
            if may_see(&host.principal, &found) {
                visible.push(Sandbox::new(host.clone(), found));
            }
        }
        if is_last || visible.len() == limit as usize {
            return Ok(visible);
        }
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("name", &self.name())
            .field("mount", &self.mount())
            .finish_non_exhaustive()
    }
}
