//! `toolcell sandbox log`, `snapshot`, `rewind` and `fork`.

use anyhow::Result;
use humantime::format_rfc3339_seconds;
use serde_json::json;
use toolcell::Revision;

use super::which::{Which, revision};
use crate::terminal;

/// How many revisions are read at once.
const PAGE: usize = 200;

/// How many of a revision's paths a row shows, and how many characters of its arguments.
const MAX_PATHS: usize = 5;
const MAX_ARGUMENT_CHARS: usize = 60;

pub(super) async fn log(which: Which, limit: Option<usize>, json: bool) -> Result<()> {
    let (sandbox, _) = which.find(0..=0, "log [NAME]").await?;
    let mut left = limit.unwrap_or(usize::MAX);
    let mut before = None;
    let mut rows = Vec::new();
    loop {
        let page = sandbox.log(before, left.min(PAGE)).await?;
        let Some(last) = page.last() else { break };
        left -= page.len();
        before = Some(last.id);
        for entry in page {
            if json { terminal::line(to_json(entry))? } else { rows.push(row(entry)) }
        }
    }
    Ok(terminal::table(["ID", "TIME", "ACTION", "ARGUMENTS", "CHANGED"], rows)?)
}

fn to_json(
    Revision { id, time, action, arguments, is_snapshot, changed, .. }: Revision,
) -> serde_json::Value {
    let time = time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    json!({ "id": id, "time": time, "action": action, "arguments": arguments, "is_snapshot": is_snapshot, "changed": changed })
}

fn row(
    Revision { id, time, action, mut arguments, is_snapshot, mut changed, .. }: Revision,
) -> [String; 5] {
    if let Some((cut, _)) = arguments.char_indices().nth(MAX_ARGUMENT_CHARS) {
        arguments.replace_range(cut.., "…");
    }
    if changed.len() > MAX_PATHS {
        let more = changed.split_off(MAX_PATHS - 1).len();
        changed.push(format!("and {more} more"));
    }
    let id = format!("{id}{}", if is_snapshot { " *" } else { "" });
    [id, format_rfc3339_seconds(time).to_string(), action, arguments, changed.join(", ")]
}

pub(super) async fn snapshot(which: Which, unpin: Option<u64>) -> Result<()> {
    let (sandbox, _) = which.find(0..=0, "snapshot [NAME]").await?;
    match unpin {
        Some(id) => Ok(sandbox.unpin(id).await?),
        None => Ok(terminal::line(sandbox.snapshot().await?)?),
    }
}

pub(super) async fn rewind(which: Which, force: bool) -> Result<()> {
    let (sandbox, words) = which.find(1..=1, "rewind [NAME] ID").await?;
    let id = revision(&words[0])?;
    let name = sandbox.name();
    let undo = if force { sandbox.force_rewind(id).await? } else { sandbox.rewind(id).await? };
    terminal::say(format_args!("Rewound to {id}. To undo: toolcell sandbox rewind {name} {undo}"));
    Ok(terminal::say_held(&sandbox).await?)
}

pub(super) async fn fork(which: Which, at: Option<u64>) -> Result<()> {
    let (sandbox, words) = which.find(1..=1, "fork [NAME] NEW").await?;
    match at {
        Some(id) => sandbox.fork_at(&words[0], id).await?,
        None => sandbox.fork(&words[0]).await?,
    };
    Ok(())
}
