//! Connections to the database, and its format version.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    thread::Thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, config::DbConfig};

use super::{
    Memo,
    changes::Changes,
    open_or_create,
    reserve::{Released, Reserve},
};
use crate::{Durability, Error, Result};

const FORMAT: u32 = 2;

/// What brings a database of each earlier format to the next. Format 2 also has records that refer
/// to the host's files, which a reader of format 1 would take for damage.
const MIGRATIONS: [&str; FORMAT as usize - 1] = ["ALTER TABLE sandboxes ADD COLUMN retention TEXT"];

/// No transaction spans guest code, so only a stuck process keeps the database this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// The length of the write-ahead log, in pages, at which the janitor is asked to empty it.
const CHECKPOINT_PAGES: i32 = 4000;

/// SQLite's default, which this database keeps.
const PAGE_SIZE: u64 = 4096;

/// Whether a write may block its thread, on another writer or on an `fsync`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    None,
    Wait,
}

pub(crate) struct Db {
    /// None for a database in memory, which has exactly one connection.
    path: Option<PathBuf>,
    durability: Durability,
    /// Last in, first out: the connection that was just used has the warmest page cache.
    idle: Mutex<Vec<Connection>>,
    /// Queues this process's writers, which SQLite would make sleep and retry.
    writer: Mutex<()>,
    changes: Changes,
    reserve: Option<Arc<Reserve>>,
    pub(super) janitor: Arc<OnceLock<Thread>>,
}

impl Db {
    pub(super) fn open(dir: Option<&Path>, durability: Durability) -> Result<Self> {
        let reserve = dir.map(|dir| Arc::new(Reserve::beside(&dir.join("state.db"))));
        let open = || Self::open_with(dir, durability, reserve.clone());
        let db = match open() {
            // Opening needs a little space too, for SQLite's index of its log.
            Err(error) if Self::is_disk_full(&error) => {
                let _room = reserve.as_deref().map(Reserve::release);
                open()?
            }
            opened => opened?,
        };
        if let Some(reserve) = &reserve {
            reserve.grow_for(0);
        }
        Ok(db)
    }

    fn open_with(
        dir: Option<&Path>,
        durability: Durability,
        reserve: Option<Arc<Reserve>>,
    ) -> Result<Self> {
        let mut db = Self {
            reserve,
            path: dir.map(|dir| dir.join("state.db")),
            durability,
            idle: Mutex::default(),
            writer: Mutex::default(),
            changes: Changes::Memory(0.into()),
            janitor: Arc::default(),
        };
        let conn = db.connect()?;
        // Closing would otherwise checkpoint, and so write to, a database that is refused.
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if db.format(&conn)? < FORMAT {
            db.create_or_migrate(&conn)?;
        }
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if let Some(dir) = dir {
            db.changes = Changes::open(&dir.join("state.db-changes"))
                .map_err(Error::io("opening state.db-changes"))?;
        }
        db.idle.lock().push(conn);
        Ok(db)
    }

    fn connect(&self) -> Result<Connection> {
        let Some(path) = &self.path else { return Ok(Connection::open_in_memory()?) };
        let mut conn = Connection::open(path)?;
        conn.busy_timeout(BUSY_TIMEOUT)?;
        conn.set_prepared_statement_cache_capacity(64);
        // Or a statement with a range in it is planned again for every value bound to it.
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let synchronous = if self.durability == Durability::Full { "FULL" } else { "NORMAL" };
        conn.pragma_update(None, "synchronous", synchronous)?;
        // This replaces SQLite's own checkpoints, which would fsync in the middle of a call.
        let janitor = Arc::clone(&self.janitor);
        let reserve = self.reserve.clone();
        conn.wal_hook(Some(move |_: &mut rusqlite::hooks::Wal, pages| {
            if let Some(janitor) = janitor.get().filter(|_| pages >= CHECKPOINT_PAGES) {
                janitor.unpark();
            }
            if let Some(reserve) = &reserve {
                reserve.grow_for(u64::try_from(pages).unwrap_or(0) * PAGE_SIZE);
            }
            Ok(())
        }))?;
        Ok(conn)
    }

    fn format(&self, conn: &Connection) -> Result<u32> {
        let found = conn.pragma_query_value(None, "user_version", |row| row.get(0))?;
        match &self.path {
            Some(path) if found > FORMAT => Err(Error::NewerFormat {
                what: path.display().to_string(),
                found,
                supported: FORMAT,
            }),
            _ => Ok(found),
        }
    }

