//! The numbered versions of a sandbox.

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Label, Result,
    history::Journal,
    time::now_ms,
    tree::{Table, decode, encode},
};

/// Everything that a sandbox has of its own at one moment. It is under a kilobyte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) table: Table,
    pub(crate) usage: Usage,
    /// Whether what is held was written under `:rw`, and is on its way to the host's directory.
    pub(crate) unapplied: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) bytes: u64,
    pub(crate) entries: u64,
    /// The paths at which the sandbox differs from its mounted directory.
    pub(crate) held: u64,
}

#[derive(Clone)]
pub(crate) struct StoredRevision {
    pub(crate) sandbox: i64,
    pub(crate) number: u64,
    pub(crate) head: Head,
}

impl StoredRevision {
    /// The newest revision; none if the sandbox has been removed.
    pub(crate) fn latest(conn: &Connection, sandbox: i64) -> Result<Option<Self>> {
        Self::at_most(conn, sandbox, u64::MAX)
    }

    /// The newest of the revisions up to `number`.
    pub(crate) fn at_most(conn: &Connection, sandbox: i64, number: u64) -> Result<Option<Self>> {
        let sql = "SELECT number, head FROM revisions WHERE sandbox = ? AND number <= ?
                   ORDER BY number DESC LIMIT 1";
        let values = params![sandbox, number.min(i64::MAX.unsigned_abs())];
        let row: Option<(u64, Vec<u8>)> =
            conn.prepare_cached(sql)?.query_row(values, |row| row.try_into()).optional()?;
        let read = |(number, head): (u64, Vec<u8>)| {
            Ok(Self { sandbox, number, head: decode(&head, format_args!("revision {number}"))? })
        };
        row.map(read).transpose()
    }

    /// Makes this the newest revision, unless another has taken its number.
    pub(crate) fn insert(
        &self,
        conn: &Connection,
        label: &Label,
        journal: Option<&Journal>,
    ) -> Result<()> {
        let sql = "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, 0)";
        let values = params![
            self.sandbox,
            self.number,
            now_ms(),
            label.action,
            label.arguments,
            encode(&self.head),
            journal.map(encode),
        ];
        match conn.prepare_cached(sql)?.execute(values) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                Err(Error::Conflict(
                    "another process changed the sandbox during this call; try again".into(),
                ))
            }
            inserted => Ok(inserted.map(drop)?),
        }
    }

    /// Rewrites this revision's head, once what it held has reached the host's directory, and its
    /// journal if there is a new one.
    pub(crate) fn update(&self, conn: &Connection, journal: Option<&Journal>) -> Result<()> {
        let sql = "UPDATE revisions SET head = ?, journal = ifnull(?, journal)
                   WHERE sandbox = ? AND number = ?";
        conn.prepare_cached(sql)?.execute(params![
            encode(&self.head),
            journal.map(encode),
            self.sandbox,
            self.number
        ])?;
        Ok(())
    }
}
