//! The host: its tools, its state, and whom a handle acts for.

use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use toolcell_sandbox::{Ownership, Tenant, Tidied, Usage};

use super::{diagnosis, package, sandbox, sharing};
use crate::{
    Error, ErrorKind, Result,
    call::{
        Action, Call, Caller, Case, Principal, Recorded, Replayed, Services, Target, authorize,
        call_tool, case, fit_for_model, list_tools, ownership, require_operator, unknown_tool,
    },
    config::Config,
    host::{
        Diagnosis, HostBuilder, Package, PluginWatcher, Sandbox, SandboxBuilder, Spills, Tenants,
    },
    plugin::{
        Installation, InstalledPlugins, NativeTool, SHELL, Skills, Source, Tool, Transfer,
        blocking, python,
    },
    policy::{Access, Member, Rights, Secret, SecretValue},
    tool::Output,
};

/// Runs tools in sandboxes, for one tenant. Cheap to clone.
///
/// A new handle is the operator's: a tenant's grants narrow its calls, but nothing else.
/// [`admit`](Self::admit), [`as_member`](Self::as_member) and [`as_user`](Self::as_user) return a
/// *narrowed* handle. Everything done through one is checked against the rights of its tenant and
/// member, and fails as [`Denied`](ErrorKind::Denied) without them. So is everything done through
/// the sandboxes and stores that come from it.
#[derive(Clone)]
pub struct Host {
    pub(crate) services: Arc<Services>,
    pub(crate) config: Arc<Config>,
    pub(crate) principal: Principal,
}

/// Whom the handle acts for.
impl Host {
    /// Starts to set up a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The operator's handle for a tenant, even if this one is narrowed. A host starts as that of
    /// the tenant `local`.
    ///
    /// Sandboxes, spills, stores and named calls belong to a tenant, and no other can reach them.
    ///
    /// # Errors
    /// [`Invalid`](ErrorKind::Invalid) unless `name` is up to 128 letters, digits, `.`, `_` and `-`.
    pub fn tenant(&self, name: &str) -> Result<Self> {
        Ok(self.acting_as(Principal::operator(Tenant::new(name)?)))
    }

    /// Narrows the handle to what its tenant is granted. A server does this for each request.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) if the tenant is being removed.
    pub fn admit(&self) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let caller = Caller::fetch(&self.services, &self.principal).await?;
            Ok(self.acting_as(self.principal.admitted(caller.policy)))
        })
    }

    /// Narrows the handle to act for the person named `user`. What it makes is then theirs, and what
    /// other users have not shared with them is [`NotFound`](ErrorKind::NotFound).
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) if it acts for another user already. [`Invalid`](ErrorKind::Invalid)
    /// unless the name has 1 to 512 bytes and no control character, and is not `*`.
    pub fn as_user(&self, user: &str) -> Result<Self> {
        Ok(self.acting_as(self.principal.as_user(user)?))
    }

    /// Narrows the handle to the rights of `member`. Unless it [has a user](Self::as_user), it then
    /// acts for the user of the member's name.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) if it has another member already.
    pub fn as_member(&self, member: impl Into<Arc<Member>>) -> Result<Self> {
        Ok(self.acting_as(self.principal.as_member(member.into())?))
    }

    /// The name of its tenant.
    pub fn tenant_name(&self) -> &str {
        self.principal.tenant.as_str()
    }

    /// Whether its tenant is `local`, the operator's own.
    pub fn is_local(&self) -> bool {
        self.principal.tenant.is_local()
    }

    /// The member that it is narrowed to.
    pub fn member(&self) -> Option<&Arc<Member>> {
        self.principal.member.as_ref()
    }

    /// The user that it acts for.
    pub fn user(&self) -> Option<&str> {
        self.principal.user.as_deref()
    }

    /// An id that no later tenant of the same name will have. It is `None` for `local`, and for a
    /// tenant that does not exist yet.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) if the tenant is being removed.
    pub fn tenant_id(&self) -> Result<Option<i64>> {
        Ok(self.caller()?.policy.map(|policy| policy.account.id))
    }

    /// Checks that this handle may do `action`. The methods of this crate check for themselves; this
    /// is for things that your program keeps for the same tenants and members.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied), saying whether the tenant or the member lacks the right.
    pub fn authorize<'a>(&'a self, action: Action<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { self.authorized(Some(action), Target::Tenant).await.map(|_| ()) })
    }

    /// Adds to the tenant's usage what has passed outside this crate, such as a model's tokens.
    pub fn add_usage(&self, usage: Usage) {
        // A tenant that is being removed has no usage to keep.
        if let Ok(caller) = self.caller() {
            caller.count(&self.services, usage);
        }
    }

    /// Manages the tenants.
    pub fn tenants(&self) -> Tenants {
        Tenants::new(self.clone())
    }

    pub(crate) fn acting_as(&self, principal: Principal) -> Self {
        Self { services: Arc::clone(&self.services), config: Arc::clone(&self.config), principal }
    }

    pub(crate) fn caller(&self) -> Result<Caller> {
        Caller::identify(&self.services, &self.principal)
    }

    pub(super) async fn authorized(
        &self,
        action: Option<Action<'_>>,
        target: Target<'_>,
    ) -> Result<Caller> {
        authorize(&self.services, &self.principal, action, target).await
    }
}

