//! The table `revisions`.

use std::ops::RangeInclusive;

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::db::Db;
use crate::{
    Error, Result,
    journal::Journal,
    storage::{NewRevision, StoredRevision},
    tree::{decode, encode},
    util::now_ms,
};

/// The newest of a sandbox's revisions whose number is at most `number`.
pub(super) fn up_to(
    conn: &Connection,
    sandbox: i64,
    number: u64,
) -> Result<Option<StoredRevision>> {
    let sql = "SELECT number, head FROM revisions WHERE sandbox = ? AND number <= ?
               ORDER BY number DESC LIMIT 1";
    let values = params![sandbox, number.min(i64::MAX.unsigned_abs())];
    let row: Option<(u64, Vec<u8>)> =
        conn.prepare_cached(sql)?.query_row(values, |row| row.try_into()).optional()?;
    let Some((number, head)) = row else { return Ok(None) };
    Ok(Some(StoredRevision { number, head: decode(&head, format_args!("revision {number}"))? }))
}

/// A sandbox's newest revision, unless the sandbox has been removed.
pub(super) fn latest(conn: &Connection, sandbox: i64) -> Result<Option<StoredRevision>> {
    up_to(conn, sandbox, u64::MAX)
}

/// The journals of those revisions in a range that have one, oldest first.
pub(super) fn journals(
    db: &Db,
    sandbox: i64,
    numbers: RangeInclusive<u64>,
) -> Result<Vec<Journal>> {
    let sql = "SELECT journal FROM revisions INDEXED BY revisions_with_journal
               WHERE sandbox = ? AND number BETWEEN ? AND ? AND journal IS NOT NULL
               ORDER BY number";
    let stored: Vec<Vec<u8>> =
        db.rows(sql, params![sandbox, numbers.start(), numbers.end()], |row| row.get(0))?;
    stored.iter().map(|bytes| decode(bytes, "a journal")).collect()
}

/// Adds a revision, unless another has taken its number.
pub(super) fn insert(conn: &Connection, sandbox: i64, revision: &NewRevision<'_>) -> Result<()> {
    let sql = "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, 0)";
    let values = params![
        sandbox,
        revision.number,
        now_ms(),
        revision.label.action,
        revision.label.arguments,
        encode(revision.head),
        revision.journal.map(encode),
    ];
    match conn.prepare_cached(sql)?.execute(values) {
        Ok(_) => Ok(()),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
            Err(Error::Conflict(
                "another process changed the sandbox during this call; try again".into(),
            ))
        }
        Err(error) => Err(error.into()),
    }
}

/// Replaces a revision's head, and its journal if one is given.
pub(super) fn update(
    conn: &Connection,
    sandbox: i64,
    revision: &StoredRevision,
    journal: Option<&Journal>,
) -> Result<()> {
    let sql = "UPDATE revisions SET head = ?, journal = ifnull(?, journal)
               WHERE sandbox = ? AND number = ?";
    let values = params![encode(&revision.head), journal.map(encode), sandbox, revision.number];
    conn.prepare_cached(sql)?.execute(values)?;
    Ok(())
}
