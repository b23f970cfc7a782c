//! Which sandbox, in which mode, a mount stands for. No open changes the mode that is stored.

use std::sync::atomic::Ordering;

use super::Listed;
use crate::{
    Mount, MountMode, Result, Sandbox, SandboxSpec, State, Tenant, revision::StoredRevision,
};

impl State {
    /// The sandbox that `spec` opens, in the mode that it asks for. Without a name, and without a
    /// sandbox for that mode yet, it is the directory's first.
    pub async fn get_as(&self, tenant: &Tenant, spec: &SandboxSpec) -> Result<Sandbox> {
        let found = match self.find(tenant, &self.name_for(tenant, spec).await?).await? {
            Some(listed) => self.remembered(tenant, listed)?,
            None => self.get(tenant, &spec.name()).await?,
        };
        match &spec.mount {
            Some(mount) => found.in_mode(mount.mode),
            None => Ok(found),
        }
    }

    /// A directory has a sandbox for each mode, so that one user's held changes are in no other's
    /// way. The first has the plain name, and the others have their mode after it.
    pub(super) async fn name_for(&self, tenant: &Tenant, spec: &SandboxSpec) -> Result<String> {
        let plain = spec.name();
        let (None, Some(Mount { mode, .. })) = (&spec.name, &spec.mount) else { return Ok(plain) };
        let own = format!("{plain}-{mode}");
        let first = self.find(tenant, &plain).await?.and_then(|first| first.mount);
        let is_taken = first.is_some_and(|first| first.mode != *mode);
        Ok(if is_taken || self.find(tenant, &own).await?.is_some() { own } else { plain })
    }

    /// A handle for someone who has asked for no mode. While changes are held for review it is
    /// theirs, so that they can be applied.
    pub(super) fn remembered(&self, tenant: &Tenant, mut listed: Listed) -> Result<Sandbox> {
        if let Some(mount) = listed.mount.as_mut().filter(|mount| mount.mode != MountMode::Held) {
            // A damaged revision is reported by whatever needs it.
            let latest = self.0.storage.db.read(|conn| StoredRevision::latest(conn, listed.id));
            if let Ok(Some(StoredRevision { head, .. })) = latest
                && head.usage.held > 0
                && !head.unapplied
            {
                mount.mode = MountMode::Held;
            }
        }
        self.handle(tenant, listed)
    }
}

impl Sandbox {
    /// The same sandbox and client, with the mount in another mode. No other handle is affected.
    pub fn in_mode(&self, mode: MountMode) -> Result<Self> {
        let Some(mount) = self.mount().filter(|mount| mount.mode != mode) else {
            return Ok(self.clone());
        };
        let listed = Listed {
            id: self.0.id,
            name: self.name().into(),
            project: self.project().into(),
            env: self.env().clone(),
            mount: Some(Mount { mode, ..mount.clone() }),
            used_at: self.0.used_at.load(Ordering::Relaxed),
            retention: *self.0.retention.lock(),
        };
        Ok(Self(self.state().handle(self.tenant(), listed)?.0, self.1.clone()))
    }
}
