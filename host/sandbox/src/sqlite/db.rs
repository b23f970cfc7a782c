//! Connections to the database, and its format version.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    thread::Thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, config::DbConfig};

use super::{
    commit_counter::{Cached, CommitCounter},
    reserve::{Released, Reserve},
};
use crate::{
    Error, Result,
    settings::Durability,
    util::{blocking, open_or_create},
};

const FORMAT: u32 = 2;

/// The SQL that brings a database of each earlier format to the next. Format 2 also has records
/// that refer to the host's files, which a reader of format 1 would take for damage.
const MIGRATIONS: [&str; FORMAT as usize - 1] = [include_str!("migrate_1.sql")];

/// No transaction spans guest code, so only a stuck process keeps the database this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// The length of the write-ahead log, in pages, at which the maintenance thread is asked to empty it.
const CHECKPOINT_PAGES: i32 = 4000;

/// SQLite's default, which this database keeps.
const PAGE_SIZE: u64 = 4096;

/// Whether a write may block its thread, on another writer or on an `fsync`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blocking {
    Never,
    Allowed,
}

pub(super) struct Db {
    /// It is `None` for a database in memory, which has exactly one connection.
    path: Option<PathBuf>,
    durability: Durability,
    /// Last in, first out: the connection that was just used has the warmest page cache.
    idle: Mutex<Vec<Connection>>,
    /// Queues this process's writers, which SQLite would make sleep and retry.
    writer: Mutex<()>,
    commits: CommitCounter,
    reserve: Option<Arc<Reserve>>,
    pub(super) maintenance: Arc<OnceLock<Thread>>,
}

