//! What is kept about a tenant: its terms, its tokens, and where its data is.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result, SpillRef, State, Tenant, revision::StoredRevision, spill, storage::blocking,
    time::now_ms,
};

/// A row of the `tenants` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// Never used again, not even by a tenant of the same name.
    pub id: i64,
    /// JSON that the runtime reads.
    pub terms: String,
    /// Whether its removal has begun.
    pub is_leaving: bool,
}

/// A bearer token, but for the secret itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Token {
    pub id: String,
    pub tenant: String,
    pub member: Option<String>,
    pub created_at: u64,
    pub expires_at: Option<u64>,
}

fn account(row: &Row<'_>, first: usize) -> rusqlite::Result<Account> {
    Ok(Account { id: row.get(first)?, terms: row.get(first + 1)?, is_leaving: row.get(first + 2)? })
}

fn token(row: &Row<'_>) -> rusqlite::Result<Token> {
    let (id, tenant, member, created_at, expires_at) = row.try_into()?;
    Ok(Token { id, tenant, member, created_at, expires_at })
}

fn not_empty(tenant: &Tenant) -> Error {
    Error::Conflict(format!("the tenant `{tenant}` has made a sandbox meanwhile; remove it again"))
}

impl State {
    fn rows<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.0.storage.db.read(|conn| {
            Ok(conn.prepare_cached(sql)?.query_map(values, read)?.collect::<Result<_, _>>()?)
        })
    }

    /// None until it is added, or has made something.
    pub fn account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        if let Some(remote) = self.remote() {
            return remote.account_blocking(tenant);
        }
        let sql = "SELECT id, terms, is_leaving FROM tenants WHERE name = ?";
        Ok(self.rows(sql, [tenant.as_str()], |row| account(row, 0))?.pop())
    }

    /// The same, but in a cluster as it was a moment ago.
    pub fn recent_account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        let known = self.remote().and_then(|remote| remote.known_account(tenant));
        known.map_or_else(|| self.account(tenant), |known| Ok(Some(known)))
    }

    /// Reads an account that is far away, so that [`Self::recent_account`] need not block for it.
    pub async fn fetch_account(&self, tenant: &Tenant) -> Result<()> {
        match self.remote().filter(|_| !tenant.is_local()) {
            Some(remote) => Box::pin(remote.account(tenant)).await.map(drop),
            None => Ok(()),
        }
    }

    /// Up to `limit` names, in order.
    pub async fn tenants(&self, after: &str, limit: u32) -> Result<Vec<String>> {
        if let Some(remote) = self.remote() {
            return remote.tenants(after, limit).await;
        }
        self.rows(
            "SELECT name FROM tenants WHERE name > ? ORDER BY name LIMIT ?",
            params![after, limit],
            |row| row.get(0),
        )
    }

    /// Returns false if it is there already.
    pub async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool> {
        if let Some(remote) = self.remote() {
            return remote.add_tenant(tenant, terms).await;
        }
        let (sql, tenant) =
            ("INSERT OR IGNORE INTO tenants (name, terms) VALUES (?, ?)", tenant.clone());
        self.0
            .storage
            .write(move |conn| Ok(conn.execute(sql, [tenant.as_str(), &terms])? > 0))
            .await
    }

    /// Returns false if the account is no longer as `old` has it.
    pub async fn replace_terms(
        &self,
        tenant: &Tenant,
        old: Account,
        terms: String,
    ) -> Result<bool> {
        if let Some(remote) = self.remote() {
            let replace = |now: Option<Account>| {
                now.filter(|now| *now == old).map(|now| Account { terms: terms.clone(), ..now })
            };
            return remote.change_account(tenant, replace).await;
        }
        let sql = "UPDATE tenants SET terms = ? WHERE id = ? AND terms = ?";
        self.0
            .storage
            .write(move |conn| Ok(conn.execute(sql, params![terms, old.id, old.terms])? > 0))
            .await
    }

    /// Returns false if its tenant is not there, or is leaving. Expired ones make room.
    pub async fn add_token(&self, digest: String, token: Token) -> Result<bool> {
        if let Some(remote) = self.remote() {
            return remote.add_token(digest, token).await;
        }
        let Token { id, tenant, member, created_at, expires_at } = token;
        let sql = "INSERT INTO tokens SELECT ?, ?, name, ?, ?, ? FROM tenants WHERE name = ? AND NOT is_leaving";
        let add = move |conn: &Connection| {
            conn.execute(
                "DELETE FROM tokens WHERE tenant = ? AND expires_at <= ?",
                params![tenant, now_ms()],
            )?;
            Ok(conn.execute(sql, params![digest, id, member, created_at, expires_at, tenant])? > 0)
        };
        self.0.storage.write(add).await
    }

    /// The token of this SHA-256, expired or not, and its tenant's account.
    pub async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>> {
        if let Some(remote) = self.remote() {
            return Box::pin(remote.find_token(digest)).await;
        }
        let sql = "SELECT tokens.id, tenant, member, created_at, expires_at, tenants.id, terms, is_leaving
                   FROM tokens JOIN tenants ON name = tenant WHERE digest = ?";
        Ok(self.rows(sql, [digest], |row| Ok((token(row)?, account(row, 5)?)))?.pop())
    }

    /// Up to `limit` of a tenant's tokens, in the order of their ids.
    pub async fn tokens(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Token>> {
        if let Some(remote) = self.remote() {
            return remote.tokens(tenant, after, limit).await;
        }
        let sql = "SELECT id, tenant, member, created_at, expires_at FROM tokens
                   WHERE tenant = ? AND id > ? ORDER BY id LIMIT ?";
        self.rows(sql, params![tenant.as_str(), after, limit], token)
    }

    /// Returns whether it was there.
    pub async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        if let Some(remote) = self.remote() {
            return remote.remove_token(tenant, id).await;
        }
        let (sql, values) =
            ("DELETE FROM tokens WHERE tenant = ? AND id = ?", [tenant.to_string(), id.into()]);
        self.0.storage.write(move |conn| Ok(conn.execute(sql, values.each_ref())? > 0)).await
    }

    /// Each project and store that it has written to, and whether a backend keeps that.
    pub async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String, bool)>> {
        if let Some(remote) = self.remote() {
            return Ok(remote
                .stores_of(tenant)
                .await?
                .into_iter()
                .map(|(project, store)| (project, store, true))
                .collect());
        }
        let sql = "SELECT project, store, false FROM store_sizes WHERE tenant = ?1 AND entries > 0
                   UNION SELECT project, store, true FROM backend_stores WHERE tenant = ?1";
        self.rows(sql, [tenant.as_str()], |row| row.try_into())
    }

    /// Its spills that can be read.
    pub async fn spills_of(&self, tenant: &Tenant) -> Result<Vec<SpillRef>> {
        if let Some(remote) = self.remote() {
            return remote
                .spills(tenant)
                .await?
                .iter()
                .map(|(name, _)| SpillRef::named(name))
                .collect();
        }
        let sql =
            "SELECT name FROM spills WHERE tenant = ? AND bytes IS NOT NULL AND expires_at > ?";
        let names: Vec<String> =
            self.rows(sql, params![tenant.as_str(), now_ms()], |row| row.get(0))?;
        names.iter().map(|name| SpillRef::named(name)).collect()
    }

    /// The size of its sandboxes' own files as they are now, of its spills, and of its values in SQLite.
    pub async fn stored_bytes(&self, tenant: &Tenant) -> Result<u64> {
        if let Some(remote) = self.remote() {
            let (sandboxes, spills) =
                (remote.sandboxes(tenant, "", u32::MAX).await?, remote.spills(tenant).await?);
            let sizes = sandboxes.iter().map(|(_, top)| top.latest().head.usage.bytes);
            return Ok(sizes.chain(spills.iter().map(|(_, spill)| spill.size)).sum());
        }
        let (state, tenant) = (self.clone(), tenant.clone());
        let others = "SELECT ifnull((SELECT bytes FROM spill_usage WHERE tenant = ?1), 0)
                      + (SELECT ifnull(sum(octet_length(value)), 0) FROM store WHERE tenant = ?1)";
        blocking(move || {
            let sandboxes = state.rows(
                "SELECT id FROM sandboxes WHERE tenant = ?",
                [tenant.as_str()],
                |row| row.get(0),
            )?;
            state.0.storage.db.read(|conn| {
                let size = |id| {
                    Ok(StoredRevision::latest(conn, id)?
                        .map_or(0, |latest| latest.head.usage.bytes))
                };
                let others: u64 = conn.query_row(others, [tenant.as_str()], |row| row.get(0))?;
                Ok(others + sandboxes.into_iter().map(size).sum::<Result<u64>>()?)
            })
        })
        .await
    }

    /// Begins a removal: its tokens go, and it is marked as leaving.
    pub async fn dismiss(&self, tenant: &Tenant) -> Result<()> {
        if let Some(remote) = self.remote() {
            return remote
                .change_account(tenant, |old| Some(Account { is_leaving: true, ..old? }))
                .await
                .map(drop);
        }
        let tenant = tenant.clone();
        let dismiss = move |conn: &Connection| {
            conn.execute("UPDATE tenants SET is_leaving = 1 WHERE name = ?", [tenant.as_str()])?;
            Ok(conn.execute("DELETE FROM tokens WHERE tenant = ?", [tenant.as_str()]).map(drop)?)
        };
        self.0.storage.write(dismiss).await
    }

    /// Ends a removal, once its sandboxes and threads are gone.
    pub async fn forget(&self, tenant: &Tenant) -> Result<()> {
        if let Some(remote) = self.remote() {
            if !remote.sandboxes(tenant, "", 1).await?.is_empty() {
                return Err(not_empty(tenant));
            }
            return remote.forget(tenant).await;
        }
        let (storage, tenant) = (std::sync::Arc::clone(&self.0.storage), tenant.clone());
        blocking(move || {
            let (own, backends) = (tenant.as_str(), tenant.backends());
            let both = [own, backends.as_str()];
            storage.db.write(|conn| {
                Ok(conn.execute("UPDATE spills SET expires_at = 0 WHERE tenant IN (?, ?)", both)?)
            })?;
            while spill::sweep(&storage)? {}
            storage.db.write(|conn| {
                if conn.prepare("SELECT 1 FROM sandboxes WHERE tenant IN (?, ?)")?.exists(both)? {
                    return Err(not_empty(&tenant));
                }
                for table in [
                    "store",
                    "store_sizes",
                    "backend_stores",
                    "spill_usage",
                    "named_calls",
                    "tokens",
                ] {
                    conn.execute(&format!("DELETE FROM {table} WHERE tenant IN (?, ?)"), both)?;
                }
                Ok(conn.execute("DELETE FROM tenants WHERE name = ?", [own]).map(drop)?)
            })
        })
        .await
    }
}
