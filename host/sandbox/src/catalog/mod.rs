//! Making, finding and listing sandboxes.

mod modes;

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::{Connection, Row, params};

use crate::{
    Error, Fs, Label, Mount, MountMode, Result, Retention, Sandbox, SandboxSpec, State, Tenant,
    apply::{MAX_CHECKED, Manifest},
    fs::{Guard, Mounted},
    path::{from_host, to_host},
    remote::sandboxes::Top,
    revision::{Head, StoredRevision},
    sandbox::{Client, Inner, mode_is_fixed},
    state::check_name,
    storage::off_executor,
    time::now_ms,
};

/// What to do when a sandbox of that name is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Open it. Without a name, it is the one of [`SandboxSpec::name`].
    Open,
    /// Fail. Without a name, a random one is picked.
    Fail,
}

/// A row of the `sandboxes` table.
#[derive(Clone)]
struct Listed {
    id: i64,
    name: String,
    project: String,
    env: BTreeMap<String, String>,
    mount: Option<Mount>,
    used_at: i64,
    retention: Retention,
}

const SELECT: &str = "SELECT id, name, project, env, mount_dir, mount_alias, mount_mode, used_at, retention FROM sandboxes";

impl Listed {
    fn of(name: String, Top { id, project, env, used_at, .. }: Top) -> Self {
        Self { id, name, project, env, mount: None, used_at, retention: Retention::default() }
    }

    fn read(row: &Row<'_>) -> Result<Self> {
        let name: String = row.get(1)?;
        let damaged = || Error::Damaged(format!("the sandbox `{name}` can't be decoded"));
        let env = serde_json::from_str(&row.get::<_, String>(3)?).map_err(|_| damaged())?;
        let path = |text: String| to_host(&text).into_owned().into();
        let mount = match row.get::<_, Option<String>>(6)? {
            Some(mode) => {
                let mode = MountMode::parse(&mode).ok_or_else(damaged)?;
                Some(Mount { dir: path(row.get(4)?), alias: path(row.get(5)?), mode })
            }
            None => None,
        };
        Ok(Self {
            id: row.get(0)?,
            project: row.get(2)?,
            name,
            env,
            mount,
            used_at: row.get(7)?,
            retention: Retention::from_json(row.get(8)?),
        })
    }

    fn find(conn: &Connection, tenant: &Tenant, name: &str) -> Result<Option<Self>> {
        let mut select = conn.prepare_cached(&format!("{SELECT} WHERE tenant = ? AND name = ?"))?;
        select.query_and_then([tenant.as_str(), name], Self::read)?.next().transpose()
    }

    /// Returns the new id.
    fn insert(&self, conn: &Connection, tenant: &Tenant) -> Result<i64> {
        if Self::find(conn, tenant, &self.name)?.is_some() {
            return Err(Error::AlreadyExists(self.name.clone()));
        }
        let mount = self.mount.as_ref();
        let sql = "INSERT INTO sandboxes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        Ok(conn.prepare_cached(sql)?.insert(params![
            tenant.as_str(),
            self.name,
            self.project,
            serde_json::json!(self.env).to_string(),
            mount.map(|mount| from_host(mount.dir.as_os_str())),
            mount.map(|mount| from_host(mount.alias.as_os_str())),
            mount.map(|mount| mount.mode.to_string()),
            self.used_at,
            self.retention.to_json(),
        ])?)
    }
}

impl State {
    /// The sandbox of that name, in the mode that it was made with.
    pub async fn get(&self, tenant: &Tenant, name: &str) -> Result<Sandbox> {
        let listed = self.find(tenant, name).await?;
        self.remembered(tenant, listed.ok_or_else(|| Error::NoSandbox(name.into()))?)
    }

    async fn find(&self, tenant: &Tenant, name: &str) -> Result<Option<Listed>> {
        match self.0.storage.remote_of(tenant) {
            Some(remote) => {
                Ok(remote.find_sandbox(tenant, name).await?.map(|top| Listed::of(name.into(), top)))
            }
            None => self.0.storage.db.read(|conn| Listed::find(conn, tenant, name)),
        }
    }

