//! Hints that name this program's commands and flags.
//!
//! The libraries' errors name none, because Python and REST users see those errors too. The hints
//! are chosen from an error's data, and never from its text.

/// Returns the message of `error` with those of its causes, followed by a hint if there is one.
pub(crate) fn explain_chain(error: &anyhow::Error) -> String {
    let mut messages = Vec::new();
    for cause in error.chain() {
        if let Some(error) = cause.downcast_ref::<toolcell::Error>() {
            // Its message includes those of its own causes.
            messages.push(explain(error));
            break;
        }
        messages.push(match cause.downcast_ref() {
            Some(toolcell_project::Error::NoProject { .. }) => {
                format!("{cause}; `toolcell plugin new NAME` makes one")
            }
            _ => cause.to_string(),
        });
    }
    messages.join(": ")
}

/// Returns the message of `error`, followed by a hint if there is one.
pub(crate) fn explain(error: &toolcell::Error) -> String {
    error.to_string()
}
