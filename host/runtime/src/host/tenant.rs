//! Managing one tenant: its grants, connections, tokens and usage, and its removal.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use futures_util::future::BoxFuture;
use toolcell_sandbox::{self as sandbox, Account, State, Usage};

use crate::{
    Error, ErrorKind, Result,
    call::{Caller, TenantConfig, TenantConnection, ownership},
    host::{Host, Store, Tenants, Token},
    names::suggestion,
    policy::Grants,
};

/// The most bytes of a tenant's config. It is read for every call.
const MAX_CONFIG_SIZE: usize = 64 << 10;

/// A longer life would end at a time that can't be written down.
const MAX_TOKEN_LIFE: Duration = Duration::from_hours(100 * 365 * 24);

type ConfigChange<'a> = dyn Fn(&mut TenantConfig) -> Result<()> + Send + Sync + 'a;

/// One tenant, as the operator manages it. It comes from [`Tenants::get`].
///
/// # Errors
/// Its methods fail as [`NotFound`](ErrorKind::NotFound) if the tenant does not exist, and as
/// [`Invalid`](ErrorKind::Invalid) for the tenant `local`, which the config sets up.
#[derive(Clone, Debug)]
pub struct Tenant {
    host: Host,
}

/// A tenant's settings at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TenantInfo {
    /// What it may do.
    pub grants: Grants,
    /// Its own connections by name, with the secrets in their headers.
    pub connections: BTreeMap<String, TenantConnection>,
    /// Whether its removal has begun and not ended.
    pub is_being_removed: bool,
}

impl Tenant {
    pub(super) fn new(host: Host) -> Self {
        Self { host }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.host.tenant_name()
    }

