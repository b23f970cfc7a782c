//! Decides what the user and the member of a handle may do to a session.

use toolcell::{Action, Host, Result};

use super::Session;

/// What a caller wants to do to a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    /// Look at it.
    Read,
    /// Send it a message, and have that answered.
    Talk,
    /// Have a task go on, by deciding on a call or by resuming it.
    Steer,
    /// Cancel or compact it.
    Change,
    Fork,
    Remove,
}

/// Fails unless the session's handle may do this. Every method of [`Session`] asks here first.
pub(super) async fn authorize(session: &Session, intent: Intent) -> Result<()> {
    let action = match intent {
        Intent::Read | Intent::Talk => Action::ReadFiles,
        _ => Action::WriteFiles,
    };
    session.caller.authorize(action).await
}

/// Whether a handle acts for a user or a member, and not for the tenant as a whole.
pub(crate) fn is_person(caller: &Host) -> bool {
    caller.user().is_some() || caller.member().is_some()
}
