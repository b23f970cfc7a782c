//! Stores that a component keeps: loading their backends, and running their operations.

mod check;
mod native;
mod pool;
mod reach;
mod setup;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

pub use check::{Check, CheckResult};
pub(crate) use native::run as run_natively;
use parking_lot::Mutex;
pub(crate) use pool::{KEPT, RUNNING};
pub(crate) use reach::Reach;
use tokio::sync::{OnceCell, Semaphore};
use toolcell_sandbox::{self as sandbox, IfExists, Label, Mount, MountMode, SandboxSpec, Tenant};

use self::pool::{PER_STORE, Pool};
use crate::{
    Access, Error, ErrorKind, Host, Result, Sandbox, Tool,
    call::Origin,
    capability::backend_bindings::exports::toolcell::plugin::backend::Error as Refusal,
    engine::Operation,
    grant::Grant,
    lent::{Lent, SharedTransaction},
    net::{Mask, Template, Trust},
};

/// The backends of a host's stores.
#[derive(Default)]
pub(crate) struct Backends {
    /// With their names. One that can't be loaded is here as its error.
    pub(crate) by_store: BTreeMap<String, (String, Result<Backend>)>,
    /// The stores that have a table in the config, those in SQLite too.
    pub(crate) named: BTreeSet<String>,
    pool: Pool,
}

pub(crate) struct Backend {
    store: String,
    /// Stands for the backend in its grant.
    pub(crate) tool: Tool,
    url: Option<Template>,
    password: Option<Template>,
    trust: Arc<Trust>,
    dir: Option<PathBuf>,
    native: bool,
    homes: Mutex<HashMap<Tenant, Arc<OnceCell<Home>>>>,
    keeps_versions: OnceCell<bool>,
    prunes: OnceCell<()>,
}

/// What a backend has for one tenant.
struct Home {
    sandbox: sandbox::Sandbox,
    dir: Option<PathBuf>,
    turns: Semaphore,
}

/// What a backend's instance is lent beyond what a tool is.
pub(crate) struct Loan {
    /// Its config, with the secrets filled in.
    pub(crate) config: String,
    secrets: Vec<String>,
    /// The authorities that its TLS connections trust.
    pub(crate) trust: Arc<Trust>,
    /// Where the host runs its commands, if it is the host that does.
    pub(crate) native_dir: Option<PathBuf>,
}

/// Why an operation gave no answer.
enum Failure {
    /// It was never begun.
    Unable(Error),
    /// It crashed or ran out of time, who knows where.
    Stopped(Error),
    Refused(Refusal),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Unable(error.into())
    }
}

impl Host {
    /// Those of all connections and stores, but for what a callback gives.
    pub(crate) fn known_secrets(&self) -> impl Iterator<Item = String> {
        let backends = self.shared.backends.by_store.values().flat_map(|(_, backend)| backend);
        let of_stores = backends.flat_map(Backend::templates).flat_map(Template::known_secrets);
        self.shared.network.known_secrets().chain(of_stores)
    }
}

impl Backends {
    /// None for a store in SQLite.
    pub(crate) fn of(&self, store: &str) -> Option<&(String, Result<Backend>)> {
        let is_own = self.named.contains(store);
        self.by_store.get(if is_own { store } else { sandbox::OTHER_STORES })
    }

    /// Removes the directories and instances of a tenant that is leaving.
    pub(crate) fn evict(&self, tenant: &Tenant) -> Result<()> {
        for backend in self.by_store.values().flat_map(|(_, backend)| backend) {
            self.pool.drop_all(tenant, &backend.store);
            if let Some(dir) =
                backend.dir_of(tenant).filter(|dir| !tenant.is_local() && dir.exists())
            {
                std::fs::remove_dir_all(&dir).map_err(|error| {
                    Error::new(
                        ErrorKind::Storage,
                        format!("can't remove {}: {error}", dir.display()),
                    )
                })?;
            }
        }
        Ok(())
    }
}

impl Backend {
    fn templates(&self) -> impl Iterator<Item = &Template> {
        self.url.iter().chain(&self.password)
    }

    /// Whether what it does outlasts a failure.
    fn reaches_out(&self) -> bool {
        self.native || self.tool.has_network()
    }

