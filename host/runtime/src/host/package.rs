//! A component before it is a host's plugin: looking at it, installing it and publishing it.

use std::{collections::BTreeSet, fmt, path::Path, sync::Arc};

use futures_util::future::BoxFuture;

use crate::{
    Error, Remedy, Result,
    call::require_operator,
    config::{OCI, PluginConfig, apply_policy, describe_policy, parse_grant, read_policy},
    host::Host,
    names::is_name_char,
    plugin::{
        Entry, Plugin, Source, Tool, Transfer, blocking, check_digest, check_plugin_name,
        describe_plugin, name_of, not_in_cluster, oci, sha256,
    },
    policy::Access,
    tool::Description,
    wasm::{ComponentInterface, PluginKind},
};

/// A component that has been checked, compiled and asked for its tools. It comes from
/// [`Host::package`], and is granted nothing until it is [installed](Self::install).
#[must_use]
pub struct Package {
    host: Host,
    plugin: Arc<Plugin>,
    name: String,
    source: String,
    digest: String,
    interface: ComponentInterface,
    description: Description,
    grants: Vec<String>,
    policy: Option<String>,
}

pub(super) fn load<'a>(
    host: &'a Host,
    source: &'a str,
    progress: &'a (dyn Fn(Transfer) + Sync),
) -> BoxFuture<'a, Result<Package>> {
    let runner = &host.services.runner;
    let engine = &runner.engine;
    let mut config = PluginConfig::default();
    let load = async move {
        require_operator(&host.principal, "manage plugins")?;
        let (name, source, bytes) = if source.starts_with(OCI) {
            let pulled = oci::pull(source, engine.limits(), progress).await?;
            let last = pulled.repository.rsplit('/').next().unwrap_or_default();
            (last.replace(|c| !is_name_char(c), "_"), pulled.pinned, Some(Ok(pulled.wasm)))
        } else {
            let file: &Path =
                config.source.insert(std::path::absolute(source).unwrap_or(source.into()));
            (name_of(file), file.display().to_string(), None)
        };
        let code = Source::of(&config, bytes, engine.limits())?;
        let plugin = Plugin::new(&name, PluginKind::Tools, code, &config, engine.limits());
        let description = describe_plugin(&plugin, runner).await?;
        runner.ready(&plugin).await?;
        let wasm = plugin.source.read(engine.limits())?.0;
        let digest = sha256(&wasm);
        let interface = ComponentInterface::read(&wasm).map_err(Error::plugin)?;
        let grants = requested(&description);
        Result::Ok(Package {
            host: host.clone(),
            name,
            source,
            digest,
            interface,
            description,
            grants,
            policy: None,
            plugin,
        })
    };
    Box::pin(async move { load.await.map_err(|error: Error| error.about(source)) })
}

/// What its tools ask for by name. A `*` is the operator's to fill in, and a component that
/// merely imports a filesystem has not asked to write.
fn requested(description: &Description) -> Vec<String> {
    let files = description.tools.iter().map(|tool| match tool.export {
        Some(_) => tool.requests.files.min(Access::Read),
        None => tool.requests.files,
    });
    let files =
        files.max().filter(|files| *files > Access::None).map(|files| format!("files={files}"));
    let lists = description.tools.iter().flat_map(|tool| tool.requests.lists());
    // Only a plain name is read back as the one thing that was shown.
    let is_plain_name =
        |item: &str| !item.is_empty() && item.chars().all(|c| is_name_char(c) || ".+".contains(c));
    let is_named = |(key, item): &(&str, String)| {
        if *key == "hosts" { item != "*" } else { is_plain_name(item) }
    };
    let named = lists.filter(is_named).map(|(key, item)| format!("{key}={item}"));
    files.into_iter().chain(named.collect::<BTreeSet<_>>()).collect()
}

impl Package {
    /// Installs it under this name, rather than its file's or its repository's.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Grants it `KEY=VALUE` too, as [`HostBuilder::grant`](crate::HostBuilder::grant) would.
    pub fn grant(mut self, grant: impl Into<String>) -> Result<Self> {
        let grant = grant.into();
        let PluginConfig { policy, digest, .. } = parse_grant(&grant)?;
        if let Some(pinned) = &digest {
            check_digest(&self.source, &self.digest, pinned)?;
        }
        if policy.is_some() {
            let error = Error::config("a policy is installed with the plugin, and is no grant");
            return Err(error.with_remedy(Remedy::AddPolicy));
        }
        self.grants.retain(|old| {
            *old != grant && !(old.starts_with("files=") && grant.starts_with("files="))
        });
        self.grants.push(grant);
        Ok(self)
    }

