//! Sending a message to a session.

use std::sync::Arc;

use toolcell::{Member, Result};

use super::Session;
use crate::{
    run::SessionHandle,
    thread::{Entry, SentMessage, Thread},
    util::invalid,
};

/// A message to a session. Text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Input {
    pub(super) sent: SentMessage,
    attachments: Vec<String>,
}

impl Input {
    /// Makes a message. Its text may be blank only if it gets an attachment.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            sent: SentMessage { text: text.into(), ..SentMessage::default() },
            attachments: Vec::new(),
        }
    }

    /// Its sender. The turns that answer it have exactly these rights, which are saved with it,
    /// unless someone else [resumes](crate::Run::resumed_by) them. A handle that has a member
    /// always sends as that member.
    pub fn member(mut self, member: impl Into<Arc<Member>>) -> Self {
        self.sent.member = Some(member.into());
        self
    }

    /// The model for the turns that answer it.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.sent.model = Some(model.into());
        self
    }

    /// Adds an attachment of the same member and of the session's conversation, which from then
    /// on belongs to this session alone.
    pub fn attach(mut self, id: impl Into<String>) -> Self {
        self.attachments.push(id.into());
        self
    }

    /// Makes it arrive only once, however often it is sent. A session remembers its last 1,000
    /// keys, and refuses a different message that reuses one of them.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.sent.key = Some(key.into());
        self
    }
}

impl<T: Into<String>> From<T> for Input {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

/// Saves a message and wakes the run. Returns false if its key has arrived before.
pub(super) async fn send(
    Session { caller, services, handle: session }: &Session,
    Input { mut sent, attachments }: Input,
) -> Result<bool> {
    if let Some(member) = caller.member() {
        sent.member = Some(Arc::clone(member));
    }
    if has_arrived(session, &sent, &attachments).await? {
        return Ok(false);
    }
    if sent.text.trim().is_empty() && attachments.is_empty() {
        return Err(invalid("the message is blank; give it text or an attachment"));
    }
    if let Some(model) = &sent.model {
        services.check_model(&session.header.agent, Some(model))?;
    }
    if !attachments.is_empty() {
        let reader = session.reader(sent.member.as_deref());
        sent.attachments = services.attachments.bind(caller, reader, attachments).await?;
    }
    let Some(key) = &sent.key else {
        let length = session.append(Entry::Message(sent)).await?;
        session.wake(length).await?;
        return Ok(true);
    };
    let unless_known = |thread: &Thread| {
        let is_new = thread.keys.iter().all(|(known, _)| known != key);
        Ok(is_new.then(|| Entry::Message(sent.clone())))
    };
    Ok(session.append_if(&unless_known).await?.is_some())
}

async fn has_arrived(
    session: &SessionHandle,
    sent: &SentMessage,
    attachments: &[String],
) -> Result<bool> {
    let Some(key) = &sent.key else { return Ok(false) };
    let cursor = session.load().await?;
    let Some((_, fingerprint)) = cursor.thread.keys.iter().find(|(known, _)| known == key) else {
        return Ok(false);
    };
    if *fingerprint != sent.fingerprint(attachments) {
        return Err(invalid("this key was given to another message; use a new one"));
    }
    // The first attempt may have saved the message and then failed to wake the run.
    session.wake(cursor.length).await?;
    Ok(true)
}