impl Db {
    pub(super) fn open(dir: Option<&Path>, durability: Durability) -> Result<Self> {
        if let Some(dir) = dir {
            let what = format!("can't create state.db in {}", dir.display());
            create_private_database(dir).map_err(Error::io(what))?;
        }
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
        if let Some(dir) = dir {
            restrict_database(dir);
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
            commits: CommitCounter::Memory(0.into()),
            maintenance: Arc::default(),
        };
        let conn = db.connect()?;
        // Closing would otherwise checkpoint, and so write to, a database that is refused.
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if db.format(&conn)? < FORMAT {
            db.create_or_migrate(&conn)?;
        }
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        if let Some(dir) = dir {
            db.commits = CommitCounter::open(&dir.join("state.db-changes"))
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
        // Without this, a statement with a range in it is planned again for every value that is
        // bound to it.
        conn.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let synchronous = if self.durability == Durability::Full { "FULL" } else { "NORMAL" };
        conn.pragma_update(None, "synchronous", synchronous)?;
        // This replaces SQLite's own checkpoints, which would fsync in the middle of a call.
        let maintenance = Arc::clone(&self.maintenance);
        let reserve = self.reserve.clone();
        conn.wal_hook(Some(move |_: &mut rusqlite::hooks::Wal, pages| {
            if pages >= CHECKPOINT_PAGES
                && let Some(maintenance) = maintenance.get()
            {
                maintenance.unpark();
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

    /// Runs `read` with a connection. `read` must not use the database in any other way.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut idle = self.idle.lock();
        if self.path.is_none()
            && let Some(only) = idle.first()
        {
            return read(only);
        }
        let conn = idle.pop();
        drop(idle);
        let conn = conn.map_or_else(|| self.connect(), Ok)?;
        let result = read(&conn);
        self.idle.lock().push(conn);
        result
    }

    /// Like [`Self::read`], but it returns the `cached` value if nothing has been written since.
    pub(super) fn remember<T: Clone>(
        &self,
        cached: &Cached<T>,
        read: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.commits.remember(cached, || self.read(read))
    }

    /// Caches what the caller knows that a read would return now.
    pub(super) fn note<T>(&self, cached: &Cached<T>, value: T) {
        self.commits.note(cached, value);
    }

    /// Runs `write` in a transaction, blocking the thread for as long as that takes.
    pub(super) fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let _turn = self.writer.lock();
        self.read(|conn| {
            run(conn, "BEGIN IMMEDIATE")?;
            self.commits.during(|| finish(conn, write))
        })
    }

    /// Runs `write` in a transaction: inline if that takes no waiting, and else off the executor.
    pub(super) async fn write_async<T: Send + 'static>(
        self: &Arc<Self>,
        write: impl Fn(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Some(done) = self.try_write(Blocking::Never, &write)? {
            return Ok(done);
        }
        let db = Arc::clone(self);
        blocking(move || db.write(&write)).await
    }

    /// Runs a query, and reads each of its rows.
    pub(super) fn rows<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.read(|conn| {
            Ok(conn.prepare_cached(sql)?.query_map(values, read)?.collect::<Result<_, _>>()?)
        })
    }

    /// Runs a query that finds at most one row.
    pub(super) fn row<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.read(|conn| Ok(conn.prepare_cached(sql)?.query_row(values, read).optional()?))
    }

    /// Whether a query finds any row.
    pub(super) fn exists(&self, sql: &str, values: impl rusqlite::Params) -> Result<bool> {
        self.read(|conn| Ok(conn.prepare_cached(sql)?.exists(values)?))
    }

    /// Frees the reserved disk space while the result lives, for work that gives space back.
    pub(super) fn make_room(&self) -> Option<Released<'_>> {
        self.reserve.as_deref().map(Reserve::release)
    }

    /// Like [`Self::write`], for a write that leads to space being freed. If the disk is full, it
    /// is tried again with the reserved space and an emptied log.
    pub(super) fn write_to_free<T>(&self, write: impl Fn(&Connection) -> Result<T>) -> Result<T> {
        match self.write(&write) {
            Err(error) if Self::is_disk_full(&error) => {
                let _room = self.make_room();
                // This may fail because the database has no room for the log's pages, while the
                // write still fits.
                let _ = self.truncate_log();
                self.write(&write)
            }
            written => written,
        }
    }

    /// SQLite reports a full disk as an I/O error when it grows its log's index, or passes a quota.
    pub(super) fn is_disk_full(error: &Error) -> bool {
        let Error::Database(error) = error else { return false };
        let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        matches!(code, Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
    }

    fn truncate_log(&self) -> Result<()> {
        let _turn = self.writer.lock();
        self.read(|conn| Ok(conn.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?))
    }

    /// Like [`Self::write`], but under [`Blocking::Never`] it returns `None` instead of waiting.
    pub(super) fn try_write<T>(
        &self,
        mode: Blocking,
        write: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<Option<T>> {
        if mode == Blocking::Allowed {
            return self.write(write).map(Some);
        }
        if self.durability == Durability::Full {
            return Ok(None);
        }
        let Some(_turn) = self.writer.try_lock() else { return Ok(None) };
        self.read(|conn| {
            conn.busy_timeout(Duration::ZERO)?;
            let begun = run(conn, "BEGIN IMMEDIATE");
            conn.busy_timeout(BUSY_TIMEOUT)?;
            match begun {
                Ok(()) => self.commits.during(|| finish(conn, write)).map(Some),
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    Ok(None)
                }
                Err(error) => Err(error.into()),
            }
        })
    }

    /// Gives free pages back to the filesystem, if most are free and the rest are quick to copy.
    pub(super) fn shrink(&self) -> Result<()> {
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
    conn.prepare_cached(sql)?.execute([])?;
    Ok(())
}

fn finish<T>(conn: &Connection, write: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let result = write(conn).and_then(|value| Ok(run(conn, "COMMIT").map(|()| value)?));
    // Some failures, such as a full disk, have rolled back already.
    if !conn.is_autocommit() {
        run(conn, "ROLLBACK")?;
    }
    result
}

/// Makes an empty database file with mode 0600, which SQLite then gives to its log too.
///
/// The file is never open here under its own name: closing it would drop the locks that SQLite
/// holds on it elsewhere in this process.
fn create_private_database(dir: &Path) -> io::Result<()> {
    let path = dir.join("state.db");
    if path.try_exists()? {
        return Ok(());
    }
    match tempfile::NamedTempFile::new_in(dir)?.into_temp_path().persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

/// Takes all rights from the group and others, for a database that was made or copied otherwise.
fn restrict_database(dir: &Path) {
    for path in ["state.db", "state.db-wal", "state.db-shm"].map(|name| dir.join(name)) {
        if path.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o077 != 0)
            && let Err(error) = fs::set_permissions(&path, fs::Permissions::from_mode(0o600))
        {
            tracing::warn!("can't keep other users from reading {}: {error}", path.display());
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match &error {
            rusqlite::Error::SqliteFailure(code, Some(why))
                if code.extended_code.get() == rusqlite::ffi::SQLITE_CONSTRAINT_TRIGGER =>
            {
                Self::Conflict(why.clone())
            }
            _ => Self::Database(Box::new(error)),
        }
    }
}