    /// Up to `limit` of a tenant's sandboxes, in name order.
    pub async fn list(&self, tenant: &Tenant, after: &str, limit: u32) -> Result<Vec<Sandbox>> {
        if let Some(remote) = self.0.storage.remote_of(tenant) {
            let all = remote.sandboxes(tenant, after, limit).await?.into_iter();
            return all.map(|(name, top)| self.handle(tenant, Listed::of(name, top))).collect();
        }
        let all: Vec<_> = self.0.storage.db.read(|conn| {
            let mut select = conn.prepare_cached(&format!(
                "{SELECT} WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?"
            ))?;
            select.query_and_then(params![tenant.as_str(), after, limit], Listed::read)?.collect()
        })?;
        all.into_iter().map(|listed| self.remembered(tenant, listed)).collect()
    }

    /// Makes a sandbox, whole or not at all, or opens the one that is there.
    pub async fn create(
        &self,
        tenant: &Tenant,
        spec: SandboxSpec,
        if_exists: IfExists,
    ) -> Result<Sandbox> {
        if let Some(mount) = spec.mount.as_ref().filter(|_| self.remote().is_some()) {
            return Err(Error::Invalid(format!(
                "other machines can't see {0}, so a cluster can't mount it; copy it with `toolcell sandbox import NAME {0}`, and give --sandbox NAME",
                mount.alias.display()
            )));
        }
        if if_exists == IfExists::Fail {
            let name = spec.new_name();
            if self.find(tenant, &name).await?.is_some() {
                return Err(Error::AlreadyExists(name));
            }
            return settled(self.handle(tenant, self.make(tenant, &name, &spec).await?)?).await;
        }
        // Another process may make it first, and in another mode.
        loop {
            let name = self.name_for(tenant, &spec).await?;
            let sandbox = match self.find(tenant, &name).await? {
                Some(_) if self.name_for(tenant, &spec).await? != name => continue,
                Some(listed) => self.reopen(tenant, listed, &spec).await?,
                None => match self.make(tenant, &name, &spec).await {
                    Err(Error::AlreadyExists(taken)) if taken == name => continue,
                    made => self.handle(tenant, made?)?,
                },
            };
            return settled(sandbox).await;
        }
    }

    async fn make(&self, tenant: &Tenant, name: &str, spec: &SandboxSpec) -> Result<Listed> {
        let mut fs = self.blank(tenant, spec.mount.clone())?;
        for (path, bytes) in &spec.files {
            fs.write_with_parents(path, bytes.clone()).await?;
        }
        fs.head.unapplied = fs.mount_mode() == Some(MountMode::ReadWrite) && fs.head.usage.held > 0;
        self.register(tenant, name, spec, fs, Label::new("create", "")).await
    }

    /// The files of a sandbox that is yet to be made.
    pub(crate) fn blank(&self, tenant: &Tenant, mount: Option<Mount>) -> Result<Fs> {
        Ok(Fs::new(self.spills(tenant), self.mounted(tenant, mount)?, Head::default(), true))
    }

    /// Fails early, before the work of filling a sandbox, if its name can't be had.
    pub(crate) async fn check_new(&self, tenant: &Tenant, spec: &SandboxSpec) -> Result<()> {
        let Some(name) = &spec.name else { return Ok(()) };
        check_name("sandbox", name)?;
        match self.find(tenant, name).await? {
            Some(_) => Err(Error::AlreadyExists(name.clone())),
            None => Ok(()),
        }
    }

    /// Makes a sandbox that starts as `fs`.
    pub(crate) async fn create_from(
        &self,
        tenant: &Tenant,
        spec: &SandboxSpec,
        fs: Fs,
        label: Label,
    ) -> Result<Sandbox> {
        self.handle(tenant, self.register(tenant, &spec.new_name(), spec, fs, label).await?)
    }

