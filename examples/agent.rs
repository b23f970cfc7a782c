//! Has an agent work on the current directory, with its changes held for review.

use toolcell::{Host, MountMode};
use toolcell_agent::{Agent, EventKind, Sessions};

#[tokio::main]
async fn main() -> toolcell::Result<()> {
    let host = Host::builder().build().await?;
    let writer = Agent::new("writer")
        .prompt("You keep this project's docs true.")
        .model("anthropic/claude-sonnet-5-6");
    let sessions = Sessions::builder(&host).agent(writer).build().await?;

    let sandbox = host.sandbox().mount(".", MountMode::Held).open().await?;
    let session = sessions.session("writer").sandbox(&sandbox).create().await?;
    let run = session.run().message("Bring the README in line with the code.").on_event(|event| {
        if let EventKind::Text { text, .. } = event.kind {
            print!("{text}");
        }
    });
    let outcome = run.await?;
    println!(
        "\n{} after {} turns, with {} paths to review",
        outcome.reason,
        outcome.turns,
        sandbox.held().await?
    );
    Ok(())
}