/// The configuration.
impl Host {
    /// The configuration that the host was built with.
    pub fn configuration(&self) -> &Config {
        &self.config
    }

    /// Reads a secret of the [configuration](Self::configuration) anew. The
    /// [callback](HostBuilder::secrets) is asked on behalf of this handle's tenant.
    ///
    /// # Errors
    /// [`Config`](ErrorKind::Config), naming the variable, file or callback that has no value.
    pub fn secret<'a>(&'a self, secret: &'a Secret) -> BoxFuture<'a, Result<SecretValue>> {
        Box::pin(async move {
            let context = self.services.network.secret_context(self.tenant_name(), None);
            self.config.resolve_secret(secret).fill(context).await
        })
    }

    /// Checks that [`secret`](Self::secret) can read a secret, without asking the callback.
    ///
    /// # Errors
    /// As those of [`secret`](Self::secret).
    pub fn check_secret(&self, secret: &Secret) -> Result<()> {
        self.config.resolve_secret(secret).check(self.services.network.has_callback())
    }

    /// Whether the host shares its [storage](HostBuilder::storage) with other machines.
    pub fn is_clustered(&self) -> bool {
        self.services.state.storage().is_shared()
    }
}

/// Tools, and calling them.
impl Host {
    /// The tools that the tenant, and the handle's member, can call. `read_skill` is one only if
    /// there are skills.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        Ok(list_tools(&self.services, &self.caller()?, &self.services.skills))
    }

    /// Finds a tool by name, whether or not it is listed and whoever may call it.
    ///
    /// # Errors
    /// [`UnknownTool`](ErrorKind::UnknownTool), with the nearest name.
    pub fn tool(&self, name: &str) -> Result<Tool> {
        match self.services.tool(name) {
            Some(tool) => Ok(tool),
            None => Err(unknown_tool(&self.services, &self.caller()?, name)),
        }
    }

    /// The names that the host's tools have taken, including those of tools that are not listed.
    pub fn tool_names(&self) -> HashSet<String> {
        self.services.registry.current().by_name.keys().cloned().collect()
    }

    /// Makes a [`Tool`] that is not one of the host's and can call no other. It can be called by
    /// [`Call::of`], or be offered by a [`ToolSource`](crate::ToolSource).
    pub fn adopt(&self, tool: NativeTool) -> Tool {
        tool.into_tool(Rights::default(), self.services.limits())
    }

    /// Removes from a list of your own the tools that [`tools`](Self::tools) would leave out.
    pub fn retain_callable(&self, tools: &mut Vec<Tool>) -> Result<()> {
        let caller = self.caller()?;
        tools.retain(|tool| caller.may_call(tool));
        Ok(())
    }

    /// The skills of the host's directories, as they were when it was built. [`Sandbox::skills`]
    /// adds those inside a sandbox.
    pub fn skills(&self) -> Skills {
        self.services.skills.clone()
    }

    /// As [`Sandbox::call`], for whichever of the two handles is narrowed further.
    ///
    /// # Errors
    /// Also those of [`check_owns`](Self::check_owns).
    pub fn call<'a>(&'a self, sandbox: &'a Sandbox, call: Call) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            call_tool(&self.services, self.principal_in(sandbox)?, &sandbox.inner, call).await
        })
    }

    /// As [`Host::call`], and also returns the call as a test case, with its secrets masked.
    ///
    /// The call is real and commits as usual. But so that a replay can see the same, its wall clock
    /// stands almost still and its randomness follows from the case's 32-bit seed: don't record a
    /// call that makes keys. There is no case if the tool did not run, or used more than 16 MiB of
    /// files or of HTTP bodies. A case has the plugin's config, so a narrowed handle can't record.
    pub fn record<'a>(&'a self, sandbox: &'a Sandbox, call: Call) -> BoxFuture<'a, Recorded> {
        Box::pin(async move {
            let principal = self.principal_in(sandbox);
            match principal.and_then(|own| require_operator(own, "record a call").map(|()| own)) {
                Ok(principal) => {
                    case::record(&self.services, principal, &sandbox.inner, call).await
                }
                Err(error) => Recorded { result: Err(error.clone()), case: Err(error) },
            }
        })
    }

    /// Runs a case with this host's plugins, in a sandbox and stores that live in memory, and with
    /// no network. The tool gets whatever it requests.
    pub fn replay<'a>(&'a self, case: &'a Case) -> BoxFuture<'a, Result<Replayed>> {
        Box::pin(async move {
            require_operator(&self.principal, "replay a case")?;
            self.tool(case.tool())?;
            case::replay(&self.services, case).await
        })
    }

    /// Does to a result of your own what [`Call::for_model`] does to a call's.
    pub fn fit_for_model(&self, result: Result<Output>) -> BoxFuture<'_, Result<Output>> {
        Box::pin(fit_for_model(&self.services, &self.principal.tenant, result, true))
    }
}