    async fn run<T>(
        &self,
        host: &Host,
        origin: &Arc<Origin>,
        writes: bool,
        operation: impl Operation<Result<T, Refusal>>,
    ) -> Result<T, Failure> {
        let (shared, plugin) = (&host.shared, &self.tool.0.plugin);
        let (engine, pool) = (&shared.engine, &shared.backends.pool);
        {
            let _compiling = origin.clock.pause();
            engine.ready(plugin).await?;
        }
        let home = self.home_of(&host.tenant).await;
        let home = home.get_or_try_init(|| Box::pin(self.settle_in(host))).await?;
        let _turn = engine.admit(&home.turns).await?;
        let has_files = plugin.allowed.files == Access::Write;
        // Nobody can tell whether a shell line only reads.
        let transaction = match has_files && (writes || !plugin.allowed.commands.is_empty()) {
            true => home.sandbox.begin_write(Arc::clone(&origin.task)).await?,
            false => home.sandbox.begin_read(Arc::clone(&origin.task)).await?,
        };
        let _slot = engine.admit(&pool.running).await?;
        let (kept, loan) = match pool.take(&host.tenant, &self.store) {
            Some((instance, loan)) if !self.templates().any(Template::may_change) => {
                (Some(instance), loan)
            }
            kept => {
                let loan = Arc::new(self.loan(host, home).await?);
                (
                    kept.filter(|(_, old)| old.config == loan.config).map(|(instance, _)| instance),
                    loan,
                )
            }
        };
        let transaction = SharedTransaction::new(transaction);
        let lent = Lent {
            backend: Some(Arc::clone(&loan)),
            ..Lent::new(
                Grant::unchecked(self.tool.clone(), None, None),
                &Sandbox::new(host, home.sandbox.clone()),
                &transaction,
                origin,
            )
        };
        let mask =
            |text: String| Mask::new(host.known_secrets().chain(loan.secrets.clone())).text(&text);
        let (answer, refusal, instance) = match engine.operate(plugin, lent, kept, operation).await
        {
            Ok(ran) => ran,
            Err(error) => {
                pool.drop_all(&host.tenant, &self.store);
                return Err(Failure::Stopped(Error::new(error.kind(), mask(error.to_string()))));
            }
        };
        match &answer {
            _ if has_files => drop(instance),
            Ok(_) | Err(Refusal::Conflict(_) | Refusal::NotSupported(_)) => {
                pool.keep(&host.tenant, &self.store, instance, Arc::clone(&loan));
            }
            // The others' connections are likely to be as dead.
            Err(_) => pool.drop_all(&host.tenant, &self.store),
        }
        let answer = answer.map_err(|mut error| {
            let (Refusal::NotSupported(why)
            | Refusal::Conflict(why)
            | Refusal::Limit(why)
            | Refusal::OutcomeUnknown(why)
            | Refusal::Other(why)) = &mut error;
            let refusal = Some(refusal)
                .filter(|refusal| !why.contains(refusal.trim_matches(['\n', '(', ')'])));
            *why = format!("{:.4000}{}", mask(std::mem::take(why)), refusal.unwrap_or_default());
            Failure::Refused(error)
        })?;
        if has_files {
            let committed =
                Box::pin(transaction.take_back()?.commit(Label::new("store", ""), None)).await;
            let committed = committed.and_then(|done| done.check_none_dropped().map(|()| done));
            if let Some(why) = committed.map_err(|error| Failure::Stopped(error.into()))?.unapplied
            {
                tracing::warn!(
                    "the store `{}` has not all reached its directory yet: {why}",
                    self.store
                );
            }
        }
        Ok(answer)
    }

    /// An empty one if the tenant has been removed since, by any process.
    async fn home_of(&self, tenant: &Tenant) -> Arc<OnceCell<Home>> {
        let known = Arc::clone(self.homes.lock().entry(tenant.clone()).or_default());
        let is_gone = match known.get().filter(|_| !tenant.is_local()) {
            Some(home) => matches!(home.sandbox.newest().await, Err(sandbox::Error::NoSandbox(_))),
            None => false,
        };
        match is_gone {
            true => Arc::clone(
                self.homes.lock().entry(tenant.clone()).insert_entry(Arc::default()).get(),
            ),
            false => known,
        }
    }

    /// Each tenant but `local` has a directory of its own inside `dir`.
    fn dir_of(&self, tenant: &Tenant) -> Option<PathBuf> {
        self.dir
            .as_ref()
            .map(|dir| if tenant.is_local() { dir.clone() } else { dir.join(format!("@{tenant}")) })
    }

    /// Opens its sandbox.
    async fn settle_in(&self, host: &Host) -> Result<Home> {
        let dir = self.dir_of(&host.tenant);
        if let Some(dir) = &dir {
            std::fs::create_dir_all(dir).map_err(|error| {
                Error::new(ErrorKind::Storage, format!("can't make {}: {error}", dir.display()))
            })?;
        }
        let mount =
            dir.as_ref().filter(|_| !self.native).map(|dir| Mount::new(dir, MountMode::ReadWrite));
        let spec = SandboxSpec {
            mount: mount.transpose()?,
            project: Some(self.store.clone()),
            ..SandboxSpec::default()
        };
        let sandbox =
            host.shared.state.create(&host.tenant.backends(), spec, IfExists::Open).await?;
        Ok(Home { sandbox, dir, turns: Semaphore::new(PER_STORE) })
    }
}
