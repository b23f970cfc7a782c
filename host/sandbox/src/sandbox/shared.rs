//! What all the handles of one state share.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;

use super::Sandbox;
use crate::{
    Error, Result,
    fs::{Fs, MountRules, Mounted, PathFilter},
    kv::Stores,
    mount::Mount,
    seen::NamedMemories,
    spill::Spills,
    storage::{Label, NewRevision, SandboxRecord, Storage},
    tenant::{Tenant, check_name},
    tree::Head,
    util::Queues,
};

pub(crate) struct Shared {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) rules: MountRules,
    /// This process's attempts at named calls, by tenant and name.
    pub(super) named_calls: Queues<(Tenant, String)>,
    pub(super) memories: NamedMemories,
    /// When a call may next compare each sandbox with its directory, by the sandbox's id.
    pub(super) next_checks: Mutex<HashMap<i64, Instant>>,
}

impl Shared {
    pub(crate) fn new(storage: Arc<dyn Storage>, rules: MountRules) -> Self {
        Self {
            storage,
            rules,
            named_calls: Queues::default(),
            memories: NamedMemories::default(),
            next_checks: Mutex::default(),
        }
    }

    pub(crate) fn spills(&self, tenant: &Tenant) -> Spills {
        Spills::new(Arc::clone(&self.storage), tenant.clone())
    }

    pub(crate) fn stores(&self, tenant: &Tenant, project: Arc<str>, task: Arc<str>) -> Stores {
        Stores::new(Arc::clone(&self.storage), tenant.clone(), project, task)
    }

    pub(super) fn mounted(
        &self,
        tenant: &Tenant,
        mount: Option<Mount>,
    ) -> Result<Option<Arc<Mounted>>> {
        let Some(mount) = mount else { return Ok(None) };
        let filter = if tenant.is_of_backends() {
            PathFilter::for_own(&mount.dir, &self.rules)?
        } else {
            PathFilter::new(&mount.dir, &self.rules)?
        };
        Ok(Some(Arc::new(Mounted::new(mount, filter))))
    }

    /// The files of a sandbox that is yet to be made.
    pub(crate) fn blank_fs(&self, tenant: &Tenant, mount: Option<Mount>) -> Result<Fs> {
        Ok(Fs::new(self.spills(tenant), self.mounted(tenant, mount)?, Head::default(), true))
    }

    /// Stores a new sandbox whose first revision is `fs`. It may block, so it must run on a task
    /// of its own.
    pub(crate) async fn store_sandbox(
        self: &Arc<Self>,
        tenant: &Tenant,
        record: SandboxRecord,
        fs: &mut Fs,
        label: Label,
    ) -> Result<Sandbox> {
        check_name("sandbox", &record.name)?;
        for (name, value) in &record.env {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return Err(Error::Invalid(format!(
                    "the variable `{name}` needs a name without `=`, and no NUL character"
                )));
            }
        }
        let mount = record.mount.clone();
        let objects = fs.objects.seal(vec![&mut fs.head.table]).await?;
        let first = NewRevision { number: 0, label: &label, head: &fs.head, journal: None };
        let stored = self.storage.create_sandbox(tenant, record, first, objects).await?;
        Sandbox::new(self, tenant, stored, mount)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.storage.close();
    }
}
