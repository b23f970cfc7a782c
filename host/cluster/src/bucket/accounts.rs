//! Tenants' accounts.

use std::{
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use lru::LruCache;
use parking_lot::Mutex;
use toolcell_sandbox::{
    Account, Error, Result, Scope, Tenant, Token, Usage,
    storage::{Accounts, Hash, encode},
};

use super::{
    BucketStorage, Shared, handle::Bucket, sandboxes::read_sandboxes, spills::read_spills, tokens,
    usage::usage_key,
};

/// How old a cached account may be. Each request and each call reads its account anew.
const MAX_AGE: Duration = Duration::from_secs(2);

const CACHED_ACCOUNTS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// The accounts that were last read, for callers that can't await. That a tenant has no account is
/// never cached, because such a tenant has no limits either.
pub(super) struct AccountCache(Mutex<LruCache<Tenant, (Instant, Account)>>);

impl AccountCache {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(CACHED_ACCOUNTS)))
    }

    fn get(&self, tenant: &Tenant) -> Option<Account> {
        let mut accounts = self.0.lock();
        let (read_at, account) = accounts.get(tenant)?;
        (read_at.elapsed() < MAX_AGE).then(|| account.clone())
    }

    fn set(&self, tenant: &Tenant, account: Option<Account>) {
        match account {
            Some(account) => self.0.lock().put(tenant.clone(), (Instant::now(), account)),
            None => self.0.lock().pop(tenant),
        };
    }
}

fn account_key(tenant: &Tenant) -> String {
    format!("tenants/{tenant}")
}

pub(super) fn being_deleted() -> Error {
    Error::Conflict("the tenant is being removed".into())
}

pub(super) async fn read_account(shared: &Shared, tenant: &Tenant) -> Result<Option<Account>> {
    let found = shared.bucket.read::<Account>(&account_key(tenant)).await?.map(|found| found.body);
    shared.accounts.set(tenant, found.clone());
    Ok(found)
}

async fn update_account(
    shared: &Shared,
    tenant: &Tenant,
    change: impl FnMut(Option<Account>) -> Option<Account>,
) -> Result<bool> {
    let changed = shared.bucket.update(&account_key(tenant), change).await;
    shared.accounts.set(tenant, None);
    changed
}

async fn add_account(shared: &Shared, tenant: &Tenant, terms: String) -> Result<bool> {
    let account = Account { id: rand::random_range(1..i64::MAX), terms, is_leaving: false };
    update_account(shared, tenant, |old| old.is_none().then(|| account.clone())).await
}

/// It is called before a tenant makes something. It gives a new tenant an account, and fails for
/// one that is being deleted.
pub(super) async fn ensure(shared: &Shared, tenant: &Tenant) -> Result<()> {
    if tenant.is_local() {
        return Ok(());
    }
    match read_account(shared, tenant).await? {
        Some(account) if account.is_leaving => return Err(being_deleted()),
        Some(_) => {}
        None => {
            add_account(shared, tenant, "{}".into()).await?;
        }
    }
    Ok(())
}

pub(super) async fn tenant_names(bucket: &Bucket, after: &str, limit: u32) -> Result<Vec<String>> {
    let page = bucket.page("tenants", after, limit as usize).await?;
    Ok(page.into_iter().map(|found| found.name).collect())
}

/// The project and name of each store that a tenant has written to.
pub(super) async fn backend_stores(
    bucket: &Bucket,
    tenant: &Tenant,
) -> Result<Vec<(String, String)>> {
    let all = bucket.read_page(&format!("stores-of/{tenant}"), "", usize::MAX).await?;
    Ok(all.into_iter().map(|(_, store)| store).collect())
}

