//! Copying a session, with its sandbox, as they were at the end of a turn.

use toolcell::{Error, ErrorKind, Result, Sandbox};

use super::{Session, access::check_new_id};
use crate::{
    run::SessionHandle,
    thread::{Entry, Header, SandboxChoice, Thread, TimedEntry},
    util::{invalid, now, random_name},
};

/// The part of a session that a fork copies.
struct Prefix {
    entries: Vec<TimedEntry>,
    /// The last turn in `entries`.
    turn: u64,
    /// The sandbox's revision after that turn, unless the fork takes the newest.
    revision: Option<u64>,
}

pub(super) async fn fork(
    Session { caller, services, handle: original }: &Session,
    id: &str,
    turn: Option<u64>,
) -> Result<SessionHandle> {
    check_new_id(caller, id)?;
    let log = services.log(id)?;
    if log.length().await.is_ok() {
        return Err(log.already_exists());
    }
    let Prefix { mut entries, turn, revision } = prefix(original, turn).await?;
    // The tenant's copy of a user's session must not become visible to all other users.
    let owner = match caller.user() {
        Some(_) => caller.clone(),
        None => services.host_of_owner(original).await?,
    };
    let mut header = Header {
        time: now(),
        uid: random_name(),
        parent: None,
        owner: owner.user().map(String::from),
        ..Header::clone(&original.header)
    };
    if let SandboxChoice::Own { fork_of, .. } = &mut header.sandbox {
        *fork_of = None;
    }
    let copy = match original.sandbox_on(&owner).await? {
        Some(sandbox) if header.sandbox.is_given() => {
            let copy = fork_sandbox(&sandbox, id, revision, turn).await?;
            header.sandbox = SandboxChoice::given(&copy).await?;
            sandbox.copy_reads(original.id(), &copy, id, revision).await?;
            Some(copy)
        }
        Some(sandbox) => {
            Some(fork_sandbox(&sandbox, &header.sandbox_name(), revision, turn).await?)
        }
        None => None,
    };
    let forked = Entry::Forked { from: original.id().into(), turn };
    entries.push(TimedEntry { time: now(), entry: forked });
    if let Err(error) = log.create(&header, &entries).await {
        if let Some(copy) = copy {
            copy.remove().await?;
        }
        return Err(error);
    }
    Ok(services.handle(log, header))
}

/// Finds the end of the `wanted` turn, or else of the last turn whose calls all have results.
async fn prefix(session: &SessionHandle, wanted: Option<u64>) -> Result<Prefix> {
    let mut entries = session.log.read_from(1).await?;
    let first_revision = match session.header.sandbox {
        SandboxChoice::Given { revision, .. } => revision,
        SandboxChoice::Own { .. } => 0,
    };
    let mut thread = Thread::new(&session.header);
    let mut count = 0;
    let mut turn = 0;
    let mut revision = first_revision;
    let mut is_reached = wanted == Some(0);
    // If this session is itself a fork: its original, and the last turn that was copied.
    let mut inherited = None;
    for (index, timed) in entries.iter().enumerate() {
        if let Entry::Forked { from, turn } = &timed.entry {
            inherited = Some((from.clone(), *turn));
            // The revisions so far are those of another sandbox.
            thread.revision = None;
        }
        thread.apply(timed.clone());
        if !is_reached && !thread.machine.has_open_calls() {
            count = index + 1;
            turn = thread.turn;
            revision = thread.revision.unwrap_or(first_revision);
            is_reached = wanted == Some(turn);
        }
    }
    if let Some(wanted) = wanted
        && !is_reached
    {
        let id = session.id();
        return Err(invalid(format!(
            "the session `{id}` has {turn} whole turn(s), so it can't be forked at turn {wanted}"
        )));
    }
    if let Some((from, last_copied)) = inherited {
        if turn < last_copied {
            return Err(invalid(format!(
                "turn {turn} was copied from the session `{from}`, which has its files; fork that one"
            )));
        }
        if turn == last_copied {
            revision = first_revision;
        }
    }
    entries.truncate(count);
    let takes_newest = wanted.is_none() && thread.machine.is_idle();
    Ok(Prefix { entries, turn, revision: (!takes_newest).then_some(revision) })
}

async fn fork_sandbox(
    sandbox: &Sandbox,
    name: &str,
    revision: Option<u64>,
    turn: u64,
) -> Result<Sandbox> {
    let Some(revision) = revision else { return sandbox.fork(name).await };
    match sandbox.fork_at(name, revision).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let why = format!(
                "the files of turn {turn} are gone: {error}. `keep_revisions` and `keep_for` under [sandbox] say how long they last"
            );
            Err(Error::new(ErrorKind::NotFound, why))
        }
        forked => forked,
    }
}
