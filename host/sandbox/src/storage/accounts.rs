//! Tenants' accounts, tokens and usage. The tenant `local` has no account.

use std::{collections::HashMap, mem};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::backends::Scope;
use crate::{Result, tenant::Tenant};

/// What is stored about a tenant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// Never used again, not even by a later tenant of the same name.
    pub id: i64,
    /// The tenant's grants and connections, as JSON that only the runtime reads.
    pub terms: String,
    /// Whether the tenant's deletion has begun.
    pub is_leaving: bool,
}

/// What is stored about a bearer token. The secret itself is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The public name by which it is listed and revoked.
    pub id: String,
    /// The tenant that it acts for.
    pub tenant: String,
    /// The member whose rights it is limited to, if any.
    pub member: Option<String>,
    /// When it was made, in milliseconds since 1970.
    pub created_at: u64,
    /// When it expires, in milliseconds since 1970.
    pub expires_at: Option<u64>,
    /// The user that it names, if any.
    pub user: Option<String>,
}

/// What a tenant has used. The counts only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Tool calls and commands that have begun to run, not counting those inside them.
    pub calls: u64,
    /// The bytes of their arguments, and of uploads.
    pub bytes_in: u64,
    /// The bytes of their results, and of downloads.
    pub bytes_out: u64,
    /// The tokens that were sent to models.
    pub input_tokens: u64,
    /// The tokens that models have written.
    pub output_tokens: u64,
}

impl Usage {
    /// Counts stop here, so that no reported number can overflow a database's column.
    const MAX: u64 = 1 << 61;

    /// Adds `more` to each count.
    pub fn add(&mut self, more: Self) {
        let add = |count: &mut u64, more| *count = count.saturating_add(more).min(Self::MAX);
        add(&mut self.calls, more.calls);
        add(&mut self.bytes_in, more.bytes_in);
        add(&mut self.bytes_out, more.bytes_out);
        add(&mut self.input_tokens, more.input_tokens);
        add(&mut self.output_tokens, more.output_tokens);
    }
}

/// Usage that a storage has counted in memory and not yet saved, by the id of its account.
#[derive(Default)]
pub struct UnsavedUsage(Mutex<HashMap<i64, Usage>>);

impl UnsavedUsage {
    /// Whether there is nothing to save.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Adds to an account's counts.
    pub fn add(&self, account: i64, usage: Usage) {
        self.0.lock().entry(account).or_default().add(usage);
    }

    /// Takes everything out. The caller adds back what it fails to save.
    pub fn take(&self) -> HashMap<i64, Usage> {
        mem::take(&mut *self.0.lock())
    }
}

/// Keeps tenants' accounts. A tenant gets one when it is added, or when it first makes something.
#[async_trait]
pub trait Accounts {
    /// A tenant's account as it is now.
    async fn account(&self, tenant: &Tenant) -> Result<Option<Account>>;

    /// A tenant's account for a caller that can't await. It may be two seconds old. This should not
    /// block if [`Self::account`] has just read it.
    ///
    /// # Errors
    ///
    /// Fails if the account can't be read.
    fn recent_account(&self, tenant: &Tenant) -> Result<Option<Account>>;

    /// Up to `limit` of the tenants' names that come after `after`, in order.
    async fn list_tenants(&self, after: &str, limit: u32) -> Result<Vec<String>>;

    /// Gives a tenant an account. Returns false if it has one already.
    async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool>;

    /// Replaces an account's terms if it is still `old`, and returns whether it was.
    async fn replace_terms(&self, tenant: &Tenant, old: Account, terms: String) -> Result<bool>;

    /// Begins a tenant's deletion. Its tokens stop working, and it can make nothing new.
    async fn mark_deleting(&self, tenant: &Tenant) -> Result<()>;

    /// Deletes the rest of a tenant, once its sandboxes and threads are gone.
    ///
    /// # Errors
    ///
    /// [`Error::TenantNotEmpty`](crate::Error::TenantNotEmpty) if it still has a sandbox.
    async fn delete_tenant(&self, tenant: &Tenant) -> Result<()>;

    /// Stores a token under the digest of its secret. Returns false if its tenant has no account,
    /// or is being deleted. Expired tokens may be dropped at any time.
    async fn add_token(&self, digest: String, token: Token) -> Result<bool>;

    /// The token with this digest, even if it has expired, and its tenant's account.
    async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>>;

    /// Up to `limit` of a tenant's tokens whose ids come after `after`, in that order.
    async fn list_tokens(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Token>>;

    /// Removes a token, and returns whether it was there.
    async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool>;

    /// Adds to an account's usage without waiting. The storage saves it within a few seconds.
    fn add_usage(&self, account: i64, usage: Usage);

    /// An account's usage: all that this process has added, and what others have saved.
    async fn usage(&self, account: i64) -> Result<Usage>;

    /// The bytes of a tenant's spills, of its sandboxes' own files as they are now, and of its
    /// values in the storage's [`StoreTables`](crate::storage::StoreTables).
    async fn stored_bytes(&self, tenant: &Tenant) -> Result<u64>;

    /// Notes that a backend keeps a store for a tenant, so that it can be exported and emptied.
    async fn note_backend_store(&self, tenant: &Tenant, scope: Scope<'_>) -> Result<()>;

    /// The project and name of each store that a tenant has written to, and whether a backend
    /// keeps it.
    async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String, bool)>>;
}
