//! `toolcell session list` and `show`.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::json;
use toolcell_agent::{EventKind, Part, Session, Sessions, ToolResult};

use crate::terminal::{self, brief, count};

pub(super) async fn list(sessions: &Sessions, all: bool, limit: usize, json: bool) -> Result<()> {
    let (mut found, mut last) = (Vec::new(), None::<String>);
    while found.len() < limit {
        let page = sessions.list(last.as_deref(), 100).await?;
        for id in &page {
            match async { sessions.get(id).await?.info().await }.await {
                Ok(info) => found.extend(Some(info).filter(|info| all || info.parent.is_none())),
                Err(error) => terminal::say(format_args!("warning: {error}")),
            }
        }
        let Some(end) = page.into_iter().next_back() else { break };
        last = Some(end);
    }
    found.truncate(limit);
    if json {
        return Ok(terminal::line(json!(found))?);
    }
    let rows = found.into_iter().map(|info| {
        let updated =
            humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(info.updated_at));
        [
            info.id,
            info.status.to_string(),
            info.agent,
            info.turns.to_string(),
            updated.to_string(),
            brief(&info.title.unwrap_or_default(), 60),
        ]
    });
    Ok(terminal::table(
        ["ID", "STATUS", "AGENT", "TURNS", "UPDATED", "FIRST MESSAGE"],
        rows.collect(),
    )?)
}

pub(super) async fn show(session: &Session, json: bool) -> Result<()> {
    let (info, events) = (session.info().await?, session.events(None, usize::MAX).await?);
    if json {
        let mut all = json!(info);
        all["events"] = json!(events);
        return Ok(terminal::line(all)?);
    }
    terminal::line(format_args!(
        "{}: {}, {} of the agent {}{}, {} tokens in and {} out",
        info.id,
        info.status,
        count(info.turns, "turn", "turns"),
        info.agent,
        info.sandbox.map(|name| format!(" in the sandbox {name}")).unwrap_or_default(),
        info.usage.input,
        info.usage.output
    ))?;
    events.into_iter().filter_map(|event| describe(event.kind)).try_for_each(terminal::line)?;
    Ok(())
}

/// What others have written is indented, so that it can't pass for a heading.
fn describe(event: EventKind) -> Option<String> {
    let under =
        |heading: String, text: &str| text.lines().fold(heading, |all, line| all + "\n    " + line);
    let result = |verb: &str, result: ToolResult| {
        let files =
            result.parts.iter().filter(|part| matches!(part, Part::File(_))).map(|_| "\n(a file)");
        let heading = format!(
            "  {} of {}{verb}:",
            if result.is_error { "error" } else { "result" },
            brief(&result.id, 64)
        );
        under(heading, &(result.text() + &String::from_iter(files)))
    };
    Some(match event {
        EventKind::Message { text, member, attachments, .. } => {
            let files = attachments
                .iter()
                .map(|file| format!("\n  attached {:?} as {}", file.file_name, file.id));
            under(
                format!(
                    "\nmessage{}:",
                    member.map(|name| format!(" from {}", brief(&name, 64))).unwrap_or_default()
                ),
                &text,
            ) + &String::from_iter(files)
        }
        EventKind::Answer { turn, model, parts, cut_short, .. } => {
            let heading = format!(
                "\nturn {turn}, {model}{}:",
                cut_short.map(|why| format!(", cut short ({why})")).unwrap_or_default()
            );
            parts.into_iter().fold(heading, |all, part| match part {
                Part::Text(text) => under(all, &text),
                Part::Call(call) => under(
                    format!("{all}\n  call {} of {}:", brief(&call.id, 64), brief(&call.tool, 64)),
                    &call.arguments,
                ),
                _ => all,
            })
        }
        EventKind::Result { result: own, .. } => result("", own),
        EventKind::Changed { result: Some(own), .. } => result(", as a hook has changed it", own),
        EventKind::Changed { call: Some(call), .. } => under(
            format!("  call {}, as a hook has changed it:", brief(&call.id, 64)),
            &call.arguments,
        ),
        EventKind::Waiting { call: Some(call), .. } => {
            format!("  call {} waits for approval", brief(&call.id, 64))
        }
        EventKind::Waiting { .. } => "\nwaits for a message".into(),
        EventKind::Decided { call_id: call, approved, member, .. } => format!(
            "  call {} is {}{}",
            brief(&call, 64),
            if approved { "approved" } else { "denied" },
            member.map(|name| format!(" by {}", brief(&name, 64))).unwrap_or_default()
        ),
        EventKind::Compacted { summary, .. } => {
            under("\nolder turns are replaced by this summary:".into(), &summary)
        }
        EventKind::Forked { from, turn, .. } => format!("\nforked from {from} at turn {turn}"),
        EventKind::Ended { reason, error, .. } => {
            under(format!("\n{reason}"), &error.unwrap_or_default())
        }
        _ => return None,
    })
}

pub(super) async fn wire(session: &Session, json: bool) -> Result<()> {
    let wire = session.wire().await?;
    if json {
        let findings = Vec::from_iter(
            wire.findings.iter().map(|found| json!({ "line": found.line, "text": found.text })),
        );
        return Ok(terminal::line(
            json!({ "file": wire.file.to_string_lossy(), "responses": wire.responses, "findings": findings }),
        )?);
    }
    let (responses, findings) = (
        count(wire.responses as u64, "response", "responses"),
        count(wire.findings.len() as u64, "finding", "findings"),
    );
    terminal::line(format_args!("{}: {responses}, {findings}", wire.file.display()))?;
    Ok(wire.findings.iter().try_for_each(
        |toolcell_agent::Finding { line, text: what, .. }| {
            terminal::line(format_args!("line {line}: {}", brief(what, 500)))
        },
    )?)
}
