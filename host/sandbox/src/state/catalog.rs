//! Making, finding and opening sandboxes.

use std::sync::Arc;

use super::spec::SandboxSpec;
use crate::{
    Error, Result,
    archive::{Import, copy_workspace, unpack},
    fs::Fs,
    mount::{Mount, MountMode},
    sandbox::{Sandbox, Shared, catch_up_on_open},
    storage::{Label, SandboxRecord, Storage, StoredSandbox, run_to_end},
    tenant::{Tenant, check_name},
    tree::Head,
    util::{blocking, off_executor},
};

/// What to do when a sandbox of that name is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Opens it. Without a name, it is the one of [`SandboxSpec::name`].
    Open,
    /// Fails. Without a name, a random one is picked.
    Fail,
}

pub(super) async fn get(shared: &Arc<Shared>, tenant: &Tenant, name: &str) -> Result<Sandbox> {
    match shared.storage.find_sandbox(tenant, name).await? {
        Some(stored) => in_stored_mode(shared, tenant, stored).await,
        None => Err(Error::NoSandbox(name.into())),
    }
}

pub(super) async fn find(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    spec: &SandboxSpec,
) -> Result<Option<Sandbox>> {
    let name = name_for(&*shared.storage, tenant, spec).await?;
    let Some(stored) = shared.storage.find_sandbox(tenant, &name).await? else { return Ok(None) };
    in_stored_mode(shared, tenant, stored).await.map(Some)
}

pub(super) async fn get_as(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    spec: &SandboxSpec,
) -> Result<Sandbox> {
    let found = match find(shared, tenant, spec).await? {
        Some(found) => found,
        None => get(shared, tenant, &spec.name()).await?,
    };
    match &spec.mount {
        Some(mount) => found.in_mode(mount.mode),
        None => Ok(found),
    }
}

pub(super) async fn list(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    after: &str,
    limit: u32,
) -> Result<Vec<Sandbox>> {
    let mut sandboxes = Vec::new();
    for stored in shared.storage.list_sandboxes(tenant, after, limit).await? {
        sandboxes.push(in_stored_mode(shared, tenant, stored).await?);
    }
    Ok(sandboxes)
}

pub(super) async fn create(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    spec: SandboxSpec,
    if_exists: IfExists,
) -> Result<Sandbox> {
    if let Some(mount) = &spec.mount
        && shared.storage.is_shared()
    {
        return Err(Error::MountNotShared { dir: mount.alias.clone() });
    }
    let sandbox = match if_exists {
        IfExists::Fail => {
            let name = spec.new_name();
            check_name_is_free(&*shared.storage, tenant, &name).await?;
            make(shared, tenant, name, &spec).await?
        }
        IfExists::Open => open_or_make(shared, tenant, &spec).await?,
    };
    catch_up_on_open(&sandbox).await?;
    Ok(sandbox)
}

/// It loops because another process may make the sandbox first, and in another mode.
async fn open_or_make(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    spec: &SandboxSpec,
) -> Result<Sandbox> {
    let storage = &*shared.storage;
    loop {
        let name = name_for(storage, tenant, spec).await?;
        if let Some(stored) = storage.find_sandbox(tenant, &name).await? {
            if name_for(storage, tenant, spec).await? == name {
                return reopen(shared, tenant, stored, spec).await;
            }
            continue;
        }
        match make(shared, tenant, name.clone(), spec).await {
            Err(Error::AlreadyExists(taken)) if taken == name => {}
            made => return made,
        }
    }
}

async fn make(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    name: String,
    spec: &SandboxSpec,
) -> Result<Sandbox> {
    let mut fs = shared.blank_fs(tenant, spec.mount.clone())?;
    add_files(&mut fs, spec).await?;
    fs.head.unapplied = fs.has_unapplied();
    store(shared, tenant, spec.record(name), fs, "create").await
}

pub(super) async fn import(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    mut spec: SandboxSpec,
    from: Import,
) -> Result<Sandbox> {
    if spec.mount.is_some() {
        return Err(Error::Invalid(
            "an imported sandbox has files of its own, and no mount".into(),
        ));
    }
    // An import can take long, so a name that can't be had is refused first.
    if let Some(name) = &spec.name {
        check_name("sandbox", name)?;
        check_name_is_free(&*shared.storage, tenant, name).await?;
    }
    let mut fs = shared.blank_fs(tenant, None)?;
    match from {
        Import::Tar(input) => {
            // A tar's reader can't move between threads, so the future is made where it runs.
            let runtime = tokio::runtime::Handle::current();
            let env;
            (env, fs) =
                blocking(move || Ok((runtime.block_on(unpack(&mut fs, input))?, fs))).await?;
            spec.env = env.into_iter().chain(spec.env).collect();
        }
        Import::Dir(dir) => {
            let mut source =
                shared.blank_fs(tenant, Some(Mount::new(&dir, MountMode::ReadOnly)?))?;
            fs = off_executor(async move {
                copy_workspace(&mut source, &mut fs).await?;
                Ok(fs)
            })
            .await?;
        }
    }
    add_files(&mut fs, &spec).await?;
    store(shared, tenant, spec.record(spec.new_name()), fs, "import").await
}

