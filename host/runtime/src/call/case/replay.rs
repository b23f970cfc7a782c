//! Running a case offline.

use std::sync::Arc;

use toolcell_sandbox::{IfExists, Item, Label, Sandbox, SandboxSpec, Settings, State, StoreEntry};

use super::{Case, CaseFile, Difference, Recording, compare::compare, record::outcome_of};
use crate::{
    Error, ErrorKind, Result,
    call::{Backends, Call, Principal, Services, TenantPolicies, call_tool},
};

/// What came of [replaying](crate::Host::replay) a case.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// How it differs from what the case expects.
    pub differences: Vec<Difference>,
    /// The case as it would be if it expected what happened.
    pub updated: Case,
}

/// Runs a case with the plugins of `services`, in a state that lives in memory.
pub(crate) async fn replay(services: &Services, Case(case_file): &Case) -> Result<Replayed> {
    let services = in_memory(services)?;
    let principal = Principal::default();
    let recording = Recording::new(case_file.clone(), true);
    let sandbox =
        services.state.create(&principal.tenant, SandboxSpec::default(), IfExists::Fail).await?;
    let seeded = seed_sandbox(&sandbox, case_file, recording.start_time()).await;
    seeded.map_err(|error| error.about("the case can't be set up"))?;

    let mut call = Call::from_json(&case_file.tool, case_file.arguments.as_deref().unwrap_or("{}"));
    recording.attach(&mut call.options);
    let result = call_tool(&services, &principal, &sandbox, call).await;
    let log = std::mem::take(&mut *recording.log.lock());
    let actual = outcome_of(&result, log.notes, log.trace.transpose()?.unwrap_or_default());

    let mut differences = Vec::new();
    for request in log.unexpected {
        differences.push(Difference::new("a request", "none", request));
    }
    for unused in log.exchanges {
        let request = format!("{} {}", unused.method.as_deref().unwrap_or("GET"), unused.url);
        differences.push(Difference::new("a request", request, "none"));
    }
    differences.extend(compare(&case_file.expect, &actual, result.as_ref().err()));
    Ok(Replayed { differences, updated: Case(CaseFile { expect: actual, ..case_file.clone() }) })
}

/// The same plugins and limits over an empty state, and with no backends.
fn in_memory(real: &Services) -> Result<Arc<Services>> {
    let settings = Settings { limits: real.limits().for_state(), ..Settings::default() };
    Ok(Arc::new(Services {
        state: State::open(None, settings)?,
        state_dir: None,
        runner: real.runner.clone(),
        network: Arc::clone(&real.network),
        backends: Backends::default(),
        registry: Arc::clone(&real.registry),
        commands: real.commands.clone(),
        command_names: Arc::clone(&real.command_names),
        tenant_policies: TenantPolicies::default(),
        skills: real.skills.clone(),
        sandbox_skill_dirs: Vec::new(),
        hints: real.hints,
    }))
}

async fn seed_sandbox(sandbox: &Sandbox, case_file: &CaseFile, now: u64) -> Result<()> {
    let deleted = |name| {
        Error::new(ErrorKind::Invalid, format!("`{name}` can be `deleted` only under [expect]"))
    };
    let mut transaction = sandbox.begin_write(Arc::default()).await?;
    for (path, file) in &case_file.files {
        let fs = &mut transaction.fs;
        match file.0.clone().ok_or_else(|| deleted(path))? {
            Item::Directory => fs.mkdir(path, true).await?,
            Item::File { bytes, mode } => {
                fs.write_with_parents(path, bytes.into()).await?;
                fs.set_mtime(path, (now as i64).saturating_mul(1_000_000)).await?;
                fs.chmod(path, mode).await?;
            }
            Item::Symlink(target) => {
                fs.mkdir(path.rsplit_once('/').map_or(".", |(dir, _)| dir), true).await?;
                fs.symlink(&target, path).await?;
            }
        }
    }
    for (store, entries) in &case_file.stores {
        for (key, stored) in entries {
            let own = stored.0.clone();
            let mut entry = StoreEntry::default();
            (entry.key, entry.value) = (key.clone(), own.value.ok_or_else(|| deleted(key))?);
            (entry.version, entry.task_id) =
                (own.version.unwrap_or("1".into()), own.task_id.unwrap_or_default());
            entry.updated_at = own.updated_at.map_or(now, |time| time.0);
            transaction.stores.restore(store, entry)?;
        }
    }
    Ok(transaction.commit(Label::new("case", ""), None).await.map(drop)?)
}