/// The tenant's sandboxes and spills.
impl Host {
    /// Starts to describe a sandbox, to make or to find.
    pub fn sandbox(&self) -> SandboxBuilder {
        SandboxBuilder::new(self.clone())
    }

    /// The tenant's sandboxes, in name order.
    pub fn sandboxes(&self) -> BoxFuture<'_, Result<Vec<Sandbox>>> {
        self.sandboxes_after("", u32::MAX)
    }

    /// One page of [`sandboxes`](Self::sandboxes): up to `limit` whose names come after `name`.
    pub fn sandboxes_after<'a>(
        &'a self,
        name: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<Sandbox>>> {
        Box::pin(sandbox::list(self, name, limit))
    }

    /// Checks that this handle can use `sandbox`.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if it was opened by another host, or for another tenant,
    /// member or user.
    pub fn check_owns(&self, sandbox: &Sandbox) -> Result<()> {
        self.principal_in(sandbox).map(|_| ())
    }

    /// The tenant's spills, which hold results that were too large for a model.
    pub fn spills(&self) -> Spills {
        Spills::new(self.clone())
    }

    fn principal_in<'a>(&'a self, sandbox: &'a Sandbox) -> Result<&'a Principal> {
        match self.principal.narrower(&sandbox.host.principal) {
            Some(principal) if Arc::ptr_eq(&sandbox.host.services, &self.services) => Ok(principal),
            _ => Err(toolcell_sandbox::Error::NoSandbox(sandbox.name().into()).into()),
        }
    }
}

/// Ownership. Sandboxes have [their own](Sandbox::ownership). The checks here are for things that
/// your program keeps, such as sessions.
impl Host {
    /// What ownership lets this handle do with a thing. [`Access::None`] should look like a thing
    /// that does not exist.
    pub fn access_to(&self, ownership: &Ownership) -> Access {
        ownership::access_to(&self.principal, ownership)
    }

    /// Checks that ownership lets this handle remove a thing.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) if the thing is another user's.
    pub fn check_removal(&self, ownership: &Ownership) -> Result<()> {
        ownership::check_removal(&self.principal, ownership)
    }