async fn add_files(fs: &mut Fs, spec: &SandboxSpec) -> Result<()> {
    for (path, bytes) in &spec.files {
        fs.write_with_parents(path, bytes.clone()).await?;
    }
    Ok(())
}

async fn store(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    record: SandboxRecord,
    mut fs: Fs,
    action: &str,
) -> Result<Sandbox> {
    let label = Label::new(action, "");
    let task_shared = Arc::clone(shared);
    let tenant = tenant.clone();
    let work = async move { task_shared.store_sandbox(&tenant, record, &mut fs, label).await };
    run_to_end(&*shared.storage, Box::pin(work)).await
}

async fn check_name_is_free(storage: &dyn Storage, tenant: &Tenant, name: &str) -> Result<()> {
    match storage.find_sandbox(tenant, name).await? {
        Some(_) => Err(Error::AlreadyExists(name.into())),
        None => Ok(()),
    }
}

/// Checks that an existing sandbox is what `spec` asks for. The handle gets the mode of `spec`, and
/// the stored mode stays as it is.
async fn reopen(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    stored: Arc<dyn StoredSandbox>,
    spec: &SandboxSpec,
) -> Result<Sandbox> {
    let record = stored.record();
    let mismatch = |why: String| Error::SandboxMismatch { sandbox: record.name.clone(), why };
    if spec.project.as_deref().is_some_and(|project| project != &*record.project) {
        return Err(mismatch(format!("belongs to the project `{}` for good", record.project)));
    }
    let mount = match (&record.mount, &spec.mount) {
        (_, None) => return in_stored_mode(shared, tenant, stored).await,
        (Some(old), Some(new)) if old.dir == new.dir => new,
        (Some(old), Some(_)) => return Err(mismatch(format!("is for {}", old.dir.display()))),
        (None, Some(_)) => return Err(mismatch("was made without a mount".into())),
    };
    let sandbox = Sandbox::new(shared, tenant, stored, Some(mount.clone()))?;
    let head = sandbox.stored().latest().await?.head;
    if mount.mode == MountMode::ReadWrite && is_held_for_review(&head) {
        return Err(Error::HeldInOtherMode {
            sandbox: sandbox.name().into(),
            held: head.usage.held,
        });
    }
    Ok(sandbox)
}

/// The name of the sandbox that `spec` stands for.
///
/// A directory has a sandbox for each mode, so that changes held in one mode don't block another.
/// The first of them has the plain name, and the others have their mode after it.
async fn name_for(storage: &dyn Storage, tenant: &Tenant, spec: &SandboxSpec) -> Result<String> {
    let plain = spec.name();
    let (None, Some(Mount { mode, .. })) = (&spec.name, &spec.mount) else { return Ok(plain) };
    let with_mode = format!("{plain}-{mode}");
    let first = storage.find_sandbox(tenant, &plain).await?;
    let first_mode = first.and_then(|first| Some(first.record().mount.as_ref()?.mode));
    let is_taken = first_mode.is_some_and(|first_mode| first_mode != *mode);
    if is_taken || storage.find_sandbox(tenant, &with_mode).await?.is_some() {
        return Ok(with_mode);
    }
    Ok(plain)
}

/// A handle for someone who has asked for no mode. It gets the stored mode, except that it is
/// `held` while changes await review, so that they can be applied.
async fn in_stored_mode(
    shared: &Arc<Shared>,
    tenant: &Tenant,
    stored: Arc<dyn StoredSandbox>,
) -> Result<Sandbox> {
    let mut mount = stored.record().mount.clone();
    if let Some(mount) = &mut mount
        && mount.mode != MountMode::Held
        // A damaged revision is reported by whatever needs it.
        && let Ok(latest) = stored.latest().await
        && is_held_for_review(&latest.head)
    {
        mount.mode = MountMode::Held;
    }
    Sandbox::new(shared, tenant, stored, mount)
}

fn is_held_for_review(head: &Head) -> bool {
    head.usage.held > 0 && !head.unapplied
}
