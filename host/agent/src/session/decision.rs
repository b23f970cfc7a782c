//! Deciding on a call that waits for approval.

use toolcell::Result;

use crate::{
    run::SessionHandle,
    thread::{Entry, Thread},
    util::invalid,
};

/// The reason to give [`Decision::deny`] when the person who denies a call has given none.
pub const DEFAULT_DENIAL: &str = "the user has said no";

/// The answer to a call that waits, for [`Session::decide`](crate::Session::decide).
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

pub(super) async fn decide(
    session: &SessionHandle,
    call_id: &str,
    decision: Decision,
) -> Result<()> {
    let if_waiting = |thread: &Thread| {
        let found = thread.calls.iter().position(|open| open.call.id == call_id);
        let Some(call) = found.filter(|call| thread.machine.awaits_approval(*call)) else {
            return Ok(None);
        };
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