#[async_trait]
impl Accounts for BucketStorage {
    async fn account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        read_account(&self.shared, tenant).await
    }

    fn recent_account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        if let Some(cached) = self.shared.accounts.get(tenant) {
            return Ok(Some(cached));
        }
        let shared = Arc::clone(&self.shared);
        let tenant = tenant.clone();
        self.shared.bucket.block_on(async move { read_account(&shared, &tenant).await })?
    }

    async fn list_tenants(&self, after: &str, limit: u32) -> Result<Vec<String>> {
        tenant_names(&self.shared.bucket, after, limit).await
    }

    async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool> {
        add_account(&self.shared, tenant, terms).await
    }

    async fn replace_terms(&self, tenant: &Tenant, old: Account, terms: String) -> Result<bool> {
        let replace = |now: Option<Account>| {
            let now = now.filter(|now| *now == old)?;
            Some(Account { terms: terms.clone(), ..now })
        };
        update_account(&self.shared, tenant, replace).await
    }

    async fn mark_deleting(&self, tenant: &Tenant) -> Result<()> {
        update_account(&self.shared, tenant, |old| Some(Account { is_leaving: true, ..old? }))
            .await?;
        Ok(())
    }

    async fn delete_tenant(&self, tenant: &Tenant) -> Result<()> {
        let shared = &self.shared;
        if !read_sandboxes(shared, tenant, "", 1).await?.is_empty() {
            return Err(Error::TenantNotEmpty(tenant.to_string()));
        }
        tokens::remove_where(&shared.bucket, tenant, |_| true).await?;
        // Owners go last, so that nothing is ever left without the owner that it had.
        for dir in ["spills", "calls", "stores-of", "threads-by-age", "owners"] {
            shared.bucket.clear(&format!("{dir}/{tenant}")).await?;
        }
        if let Some(account) = read_account(shared, tenant).await? {
            shared.bucket.delete(&usage_key(account.id)).await?;
        }
        shared.bucket.delete(&account_key(tenant)).await?;
        shared.accounts.set(tenant, None);
        Ok(())
    }

    async fn add_token(&self, digest: String, token: Token) -> Result<bool> {
        match read_account(&self.shared, &Tenant::new(&token.tenant)?).await? {
            Some(account) if !account.is_leaving => {
                tokens::add(&self.shared.bucket, &digest, token, account.id).await?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>> {
        let Some((id, token)) = tokens::find(&self.shared.bucket, digest).await? else {
            return Ok(None);
        };
        Ok(match read_account(&self.shared, &Tenant::new(&token.tenant)?).await? {
            Some(account) if account.id == id && !account.is_leaving => Some((token, account)),
            _ => None,
        })
    }

    async fn list_tokens(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Token>> {
        tokens::list(&self.shared.bucket, tenant, after, limit).await
    }

    async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        tokens::remove(&self.shared.bucket, tenant, id).await
    }

    fn add_usage(&self, account: i64, usage: Usage) {
        self.usage.add(account, usage);
    }

    async fn usage(&self, account: i64) -> Result<Usage> {
        self.usage.read(account).await
    }

    async fn stored_bytes(&self, tenant: &Tenant) -> Result<u64> {
        let sandboxes = read_sandboxes(&self.shared, tenant, "", u32::MAX).await?;
        let spills = read_spills(&self.shared.bucket, tenant).await?;
        let in_sandboxes: u64 = sandboxes.iter().map(|(_, doc)| doc.newest.head.bytes()).sum();
        let in_spills: u64 = spills.iter().map(|(_, spill)| spill.size).sum();
        Ok(in_sandboxes + in_spills)
    }

    async fn note_backend_store(&self, tenant: &Tenant, scope: Scope<'_>) -> Result<()> {
        let store = (scope.project, scope.store);
        let key = format!("stores-of/{tenant}/{}", Hash::of(&encode(&store)));
        if self.shared.bucket.read::<()>(&key).await?.is_none() {
            ensure(&self.shared, tenant).await?;
            self.shared.bucket.swap(&key, None, &store).await?;
        }
        Ok(())
    }

    async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String, bool)>> {
        let stores = backend_stores(&self.shared.bucket, tenant).await?;
        Ok(stores.into_iter().map(|(project, store)| (project, store, true)).collect())
    }
}
