//! Finds or makes the sandbox and the session of a chat, and stops a chat's turn.

use toolcell::{ErrorKind, Host, Result, Sandbox};
use toolcell_agent::Session;

use crate::{bot::Bot, config::AGENT, state::conversation::ChatQueue};

/// Returns the user who is to own a chat's sandbox and sessions. A private chat's are its member's,
/// and a group's have no owner, since all of its members share them.
async fn owner_of(bot: &Bot, queue: ChatQueue) -> Result<Option<String>> {
    if !queue.is_private() {
        return Ok(None);
    }
    Ok(bot.team.paired_with(queue.chat).await?.map(|paired| paired.member))
}

fn acting_for(host: &Host, user: Option<&str>) -> Result<Host> {
    match user {
        Some(user) => host.as_user(user),
        None => Ok(host.clone()),
    }
}

/// A chat's topics share one sandbox and its stores, which no other chat has.
async fn sandbox_of(bot: &Bot, queue: ChatQueue) -> Result<Sandbox> {
    if let Some(shared) = bot.shared_sandbox.get() {
        return Ok(shared.clone());
    }
    let name = ChatQueue { topic: None, ..queue }.to_string();
    match bot.host.sandbox().name(&name).project(&name).get().await {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        found => return found,
    }
    // A project outlasts its sandbox, and its owner may have been paired under another name since.
    let project_owner = match bot.host.project_ownership(&name).await {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => found?.owner,
    };
    let owner = project_owner.or(owner_of(bot, queue).await?);
    acting_for(&bot.host, owner.as_deref())?.sandbox().name(&name).project(&name).open().await
}

/// Returns the session for a queue's next turn. After an idle time that is a new one. If a
/// compaction is due, the session is asked for one.
pub(crate) async fn current(bot: &Bot, queue: ChatQueue) -> Result<Session> {
    let sandbox = sandbox_of(bot, queue).await?;
    let next = bot.conversations.next_session(queue, sandbox.name(), &bot.settings).await?;
    let session = match bot.sessions.get(&next.id).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create(bot, queue, &next.id, &sandbox).await?
        }
        found => found?,
    };
    if next.needs_compaction {
        session.compact().await?;
    }
    Ok(session)
}

async fn create(bot: &Bot, queue: ChatQueue, id: &str, sandbox: &Sandbox) -> Result<Session> {
    // A session reaches its sandbox as its owner does, so it follows a sandbox that has an owner.
    let owner = match owner_of(bot, queue).await? {
        Some(member) => Some(sandbox.ownership().await?.owner.unwrap_or(member)),
        None => None,
    };
    let sessions = bot.sessions.on(&acting_for(&bot.host, owner.as_deref())?)?;
    let builder = sessions.session(AGENT).id(id).sandbox(sandbox);
    match builder.conversation(queue.to_string()).create().await {
        // A request for the same chat has made it meanwhile.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bot.sessions.get(id).await,
        created => created,
    }
}

/// Cancels a queue's turn, and returns whether there was one.
pub(crate) async fn stop(bot: &Bot, queue: ChatQueue) -> Result<bool> {
    if bot.conversations.stop_preparing(queue) {
        return Ok(true);
    }
    let Some(id) = bot.conversations.running_session(queue) else { return Ok(false) };
    match bot.sessions.get(&id).await {
        Ok(session) => session.cancel().await,
        Err(_) => Ok(false),
    }
}
