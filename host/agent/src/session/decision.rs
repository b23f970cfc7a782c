//! Deciding on a call that waits for approval.

use toolcell::{Error, ErrorKind, Member, Result};

use super::Session;
use crate::{
    thread::{Entry, Thread},
    util::invalid,
};

/// The reason to give [`Decision::deny`] when the person who denies a call has given none.
pub const DEFAULT_DENIAL: &str = "the user has said no";

/// The answer to a call that waits, for [`Session::decide`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Decision {
    refusal: Option<String>,
    member: Option<String>,
}

impl Decision {
    /// Lets the call run.
    pub fn approve() -> Self {
        Self { refusal: None, member: None }
    }

    /// Refuses the call. The model is told why.
    pub fn deny(why: impl Into<String>) -> Self {
        Self { refusal: Some(why.into()), member: None }
    }

    /// The name of whoever decides, for the [event](crate::EventKind::Decided). This grants and checks
    /// nothing. A handle that has a user or a member always decides in that name.
    pub fn by(mut self, member: impl Into<String>) -> Self {
        self.member = Some(member.into());
        self
    }
}

pub(super) async fn decide(
    Session { caller, handle: session, .. }: &Session,
    call_id: &str,
    mut decision: Decision,
) -> Result<()> {
    if let Some(name) = caller.user().or(caller.member().map(|member| member.name())) {
        decision.member = Some(name.into());
    }
    let if_waiting = |thread: &Thread| {
        let found = thread.calls.iter().position(|open| open.call.id == call_id);
        let Some(call) = found.filter(|call| thread.machine.awaits_approval(*call)) else {
            return Ok(None);
        };
        if let Some(member) = caller.member() {
            check_member(member, thread, &thread.calls[call].call.tool, &decision)?;
        }
        let Decision { refusal, member } = decision.clone();
        Ok(Some(Entry::Decided { call, id: call_id.into(), refusal, member }))
    };
    if session.append_if(&if_waiting).await?.is_none() {
        let id = session.id();
        return Err(invalid(format!(
            "no call `{call_id:.100}` of the session `{id}` waits for approval"
        )));
    }
    Ok(())
}

fn check_member(member: &Member, thread: &Thread, tool: &str, decision: &Decision) -> Result<()> {
    let name = member.name();
    if !member.may_call(tool) {
        let why = format!("the member `{name}` may not call `{tool}`, or decide on it");
        return Err(Error::new(ErrorKind::Denied, why));
    }
    // The model would act on a reason with the rights of the turn's member.
    let gives_reason = decision.refusal.as_deref().is_some_and(|why| why != DEFAULT_DENIAL);
    if gives_reason && thread.sender.member.as_deref().map(Member::name) != Some(name) {
        let why = format!("the member `{name}` may not give a `reason` in another's turn");
        return Err(Error::new(ErrorKind::Denied, why));
    }
    Ok(())
}
