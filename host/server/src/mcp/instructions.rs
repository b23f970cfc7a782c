//! What a client is told about the workspace, to pass on to its model.

use toolcell::{MountMode, Sandbox};

use super::upstream::Upstream;

const READ_WRITE: &str =
    "Your edits are written to it at once, so the user's tests and git see them.";

const HELD: &str = "Your edits are held for the user's review: these tools see them, but nothing on the host does \
                    (tests, git, other tools) until the user runs `toolcell sandbox apply`.";

const RULES: &str = "Paths are relative to the workspace, and /tmp is scratch space. A call that returns an error \
                     changes nothing. A shell command's exit code is no such error: what the command wrote stays, whatever the code.";

pub(super) fn text(sandbox: &Sandbox, upstream: Option<&Upstream>) -> String {
    let workspace = match sandbox.mount() {
        None => "The workspace is a private directory that only these tools can see.".into(),
        Some((dir, mode)) => {
            let edits = match mode {
                MountMode::ReadWrite => READ_WRITE,
                MountMode::ReadOnly => "It is read-only.",
                _ => HELD,
            };
            format!("The workspace is the user's directory {dir:?}. {edits}")
        }
    };
    match upstream {
        Some(upstream) => format!("{workspace} {RULES}\n\n{}", upstream.instructions()),
        None => format!("{workspace} {RULES}"),
    }
}
