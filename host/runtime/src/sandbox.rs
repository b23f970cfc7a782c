//! Sandboxes, as an embedder holds them.

use std::{
    collections::BTreeMap,
    fmt,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use toolcell_sandbox::{
    self as sandbox, CallName, IfExists, Import, Label, Mount, MountMode, Purpose, SandboxSpec,
    Transaction,
};

use crate::{Host, Result, Store, call::Origin};

/// Describes a sandbox, to make or to find. It comes from [`Host::sandbox`].
#[derive(Debug)]
#[must_use]
pub struct SandboxBuilder {
    host: Host,
    spec: SandboxSpec,
    mount: Option<(PathBuf, MountMode)>,
}

impl SandboxBuilder {
    pub(crate) fn new(host: Host) -> Self {
        Self { host, spec: SandboxSpec::default(), mount: None }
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

    /// Whose stores it shares, for good. Default: its mounted directory, else `default`.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.spec.project = Some(project.into());
        self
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
        self.make(IfExists::Fail).await
    }

    /// Opens the sandbox, making it if it is not there. Without a name, there is one for each
    /// mounted directory, mode and project.
    ///
    /// A sandbox remembers the mount that it was made with. Another mode for it holds for this
    /// handle alone, which can't write through while changes are held for review.
    pub async fn open(self) -> Result<Sandbox> {
        self.make(IfExists::Open).await
    }

    /// Finds the sandbox that [`open`](Self::open) would, or else the directory's first.
    /// If there is none, the error is
    /// [`NotFound`](crate::ErrorKind::NotFound).
    pub async fn get(self) -> Result<Sandbox> {
        let (host, spec) = self.finish()?;
        Ok(Sandbox::new(&host, host.shared.state.get_as(&host.tenant, &spec).await?))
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

    async fn fill(self, from: Import) -> Result<Sandbox> {
        let (host, spec) = self.finish()?;
        Ok(Sandbox::new(&host, Box::pin(host.shared.state.import(&host.tenant, spec, from)).await?))
    }

    /// A store of the sandbox's project. Unless it is named, the sandbox need not exist.
    pub async fn store(self, name: impl Into<String>) -> Result<Store> {
        let (host, spec) = self.finish()?;
        let project = match (&spec.name, &spec.project) {
            (Some(name), None) => host.shared.state.get(&host.tenant, name).await?.project().into(),
            _ => spec.project(),
        };
        Ok(Store { host, project: project.into(), name: name.into() })
    }

    async fn make(self, if_exists: IfExists) -> Result<Sandbox> {
        let (host, spec) = self.finish()?;
        Ok(Sandbox::new(
            &host,
            Box::pin(host.shared.state.create(&host.tenant, spec, if_exists)).await?,
        ))
    }

    fn finish(self) -> Result<(Host, SandboxSpec)> {
        let mount = self.mount.map(|(dir, mode)| Mount::new(&dir, mode)).transpose()?;
        Ok((self.host, SandboxSpec { mount, ..self.spec }))
    }
}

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
    pub(crate) fn new(host: &Host, inner: sandbox::Sandbox) -> Self {
        Self { inner, host: host.clone() }
    }

    /// Begins a transaction that has the skills, packages and attachments in sight.
    pub(crate) async fn begin(&self, read_only: bool, origin: &Arc<Origin>) -> Result<Transaction> {
        self.begin_as(None, read_only, origin).await
    }

    /// The same, for a call that may have a name.
    pub(crate) async fn begin_as(
        &self,
        name: Option<&CallName>,
        read_only: bool,
        origin: &Arc<Origin>,
    ) -> Result<Transaction> {
        let (mut shelves, task) = (self.skills().await?.shelves, Arc::clone(&origin.task));
        if let Some(dir) = &origin.attachments {
            Arc::make_mut(&mut shelves).add_own_dir(self.inner.state(), "attachments", dir)?;
        }
        let mut transaction = match read_only {
            true => self.inner.begin_read(task).await?,
            false => self.inner.begin_write_as(name, task).await?,
        };
        transaction.fs.show(shelves);
        self.host.connect(&mut transaction.stores, origin);
        Ok(transaction)
    }

    /// As [`Self::begin`], for a client whose reads and writes are remembered.
    pub(crate) async fn begin_watched(
        &self,
        read_only: bool,
        purpose: Purpose,
    ) -> Result<Transaction> {
        let mut transaction = self.begin(read_only, &Origin::new().into()).await?;
        self.inner.watch(&mut transaction, None, purpose);
        Ok(transaction)
    }

    /// The same sandbox for the client of that name. What it has read is remembered for every
    /// handle with that name, also in other processes.
    #[must_use]
    pub fn for_client(&self, name: &str) -> Self {
        Self::new(&self.host, self.inner.for_client(name))
    }

    /// Has a session's fork, which was made `at` a revision, know the files as the session did.
    #[doc(hidden)]
    pub async fn copy_reads(
        &self,
        session: &str,
        fork: &Self,
        forked_session: &str,
        at: Option<u64>,
    ) -> Result<()> {
        let own = self.inner.for_client(&client_of(session));
        let fork = fork.inner.for_client(&client_of(forked_session));
        Ok(Box::pin(own.copy_reads_to(&fork, at)).await?)
    }

    /// The same sandbox with its mount, if it has one, in another mode. No other handle changes.
    pub fn in_mode(&self, mode: MountMode) -> Result<Self> {
        Ok(Self::new(&self.host, self.inner.in_mode(mode)?))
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
        let (persistence, mount) = (self.inner.is_persistent(), self.mount().is_some());
        Capabilities { filesystem: true, execution: true, persistence, mount }
    }

    /// The number of paths at which it differs from its mounted directory.
    pub async fn held(&self) -> Result<u64> {
        Ok(self.inner.held().await?)
    }

    /// Reads a file, or a spill, as a tool would.
    pub async fn read(&self, path: &str) -> Result<Vec<u8>> {
        let mut transaction = self.begin_watched(true, Purpose::Show).await?;
        let range = transaction.fs.read(path, 0, u64::MAX, u64::MAX).await;
        transaction.remember_reads(&[]).await?;
        Ok(range?.map(|range| range.bytes).unwrap_or_default())
    }

    /// Writes a file and makes its directories, as one transaction under a tool's rules. Under
    /// `:rw`, `Ok` means that the directory has it.
    pub async fn write(&self, path: &str, content: impl Into<Vec<u8>>) -> Result<()> {
        let content = content.into().into();
        let mut transaction = self.begin_watched(false, Purpose::Inspect).await?;
        transaction.fs.write_with_parents(path, content).await?;
        commit_write(transaction, path).await
    }

    /// A store of its project.
    pub fn store(&self, name: impl Into<String>) -> Store {
        Store { host: self.host.clone(), project: self.project().into(), name: name.into() }
    }

    /// Removes the sandbox with all that it holds. Its directory and its project's stores stay.
    #[doc(alias = "destroy")]
    pub async fn remove(self) -> Result<()> {
        Ok(self.inner.remove().await?)
    }
}

/// The name under which a session's reads are remembered.
pub(crate) fn client_of(session: &str) -> String {
    format!("session {session}")
}

/// Commits the writing of one file from outside a tool, which has no result to put notes in.
pub(crate) async fn commit_write(mut transaction: Transaction, path: &str) -> Result<()> {
    let merged = transaction.rebase(&[]).await?;
    let notes = transaction.commit(Label::new("write", path), None).await?.whole()?;
    merged.iter().chain(&notes).for_each(|note| tracing::warn!("{note}"));
    Ok(())
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("name", &self.name())
            .field("mount", &self.mount())
            .finish_non_exhaustive()
    }
}

/// The rules of plugins' policies that allow a path which this sandbox does not show, and so
/// have no effect in it, each in a sentence.
pub fn idle_rules(sandbox: &Sandbox) -> Vec<String> {
    let tools = sandbox.host.shared.registry.current();
    let rules = tools
        .listed
        .iter()
        .filter_map(|tool| Some((tool.plugin(), tool.0.plugin.allowed.paths.as_ref()?)));
    let idle = BTreeMap::from_iter(rules).into_iter().flat_map(|(plugin, paths)| {
        paths.out_of_reach(sandbox.inner.mount()).map(move |path| {
            format!("`{plugin}` does not get permissions.storage.allow `fs://{path}`: it is outside the sandbox. --mount {path} would show it")
        })
    });
    idle.collect()
}
