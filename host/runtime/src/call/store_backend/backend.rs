//! One store's backend: its plugin, its sandbox for each tenant, and the config that it gets.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use tokio::sync::{OnceCell, Semaphore};
use toolcell_sandbox::{self as sandbox, IfExists, Mount, MountMode, Sandbox, SandboxSpec, Tenant};
use url::{Host as UrlHost, Url};

use crate::{
    Error, Result,
    call::Services,
    config::{PluginConfig, REDIS, StoreConfig},
    net::{Network, RootCerts},
    plugin::{Plugin, Source, Tool},
    policy::{HostPattern, Limits, Rights, Secret, Time, parse_host},
    tool::ToolSpec,
    wasm::PluginKind,
};

/// This is well below a call's own timeout, so that the error names the store.
const TIMEOUT: Duration = Duration::from_secs(10);

const REDIS_PORT: u16 = 6379;

/// How many operations may run at once for one tenant's store, so that a backend that hangs holds
/// up no other.
const MAX_RUNNING_PER_STORE: usize = 4;

pub(crate) struct Backend {
    pub(super) store: String,
    /// Carries the backend's plugin and what it requests. It is in no list of tools.
    pub(crate) tool: Tool,
    url: Option<Secret>,
    password: Option<Secret>,
    trust: Arc<RootCerts>,
    dir: Option<PathBuf>,
    native: bool,
    tenants: Mutex<HashMap<Tenant, Arc<OnceCell<Arc<TenantBackend>>>>>,
    pub(super) keeps_versions: OnceCell<bool>,
    /// Set once the backend has shown that it can prune.
    pub(super) prunes: OnceCell<()>,
}

/// What a backend has for one tenant.
pub(super) struct TenantBackend {
    pub(super) sandbox: Sandbox,
    pub(super) turns: Semaphore,
}

/// What a backend's instance gets beyond what a tool does.
pub(crate) struct BackendConfig {
    /// Its config as JSON, with the secrets filled in.
    pub(crate) config: String,
    pub(super) secrets: Vec<String>,
    /// The authorities that its TLS connections trust.
    pub(crate) trust: Arc<RootCerts>,
    /// Where the host's own shell runs its commands, if the store has `native = true`.
    pub(crate) native_dir: Option<PathBuf>,
}

impl Backend {
    pub(super) async fn load(
        store: &str,
        config: &StoreConfig,
        mut granted: PluginConfig,
        source: Source,
        limits: &Limits,
        network: &Network,
    ) -> Result<Self> {
        network.check(granted.connections())?;
        if let Some(password) = &config.password {
            password.check(network.has_callback())?;
        }
        if let Some(url) = &config.url {
            let url = url.read()?;
            let (url, host, port) = parse(&url.text)?;
            if config.backend() == REDIS {
                check_redis_scheme(&url, config)?;
            }
            granted.hosts.get_or_insert_default().push(HostPattern::server(host, port));
        }
        granted.timeout.get_or_insert(Time(TIMEOUT));
        let plugin = Plugin::new(store, PluginKind::Backend, source, &granted, limits);
        let requests = Rights { stores: Vec::new(), tools: Vec::new(), ..Rights::all() };
        let declared = ToolSpec { name: config.backend().into(), requests, ..ToolSpec::default() };
        Ok(Self {
            store: store.into(),
            tool: Tool::new(plugin, declared),
            url: config.url.clone(),
            password: config.password.clone(),
            trust: network.trust_with(config.ca_file.as_deref()).map_err(Error::config)?,
            dir: config.dir.clone(),
            native: config.native,
            tenants: Default::default(),
            keeps_versions: Default::default(),
            prunes: Default::default(),
        })
    }

    pub(super) fn templates(&self) -> impl Iterator<Item = &Secret> {
        self.url.iter().chain(&self.password)
    }

    /// Whether what it does outlasts a failure.
    pub(super) fn has_side_effects(&self) -> bool {
        self.native || self.tool.has_network()
    }

