//! What tenants have used. It is counted in memory, and the janitor saves it about once a second,
//! or to a bucket every five.

use std::collections::HashMap;

use parking_lot::Mutex;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::{Result, State, storage::Storage};

/// Counts that only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Used {
    /// Tool calls and commands that have begun to run, not counting those inside them.
    pub calls: u64,
    /// Of their arguments, and of uploads.
    pub bytes_in: u64,
    /// Of their results, and of downloads.
    pub bytes_out: u64,
    /// What models have read.
    pub input_tokens: u64,
    /// What they have written.
    pub output_tokens: u64,
}

impl Used {
    /// So that no provider's claim can overflow a column.
    const MOST: u64 = 1 << 61;

    pub(crate) fn add(&mut self, more: Self) {
        let Self { calls, bytes_in, bytes_out, input_tokens, output_tokens } = self;
        for (own, more) in
            [calls, bytes_in, bytes_out, input_tokens, output_tokens].into_iter().zip(more.counts())
        {
            *own = own.saturating_add(more).min(Self::MOST);
        }
    }

    fn counts(self) -> [u64; 5] {
        [self.calls, self.bytes_in, self.bytes_out, self.input_tokens, self.output_tokens]
    }
}

/// What is not saved yet, by the id of its account.
#[derive(Default)]
pub(crate) struct Meter(Mutex<HashMap<i64, Used>>);

impl Meter {
    pub(crate) fn is_saved(&self) -> bool {
        self.0.lock().is_empty()
    }

    fn add(&self, account: i64, used: Used) {
        self.0.lock().entry(account).or_default().add(used);
    }
}

fn saved(conn: &rusqlite::Connection, account: i64) -> Result<Used> {
    let sql =
        "SELECT calls, bytes_in, bytes_out, input_tokens, output_tokens FROM tenants WHERE id = ?";
    let row = conn.prepare_cached(sql)?.query_row([account], |row| row.try_into()).optional()?;
    let (calls, bytes_in, bytes_out, input_tokens, output_tokens) = row.unwrap_or_default();
    Ok(Used { calls, bytes_in, bytes_out, input_tokens, output_tokens })
}

pub(crate) fn save(storage: &Storage) -> Result<()> {
    if let Some(remote) = &storage.remote {
        let taken = std::mem::take(&mut *storage.meter.0.lock());
        let save = |so_far: Result<()>, (account, more)| {
            let saved = so_far.and_then(|()| remote.handle.block_on(remote.count(account, more)));
            saved.map(drop).inspect_err(|_| storage.meter.add(account, more))
        };
        return taken.into_iter().fold(Ok(()), save);
    }
    let sql = "UPDATE tenants SET (calls, bytes_in, bytes_out, input_tokens, output_tokens) = (?, ?, ?, ?, ?) WHERE id = ?";
    let mut taken = HashMap::new();
    // Taken inside the transaction, so that whoever saves next waits for this.
    let written = storage.db.write(|conn| {
        taken = std::mem::take(&mut *storage.meter.0.lock());
        for (account, more) in &taken {
            let mut used = saved(conn, *account)?;
            used.add(*more);
            let [calls, bytes_in, bytes_out, input, output] = used.counts();
            conn.prepare_cached(sql)?
                .execute(params![calls, bytes_in, bytes_out, input, output, account])?;
        }
        Ok(())
    });
    written.inspect_err(|_| {
        taken.into_iter().for_each(|(account, used)| storage.meter.add(account, used))
    })
}

impl State {
    /// Adds to an account's counts.
    pub fn count(&self, account: i64, used: Used) {
        let storage = &self.0.storage;
        let was_saved = storage.meter.is_saved();
        storage.meter.add(account, used);
        if was_saved {
            storage.wake_janitor();
        }
    }

    /// An account's counts: all of this process's, and others' as they were last saved.
    pub async fn used(&self, account: i64) -> Result<Used> {
        let storage = std::sync::Arc::clone(&self.0.storage);
        crate::storage::blocking(move || {
            save(&storage)?;
            match &storage.remote {
                Some(remote) => remote.handle.block_on(remote.count(account, Used::default())),
                None => storage.db.read(|conn| saved(conn, account)),
            }
        })
        .await
    }
}
