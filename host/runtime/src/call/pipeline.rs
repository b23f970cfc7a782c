//! The one way to run something in a sandbox: authorize, begin, run, count, commit.
//!
//! A [`Work`] supplies what differs between a tool call, a command, a file operation and an
//! operation of a store's backend. Calls inside a call share its transaction; see `nested`.

use std::{mem, sync::Arc};

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use toolcell_sandbox::{self as sandbox, CallName, Label, Purpose, Sandbox, Transaction, Usage};
use tracing::{Instrument, Span, field::Empty};

use super::{named, ownership, transaction::LateLock};
use crate::{
    Error, ErrorKind, Remedy, Result,
    call::{Action, CallInfo, Caller, Principal, Services, SharedTransaction, Target, authorize},
    policy::Access,
};

/// Who asks for the work, and where.
pub(super) struct Request<'a> {
    pub(super) services: &'a Arc<Services>,
    pub(super) principal: &'a Principal,
    pub(super) sandbox: &'a Sandbox,
    pub(super) info: &'a Arc<CallInfo>,
    /// Makes the work happen once only.
    pub(super) name: Option<&'a str>,
    /// The work holds one of these permits while it runs.
    pub(super) slots: Option<&'a Semaphore>,
}

impl<'a> Request<'a> {
    /// A request with the name and the slots that the options of `info` have.
    pub(super) fn new(
        services: &'a Arc<Services>,
        principal: &'a Principal,
        sandbox: &'a Sandbox,
        info: &'a Arc<CallInfo>,
    ) -> Self {
        let name = info.options.name.as_deref();
        Self { services, principal, sandbox, info, name, slots: info.options.slots.as_deref() }
    }
}

/// One kind of thing that runs in a transaction. It keeps its own result, for whoever has made it.
pub(super) trait Work: Send {
    /// What the history and the span call it.
    fn name(&self) -> &str;

    /// What the principal must be allowed to do.
    fn action(&self) -> Option<Action<'_>>;

    /// Whether it can reach the stores of the sandbox's project.
    fn uses_stores(&self) -> bool {
        false
    }

    /// Checks the arguments and compiles. This runs before the transaction, so that it keeps
    /// nobody else waiting.
    fn prepare(&mut self) -> BoxFuture<'_, Result<Plan>>;

    /// What the history shows beside the name.
    fn arguments(&self) -> &str;

    /// Runs it, and returns what that adds to the tenant's usage.
    fn run<'a>(&'a mut self, begun: Begun<'a>) -> BoxFuture<'a, Result<Usage>>;

    /// The text of the result. The client is taken to know the files that it shows.
    fn texts(&self) -> Vec<&[u8]> {
        Vec::new()
    }

    /// Passes on what the host has to say. An error fails the work, although it has committed.
    fn note(&mut self, note: Note) -> Result<()>;

    /// Words the failure of its commit.
    fn not_committed(&self, error: Error) -> Error {
        error
    }

    /// `None` if this kind of work can't be named.
    fn as_named(&mut self) -> Option<&mut dyn NamedWork> {
        None
    }
}

/// Work whose result can be stored under a name, and be returned again without running it.
pub(super) trait NamedWork {
    /// All that the result depends on. The same name with another fingerprint is refused.
    fn fingerprint(&self) -> String;
    fn encode_result(&self) -> Vec<u8>;
    fn restore_result(&mut self, stored: &[u8]) -> Result<()>;
}

/// The transaction that some work needs.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) writes: Writes,
    /// What its reads mean for the client. With `None` the work has no client, and sees the
    /// sandbox's own files but no skills, packages or store backends.
    pub(super) purpose: Option<Purpose>,
    /// What is counted once it starts to run.
    pub(super) usage: Usage,
}

/// Whether work needs the sandbox's lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writes {
    No,
    /// It takes the lock when it turns out to need it, and may then have to run a second time.
    Perhaps,
    Yes,
}

impl From<bool> for Writes {
    fn from(writes: bool) -> Self {
        if writes { Self::Yes } else { Self::No }
    }
}

/// What work runs with.
pub(super) struct Begun<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) caller: &'a Caller,
    pub(super) transaction: &'a SharedTransaction,
    pub(super) name: Option<&'a CallName>,
}