    /// Gives it a Wassette policy, which says what files and hosts it gets.
    pub fn policy(mut self, file: impl AsRef<Path>) -> Result<Self> {
        let yaml = read_policy(file.as_ref())?;
        describe_policy(&yaml).map_err(|error| error.about(file.as_ref().display()))?;
        self.grants.retain(|grant| !grant.starts_with("files=") && !grant.starts_with("hosts="));
        Ok(Self { policy: Some(yaml), ..self })
    }

    /// The name that it would be installed under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file, or its place in a registry by digest, as the config takes it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The component's SHA-256, which a config's `digest` takes.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Its tools.
    pub fn tools(&self) -> Vec<Tool> {
        self.plugin.tools(self.description.clone())
    }

    /// Why some of its functions are not tools.
    pub fn skipped(&self) -> &[String] {
        &self.description.skipped
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> &[String] {
        &self.interface.imports
    }

    /// Whether it can keep a store.
    pub fn is_backend(&self) -> bool {
        self.interface.has_entry(PluginKind::Backend)
    }

    /// What installing it grants, each as `KEY=VALUE`: at first, what its tools request by name.
    pub fn grants(&self) -> &[String] {
        &self.grants
    }

    /// What its policy allows beyond those, in words.
    pub fn allowed_by_policy(&self) -> Vec<String> {
        self.policy.iter().flat_map(|yaml| describe_policy(yaml)).flatten().collect()
    }

    /// The lines of a config that would load it with those grants. What it requests beyond them
    /// is in comments.
    pub fn config(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let mut lines =
            vec![format!("[plugins.{}]", self.name), format!("source = {}", quoted(&self.source))];
        let granted = |key: &str| {
            self.grants
                .iter()
                .filter_map(|grant| grant.strip_prefix(key)?.strip_prefix('='))
                .collect::<Vec<_>>()
        };
        let requests = || self.description.tools.iter().map(|tool| &tool.requests);
        if let Some(files) = granted("files").pop() {
            let may_write =
                files != "write" && requests().any(|requests| requests.files == Access::Write);
            lines.push(format!(
                "files = {}{}",
                quoted(files),
                if may_write { r#"  # it can use "write""# } else { "" }
            ));
        }
        for key in ["stores", "hosts", "connections", "tools", "commands"] {
            let items = granted(key).into_iter().map(quoted).collect::<Vec<_>>().join(", ");
            if !items.is_empty() {
                lines.push(format!("{key} = [{items}]"));
            } else if requests().flat_map(|requests| requests.lists()).any(|(own, _)| own == key) {
                lines.push(format!("# {key} = []  # it can use whichever you list"));
            }
        }
        lines.join("\n") + "\n"
    }

    /// Copies it into the state directory with its grants, in place of any of that name. Every
    /// host of that directory has it from its next start or [reload](Host::reload).
    pub async fn install(&self) -> Result<()> {
        check_plugin_name(&self.name)?;
        if self.host.is_clustered() {
            return Err(not_in_cluster(&self.name));
        }
        let description = serde_json::value::to_raw_value(&self.description)
            .map_err(|error| Error::plugin(error.to_string()))?;
        let source = self.source.clone();
        let digest = self.digest.clone();
        let grants = self.grants.clone();
        let policy = self.policy.clone();
        let wasm = self.plugin.source.read(self.host.services.limits())?.0.into_owned();
        let installed = self.host.installed_plugins()?;
        let name = self.name.clone();
        if self.host.services.registry.is_configured(&name).await {
            return Err(Error::config(format!(
                "the config has a plugin named `{name}`, which would hide this one; give it another name"
            )));
        }
        let entry = Entry { source, digest, grants, policy, description, order: 0 };
        apply_policy(&mut entry.config(None)?)?;
        blocking(move || installed.put(name, entry, &wasm)).await
    }

    /// Publishes it at `oci://REGISTRY/REPOSITORY:TAG` as a Wasm artifact, with Docker's stored
    /// credentials. Returns that place by digest.
    pub async fn push(
        &self,
        reference: &str,
        progress: impl Fn(Transfer) + Send + Sync + 'static,
    ) -> Result<String> {
        let wasm = self.plugin.source.read(self.host.services.limits())?.0.into_owned();
        Box::pin(oci::push(reference, wasm, &self.interface, progress))
            .await
            .map_err(|error| error.about(reference))
    }
}

impl fmt::Debug for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Package")
            .field("name", &self.name)
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}
