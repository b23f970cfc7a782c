//! The tools for the files that users attach to messages.
//!
//! A session shows the turn's attachments at `/attachments`, so no argument can name another
//! owner. What these tools decide goes into the store `attachments`, which commits with their
//! files, and the session takes it from there.

mod index;
mod promote;
mod read;

use serde_json::{Value, json};
use toolcell_sdk::{Json, Result, tool};

use crate::index::Index;

/// List the files that the user has attached: id, file name, media type, size in bytes, SHA-256,
/// state and expiry. One that has a path can be used there by any tool that reads files.
#[tool(read_only, files = "read")]
fn attachment_list() -> Result<Json<Value>> {
    Ok(Json(json!({ "attachments": Index::read()?.attachments })))
}

/// Delete an attachment before it expires. A copy that attachment_promote has made stays.
#[tool(files = "read", stores = ["attachments"])]
fn attachment_discard(
    /// The attachment's id.
    id: String,
) -> Result<Json<Value>> {
    Index::read()?.find(&id)?.mark("discarded")?;
    Ok(Json(json!({ "id": id, "state": "discarded" })))
}