    /// Checks that this handle may change a thing's ownership from `old` to `new`.
    ///
    /// # Errors
    /// [`Denied`](ErrorKind::Denied) without the right to write files, to a user who changes the
    /// owner, and to a user who shares another's thing. [`Invalid`](ErrorKind::Invalid) for a
    /// malformed name, for more than 256 shares, and for shares without an owner.
    pub fn check_change<'a>(
        &'a self,
        old: &'a Ownership,
        new: &'a Ownership,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.authorized(Some(Action::WriteFiles), Target::Tenant).await?;
            ownership::check_change(&self.principal, old, new)
        })
    }

    /// Who owns the stores of a project.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if nothing has used the project, or it is not shared with the user.
    pub fn project_ownership<'a>(&'a self, project: &'a str) -> BoxFuture<'a, Result<Ownership>> {
        Box::pin(async move { Ok(sharing::of_project(self, project).await?.ownership) })
    }

    /// Shares or assigns a project, and returns its new ownership. `change` runs again if someone
    /// else changes the ownership at the same moment.
    ///
    /// # Errors
    /// Those of [`project_ownership`](Self::project_ownership) and [`check_change`](Self::check_change).
    pub async fn change_project_ownership(
        &self,
        project: &str,
        change: impl Fn(&mut Ownership) + Send + Sync,
    ) -> Result<Ownership> {
        sharing::change_project(self, project, &change).await
    }

    /// The ownership that your program has stored under `key`. It is removed with the tenant. Keys
    /// that start with `project/` are the host's. A narrowed handle is refused.
    pub fn ownership_record<'a>(
        &'a self,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Ownership>>> {
        Box::pin(async move {
            require_operator(&self.principal, "use records of ownership")?;
            Ok(self.services.state.ownership(&self.principal.tenant, key).await?)
        })
    }

    /// Replaces the [record](Self::ownership_record) under `key` if it is still `old`, and returns
    /// whether it was. `None` stands for no record.
    pub fn swap_ownership_record<'a>(
        &'a self,
        key: &'a str,
        old: Option<&'a Ownership>,
        new: Option<&'a Ownership>,
    ) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            require_operator(&self.principal, "use records of ownership")?;
            Ok(self.services.state.swap_ownership(&self.principal.tenant, key, old, new).await?)
        })
    }
}

/// Plugins. A narrowed handle can't install or remove them.
impl Host {
    /// Why each plugin, command, backend or tool that is missing was left out. One failure does not
    /// stop the others.
    pub fn load_errors(&self) -> Vec<Error> {
        self.services.registry.current().errors.clone()
    }

    /// Starts to load, or compile, the plugins in the background, so that first calls need not.
    /// Installed plugins are compiled already, and wait for their first call.
    pub fn prepare(&self) {
        for tool in &self.services.registry.current().listed {
            let plugin = &tool.0.plugin;
            if plugin.has_component() && !matches!(plugin.source, Source::Installed(..)) {
                self.services.runner.prepare(plugin);
            }
        }
        // Each group of the other commands is compiled when it is first used.
        for name in [SHELL, "ls"] {
            if let Some(command) = self.services.commands.get(name) {
                self.services.runner.prepare(command);
            }
        }
    }