    /// The operator's handle on its sandboxes, stores and spills.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Adds the tenant.
    ///
    /// # Errors
    /// [`AlreadyExists`](ErrorKind::AlreadyExists) if it does.
    pub fn create(&self, grants: Grants) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if self.add(&TenantConfig { grants, ..TenantConfig::default() }).await? {
                return Ok(());
            }
            let why = format!("there is a tenant `{}` already", self.name());
            Err(Error::new(ErrorKind::AlreadyExists, why))
        })
    }

    /// Adds the tenant with no limiting grants, unless it exists or is `local`. Returns an
    /// [admitted](Host::admit) handle for it.
    pub fn ensure(&self) -> BoxFuture<'_, Result<Host>> {
        Box::pin(async move {
            let Host { services, principal, .. } = &self.host;
            let mut caller = Caller::fetch(services, principal).await?;
            if caller.policy.is_none() && !self.host.is_local() {
                Box::pin(self.add(&TenantConfig::default())).await?;
                caller = Caller::fetch(services, principal).await?;
            }
            Ok(self.host.acting_as(principal.admitted(caller.policy)))
        })
    }

    /// Its grants and connections.
    pub fn info(&self) -> BoxFuture<'_, Result<TenantInfo>> {
        Box::pin(async move {
            let account = self.fetch_account().await?;
            let TenantConfig { grants, connections } = TenantConfig::of(&account)?;
            Ok(TenantInfo { grants, connections, is_being_removed: account.is_leaving })
        })
    }

    /// Changes its grants, from its next call on. `change` runs again if another process changes
    /// the tenant at the same moment, and an error from it leaves the grants as they are.
    pub async fn change_grants(
        &self,
        change: impl Fn(&mut Grants) -> Result<()> + Send + Sync,
    ) -> Result<()> {
        self.change_config(&|config| change(&mut config.grants)).await
    }

    /// Gives it a connection of its own, in place of its own or the config's of that name.
    pub fn connect<'a>(
        &'a self,
        name: &'a str,
        connection: TenantConnection,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if !self.host.services.can_use_connection(name) {
                return Err(Error::invalid(format!(
                    r#"nothing could use a connection `{name:.100}`; name it as one in the config is, or give a plugin `connections = ["*"]` there"#
                )));
            }
            let insert = |config: &mut TenantConfig| {
                config.connections.insert(name.into(), connection.clone());
                Ok(())
            };
            self.change_config(&insert).await
        })
    }

    /// Removes a connection of its own.
    pub fn disconnect<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let remove = |config: &mut TenantConfig| {
                if config.connections.remove(name).is_none() {
                    let why =
                        format!("the tenant `{}` has no connection `{name:.100}`", self.name());
                    return Err(Error::new(ErrorKind::NotFound, why));
                }
                // A grant that stayed would pass to the config's connection of that name.
                if let Some(granted) = &mut config.grants.connections {
                    granted.retain(|other| other != name);
                }
                Ok(())
            };
            self.change_config(&remove).await
        })
    }

    /// What it has used since it was added.
    pub fn usage(&self) -> BoxFuture<'_, Result<Usage>> {
        Box::pin(async move { Ok(self.state().used(self.fetch_account().await?.id).await?) })
    }

    /// The size of its sandboxes' own files as they are now, of its spills, and of its values in SQLite.
    pub fn stored_bytes(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            self.fetch_account().await?;
            Ok(self.state().stored_bytes(self.key()).await?)
        })
    }

    /// Makes a bearer token, and returns it with its secret, which can't be had again. `member` is
    /// one of the config's. Without a `life`, the token never expires.
    pub fn create_token<'a>(
        &'a self,
        user: Option<&'a str>,
        member: Option<&'a str>,
        life: Option<Duration>,
    ) -> BoxFuture<'a, Result<(Token, String)>> {
        Box::pin(async move {
            self.fetch_account().await?;
            if let Some(name) = user {
                ownership::check_user_name(name)?;
            }
            if let Some(name) = member {
                let known = self.host.configuration().member(name);
                known.map_err(|error| error.with_kind(ErrorKind::Invalid))?;
            }
            if life.is_some_and(|life| life.is_zero() || life > MAX_TOKEN_LIFE) {
                return Err(Error::invalid(
                    "a token's life must be above zero, and at most 100 years",
                ));
            }
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let secret = format!("{}{:032x}", Tenants::TOKEN_PREFIX, rand::random::<u128>());
            let token = sandbox::Token {
                id: format!("{:016x}", rand::random::<u64>()),
                tenant: self.name().into(),
                member: member.map(String::from),
                user: user.map(String::from),
                created_at: now.as_millis() as u64,
                expires_at: life.map(|life| (now + life).as_millis() as u64),
            };
            if !self.state().add_token(Tenants::token_digest(&secret), token.clone()).await? {
                let why = format!("the tenant `{}` is being removed", self.name());
                return Err(Error::new(ErrorKind::Conflict, why));
            }
            Ok((Token::from_stored(token), secret))
        })
    }

    /// Up to `limit` of its tokens, in the order of their ids and starting after the id `after`.
    pub fn tokens<'a>(&'a self, after: &'a str, limit: u32) -> BoxFuture<'a, Result<Vec<Token>>> {
        Box::pin(async move {
            self.fetch_account().await?;
            let stored = self.state().tokens(self.key(), after, limit).await?;
            Ok(stored.into_iter().map(Token::from_stored).collect())
        })
    }

    /// Makes a token useless from its next request on.
    pub fn revoke_token<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.fetch_account().await?;
            if self.state().remove_token(self.key(), id).await? {
                return Ok(());
            }
            let why = format!("the tenant `{}` has no token with the id `{id:.16}`", self.name());
            Err(Error::new(ErrorKind::NotFound, why))
        })
    }

    /// Every store that it has written to, in any project.
    ///
    /// # Errors
    /// [`Config`](ErrorKind::Config) if a backend that this host lacks keeps one of them.
    pub fn stores(&self) -> BoxFuture<'_, Result<Vec<Store>>> {
        Box::pin(async move {
            let mut stores: Vec<Store> = Vec::new();
            for (project, name, has_backend) in self.state().stores_of(self.key()).await? {
                if has_backend && self.host.services.backends.of(&name).is_none() {
                    return Err(Error::config(format!(
                        "a backend keeps the store `{name}` of the tenant `{}`, and this config has none under [stores.{name}]; use the server's config",
                        self.name()
                    )));
                }
                // A store that has moved from SQLite to a backend is listed for both.
                if stores.last().is_none_or(|last| last.project() != project || last.name != name) {
                    stores.push(Store { host: self.host.clone(), project: project.into(), name });
                }
            }
            Ok(stores)
        })
    }

    /// Shuts the tenant out: its tokens stop working, and its calls are refused. A program that
    /// keeps data of its own for tenants calls this, deletes that data, and calls [`remove`](Self::remove).
    pub fn begin_removal(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.fetch_account().await?;
            // A removal that could never finish should not begin.
            self.stores().await?;
            Ok(self.state().mark_deleting(self.key()).await?)
        })
    }

    /// Removes the tenant with its sandboxes, stores and spills. Returns a line for each store whose
    /// backend can't list or delete, and so keeps its entries.
    ///
    /// After a failure the tenant stays shut out, and this can be called again.
    pub fn remove(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async move {
            self.begin_removal().await?;
            self.remove_sandboxes(self.key()).await?;
            let left = self.clear_backend_stores().await?;
            self.remove_sandboxes(&self.key().backends()).await?;
            self.host.services.backends.evict(self.key())?;
            self.state().delete_tenant(self.key()).await?;
            // Collecting garbage in storage that machines share takes too long to wait for.
            if !self.state().storage().is_shared() {
                self.state().tidy().await?;
            }
            Ok(left)
        })
    }

    /// Each removal waits for the calls that are writing to that sandbox.
    async fn remove_sandboxes(&self, owner: &sandbox::Tenant) -> Result<()> {
        for sandbox in self.state().list(owner, "", u32::MAX).await? {
            sandbox.remove().await?;
        }
        Ok(())
    }

    async fn clear_backend_stores(&self) -> Result<Vec<String>> {
        let mut left = Vec::new();
        for store in self.stores().await? {
            if self.host.services.backends.of(&store.name).is_none() {
                continue;
            }
            match store.clear().await {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::NotSupported => left.push(format!(
                    "the project `{}` of the store `{}` is left as it is: {error}",
                    store.project, store.name
                )),
                Err(error) => {
                    return Err(error.about(format_args!(
                        "the tenant `{}` is not all removed yet",
                        self.name()
                    )));
                }
            }
        }
        Ok(left)
    }

    fn state(&self) -> &State {
        &self.host.services.state
    }

    fn key(&self) -> &sandbox::Tenant {
        &self.host.principal.tenant
    }

    fn refuse_local(&self) -> Result<()> {
        if self.host.is_local() {
            return Err(Error::invalid(
                "the tenant `local` is the operator's own, and is set up by the config",
            ));
        }
        Ok(())
    }

    async fn fetch_account(&self) -> Result<Account> {
        self.refuse_local()?;
        let missing =
            || Error::new(ErrorKind::NotFound, format!("there is no tenant `{}`", self.name()));
        self.state().fetch_account(self.key()).await?.ok_or_else(missing)
    }

    /// Returns false if the tenant exists already.
    async fn add(&self, config: &TenantConfig) -> Result<bool> {
        self.refuse_local()?;
        Ok(self.state().add_tenant(self.key(), self.encode(config)?).await?)
    }

    fn change_config<'a>(&'a self, change: &'a ConfigChange<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            loop {
                let account = self.fetch_account().await?;
                let mut config = TenantConfig::of(&account)?;
                change(&mut config)?;
                if self.state().replace_terms(self.key(), account, self.encode(&config)?).await? {
                    return Ok(());
                }
            }
        })
    }

    /// Returns the config as JSON, if all of it can have an effect.
    fn encode(&self, config: &TenantConfig) -> Result<String> {
        let network = &self.host.services.network;
        let json =
            serde_json::to_string(config).map_err(|error| Error::invalid(error.to_string()))?;
        if json.len() > MAX_CONFIG_SIZE {
            return Err(Error::new(
                ErrorKind::Limit,
                "a tenant's grants and connections may have 64 KiB in all",
            ));
        }
        config.connect(network).map_err(|error| error.with_kind(ErrorKind::Invalid))?;
        let shared: Vec<_> =
            network.visible_to(&[]).map(|connection| connection.name.as_str()).collect();
        for name in config.grants.connections.iter().flatten() {
            if name != "*"
                && !shared.contains(&name.as_str())
                && !config.connections.contains_key(name)
            {
                let nearest = suggestion(name, shared);
                return Err(Error::invalid(format!(
                    "there is no connection `{name:.100}`{nearest}"
                )));
            }
        }
        Ok(json)
    }
}
