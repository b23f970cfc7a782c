//! Running a case offline.

use std::sync::Arc;

use toolcell_sandbox::{Item, Label, Settings, State, StoreEntry, Tenant};

use super::{Case, Difference, Outcome, Script, Tape};
use crate::{Call, Error, ErrorKind, Host, Result, Sandbox, host::Shared};

/// What came of [replaying](Host::replay) a case.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// How it differs from what the case expects.
    pub differences: Vec<Difference>,
    /// The case as it would be if it expected what happened.
    pub updated: Case,
}

impl Host {
    /// Runs a case with this host's plugins, in a sandbox and stores that live in memory, and with
    /// no network. The tool gets whatever it requests.
    pub async fn replay(&self, Case(script): &Case) -> Result<Replayed> {
        self.find(&script.tool)?;
        let (host, tape) = (self.in_memory()?, Tape::new(script.clone(), true));
        let sandbox = host.sandbox().create().await?;
        Box::pin(furnish(&sandbox, script, tape.start_time()))
            .await
            .map_err(|error| error.about("the case can't be set up"))?;

        let mut call = Call::from_json(&script.tool, script.arguments.as_deref().unwrap_or("{}"));
        tape.attach(&mut call);
        let result = host.call(&sandbox, call).await;
        let log = std::mem::take(&mut *tape.log.lock());
        let actual = Outcome::of(&result, log.notes, log.trace.transpose()?.unwrap_or_default());

        let mut differences = script.expect.compare(&actual, result.as_ref().err());
        let unexpected =
            log.unexpected.into_iter().map(|request| Difference::new("a request", "none", request));
        let unused = log.exchanges.into_iter().map(|exchange| {
            Difference::new(
                "a request",
                format!("{} {}", exchange.method.as_deref().unwrap_or("GET"), exchange.url),
                "none",
            )
        });
        differences.splice(..0, unexpected.chain(unused));
        Ok(Replayed { differences, updated: Case(Script { expect: actual, ..script.clone() }) })
    }

    /// The same plugins and limits over an empty state, and with no backends.
    fn in_memory(&self) -> Result<Self> {
        let own = &*self.shared;
        let state = State::open(
            None,
            Settings { limits: own.engine.limits().of_state(), ..Settings::default() },
        )?;
        let shared = Shared {
            config_source: Default::default(),
            cluster: None,
            providers: Default::default(),
            telegram: Default::default(),
            state,
            state_dir: None,
            engine: own.engine.clone(),
            network: Arc::clone(&own.network),
            backends: Default::default(),
            tenancies: Default::default(),
            registry: Arc::clone(&own.registry),
            commands: own.commands.clone(),
            skills: own.skills.clone(),
            sandbox_skill_dirs: Vec::new(),
        };
        Ok(Self { shared: shared.into(), tenant: Tenant::default() })
    }
}

async fn furnish(sandbox: &Sandbox, script: &Script, now: u64) -> Result<()> {
    let deleted = |name| {
        Error::new(ErrorKind::Invalid, format!("`{name}` can be `deleted` only under [expect]"))
    };
    let mut transaction = sandbox.inner.begin_write(Arc::default()).await?;
    for (path, file) in &script.files {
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
    for (store, entries) in &script.stores {
        for (key, stored) in entries {
            let (own, mut entry) = (stored.0.clone(), StoreEntry::default());
            (entry.key, entry.value) = (key.clone(), own.value.ok_or_else(|| deleted(key))?);
            (entry.version, entry.task_id) =
                (own.version.unwrap_or("1".into()), own.task_id.unwrap_or_default());
            entry.updated_at = own.updated_at.map_or(now, |time| time.0);
            transaction.stores.restore(store, entry)?;
        }
    }
    Ok(transaction.commit(Label::new("case", ""), None).await.map(drop)?)
}
