//! Changing a tenant's terms, and removing it.

use std::sync::Arc;

use toolcell_sandbox::{Account, Used};

use super::{Tenancy, Terms};
use crate::{Error, ErrorKind, Host, Result, Store, error::suggestion};

/// They are read for every call.
const LARGEST_TERMS: usize = 64 << 10;

/// A host's tenant, as a layer above manages it.
pub trait TenantExt {
    /// What narrows its calls now. One that is being removed is refused.
    fn tenancy(&self) -> Result<Option<Arc<Tenancy>>>;
    /// The same, from an account that has just been read.
    fn tenancy_of(&self, account: Account) -> Result<Arc<Tenancy>>;
    /// Adds to its usage.
    fn count(&self, used: Used);
    /// Refuses `local`, and a tenant that is not there.
    fn account(&self) -> Result<(Account, Terms)>;
    /// Returns false if it is there already.
    fn enrol(&self, terms: Terms) -> impl Future<Output = Result<bool>> + Send;
    fn change_terms(
        &self,
        change: impl Fn(&mut Terms) -> Result<()> + Send + Sync,
    ) -> impl Future<Output = Result<()>> + Send;
    /// Every store that it has written to, with its name. One whose backend this host lacks is an error.
    fn stores(&self) -> impl Future<Output = Result<Vec<(String, Store)>>> + Send;
    /// Removes all that this crate keeps of a tenant that is leaving. Returns a line for each store
    /// whose backend can't be emptied by any attempt.
    fn erase(&self) -> impl Future<Output = Result<Vec<String>>> + Send;
}

impl TenantExt for Host {
    fn tenancy(&self) -> Result<Option<Arc<Tenancy>>> {
        self.find_tenancy()
    }

    fn tenancy_of(&self, account: Account) -> Result<Arc<Tenancy>> {
        self.tenancy_from(account)
    }

    fn count(&self, used: Used) {
        self.count_for(self.find_tenancy().ok().flatten().as_deref(), used);
    }

    fn account(&self) -> Result<(Account, Terms)> {
        self.check_managed()?;
        let missing =
            || Error::new(ErrorKind::NotFound, format!("there is no tenant `{}`", self.tenant));
        let account = self.shared.state.account(&self.tenant)?.ok_or_else(missing)?;
        Terms::of(&account).map(|terms| (account, terms))
    }

    async fn enrol(&self, terms: Terms) -> Result<bool> {
        self.check_managed()?;
        Ok(self.shared.state.add_tenant(&self.tenant, self.checked(&terms)?).await?)
    }

    async fn change_terms(
        &self,
        change: impl Fn(&mut Terms) -> Result<()> + Send + Sync,
    ) -> Result<()> {
        loop {
            let (account, mut terms) = self.account()?;
            change(&mut terms)?;
            if self.shared.state.replace_terms(&self.tenant, account, self.checked(&terms)?).await?
            {
                return Ok(());
            }
        }
    }

    async fn stores(&self) -> Result<Vec<(String, Store)>> {
        let (tenant, mut stores) = (&self.tenant, self.shared.state.stores_of(&self.tenant).await?);
        let is_lost = |(_, name, has_backend): &&(String, String, bool)| {
            *has_backend && self.shared.backends.of(name).is_none()
        };
        if let Some((_, name, _)) = stores.iter().find(is_lost) {
            return Err(Error::config(format!(
                "a backend keeps the store `{name}` of the tenant `{tenant}`, and this config has none under [stores.{name}]; give the server's with --config"
            )));
        }
        stores.dedup_by(|one, other| (&one.0, &one.1) == (&other.0, &other.1));
        let open = |(project, name, _): (String, String, bool)| {
            (name.clone(), Store { host: self.clone(), project: project.into(), name })
        };
        Ok(stores.into_iter().map(open).collect())
    }

    async fn erase(&self) -> Result<Vec<String>> {
        let (state, mut left) = (&self.shared.state, Vec::new());
        // These wait for the calls that are writing.
        for sandbox in state.list(&self.tenant, "", u32::MAX).await? {
            sandbox.remove().await?;
        }
        for (name, store) in self
            .stores()
            .await?
            .into_iter()
            .filter(|(name, _)| self.shared.backends.of(name).is_some())
        {
            match store.empty().await {
                Err(error) if error.kind() == ErrorKind::NotSupported => left.push(format!(
                    "the project `{}` of the store `{name}` is left as it is: {error}",
                    store.project
                )),
                emptied => emptied.map_err(|error| {
                    error.about(format_args!("the tenant `{}` is not all removed yet", self.tenant))
                })?,
            }
        }
        for sandbox in state.list(&self.tenant.backends(), "", u32::MAX).await? {
            sandbox.remove().await?;
        }
        self.shared.backends.evict(&self.tenant)?;
        state.forget(&self.tenant).await?;
        // A round in a bucket takes too long to wait for.
        if state.remote().is_none() {
            state.tidy().await?;
        }
        Ok(left)
    }
}

impl Host {
    fn check_managed(&self) -> Result<()> {
        match self.tenant.is_local() {
            true => Err(Error::new(
                ErrorKind::Invalid,
                "the tenant `local` is the operator's own, and is set up by the config",
            )),
            false => Ok(()),
        }
    }

    /// The terms as text, if every one of them can have an effect.
    fn checked(&self, terms: &Terms) -> Result<String> {
        let (invalid, network) =
            (|why: String| Error::new(ErrorKind::Invalid, why), &self.shared.network);
        let text = serde_json::to_string(terms).map_err(|error| invalid(error.to_string()))?;
        if text.len() > LARGEST_TERMS {
            return Err(Error::new(
                ErrorKind::Limit,
                "a tenant's grants and connections may have 64 KiB in all",
            ));
        }
        terms.connections(network).map_err(|error| invalid(error.to_string()))?;
        let known = || network.in_sight_of(None).map(|any| any.name.as_str());
        let is_unknown = |name: &&String| {
            *name != "*"
                && !known().any(|any| any == *name)
                && !terms.connections.contains_key(*name)
        };
        match terms.grants.connections.iter().flatten().find(is_unknown) {
            Some(name) => Err(invalid(format!(
                "there is no connection `{name:.100}`{}",
                suggestion(name, known())
            ))),
            None => Ok(text),
        }
    }
}

impl Store {
    async fn empty(&self) -> Result<()> {
        let mut cursor = None;
        loop {
            let (page, mut stores) = (self.list("", cursor.as_deref(), 256).await?, self.begin());
            for entry in &page.entries {
                stores.delete(&self.name, &entry.key).await?;
            }
            stores.commit().await?;
            cursor = page.cursor;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }
}