/// What the host has to say about work that has succeeded.
pub(super) enum Note {
    /// Something was done to a write, such as merging it with the user's edit.
    Write(String),
    /// How the sandbox differs from its mounted directory.
    Status(String),
    /// The commit stands, but has not all reached a `:rw` directory.
    Unapplied(sandbox::Error),
}

/// Runs `work` as one transaction. `Ok` means that all its writes are committed.
pub(super) async fn run(request: Request<'_>, work: &mut dyn Work) -> Result<()> {
    let principal = request.principal;
    let span = tracing::debug_span!(
        target: "toolcell::call",
        "call",
        name = work.name(),
        id = &*request.info.id,
        sandbox = request.sandbox.name(),
        tenant = principal.tenant.as_str(),
        member = principal.member.as_ref().map(|member| member.name()),
        user = principal.user.as_deref(),
        outcome = Empty,
    );
    in_span(span, steps(&request, work)).await
}

/// Runs `future` in a span, and records there how it has ended.
pub(super) async fn in_span<T>(span: Span, future: impl Future<Output = Result<T>>) -> Result<T> {
    let result = future.instrument(span.clone()).await;
    span.record("outcome", result.as_ref().map_or_else(|error| error.kind().as_str(), |_| "ok"));
    result
}

async fn steps(request: &Request<'_>, work: &mut dyn Work) -> Result<()> {
    let Request { services, principal, sandbox, .. } = *request;

    let action = work.action();
    let target = if work.uses_stores() {
        Target::SandboxAndStores(sandbox)
    } else {
        Target::Sandbox(sandbox)
    };
    let caller = authorize(services, principal, action, target).await?;
    let mut plan = work.prepare().await?;
    // Someone who may only read the sandbox must not keep its writers waiting.
    if caller.file_share < Access::Write {
        plan.writes = Writes::No;
    }

    let name = take_name(request, work).await?;
    let (transaction, ran, _slot) = loop {
        let transaction = begin(request, plan, name.as_ref()).await?;
        if restore(name.as_ref(), work).await? {
            return Ok(());
        }
        let slot = match request.slots {
            Some(slots) => slots.acquire().await.ok(),
            None => None,
        };
        caller.count(services, mem::take(&mut plan.usage));
        let begun =
            Begun { request, caller: &caller, transaction: &transaction, name: name.as_ref() };
        let ran = work.run(begun).await;
        // A guest that is gone may have left a task that waits for the lock, and is being ended.
        transaction.wait_until_idle().await;
        if plan.writes != Writes::Perhaps || !request.info.restart.take() {
            let ran = conclude(&transaction, work, ran).await;
            break (transaction, ran, slot);
        }
        plan.writes = Writes::Yes;
    };
    if let Ok(usage) = ran {
        caller.count(services, usage);
    }

    let texts = work.texts();
    transaction.borrow()?.remember_reads(&texts).await?;
    // A failure that the tool itself reports is its outcome. After any other, it may run again.
    if let (Err(error), Some(name)) = (&ran, &name)
        && error.kind() == ErrorKind::Tool
    {
        name.finish(named::encode_failure(error)).await?;
    }
    ran?;

    reconcile(&transaction, work).await?;
    if name.is_some() || transaction.borrow()?.is_dirty() {
        Box::pin(commit(request, transaction.take_back()?, name, work)).await?;
    }
    Ok(())
}

/// Carries out the writes that are still pending. A failure of the transaction counts, whatever the
/// guests have made of it.
async fn conclude(
    transaction: &SharedTransaction,
    work: &mut dyn Work,
    ran: Result<Usage>,
) -> Result<Usage> {
    match (ran, transaction.failure()) {
        (Err(error), Some(failure)) if error.kind() != failure.kind() => {
            Err(work.not_committed(failure.clone()))
        }
        (Err(error), _) => Err(error),
        (Ok(usage), _) => match transaction.finish().await {
            Ok(()) => Ok(usage),
            Err(error) => Err(work.not_committed(error)),
        },
    }
}

/// Starts an attempt at a named call. Other attempts in this process wait until it ends.
async fn take_name(request: &Request<'_>, work: &mut dyn Work) -> Result<Option<CallName>> {
    let Some(name) = request.name else { return Ok(None) };
    let Some(fingerprint) = work.as_named().map(|work| work.fingerprint()) else { return Ok(None) };
    let Request { services, principal, sandbox, .. } = *request;
    let name = ownership::stored_call_name(services, principal, sandbox, name).await?;
    let work_name = work.name();
    Ok(Some(sandbox.name_call(&name, work_name, &fingerprint).await?))
}

