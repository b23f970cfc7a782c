//! Deciding on a call that waits for approval.

use toolcell::Result;

use crate::{
    Session,
    thread::{Entry, Thread},
    util::invalid,
};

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

    /// The name of whoever decides, for the [event](crate::EventKind::Decided). Whether they may
    /// decide is for the caller to check.
    pub fn by(mut self, member: impl Into<String>) -> Self {
        self.member = Some(member.into());
        self
    }
}

impl Session {
    /// Lets a call that [waits](crate::Info::approvals) run, in no member's name.
    pub async fn approve(&self, call_id: &str) -> Result<()> {
        self.decide(call_id, Decision::approve()).await
    }

    /// Refuses a call that waits, in no member's name. The model is told why.
    pub async fn deny(&self, call_id: &str, why: impl Into<String>) -> Result<()> {
        self.decide(call_id, Decision::deny(why)).await
    }

    /// Approves or denies a call that waits. Only the first decision counts, and a later one is
    /// [`Invalid`](toolcell::ErrorKind::Invalid).
    pub async fn decide(&self, call_id: &str, decision: Decision) -> Result<()> {
        let entry = |thread: &Thread| {
            let found = thread.calls.iter().position(|open| open.call.id == call_id);
            let call = found.filter(|call| thread.machine.awaits_approval(*call))?;
            let Decision { refusal, member } = decision.clone();
            Some(Entry::Decided { call, id: call_id.into(), refusal, member })
        };
        match self.add(entry).await? {
            Some(_) => Ok(()),
            None => Err(invalid(format!(
                "no call `{call_id:.100}` of the session `{}` waits for approval",
                self.id()
            ))),
        }
    }
}