    /// Makes a sandbox whose first revision is `fs`.
    async fn register(
        &self,
        tenant: &Tenant,
        name: &str,
        spec: &SandboxSpec,
        mut fs: Fs,
        label: Label,
    ) -> Result<Listed> {
        check_name("sandbox", name)?;
        if let Some(bad) = spec.env.iter().find(|(key, value)| {
            key.is_empty() || key.contains(['=', '\0']) || value.contains('\0')
        }) {
            return Err(Error::Invalid(format!(
                "the variable `{}` needs a name without `=`, and no NUL character",
                bad.0
            )));
        }
        let listed = Listed {
            id: 0,
            name: name.into(),
            project: spec.project(),
            env: spec.env.clone(),
            mount: spec.mount.clone(),
            used_at: now_ms(),
            retention: self.0.storage.settings.retention.or(Retention::DEFAULT),
        };
        if let Some(remote) = self.0.storage.remote_of(tenant) {
            let id = remote
                .add_sandbox((tenant, name), (spec.project(), spec.env.clone()), fs, label)
                .await?;
            return Ok(Listed { id, ..listed });
        }
        let tenant = tenant.clone();
        off_executor(async move {
            let batch = fs.objects.seal(vec![&mut fs.head.table]).await?;
            fs.objects.storage.db.write(|conn| {
                let id = listed.insert(conn, &tenant)?;
                fs.objects.save(conn, &batch)?;
                StoredRevision { sandbox: id, number: 0, head: fs.head.clone() }
                    .insert(conn, &label, None)?;
                Ok(Listed { id, ..listed })
            })
        })
        .await
    }

    /// Checks that an existing sandbox is what `spec` asks for. The mode is the handle's alone.
    async fn reopen(&self, tenant: &Tenant, listed: Listed, spec: &SandboxSpec) -> Result<Sandbox> {
        let name = listed.name.clone();
        let other = |what: String| {
            Error::Invalid(format!("the sandbox `{name}` {what}; name another with --sandbox"))
        };
        if spec.project.as_ref().is_some_and(|project| *project != listed.project) {
            return Err(other(format!("belongs to the project `{}` for good", listed.project)));
        }
        let mount = match (&listed.mount, &spec.mount) {
            (_, None) => return self.remembered(tenant, listed),
            (Some(old), Some(new)) if old.dir == new.dir => new.clone(),
            (Some(old), _) => return Err(other(format!("is for {}", old.dir.display()))),
            (None, _) => return Err(other("was made without a mount".into())),
        };
        let writes_through = mount.mode == MountMode::ReadWrite;
        let sandbox = self.handle(tenant, Listed { mount: Some(mount), ..listed })?;
        let head = sandbox.latest().await?.head;
        if writes_through && head.usage.held > 0 && !head.unapplied {
            return Err(mode_is_fixed(&name, head.usage.held));
        }
        Ok(sandbox)
    }

    fn mounted(&self, tenant: &Tenant, mount: Option<Mount>) -> Result<Option<Arc<Mounted>>> {
        let (names, settings) = (&self.0.names, &self.0.storage.settings);
        let mounted = |mount: Mount| {
            let guard = match tenant.is_of_backends() {
                true => Guard::for_own(&mount.dir, Arc::clone(names), settings),
                false => Guard::new(&mount.dir, Arc::clone(names), settings),
            };
            guard.map(|guard| Mounted::new(mount, guard))
        };
        Ok(mount.map(mounted).transpose()?.map(Arc::new))
    }

    fn handle(&self, tenant: &Tenant, listed: Listed) -> Result<Sandbox> {
        let Listed { id, name, project, env, mount, used_at, retention } = listed;
        let inner = Inner {
            state: self.clone(),
            latest: Default::default(),
            id,
            tenant: tenant.clone(),
            name,
            project: project.into(),
            env,
            mounted: self.mounted(tenant, mount)?,
            used_at: used_at.into(),
            retention: retention.into(),
        };
        Ok(Sandbox(Arc::new(inner), Client::Own(Arc::default())))
    }
}

/// Deals with what has happened since a sandbox was last open: a crash in the middle of a landing,
/// or the user making a held change themselves. Under `:rw`, also writes a new one's first files.
async fn settled(sandbox: Sandbox) -> Result<Sandbox> {
    let Some(mode) = sandbox.mount().map(|mount| mount.mode) else { return Ok(sandbox) };
    let head = sandbox.latest().await?.head;
    if head.usage.held > 0 || Manifest::exists(sandbox.storage(), sandbox.0.id) {
        sandbox.catch_up(MAX_CHECKED).await?;
    }
    if mode == MountMode::ReadWrite
        && head.unapplied
        && let Err(error) = sandbox.begin_write(Arc::default()).await
    {
        tracing::warn!("{error}");
    }
    Ok(sandbox)
}