    /// Loads every plugin, command and backend, and compiles those that are not in the cache yet,
    /// so that no first call has to. Returns how many there are in all.
    pub fn warm(&self) -> BoxFuture<'_, Result<usize>> {
        Box::pin(async move {
            let components = self.services.components();
            for plugin in &components {
                self.services.runner.ready(plugin).await?;
            }
            Ok(components.len())
        })
    }

    /// Loads the plugins whose files have changed, and those that were installed or removed.
    /// Returns whether any tool is another than before. It costs one `stat` a file if none has.
    ///
    /// Calls in flight finish on the old code. A plugin whose new file can't be loaded keeps its
    /// old code, which is logged and among the [`load_errors`](Self::load_errors). The config and
    /// stores' backends are not read again.
    pub fn reload(&self) -> BoxFuture<'_, bool> {
        Box::pin(self.services.registry.reload(&self.services.runner, &self.services.network))
    }

    /// Starts to watch the plugins' files, for a server that reloads them as they change.
    pub fn watch_plugins(&self) -> PluginWatcher {
        PluginWatcher::new(self.clone())
    }

    /// Reads a component from a file, or pulls it from `oci://REGISTRY/REPOSITORY:TAG` (or
    /// `@sha256:…`) with Docker's stored credentials. Nothing of it runs but `describe`.
    pub async fn package(
        &self,
        source: &str,
        progress: impl Fn(Transfer) + Send + Sync,
    ) -> Result<Package> {
        package::load(self, source, &progress).await
    }

    /// The plugins that are installed in the state directory, in name order.
    pub fn installed(&self) -> BoxFuture<'_, Result<Vec<Installation>>> {
        Box::pin(async move {
            self.installed_plugins()?.entries()?.into_iter().map(Installation::new).collect()
        })
    }

    /// Removes an installed plugin, or Python. What it has stored stays.
    pub fn uninstall(&self, name: &str) -> BoxFuture<'_, Result<()>> {
        let name = name.to_owned();
        Box::pin(async move {
            let installed = self.installed_plugins()?;
            blocking(move || installed.remove(&name)).await
        })
    }

    /// Builds CPython with its standard library as a component, compiles it, and installs it in the
    /// state directory. Hosts that are built afterwards have the commands `python` and `python3`.
    /// Returns its file, which [`command`](crate::HostBuilder::command) takes too.
    ///
    /// This runs the machine's `python3`, to fetch componentize-py with pip, and takes a minute.
    pub fn install_python(&self) -> BoxFuture<'_, Result<PathBuf>> {
        Box::pin(async move {
            require_operator(&self.principal, "manage plugins")?;
            let Some(state_dir) = self.state_dir() else {
                let why = "a host in memory has nowhere to install Python";
                return Err(Error::new(ErrorKind::NotSupported, why));
            };
            python::install(state_dir, &self.services.runner).await
        })
    }

    pub(super) fn installed_plugins(&self) -> Result<InstalledPlugins> {
        require_operator(&self.principal, "manage plugins")?;
        let in_memory =
            || Error::new(ErrorKind::NotSupported, "a host in memory has no installed plugins");
        self.state_dir().map(InstalledPlugins::new).ok_or_else(in_memory)
    }
}

/// The state of all tenants. A narrowed handle can't tidy it or back it up.
impl Host {
    /// The state directory, or `None` for a host that lives in memory.
    pub fn state_dir(&self) -> Option<&Path> {
        self.services.state_dir.as_deref()
    }

    /// A private directory on this machine, for files that other machines of a cluster must not share.
    pub fn local_dir(&self) -> Option<&Path> {
        self.services.state.storage().scratch_dir().or(self.state_dir())
    }

    /// The storage beneath all tenants, for code that extends toolcell, such as a keeper of threads.
    /// It checks no rights, whatever this handle is narrowed to.
    pub fn storage(&self) -> &Arc<dyn toolcell_sandbox::storage::Storage> {
        self.services.state.storage()
    }

    /// Removes, for all tenants, the revisions and sandboxes that retention no longer covers, and
    /// the content that nothing needs any more. Calls go on meanwhile.
    ///
    /// The host does this by itself from time to time, and in a cluster a worker does.
    pub fn tidy(&self) -> BoxFuture<'_, Result<Tidied>> {
        Box::pin(async move {
            require_operator(&self.principal, "tidy the state")?;
            Ok(self.services.state.tidy().await?)
        })
    }

    /// Makes `dir`, which must be new, a state directory with all tenants' sandboxes, stores and
    /// sessions as they are at one moment. Calls go on meanwhile, in any process.
    ///
    /// Mounted directories are not in it, nor stores that are kept elsewhere.
    pub async fn backup(&self, dir: impl Into<PathBuf>) -> Result<()> {
        self.backup_to(dir.into()).await
    }

    /// Reports what the host has found on its machine.
    pub fn diagnose(&self) -> Result<Diagnosis> {
        diagnosis::of_host(self)
    }

    /// Checks that each store's backend can be reached, and can apply a batch exactly once. Machines
    /// that share their state need that.
    pub fn check_stores(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(diagnosis::check_stores(self))
    }

    fn backup_to(&self, dir: PathBuf) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            require_operator(&self.principal, "back up the state")?;
            Ok(self.services.state.backup(dir).await?)
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("tenant", &self.tenant_name())
            .field("member", &self.member().map(|member| member.name()))
            .field("user", &self.user())
            .finish_non_exhaustive()
    }
}
