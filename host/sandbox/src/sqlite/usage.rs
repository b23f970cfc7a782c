//! The counts in the table `tenants`. The maintenance thread saves them about once a second.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, params};

use super::StateDir;
use crate::{Result, storage::Usage};

pub(super) fn saved(conn: &Connection, account: i64) -> Result<Usage> {
    let sql =
        "SELECT calls, bytes_in, bytes_out, input_tokens, output_tokens FROM tenants WHERE id = ?";
    let row = conn.prepare_cached(sql)?.query_row([account], |row| row.try_into()).optional()?;
    let (calls, bytes_in, bytes_out, input_tokens, output_tokens) = row.unwrap_or_default();
    Ok(Usage { calls, bytes_in, bytes_out, input_tokens, output_tokens })
}

/// Adds what this process has counted to the database.
pub(super) fn save(state: &StateDir) -> Result<()> {
    let sql = "UPDATE tenants SET (calls, bytes_in, bytes_out, input_tokens, output_tokens) = (?, ?, ?, ?, ?) WHERE id = ?";
    let mut taken = HashMap::new();
    let written = state.db.write(|conn| {
        // The counts are taken inside the transaction, so that whoever saves next waits for them.
        taken = state.usage.take();
        for (&account, &more) in &taken {
            let mut sum = saved(conn, account)?;
            sum.add(more);
            let Usage { calls, bytes_in, bytes_out, input_tokens, output_tokens } = sum;
            let values = params![calls, bytes_in, bytes_out, input_tokens, output_tokens, account];
            conn.prepare_cached(sql)?.execute(values)?;
        }
        Ok(())
    });
    if written.is_err() {
        for (account, usage) in taken {
            state.usage.add(account, usage);
        }
    }
    written
}