    fn create_or_migrate(&self, conn: &Connection) -> Result<()> {
        // Switching to WAL fails, instead of waiting, when two processes try it at once.
        let lock = |path: &PathBuf| {
            let file = open_or_create(&path.with_file_name("locks/schema"))?;
            file.lock().map(|()| file)
        };
        let _alone =
            self.path.as_ref().map(lock).transpose().map_err(Error::io("locking the state"))?;
        let changes = match self.format(conn)? {
            0 => include_str!("schema.sql").into(),
            found => MIGRATIONS[found as usize - 1..].join(";"),
        };
        conn.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {changes}; PRAGMA user_version = {FORMAT}; COMMIT"
        ))?;
        Ok(())
    }

    /// Lends a connection. `read` must not use the database in any other way.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut idle = self.idle.lock();
        if let (None, Some(only)) = (&self.path, idle.first()) {
            return read(only);
        }
        let conn = idle.pop();
        drop(idle);
        let conn = conn.map_or_else(|| self.connect(), Ok)?;
        let result = read(&conn);
        self.idle.lock().push(conn);
        result
    }

    /// As [`Self::read`], unless nothing has been written since `memo` was.
    pub(crate) fn remember<T: Clone>(
        &self,
        memo: &Memo<T>,
        read: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.changes.remember(memo, || self.read(read))
    }

    /// Runs `write` in a transaction, blocking the thread for as long as that takes.
    pub(crate) fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let _turn = self.writer.lock();
        self.read(|conn| {
            run(conn, "BEGIN IMMEDIATE")?;
            self.changes.during(|| finish(conn, write))
        })
    }

    /// Frees the reserved disk space while the result lives, for work that gives space back.
    pub(crate) fn make_room(&self) -> Option<Released<'_>> {
        self.reserve.as_deref().map(Reserve::release)
    }

    /// As [`Self::write`], for a write that leads to space being freed. If the disk is full, it
    /// is tried again with the reserved space and an emptied log.
    pub(crate) fn write_to_free<T>(&self, write: impl Fn(&Connection) -> Result<T>) -> Result<T> {
        match self.write(&write) {
            Err(error) if Self::is_disk_full(&error) => {
                let _room = self.make_room();
                // The database may have no room for the log's pages, while the write still fits.
                let _ = self.truncate_log();
                self.write(&write)
            }
            written => written,
        }
    }

    /// SQLite reports a full disk as an I/O error when it grows its log's index, or passes a quota.
    pub(crate) fn is_disk_full(error: &Error) -> bool {
        let Error::Database(error) = error else { return false };
        matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }

    fn truncate_log(&self) -> Result<()> {
        let _turn = self.writer.lock();
        self.read(|conn| Ok(conn.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?))
    }

    /// As [`Self::write`], but without patience it returns `None` instead of blocking.
    pub(crate) fn try_write<T>(
        &self,
        patience: Patience,
        write: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        if patience == Patience::Wait {
            return self.write(write).map(Some);
        }
        let turn = self.writer.try_lock().filter(|_| self.durability == Durability::Normal);
        let Some(_turn) = turn else { return Ok(None) };
        self.read(|conn| {
            conn.busy_timeout(Duration::ZERO)?;
            let begun = run(conn, "BEGIN IMMEDIATE");
            conn.busy_timeout(BUSY_TIMEOUT)?;
            match begun {
                Ok(()) => self.changes.during(|| finish(conn, write)).map(Some),
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    Ok(None)
                }
                Err(error) => Err(error.into()),
            }
        })
    }

    /// Gives free pages back to the filesystem, if most are free and the rest are quick to copy.
    pub(crate) fn shrink(&self) -> Result<()> {
        const WORTHWHILE: u64 = 4 << 20;
        const QUICK: u64 = 128 << 20;
        let _turn = self.writer.lock();
        self.read(|conn| {
            let sql = "SELECT freelist_count * page_size, (page_count - freelist_count) * page_size
                       FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
            let (free, used): (u64, u64) = conn.query_row(sql, [], |row| row.try_into())?;
            if free > used.max(WORTHWHILE) && used < QUICK {
                conn.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(())
        })
    }

    /// Empties the write-ahead log into the database, if it has grown long.
    pub(super) fn checkpoint(&self) -> Result<()> {
        let run = |mode: &str| {
            let sql = format!("PRAGMA wal_checkpoint({mode})");
            self.read(|conn| Ok(conn.query_row(&sql, [], |row| row.get::<_, i32>(1))?))
        };
        if self.path.is_some() && run("NOOP")? >= CHECKPOINT_PAGES {
            run("PASSIVE")?;
            // The log starts over only once it is wholly copied, so writers pause for the rest.
            let _turn = self.writer.lock();
            run("PASSIVE")?;
        }
        Ok(())
    }
}

fn run(conn: &Connection, sql: &str) -> rusqlite::Result<()> {
    conn.prepare_cached(sql)?.execute([]).map(drop)
}

fn finish<T>(conn: &Connection, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let result = write(conn).and_then(|value| Ok(run(conn, "COMMIT").map(|()| value)?));
    // Some failures, such as a full disk, have rolled back already.
    if !conn.is_autocommit() {
        run(conn, "ROLLBACK")?;
    }
    result
}
