//! The table `owners`.

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension};

use super::SqliteStorage;
use crate::{
    Error, Result,
    storage::{Owners, Ownership},
    tenant::Tenant,
};

/// Equal ownerships have the same text, so SQL can compare them.
pub(super) fn to_json(ownership: &Ownership) -> String {
    serde_json::json!(ownership).to_string()
}

pub(super) fn from_json(text: Option<String>) -> Result<Option<Ownership>> {
    let Some(text) = text else { return Ok(None) };
    serde_json::from_str(&text)
        .map_err(|error| Error::Damaged(format!("an owner can't be decoded: {error}")))
}

fn find(conn: &Connection, tenant: &Tenant, key: &str) -> Result<Option<Ownership>> {
    let mut select =
        conn.prepare_cached("SELECT ownership FROM owners WHERE tenant = ? AND key = ?")?;
    from_json(select.query_row([tenant.as_str(), key], |row| row.get(0)).optional()?)
}

#[async_trait]
impl Owners for SqliteStorage {
    async fn ownership(&self, tenant: &Tenant, key: &str) -> Result<Option<Ownership>> {
        self.state.db.read(|conn| find(conn, tenant, key))
    }

    async fn swap_ownership(
        &self,
        tenant: &Tenant,
        key: &str,
        old: Option<&Ownership>,
        new: Option<&Ownership>,
    ) -> Result<bool> {
        let tenant = tenant.clone();
        let key = key.to_owned();
        let old = old.cloned();
        let new = new.map(to_json);
        let swap = move |conn: &Connection| {
            if find(conn, &tenant, &key)? != old {
                return Ok(false);
            }
            match &new {
                Some(new) => conn.execute(
                    "REPLACE INTO owners VALUES (?, ?, ?)",
                    [tenant.as_str(), &key, new],
                )?,
                None => conn.execute(
                    "DELETE FROM owners WHERE tenant = ? AND key = ?",
                    [tenant.as_str(), &key],
                )?,
            };
            Ok(true)
        };
        self.state.db.write_async(swap).await
    }

    async fn project_in_use(&self, tenant: &Tenant, project: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM store_sizes WHERE tenant = ?1 AND project = ?2 AND entries > 0
                   UNION ALL SELECT 1 FROM backend_stores WHERE tenant = ?1 AND project = ?2
                   UNION ALL SELECT 1 FROM sandboxes WHERE tenant = ?1 AND project = ?2";
        self.state.db.exists(sql, [tenant.as_str(), project])
    }
}
