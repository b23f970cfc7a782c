//! One state directory, and the tenants that share it.

use std::{fmt, fs, io, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use crate::{
    Bucket, Error, Remote, RemoteSettings, Result, Settings, Spills, Stores,
    fs::NameRules,
    lock::Queues,
    storage::{Janitor, Storage, private_dir},
};

const LOCAL: &str = "local";
pub(crate) const BACKENDS: &str = "/backends";

/// Who a sandbox, spill, store or named call belongs to. No tenant sees another's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tenant(Arc<str>);

impl Tenant {
    /// Checks the name, which follows the rules of a sandbox's.
    pub fn new(name: &str) -> Result<Self> {
        check_name("tenant", name).map(|()| Self(name.into()))
    }

    /// Who the sandboxes of its stores' backends belong to. No name that passes the check is this.
    pub fn backends(&self) -> Self {
        Self(format!("{self}{BACKENDS}").into())
    }

    pub(crate) fn is_of_backends(&self) -> bool {
        self.0.ends_with(BACKENDS)
    }

    /// Whether it is the operator's own.
    pub fn is_local(&self) -> bool {
        &*self.0 == LOCAL
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Tenant {
    fn default() -> Self {
        Self(LOCAL.into())
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Names must be safe in a URL, a file name and a command line.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if plain && (1..=128).contains(&name.len()) && !name.starts_with(['.', '-']) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "`{name}` can't name a {what}: use 1 to 128 letters, digits, `.`, `_` and `-`, with no `.` or `-` first"
    )))
}

/// An open state directory. Clones share it, and so may other processes.
#[derive(Clone)]
pub struct State(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) storage: Arc<Storage>,
    pub(crate) names: Arc<NameRules>,
    pub(crate) named_calls: Queues<(Tenant, String)>,
    _janitor: Janitor,
}

impl State {
    /// Opens `dir`, making it if need be. Without one, everything lives in memory.
    pub fn open(dir: Option<&Path>, mut settings: Settings) -> Result<Self> {
        settings.hidden_paths.extend(dir.map(Path::to_owned));
        let names = NameRules::new(&settings)?;
        if let Some(dir) = dir {
            let what = format!("can't create state.db in {}", dir.display());
            create_private_database(&private_dir(dir)?).map_err(Error::io(what))?;
        }
        let storage = Storage::open(dir, settings)?;
        if let Some(dir) = dir {
            restrict_database(dir);
        }
        Self::over(names, storage)
    }

    /// Opens a bucket. `dir` gets copies of its objects, and what else is there is left alone.
    pub fn open_bucket(
        dir: Option<&Path>,
        mut settings: Settings,
        (bucket, own): (Box<dyn Bucket>, RemoteSettings),
    ) -> Result<Self> {
        settings.hidden_paths.extend(dir.map(Path::to_owned));
        let copies = dir.map(|dir| private_dir(&dir.join("bucket"))).transpose()?;
        let remote = Some(Arc::new(Remote::open(bucket, copies, own)?));
        Self::over(NameRules::new(&settings)?, Storage { remote, ..Storage::open(None, settings)? })
    }

    fn over(names: NameRules, storage: Storage) -> Result<Self> {
        let (names, storage) = (Arc::new(names), Arc::new(storage));
        let janitor = Janitor::start(&storage)?;
        let named_calls = Queues::default();
        Ok(Self(Arc::new(Shared { storage, names, named_calls, _janitor: janitor })))
    }

    /// The bucket, if the state is in one.
    pub fn remote(&self) -> Option<&Arc<Remote>> {
        self.0.storage.remote.as_ref()
    }

    /// A tenant's spills, for the use of one call.
    pub fn spills(&self, tenant: &Tenant) -> Spills {
        Spills::new(Arc::clone(&self.0.storage), tenant.clone())
    }

    /// A project's stores, for work outside any sandbox. `task` is recorded with what is put.
    pub fn stores(&self, tenant: &Tenant, project: Arc<str>, task: Arc<str>) -> Stores {
        Stores::new(Arc::clone(&self.0.storage), tenant.clone(), project, task)
    }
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
