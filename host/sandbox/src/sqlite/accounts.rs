//! The tables `tenants`, `tokens` and `backend_stores`.

use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::{Connection, Row, params};

use super::{SqliteStorage, StateDir, revisions, spills, usage};
use crate::{
    Error, Result,
    storage::{Account, Accounts, Scope, Token, Usage},
    tenant::Tenant,
    util::{blocking, now_ms},
};

/// The tables that [`Accounts::delete_tenant`] empties of a tenant's rows.
const TENANT_TABLES: [&str; 7] =
    ["store", "store_sizes", "backend_stores", "spill_usage", "named_calls", "tokens", "owners"];

const TOKEN_COLUMNS: &str = "tokens.id, tenant, member, created_at, expires_at, user";

/// Reads an account from the three columns that begin at `first`.
fn read_account(row: &Row<'_>, first: usize) -> rusqlite::Result<Account> {
    Ok(Account { id: row.get(first)?, terms: row.get(first + 1)?, is_leaving: row.get(first + 2)? })
}

fn read_token(row: &Row<'_>) -> rusqlite::Result<Token> {
    let (id, tenant, member, created_at, expires_at, user) = row.try_into()?;
    Ok(Token { id, tenant, member, created_at, expires_at, user })
}

#[async_trait]
impl Accounts for SqliteStorage {
    async fn account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        self.recent_account(tenant)
    }

    fn recent_account(&self, tenant: &Tenant) -> Result<Option<Account>> {
        let sql = "SELECT id, terms, is_leaving FROM tenants WHERE name = ?";
        self.state.db.row(sql, [tenant.as_str()], |row| read_account(row, 0))
    }

    async fn list_tenants(&self, after: &str, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT name FROM tenants WHERE name > ? ORDER BY name LIMIT ?";
        self.state.db.rows(sql, params![after, limit], |row| row.get(0))
    }

    async fn add_tenant(&self, tenant: &Tenant, terms: String) -> Result<bool> {
        let tenant = tenant.clone();
        let sql = "INSERT OR IGNORE INTO tenants (name, terms) VALUES (?, ?)";
        let insert = move |conn: &Connection| Ok(conn.execute(sql, [tenant.as_str(), &terms])? > 0);
        self.state.db.write_async(insert).await
    }

    async fn replace_terms(&self, _: &Tenant, old: Account, terms: String) -> Result<bool> {
        let sql = "UPDATE tenants SET terms = ? WHERE id = ? AND terms = ?";
        let update =
            move |conn: &Connection| Ok(conn.execute(sql, params![terms, old.id, old.terms])? > 0);
        self.state.db.write_async(update).await
    }

    async fn mark_deleting(&self, tenant: &Tenant) -> Result<()> {
        let tenant = tenant.clone();
        let mark = move |conn: &Connection| {
            conn.execute("UPDATE tenants SET is_leaving = 1 WHERE name = ?", [tenant.as_str()])?;
            conn.execute("DELETE FROM tokens WHERE tenant = ?", [tenant.as_str()])?;
            Ok(())
        };
        self.state.db.write_async(mark).await
    }

    async fn delete_tenant(&self, tenant: &Tenant) -> Result<()> {
        let state = Arc::clone(&self.state);
        let tenant = tenant.clone();
        blocking(move || delete_all_of(&state, &tenant)).await
    }

    async fn add_token(&self, digest: String, token: Token) -> Result<bool> {
        let Token { id, tenant, member, created_at, expires_at, user } = token;
        let add = move |conn: &Connection| {
            let sql = "DELETE FROM tokens WHERE tenant = ? AND expires_at <= ?";
            conn.execute(sql, params![tenant, now_ms()])?;
            let sql = "INSERT INTO tokens SELECT ?, ?, name, ?, ?, ?, ? FROM tenants WHERE name = ? AND NOT is_leaving";
            Ok(conn
                .execute(sql, params![digest, id, member, created_at, expires_at, user, tenant])?
                > 0)
        };
        self.state.db.write_async(add).await
    }

    async fn find_token(&self, digest: &str) -> Result<Option<(Token, Account)>> {
        let sql = format!(
            "SELECT {TOKEN_COLUMNS}, tenants.id, terms, is_leaving
             FROM tokens JOIN tenants ON name = tenant WHERE digest = ?"
        );
        self.state.db.row(&sql, [digest], |row| Ok((read_token(row)?, read_account(row, 6)?)))
    }

    async fn list_tokens(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Token>> {
        let sql = format!(
            "SELECT {TOKEN_COLUMNS} FROM tokens WHERE tenant = ? AND id > ? ORDER BY id LIMIT ?"
        );
        self.state.db.rows(&sql, params![tenant.as_str(), after, limit], read_token)
    }

    async fn remove_token(&self, tenant: &Tenant, id: &str) -> Result<bool> {
        let values = [tenant.to_string(), id.into()];
        let sql = "DELETE FROM tokens WHERE tenant = ? AND id = ?";
        self.state.db.write_async(move |conn| Ok(conn.execute(sql, values.each_ref())? > 0)).await
    }

    fn add_usage(&self, account: i64, usage: Usage) {
        let was_saved = self.state.usage.is_empty();
        self.state.usage.add(account, usage);
        if was_saved && let Some(maintenance) = self.state.db.maintenance.get() {
            maintenance.unpark();
        }
    }

    async fn usage(&self, account: i64) -> Result<Usage> {
        let state = Arc::clone(&self.state);
        blocking(move || {
            usage::save(&state)?;
            state.db.read(|conn| usage::saved(conn, account))
        })
        .await
    }

    async fn stored_bytes(&self, tenant: &Tenant) -> Result<u64> {
        let db = Arc::clone(&self.state.db);
        let tenant = tenant.clone();
        blocking(move || {
            let sql = "SELECT id FROM sandboxes WHERE tenant = ?";
            let sandboxes: Vec<i64> = db.rows(sql, [tenant.as_str()], |row| row.get(0))?;
            db.read(|conn| {
                let sql = "SELECT ifnull((SELECT bytes FROM spill_usage WHERE tenant = ?1), 0)
                           + (SELECT ifnull(sum(octet_length(value)), 0) FROM store WHERE tenant = ?1)";
                let mut bytes: u64 = conn.query_row(sql, [tenant.as_str()], |row| row.get(0))?;
                for sandbox in sandboxes {
                    bytes += revisions::latest(conn, sandbox)?.map_or(0, |latest| latest.head.bytes());
                }
                Ok(bytes)
            })
        })
        .await
    }

    async fn note_backend_store(&self, tenant: &Tenant, scope: Scope<'_>) -> Result<()> {
        let row = [tenant.as_str(), scope.project, scope.store];
        let sql = "SELECT 1 FROM backend_stores WHERE tenant = ? AND project = ? AND store = ?";
        if self.state.db.exists(sql, row)? {
            return Ok(());
        }
        let row = row.map(String::from);
        let sql = "INSERT OR IGNORE INTO backend_stores VALUES (?, ?, ?)";
        self.state.db.write_async(move |conn| Ok(conn.execute(sql, row.each_ref())?)).await?;
        Ok(())
    }

    async fn stores_of(&self, tenant: &Tenant) -> Result<Vec<(String, String, bool)>> {
        let sql = "SELECT project, store, false FROM store_sizes WHERE tenant = ?1 AND entries > 0
                   UNION SELECT project, store, true FROM backend_stores WHERE tenant = ?1";
        self.state.db.rows(sql, [tenant.as_str()], |row| row.try_into())
    }
}

fn delete_all_of(state: &StateDir, tenant: &Tenant) -> Result<()> {
    let backends = tenant.backends();
    let both = [tenant.as_str(), backends.as_str()];
    let sql = "UPDATE spills SET expires_at = 0 WHERE tenant IN (?, ?)";
    state.db.write(|conn| Ok(conn.execute(sql, both)?))?;
    while spills::sweep(state)? {}
    state.db.write(|conn| {
        if conn.prepare("SELECT 1 FROM sandboxes WHERE tenant IN (?, ?)")?.exists(both)? {
            return Err(Error::TenantNotEmpty(tenant.to_string()));
        }
        for table in TENANT_TABLES {
            conn.execute(&format!("DELETE FROM {table} WHERE tenant IN (?, ?)"), both)?;
        }
        conn.execute("DELETE FROM tenants WHERE name = ?", [tenant.as_str()])?;
        Ok(())
    })
}