/// Gives `work` the result that an earlier call of its name has left. Returns whether there is one.
async fn restore(name: Option<&CallName>, work: &mut dyn Work) -> Result<bool> {
    let Some(name) = name else { return Ok(false) };
    match (named::finished(name.recorded().await?)?, work.as_named()) {
        (Some(stored), Some(work)) => work.restore_result(&stored).map(|()| true),
        _ => Ok(false),
    }
}

async fn begin(
    request: &Request<'_>,
    plan: Plan,
    name: Option<&CallName>,
) -> Result<SharedTransaction> {
    let Request { services, principal, sandbox, info, .. } = *request;
    let mut mounts = None;
    if plan.purpose.is_some() {
        let mounts = mounts.insert(services.skills_in(sandbox).await?.mounts);
        for (at, dir) in &info.options.read_only_mounts {
            Arc::make_mut(mounts).add_own_dir(sandbox, at, dir)?;
        }
    }
    let task = Arc::clone(&info.task);
    let mut late_lock = None;
    let mut transaction = match plan.writes {
        Writes::No => sandbox.begin_read(task).await?,
        Writes::Yes => sandbox.begin_write_as(name, task).await?,
        Writes::Perhaps => {
            late_lock =
                Some(LateLock::new(sandbox.clone(), name.cloned(), Arc::clone(info)).into());
            sandbox.begin_optimistic(task).await?
        }
    };
    if let (Some(mounts), Some(purpose)) = (mounts, plan.purpose) {
        transaction.fs.show(mounts);
        services.connect_stores(&mut transaction.stores, &principal.tenant, info);
        let client = info.options.session.as_deref().map(client_of_session);
        sandbox.watch(&mut transaction, client.as_deref(), purpose);
    }
    Ok(SharedTransaction::new(transaction, late_lock))
}

/// The name under which a session's reads are remembered.
pub(crate) fn client_of_session(session: &str) -> String {
    format!("session {session}")
}

/// Merges writes with what the user has changed since the client read those files, and says where
/// the work has seen another version than the mounted directory has.
async fn reconcile(transaction: &SharedTransaction, work: &mut dyn Work) -> Result<()> {
    let mut transaction = transaction.borrow()?;
    transaction.fs.confine(None);
    if transaction.may_write() {
        let texts = work.texts();
        let merged = transaction.rebase(&texts).await;
        for note in merged.map_err(|error| work.not_committed(error.into()))? {
            work.note(Note::Write(note))?;
        }
    }
    if let Some(paths) = transaction.fs.stale_reads() {
        work.note(Note::Status(format!(
            "The host's copy of {paths} has changed since the sandbox changed it. You are seeing the sandbox's; \
             the two are merged when the user applies your changes."
        )))?;
    }
    Ok(())
}

async fn commit(
    request: &Request<'_>,
    transaction: Transaction,
    name: Option<CallName>,
    work: &mut dyn Work,
) -> Result<()> {
    if transaction.holds_changes() {
        let apply = Remedy::Apply { sandbox: request.sandbox.name().into() };
        let how = request.services.hints.command_for(&apply);
        work.note(Note::Status(format!(
            "The change is held in the sandbox: these tools see it, but programs on the host won't until the user {}.",
            how.map_or_else(|| "applies it".into(), |command| format!("runs `{command}`"))
        )))?;
    }
    let outcome = name.clone().and_then(|name| Some((name, work.as_named()?.encode_result())));
    let label = Label::new(work.name(), work.arguments());
    let committed = match transaction.commit(label, outcome).await {
        Ok(committed) => committed,
        Err(error) => {
            // Another process may have finished a call of the same name first.
            let is_done = restore(name.as_ref(), work).await?;
            return if is_done { Ok(()) } else { Err(work.not_committed(error.into())) };
        }
    };
    committed.check_none_dropped()?;
    for note in committed.notes {
        work.note(Note::Write(note))?;
    }
    committed.unapplied.map_or(Ok(()), |cause| work.note(Note::Unapplied(cause)))
}
