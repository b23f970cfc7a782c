//! Searches the current directory through a sandboxed tool.

use serde_json::json;
use toolcell::{Call, Host, MountMode};

#[tokio::main]
async fn main() -> Result<(), toolcell::Error> {
    let host = Host::builder().in_memory().build().await?;
    let sandbox = host.sandbox().mount(".", MountMode::ReadOnly).open().await?;
    let call = Call::new("grep", json!({ "pattern": "fn main", "glob": "*.rs" }));
    print!("{}", sandbox.call(call).await?.text());
    Ok(())
}
