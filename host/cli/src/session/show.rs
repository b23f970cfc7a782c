//! `toolcell session list` and `show`.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::json;
use toolcell_agent::{EventKind, Part, Session, Sessions, ToolResult};

use crate::terminal::{self, brief, count};

pub(super) async fn list(sessions: &Sessions, all: bool, limit: usize, json: bool) -> Result<()> {
    let mut found = Vec::new();
    let mut last = None::<String>;
    while found.len() < limit {
        let page = sessions.list(last.as_deref(), 100).await?;
        for id in &page {
            match async { sessions.get(id).await?.info().await }.await {
                Ok(info) if all || info.parent.is_none() => found.push(info),
                Ok(_) => {}
                Err(error) => terminal::warn(error),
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
    let info = session.info().await?;
    let events = session.events(None, usize::MAX).await?;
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
    for text in events.into_iter().filter_map(|event| describe(event.kind)) {
        terminal::line(text)?;
    }
    Ok(())
}

/// Appends `text` to `heading`, indented so that none of its lines can pass for a heading.
fn indent_under(mut heading: String, text: &str) -> String {
    for line in text.lines() {
        heading += "\n    ";
        heading += line;
    }
    heading
}

/// Returns `None` for an event that a transcript leaves out.
fn describe(event: EventKind) -> Option<String> {
    let result = |verb: &str, result: ToolResult| {
        let files =
            result.parts.iter().filter(|part| matches!(part, Part::File(_))).map(|_| "\n(a file)");
        let heading = format!(
            "  {} of {}{verb}:",
            if result.is_error { "error" } else { "result" },
            brief(&result.id, 64)
        );
        indent_under(heading, &(result.text() + &files.collect::<String>()))
    };
    Some(match event {
        EventKind::Message { text, member, attachments, .. } => {
            let files = attachments
                .iter()
                .map(|file| format!("\n  attached {:?} as {}", file.file_name, file.id));
            indent_under(
                format!(
                    "\nmessage{}:",
                    member.map(|name| format!(" from {}", brief(&name, 64))).unwrap_or_default()
                ),
                &text,
            ) + &files.collect::<String>()
        }
        EventKind::Answer { turn, model, parts, cut_short, .. } => {
            let heading = format!(
                "\nturn {turn}, {model}{}:",
                cut_short.map(|why| format!(", cut short ({why})")).unwrap_or_default()
            );
            parts.into_iter().fold(heading, |all, part| match part {
                Part::Text(text) => indent_under(all, &text),
                Part::Call(call) => indent_under(
                    format!("{all}\n  call {} of {}:", brief(&call.id, 64), brief(&call.tool, 64)),
                    &call.arguments,
                ),
                _ => all,
            })
        }
        EventKind::Result { result: own, .. } => result("", own),
        EventKind::Changed { result: Some(own), .. } => result(", as a hook has changed it", own),
        EventKind::Changed { call: Some(call), .. } => indent_under(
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
            indent_under("\nolder turns are replaced by this summary:".into(), &summary)
        }
        EventKind::Forked { from, turn, .. } => format!("\nforked from {from} at turn {turn}"),
        EventKind::Ended { reason, error, .. } => {
            indent_under(format!("\n{reason}"), &error.unwrap_or_default())
        }
        _ => return None,
    })
}

pub(super) async fn wire(session: &Session, json: bool) -> Result<()> {
    let wire = session.wire().await?;
    if json {
        let findings: Vec<_> = wire
            .findings
            .iter()
            .map(|found| json!({ "line": found.line, "text": found.text }))
            .collect();
        return Ok(terminal::line(
            json!({ "file": wire.file.to_string_lossy(), "responses": wire.responses, "findings": findings }),
        )?);
    }
    let responses = count(wire.responses as u64, "response", "responses");
    let findings = count(wire.findings.len() as u64, "finding", "findings");
    terminal::line(format_args!("{}: {responses}, {findings}", wire.file.display()))?;
    for finding in &wire.findings {
        terminal::line(format_args!("line {}: {}", finding.line, brief(&finding.text, 500)))?;
    }
    Ok(())
}