    /// Each tenant but `local` has a directory of its own inside `dir`.
    pub(super) fn dir_of(&self, tenant: &Tenant) -> Option<PathBuf> {
        let dir = self.dir.as_ref()?;
        Some(if tenant.is_local() { dir.clone() } else { dir.join(format!("@{tenant}")) })
    }

    /// Opens the tenant's sandbox on first use, and again if any process has removed the tenant since.
    pub(super) async fn for_tenant(
        &self,
        services: &Services,
        tenant: &Tenant,
    ) -> Result<Arc<TenantBackend>> {
        let mut cell = Arc::clone(self.tenants.lock().entry(tenant.clone()).or_default());
        if let Some(known) = cell.get()
            && !tenant.is_local()
            && matches!(known.sandbox.newest().await, Err(sandbox::Error::NoSandbox(_)))
        {
            cell = Arc::default();
            self.tenants.lock().insert(tenant.clone(), Arc::clone(&cell));
        }
        cell.get_or_try_init(|| Box::pin(self.open_sandbox(services, tenant))).await.cloned()
    }

    async fn open_sandbox(
        &self,
        services: &Services,
        tenant: &Tenant,
    ) -> Result<Arc<TenantBackend>> {
        let mut spec = SandboxSpec { project: Some(self.store.clone()), ..SandboxSpec::default() };
        if let Some(dir) = self.dir_of(tenant) {
            std::fs::create_dir_all(&dir)
                .map_err(|error| Error::io(format_args!("can't make {}", dir.display()), error))?;
            if !self.native {
                spec.mount = Some(Mount::new(&dir, MountMode::ReadWrite)?);
            }
        }
        let sandbox = services.state.create(&tenant.backends(), spec, IfExists::Open).await?;
        Ok(Arc::new(TenantBackend { sandbox, turns: Semaphore::new(MAX_RUNNING_PER_STORE) }))
    }

    /// Reads its secrets anew.
    pub(super) async fn config(&self, network: &Network, tenant: &Tenant) -> Result<BackendConfig> {
        let secret_context = network.secret_context(tenant.as_str(), None);
        let mut config: Map<_, _> =
            serde_json::from_str(&self.tool.0.plugin.config).unwrap_or_default();
        let mut secrets = Vec::new();
        if let Some(template) = &self.url {
            let text = template.fill(secret_context).await?.text;
            let (url, host, port) = parse(&text)?;
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let user = decoded(url.username());
            let password = url.password().map(decoded);
            let host = host.to_string().replace(['[', ']'], "");
            config.insert(
                "server".into(),
                json!({ "scheme": url.scheme(), "host": host, "port": port, "user": user, "path": url.path() }),
            );
            config.extend(password.clone().map(|password| ("password".into(), password.into())));
            config.insert("url".into(), text.into());
            secrets.extend(password);
        }
        if let Some(template) = &self.password {
            let password = template.fill(secret_context).await?.text;
            config.insert("password".into(), password.clone().into());
            secrets.push(password);
        }
        let native_dir = if self.native { self.dir_of(tenant) } else { None };
        let trust = Arc::clone(&self.trust);
        Ok(BackendConfig { config: Value::from(config).to_string(), secrets, trust, native_dir })
    }
}

fn check_redis_scheme(url: &Url, config: &StoreConfig) -> Result<()> {
    match url.scheme() {
        "redis" if config.ca_file.is_some() => {
            Err(Error::config("`ca_file` is for TLS; start `url` with rediss://, or remove it"))
        }
        "redis" | "rediss" => Ok(()),
        _ => Err(Error::config("`url` must start with redis://, or for TLS rediss://")),
    }
}

/// The error does not quote the URL, which may hold a password.
fn parse(text: &str) -> Result<(Url, UrlHost, u16)> {
    let parts = Url::parse(text.trim()).ok().and_then(|url| {
        let host = parse_host(url.host_str()?)?;
        let port = url
            .port_or_known_default()
            .or(url.scheme().starts_with(REDIS).then_some(REDIS_PORT))?;
        Some((url, host, port))
    });
    parts.ok_or_else(|| {
        Error::config(r#"`url` needs a host and a port, like "redis://127.0.0.1:6379"; a password with special characters goes in `password`"#)
    })
}
