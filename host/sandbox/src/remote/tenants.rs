//! Tenants' accounts, tokens and usage.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{AT_ONCE, Listed, Remote};
use crate::{
    Account, Error, Result, Tenant, Token, Used,
    state::check_name,
    time::now_ms,
    tree::{Hash, encode},
};

/// How old a known account may be, for code that can't await. Each request and call reads it anew.
const FRESH: Duration = Duration::from_secs(2);
const MOST_KNOWN: usize = 10_000;

/// That a tenant has no account is never remembered, since such a tenant has no limits either.
#[derive(Default)]
pub(super) struct Known(Mutex<HashMap<Tenant, (Instant, Account)>>);

impl Known {
    fn get(&self, tenant: &Tenant) -> Option<Account> {
        self.0
            .lock()
            .get(tenant)
            .filter(|(read, _)| read.elapsed() < FRESH)
            .map(|(_, account)| account.clone())
    }
}

fn key(tenant: &Tenant) -> String {
    format!("tenants/{tenant}")
}

pub(super) fn leaving() -> Error {
    Error::Conflict("the tenant is being removed".into())
}

impl Remote {
    pub(crate) async fn account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        let found = self.read::<Account>(&key(tenant)).await?.map(|found| found.body);
        let mut known = self.accounts.0.lock();
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        match found.clone() {
            Some(account) => known.insert(tenant.clone(), (Instant::now(), account)),
            None => known.remove(tenant),
        };
        Ok(found)
    }

    pub(crate) fn known_account(&self, tenant: &Tenant) -> Option<Account> {
        self.accounts.get(tenant)
    }

    pub(crate) fn account_blocking(self: &Arc<Self>, tenant: &Tenant) -> Result<Option<Account>> {
        let (remote, tenant, (answer, answered)) =
            (Arc::clone(self), tenant.clone(), mpsc::channel());
        self.handle.spawn(async move { drop(answer.send(remote.account(&tenant).await)) });
        answered.recv().map_err(|_| Error::Unavailable("the host is shutting down".into()))?
    }

    pub(crate) async fn change_account(
        &self,
        tenant: &Tenant,
        change: impl FnMut(Option<Account>) -> Option<Account>,
    ) -> Result<bool> {
        let changed = self.update(&key(tenant), change).await;
        self.accounts.0.lock().remove(tenant);
        changed
    }

    pub(crate) async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool> {
        let account = Account { id: rand::random_range(1..i64::MAX), terms, is_leaving: false };
        self.change_account(tenant, |old| old.is_none().then(|| account.clone())).await
    }

    /// Before a tenant makes something: adds it if it is new, and fails if it is leaving.
    pub(super) async fn arrive(&self, tenant: &Tenant) -> Result<()> {
        if tenant.is_local() {
            return Ok(());
        }
        match self.account(tenant).await? {
            Some(Account { is_leaving: true, .. }) => Err(leaving()),
            Some(_) => Ok(()),
            None => self.add_tenant(tenant, "{}".into()).await.map(drop),
        }
    }

    pub(crate) async fn tenants(&self, after: &str, limit: u32) -> Result<Vec<String>> {
        Ok(self
            .page("tenants", after, limit as usize)
            .await?
            .into_iter()
            .map(|found| found.name)
            .collect())
    }

    async fn documents<T: DeserializeOwned>(
        &self,
        dir: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<T>> {
        let read = |Listed { name, .. }| async move { self.read(&format!("{dir}/{name}")).await };
        let found: Vec<_> = stream::iter(self.page(dir, after, limit).await?)
            .map(read)
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        Ok(found.into_iter().flatten().map(|found| found.body).collect())
    }

    /// A token is a document under its digest, and another under its id, by which it is revoked.
    pub(crate) async fn add_token(&self, digest: String, token: Token) -> Result<bool> {
        let tenant = Tenant::new(&token.tenant)?;
        let Some(account) = self.account(&tenant).await?.filter(|account| !account.is_leaving)
        else {
            return Ok(false);
        };
        self.swap(&format!("tokens-of/{tenant}/{}", token.id), None, &(&token, &digest)).await?;
        self.swap(&format!("tokens/{digest}"), None, &(&token, account.id)).await.map(|_| true)
    }

    pub(crate) async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>> {
        let Some(found) = self.read::<(Token, i64)>(&format!("tokens/{digest}")).await? else {
            return Ok(None);
        };
        let (token, id) = found.body;
        let account = self.account(&Tenant::new(&token.tenant)?).await?;
        Ok(account
            .filter(|account| account.id == id && !account.is_leaving)
            .map(|account| (token, account)))
    }

    pub(crate) async fn tokens(
        &self,
        tenant: &Tenant,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Token>> {
        self.documents(&format!("tokens-of/{tenant}"), after, limit as usize).await
    }

    pub(crate) async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        if check_name("token", id).is_err() {
            return Ok(false);
        }
        let key = format!("tokens-of/{tenant}/{id}");
        let Some(found) = self.read::<(Token, String)>(&key).await? else { return Ok(false) };
        self.delete(&format!("tokens/{}", found.body.1)).await?;
        self.delete(&key).await.map(|()| true)
    }

    pub(super) async fn remove_expired_tokens(&self, tenant: &Tenant) -> Result<()> {
        for token in self.tokens(tenant, "", u32::MAX).await? {
            if token.expires_at.is_some_and(|end| end <= now_ms().unsigned_abs()) {
                self.remove_token(tenant, &token.id).await?;
            }
        }
        Ok(())
    }

    /// Notes a store that a tenant writes to, for its export and removal.
    pub(crate) async fn note_store(
        &self,
        tenant: &Tenant,
        project: &str,
        store: &str,
    ) -> Result<()> {
        let key = format!("stores-of/{tenant}/{}", Hash::of(&encode(&(project, store))));
        if self.read::<()>(&key).await?.is_none() {
            self.arrive(tenant).await?;
            self.swap(&key, None, &(project, store)).await?;
        }
        Ok(())
    }

    pub(crate) async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String)>> {
        self.documents(&format!("stores-of/{tenant}"), "", usize::MAX).await
    }

    /// Adds to an account's counts, and returns the sums.
    pub(crate) async fn count(&self, account: i64, more: Used) -> Result<Used> {
        let mut sum = Used::default();
        let add = |saved: Option<Used>| {
            sum = saved.unwrap_or_default();
            sum.add(more);
            Some(sum).filter(|_| more != Used::default())
        };
        self.update(&format!("usage/{account:016x}"), add).await?;
        Ok(sum)
    }

    /// Ends a removal.
    pub(crate) async fn forget(&self, tenant: &Tenant) -> Result<()> {
        for token in self.tokens(tenant, "", u32::MAX).await? {
            self.remove_token(tenant, &token.id).await?;
        }
        for dir in ["spills", "calls", "stores-of", "threads-by-age"] {
            self.clear(&format!("{dir}/{tenant}")).await?;
        }
        if let Some(account) = self.account(tenant).await? {
            self.delete(&format!("usage/{:016x}", account.id)).await?;
        }
        self.delete(&key(tenant)).await?;
        self.accounts.0.lock().remove(tenant);
        Ok(())
    }
}
