//! Making, finding and listing sandboxes.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::{Connection, Row, params};

use crate::{
    Error, Fs, Label, Mount, MountMode, Result, Sandbox, SandboxSpec, State, Tenant,
    fs::{Guard, Mounted},
    path::{from_host, to_host},
    remote::sandboxes::Top,
    revision::{Head, StoredRevision},
    sandbox::{Inner, mode_is_fixed},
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
}

const SELECT: &str =
    "SELECT id, name, project, env, mount_dir, mount_alias, mount_mode, used_at FROM sandboxes";

impl Listed {
    fn of(name: String, Top { id, project, env, used_at, .. }: Top) -> Self {
        Self { id, name, project, env, mount: None, used_at }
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
        Ok(Self { id: row.get(0)?, project: row.get(2)?, name, env, mount, used_at: row.get(7)? })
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
        let sql = "INSERT INTO sandboxes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)";
        Ok(conn.prepare_cached(sql)?.insert(params![
            tenant.as_str(),
            self.name,
            self.project,
            serde_json::json!(self.env).to_string(),
            mount.map(|mount| from_host(mount.dir.as_os_str())),
            mount.map(|mount| from_host(mount.alias.as_os_str())),
            mount.map(|mount| mount.mode.to_string()),
            self.used_at,
        ])?)
    }
}

impl State {
    /// The sandbox of that name, with the mount that it remembers.
    pub async fn get(&self, tenant: &Tenant, name: &str) -> Result<Sandbox> {
        let listed = self.find(tenant, name).await?;
        self.handle(tenant, listed.ok_or_else(|| Error::NoSandbox(name.into()))?)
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
        all.into_iter().map(|listed| self.handle(tenant, listed)).collect()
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
        let name = match if_exists {
            IfExists::Fail => spec.new_name(),
            IfExists::Open => spec.name(),
        };
        let find = || self.find(tenant, &name);
        let listed = match (if_exists, find().await?) {
            (IfExists::Open, Some(listed)) => self.reopen(listed, &spec).await?,
            (IfExists::Fail, Some(_)) => return Err(Error::AlreadyExists(name)),
            (_, None) => match self.make(tenant, &name, &spec).await {
                Err(Error::AlreadyExists(_)) if if_exists == IfExists::Open => {
                    self.reopen(find().await?.ok_or_else(|| Error::NoSandbox(name.clone()))?, &spec)
                        .await?
                }
                made => made?,
            },
        };
        let sandbox = self.handle(tenant, listed)?;
        if sandbox.mount().is_some() && sandbox.latest().await?.head.unapplied {
            // Initial files, or an apply that a crash cut short. If it can't be finished now,
            // the next write says why.
            let finish = async {
                sandbox
                    .begin_write(Arc::default())
                    .await?
                    .commit(Label::new("apply", ""), None)
                    .await
            };
            if let Err(error) = finish.await {
                tracing::warn!("{error}");
            }
        }
        Ok(sandbox)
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

    /// Checks that an existing sandbox is what `spec` asks for, and takes on its mount's mode.
    async fn reopen(&self, listed: Listed, spec: &SandboxSpec) -> Result<Listed> {
        let name = listed.name.clone();
        let other = |what: String| {
            Error::Invalid(format!("the sandbox `{name}` {what}; name another with --sandbox"))
        };
        if spec.project.as_ref().is_some_and(|project| *project != listed.project) {
            return Err(other(format!("belongs to the project `{}` for good", listed.project)));
        }
        let (old, new) = match (&listed.mount, &spec.mount) {
            (old, new) if new.is_none() || old == new => return Ok(listed),
            (Some(old), Some(new)) if old.dir == new.dir => (old.clone(), new.clone()),
            (Some(old), _) => return Err(other(format!("is for {}", old.dir.display()))),
            (None, _) => return Err(other("was made without a mount".into())),
        };
        let (id, alias, mode) = (listed.id, from_host(new.alias.as_os_str()), new.mode);
        let update = move |conn: &Connection| {
            let held = StoredRevision::latest(conn, id)?.map_or(0, |latest| latest.head.usage.held);
            if old.mode != mode && held > 0 {
                return Err(mode_is_fixed(&name, held));
            }
            let sql = "UPDATE sandboxes SET mount_alias = ?, mount_mode = ? WHERE id = ?";
            Ok(conn.execute(sql, params![alias, mode.to_string(), id])?)
        };
        self.0.storage.write(update).await?;
        Ok(Listed { mount: Some(new), ..listed })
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
        let Listed { id, name, project, env, mount, used_at } = listed;
        Ok(Sandbox(Arc::new(Inner {
            state: self.clone(),
            latest: Default::default(),
            id,
            tenant: tenant.clone(),
            name,
            project: project.into(),
            env,
            mounted: self.mounted(tenant, mount)?,
            used_at: used_at.into(),
        })))
    }
}
