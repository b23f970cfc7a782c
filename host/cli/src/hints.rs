//! Hints that name this program's commands and flags.
//!
//! The libraries' errors name none, because Python and REST users see those errors too. The hints
//! are chosen from an error's data, and never from its text.

use std::error::Error as _;

use toolcell::Remedy;
use toolcell_agent::SessionError;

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
    let of_session = || session_advice(error.source()?.downcast_ref()?);
    match error.remedy().and_then(advice).or_else(of_session) {
        Some(advice) => format!("{error}; {advice}"),
        None => error.to_string(),
    }
}

fn session_advice(error: &SessionError) -> Option<String> {
    Some(match error {
        SessionError::NoModel { .. } => "or give --model openai/NAME or anthropic/NAME".into(),
        SessionError::NotFound { .. } => "`toolcell session list` shows them".into(),
        SessionError::RunningElsewhere { session } => {
            format!("`toolcell session cancel {session}` does that")
        }
        _ => return None,
    })
}

/// Words a remedy as a clause that follows an error's message.
fn advice(remedy: &Remedy) -> Option<String> {
    Some(match remedy {
        Remedy::ListSandboxes => "`toolcell sandbox list` shows them".into(),
        Remedy::ListRevisions { sandbox } => {
            format!("`toolcell sandbox log {sandbox}` shows those that are kept")
        }
        Remedy::ApplyOrDiscard => {
            "run `toolcell sandbox apply`, or drop it with `toolcell sandbox discard`".into()
        }
        Remedy::SettleHeld { sandbox } => format!(
            "run `toolcell sandbox apply {sandbox}` or `toolcell sandbox discard {sandbox} .` first, or name another with --sandbox"
        ),
        Remedy::ListHeld { sandbox } => {
            format!("`toolcell sandbox diff {sandbox} --stat` lists what it holds")
        }
        Remedy::ForceApply => {
            "--force takes the sandbox's version, and `toolcell sandbox discard` keeps the host's"
                .into()
        }
        Remedy::ForceRewind { replaces_edits: true } => {
            "--force rewinds anyway, and can be undone".into()
        }
        Remedy::ForceRewind { replaces_edits: false } => "--force rewinds the rest".into(),
        Remedy::UseAnotherSandbox => "name another with --sandbox".into(),
        Remedy::Import { dir } => format!(
            "copy it with `toolcell sandbox import NAME {}`, and give --sandbox NAME",
            dir.display()
        ),
        Remedy::AddCommand => "add it to the shell with --command NAME=FILE".into(),
        Remedy::AddPlugin => "name a plugin's file with --plugin".into(),
        Remedy::AddPolicy => "give it with --policy".into(),
        Remedy::InspectPlugin { source: Some(source) } => {
            format!("`toolcell plugin inspect {source}` prints the `source` that pins it")
        }
        Remedy::InspectPlugin { source: None } => "`toolcell plugin inspect` prints it".into(),
        _ => return None,
    })
}

/// Names the command or flag for a remedy that the host mentions in text for a guest or a model.
pub(crate) fn command_for(remedy: &Remedy) -> Option<String> {
    Some(match remedy {
        Remedy::Grant { plugin, key, value } => format!("--grant {plugin}.{key}={value}"),
        Remedy::InstallPython => "toolcell plugin add python".into(),
        Remedy::Apply { sandbox } => format!("toolcell sandbox apply {sandbox}"),
        Remedy::AddSkills => "--skills".into(),
        _ => return None,
    })
}
